"""Matching columns to an atlas's regions by name, never by position.

Names recur: Schaefer-100's in Schaefer-400, DKT's in Desikan-Killiany, and some pre-2019 Schaefer
names on other parcels today. So a set of columns matches only a spelling that it equals as a whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

import numpy as np

from neurovnn._messages import some
from neurovnn.atlas._atlas import BUNDLED, Atlas, bundled_atlas, schaefer_spellings
from neurovnn.atlas._spelling import Reading, readings, region_key
from neurovnn.exceptions import InputError

_Key = tuple[str, str]


@dataclass(frozen=True)
class Match:
    """Column `columns[i]` holds region `regions[i]` of the atlas. A region may occur twice."""

    atlas: Atlas
    columns: np.ndarray
    regions: np.ndarray
    hemispheres: frozenset[str]

    @cached_property
    def has_repeats(self) -> bool:
        return len(np.unique(self.regions)) < len(self.regions)


@dataclass
class Matching:
    """What a header holds."""

    matches: list[Match] = field(default_factory=list)
    problems: dict[Atlas, str] = field(default_factory=dict)
    """Atlases that the names come near, and why they do not match."""
    regional: set[int] = field(default_factory=set)
    """Every column that is about the cortex, and so is no covariate."""
    measures: set[str] = field(default_factory=set)
    """The measures that those columns name."""


@dataclass(frozen=True)
class _Spelling:
    atlas: Atlas
    names: list[str]
    positions: dict[_Key, int]
    networks: str | None


class _Family:
    """Spellings that share names, and so can only be told apart by the whole set."""

    def __init__(self, spellings: list[_Spelling]) -> None:
        self.spellings = spellings
        self.keys = {key for spelling in spellings for key in spelling.positions}
        self.stems = {_stem(key) for _, key in self.keys} - {"", None}
        self.is_schaefer = all(spelling.networks for spelling in spellings)

    def reading_of(self, options: Sequence[Reading]) -> Reading | None:
        """The reading that names a region here, or else a parcel of a larger relative."""
        for option in options:
            if (option.hemisphere, option.key) in self.keys:
                return option
        if all(option.is_region for option in options):
            for option in reversed(options):
                if (self.is_schaefer and option.networks) or _stem(option.key) in self.stems:
                    return option
        return None


def _stem(key: str) -> str | None:
    return key.rstrip("0123456789") if key[-1:].isdigit() else None


def _spelling(atlas: Atlas, names: list[str], networks: str | None = None) -> _Spelling:
    positions: dict[_Key, int] = {}
    for position, name in enumerate(names):
        if (twin := positions.setdefault(region_key(name), position)) != position:
            raise InputError(
                f"Atlas {atlas.name}: {names[twin]} and {name} differ only in case or "
                "punctuation, so columns cannot be matched to them. Rename one."
            )
    return _Spelling(atlas, names, positions, networks)


@cache
def _bundled_families() -> tuple[_Family, ...]:
    schaefer = [
        _spelling(bundled_atlas(name), names, names[0].partition("Networks")[0])
        for name in BUNDLED
        if name.startswith("schaefer")
        for names in schaefer_spellings(name).values()
    ]
    desikan, dkt, destrieux = (
        _spelling(atlas, atlas.regions)
        for atlas in map(bundled_atlas, ("desikan", "dkt", "destrieux"))
    )
    return _Family(schaefer), _Family([desikan, dkt]), _Family([destrieux])


@lru_cache(maxsize=8)
def _families(own: Atlas | None) -> tuple[_Family, ...]:
    bundled = _bundled_families()
    if own is None or any(own == bundled_atlas(name) for name in BUNDLED):
        return bundled
    family = _Family([_spelling(own, own.regions)])
    # A user's DKT annotation must see `bankssts` as a leftover, not as a covariate.
    for relative in bundled:
        if len(family.keys & relative.keys) > len(own) / 2:
            family.keys |= relative.keys
    return family, *bundled


def count_regions(names: Sequence[str], own: Atlas | None, hemisphere: str | None = None) -> int:
    """How many of the names are those of regions, in any atlas and of any measure."""
    families = _families(own)
    return sum(
        any(family.reading_of(options) for family in families)
        for options in (readings(name, hemisphere) for name in names)
    )


@lru_cache(maxsize=256)
def match_regions(
    names: tuple[str, ...], own: Atlas | None = None, hemisphere: str | None = None
) -> Matching:
    """Find the atlases whose thickness the columns hold, for one hemisphere or both.

    `own` is tried before the bundled atlases. `hemisphere` applies to names that state none.
    The result is cached: do not change it.
    """
    options = [readings(name, hemisphere) for name in names]
    result = Matching()
    taken: set[int] = set()
    misses: list[tuple[Atlas, str, set[int]]] = []
    for family in _families(own):
        by_networks: dict[str | None, dict[int, _Key]] = {}
        for column, reading in enumerate(map(family.reading_of, options)):
            if reading is None or column in taken:
                continue
            result.regional.add(column)
            if reading.measure:
                result.measures.add(reading.measure)
            if reading.measure in (None, "thickness"):
                group = by_networks.setdefault(reading.networks if family.is_schaefer else None, {})
                group[column] = (reading.hemisphere, reading.key)
        for networks, found in by_networks.items():
            spellings = [s for s in family.spellings if networks in (None, s.networks)]
            outcome = _compare(found, spellings, names)
            if isinstance(outcome, Match):
                result.matches.append(outcome)
                taken.update(found)
            else:
                misses.append((*outcome, set(found)))
    result.problems = {atlas: why for atlas, why, columns in misses if not columns <= taken}
    result.regional.update(
        column for column, ways in enumerate(options) if any(not way.is_region for way in ways)
    )
    return result


def _compare(
    found: dict[int, _Key], spellings: list[_Spelling], names: Sequence[str]
) -> Match | tuple[Atlas, str]:
    """The spelling that the columns equal, or the nearest atlas and what is wrong."""
    keys = set(found.values())
    sides = frozenset(side for side, _ in keys)
    expected = [{key for key in s.positions if key[0] in sides} for s in spellings]
    nearest = min(range(len(spellings)), key=lambda at: len(keys ^ expected[at]))
    spelling, wanted = spellings[nearest], expected[nearest]
    atlas = spelling.atlas
    if keys == wanted:
        regions = [spelling.positions[key] for key in found.values()]
        return Match(atlas, np.array(list(found)), np.array(regions), sides)

    missing = [spelling.names[at] for key, at in spelling.positions.items() if key in wanted - keys]
    extra = [names[column] for column, key in found.items() if key not in wanted]
    releases = [s for s in spellings if s.atlas == atlas]
    if extra and len(releases) > 1 and all(any(k in s.positions for s in releases) for k in keys):
        return atlas, (
            f"the columns mix Schaefer releases: {some(extra, 3)} and the other names are not "
            "from the same one. Some names from before 2019 now mean another parcel, so give each "
            "release's table as a file of its own, with the names that it was written with."
        )
    faults = [f"lack {some(missing, 3)}"] * bool(missing)
    faults += [f"also hold {some(extra, 3)}, which it does not have"] * bool(extra)
    remedy = (
        "For another atlas, give its annot files as the atlas."
        if extra
        else "Export every region; a column may be left empty."
    )
    return atlas, (
        f"the {len(keys)} region columns come nearest to {atlas.name} ({len(wanted)} expected), "
        f"but {' and '.join(faults)}. {remedy}"
    )
