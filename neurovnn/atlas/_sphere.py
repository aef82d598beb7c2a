"""Which region lies at any point of fsaverage's sphere.

FreeSurfer's `?h.sphere.reg` is registered to that sphere. CAT12's and T1Prep's are registered to a
32k mesh with other vertex numbers, but drawn in the same coordinates. So positions serve for all.
"""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

import numpy as np

from neurovnn.atlas._atlas import Atlas, bundled_name, stored_array

if TYPE_CHECKING:
    from scipy.spatial import KDTree

FSAVERAGE6_VERTICES = 40962


@cache
def fsaverage6_sphere() -> np.ndarray:
    """Unit vectors in FreeSurfer's vertex order, for either hemisphere, shape (40962, 3)."""
    # Stored, since importing nilearn for its mesh takes longer than averaging several scans.
    points = stored_array("sphere_fsaverage6", "points").astype(float)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@cache
def _tree(n_vertices: int) -> "KDTree":
    from scipy.spatial import KDTree

    return KDTree(fsaverage6_sphere()[:n_vertices])


@lru_cache(maxsize=4)
def _bundled_labels(name: str, atlas: Atlas) -> np.ndarray:
    added = stored_array("labels_fsaverage6", name)
    return np.hstack([atlas.vertex_labels().reshape(2, -1), added.reshape(2, -1)])


def _finest_labels(atlas: Atlas) -> np.ndarray:
    if atlas.fine_labels is not None:
        return atlas.fine_labels.reshape(2, -1)[:, :FSAVERAGE6_VERTICES]
    name = bundled_name(atlas)
    return _bundled_labels(name, atlas) if name else atlas.vertex_labels().reshape(2, -1)


def labels_at(atlas: Atlas, hemisphere: str, points: np.ndarray) -> np.ndarray:
    """Find the region at each point of a sphere that is registered to fsaverage.

    Parameters
    ----------
    atlas : Atlas
        Its labels on fsaverage6 are used, or on fsaverage5 if it has no finer ones.
    hemisphere : {"lh", "rh"}
        The hemisphere that the sphere stands for.
    points : array of shape (n_points, 3)
        Positions on a sphere of any radius about the origin.

    Returns
    -------
    array of shape (n_points,)
        Positions in ``atlas.regions``, or -1 off the cortex.

    Examples
    --------
    >>> from neurovnn.atlas import labels_at, load_atlas, sphere_coordinates
    >>> atlas = load_atlas("desikan")
    >>> atlas.regions[labels_at(atlas, "lh", sphere_coordinates()[:1])[0]]
    'lh_precentral'
    """
    labels = _finest_labels(atlas)[("lh", "rh").index(hemisphere)]
    directions = points / np.linalg.norm(points, axis=1, keepdims=True)
    return labels[_tree(len(labels)).query(directions)[1]]
