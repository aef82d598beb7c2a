"""What a network regressor may offer about its graph. Each takes the parts that are true of it."""

import copy
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, validate_data

from neurovnn.covariance import LowRank
from neurovnn.exceptions import InputError
from neurovnn.models._mean import mean_of
from neurovnn.models._network import Matrix, NetworkRegressor, mean_and_scale
from neurovnn.nn import REGIONAL_WEIGHTS, DenseGraph, Graph, LowRankGraph

Fitted = TypeVar("Fitted")


def graph_module(matrix: Matrix) -> Graph:
    if isinstance(matrix, LowRank):
        vectors, values = torch.tensor(matrix.vectors), torch.tensor(matrix.values)
        return LowRankGraph(vectors, values, matrix.remainder)
    return DenseGraph(torch.tensor(matrix))


class CovarianceGraph(NetworkRegressor):
    """For a regressor whose filters use a covariance matrix."""

    graph = "covariance"

    @property
    def covariance_(self) -> np.ndarray:
        return self.graph_.dense() if isinstance(self.graph_, LowRank) else self.graph_


class ReplaceableGraph(NetworkRegressor):
    """For a regressor whose weights can run on a graph that is estimated from other scans."""

    def with_covariance(self, X: ArrayLike) -> Self:
        """Return a copy with the same weights and scaling, and the graph re-estimated.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
            The scans for the new graph.

        Returns
        -------
        A fitted regressor of the same class.
        """
        check_is_fitted(self, "weights_")
        if hasattr(self, "parts_"):
            return mean_of([part.with_covariance(X) for part in self.parts_])
        scans = validate_data(self, X, dtype=np.float64, reset=False, ensure_min_samples=2)
        return self._with_graph_of(self._standardise(scans))

    def with_regions(self, scans: np.ndarray, carry: Callable[[], np.ndarray]) -> Self:
        """The published transfer: keep the taps; take z-scores and graph from other regions.

        `carry` gives the matrix (n_new_regions, n_regions) that averages the regions' own weights.
        It is called only if there are any.
        """
        if hasattr(self, "parts_"):
            return mean_of([part.with_regions(scans, carry) for part in self.parts_])
        mean, scale = mean_and_scale(scans)
        other = self._with_graph_of((scans - mean) / scale)
        other.__dict__.pop("feature_names_in_", None)
        other.mean_, other.scale_, other.n_features_in_ = mean, scale, scans.shape[1]
        for name in set(REGIONAL_WEIGHTS) & set(other.weights_):
            other.weights_[name] = other.weights_[name] @ carry().T
        return other

    def _with_graph_of(self, scores: np.ndarray) -> Self:
        """A copy whose graph comes from these standardised scans; see `copy_with`."""
        raise NotImplementedError


def copy_with(regressor: Fitted, **fitted: Any) -> Fitted:
    """A deep copy with some fitted attributes replaced."""
    other = copy.deepcopy(regressor)
    for name, value in fitted.items():
        setattr(other, name, value)
    return other


def fixed_graph_error(regressor: NetworkRegressor, reason: str) -> InputError:
    """The error for a graph that scans alone do not determine."""
    return InputError(
        f"{type(regressor).__name__} cannot re-estimate its graph from other scans, as "
        f"with_covariance, check_stability and the published transfer do: {reason}. Fit a new "
        "model, or transfer by another method."
    )
