"""The scale on which a network learns its target."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import ndtr

_RANK_SHARE = 0.25
_BANDWIDTH = 0.25
_N_KNOTS = 97


class TargetScale(NamedTuple):
    """An increasing, piecewise linear map between years and scores, straight beyond its ends."""

    years: np.ndarray
    scores: np.ndarray

    @classmethod
    def fit(
        cls, target: np.ndarray, kind: str, strength: float = 1.0, weights: np.ndarray | None = None
    ) -> "TargetScale":
        """For "spread", mix in a smoothed rank, which gives crowded ages more room.

        A `strength` below 1 mixes in less of it.
        """

        def moments(values: np.ndarray) -> tuple[float, float]:
            mean = np.average(values, weights=weights)
            return mean, np.sqrt(np.average((values - mean) ** 2, weights=weights))

        mean, spread = moments(target)
        spread = spread if spread > 1e-12 * abs(mean) else 1.0
        if kind != "spread" or np.ptp(target) < spread:
            unit = np.array([0.0, 1.0])
            return cls(unit if kind == "raw" else mean + spread * unit, unit)
        years = np.linspace(target.min() - spread, target.max() + spread, _N_KNOTS)
        ranks = np.average(ndtr((years[:, None] - target) / (_BANDWIDTH * spread)), 1, weights)
        share = strength * _RANK_SHARE
        scores = share * ranks / moments(np.interp(target, years, ranks))[1]
        scores += (1 - share) * (years - mean) / spread
        centre, size = moments(np.interp(target, years, scores))
        return cls(years, (scores - centre) / size)

    def to_scores(self, years: np.ndarray) -> np.ndarray:
        return make_interp_spline(self.years, self.scores, k=1)(years)

    def to_years(self, outputs: np.ndarray) -> np.ndarray:
        """Map regional outputs (..., n_regions) so that their mean is the map of their mean.

        Departures from the mean get one fixed slope, the years per score around the average age.
        A slope that followed the prediction would turn a global change into a regional pattern.
        """
        centre = outputs.mean(axis=-1, keepdims=True)
        inverse = make_interp_spline(self.scores, self.years, k=1)
        return inverse(centre) + (outputs - centre) * self.usual_slope()

    def usual_slope(self) -> float:
        low, high = make_interp_spline(self.scores, self.years, k=1)([-1.0, 1.0])
        return (high - low) / 2
