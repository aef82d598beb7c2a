"""The VNN that learns to correct a covariance matrix taken from corrupted scans."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import NoReturn

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from neurovnn._messages import check_number, some, track
from neurovnn.covariance import Corrections, estimate_covariance
from neurovnn.exceptions import InputError
from neurovnn.models._ensemble import ensemble_sharing, finite_array, trained_weights, within_memory
from neurovnn.models._graphs import CovarianceGraph, fixed_graph_error
from neurovnn.models._layers import VNNLayers
from neurovnn.nn import LearnedGraph

_WHY_FIXED = "its corrections were learned from the labels"


@dataclass(eq=False, repr=False)
class RobustVNNRegressor(VNNLayers, CovarianceGraph):
    """A VNN on C - L - Q, where a low-rank L and a sparse Q are learned with the weights.

    The idea is that of "Robust covariance neural networks" (Asilomar 2025), as the VNN tutorial
    describes it; every detail is our own. The objective is the task's loss, plus `rank_penalty`
    times the nuclear norm of L, plus `sparse_penalty` times the sum of |Q_ij|. After each epoch L
    and Q take one proximal step along that epoch's mean gradient.

    Only the graph is corrected: outliers still reach the network through its input. Missing values
    (NaN), in fitting and in predicting, are filled with the training mean.

    Parameters
    ----------
    rank_penalty : float
        Higher lowers the rank of L. At 0.1 both corrections are usually zero.
    sparse_penalty : float, optional
        Higher leaves fewer entries in Q. The default is ``rank_penalty / sqrt(n_regions)``.
    graph_learning_rate : float
        The size of the step on L and Q.
    widths, taps, region_bias, n_members, epochs, batch_size, device, random_state
        As in `VNNRegressor`.
    learning_rate, weight_decay, noise, readout, target, loss, schedule
        As in `VNNRegressor`.

    Attributes
    ----------
    low_rank_, sparse_ : ndarray of shape (n_regions, n_regions)
        L and Q, in the units of a covariance with top eigenvalue 1.
    covariance_ : ndarray of shape (n_regions, n_regions)
        The corrected matrix, scaled down if an eigenvalue would exceed 1.

    References
    ----------
    Cavallo, Raghuvanshi, Chepuri and Isufi (2025). Robust covariance neural networks. Asilomar.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = RobustVNNRegressor(epochs=2).fit(X, X[:, 0])
    >>> model.low_rank_.shape
    (4, 4)
    """

    _: KW_ONLY
    rank_penalty: float = 0.01
    sparse_penalty: float | None = None
    graph_learning_rate: float = 0.3

    def _start_fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray]:
        return super()._start_fit(self._fill(X, fitting=True), y, groups)

    def _train(self, scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> None:
        self.graph_ = covariance = estimate_covariance(scores)
        task = within_memory(self, self._plan_training(scores, target, groups))
        graph = LearnedGraph(torch.tensor(covariance))
        network, seeds = ensemble_sharing(graph, self, self._build_network, task)
        trainer = task.trainer(network, seeds)
        usual = self.rank_penalty / np.sqrt(len(covariance))
        penalties = self.rank_penalty, usual if self.sparse_penalty is None else self.sparse_penalty
        corrections = Corrections(np.zeros_like(covariance), np.zeros_like(covariance))
        for _ in track(range(self.epochs_ - 1), "Training the robust VNN", self.epochs_ - 1):
            # The trainer does not own this gradient, so it adds up over steps and members.
            graph.entries.grad = total = torch.zeros_like(graph.entries)
            trainer.run(1)
            gradient = finite_array(total).astype(float) / (trainer.steps_per_epoch * len(seeds))
            corrections = corrections.step(gradient, self.graph_learning_rate, *penalties)
            corrected, graph.scale = corrections.apply(covariance)
            graph.entries.detach().copy_(self._on_device(corrected))
            self.graph_ = corrected / graph.scale
        trainer.run(1)  # on the final graph
        self.weights_ = trained_weights(network)
        self.low_rank_, self.sparse_ = corrections

    def _contribution_chunks(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return super()._contribution_chunks(self._fill(X))

    def with_covariance(self, X: ArrayLike) -> NoReturn:
        """Raise an `InputError`: scans without labels do not give a corrected graph.

        Parameters
        ----------
        X : ignored
        """
        raise fixed_graph_error(self, _WHY_FIXED)

    def with_regions(self, scans: np.ndarray, carry: Callable[[], np.ndarray]) -> NoReturn:
        raise fixed_graph_error(self, _WHY_FIXED)

    def _fill(self, X: ArrayLike, fitting: bool = False) -> ArrayLike:
        if not fitting:
            check_is_fitted(self, "weights_")
        scans = validate_data(
            self, X, dtype=np.float64, reset=fitting, ensure_all_finite="allow-nan"
        )
        missing = np.isnan(scans)
        if fitting and missing.all(axis=0).any():
            empty = some(np.flatnonzero(missing.all(axis=0)))
            raise InputError(f"No training scan has a value in column {empty}. Leave it out.")
        filled = np.where(missing, np.nanmean(scans, axis=0) if fitting else self.mean_, scans)
        names = getattr(self, "feature_names_in_", None)
        return filled if names is None else pd.DataFrame(filled, columns=names)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_settings(self) -> None:
        super()._check_settings()
        check_number("rank_penalty", self.rank_penalty)
        check_number("graph_learning_rate", self.graph_learning_rate)
        if self.sparse_penalty is not None:
            check_number("sparse_penalty", self.sparse_penalty)
