"""The VNN in which no region's output can rise when any input rises."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from neurovnn.nn._graph import Graph
from neurovnn.nn._network import VNN
from neurovnn.nn._products import product

# The slope that a saturated channel keeps, so that severe thinning still counts.
_LEAK = 0.1
# The first layer's channels start with their bends spread over this many SDs to either side.
_FIRST_BENDS = 1.5


class NeighbourGraph(Graph):
    """Each region takes a weighted mean of a few others. Its matrix need not be symmetric."""

    positions: Tensor
    weights: Tensor

    def __init__(self, positions: Tensor, weights: Tensor) -> None:
        super().__init__()
        self.register_buffer("positions", positions.T.long().contiguous(), persistent=False)
        self.register_buffer("weights", weights.T.contiguous(), persistent=False)

    def shift(self, signal: Tensor) -> Tensor:
        return (signal[..., self.positions] * self.weights).sum(-2)


class MonotoneVNN(VNN):
    """A `VNN` on thinning, with positive taps, a rising activation and a positive readout.

    The graph has no negative entry. `gains` are fixed, positive factors on the regions' outputs,
    and a filter's tap is at most `reach` times the tap before it.
    """

    region_gain: Tensor  # type: ignore[assignment]

    def __init__(
        self,
        graph: Graph,
        widths: Sequence[int],
        taps: Sequence[int],
        gains: Tensor,
        reach: float,
        seeds: Sequence[int],
    ) -> None:
        super().__init__(graph, widths, taps, seeds=seeds)
        self.reach = reach
        self.register_buffer("region_gain", gains.repeat(self.n_members, 1, 1))
        bends = torch.linspace(-_FIRST_BENDS, _FIRST_BENDS, widths[0] + 2)[1:-1, None]
        with torch.no_grad():
            self.get_parameter("layers.0.bias").mul_(0.1).add_(bends)

    def forward(self, scans: Tensor) -> Tensor:
        return self.contributions(scans).mean(2)

    def contributions(self, scans: Tensor) -> Tensor:
        assert self.readout_weight is not None
        channels = self.features(scans)
        weight = functional.softplus(self.readout_weight - math.log(channels.shape[1]))
        outputs = product(weight, channels.flatten(2)).view_as(channels[:, 0])
        # The gain comes after the bias, so that every region centres alike.
        return (outputs + self.readout_bias) * self.region_gain

    def features(self, scans: Tensor) -> Tensor:
        return super().features(-scans)

    def _activate(self, signal: Tensor, depth: int) -> Tensor:
        return torch.add(functional.hardtanh(signal), signal, alpha=_LEAK)

    def _taps(self, free: Tensor) -> Tensor:
        own = functional.softplus(free[:, :1] + 0.5 - math.log(free.shape[3]))
        return torch.cat([own, own * (self.reach * free[:, 1:].sigmoid()).cumprod(1)], dim=1)
