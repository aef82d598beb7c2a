"""Matching columns to an atlas's regions by name, never by position.

Names recur: Schaefer-100's in Schaefer-400, DKT's in Desikan-Killiany, and some pre-2019 Schaefer
names on other parcels today. So a set of columns matches only a spelling that it equals as a whole.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial

import numpy as np

from neurovnn._messages import some
from neurovnn.atlas._atlas import BUNDLED, Atlas, bundled_atlas, bundled_name, names_by_release
from neurovnn.atlas._cut import restore_cut
from neurovnn.atlas._spelling import Reading, loose_readings, readings, region_key
from neurovnn.exceptions import InputError

_Key = tuple[str, str]
_MANY = 10
# Glasser's hippocampus, which FreeSurfer may leave out of its tables.
_OFF_THE_CORTEX = {region_key(name) for name in ("lh_L_H_ROI", "rh_R_H_ROI")}
_SCHAEFER_KEY = re.compile(r"(vis|sommot|dorsattn|salventattn|limbic|cont|default|temppar).*\d$")


@dataclass(frozen=True)
class Match:
    """Column `columns[i]` holds region `regions[i]` of the atlas. A region may occur twice."""

    atlas: Atlas
    columns: np.ndarray
    regions: np.ndarray
    hemispheres: frozenset[str]
    problem: str = ""
    """Why the columns only come near the atlas. They then have no `regions`."""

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


class _Spelling:
    def __init__(self, atlas: Atlas, names: list[str], networks: str | None = None) -> None:
        self.atlas, self.names, self.networks = atlas, names, networks
        self.positions: dict[_Key, int] = {}
        for position, name in enumerate(names):
            if (twin := self.positions.setdefault(region_key(name), position)) != position:
                raise InputError(
                    f"Atlas {atlas.name}: {names[twin]} and {name} differ only in case or "
                    "punctuation, so columns cannot be matched to them. Rename one."
                )

    def distance(self, keys: set[_Key], sides: frozenset[str]) -> int:
        """How many regions of these hemispheres are missing, and how many keys are left over."""
        n_wanted = sum(side in sides for side, _ in self.positions)
        return n_wanted + len(keys) - 2 * len(keys & self.positions.keys())


class _Family:
    """Spellings that share names, and so can only be told apart by the whole set."""

    def __init__(self, spellings: list[_Spelling], *, is_terse: bool = False) -> None:
        self.spellings = spellings
        self.keys = {key for spelling in spellings for key in spelling.positions}
        self.stems = set() if is_terse else {_stem(key) for _, key in self.keys} - {"", None}
        self.is_schaefer = all(spelling.networks for spelling in spellings)
        self.is_terse = is_terse

    def read(self, options: Sequence[Sequence[Reading]]) -> dict[int, Reading]:
        """The columns that name a region here, or else a parcel of a larger relative."""
        found = {at: way for at, ways in enumerate(options) if ways and (way := self._pick(ways))}
        # A few names such as R2 and LV1 are covariates, though Glasser has areas 2 and V1.
        return {} if self.is_terse and len(found) < 2 * _MANY else found

    def _pick(self, ways: Sequence[Reading]) -> Reading | None:
        for way in ways:
            if way[:2] in self.keys:
                return way
        if (self.stems or self.is_schaefer) and all(way.is_region for way in ways):
            for way in reversed(ways):
                if (self.is_schaefer and way.networks) or _stem(way.key) in self.stems:
                    return way
        return None


def _stem(key: str) -> str | None:
    return key.rstrip("0123456789") if key[-1:].isdigit() else None


@cache
def _schaefer_family() -> _Family:
    return _Family(
        [
            _Spelling(bundled_atlas(name), names, names[0].partition("Networks")[0])
            for name in BUNDLED
            if name.startswith("schaefer")
            for names in names_by_release(name).values()
        ]
    )


@cache
def _other_families() -> tuple[_Family, ...]:
    desikan, dkt, destrieux, glasser = (
        _Spelling(atlas, atlas.regions)
        for atlas in map(bundled_atlas, ("desikan", "dkt", "destrieux", "glasser"))
    )
    return _Family([desikan, dkt]), _Family([destrieux]), _Family([glasser], is_terse=True)


@lru_cache(maxsize=8)
def _own_families(own: Atlas | None) -> tuple[_Family, ...]:
    if own is None or bundled_name(own):
        return ()
    family = _Family([_Spelling(own, own.regions)])
    # A user's DKT annotation must see `bankssts` as a leftover, not as a covariate.
    for relative in (_schaefer_family(), *_other_families()):
        if len(family.keys & relative.keys) > len(own) / 2:
            family.keys |= relative.keys
    return (family,)


def _families(own: Atlas | None, options: Sequence[Sequence[Reading]]) -> tuple[_Family, ...]:
    """Those to try, in order. Schaefer's many spellings are built only if a name may need them."""
    ways = (way for each in options for way in each)
    may_be_schaefer = any(way.networks or _SCHAEFER_KEY.match(way.key) for way in ways)
    schaefer = [_schaefer_family()] if may_be_schaefer else []
    return *_own_families(own), *schaefer, *_other_families()


