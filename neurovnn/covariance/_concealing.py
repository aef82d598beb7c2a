"""Keeping a few scans from being read back out of their covariance.

The covariance of fewer scans than regions spans exactly those scans. Inside `concealing`, every
estimate from so few is averaged over patches of nearby regions. The patches come from the atlas,
since any that were chosen by the scans would tell of them too.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, ward

_ENOUGH_SCANS_PER_REGION, _SCANS_PER_PATCH = 1.5, 3

# From a number of regions to their coordinates, if those are known.
Places = Callable[[int], np.ndarray | None]

_source: ContextVar[tuple[int, Places] | None] = ContextVar("source", default=None)


@contextmanager
def concealing(n_people: int, places: Places) -> Iterator[None]:
    """For estimates that will be saved, from scans of at most `n_people`."""
    token = _source.set((n_people, places))
    try:
        yield
    finally:
        _source.reset(token)


def patches(n_scans: int, n_regions: int) -> sparse.csr_array | None:
    """Orthonormal columns, one for each patch; None if there is nothing to conceal."""
    if (source := _source.get()) is None:
        return None
    count = min(n_scans, source[0])
    if count >= _ENOUGH_SCANS_PER_REGION * n_regions or n_regions < 2:
        return None
    n_patches, places = max(count // _SCANS_PER_PATCH, 1), source[1](n_regions)
    if places is None:  # Without borders, take runs of regions with those of the other hemisphere.
        half = -(-n_regions // 2)
        labels = np.arange(n_regions) % half * n_patches // half
    else:
        labels = fcluster(ward(places), n_patches, "maxclust")
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return sparse.csr_array((sizes[labels] ** -0.5, (np.arange(n_regions), labels)))


def concealed(matrix: np.ndarray, n_scans: int) -> np.ndarray:
    """Give each pair of regions the mean correlation between their patches. Variances stay."""
    if (basis := patches(n_scans, len(matrix))) is None:
        return matrix
    spread = np.sqrt(np.maximum(matrix.diagonal(), 0))
    scale, members = np.outer(spread, spread), (basis > 0).astype(float)
    varies = members.T @ (spread > 0)
    sums = members.T @ (matrix / np.where(scale > 0, scale, 1)) @ members - np.diag(varies)
    means = sums / np.maximum(np.outer(varies, varies) - np.diag(varies), 1)
    pooled = members @ ((means + means.T) / 2) @ members.T
    np.fill_diagonal(pooled, 1)
    return pooled * scale
