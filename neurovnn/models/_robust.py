"""The VNN that learns to correct a covariance matrix taken from corrupted scans."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from neurovnn._messages import check_number, some, track
from neurovnn.covariance import Corrections, estimate_covariance
from neurovnn.exceptions import InputError
from neurovnn.models._relative import VNNRelative, as_array
from neurovnn.nn import LearnedGraph, Trainer


@dataclass(eq=False, repr=False)
class RobustVNNRegressor(VNNRelative):
    """A VNN on C - L - Q, where a low-rank L and a sparse Q are learned with the weights.

    The idea is that of "Robust covariance neural networks" (Asilomar 2025), as the VNN tutorial
    describes it; every detail is our own. The objective is the task's loss, plus `rank_penalty`
    times the nuclear norm of L, plus `sparse_penalty` times the sum of |Q_ij|. After each epoch L
    and Q take one proximal step along that epoch's mean gradient.

    Only the graph is corrected: outliers still reach the network through its input. Missing values
    (NaN) are filled with the training mean.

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
    """

    _: KW_ONLY
    rank_penalty: float = 0.01
    sparse_penalty: float | None = None
    graph_learning_rate: float = 0.3

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fill in, standardise, and train weights and corrections. See `VNNRegressor.fit`."""
        scores, target = self._start_fit(self._fill(X, fitting=True), y, groups)
        self.graph_ = covariance = estimate_covariance(scores)
        recipe, wanted = self._plan_training(scores, target, groups)
        graph = LearnedGraph(torch.tensor(covariance))
        network, seeds = self._whole_ensemble(graph)
        data = self._on_device(scores), self._on_device(wanted)
        trainer = Trainer(network, *data, recipe, seeds, parameters=self._weight_groups(network))
        usual = self.rank_penalty / np.sqrt(len(covariance))
        penalties = self.rank_penalty, usual if self.sparse_penalty is None else self.sparse_penalty
        corrections = Corrections(np.zeros_like(covariance), np.zeros_like(covariance))
        for _ in track(range(recipe.epochs - 1), "Training the robust VNN", recipe.epochs - 1):
            # The trainer does not own this gradient, so it adds up over steps and members.
            graph.entries.grad = total = torch.zeros_like(graph.entries)
            trainer.run(1)
            gradient = as_array(total).astype(float) / (trainer.steps_per_epoch * len(seeds))
            corrections = corrections.step(gradient, self.graph_learning_rate, *penalties)
            corrected, graph.scale = corrections.apply(covariance)
            graph.entries.detach().copy_(self._on_device(corrected))
            self.graph_ = corrected / graph.scale
        trainer.run(1)  # on the final graph
        self._keep_weights(network)
        self.low_rank_, self.sparse_ = corrections
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target of scans of shape (n_scans, n_regions), which may hold NaN."""
        return super().predict(self._fill(X))

    def contributions(self, X: ArrayLike, per_member: bool = False) -> np.ndarray:
        """Return each region's output, as `VNNRegressor` does."""
        return super().contributions(self._fill(X), per_member)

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

    def _estimate_graph(self, scores: np.ndarray) -> NoReturn:
        self._refuse_new_graph("its corrections were learned from the labels")

    def _get_state(self) -> dict[str, Any]:
        return super()._get_state() | {"low_rank": self.low_rank_, "sparse": self.sparse_}

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self.low_rank_, self.sparse_ = state["low_rank"], state["sparse"]
