"""The default network for age: a VNN with regional weights, pooling and a linear path."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn

from neurovnn.nn._filters import FilterBank, member_generators, uniform_parameter
from neurovnn.nn._graph import Graph
from neurovnn.nn._network import REGIONAL_RATE, VNN
from neurovnn.nn._products import product

# A mean over regions varies little between scans, so it is centred and amplified to be heard.
_POOLING_GAIN = 20.0
_CENTRE_RATE = 0.5
# The pooled means are learned through the regions' own weights, which must keep up.
_REGIONAL_SPEED = 3.5


class _Pool(nn.Module):
    """Maps a layer's means over regions to what every region of the next layer gets added."""

    centre: Tensor
    rate = _CENTRE_RATE

    def __init__(self, n_in: int, n_out: int, seeds: Sequence[int]) -> None:
        super().__init__()
        self.weight = uniform_parameter((n_out, n_in), (2 * n_in) ** -0.5, member_generators(seeds))
        self.register_buffer("centre", torch.zeros(len(seeds), n_in, 1))

    def forward(self, means: Tensor) -> Tensor:
        """From (n_members, n_scans, n_in) to (n_members, n_scans, n_out)."""
        if self.training:
            self.centre.mT.lerp_(means.detach().mean(1, keepdim=True), self.rate)
        return product((means - self.centre.mT) * _POOLING_GAIN, self.weight.mT)


class ExtendedVNN(VNN):
    """A `VNN` with a bias and gain for each region, and up to three more extensions of our own.

    `VNNRegressor` explains `pooling` and `input_limit`. Pooled means are centred on a running
    average, which `settle` replaces by that of the training scans. `linear_path` adds
    `region_slope` times its own input to each region's output; `blend` and `add_line` set it.
    """

    region_slope: Tensor | None
    pools: Any

    def __init__(
        self,
        graph: Graph,
        widths: Sequence[int],
        taps: Sequence[int],
        n_regions: int,
        *,
        readout: str,
        seeds: Sequence[int],
        pooling: bool,
        input_limit: float | None,
        linear_path: bool,
    ) -> None:
        super().__init__(
            graph, widths, taps, n_biased_regions=n_regions, readout=readout, seeds=seeds
        )
        self.input_limit = input_limit
        self._only_first_layer_shifts = all(count == 1 for count in taps[1:])
        self.pools = nn.ModuleList(
            _Pool(*sizes, [seed + depth for seed in seeds])  # not the filters' streams
            for depth, sizes in enumerate(pairwise(widths) if pooling else (), start=1)
        )
        slopes = torch.zeros(self.n_members, 1, n_regions) if linear_path else None
        self.register_buffer("region_slope", slopes)

    def forward(self, scans: Tensor) -> Tensor:
        if self.readout_weight is None:
            return super().forward(scans)
        # With channels last, so that the gradient is laid out as `_features_by_region` needs it.
        means = self.features(scans).permute(0, 3, 2, 1).sum(1) / scans.shape[-1]
        output = (means * self.readout_weight).sum(2) + self.readout_bias[:, 0]
        return output if self.region_slope is None else output + (scans * self.region_slope).mean(2)

    def contributions(self, scans: Tensor) -> Tensor:
        outputs = super().contributions(scans)
        return outputs if self.region_slope is None else outputs.addcmul(scans, self.region_slope)

    def features(self, scans: Tensor) -> Tensor:
        if self.input_limit:
            scans = torch.tanh(scans / self.input_limit) * self.input_limit
        if self.pools and self._only_first_layer_shifts:
            return self._features_by_region(scans)
        return super().features(scans)

    def parameter_groups(self) -> list[dict[str, Any]]:
        shared, regional = super().parameter_groups()
        return [shared, regional | {"speed": _REGIONAL_SPEED if self.pools else 1.0}]

    @torch.no_grad()
    def settle(self, scans: Tensor, batch_size: int) -> None:
        """Centre the pooled means on these scans, and no longer on the last few batches."""
        n_batches = -(-len(scans) // batch_size)
        for pool in self.pools:  # in turn, as each one's input depends on the centres before it
            pool.train()
            for index in range(n_batches):
                pool.rate = 1 / (index + 1)
                self.features(scans[index::n_batches])
            pool.rate = _CENTRE_RATE
            pool.eval()

    @torch.no_grad()
    def blend(self, coefficients: Tensor, intercept: float, share: float) -> None:
        """Give a linear model this share of the output, and the trained layers the rest."""
        assert self.readout_weight is not None
        self.readout_weight.mul_(1 - share)
        self.readout_bias.mul_(1 - share)
        self.add_line(share * coefficients, share * intercept)

    @torch.no_grad()
    def add_line(self, coefficients: Tensor, intercept: float) -> None:
        assert self.region_slope is not None
        self.region_slope.add_(len(coefficients) * coefficients)
        self.readout_bias.add_(intercept)

    def _features_by_region(self, scans: Tensor) -> Tensor:
        """The same numbers with regions outermost, which halves the passes over memory.

        A region's gain and bias then fold into the taps, and its first layer is one small product.
        """
        first, *later = self.layers
        assert isinstance(first, FilterBank) and self.region_bias is not None
        n_members, (n_scans, n_regions) = self.n_members, scans.shape[-2:]
        powers = [scans.expand(n_members, n_scans, n_regions).contiguous()]
        for _ in range(1, first.taps.shape[1]):
            powers.append(self.graph.shift(powers[-1]))
        inputs = torch.stack([each.mT for each in (*powers, torch.ones_like(powers[0]))], dim=2)
        gain = self.region_gain.permute(0, 3, 2, 1) * REGIONAL_RATE + 1
        bias = self.region_bias.permute(0, 3, 2, 1) * REGIONAL_RATE + gain * first.bias.mT[:, None]
        weights = torch.cat([gain * first.taps.squeeze(3)[:, None], bias], dim=2)
        signal = product(inputs.flatten(0, 1).mT, weights.flatten(0, 1)).relu_()
        signal = signal.view(n_members, n_regions, n_scans, -1)
        for layer, pool in zip(later, self.pools, strict=True):
            assert isinstance(layer, FilterBank)
            pooled = pool(signal.sum(1) / n_regions) + layer.bias.mT
            mixed = product(signal.flatten(1, 2), layer.taps.squeeze(1).mT)
            signal = (mixed.unflatten(1, signal.shape[1:3]) + pooled[:, None]).relu_()
        return signal.permute(0, 3, 2, 1)

    def _filter(self, signal: Tensor, depth: int, shape: torch.Size) -> Tensor:
        output = super()._filter(signal, depth, shape)
        if not depth or not self.pools:
            return output
        means = signal.unflatten(2, shape).sum(3) / shape[1]
        pooled = self.pools[depth - 1](means.mT).mT
        return output.unflatten(2, shape) + pooled.unsqueeze(3)
