"""The VNN's layers and readout, which its relatives use on graphs of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurovnn._messages import check_choice
from neurovnn.models._graphs import graph_module
from neurovnn.models._network import NetworkRegressor
from neurovnn.nn import VNN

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


@dataclass(kw_only=True, eq=False, repr=False)
class VNNLayers(NetworkRegressor):
    """Filter banks with ReLU, a bias for each region if wanted, and a readout."""

    region_bias: bool = True
    readout: str = "linear"

    @classmethod
    def published(cls, **settings: Any) -> Self:
        """The layers and training of `VNNRegressor.published`, on this class's graph.

        Parameters
        ----------
        **settings
            Any settings to change.

        Returns
        -------
        An unfitted regressor.

        Examples
        --------
        >>> from neurovnn import SparseVNNRegressor
        >>> SparseVNNRegressor.published(n_members=3).taps
        (2, 2, 9)
        """
        return cls().set_params(**PUBLISHED_NETWORK | _PUBLISHED_TRAINING | settings)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Standardise, estimate the graph and train.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan, so that rescans do not make the data look less noisy.

        Returns
        -------
        self
        """
        scores, target = self._start_fit(X, y, groups)
        self._train(scores, target, groups)
        return self

    def _train(self, scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> None:
        """Set `graph_` and `weights_` from standardised scans."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("region_bias", self.region_bias, (True, False))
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