@lru_cache(maxsize=256)  # A study's one-row tables all have one header.
def count_regions(names: tuple[str, ...], own: Atlas | None, hemisphere: str | None = None) -> int:
    """How many of the names are those of regions, in any atlas and of any measure."""
    found: set[int] = set()
    for read in (readings, loose_readings):
        if len(found) < _MANY and any(options := [read(name, hemisphere) for name in names]):
            found.update(*(family.read(options) for family in _families(own, options)))
    return len(found)


@lru_cache(maxsize=256)
def match_regions(
    names: tuple[str, ...], own: Atlas | None = None, hemisphere: str | None = None
) -> Matching:
    """Find the atlases whose thickness the columns hold, for one hemisphere or both.

    `own` is tried before the bundled atlases. `hemisphere` applies to names that state none.
    The result is cached: do not change it.
    """
    read = partial(readings, hemisphere=hemisphere)
    options = list(map(read, names))
    result, misses = Matching(), []
    taken: set[int] = set()
    for family in _families(own, options):
        columns = {at: way for at, way in family.read(options).items() if at not in taken}
        if family.is_terse:  # R2 beside R_2_ROI is a covariate.
            spelt_out = {way[:2] for at, way in columns.items() if not names[at].isalnum()}
            for at in [at for at in columns if names[at].isalnum()]:
                if columns[at][:2] in spelt_out:
                    del columns[at]
        doubt = restore_cut(names, columns, read, family.keys)
        result.regional.update(columns)
        result.measures.update(way.measure for way in columns.values() if way.measure)
        for match in _candidates(columns, family, names):
            if doubt or match.problem:
                misses.append((match, doubt or match.problem))
            else:
                result.matches.append(match)
                taken.update(match.columns.tolist())
    if not result.matches:
        _match_loosely(names, own, hemisphere, result)
        taken.update(*(match.columns.tolist() for match in result.matches))
    result.problems |= {
        match.atlas: why
        for match, why in misses
        # The loose reading saw more of the names, so its explanation stands.
        if not taken.issuperset(match.columns) and match.atlas not in result.problems
    }
    result.regional.update(
        column for column, ways in enumerate(options) if any(not way.is_region for way in ways)
    )
    return result


def _candidates(
    columns: dict[int, Reading], family: _Family, names: Sequence[str]
) -> Iterator[Match]:
    """What each set of thickness columns comes to."""
    by_networks: dict[str | None, dict[int, _Key]] = {}
    for column, way in sorted(columns.items()):
        if not way.is_other:
            networks = way.networks if family.is_schaefer else None
            by_networks.setdefault(networks, {})[column] = way[:2]
    for networks, found in by_networks.items():
        yield _compare(
            found, [s for s in family.spellings if networks in (None, s.networks)], names
        )


def _match_loosely(
    names: Sequence[str], own: Atlas | None, hemisphere: str | None, result: Matching
) -> None:
    """Pass over unknown words, such as a study's prefix, if each region then has one column."""
    options = [loose_readings(name, hemisphere) for name in names]
    read = partial(loose_readings, hemisphere=hemisphere, of_any_measure=True)
    for family in _families(own, options):
        columns = family.read(options)
        doubt = restore_cut(names, columns, read, family.keys)
        for match in _candidates(columns, family, names):
            counts = np.bincount(match.regions)[match.regions]
            if match.problem or (match.has_repeats and np.median(counts) == 1):
                continue
            result.regional.update(match.columns.tolist())
            result.measures.add("thickness")
            if match.has_repeats:
                rivals = match.columns[match.regions == match.regions[counts.argmax()]]
                result.problems[match.atlas] = (
                    f"each region has several columns, such as {some(names[at] for at in rivals)}. "
                    "Keep one set, or give each visit a row of its own."
                )
            elif doubt:
                result.problems[match.atlas] = doubt
            else:
                result.matches.append(match)
                return


def _compare(found: dict[int, _Key], spellings: list[_Spelling], names: Sequence[str]) -> Match:
    """The spelling that the columns equal, or the nearest atlas and what is wrong."""
    keys = set(found.values())
    sides = frozenset(side for side, _ in keys)
    spelling = min(spellings, key=lambda each: each.distance(keys, sides))
    atlas, wanted = spelling.atlas, {key for key in spelling.positions if key[0] in sides}
    if keys | (wanted & _OFF_THE_CORTEX) == wanted:
        regions = [spelling.positions[key] for key in found.values()]
        return Match(atlas, np.array(list(found)), np.array(regions), sides)

    near = partial(Match, atlas, np.array(list(found)), np.array([], dtype=int), sides)
    missing = [spelling.names[at] for key, at in spelling.positions.items() if key in wanted - keys]
    extra = [names[column] for column, key in found.items() if key not in wanted]
    releases = [s for s in spellings if s.atlas == atlas]
    if extra and len(releases) > 1 and all(any(k in s.positions for s in releases) for k in keys):
        return near(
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
    return near(
        f"the {len(keys)} region columns come nearest to {atlas.name} ({len(wanted)} expected), "
        f"but {' and '.join(faults)}. {remedy}"
    )
