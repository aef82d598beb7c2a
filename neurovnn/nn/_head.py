"""The network of the PNN's authors: batch normalisation, LeakyReLU and an MLP on the mean."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from neurovnn.nn._filters import Generators, member_generators, uniform_parameter
from neurovnn.nn._graph import Graph
from neurovnn.nn._network import VNN
from neurovnn.nn._products import product

LEAK = 0.1


class ChannelMLP(nn.Module):
    """Maps (n_members, sizes[0], n_rows) to (n_members, n_rows), with LeakyReLU between layers."""

    def __init__(self, sizes: Sequence[int], generators: Generators) -> None:
        super().__init__()
        self.weights, self.biases = nn.ParameterList(), nn.ParameterList()
        for n_in, n_out in zip(sizes, (*sizes[1:], 1), strict=True):
            self.weights.append(uniform_parameter((n_out, n_in), n_in**-0.5, generators))
            self.biases.append(uniform_parameter((n_out, 1), n_in**-0.5, generators))

    def forward(self, channels: Tensor) -> Tensor:
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            channels = functional.leaky_relu(channels, LEAK) if depth else channels
            channels = product(weight, channels, bias)
        return channels.squeeze(1)


class _MemberNorm(nn.Module):
    """Batch normalisation of each member's channels, over scans and regions."""

    mean: Tensor
    variance: Tensor

    def __init__(self, n_members: int, n_channels: int) -> None:
        super().__init__()
        self.gain = nn.Parameter(torch.ones(n_members, n_channels))
        self.bias = nn.Parameter(torch.zeros(n_members, n_channels))
        self.register_buffer("mean", torch.zeros(n_members, n_channels))
        self.register_buffer("variance", torch.ones(n_members, n_channels))

    def forward(self, signal: Tensor, momentum: float) -> Tensor:
        flat = (each.view(-1) for each in (self.mean, self.variance, self.gain, self.bias))
        mean, variance, gain, bias = flat
        rows = signal.reshape(1, len(mean), -1)
        normal = functional.batch_norm(rows, mean, variance, gain, bias, self.training, momentum)
        return normal.view(signal.shape)


class HeadedVNN(VNN):
    """A `VNN` whose mean over regions goes through an MLP, so regions have no output of their own.

    The stored statistics of its batch normalisation change only in `settle`.
    """

    def __init__(
        self,
        graph: Graph,
        widths: Sequence[int],
        taps: Sequence[int],
        n_biased_regions: int | None,
        seeds: Sequence[int],
    ) -> None:
        super().__init__(
            graph, widths, taps, n_biased_regions=n_biased_regions, readout="mean", seeds=seeds
        )
        self.norms = nn.ModuleList(_MemberNorm(len(seeds), width) for width in widths)
        generators = member_generators([seed + 1 for seed in seeds])  # not the filters' streams
        self.head = ChannelMLP((widths[-1], widths[-1], max(widths[-1] // 2, 1)), generators)
        self._momentum = 0.0

    def contributions(self, scans: Tensor) -> Tensor:
        """Return the whole output as one region's, of shape (n_members, n_scans, 1)."""
        return self(scans).unsqueeze(2)

    @torch.no_grad()
    def settle(self, scans: Tensor, batch_size: int) -> None:
        """Measure the statistics under the present weights; running means would lag behind them."""
        n_batches = -(-len(scans) // batch_size)
        self.train()
        for index in range(n_batches):
            self._momentum = 1 / (index + 1)
            self.features(scans[index::n_batches])
        self._momentum = 0.0
        self.eval()

    def _activate(self, signal: Tensor, depth: int) -> Tensor:
        return functional.leaky_relu(self.norms[depth](signal, self._momentum), LEAK)

    def _read_out(self, channels: Tensor) -> Tensor:
        return self.head(channels)
