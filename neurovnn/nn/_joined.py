"""Trained ensembles, each with scales of its own, as the members of one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from neurovnn.nn._network import VNN


class JoinedVNN(VNN):
    """The members of all its `parts`, each of which has its own graph and layers.

    A part reads ``scans * gain + shift``. The mean of its regions' outputs goes through the broken
    line that joins its `knots` and `values`, and their departures from it are times `slope`.
    """

    parts: Any

    def __init__(self, parts: Sequence[VNN], scales: Sequence[Mapping[str, Any]]) -> None:
        nn.Module.__init__(self)
        self.parts, self._counts = nn.ModuleList(parts), [each.n_members for each in parts]
        self.n_members = sum(self._counts)
        for part, arrays in zip(parts, scales, strict=True):
            for name in ("gain", "shift", "knots", "values", "slope"):
                part.register_buffer(name, torch.tensor(arrays[name]))

    def forward(self, scans: Tensor) -> Tensor:
        return self.contributions(scans).mean(2)

    def contributions(self, scans: Tensor) -> Tensor:
        mapped = []
        for part, own in self._dealt(scans):
            outputs = part.contributions(own)
            centre = outputs.mean(2, keepdim=True)
            piece = torch.searchsorted(part.knots[1:-1], centre.detach().contiguous())
            rise = (part.values.diff() / part.knots.diff())[piece] * (centre - part.knots[piece])
            mapped.append(part.values[piece] + rise + (outputs - centre) * part.slope)
        return torch.cat(mapped)

    def features(self, scans: Tensor) -> Tensor:
        return torch.cat([part.features(own) for part, own in self._dealt(scans)])

    def _dealt(self, scans: Tensor) -> Iterator[tuple[Any, Tensor]]:
        shares = scans.expand(self.n_members, *scans.shape[-2:]).split(self._counts)
        for part, own in zip(self.parts, shares, strict=True):
            yield part, own * part.gain + part.shift
