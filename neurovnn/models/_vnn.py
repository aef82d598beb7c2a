"""The VNN as a scikit-learn regressor."""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from neurovnn._messages import check_choice, check_count, check_number
from neurovnn.covariance import (
    LowRank,
    estimate_covariance,
    estimate_precision,
    low_rank_covariance,
    truncate,
)
from neurovnn.models._base import GraphRegressor, Matrix, graph_module
from neurovnn.models._target import TARGETS, TargetScale
from neurovnn.nn import VNN, Recipe, Trainer

_USUAL_EPOCHS = 40
_FEWEST_STEPS, _MOST_STEPS = 400, 8000
_NOISE_PER_RIDGE_NOISE = 0.3
_MOST_RIDGE_SCANS = 2000
_RIDGE_PENALTIES = np.logspace(0, 6, 37)


class VNNRegressor(GraphRegressor):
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
    """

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

    @classmethod
    def published(cls, **settings: Any) -> Self:
        """The network of the VNN tutorial's case study 2, with any `settings` changed.

        Ten members with three layers of 35 channels and 2, 2 and 9 taps learn raw years by Adam
        at 0.01 on the squared error. The tutorial gives no batch size or epochs: 40 and 100 are
        those of its authors' other experiments. The last epoch's weights are kept.
        """
        return cls(
            widths=(35, 35, 35),
            taps=(2, 2, 9),
            region_bias=False,
            n_members=10,
            epochs=100,
            batch_size=40,
            learning_rate=0.01,
            weight_decay=0.0,
            noise=0.0,
            readout="mean",
            target="raw",
            loss="mse",
            schedule="constant",
        ).set_params(**settings)

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Standardise, estimate the matrix and train.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan, so that rescans do not make the data look less noisy.
        """
        scores, target = self._start_fit(X, y, groups)
        self.graph_ = self._estimate_graph(scores)
        recipe, wanted = self._plan_training(scores, target, groups)
        inputs, targets = self._on_device(scores), self._on_device(wanted)
        del scores
        for network, seeds in self._member_groups(min(self.batch_size, len(inputs))):
            groups_of_weights = network.parameter_groups()
            Trainer(network, inputs, targets, recipe, seeds, parameters=groups_of_weights).run()
        return self

    @property
    def covariance_(self) -> np.ndarray:
        return self.graph_.dense() if isinstance(self.graph_, LowRank) else self.graph_

    def _plan_training(
        self, scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None
    ) -> tuple[Recipe, np.ndarray]:
        """Settle what the data decide; return the recipe and the target on its learning scale."""
        self._target_scale = TargetScale.fit(target, self.target)
        wanted = self._target_scale.to_scores(target)
        steps = math.ceil(len(scores) / self.batch_size)
        enough = max(_USUAL_EPOCHS, min(_FEWEST_STEPS // steps, 100))
        self.epochs_ = self.epochs or min(enough, max(_MOST_STEPS // steps, 5))
        self.noise_ = _ridge_noise(scores, wanted, groups) if self.noise is None else self.noise
        usual_decay = 0.1 * min(1, 1000 / (steps * self.epochs_))
        decay = usual_decay if self.weight_decay is None else self.weight_decay
        recipe = Recipe(
            self.epochs_,
            self.batch_size,
            self.learning_rate,
            decay,
            self.schedule,
            self.loss,
            self.noise_,
        )
        return recipe, wanted

    def _check_settings(self) -> None:
        super()._check_settings()
        check_count("batch_size", self.batch_size)
        check_number("learning_rate", self.learning_rate)
        check_choice("region_bias", self.region_bias, (True, False))
        check_choice("graph", self.graph, ("covariance", "precision", "mean", "none"))
        check_choice("target", self.target, TARGETS)
        check_choice("loss", self.loss, ("huber", "mse"))
        check_choice("schedule", self.schedule, ("one_cycle", "constant"))
        if self.readout == "mean":  # its outputs cannot go below zero, as centred targets do
            check_choice("With readout='mean', target", self.target, ("raw",))
        for name in ("rank", "epochs"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        for name in ("weight_decay", "noise"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))

    def _estimate_graph(self, scores: np.ndarray) -> Matrix:
        if self.graph in ("mean", "none"):
            uniform = np.full((scores.shape[1], 1), scores.shape[1] ** -0.5)
            return LowRank(uniform, np.ones(1), float(self.graph == "none"))
        if self.rank and self.graph == "covariance" and self.covariance == "sample":
            return low_rank_covariance(scores, self.rank)
        estimate = estimate_covariance if self.graph == "covariance" else estimate_precision
        matrix = estimate(scores, self.covariance)
        return truncate(matrix, self.rank) if self.rank else matrix

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        return VNN(
            graph_module(self.graph_),
            self.widths,
            self._layer_taps(),
            n_biased_regions=self.n_features_in_ if self.region_bias else None,
            readout=self.readout,
            seeds=seeds,
        )

    def _to_years(self, outputs: np.ndarray) -> np.ndarray:
        return self._target_scale.to_years(outputs)

    def _get_state(self) -> dict[str, Any]:
        chosen = {"epochs": self.epochs_, "noise": self.noise_}
        return super()._get_state() | chosen | {"target": self._target_scale._asdict()}

    def _set_state(self, state: dict[str, Any]) -> None:
        super()._set_state(state)
        self.epochs_, self.noise_ = state["epochs"], state["noise"]
        self._target_scale = TargetScale(**state["target"])


def _ridge_noise(scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> float:
    """Size the input noise: for a linear model, noise of variance alpha / n is a ridge penalty."""
    rows = np.arange(len(scores))
    if groups is not None:
        rows = np.sort(np.unique(np.asarray(groups, dtype=str), return_index=True)[1])
    if len(rows) < 3:
        return 0.0
    some_rows = rows[:: math.ceil(len(rows) / _MOST_RIDGE_SCANS)]
    alpha = _best_ridge_penalty(scores[some_rows], target[some_rows])
    return min(_NOISE_PER_RIDGE_NOISE * math.sqrt(alpha / len(rows)), 1.0)


def _best_ridge_penalty(scores: np.ndarray, target: np.ndarray) -> float:
    """RidgeCV's leave-one-out choice. All penalties at once is ten times faster than its loop."""
    centred, target = scores - scores.mean(axis=0), target - target.mean()
    if len(centred) > centred.shape[1]:
        variances, axes = np.linalg.eigh(centred.T @ centred)
        components = centred @ axes
    else:
        variances, directions = np.linalg.eigh(centred @ centred.T)
        components = directions * np.sqrt(variances.clip(0))
    weights = 1 / (variances[:, None] + _RIDGE_PENALTIES)
    residuals = target[:, None] - components * (target @ components) @ weights
    leverages = components**2 @ weights + 1 / len(target)
    return float(_RIDGE_PENALTIES[((residuals / (1 - leverages)) ** 2).sum(axis=0).argmin()])
