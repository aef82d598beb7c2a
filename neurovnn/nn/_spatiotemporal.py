"""The spatiotemporal VNN: filters over lags as well as over the graph."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from neurovnn.nn._filters import FilterBank, member_generators
from neurovnn.nn._graph import Graph
from neurovnn.nn._head import LEAK, ChannelMLP


class _GraphPerExample(Graph):
    """Matrices (n_examples, n_regions, n_regions), for rows that end in (n_examples, n_times)."""

    def __init__(self, matrices: Tensor, n_times: int) -> None:
        super().__init__()
        self.matrices, self.n_times = matrices, n_times

    def shift(self, signal: Tensor) -> Tensor:
        rows = signal.view(-1, len(self.matrices), self.n_times, signal.shape[-1])
        return torch.einsum("cetr,ers->cets", rows, self.matrices).reshape(signal.shape)


class SpatiotemporalNetwork(nn.Module):
    """Forecasts every region from its recent past and its neighbours'. It has one member.

    An example stacks the last `reach` observations, oldest first, on top of the matrix of that
    moment. The network maps (1, n_examples, reach + n_regions, n_regions) to
    (1, n_examples, n_regions).
    """

    def __init__(self, widths: Sequence[int], n_taps: int, window: int, seed: int) -> None:
        super().__init__()
        generators = member_generators([seed])
        self.window, self.reach = window, len(widths) * (window - 1) + 1
        sizes = zip((1, *widths[:-1]), widths, strict=True)
        self.layers = nn.ModuleList(
            FilterBank(n_in * window, n_out, n_taps, generators) for n_in, n_out in sizes
        )
        self.head = ChannelMLP((widths[-1], widths[-1]), generators)

    def forward(self, examples: Tensor) -> Tensor:
        return self.head(self.features(examples).flatten(2)).unflatten(1, (examples.shape[1], -1))

    def features(self, examples: Tensor) -> Tensor:
        """Return the last layer, of shape (1, n_channels, n_examples, n_regions)."""
        signal, matrices = examples[None, :, :, : self.reach], examples[0, :, self.reach :]
        for layer in self.layers:
            # A filter over lags is an ordinary one, with each lag as a channel of its own.
            lagged = signal.unfold(3, self.window, 1).movedim(5, 1).flatten(1, 2)
            graph = _GraphPerExample(matrices, lagged.shape[3])
            filtered = layer(lagged.flatten(2, 3), graph).unflatten(2, lagged.shape[2:4])
            signal = functional.leaky_relu(filtered, LEAK)
        return signal.squeeze(3)
