"""How a new site's controls depart from what a model expects: in level, slope and spread."""

from dataclasses import dataclass

import numpy as np

# The model's own spread counts as much as this many local people.
_PRIOR_PEOPLE = 15
# The least and the most that sites' slopes are taken to vary, in SDs per year, squared.
_SLOPE_VARIANCES = 0.025**2, 0.1**2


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
    def fit(
        cls,
        residuals: np.ndarray,
        usual: np.ndarray,
        ages: np.ndarray,
        weights: np.ndarray,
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
        variance = np.clip(np.mean((slopes / sizes) ** 2) - 1 / leverage, *_SLOPE_VARIANCES)
        trust = float(variance / (variance + 1 / leverage))
        slopes *= trust

        squares = weights @ ((residuals - np.outer(years, slopes)) / usual) ** 2
        freedom = max(count - 1 - trust, 0.5)
        # Regions first lean on each other, and only together on the model.
        shared = (squares.mean() + _PRIOR_PEOPLE) / (freedom + _PRIOR_PEOPLE)
        variances = (squares + 2 * _PRIOR_PEOPLE * shared) / (freedom + 2 * _PRIOR_PEOPLE)
        variances = variances if len(variances) > 1 else np.array([shared])
        # A new person's departure includes the error of the site's level and slope.
        spreads = np.sqrt(variances * (1 + (1 + trust) / count))
        return cls(slopes, spreads, centre, float(np.floor(ages.min())), float(np.ceil(ages.max())))

    def at(self, ages: np.ndarray) -> np.ndarray:
        """Shape (n_scans, n_columns)."""
        return np.outer(np.clip(ages, self.youngest, self.oldest) - self.centre, self.slopes)
