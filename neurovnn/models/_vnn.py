"""The VNN as a scikit-learn regressor."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from neurovnn._messages import check_count
from neurovnn.covariance import (
    LowRank,
    estimate_covariance,
    estimate_precision,
    low_rank_covariance,
    truncate,
)
from neurovnn.models._base import Data
from neurovnn.models._ensemble import Plan, trained_weights
from neurovnn.models._layers import CovarianceVNN, graph_module
from neurovnn.models._patches import line_against_thinning, usual_thinning
from neurovnn.models._ridge import linear_share, ridge_line
from neurovnn.models._settings import checked, choice, count, number
from neurovnn.models._training import Habits, check_widths
from neurovnn.nn import VNN, ExtendedVNN

MOST_EXACT_REGIONS, USUAL_RANK = 128, 8
# A pooled network's steps are light, so sharing their overhead matters more than the cache.
_POOLED = Habits(epochs=28, fewest_steps=200, most_steps=4000, noise_share=1.1, cached_values=2**21)


@dataclass(eq=False, repr=False)
class VNNRegressor(CovarianceVNN):
    """A coVariance neural network: graph filters on the covariance between regions.

    The prediction is the mean of the regions' outputs. The defaults, with regional weights, pooling
    and a linear path, are our own recipe; `published` gives the papers' network.

    Parameters
    ----------
    widths : sequence of int
        Channels of each layer.
    taps : int, sequence of int or "auto"
        Filter taps of each layer. Two taps are the powers 0 and 1 of the matrix. "auto" is two,
        but one in a layer that reads pooled means.
    covariance : {"sample", "ledoit_wolf", "glasso"} or scikit-learn covariance estimator
        How the matrix is estimated from the standardised training scans.
    rank : int, None or "auto"
        Keep this many eigenpairs, and give the other directions the mean of their eigenvalues.
        With the sample covariance, time and memory are then linear in the number of regions.
        None is the exact matrix. "auto" is 8 for the sample covariance of over 128 regions, and
        otherwise exact.
    region_bias : bool
        Give each region its own bias and gain before the first ReLU. Without them the network
        treats all regions alike, as published, and `pooling`, `input_limit`, `linear_share` and
        `thinning` are not used.
    n_members : int, optional
        Networks to average. Each has its own initial weights and data order. The default is 3, or
        in a `BrainAgeModel` the fewest for each fold that make 3 in all.
    epochs : int, optional
        Passes over the data. The default is 28, or 40 without pooling, with more for small cohorts
        and fewer for very large ones.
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
    pooling : bool
        Each layer after the first also reads every channel's mean over regions. Not used with
        ``graph="none"``.
    input_limit : float or None
        The layers read ``input_limit * tanh(z / input_limit)`` of each z-score, so that a badly
        measured region counts less. None leaves the z-scores as they are.
    linear_share : float, optional
        The share of the output, from 0 to 1, that comes from a ridge regression beside the layers.
        By default it is higher the less that a kernel ridge regression gains on a linear one, by
        leave-one-out error in the training data, and at least 0.36 where the kernel explains under
        half of the variance. "spread" is weakened by the same share. Not used
        with ``readout="mean"``.
    thinning : float, optional
        After training, a linear term is fitted so that random patches of lower values raise the
        prediction. Its SD is at most this share of the median training error, which bounds its
        cost. The default is 0.48 if the target rises as the scans' mean falls, as age does, by
        over two standard errors; otherwise it is 0. Not used with ``readout="mean"``.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_regions,)
        The standardisation.
    covariance_ : ndarray of shape (n_regions, n_regions)
        The matrix that the filters use, with top eigenvalue 1.
    epochs_ : int
    noise_ : float
    linear_share_, thinning_ : float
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

    widths: Sequence[int] = checked((16, 8), check_widths)
    taps: int | Sequence[int] | Literal["auto"] = "auto"  # type: ignore[assignment]
    covariance: str | BaseEstimator = "sample"
    rank: int | Literal["auto"] | None = "auto"
    _: KW_ONLY
    batch_size: int = count(64)
    graph: str = choice("covariance", "precision", "mean", "none")
    pooling: bool = choice(True, False)
    input_limit: float | None = number(3.0, low=0.1)
    linear_share: float | None = number(None, high=1)
    thinning: float | None = number(None)

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Standardise, estimate the matrix and train.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan, so that rescans do not make the data look less noisy.
        sample_weight : array of shape (n_scans,), optional
            How much each scan's error counts. The scaling and the graph count all scans alike.

        Returns
        -------
        self
        """
        self._train(self._start_fit(X, y, groups, sample_weight))
        return self

    @property
    def habits(self) -> Habits:
        return _POOLED if has_pooling(self) else Habits()

    def _plan(self, data: Data) -> Plan:
        share, allowance = (self.linear_share, self.thinning) if may_add_a_line(self) else (0, 0)
        self.linear_share_ = float(linear_share(data) if share is None else share)
        self.thinning_ = float(usual_thinning(data) if allowance is None else allowance)
        self.__dict__.pop("graph_", None)  # An earlier fit's would settle the rank.
        plan = super()._plan(data)
        if self.linear_share_:
            slopes, intercept = ridge_line(data, self.target_scale_.to_scores(data.target))

        def finish(network: Any) -> None:
            network.settle(plan.inputs, self.batch_size)
            if self.linear_share_:
                network.blend(self._on_device(slopes), intercept, self.linear_share_)
            if self.thinning_:
                line = line_against_thinning(network, plan, self.target_scale_, self.thinning_)
                network.add_line(self._on_device(line[0]), line[1])

        return plan._replace(finish=finish) if self.region_bias else plan

    def _move_to(self, scans: np.ndarray, carry: Callable[[], np.ndarray]) -> None:
        super()._move_to(scans, carry)
        if isinstance(network := self.to_module(), ExtendedVNN) and network.pools:
            # Averaged weights give other pooled means, which would shift every prediction by years.
            network.settle(torch.from_numpy(self._standardise(scans)), self.batch_size)
            self.weights_ = trained_weights(network)

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        if not self.region_bias:
            return super()._build_network(seeds)
        return ExtendedVNN(
            graph_module(self.graph_),
            self.widths,
            self._layer_taps(),
            self.n_features_in_,
            readout=self.readout,
            seeds=seeds,
            pooling=has_pooling(self),
            input_limit=self.input_limit,
            linear_path=self.linear_share_ > 0 or self.thinning_ > 0,
        )

    def _layer_taps(self) -> list[int]:
        if not _is_auto(self.taps):
            return super()._layer_taps()
        return [2] + [1 if has_pooling(self) else 2] * (len(self.widths) - 1)

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.rank is not None and not _is_auto(self.rank):
            check_count("rank", self.rank)

    def _estimate_graph(self, scores: np.ndarray) -> np.ndarray | LowRank:
        if self.graph in ("mean", "none"):
            uniform = np.full((scores.shape[1], 1), scores.shape[1] ** -0.5)
            return LowRank(uniform, np.ones(1), float(self.graph == "none"))
        rank = rank_of(self, scores.shape[1])
        if rank and self.graph == "covariance" and self.covariance == "sample":
            return low_rank_covariance(scores, rank)
        estimate = estimate_covariance if self.graph == "covariance" else estimate_precision
        matrix = estimate(scores, self.covariance)
        return truncate(matrix, rank) if rank else matrix


def has_pooling(vnn: VNNRegressor) -> bool:
    return bool(vnn.region_bias and vnn.pooling and vnn.graph != "none" and len(vnn.widths) > 1)


def may_add_a_line(vnn: VNNRegressor) -> bool:
    return bool(vnn.region_bias and vnn.readout == "linear")


def rank_of(vnn: VNNRegressor, n_regions: int) -> int | None:
    """The rank on so many regions, or None for an exact graph. A fitted model keeps its own."""
    if vnn.rank != "auto":
        return vnn.rank
    if hasattr(vnn, "graph_"):
        return USUAL_RANK if isinstance(vnn.graph_, LowRank) else None
    usual = vnn.graph == "covariance" and vnn.covariance == "sample"
    return USUAL_RANK if usual and n_regions > MOST_EXACT_REGIONS else None


def _is_auto(setting: object) -> bool:
    return isinstance(setting, str) and setting == "auto"
