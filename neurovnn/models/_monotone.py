"""The VNN for which thinner cortex never reads younger."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils import Tags

from neurovnn.covariance import Neighbours
from neurovnn.models._base import Data, mean_and_scale
from neurovnn.models._ensemble import Plan
from neurovnn.models._network import NetworkRegressor
from neurovnn.models._patches import about_trend
from neurovnn.models._settings import checked, choice, count, number
from neurovnn.models._training import check_widths
from neurovnn.nn import MonotoneVNN, NeighbourGraph

_USUAL_STEPS = 120  # The network has a few dozen weights, whatever the atlas.
# See `_region_gains`. Chosen for the response to random patches of thinning.
_SHARED_NOISE_PENALTY, _SPREAD_POWER, _SMALLEST_GAIN = 2.5, 0.75, 0.25


@dataclass(kw_only=True, eq=False, repr=False)
class MonotoneVNNRegressor(NetworkRegressor):
    """A VNN that gives each region an age of its own, which thinning can only raise.

    No entry of `contributions` rises when any thickness rises. That holds by construction: the
    input is thinning, the graph has no negative entry, and the taps, the activation's slope and the
    readout are positive. The prediction and each region's own output are both trained on age.

    All regions share one learned curve from thinning to years. Each region's gain on it comes from
    the covariance and is not learned from age, which would leave the network blind wherever cortex
    hardly thins with age, as in the medial temporal lobe. The method is our own. It predicts age
    less well than `VNNRegressor`, and follows disease better. Fit it on thickness, in the same unit
    for every region, and on age or anything else that rises as cortex thins.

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

    widths: Sequence[int] = checked((8,), check_widths)
    n_neighbours: int = count(4)
    reach: float = number(0.15)
    local_weight: float = number(0.5)
    n_members: int | None = count(1)
    batch_size: int = count(64)
    learning_rate: float = number(0.1)
    weight_decay: float | None = number(0.0)
    noise: float | None = number(0.0)
    target: str = choice("standard")

    def _plan(self, data: Data) -> Plan:
        plan = super()._plan(data)
        steps_per_epoch = -(-len(data.scores) // self.batch_size)
        self.epochs_ = self.epochs or -(-_USUAL_STEPS // steps_per_epoch)
        recipe = replace(
            plan.recipe, epochs=self.epochs_, huber_width=1.0, local_weight=self.local_weight
        )
        build = partial(self._build_network, gains=_region_gains(data, self.scale_))
        return plan._replace(build=build, recipe=recipe)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # on targets that rise with the input
        return tags

    def _build_network(self, seeds: Sequence[int], gains: np.ndarray | None = None) -> MonotoneVNN:
        graph = NeighbourGraph(*map(torch.tensor, self.graph_))
        factors = torch.ones(self.n_features_in_) if gains is None else torch.tensor(gains)
        return MonotoneVNN(graph, self.widths, self._layer_taps(), factors, self.reach, seeds)

    def _estimate_graph(self, scores: np.ndarray) -> Neighbours:
        return Neighbours.of(scores, self.n_neighbours)


def _region_gains(data: Data, scale: np.ndarray) -> np.ndarray:
    """Gains that make the mean output answer to thinning anywhere, with little noise.

    They lie between equal weights for each SD and for each millimetre. Regions that mostly repeat
    what the others share, such as a scanner's offset, count less: (I + k C / n) w = 1, where C is
    the correlation between regions at one age.
    """
    n_scans, n_regions = data.scores.shape
    residuals = about_trend(data.scores, data.target)
    spread = np.maximum(mean_and_scale(residuals)[1], 0.1)
    residuals /= spread * np.sqrt(n_scans * n_regions / _SHARED_NOISE_PENALTY)
    system = LinearOperator(
        (n_regions,) * 2, lambda w: w + (residuals @ w) @ residuals, dtype=float
    )
    weights = cg(system, np.ones(n_regions), rtol=1e-8)[0]
    # A constant region has a scale of 1 in place of 0, which must not make it the loudest.
    sizes = (spread * scale * (np.ptp(data.scores, axis=0) > 0)) ** _SPREAD_POWER
    gains = np.maximum(weights / weights.mean(), _SMALLEST_GAIN) * sizes / spread
    return gains / (gains.mean() or 1.0)
