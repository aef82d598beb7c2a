"""Scans whose left hemisphere does not resemble their right, as a misread one does not."""

import re
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from neurovnn.atlas import (
    HEMISPHERE_VERTICES,
    Atlas,
    averaging_matrix,
    surface_coordinates,
    template_thickness,
)

# Correlations over regions, between a scan's sides or between a side and the template.
_SOUND, _DOUBTFUL, _UNRELATED = 0.55, 0.45, 0.2
# Shuffling gives about 1 and 0.15, and one-sided thinning 0.25 and 0.75.
_LEAST_BOTH_WAYS, _MOST_LEFT_BY_SORTING = 0.7, 0.38
_FEWEST_PAIRS = 20
_ROWS_AT_ONCE = 1024
_SIDE = re.compile(r"(?<![a-z0-9])(lh|rh|l|r|left|right)(?![a-z0-9])", re.IGNORECASE)

Mirror = tuple[sparse.csr_array, sparse.csr_array]
"""The weights, shape (n_pairs, n_regions), that give the left and right values of each pair."""


def misread_hemispheres(values: np.ndarray, atlas: Atlas) -> dict[int, str]:
    """The rows in which one side's values stand under the wrong regions, and the reason."""
    return judge_hemispheres(values, atlas)[0]


def judge_hemispheres(values: np.ndarray, atlas: Atlas) -> tuple[dict[int, str], list[Any]]:
    """`misread_hemispheres`, and each row whose sides are unrelated, with their correlation."""
    if atlas.labels is None or min(np.bincount(_is_left(atlas), minlength=2)) < _FEWEST_PAIRS:
        return {}, []
    rows = np.arange(len(values))
    # Names clear most cohorts, which spares them the loading of the template.
    for make, limit in ((_mirror_by_name, _SOUND), (_mirror_by_place, _DOUBTFUL)):
        if len(rows) and (mirror := make(atlas)):
            parts = np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1)
            agreement = np.hstack([_correlations(*_paired(values[at], mirror)) for at in parts])
            rows = rows[agreement < limit]
    if not len(rows):
        return {}, []

    scans, is_left = _filled(values[rows]), _is_left(atlas)
    usual = averaging_matrix(atlas) @ template_thickness()
    fits = np.array([_correlations(scans[:, at], usual[None, at]) for at in (is_left, ~is_left)])
    has_sound_side = fits.max(axis=0) >= _SOUND
    if (~has_sound_side).sum() > len(values) / 2:  # The template says nothing of such data.
        return {}, []
    # Disease moves a side's values one way. Shuffling moves them as far up as down, and sorting
    # undoes it.
    left, right = _paired(scans, _mirror_by_place(atlas))
    is_left_odd, differences = fits[0] < fits[1], left - right
    spread = np.where(is_left_odd, right.std(axis=1), left.std(axis=1))
    both_ways = np.minimum(_rms(differences.clip(min=0)), _rms(differences.clip(max=0)))
    is_shuffled = (
        has_sound_side
        & (fits.min(axis=0) < _DOUBTFUL)
        & (both_ways > _LEAST_BOTH_WAYS * spread)
        & (_rms(np.sort(left) - np.sort(right)) < _MOST_LEFT_BY_SORTING * _rms(differences))
    )
    if is_shuffled.sum() > len(values) / 2:  # The fault is then the whole table's.
        is_shuffled[:] = True
    agreement, sides = _correlations(left, right), np.where(is_left_odd, "left", "right")
    misread = {
        int(rows[at]): f"the {sides[at]} hemisphere's values stand under the wrong regions (r = "
        f"{agreement[at]:.2f} with the other side); export the table again, or give the folder "
        "with the surfaces"
        for at in np.flatnonzero(is_shuffled)
    }
    return misread, [(row, r) for row, r in zip(rows, agreement, strict=True) if r < _UNRELATED]


def _filled(values: np.ndarray) -> np.ndarray:
    gaps = ~np.isfinite(values)
    means = values.sum(axis=1, where=~gaps) / np.maximum((~gaps).sum(axis=1), 1)
    return np.where(gaps, means[:, None], values)


def _paired(values: np.ndarray, mirror: Mirror) -> tuple[np.ndarray, np.ndarray]:
    filled = _filled(values)
    return filled @ mirror[0].T, filled @ mirror[1].T


def _rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt((values**2).mean(axis=1))


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Row by row; zero where either is flat."""
    first, second = (each - each.mean(axis=1, keepdims=True) for each in (first, second))
    scale = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return (first * second).sum(axis=1) / np.maximum(scale, 1e-9)


def _is_left(atlas: Atlas) -> np.ndarray:
    return np.isin(np.arange(len(atlas)), atlas.vertex_labels()[:HEMISPHERE_VERTICES])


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
    left, right = np.split(surface_coordinates("white"), 2)
    own, other = np.split(atlas.vertex_labels(), 2)
    other = other[KDTree(right * [-1, 1, 1]).query(left)[1]]
    is_cortex = (own >= 0) & (other >= 0)
    regions, pairs = np.unique(own[is_cortex], return_inverse=True)
    shape = len(regions), len(atlas)
    return _means(np.arange(len(regions)), regions, shape), _means(pairs, other[is_cortex], shape)
