"""What ridge regression says of the training scans: how noisy they are, and how linear.

Errors are leave-one-out, in closed form, on each person's first scan.
"""

import math

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from neurovnn.models._base import Data
from neurovnn.models._folds import first_scans

_PENALTIES = np.logspace(0, 6, 37)
_KERNEL_PENALTIES = np.logspace(-2.5, 1.5, 17)
_KERNEL_GAMMA = 0.25  # over the number of regions
_FEWEST_PEOPLE, _MOST_SCANS, _MOST_KERNEL_SCANS = 3, 2000, 1000
# The linear path's share, by the kernel's error over ridge's.
_ERROR_RATIOS, _SHARES = (0.955, 0.985, 1.0, 1.02, 1.15), (0.0, 0.4, 0.75, 0.9, 0.98)
# Its least share, by the variance that the kernel leaves. With a weak signal the layers give most
# people nearly one age, and their gaps then differ little more than a person's rescans do.
_UNEXPLAINED, _LEAST_SHARES = (0.42, 0.52), (0.0, 0.36)


def ridge_penalty(scores: np.ndarray, target: np.ndarray, people: np.ndarray) -> float:
    """The best penalty, divided by the number of people."""
    if len(first := first_scans(people)) < _FEWEST_PEOPLE:
        return 0.0
    rows = at_most(first, _MOST_SCANS)
    return float(_PENALTIES[_ridge_errors(scores[rows], target[rows]).argmin()]) / len(first)


def ridge_line(data: Data, target: np.ndarray) -> tuple[np.ndarray, float]:
    """Slopes and intercept, at the best penalty."""
    scores, _, people, weights = data
    centre, level = (np.average(each, axis=0, weights=weights) for each in (scores, target))
    rows = (scores - centre) * np.sqrt(weights)[:, None]
    ridge = max(ridge_penalty(scores, target, people) * len(scores), _PENALTIES[0])
    slopes = solve_ridge(rows, ridge, (target - level) * np.sqrt(weights) @ rows)
    return slopes, float(level - centre @ slopes)


def solve_ridge(rows: np.ndarray, ridge: float, sides: np.ndarray) -> np.ndarray:
    """Solve (rows' rows + ridge I) x = sides, on the shorter side of `rows`."""
    diagonal = ridge * np.eye(min(rows.shape))
    if len(rows) > rows.shape[1]:
        return np.linalg.solve(rows.T @ rows + diagonal, sides)
    return (sides - rows.T @ np.linalg.solve(rows @ rows.T + diagonal, rows @ sides)) / ridge


def linear_share(data: Data) -> float:
    """How far to trust a linear model: the less that a curved one gains on it, the more.

    Kernel ridge regression stands in for the network, whose own held-out error would take several
    more fits to measure.
    """
    if len(first := first_scans(data.people)) < _FEWEST_PEOPLE:
        return 0.0
    rows = at_most(first, _MOST_KERNEL_SCANS)
    scores, target = data.scores[rows], data.target[rows]
    straight, curved = _ridge_errors(scores, target).min(), _kernel_error(scores, target)
    by_gain = np.interp(math.sqrt(curved / (straight or 1.0)), _ERROR_RATIOS, _SHARES)
    by_signal = np.interp(curved / (target.var() or 1.0), _UNEXPLAINED, _LEAST_SHARES)
    return float(max(by_gain, by_signal))


def at_most(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / count)]


def _ridge_errors(scores: np.ndarray, target: np.ndarray) -> np.ndarray:
    """RidgeCV's error for each penalty. All of them at once is ten times faster than its loop."""
    centred, target = scores - scores.mean(axis=0), target - target.mean()
    if len(centred) > centred.shape[1]:
        variances, axes = np.linalg.eigh(centred.T @ centred)
        components = centred @ axes
    else:
        variances, directions = np.linalg.eigh(centred @ centred.T)
        components = directions * np.sqrt(variances.clip(0))
    weights = 1 / (variances[:, None] + _PENALTIES)
    residuals = target[:, None] - components * (target @ components) @ weights
    leverages = components**2 @ weights + 1 / len(target)
    return ((residuals / (1 - leverages)) ** 2).mean(axis=0)


def _kernel_error(scores: np.ndarray, target: np.ndarray) -> float:
    kernel = rbf_kernel(scores, gamma=_KERNEL_GAMMA / scores.shape[1]) + 1  # 1 for the intercept
    values, vectors = np.linalg.eigh(kernel)
    weights = 1 / (values[:, None] + _KERNEL_PENALTIES)
    residuals = vectors * ((target - target.mean()) @ vectors) @ weights / (vectors**2 @ weights)
    return float((residuals**2).mean(axis=0).min())
