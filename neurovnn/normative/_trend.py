"""How thickness changes with age in the training controls."""

from typing import NamedTuple

import numpy as np

from neurovnn.normative._splines import spline_basis

_SCANS_FOR_FOUR_KNOTS = 400


class AgeTrend(NamedTuple):
    """A natural cubic spline through `thickness` (n_knots, n_regions), straight past its ends."""

    ages: np.ndarray
    thickness: np.ndarray

    @classmethod
    def fit(cls, ages: np.ndarray, scans: np.ndarray) -> "AgeTrend":
        shares = np.linspace(0.05, 0.95, 4 if len(ages) >= _SCANS_FOR_FOUR_KNOTS else 3)
        knots = np.unique(np.quantile(ages, shares).round(1))
        if len(knots) < 2:
            knots = np.array([np.floor(ages.min()), np.ceil(ages.max())])
        return cls(knots, np.linalg.lstsq(spline_basis(knots, ages), scans)[0])

    def at(self, ages: np.ndarray) -> np.ndarray:
        return spline_basis(self.ages, ages) @ self.thickness
