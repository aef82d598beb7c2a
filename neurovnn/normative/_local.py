"""How a new site's controls depart from what a model expects: in level, slope and spread."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

# The model's own spread counts as much as this many local people, as sites' SDs vary by 30 %. For
# one region, the spread of the site's other regions counts for more.
_PRIOR_PEOPLE, _REGIONS_PRIOR_PEOPLE = 6, 30
# How much sites' slopes vary, in SDs per year, squared: usually, and at most.
_SLOPE_VARIANCES = 0.015**2, 0.1**2


@dataclass(frozen=True)
class LocalTrend:
    """A site's slope with age beyond the model's, and its spread over the model's, for each column.

    The slope acts about the controls' mean age `centre`, and only from `youngest` to `oldest`: past
    the ages that were seen, the model's own slope is the better guess.
    """

    slopes: np.ndarray
    spreads: np.ndarray
    centre: float
    youngest: float
    oldest: float

    @classmethod
    def unknown(cls, ratios: ArrayLike) -> "LocalTrend":
        """Of a site with no controls. `ratios` are sites' variance over people's."""
        spreads = np.sqrt(1 + np.asarray(ratios))
        return cls(np.zeros_like(spreads), spreads, 0.0, 0.0, 0.0)

    @classmethod
    def fit(
        cls,
        residuals: np.ndarray,
        usual: np.ndarray,
        ages: np.ndarray,
        weights: np.ndarray,
        ratios: np.ndarray | float,
        is_foreign: bool,
    ) -> "LocalTrend":
        """From `residuals` (n_scans, n_columns), whose SD the model takes to be `usual`.

        `weights` count each person once. Slopes are shrunk by how far they stand out from their
        noise, so few controls, or controls of one age, leave the model's slope nearly alone.
        """
        count, centre = weights.sum(), float(np.average(ages, weights=weights))
        years = ages - centre
        residuals = residuals - np.average(residuals, axis=0, weights=weights)
        leverage = max(weights @ years**2, 1e-12)
        slopes = weights * years @ residuals / leverage
        sizes = np.average(np.broadcast_to(usual, residuals.shape), axis=0, weights=weights)
        # A scanner's slope is seldom steep, so it must stand out by two standard errors, not one.
        noise = (1 if is_foreign else 4) / leverage
        variance = np.clip(np.mean((slopes / sizes) ** 2) - noise, *_SLOPE_VARIANCES)
        trust = float(variance / (variance + 1 / leverage))
        slopes *= trust

        squares = weights @ ((residuals - np.outer(years, slopes)) / usual) ** 2
        freedom = max(count - 1 - trust, 0)
        # Regions first lean on each other, and only together on the model.
        shared = (squares.mean() + _PRIOR_PEOPLE) / (freedom + _PRIOR_PEOPLE)
        variances = (squares + _REGIONS_PRIOR_PEOPLE * shared) / (freedom + _REGIONS_PRIOR_PEOPLE)
        variances = variances if len(variances) > 1 else np.array([shared])
        # A new person's departure includes the error of the site's level and slope.
        spreads = np.sqrt(variances * (1 + trust / count) + 1 / (count + 1 / ratios))
        seen = ages[weights > 0]
        return cls(slopes, spreads, centre, float(np.floor(seen.min())), float(np.ceil(seen.max())))

    def at(self, ages: np.ndarray) -> np.ndarray:
        """Shape (n_scans, n_columns)."""
        return np.outer(np.clip(ages, self.youngest, self.oldest) - self.centre, self.slopes)
