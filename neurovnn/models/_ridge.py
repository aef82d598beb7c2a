"""What ridge regression says of the training scans: how noisy they are, and how linear.

Errors are leave-one-out, in closed form, on each person's first scan.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics.pairwise import rbf_kernel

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


class Ridge(NamedTuple):
    """The best penalty, and its mean squared leave-one-out error."""

    penalty: float
    error: float


def ridge_penalty(scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> float:
    """The best penalty, divided by the number of people."""
    people = np.sort(first_scans(groups, len(scores)))
    if len(people) < _FEWEST_PEOPLE:
        return 0.0
    rows = _at_most(people, _MOST_SCANS)
    return _best_ridge(scores[rows], target[rows]).penalty / len(people)


def ridge_line(
    scores: np.ndarray, target: np.ndarray, penalty: float, weights: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Slopes and intercept at this penalty for each scan."""
    centre, level = (np.average(each, axis=0, weights=weights) for each in (scores, target))
    roots = np.ones(len(scores)) if weights is None else np.sqrt(weights)
    rows, ridge = (scores - centre) * roots[:, None], max(penalty * len(scores), _PENALTIES[0])
    slopes = solve_ridge(rows, ridge, (target - level) * roots @ rows)
    return slopes, float(level - centre @ slopes)


def solve_ridge(rows: np.ndarray, ridge: float, sides: np.ndarray) -> np.ndarray:
    """Solve (rows' rows + ridge I) x = sides, on the shorter side of `rows`."""
    diagonal = ridge * np.eye(min(rows.shape))
    if len(rows) > rows.shape[1]:
        return np.linalg.solve(rows.T @ rows + diagonal, sides)
    return (sides - rows.T @ np.linalg.solve(rows @ rows.T + diagonal, rows @ sides)) / ridge


def linear_share(scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> float:
    """How far to trust a linear model: the less that a curved one gains on it, the more.

    Kernel ridge regression stands in for the network, whose own held-out error would take several
    more fits to measure.
    """
    people = np.sort(first_scans(groups, len(scores)))
    if len(people) < _FEWEST_PEOPLE:
        return 0.0
    rows = _at_most(people, _MOST_KERNEL_SCANS)
    straight = _best_ridge(scores[rows], target[rows]).error
    curved = _kernel_error(scores[rows], target[rows])
    by_gain = np.interp(math.sqrt(curved / (straight or 1.0)), _ERROR_RATIOS, _SHARES)
    by_signal = np.interp(curved / (target[rows].var() or 1.0), _UNEXPLAINED, _LEAST_SHARES)
    return float(max(by_gain, by_signal))


def _at_most(rows: np.ndarray, count: int) -> np.ndarray:
    return rows[:: math.ceil(len(rows) / count)]


def _best_ridge(scores: np.ndarray, target: np.ndarray) -> Ridge:
    """RidgeCV's choice. All penalties at once is ten times faster than its loop."""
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
    errors = ((residuals / (1 - leverages)) ** 2).mean(axis=0)
    return Ridge(float(_PENALTIES[errors.argmin()]), float(errors.min()))


def _kernel_error(scores: np.ndarray, target: np.ndarray) -> float:
    kernel = rbf_kernel(scores, gamma=_KERNEL_GAMMA / scores.shape[1]) + 1  # 1 for the intercept
    values, vectors = np.linalg.eigh(kernel)
    weights = 1 / (values[:, None] + _KERNEL_PENALTIES)
    residuals = vectors * ((target - target.mean()) @ vectors) @ weights / (vectors**2 @ weights)
    return float((residuals**2).mean(axis=0).min())
