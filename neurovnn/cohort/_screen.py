"""Whether values can be cortical thickness, and which scans are fit to use."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from neurovnn._messages import Notices, counted, some
from neurovnn.atlas import Atlas, Match, Matching
from neurovnn.cohort._symmetry import judge_hemispheres
from neurovnn.exceptions import InputError
from neurovnn.people import MISSING_CODE

MIN_MM, MAX_MM = 0.5, 10.0
MAX_MISSING_SHARE = 0.05
# Two copies of a value agree if one is the other rounded to three decimals.
_ROUNDING_MM = 5.1e-4
_THINNEST_MM, _USUAL_MM, _THICKEST_MM = 1.0, 2.5, 5.0  # Of a whole cortex.
# The SD of thickness across regions is under a fifth of its mean; that of volumes is far more.
_MAX_REGIONAL_VARIATION = 0.35
_SIDES = {"lh": "left", "rh": "right"}
_NOT_IN_DKT = ("bankssts", "frontalpole", "temporalpole")


def other_measure(source: str, measure: str) -> str:
    return (
        f"{source} holds {measure}, not cortical thickness. Give CAT12's catROIs files or its "
        "*_thickness.csv export, or run aparcstats2table with --meas thickness."
    )


def why_unmatched(source: str, matching: Matching, names: Sequence[str]) -> str:
    """The message for columns that match no atlas."""
    if matching.measures and "thickness" not in matching.measures:
        return other_measure(source, " and ".join(sorted(matching.measures)))
    if matching.problems:
        return f"{source}: {next(iter(matching.problems.values()))}"
    return (
        f"{source} names no regions of a known atlas; it has {some(names, 4)}. Give thickness "
        "with the regions' names, and for an atlas of your own, its annot files as the atlas."
    )


def check_both_hemispheres(source: str, hemispheres: frozenset[str] | set[str]) -> None:
    if len(hemispheres) == 1:
        side = _SIDES[next(iter(hemispheres))]
        raise InputError(f"{source}: only the {side} hemisphere is given. Add the other one.")


def missing_hemisphere(found: str) -> str:
    return f"only the {_SIDES[found]} hemisphere was found"


def combine(
    old: np.ndarray, new: np.ndarray, source: str, atlas: Atlas, scans: Sequence[object]
) -> np.ndarray:
    """Fill the gaps in one (n_scans, n_regions) array from another that must agree with it."""
    has_old, has_new = old >= MIN_MM, new >= MIN_MM
    clashes = np.argwhere(has_old & has_new & ~np.isclose(old, new, rtol=0, atol=_ROUNDING_MM))
    if len(clashes):
        row, region = clashes[0]
        raise InputError(
            f"{source}: {atlas.regions[region]} of {scans[row]} has two different values, "
            f"{old[row, region]:g} and {new[row, region]:g}. Keep one; or, if these are two "
            "scans, give them different ids or a session column."
        )
    return np.where(has_old | np.isnan(new), old, new)


def in_atlas_order(
    values: np.ndarray, match: Match, source: str, scans: Sequence[object]
) -> np.ndarray:
    """Arrange a table's matched columns as (n_scans, n_regions), merging a region's spellings."""
    if len(match.regions) == len(match.atlas) and not match.has_repeats:
        return values.take(np.argsort(match.regions), axis=1)
    arranged = np.full((len(values), len(match.atlas)), np.nan)
    regions, first = np.unique(match.regions, return_index=True)
    arranged[:, regions] = values[:, first]
    if not match.has_repeats:
        return arranged
    again = np.setdiff1d(np.arange(len(match.regions)), first)
    rest = replace(match, columns=match.columns[again], regions=match.regions[again])
    repeats = in_atlas_order(values[:, again], rest, source, scans)
    return combine(arranged, repeats, source, match.atlas, scans)


def screen(
    values: np.ndarray,
    atlas: Atlas,
    scans: Sequence[object],
    faults: dict[int, str],
    source: str,
    notices: Notices,
) -> dict[int, str]:
    """Turn missing values into NaN in place, and give the reason for each row to exclude."""
    coded = values == MISSING_CODE
    if coded.any():
        counts = {scans[row]: int(n) for row, n in enumerate(coded.sum(axis=1)) if n}
        notices.add_about(counts, _word_coded)
        values[coded] = np.nan
    _check_units(values, atlas, source)

    reasons, regions = dict(faults), atlas.regions
    absurd = (values < 0) | (values > MAX_MM)
    for row in np.flatnonzero(absurd.any(axis=1)).tolist():
        at = absurd[row].argmax()
        reasons.setdefault(row, f"impossible thickness: {regions[at]} is {values[row, at]:g} mm")
    values[values < MIN_MM] = np.nan
    n_missing = np.isnan(values).sum(axis=1)
    for row in np.flatnonzero(n_missing > MAX_MISSING_SHARE * len(atlas)).tolist():
        reasons.setdefault(
            row, f"{n_missing[row]} of {len(atlas)} regions are missing, more than 5 %"
        )
    means = np.nansum(values, axis=1, where=~absurd) / np.maximum(len(atlas) - n_missing, 1)
    for row in np.flatnonzero((means < _THINNEST_MM) | (means > _THICKEST_MM)).tolist():
        reasons.setdefault(row, f"impossible thickness: the mean is {means[row]:.2f} mm")
    misread, unrelated = judge_hemispheres(values, atlas)
    reasons = dict(sorted((misread | reasons).items()))
    explained = {scans[row]: f"{scans[row]} ({reason})" for row, reason in reasons.items()}
    if len(reasons) == len(scans):
        raise InputError(f"{source}: no scan can be used: {some(explained.values(), 3)}.")
    notices.add_listing(explained, f"Excluded {len(reasons)} of {len(scans)} scans: {{names}}.", 3)
    is_absent = np.delete(np.isnan(values), list(reasons), axis=0).all(axis=0)
    if is_absent.any():
        absent = some((regions[at] for at in np.flatnonzero(is_absent)), 10)
        notices.add(f"No scan has a thickness for {absent}, which results leave out.")
    incomplete = np.flatnonzero(n_missing > is_absent.sum()).tolist()
    notices.add_listing(
        [scans[row] for row in incomplete if row not in reasons],
        "Kept {count} with up to 5 % of regions missing, which a model fills in: {names}.",
    )
    notices.add_listing(
        {scans[row]: f"{scans[row]} (r = {r:.2f})" for row, r in unrelated if row not in reasons},
        "The left and right hemispheres do not agree in {count}: {names}. They usually correlate "
        "above 0.6 over regions. The cause may be disease or a failed surface, so the scans were "
        "kept; inspect them.",
        3,
    )
    return reasons


def _word_coded(counts: list[int]) -> str:
    return f"{counted(sum(counts), 'thickness value')} of {MISSING_CODE} read as missing."


def _check_units(values: np.ndarray, atlas: Atlas, source: str) -> None:
    """Refuse a cohort that is wrong as a whole; single bad scans are excluded afterwards."""
    given = np.isfinite(values) & (values != 0)
    rows = np.flatnonzero(given.any(axis=1))
    if not len(rows):
        if (values == 0).any():
            raise InputError(
                f"{source}: the thickness values are all zero. FreeSurfer writes zero for a "
                "region that it did not find; check the export."
            )
        return
    rows = rows[:: len(rows) // 2000 + 1]
    sample = np.where(given[rows], values[rows], np.nan)
    medians = np.nanmedian(sample, axis=1)
    is_plausible = (medians >= _THINNEST_MM) & (medians <= _THICKEST_MM)
    if is_plausible.mean() < 0.5:
        median, unlike = np.median(medians), "volume, area or gyrification"
        if median < _THINNEST_MM:
            unlike = "centimetres, differences or standardised values"
        raise InputError(
            f"{source}: the values cannot be cortical thickness in millimetres. Their median is "
            f"{median:.4g}, where about {_USUAL_MM} is usual. Give thickness in mm, not {unlike}."
        )
    present = given[rows[is_plausible]].any(axis=0)
    typical = np.nanmedian(sample[is_plausible][:, present], axis=0)
    possible = typical[(typical >= MIN_MM) & (typical <= MAX_MM)]
    # Thinning lowers the mean and not the spread.
    if len(possible) and possible.std() > _MAX_REGIONAL_VARIATION * max(possible.mean(), _USUAL_MM):
        raise InputError(
            f"{source}: the values cannot be cortical thickness in millimetres. Regions run from "
            f"{typical.min():.3g} to {typical.max():.3g}, as volumes or depths do. Give thickness."
        )
    absent = {name for name, is_there in zip(atlas.regions, present, strict=True) if not is_there}
    if atlas.name == "desikan" and absent == {
        f"{s}_{name}" for s in _SIDES for name in _NOT_IN_DKT
    }:
        raise InputError(
            f"{source}: {some(_NOT_IN_DKT)} are empty in every scan, so this is DKT and not "
            "Desikan-Killiany. Remove those columns."
        )
