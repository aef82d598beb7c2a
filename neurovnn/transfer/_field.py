"""Thickness as a random field on the cortex, which tells how two atlases' regions covary.

The field is a sum of a global shift, smooth variation mirrored in both hemispheres, smooth
variation within one, and fine grain. The constants are round figures: results hardly move when any
of them is changed several-fold.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from neurovnn.atlas import (
    HEMISPHERE_VERTICES,
    N_VERTICES,
    STRUCTURES,
    Atlas,
    averaging_matrix,
    overlap,
    sphere_coordinates,
    surface_coordinates,
)

_N_KNOTS = 642  # fsaverage's first vertices are evenly spaced.
_MIRRORED_RANGE_MM, _LOCAL_RANGE_MM = 30.0, 15.0
_GRAIN_MM2 = 600.0


def _folded(places: np.ndarray) -> np.ndarray:
    return np.column_stack([np.abs(places[:, 0]), places[:, 1:]])


@cache
def _knots() -> tuple[sparse.csr_array, np.ndarray]:
    """Which knot each vertex belongs to, and the smooth field's covariance between knots."""
    halves = np.split(sphere_coordinates(), 2)
    left, right = (KDTree(half[:_N_KNOTS]).query(half)[1] for half in halves)
    members = (np.arange(N_VERTICES), np.concatenate([left, right + _N_KNOTS]))
    vertices = np.r_[:_N_KNOTS, HEMISPHERE_VERTICES : HEMISPHERE_VERTICES + _N_KNOTS]
    places, is_left = surface_coordinates("white")[vertices], vertices < HEMISPHERE_VERTICES
    covariance = 1 + np.exp(-cdist(_folded(places), _folded(places)) / _MIRRORED_RANGE_MM)
    covariance += np.exp(-cdist(places, places) / _LOCAL_RANGE_MM) * (is_left[:, None] == is_left)
    return sparse.csr_array((np.ones(N_VERTICES), members)), covariance


def field_covariance(first: Atlas, second: Atlas) -> np.ndarray:
    """Covariance between regional means, up to a factor; shape (len(first), len(second))."""
    membership, between_knots = _knots()
    left, right = (averaging_matrix(atlas) @ membership for atlas in (first, second))
    areas = np.outer(*(overlap(atlas, atlas).diagonal() for atlas in (first, second)))
    return left @ between_knots @ right.T + _GRAIN_MM2 * overlap(first, second) / areas


def region_places(*atlases: Atlas) -> Callable[[int], np.ndarray | None]:
    """For `concealing`: regions' centres, with the hemispheres laid over each other."""

    @cache
    def places(n_regions: int) -> np.ndarray | None:
        for atlas in atlases:
            deep = n_regions - len(atlas)
            if deep in (0, len(STRUCTURES)) and atlas.labels is not None:
                centres = averaging_matrix(atlas) @ _folded(surface_coordinates("white"))
                return np.pad(centres, ((0, deep), (0, 0)), constant_values=-100)
        return None

    return places


def area_shares(source: Atlas, target: Atlas) -> np.ndarray:
    """Weights (n_target, n_source) that average source regions into each target region."""
    shared = overlap(target, source).copy()
    # A region that lies wholly off the source's cortex takes after its nearest neighbour.
    outside = np.flatnonzero(shared.sum(axis=1) == 0)
    if len(outside):
        shared[outside, field_covariance(target, source)[outside].argmax(axis=1)] = 1
    return shared / shared.sum(axis=1, keepdims=True)
