"""The coVariance neural network."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from neurovnn._messages import check_choice
from neurovnn.nn._filters import FilterBank, apply_filters, member_generators, uniform_parameter
from neurovnn.nn._graph import Graph
from neurovnn.nn._products import product

REGIONAL_WEIGHTS = ("region_bias", "region_gain", "region_slope")
# A region's own weights see a small share of the signal, so they count double and learn faster.
REGIONAL_RATE = 2.0


class VNN(nn.Module):
    """An ensemble of coVariance neural networks on one graph.

    Each layer is a `FilterBank` followed by ReLU. The output is the mean of the regions' outputs.
    Calling it on scans of shape (n_scans, n_regions), or (n_members, n_scans, n_regions) to give
    each member its own, returns (n_members, n_scans).

    Parameters
    ----------
    graph : Graph
    widths, taps : sequence of int
        Output channels and filter taps of each layer.
    n_biased_regions : int, optional
        The number of regions, to give each its own bias and gain before the first ReLU. This is
        our extension; without it the weights suit a graph of any size.
    readout : {"linear", "mean"}
        A region's output is a learned linear map of its channels, or their mean as published.
    seeds : sequence of int, optional
        One per member. The default is one member, drawn from torch's global generator.

    References
    ----------
    Sihag, Mateos, McMillan and Ribeiro (2022). coVariance neural networks. NeurIPS.

    Examples
    --------
    >>> import torch
    >>> from neurovnn.nn import DenseGraph
    >>> network = VNN(DenseGraph(torch.eye(4)), widths=(3, 2), taps=(2, 2), seeds=(0, 1))
    >>> network(torch.ones(5, 4)).shape
    torch.Size([2, 5])
    """

    def __init__(
        self,
        graph: Graph,
        widths: Sequence[int],
        taps: Sequence[int],
        *,
        n_biased_regions: int | None = None,
        readout: str = "linear",
        seeds: Sequence[int] | None = None,
    ) -> None:
        super().__init__()
        check_choice("readout", readout, ("linear", "mean"))
        generators = member_generators(seeds)
        self.graph, self.n_members = graph, len(generators)
        sizes = zip((1, *widths[:-1]), widths, taps, strict=True)
        self.layers = nn.ModuleList(FilterBank(*size, generators) for size in sizes)
        self.region_bias: nn.Parameter | None = None
        self.readout_weight: nn.Parameter | None = None
        if n_biased_regions:
            shape = (self.n_members, widths[0], 1, n_biased_regions)
            self.region_bias = nn.Parameter(torch.zeros(shape))
            self.region_gain = nn.Parameter(torch.zeros(shape))
        if readout == "linear":
            self.readout_weight = uniform_parameter((1, widths[-1]), widths[-1] ** -0.5, generators)
            self.readout_bias = nn.Parameter(torch.zeros(self.n_members, 1, 1))

    def forward(self, scans: Tensor) -> Tensor:
        # The readout is linear, so the mean over regions can come first.
        return self._read_out(self.features(scans).sum(3) / scans.shape[-1])

    def contributions(self, scans: Tensor) -> Tensor:
        """Return each region's output.

        Parameters
        ----------
        scans : Tensor of shape (n_scans, n_regions) or (n_members, n_scans, n_regions)

        Returns
        -------
        Tensor of shape (n_members, n_scans, n_regions)
        """
        return self._read_out(self.features(scans).flatten(2)).unflatten(1, scans.shape[-2:])

    def features(self, scans: Tensor) -> Tensor:
        """Return the last layer's channels.

        Parameters
        ----------
        scans : Tensor of shape (n_scans, n_regions) or (n_members, n_scans, n_regions)

        Returns
        -------
        Tensor of shape (n_members, n_channels, n_scans, n_regions)
        """
        shape = scans.shape[-2:]
        signal = scans.expand(self.n_members, *shape).contiguous().view(self.n_members, 1, -1)
        for depth in range(len(self.layers)):
            signal = self._activate(self._filter(signal, depth, shape), depth).flatten(2)
        return signal.unflatten(2, shape)

    def parameter_groups(self) -> list[dict[str, Any]]:
        """For the optimiser: regions' own weights get no decay, and a learned graph no step."""
        named = {k: each for k, each in self.named_parameters() if not k.startswith("graph.")}
        regional = [named.pop(name) for name in REGIONAL_WEIGHTS if name in named]
        return [{"params": list(named.values())}, {"params": regional, "weight_decay": 0.0}]

    def _filter(self, signal: Tensor, depth: int, shape: torch.Size) -> Tensor:
        """One layer, up to its activation. `shape` is (n_scans, n_regions)."""
        layer = self.layers[depth]
        assert isinstance(layer, FilterBank)
        output = apply_filters(signal, self._taps(layer.taps), layer.bias, self.graph, shape[1])
        if depth or self.region_bias is None:
            return output
        bias, gain = self.region_bias * REGIONAL_RATE, self.region_gain * REGIONAL_RATE
        return torch.addcmul(bias, output.unflatten(2, shape), gain + 1)

    def _taps(self, free: Tensor) -> Tensor:
        return free

    def _activate(self, signal: Tensor, depth: int) -> Tensor:
        return signal.relu_()

    def _read_out(self, channels: Tensor) -> Tensor:
        if self.readout_weight is None:
            return channels.mean(1)
        return product(self.readout_weight, channels, self.readout_bias).squeeze(1)
