"""AdamW through torch's functional form.

torch's optimiser classes import its compiler, which takes longer than a small network trains.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim.adamw import adamw


class AdamW:
    """Updates parameters, or groups of them with their own "weight_decay" and "speed".

    A group's speed multiplies its learning rate.
    """

    def __init__(
        self, parameters: Iterable[nn.Parameter] | Iterable[dict[str, Any]], weight_decay: float
    ) -> None:
        given: list[Any] = list(parameters)
        groups: list[dict[str, Any]] = given if isinstance(given[0], dict) else [{"params": given}]
        usual: dict[str, Any] = {"weight_decay": weight_decay, "speed": 1.0}
        self.groups = [usual | each for each in groups]
        self._moments = {
            each: (torch.zeros_like(each), torch.zeros_like(each), _step_count(each))
            for group in self.groups
            for each in group["params"]
        }

    def zero_grad(self) -> None:
        for each in self._moments:
            each.grad = None

    @torch.no_grad()
    def step(self, rate: float, momentum: float) -> None:
        for group in self.groups:
            if not (active := [each for each in group["params"] if each.grad is not None]):
                continue
            means, squares, counts = ([self._moments[p][at] for p in active] for at in range(3))
            adamw(
                active,
                [each.grad for each in active],
                means,
                squares,
                [],
                counts,
                fused=not active[0].is_meta,
                amsgrad=False,
                beta1=momentum,
                beta2=0.999,
                lr=rate * group["speed"],
                weight_decay=group["weight_decay"],
                eps=1e-8,
                maximize=False,
            )


def _step_count(parameter: nn.Parameter) -> torch.Tensor:
    """The fused step keeps it on the device. Meta tensors have no fused step."""
    return torch.zeros(
        (), dtype=torch.float32, device="cpu" if parameter.is_meta else parameter.device
    )
