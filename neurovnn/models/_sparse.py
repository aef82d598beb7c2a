"""The VNN on a sparse covariance matrix."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from neurovnn._messages import check_choice, check_number
from neurovnn.covariance import (
    absolute_probabilities,
    default_penalty,
    drop_at_random,
    ranked_probabilities,
    sample_covariance,
    scale_spectrum,
    threshold_covariance,
)
from neurovnn.models._base import draw_seeds
from neurovnn.models._relative import VNNRelative
from neurovnn.nn import VNN, SparseGraph, sparse_is_faster


@dataclass(eq=False, repr=False)
class SparseVNNRegressor(VNNRelative):
    """A VNN on a covariance matrix with its weak entries dropped (arXiv 2410.01669).

    Products skip the zeros where that is faster. Our own choices: the diagonal is always kept, the
    members share one random draw, and the network is `VNNRegressor`'s.

    Parameters
    ----------
    method : {"hard", "soft", "acv", "rcv"}
        "hard" drops entries up to a threshold, and "soft" also shrinks the rest by it. "acv" keeps
        each entry with a chance proportional to its size; "rcv" with one that rises with its rank.
    threshold : float
        For "hard" and "soft", in units of sqrt(ln n_regions / n_scans). Zero keeps everything.
    keep : float
        For "rcv", the expected share of the entries that is kept.
    widths, taps, region_bias, n_members, epochs, batch_size, device, random_state
        As in `VNNRegressor`.
    learning_rate, weight_decay, noise, readout, target, loss, schedule
        As in `VNNRegressor`.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_regions, n_regions)
        The sparse matrix, divided by its largest absolute eigenvalue.
    """

    method: str = "hard"
    _: KW_ONLY
    threshold: float = 1.0
    keep: float = 0.5

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Standardise, estimate the sparse matrix and train. See `VNNRegressor.fit`."""
        # Kept, so that `with_covariance` changes the data and not the luck of the draw.
        self._mask_seed = draw_seeds(self.random_state, 1)[0]
        return super().fit(X, y, groups)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("method", self.method, ("hard", "soft", "acv", "rcv"))
        check_number("threshold", self.threshold)
        check_number("keep", self.keep, high=1)

    def _estimate_graph(self, scores: np.ndarray) -> np.ndarray:
        dense, rng = sample_covariance(scores), np.random.default_rng([2, self._mask_seed])
        if self.method in ("hard", "soft"):
            level = self.threshold * default_penalty(*scores.shape)
            return scale_spectrum(threshold_covariance(dense, level, self.method == "soft"))
        if self.method == "acv":
            chances = absolute_probabilities(dense)
        else:
            chances = ranked_probabilities(dense, self.keep, rng)
        return scale_spectrum(drop_at_random(dense, chances, rng))

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        network, matrix = super()._build_network(seeds), torch.tensor(self.covariance_)
        if sparse_is_faster(matrix):
            network.graph = SparseGraph(matrix)
        return network

    def _get_state(self) -> dict[str, Any]:
        return super()._get_state() | {"mask_seed": self._mask_seed}

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self._mask_seed = state["mask_seed"]
