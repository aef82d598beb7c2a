"""The VNN on a sparse covariance matrix."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
import torch

from neurovnn.covariance import default_penalty, sample_covariance, scale_spectrum, sparsify
from neurovnn.models._base import Data
from neurovnn.models._ensemble import Plan, draw_seeds
from neurovnn.models._layers import CovarianceVNN
from neurovnn.models._settings import choice, number
from neurovnn.nn import VNN, SparseGraph, sparse_is_faster


@dataclass(eq=False, repr=False)
class SparseVNNRegressor(CovarianceVNN):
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

    method: str = choice("hard", "soft", "acv", "rcv")
    _: KW_ONLY
    threshold: float = number(1.0)
    keep: float = number(0.5, high=1)

    def _plan(self, data: Data) -> Plan:
        self.mask_seed_ = draw_seeds(self.random_state, 1)[0]
        return super()._plan(data)

    def _estimate_graph(self, scores: np.ndarray) -> np.ndarray:
        dense, rng = sample_covariance(scores), np.random.default_rng([2, self.mask_seed_])
        level = self.threshold * default_penalty(*scores.shape)
        return scale_spectrum(sparsify(dense, self.method, level, self.keep, rng))

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        network, matrix = super()._build_network(seeds), torch.tensor(self.covariance_)
        if sparse_is_faster(matrix):
            network.graph = SparseGraph(matrix)
        return network
