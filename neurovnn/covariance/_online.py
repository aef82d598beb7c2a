"""A covariance matrix that follows a series, one observation at a time."""

from typing import NamedTuple

import numpy as np


class OnlineCovariance(NamedTuple):
    """With `forgetting` None, the sample mean and covariance of the `n_seen` observations."""

    mean: np.ndarray
    covariance: np.ndarray
    n_seen: int
    forgetting: float | None

    def update(self, observation: np.ndarray) -> "OnlineCovariance":
        departure = observation - self.mean
        if self.forgetting is not None:
            old, new, mean_step = 1 - self.forgetting, self.forgetting, self.forgetting
        elif self.n_seen:
            old, new, mean_step = 1 - 1 / self.n_seen, 1 / (self.n_seen + 1), 1 / (self.n_seen + 1)
        else:
            old, new, mean_step = 1.0, 0.0, 1.0  # one observation has a mean, but no covariance
        covariance = old * self.covariance + new * np.outer(departure, departure)
        mean = self.mean + mean_step * departure
        return OnlineCovariance(mean, covariance, self.n_seen + 1, self.forgetting)

    def scaled(self) -> np.ndarray:
        """The covariance divided by its trace, which bounds its eigenvalues by 1."""
        return self.covariance / (np.trace(self.covariance) or 1.0)
