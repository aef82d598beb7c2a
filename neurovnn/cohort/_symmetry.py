"""Scans whose left hemisphere does not resemble their right, as a misread one does not."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd
from scipy import sparse

from neurovnn._messages import Notices, counted, some
from neurovnn.atlas import (
    HEMISPHERE_VERTICES,
    Atlas,
    averaging_matrix,
    surface_coordinates,
    template_thickness,
)

# Correlations over regions. Sound scans reach _SOUND between their sides, and with the usual map.
_SOUND, _DOUBTFUL, _UNRELATED = 0.6, 0.45, 0.2
_FEWEST_PAIRS = 20
_FEWEST_SCANS = 5
_ROWS_AT_ONCE = 1024
_SIDE = re.compile(r"(?<![a-z0-9])(lh|rh|l|r|left|right)(?![a-z0-9])", re.IGNORECASE)

Mirror = tuple[sparse.csr_array, sparse.csr_array]
"""The weights, shape (n_pairs, n_regions), that give the left and right values of each pair."""


def note_asymmetry(thickness: pd.DataFrame, atlas: Atlas, notices: Notices) -> None:
    """Tell of scans whose hemispheres are unrelated, and which side is the odd one."""
    values, is_left = thickness.to_numpy(), _is_left(atlas)
    if min(is_left.sum(), (~is_left).sum()) < _FEWEST_PAIRS:
        return
    # Names clear most cohorts, which spares them the loading of the template.
    by_name, everyone = _mirror_by_name(atlas), np.arange(len(values))
    agreement = np.zeros(len(values)) if by_name is None else _agreement(values, everyone, by_name)
    rows = np.flatnonzero(agreement < _SOUND)
    if not len(rows) or (by_name is None and atlas.labels is None):
        return
    if atlas.labels is not None:
        agreement[rows] = _agreement(values, rows, _mirror_by_place(atlas))

    is_sound = agreement >= _SOUND
    has_own_map = is_sound.sum() >= max(_FEWEST_SCANS, len(values) / 2)
    if has_own_map:
        usual = np.nanmedian(_filled(values[everyone[is_sound][:_ROWS_AT_ONCE]]), axis=0)
    elif atlas.labels is not None:
        usual = averaging_matrix(atlas) @ template_thickness()
    else:
        return
    rows = rows[agreement[rows] < _DOUBTFUL]
    if not len(rows):
        return
    left, right = np.hstack(
        [
            [_correlations(part[:, side], usual[None, side]) for side in (is_left, ~is_left)]
            for part in _parts(values, rows)
        ]
    )
    better, worse = np.maximum(left, right), np.minimum(left, right)
    is_one_sided = (better >= _SOUND) & (worse < _DOUBTFUL) & (better - worse > _DOUBTFUL)
    is_flagged = is_one_sided | (
        (agreement[rows] < _UNRELATED) & (has_own_map | (better >= _SOUND))
    )
    sides = np.where(better < _SOUND, "both", np.where(left < right, "left", "right"))
    details = {
        thickness.index[row]: (thickness.index[row], float(agreement[row]), str(side))
        for row, side in zip(rows[is_flagged], sides[is_flagged], strict=True)
    }
    notices.add_about(details, _word_asymmetry)


def _word_asymmetry(scans: list[tuple[object, float, str]]) -> str:
    sides = {side for *_, side in scans}
    odd = {"both": "both sides odd", "left": "left side odd", "right": "right side odd"}
    listed = some((f"{scan} (r = {r:.2f}, {odd[side]})" for scan, r, side in scans), 3)
    causes = []
    if sides - {"both"}:
        causes.append(
            "Where one side is odd, that hemisphere's values were probably misread or put under "
            "the wrong regions, as in some CAT12 tables, or its surface failed. Export the table "
            "again, or read the surfaces with --source surfaces."
        )
    if "both" in sides:
        causes.append("Where both are, the reconstruction probably failed; inspect it.")
    return (
        f"The left and right hemispheres do not agree in {counted(len(scans), 'scan')}: {listed}. "
        f"In a sound scan they correlate above {_SOUND} over regions. {' '.join(causes)} The "
        "scans were kept."
    )


def _filled(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    if not gaps.any():
        return values
    means = np.nansum(values, axis=1) / np.maximum((~gaps).sum(axis=1), 1)
    return np.where(gaps, means[:, None], values)


def _parts(values: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    """These rows, a few at a time, so that a large cohort is never copied whole."""
    for at in range(0, len(rows), _ROWS_AT_ONCE):
        yield _filled(values[rows[at : at + _ROWS_AT_ONCE]])


def _agreement(values: np.ndarray, rows: np.ndarray, mirror: Mirror) -> np.ndarray:
    parts = _parts(values, rows)
    return np.concatenate([_correlations(*(part @ side.T for side in mirror)) for part in parts])


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row; zero where either is flat."""
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    scale = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / np.maximum(scale, 1e-9)


def _is_left(atlas: Atlas) -> np.ndarray:
    if atlas.labels is None:
        return np.arange(len(atlas)) < len(atlas) // 2
    return np.isin(np.arange(len(atlas)), atlas.labels[:HEMISPHERE_VERTICES])


def _means(pairs: np.ndarray, regions: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    weights = 1 / np.bincount(pairs)[pairs]
    return sparse.csr_array((weights, (pairs, regions)), shape=shape)


@lru_cache(maxsize=8)
def _mirror_by_name(atlas: Atlas) -> Mirror | None:
    """Numbered parcels, such as Schaefer's, are pooled: equal numbers are not mirror regions."""
    names = pd.Index([re.sub(r"_(part)?\d+$", "", _SIDE.sub("", name)) for name in atlas.regions])
    is_left = _is_left(atlas)
    shared = names[is_left].intersection(names[~is_left])
    if len(shared) < _FEWEST_PAIRS:
        return None
    pairs = shared.get_indexer(names)
    left, right = (np.flatnonzero(side & (pairs >= 0)) for side in (is_left, ~is_left))
    shape = len(shared), len(atlas)
    return _means(pairs[left], left, shape), _means(pairs[right], right, shape)


@lru_cache(maxsize=8)
def _mirror_by_place(atlas: Atlas) -> Mirror:
    """Each left region, and the right regions that its mirror image covers."""
    from scipy.spatial import KDTree

    left, right = np.split(surface_coordinates("white"), 2)
    own, other = np.split(atlas.vertex_labels(), 2)
    other = other[KDTree(right * [-1, 1, 1]).query(left)[1]]
    is_cortex = (own >= 0) & (other >= 0)
    regions, pairs = np.unique(own[is_cortex], return_inverse=True)
    shape = len(regions), len(atlas)
    return _means(np.arange(len(regions)), regions, shape), _means(pairs, other[is_cortex], shape)
