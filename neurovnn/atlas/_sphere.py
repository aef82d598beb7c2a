"""Which region lies at any point of fsaverage's sphere.

FreeSurfer's `?h.sphere.reg` is registered to that sphere. CAT12's and T1Prep's are registered to a
32k mesh with other vertex numbers, but drawn in the same coordinates. So positions serve for all.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from neurovnn.atlas._atlas import Atlas, bundled_name, stored_array

FSAVERAGE6_VERTICES = 40962


@cache
def fsaverage6_sphere() -> np.ndarray:
    """Unit vectors in FreeSurfer's vertex order, for either hemisphere, shape (40962, 3)."""
    # Stored, since importing nilearn for its mesh takes longer than averaging several scans.
    points = stored_array("sphere_fsaverage6", "points").astype(float)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@cache
def _search(n_vertices: int) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
    from scipy.spatial import KDTree

    return KDTree(fsaverage6_sphere()[:n_vertices]).query


@lru_cache(maxsize=4)
def _known_labels(atlas: Atlas) -> np.ndarray:
    name = bundled_name(atlas)
    added = [stored_array("labels_fsaverage6", name)] if name else []
    return np.hstack([part.reshape(2, -1) for part in (atlas.vertex_labels(), *added)])


def labels_at(atlas: Atlas, hemisphere: str, points: np.ndarray) -> np.ndarray:
    """The region at each point of a sphere of any radius about the origin, or -1 off the cortex.

    The atlas's labels on fsaverage6 are used, or those on fsaverage5 if it has no finer ones.
    """
    both = _known_labels(atlas) if atlas.fine_labels is None else atlas.fine_labels.reshape(2, -1)
    labels = both[("lh", "rh").index(hemisphere), :FSAVERAGE6_VERTICES]
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    return labels[_search(len(labels))(directions)[1]]
