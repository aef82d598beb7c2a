"""The VNN that learns to correct a covariance matrix taken from corrupted scans."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch
from sklearn.utils import Tags

from neurovnn._messages import some, track
from neurovnn.covariance import Corrections
from neurovnn.exceptions import InputError
from neurovnn.models._base import Data
from neurovnn.models._ensemble import finite_array, trained_weights, trainer_on_learned_graph
from neurovnn.models._layers import CovarianceVNN
from neurovnn.models._settings import number
from neurovnn.nn import LearnedGraph


@dataclass(eq=False, repr=False)
class RobustVNNRegressor(CovarianceVNN):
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
    rank_penalty: float = number(0.01)
    sparse_penalty: float | None = number(None)
    graph_learning_rate: float = number(0.3)

    def _train(self, data: Data) -> None:
        plan, covariance = self._plan(data), self.covariance_
        graph = LearnedGraph(torch.tensor(covariance))
        trainer = trainer_on_learned_graph(self, plan, graph)
        usual = self.rank_penalty / np.sqrt(len(covariance))
        penalties = self.rank_penalty, usual if self.sparse_penalty is None else self.sparse_penalty
        corrections = Corrections(np.zeros_like(covariance), np.zeros_like(covariance))
        n_terms = trainer.steps_per_epoch * self.members_each()
        for _ in track(range(self.epochs_ - 1), "Training the robust VNN", self.epochs_ - 1):
            # The trainer does not own this gradient, so it adds up over steps and members.
            graph.entries.grad = total = torch.zeros_like(graph.entries)
            trainer.run(1)
            gradient = finite_array(total).astype(float) / n_terms
            corrections = corrections.step(gradient, self.graph_learning_rate, *penalties)
            corrected, graph.scale = corrections.apply(covariance)
            graph.entries.detach().copy_(self._on_device(corrected))
            self.graph_ = corrected / graph.scale
        trainer.run(1)  # on the final graph
        self.weights_ = trained_weights(trainer.network)
        self.low_rank_, self.sparse_ = corrections

    def _why_graph_is_fixed(self) -> str:
        return "its corrections were learned from the labels"

    def _fit_scaling(self, scans: np.ndarray) -> np.ndarray:
        missing = np.isnan(scans)
        if len(empty := np.flatnonzero(missing.all(axis=0))):
            raise InputError(f"No training scan has a value in column {some(empty)}. Leave it out.")
        return super()._fit_scaling(np.where(missing, np.nanmean(scans, axis=0), scans))

    def _standardise(self, scans: np.ndarray) -> np.ndarray:
        return np.nan_to_num(super()._standardise(scans))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
