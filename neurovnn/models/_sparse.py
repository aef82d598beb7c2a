"""The VNN on a sparse covariance matrix."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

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
from neurovnn.models._ensemble import draw_seeds, train_ensemble
from neurovnn.models._graphs import CovarianceGraph, ReplaceableGraph, copy_with
from neurovnn.models._layers import VNNLayers
from neurovnn.nn import VNN, SparseGraph, sparse_is_faster


@dataclass(eq=False, repr=False)
class SparseVNNRegressor(VNNLayers, CovarianceGraph, ReplaceableGraph):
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
    mask_seed_ : int
        Seeds the random draw, so that `with_covariance` changes the data and not the luck.

    References
    ----------
    Cavallo, Gao and Isufi (2024). Sparse covariance neural networks. arXiv 2410.01669.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = SparseVNNRegressor(threshold=5, epochs=1).fit(X, X[:, 0])
    >>> int(np.count_nonzero(model.covariance_))  # only the diagonal is left
    4
    """

    method: str = "hard"
    _: KW_ONLY
    threshold: float = 1.0
    keep: float = 0.5

    def _train(self, scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> None:
        self.mask_seed_ = draw_seeds(self.random_state, 1)[0]
        self.graph_ = self._estimate_graph(scores)
        task = self._plan_training(scores, target, groups)
        self.weights_ = train_ensemble(self, self._build_network, task)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("method", self.method, ("hard", "soft", "acv", "rcv"))
        check_number("threshold", self.threshold)
        check_number("keep", self.keep, high=1)

    def _estimate_graph(self, scores: np.ndarray) -> np.ndarray:
        dense, rng = sample_covariance(scores), np.random.default_rng([2, self.mask_seed_])
        if self.method in ("hard", "soft"):
            level = self.threshold * default_penalty(*scores.shape)
            return scale_spectrum(threshold_covariance(dense, level, self.method == "soft"))
        if self.method == "acv":
            chances = absolute_probabilities(dense)
        else:
            chances = ranked_probabilities(dense, self.keep, rng)
        return scale_spectrum(drop_at_random(dense, chances, rng))

    def _with_graph_of(self, scores: np.ndarray) -> Self:
        return copy_with(self, graph_=self._estimate_graph(scores))

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        network, matrix = super()._build_network(seeds), torch.tensor(self.covariance_)
        if sparse_is_faster(matrix):
            network.graph = SparseGraph(matrix)
        return network
