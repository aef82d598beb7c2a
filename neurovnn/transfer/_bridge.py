"""What lets a network trained on one atlas read, and explain itself on, another."""

from collections.abc import Callable, Mapping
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


class FoldsOverDetail:
    """The mean of folds' networks, which share the draws of detail out among them.

    Each takes one draw and its opposite. One draw alone, or none, would be off by about a year.
    """

    def __init__(self, by_fold: Mapping[int, Any], detail: np.ndarray) -> None:
        n_pairs = len(detail) // 2
        self._parts = [
            AveragedOverDetail(network, detail[fold % n_pairs :: n_pairs])
            for fold, network in by_fold.items()
        ]

    def predict(self, scans: np.ndarray) -> np.ndarray:
        return np.mean([each.predict(scans) for each in self._parts], axis=0)

    def contributions(self, scans: np.ndarray, per_member: bool = False) -> np.ndarray:
        outputs = (each.contributions(scans, per_member=per_member) for each in self._parts)
        if per_member:
            return np.concatenate(list(outputs))
        return np.asarray(sum(outputs)) / len(self._parts)


def carry_keeping_mean(regional: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Average values (..., n_regions) by area into other regions, and restore their plain mean."""
    mean = regional.mean(axis=-1, keepdims=True)
    carried = (regional - mean) @ shares.T
    return carried - carried.mean(axis=-1, keepdims=True) + mean
