"""What a column's name may have been before Stata cut it short."""

from collections.abc import Callable, Collection, Iterable, Sequence

from neurovnn._messages import some
from neurovnn.atlas._spelling import Reading, key_of, words_of

_STATA_LENGTH = 32
_SHORTEST_STUB = 4

Read = Callable[[str], Sequence[Reading]]


def restore_cut(
    names: Sequence[str], columns: dict[int, Reading], read: Read, keys: Collection[tuple[str, str]]
) -> str:
    """Read names of Stata's length into `columns`, and say what is wrong if any is ambiguous.

    A cut name is taken to have ended as one of the whole names does, and to repeat none of them.
    """
    longest = max((len(names[at]) for at in columns), default=0)
    if not 0 < longest <= _STATA_LENGTH or _STATA_LENGTH not in map(len, names):
        return ""

    def known(name: str) -> list[Reading]:
        return [way for way in read(name) if way[:2] in keys][:1]

    def completed(options: Iterable[str], ways_of: Read) -> list[Reading]:
        return [way for name in options for way in ways_of(name) if _ending(name, way) in endings]

    found = [(name, way) for name in names if len(name) <= _STATA_LENGTH for way in known(name)]
    held = {_meaning(way) for name, way in found if len(name) < _STATA_LENGTH}
    # Another measure's ending may be too long for any name to be whole, and is still a rival.
    endings = {
        _ending(name, way) for name, way in found if len(name) < _STATA_LENGTH or way.is_other
    }
    doubtful = []
    for at, name in enumerate(names):
        if len(name) != _STATA_LENGTH:
            continue
        cut_in_ending = [
            name + ending[kept:]
            for ending in sorted(endings)
            for kept in range(1, len(ending) + 1)
            if name.endswith(ending[:kept])
        ]
        cut_before = [name + ending for ending in sorted(endings)]
        ways = completed(cut_in_ending, known) or completed(cut_before, known)
        ways = ways or [
            stub._replace(key=key)
            for stub in completed(cut_before, read)
            if len(stub.key) >= _SHORTEST_STUB
            for side, key in keys
            if side == stub.hemisphere and key.startswith(stub.key)
        ]
        if new := {_meaning(way): way for way in ways if _meaning(way) not in held}:
            columns[at] = min(new.values(), key=lambda way: way.is_other)
            if len(new) > 1 and not columns[at].is_other:
                doubtful.append(name)
    return (
        f"names are cut to {_STATA_LENGTH} characters, as Stata does, so that {some(doubtful, 3)} "
        "could each be more than one region or measure. Shorten the names before Stata reads "
        "them, or give the original table."
    ) * bool(doubtful)


def _ending(name: str, way: Reading) -> str:
    """The text after a name's label, such as `_thickness`."""
    ends = (end for end in range(len(name)) if way.key in key_of(words_of(name[:end])))
    return name[next(ends, len(name)) :]


def _meaning(way: Reading) -> tuple[str, str, str]:
    return way.hemisphere, way.key, way.measure or "thickness"
