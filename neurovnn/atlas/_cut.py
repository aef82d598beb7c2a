"""What a column's name may have been before Stata cut it short."""

from collections.abc import Collection, Mapping, Sequence

from neurovnn.atlas._spelling import Reading, ending_of, readings

STATA_LENGTH = 32
_SHORTEST_STUB = 4


def completions(
    names: Sequence[str],
    whole: Mapping[str, Reading],
    keys: Collection[tuple[str, str]],
    hemisphere: str | None,
) -> dict[int, list[Reading]]:
    """For each name of Stata's length, the regions and measures that it could stand for.

    A cut name is taken to have ended as one of the `whole` names does, and to repeat none of them.
    """
    endings = sorted(set(map(ending_of, whole)))
    held = {_meaning(way) for way in whole.values()}
    found = {}
    for at, name in enumerate(names):
        if len(name) == STATA_LENGTH:
            ways = (
                _known(_with_rest_of_ending(name, endings), keys, hemisphere)
                or _known([name + ending for ending in endings], keys, hemisphere)
                or _with_rest_of_label(name, endings, keys, hemisphere)
            )
            if new := {_meaning(way): way for way in ways if _meaning(way) not in held}:
                found[at] = list(new.values())
    return found


def _meaning(way: Reading) -> tuple[str, str, str]:
    return way.hemisphere, way.key, way.measure or "thickness"


def _known(
    names: list[str], keys: Collection[tuple[str, str]], hemisphere: str | None
) -> list[Reading]:
    options = ([way for way in readings(name, hemisphere) if way[:2] in keys] for name in names)
    return [ways[0] for ways in options if ways]


def _with_rest_of_ending(name: str, endings: list[str]) -> list[str]:
    return [
        name + ending[kept:]
        for ending in endings
        for kept in range(1, len(ending) + 1)
        if name.endswith(ending[:kept])
    ]


def _with_rest_of_label(
    name: str, endings: list[str], keys: Collection[tuple[str, str]], hemisphere: str | None
) -> list[Reading]:
    return [
        way._replace(key=key)
        for ending in endings
        for way in readings(name + ending, hemisphere)
        if len(way.key) >= _SHORTEST_STUB
        for side, key in keys
        if side == way.hemisphere and key.startswith(way.key)
    ]
