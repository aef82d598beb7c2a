"""The scale on which a network learns its target."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.special import ndtr

TARGETS = ("spread", "standard", "raw")
_RANK_SHARE = 0.25
_BANDWIDTH = 0.25
_N_KNOTS = 97


class TargetScale(NamedTuple):
    """An increasing, piecewise linear map between years and scores, straight beyond its ends."""

    years: np.ndarray
    scores: np.ndarray

    @classmethod
    def fit(cls, target: np.ndarray, kind: str, strength: float = 1.0) -> "TargetScale":
        """For "spread", mix in a smoothed rank, which gives crowded ages more room.

        A `strength` below 1 mixes in less of it.
        """
        mean, spread = target.mean(), target.std()
        spread = spread if spread > 1e-12 * abs(mean) else 1.0
        if kind != "spread" or np.ptp(target) < spread:
            unit = np.array([0.0, 1.0])
            return cls(unit if kind == "raw" else mean + spread * unit, unit)
        years = np.linspace(target.min() - spread, target.max() + spread, _N_KNOTS)
        ranks = np.array([ndtr((knot - target) / (_BANDWIDTH * spread)).mean() for knot in years])
        share = strength * _RANK_SHARE
        scores = share * ranks / np.interp(target, years, ranks).std()
        scores += (1 - share) * (years - mean) / spread
        seen = np.interp(target, years, scores)
        return cls(years, (scores - seen.mean()) / seen.std())

    def to_scores(self, years: np.ndarray) -> np.ndarray:
        return make_interp_spline(self.years, self.scores, k=1)(years)

    def to_years(self, outputs: np.ndarray) -> np.ndarray:
        """Map regional outputs (..., n_regions) so that their mean is the map of their mean.

        Departures from the mean get one fixed slope, the years per score around the average age.
        A slope that followed the prediction would turn a global change into a regional pattern.
        """
        inverse = make_interp_spline(self.scores, self.years, k=1)
        centre = outputs.mean(axis=-1, keepdims=True)
        return inverse(centre) + (outputs - centre) * (inverse(1.0) - inverse(-1.0)) / 2
