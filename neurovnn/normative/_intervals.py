"""Conformal intervals for chronological age."""

import math
from typing import NamedTuple

import numpy as np

from neurovnn.normative._norms import Covariates, Norms

_TAIL = 0.05
_N_KNOTS = 25
_USUAL_CENTILES = (15, 85)
_TOO_RARE = 0.005  # of the controls, at either end: too few to say what they are predicted as
_FEWEST_NEIGHBOURS, _NEIGHBOUR_SHARE = 40, 0.05


class Reach(NamedTuple):
    """The predictions, from `low` to `high`, that most controls of each of `ages` get.

    Errors alone would never let an interval reach the rare ages, which are predicted towards the
    middle. So an interval also holds every age at which its prediction would be nothing unusual.
    """

    ages: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def fit(cls, ages: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> "Reach":
        norms = Norms.fit(predicted[:, None], Covariates.of(ages), weights)
        youngest, oldest = np.quantile(ages, [_TOO_RARE, 1 - _TOO_RARE])
        grid = np.linspace(np.floor(youngest), np.ceil(oldest), _N_KNOTS)
        mean, spread = norms.expected(Covariates.of(grid))
        low, high = (mean + spread * norms.to_z_scores(_USUAL_CENTILES)).T
        return cls(grid, np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high))

    def of(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The youngest and the oldest age at which each prediction is usual."""
        return np.interp(predicted, self.high, self.ages), np.interp(predicted, self.low, self.ages)


class Intervals(NamedTuple):
    """Errors' usual size `scales` at the predicted ages `knots`, and the limits in those units."""

    knots: np.ndarray
    scales: np.ndarray
    low: float
    high: float
    mean_error: float
    reach: Reach | None = None

    @classmethod
    def fit(cls, ages: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> "Intervals":
        """From out-of-fold predictions. Each tail gets its own limit, as errors are skewed."""
        errors, n_people = ages - predicted, round(weights.sum())
        knots = np.linspace(np.quantile(predicted, 0.01), np.quantile(predicted, 0.99), _N_KNOTS)
        scales = np.array([_local_mean(np.abs(errors), predicted, knot) for knot in knots])
        scales = np.maximum(scales, 1e-6)
        scores = errors / np.interp(predicted, knots, scales)
        # Rescans are not independent, so the finite-sample allowance counts people.
        level = min(math.ceil((n_people + 1) * (1 - _TAIL)) / n_people, 1)
        reach = Reach.fit(ages, predicted, weights)
        youngest, oldest = reach.of(predicted)
        below, above = (
            np.quantile(np.where(missed, sizes, 0), level, method="inverted_cdf")
            for missed, sizes in ((ages < youngest, -scores), (ages > oldest, scores))
        )
        return cls(knots, scales, -float(below), float(above), float(errors.mean()), reach)

    def around(
        self, predicted: np.ndarray, shift: np.ndarray | float = 0, widen: np.ndarray | float = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The limits, stretched if need be to hold the prediction itself."""
        centre = predicted + shift
        scale = widen * np.interp(centre, self.knots, self.scales)
        lower, upper = np.maximum(centre + self.low * scale, 0), centre + self.high * scale
        if self.reach is not None:
            youngest, oldest = self.reach.of(centre)
            lower, upper = np.minimum(lower, youngest), np.maximum(upper, oldest)
        return np.minimum(lower, predicted), np.maximum(upper, predicted)


def ages_within(
    ages: np.ndarray, low: np.ndarray, high: np.ndarray, predicted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The span of `ages` whose controls get each prediction, between `low` and `high`.

    It holds a person's age as often at one age as at another, and is stretched to the prediction.
    """
    rising = Reach(ages, np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high))
    youngest, oldest = rising.of(predicted)
    return np.minimum(youngest, predicted).clip(0), np.maximum(oldest, predicted)


def _local_mean(values: np.ndarray, positions: np.ndarray, at: float) -> float:
    distances = np.abs(positions - at)
    share = min(max(_FEWEST_NEIGHBOURS / len(values), _NEIGHBOUR_SHARE), 1)
    bandwidth = max(np.quantile(distances, share), 0.2 * positions.std(), 1e-6)
    return float(np.average(values, weights=np.exp(-0.5 * (distances / bandwidth) ** 2)))
