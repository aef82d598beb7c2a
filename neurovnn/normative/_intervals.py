"""Conformal intervals for chronological age, and how often they hold it."""

import math
from typing import NamedTuple

import numpy as np

_TAIL = 0.05
_N_KNOTS = 25
_FEWEST_NEIGHBOURS, _NEIGHBOUR_SHARE = 40, 0.05


class Intervals(NamedTuple):
    """Errors' usual size `scales` at the predicted ages `knots`, and the limits in those units."""

    knots: np.ndarray
    scales: np.ndarray
    low: float
    high: float
    mean_error: float

    @classmethod
    def fit(cls, ages: np.ndarray, predicted: np.ndarray, n_people: int) -> "Intervals":
        """From out-of-fold predictions. Each tail gets its own limit, as errors are skewed."""
        errors = ages - predicted
        knots = np.linspace(np.quantile(predicted, 0.01), np.quantile(predicted, 0.99), _N_KNOTS)
        scales = np.array([_local_mean(np.abs(errors), predicted, knot) for knot in knots])
        scales = np.maximum(scales, 1e-6)
        scores = errors / np.interp(predicted, knots, scales)
        # Rescans are not independent, so the finite-sample allowance counts people.
        level = min(math.ceil((n_people + 1) * (1 - _TAIL)) / n_people, 1)
        below, above = (np.quantile(s, level, method="inverted_cdf") for s in (-scores, scores))
        return cls(knots, scales, -float(below), float(above), float(errors.mean()))

    def around(
        self, predicted: np.ndarray, shift: np.ndarray | float = 0, widen: np.ndarray | float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The limits, stretched if need be to hold the prediction itself."""
        centre = predicted + shift
        scale = widen * np.interp(centre, self.knots, self.scales)
        lower, upper = np.maximum(centre + self.low * scale, 0), centre + self.high * scale
        return np.minimum(lower, predicted), np.maximum(upper, predicted)


def _local_mean(values: np.ndarray, positions: np.ndarray, at: float) -> float:
    distances = np.abs(positions - at)
    share = min(max(_FEWEST_NEIGHBOURS / len(values), _NEIGHBOUR_SHARE), 1)
    bandwidth = max(np.quantile(distances, share), 0.2 * positions.std(), 1e-6)
    return float(np.average(values, weights=np.exp(-0.5 * (distances / bandwidth) ** 2)))
