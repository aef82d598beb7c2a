"""Trained ensembles, each with scales of its own, as the members of one."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from neurovnn.nn._network import VNN


class Rescaled(nn.Module):
    """A network that reads ``scans * gain + shift``, and whose outputs go through a broken line.

    The line joins the points (`knots`, `values`). It maps the mean of the regions' outputs, and
    their departures from that mean are multiplied by `slope`.
    """

    gain: Tensor
    shift: Tensor
    knots: Tensor
    values: Tensor

    def __init__(self, network: VNN, slope: float, **arrays: Tensor) -> None:
        super().__init__()
        self.network, self.slope = network, slope
        for name in ("gain", "shift", "knots", "values"):
            self.register_buffer(name, arrays[name])

    def forward(self, scans: Tensor) -> Tensor:
        outputs = self.network.contributions(scans * self.gain + self.shift)
        centre = outputs.mean(2, keepdim=True)
        piece = torch.searchsorted(self.knots[1:-1], centre.detach().contiguous())
        rise = (self.values.diff() / self.knots.diff())[piece] * (centre - self.knots[piece])
        return self.values[piece] + rise + (outputs - centre) * self.slope

    def features(self, scans: Tensor) -> Tensor:
        return self.network.features(scans * self.gain + self.shift)


class JoinedVNN(VNN):
    """The members of all its `parts`. Each part's `network` has its own graph and layers."""

    def __init__(self, parts: Sequence[Rescaled]) -> None:
        nn.Module.__init__(self)
        self.parts = nn.ModuleList(parts)
        self._counts = [each.network.n_members for each in parts]
        self.n_members = sum(self._counts)

    def forward(self, scans: Tensor) -> Tensor:
        return self.contributions(scans).mean(2)

    def contributions(self, scans: Tensor) -> Tensor:
        return torch.cat([part(own) for part, own in self._dealt(scans)])

    def features(self, scans: Tensor) -> Tensor:
        return torch.cat([part.features(own) for part, own in self._dealt(scans)])

    def _dealt(self, scans: Tensor) -> list[tuple[Any, Tensor]]:
        shares = scans.expand(self.n_members, *scans.shape[-2:]).split(self._counts)
        return list(zip(self.parts, shares, strict=True))
