"""The VNN's layers and readout, which its relatives use on graphs of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from neurovnn._messages import check_choice
from neurovnn.covariance import LowRank, estimate_covariance
from neurovnn.models._network import NetworkRegressor
from neurovnn.models._settings import choice
from neurovnn.nn import VNN, DenseGraph, Graph, LowRankGraph

# The settings that turn off what `region_bias` may bring with it in a `VNNRegressor`.
PLAIN_VNN: dict[str, Any] = {
    "pooling": False,
    "input_limit": None,
    "linear_share": 0.0,
    "thinning": 0.0,
}
PUBLISHED_NETWORK: dict[str, Any] = {
    "widths": (35, 35, 35),
    "taps": (2, 2, 9),
    "region_bias": False,
    "readout": "mean",
}
_PUBLISHED_TRAINING = {
    "n_members": 10,
    "epochs": 100,
    "batch_size": 40,
    "learning_rate": 0.01,
    "weight_decay": 0.0,
    "noise": 0.0,
    "target": "raw",
    "loss": "mse",
    "schedule": "constant",
}


def graph_module(matrix: np.ndarray | LowRank) -> Graph:
    if isinstance(matrix, LowRank):
        vectors, values = torch.tensor(matrix.vectors), torch.tensor(matrix.values)
        return LowRankGraph(vectors, values, matrix.remainder)
    return DenseGraph(torch.tensor(matrix))


@dataclass(kw_only=True, eq=False, repr=False)
class VNNLayers(NetworkRegressor):
    """Filter banks with ReLU, a bias for each region if wanted, and a readout."""

    region_bias: bool = choice(True, False)
    readout: str = choice("linear", "mean")

    @classmethod
    def published(cls, **settings: Any) -> Self:
        """The network of the VNN tutorial's case study 2, on this class's graph at full rank.

        Ten members with three layers of 35 channels and 2, 2 and 9 taps learn raw years by Adam
        at 0.01 on the squared error. The tutorial gives no batch size or epochs: 40 and 100 are
        those of its authors' other experiments. The last epoch's weights are kept.

        Parameters
        ----------
        **settings
            Any settings to change.

        Returns
        -------
        An unfitted regressor.

        Examples
        --------
        >>> from neurovnn import VNNRegressor
        >>> VNNRegressor.published(n_members=3).taps
        (2, 2, 9)
        """
        chosen = PUBLISHED_NETWORK | _PUBLISHED_TRAINING | PLAIN_VNN | {"rank": None}
        own = {name: chosen[name] for name in chosen.keys() & cls().get_params()}
        return cls().set_params(**own | settings)

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.readout == "mean":  # its outputs cannot go below zero, as centred targets do
            check_choice("With readout='mean', target", self.target, ("raw",))

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        return VNN(
            graph_module(self.graph_),
            self.widths,
            self._layer_taps(),
            n_biased_regions=self.n_features_in_ if self.region_bias else None,
            readout=self.readout,
            seeds=seeds,
        )


class CovarianceVNN(VNNLayers):
    """Those layers on a covariance matrix."""

    graph = "covariance"

    @property
    def covariance_(self) -> np.ndarray:
        return self.graph_.dense() if isinstance(self.graph_, LowRank) else self.graph_

    def _estimate_graph(self, scores: np.ndarray) -> np.ndarray | LowRank:
        return estimate_covariance(scores)
