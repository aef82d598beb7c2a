"""Sparse estimates of a covariance matrix. All keep the diagonal, and may be indefinite."""

import numpy as np
from scipy import stats

from neurovnn.covariance._glasso import soft_threshold


def threshold_covariance(covariance: np.ndarray, threshold: float, soft: bool) -> np.ndarray:
    """Drop the entries no larger than the threshold; if `soft`, shrink the others by it."""
    if soft:
        return soft_threshold(covariance, threshold * (1 - np.eye(len(covariance))))
    return covariance * ((np.abs(covariance) > threshold) | np.eye(len(covariance), dtype=bool))


def absolute_probabilities(covariance: np.ndarray) -> np.ndarray:
    """ACV: the chance of keeping each entry above the diagonal is its share of the largest."""
    return _upper_sizes(covariance) / (np.abs(covariance).max() or 1.0)


def ranked_probabilities(
    covariance: np.ndarray, keep: float, rng: np.random.Generator
) -> np.ndarray:
    """RCV: chances drawn around `keep`, with the higher ones going to the larger entries."""
    sizes, spread = _upper_sizes(covariance), min(keep, 1 - keep) / 3
    chances = np.full(len(sizes), float(keep))
    if spread:
        normal = stats.truncnorm(-keep / spread, (1 - keep) / spread, keep, spread)
        chances[np.argsort(sizes)] = np.sort(normal.rvs(len(sizes), random_state=rng))
    return chances


def drop_at_random(
    covariance: np.ndarray, chances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Keep each entry above the diagonal, and its mirror image, with the given chance."""
    kept = np.eye(len(covariance), dtype=bool)
    kept[np.triu_indices(len(kept), 1)] = rng.random(len(chances)) < chances
    return covariance * (kept | kept.T)


def _upper_sizes(covariance: np.ndarray) -> np.ndarray:
    return np.abs(covariance[np.triu_indices(len(covariance), 1)])
