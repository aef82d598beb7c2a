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
from neurovnn.atlas._atlas import BUNDLED, Atlas, bundled_atlas, bundled_name, schaefer_spellings
from neurovnn.atlas._cut import STATA_LENGTH, Read, completions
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
        found = {
            column: reading
            for column, ways in enumerate(options)
            if ways and (reading := self._known(ways) or self._related(ways))
        }
        # A few names such as R2 and LV1 are covariates, though Glasser has areas 2 and V1.
        return {} if self.is_terse and len(found) < 2 * _MANY else found

    def _known(self, ways: Sequence[Reading]) -> Reading | None:
        return next((way for way in ways if way[:2] in self.keys), None)

    def _related(self, ways: Sequence[Reading]) -> Reading | None:
        if (self.stems or self.is_schaefer) and all(way.is_region for way in ways):
            for way in reversed(ways):
                if (self.is_schaefer and way.networks) or _stem(way.key) in self.stems:
                    return way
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
def _schaefer_family() -> _Family:
    return _Family(
        [
            _spelling(bundled_atlas(name), names, names[0].partition("Networks")[0])
            for name in BUNDLED
            if name.startswith("schaefer")
            for names in schaefer_spellings(name).values()
        ]
    )


@cache
def _other_families() -> tuple[_Family, ...]:
    desikan, dkt, destrieux, glasser = (
        _spelling(atlas, atlas.regions)
        for atlas in map(bundled_atlas, ("desikan", "dkt", "destrieux", "glasser"))
    )
    return _Family([desikan, dkt]), _Family([destrieux]), _Family([glasser], is_terse=True)


@lru_cache(maxsize=8)
def _own_families(own: Atlas | None) -> tuple[_Family, ...]:
    if own is None or bundled_name(own):
        return ()
    family = _Family([_spelling(own, own.regions)])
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


def count_regions(names: Sequence[str], own: Atlas | None, hemisphere: str | None = None) -> int:
    """How many of the names are those of regions, in any atlas and of any measure."""
    return _count_regions(tuple(names), own, hemisphere)


@lru_cache(maxsize=256)  # A study's one-row tables all have one header.
def _count_regions(names: tuple[str, ...], own: Atlas | None, hemisphere: str | None) -> int:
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
    options = [readings(name, hemisphere) for name in names]
    result = Matching()
    taken: set[int] = set()
    misses: list[tuple[Atlas, str, set[int]]] = []
    for family in _families(own, options):
        columns = {at: way for at, way in family.read(options).items() if at not in taken}
        if family.is_terse:  # R2 beside R_2_ROI is a covariate.
            spelt_out = {way[:2] for at, way in columns.items() if not names[at].isalnum()}
            columns = {
                at: way
                for at, way in columns.items()
                if not (names[at].isalnum() and way[:2] in spelt_out)
            }
        doubtful = _restore_cut(names, columns, family, partial(readings, hemisphere=hemisphere))
        result.regional.update(columns, doubtful)
        result.measures.update(way.measure for way in columns.values() if way.measure)
        for outcome, used in _outcomes(columns, family, names):
            if doubtful:
                atlas = outcome.atlas if isinstance(outcome, Match) else outcome[0]
                misses.append((atlas, _why_cut([names[at] for at in doubtful]), used))
            elif isinstance(outcome, Match):
                result.matches.append(outcome)
                taken.update(used)
            else:
                misses.append((*outcome, used))
    if not result.matches:
        _match_loosely(names, own, hemisphere, result)
        taken.update(*(match.columns.tolist() for match in result.matches))
    explained = result.problems.keys()  # By the loose reading, which saw more of the names.
    result.problems |= {
        atlas: why for atlas, why, used in misses if not used <= taken and atlas not in explained
    }
    result.regional.update(
        column for column, ways in enumerate(options) if any(not way.is_region for way in ways)
    )
    return result


def _outcomes(
    columns: dict[int, Reading], family: _Family, names: Sequence[str]
) -> Iterator[tuple[Match | tuple[Atlas, str], set[int]]]:
    """What each set of thickness columns comes to, and the columns in it."""
    by_networks: dict[str | None, dict[int, _Key]] = {}
    for column, way in sorted(columns.items()):
        if way.measure in (None, "thickness"):
            networks = way.networks if family.is_schaefer else None
            by_networks.setdefault(networks, {})[column] = way[:2]
    for networks, found in by_networks.items():
        spellings = [s for s in family.spellings if networks in (None, s.networks)]
        yield _compare(found, spellings, names), set(found)


def _match_loosely(
    names: Sequence[str], own: Atlas | None, hemisphere: str | None, result: Matching
) -> None:
    """Pass over unknown words, such as a study's prefix, if each region then has one column."""
    options = [loose_readings(name, hemisphere) for name in names]
    read = partial(loose_readings, hemisphere=hemisphere, of_any_measure=True)
    for family in _families(own, options):
        columns = family.read(options)
        doubtful = _restore_cut(names, columns, family, read)
        for outcome, used in _outcomes(columns, family, names):
            if not isinstance(outcome, Match):
                continue
            counts = np.bincount(outcome.regions)[outcome.regions]
            if counts.max() > 1 and np.median(counts) == 1:
                continue
            result.regional |= used
            result.measures.add("thickness")
            if counts.max() > 1:
                rivals = outcome.columns[outcome.regions == outcome.regions[counts.argmax()]]
                result.problems[outcome.atlas] = (
                    f"each region has several columns, such as {some(names[at] for at in rivals)}. "
                    "Keep one set, or give each visit a row of its own."
                )
            elif doubtful:
                result.problems[outcome.atlas] = _why_cut([names[at] for at in doubtful])
            else:
                result.matches.append(outcome)
                return


def _restore_cut(
    names: Sequence[str], columns: dict[int, Reading], family: _Family, read: Read
) -> list[int]:
    """Read names that Stata has cut into `columns`, and list those that are ambiguous."""
    lengths = {len(names[at]) for at in columns}
    if not lengths or max(lengths) > STATA_LENGTH or STATA_LENGTH not in map(len, names):
        return []
    doubtful = []
    for at, ways in completions(names, read, family.keys).items():
        if len(ways) > 1 and any(way.measure in (None, "thickness") for way in ways):
            doubtful.append(at)
        columns[at] = min(ways, key=lambda way: way.measure not in (None, "thickness"))
    return doubtful


def _why_cut(names: list[str]) -> str:
    return (
        f"names are cut to {STATA_LENGTH} characters, as Stata does, so that {some(names, 3)} "
        "could each be more than one region or measure. Shorten the names before Stata reads "
        "them, or give the original table."
    )


def _compare(
    found: dict[int, _Key], spellings: list[_Spelling], names: Sequence[str]
) -> Match | tuple[Atlas, str]:
    """The spelling that the columns equal, or the nearest atlas and what is wrong."""
    keys = set(found.values())
    sides = frozenset(side for side, _ in keys)
    spelling = min(spellings, key=lambda each: each.distance(keys, sides))
    atlas, wanted = spelling.atlas, {key for key in spelling.positions if key[0] in sides}
    if keys | (wanted & _OFF_THE_CORTEX) == wanted:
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
