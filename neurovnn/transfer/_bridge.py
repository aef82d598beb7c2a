"""What lets a network trained on one atlas read, and explain itself on, another."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from neurovnn.atlas import Atlas
from neurovnn.covariance import Gaussian, nonnegative_weights


class Bridge(NamedTuple):
    """An affine map from scans on `atlas` to the network's own regions, and the way back.

    `scans` describes scans on `atlas`, which lie at `usual_distance` from it. `weights` and
    `shares` have the shape (n_regions of `atlas`, n_regions of the network). The rows of `detail`
    are fixed draws of what the map cannot recover; see `AveragedOverDetail`.
    """

    atlas: Atlas
    scans: Gaussian
    weights: np.ndarray
    offset: np.ndarray
    shares: np.ndarray
    detail: np.ndarray
    usual_distance: float

    def read(self, thickness: np.ndarray) -> np.ndarray:
        return self.scans.fill(thickness) @ self.weights + self.offset

    def monotone(self) -> "Bridge":
        """The nearest map with no negative weight. It reads the mean scan as this one does."""
        if (self.weights >= 0).all():
            return self
        weights = nonnegative_weights(self.scans.covariance, self.scans.covariance @ self.weights)
        offset = self.offset + self.scans.mean @ (self.weights - weights)
        return self._replace(weights=weights, offset=offset)

    def explain(self, regional: np.ndarray) -> np.ndarray:
        return carry_keeping_mean(regional, self.shares)


class AveragedOverDetail:
    """A regressor's mean output over scans with typical detail put back.

    A mapped scan is smoother than a real one, and a nonlinear network reads that as another age.
    """

    def __init__(self, regressor: Any, detail: np.ndarray) -> None:
        self._detail = detail
        self.predict = self._averaged(regressor.predict)
        if hasattr(regressor, "contributions"):
            self.contributions = self._averaged(regressor.contributions)

    def _averaged(self, method: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
        def average(scans: np.ndarray, **options: Any) -> np.ndarray:
            total = sum(method(scans + draw, **options) for draw in self._detail)
            return np.asarray(total) / len(self._detail)

        return average


def carry_keeping_mean(regional: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Average values (..., n_regions) by area into other regions, and restore their plain mean."""
    mean = regional.mean(axis=-1, keepdims=True)
    carried = (regional - mean) @ shares.T
    return carried - carried.mean(axis=-1, keepdims=True) + mean
