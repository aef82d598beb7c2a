"""The VNN for which thinner cortex never reads younger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils import Tags

from neurovnn._messages import check_choice, check_count, check_number
from neurovnn.covariance import Neighbours
from neurovnn.models._ensemble import Plan
from neurovnn.models._graphs import ReplaceableGraph, copy_with
from neurovnn.models._network import fit_side_by_side, mean_and_scale, relative_weights
from neurovnn.models._patches import about_trend
from neurovnn.nn import MonotoneVNN, NeighbourGraph

_USUAL_STEPS = 120  # The network has a few dozen weights, whatever the atlas.
_HUBER_WIDTH = 1.0
# See `_region_gains`. Chosen for the response to random patches of thinning.
_SHARED_NOISE_PENALTY, _SPREAD_POWER, _SMALLEST_GAIN = 2.5, 0.75, 0.25


@dataclass(kw_only=True, eq=False, repr=False)
class MonotoneVNNRegressor(ReplaceableGraph):
    """A VNN that gives each region an age of its own, which thinning can only raise.

    No entry of `contributions` rises when any thickness rises. That holds by construction: the
    input is thinning, the graph has no negative entry, and the taps, the activation's slope and the
    readout are positive. The prediction and each region's own output are both trained on age.

    All regions share one learned curve from thinning to years. Each region's gain on it comes from
    the covariance and is not learned from age, which would leave the network blind wherever cortex
    hardly thins with age, as in the medial temporal lobe. The method is our own. It predicts age
    less well than `VNNRegressor`, and follows disease better.

    Parameters
    ----------
    widths : sequence of int
        Channels of each layer.
    taps : int or sequence of int
        Filter taps of each layer. With one tap there is no graph.
    n_neighbours : int
        The graph joins each region to this many, those that covary with it most.
    reach : float
        The most that the neighbours together can count beside the region itself. More gives a
        smoother map.
    local_weight : float
        The weight of the regions' own losses, beside that of the prediction.
    epochs : int, optional
        Passes over the data. The default gives about 120 steps.
    target : {"standard"}
        Only a straight scale keeps every region monotone.
    n_members, batch_size, device, random_state, learning_rate, weight_decay, noise, loss, schedule
        As in `VNNRegressor`.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_regions,)
        The standardisation.
    epochs_ : int

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0)
    >>> scans, ages = cohort.thickness.to_numpy(), cohort.participants["age"]
    >>> network = nv.MonotoneVNNRegressor(random_state=0).fit(scans, ages)
    >>> bool((network.contributions(scans - 0.1) > network.contributions(scans)).all())
    True
    """

    widths: Sequence[int] = (8,)
    n_neighbours: int = 4
    reach: float = 0.15
    local_weight: float = 0.5
    n_members: int | None = 1
    batch_size: int = 64
    learning_rate: float = 0.1
    weight_decay: float | None = 0.0
    noise: float | None = 0.0
    target: str = "standard"

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Standardise, find each region's neighbours and gain, and train.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
            Thickness, in the same unit for every region.
        y : array of shape (n_scans,)
            Age, or anything else that rises as cortex thins.
        groups : array of shape (n_scans,), optional
            The person behind each scan.

        Returns
        -------
        self
        """
        fit_side_by_side([self], [(X, y, groups, None)])
        return self

    def _plan(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, weights: ArrayLike | None
    ) -> Plan:
        scores, target = self._start_fit(X, y, groups)
        self.graph_ = Neighbours.of(scores, self.n_neighbours)
        task = self._plan_training(scores, target, groups, 1, relative_weights(weights, scores))
        steps_per_epoch = -(-len(scores) // self.batch_size)
        self.epochs_ = self.epochs or -(-_USUAL_STEPS // steps_per_epoch)
        recipe = replace(
            task.recipe,
            epochs=self.epochs_,
            huber_width=_HUBER_WIDTH,
            local_weight=self.local_weight,
        )
        build = partial(self._build_network, gains=_region_gains(scores, target, self.scale_))
        return Plan(build, task._replace(recipe=recipe))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on targets that rise with the input
        return tags

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("target", self.target, ("standard",))
        check_count("n_neighbours", self.n_neighbours)
        check_number("reach", self.reach)
        check_number("local_weight", self.local_weight)

    def _build_network(self, seeds: Sequence[int], gains: np.ndarray | None = None) -> MonotoneVNN:
        graph = NeighbourGraph(*map(torch.tensor, self.graph_))
        factors = torch.ones(self.n_features_in_) if gains is None else torch.tensor(gains)
        return MonotoneVNN(graph, self.widths, self._layer_taps(), factors, self.reach, seeds)

    def _with_graph_of(self, scores: np.ndarray) -> Self:
        return copy_with(self, graph_=Neighbours.of(scores, self.n_neighbours))


def _region_gains(scores: np.ndarray, ages: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Gains that make the mean output answer to thinning anywhere, with little noise.

    They lie between equal weights for each SD and for each millimetre. Regions that mostly repeat
    what the others share, such as a scanner's offset, count less: (I + k C / n) w = 1, where C is
    the correlation between regions at one age.
    """
    n_scans, n_regions = scores.shape
    residuals = about_trend(scores, ages)
    spread = np.maximum(mean_and_scale(residuals)[1], 0.1)
    residuals /= spread * np.sqrt(n_scans * n_regions / _SHARED_NOISE_PENALTY)
    system = LinearOperator(
        (n_regions,) * 2, lambda w: w + (residuals @ w) @ residuals, dtype=float
    )
    weights = cg(system, np.ones(n_regions), rtol=1e-8)[0]
    # A constant region has a scale of 1 in place of 0, which must not make it the loudest.
    sizes = (spread * scale * (np.ptp(scores, axis=0) > 0)) ** _SPREAD_POWER
    gains = np.maximum(weights / weights.mean(), _SMALLEST_GAIN) * sizes / spread
    return gains / (gains.mean() or 1.0)
