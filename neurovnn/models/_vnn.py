"""The VNN as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from neurovnn._messages import check_choice, check_count
from neurovnn.covariance import (
    LowRank,
    estimate_covariance,
    estimate_precision,
    low_rank_covariance,
    truncate,
)
from neurovnn.models._ensemble import train_ensemble
from neurovnn.models._graphs import CovarianceGraph, ReplaceableGraph, copy_with
from neurovnn.models._layers import VNNLayers
from neurovnn.models._network import Matrix


class VNNRegressor(VNNLayers, CovarianceGraph, ReplaceableGraph):
    """A coVariance neural network: graph filters on the covariance between regions.

    The prediction is the mean of the regions' outputs. The defaults, with region biases, are our
    own recipe; `published` gives the papers' network.

    Parameters
    ----------
    widths : sequence of int
        Channels of each layer.
    taps : int or sequence of int
        Filter taps of each layer. Two taps are the powers 0 and 1 of the matrix.
    covariance : {"sample", "ledoit_wolf", "glasso"} or scikit-learn covariance estimator
        How the matrix is estimated from the standardised training scans.
    rank : int, optional
        Keep this many eigenpairs, and give the other directions the mean of their eigenvalues.
        With the sample covariance, time and memory are then linear in the number of regions.
        None is the exact matrix.
    region_bias : bool
        Give each region its own bias and gain before the first ReLU. Without them the network
        treats all regions alike, as published.
    n_members : int
        Networks to average. Each has its own initial weights and data order.
    epochs : int, optional
        Passes over the data. The default is 40, with more for small cohorts and fewer for very
        large ones.
    batch_size : int
        The most scans in a step. No scan is dropped.
    device : {"auto", "cpu", "cuda", "cuda:N", "mps"}
    random_state : int, optional
        On the CPU, a seed repeats a fit exactly. Global random state is never used.
    learning_rate : float
        AdamW's peak rate.
    weight_decay : float, optional
        On the shared weights. The default is 0.1, and less for fits of over 1000 steps.
    noise : float, optional
        Standard deviation of the noise added to standardised inputs in training. By default it
        follows the penalty that ridge regression chooses on the training data.
    graph : {"covariance", "precision", "mean", "none"}
        What the filters use: the covariance, its inverse, the plain mean over regions, or nothing.
    readout : {"linear", "mean"}
        A region's output is a learned map of its channels, or their mean, which is never negative.
    target : {"spread", "standard", "raw"}
        The scale that the network learns on. "spread" standardises and gives crowded ages more
        room; "raw" is the target as given.
    loss : {"huber", "mse"}
    schedule : {"one_cycle", "constant"}

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_regions,)
        The standardisation.
    covariance_ : ndarray of shape (n_regions, n_regions)
        The matrix that the filters use, with top eigenvalue 1.
    epochs_ : int
    noise_ : float
    weights_ : dict of ndarray
        The trained weights, with the members on the first axis.
    target_scale_ : TargetScale
        The map between years and the scale that the network learned on.

    References
    ----------
    Sihag, Mateos, McMillan and Ribeiro (2022). coVariance neural networks. NeurIPS.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = VNNRegressor(epochs=1).fit(X, X[:, 0])
    >>> model.predict(X).shape, model.contributions(X).shape
    ((30,), (30, 4))
    """

    # Written out, because a dataclass would not keep this order of the positional settings.
    def __init__(
        self,
        widths: Sequence[int] = (16, 16),
        taps: int | Sequence[int] = 2,
        covariance: str | BaseEstimator = "sample",
        rank: int | None = None,
        region_bias: bool = True,
        n_members: int = 3,
        epochs: int | None = None,
        batch_size: int = 32,
        device: str = "auto",
        random_state: int | np.random.RandomState | None = None,
        *,
        learning_rate: float = 0.04,
        weight_decay: float | None = None,
        noise: float | None = None,
        graph: str = "covariance",
        readout: str = "linear",
        target: str = "spread",
        loss: str = "huber",
        schedule: str = "one_cycle",
    ) -> None:
        self.widths = widths
        self.taps = taps
        self.covariance = covariance
        self.rank = rank
        self.region_bias = region_bias
        self.n_members = n_members
        self.epochs = epochs
        self.batch_size = batch_size
        self.device = device
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.noise = noise
        self.graph = graph
        self.readout = readout
        self.target = target
        self.loss = loss
        self.schedule = schedule

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Standardise, estimate the matrix and train.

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
        self.graph_ = self._estimate_graph(scores)
        task = self._plan_training(scores, target, groups)
        del scores  # the task holds its own copy
        self.weights_ = train_ensemble(self, self._build_network, task)
        return self

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("graph", self.graph, ("covariance", "precision", "mean", "none"))
        if self.rank is not None:
            check_count("rank", self.rank)

    def _estimate_graph(self, scores: np.ndarray) -> Matrix:
        if self.graph in ("mean", "none"):
            uniform = np.full((scores.shape[1], 1), scores.shape[1] ** -0.5)
            return LowRank(uniform, np.ones(1), float(self.graph == "none"))
        if self.rank and self.graph == "covariance" and self.covariance == "sample":
            return low_rank_covariance(scores, self.rank)
        estimate = estimate_covariance if self.graph == "covariance" else estimate_precision
        matrix = estimate(scores, self.covariance)
        return truncate(matrix, self.rank) if self.rank else matrix

    def _with_graph_of(self, scores: np.ndarray) -> Self:
        return copy_with(self, graph_=self._estimate_graph(scores))
