"""Sparse estimates of a covariance matrix. All keep the diagonal, and may be indefinite."""

import numpy as np
from scipy import stats

from neurovnn.covariance._glasso import soft_threshold


def sparsify(
    covariance: np.ndarray, method: str, threshold: float, keep: float, rng: np.random.Generator
) -> np.ndarray:
    """`SparseVNNRegressor` explains the methods. Here `threshold` is in the matrix's units."""
    kept, upper = np.eye(len(covariance), dtype=bool), np.triu_indices(len(covariance), 1)
    if method == "soft":
        return soft_threshold(covariance, threshold * ~kept)
    sizes = np.abs(covariance[upper])
    if method == "hard":
        kept[upper] = sizes > threshold
    else:
        largest = np.abs(covariance).max() or 1.0
        chances = sizes / largest if method == "acv" else ranked_chances(sizes, keep, rng)
        kept[upper] = rng.random(len(chances)) < chances
    return covariance * (kept | kept.T)


def ranked_chances(sizes: np.ndarray, keep: float, rng: np.random.Generator) -> np.ndarray:
    """Chances drawn around `keep`, with the higher ones going to the larger sizes."""
    chances, spread = np.full(len(sizes), float(keep)), min(keep, 1 - keep) / 3
    if spread:
        normal = stats.truncnorm(-keep / spread, (1 - keep) / spread, keep, spread)
        chances[np.argsort(sizes)] = np.sort(normal.rvs(len(sizes), random_state=rng))
    return chances
