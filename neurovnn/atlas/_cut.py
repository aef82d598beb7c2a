"""What a column's name may have been before Stata cut it short."""

from collections.abc import Callable, Collection, Iterable, Sequence

from neurovnn.atlas._spelling import Reading, ending_of

STATA_LENGTH = 32
_SHORTEST_STUB = 4

Read = Callable[[str], Sequence[Reading]]


def completions(
    names: Sequence[str], read: Read, keys: Collection[tuple[str, str]]
) -> dict[int, list[Reading]]:
    """For each name of Stata's length, the regions and measures that it could stand for.

    A cut name is taken to have ended as one of the whole names does, and to repeat none of them.
    """

    def known(name: str) -> list[Reading]:
        return [way for way in read(name) if way[:2] in keys][:1]

    def completed(options: Iterable[str], ways_of: Read) -> list[Reading]:
        return [way for name in options for way in ways_of(name) if ending_of(name, way) in endings]

    found = [(name, way) for name in names if len(name) <= STATA_LENGTH for way in known(name)]
    held = {_meaning(way) for name, way in found if len(name) < STATA_LENGTH}
    # Another measure's ending may be too long for any name to be whole, and is still a rival.
    endings = {
        ending_of(name, way)
        for name, way in found
        if len(name) < STATA_LENGTH or way.measure not in (None, "thickness")
    }
    restored = {}
    for at, name in enumerate(names):
        if len(name) != STATA_LENGTH:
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
            restored[at] = list(new.values())
    return restored


def _meaning(way: Reading) -> tuple[str, str, str]:
    return way.hemisphere, way.key, way.measure or "thickness"
