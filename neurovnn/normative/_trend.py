"""How thickness changes with age in the training controls."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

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
        basis = cls(knots, np.eye(len(knots))).at(ages)
        return cls(knots, np.linalg.lstsq(basis, scans)[0])

    def at(self, ages: np.ndarray) -> np.ndarray:
        spline = CubicSpline(self.ages, self.thickness, bc_type="natural")
        inside = np.clip(ages, self.ages[0], self.ages[-1])
        return spline(inside) + (ages - inside)[:, None] * spline(inside, 1)
