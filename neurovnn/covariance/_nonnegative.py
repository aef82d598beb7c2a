"""Least squares with no negative weight, so that thinner cortex never predicts thicker cortex.

Each value is predicted from the mean of the known regions, and from a few of them.
"""

import numpy as np
from scipy import linalg, optimize

from neurovnn.covariance._gaussian import Gaussian

_N_PREDICTORS = 8
_RIDGE = 1e-6


def nonnegative_weights(covariance: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Weights (n_known, n_wanted), from the known regions' covariance and that with the wanted."""
    count = _N_PREDICTORS + len(across) // across.shape[1]  # A large region holds many small ones.
    known = np.ones(len(across), dtype=bool)
    return _solve(covariance, across, known, covariance.sum(axis=1), count)


def fill_monotone(gaussian: Gaussian, scans: np.ndarray) -> np.ndarray:
    """Replace each NaN by an estimate that no other region of its scan can raise by thinning."""
    missing = np.isnan(scans)
    rows = np.flatnonzero(missing.any(axis=1))
    if not len(rows):
        return scans
    covariance, filled = gaussian.covariance, scans.copy()
    totals = covariance.sum(axis=1)
    for row in rows:
        gone = missing[row]
        across = covariance[:, gone]
        weights = _solve(covariance, across, ~gone, totals - across.sum(axis=1))
        departures = np.nan_to_num(scans[row] - gaussian.mean)
        filled[row, gone] = gaussian.mean[gone] + departures @ weights
    return filled


def _solve(
    covariance: np.ndarray,
    across: np.ndarray,
    known: np.ndarray,
    with_sum: np.ndarray,
    count: int = _N_PREDICTORS,
) -> np.ndarray:
    """`with_sum` is each region's covariance with the sum of the `known` ones."""
    weights, n_known = np.zeros_like(across), int(known.sum())
    closeness = np.where(known[:, None], across / np.sqrt(covariance.diagonal())[:, None], -np.inf)
    nearest = np.argsort(-closeness, axis=0)[: min(count, n_known)]
    for column, chosen in enumerate(nearest.T):
        gram = np.empty((len(chosen) + 1,) * 2)
        gram[1:, 1:] = covariance[np.ix_(chosen, chosen)]
        gram[0] = gram[:, 0] = np.r_[with_sum[known].mean(), with_sum[chosen]] / n_known
        factor = linalg.cholesky(gram + _RIDGE * np.diag(gram.diagonal()), lower=True)
        wanted = np.r_[across[known, column].mean(), across[chosen, column]]
        found = optimize.nnls(factor.T, linalg.solve_triangular(factor, wanted, lower=True))[0]
        weights[known, column] = found[0] / n_known
        weights[chosen, column] += found[1:]
    return weights
