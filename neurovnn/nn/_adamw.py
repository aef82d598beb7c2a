"""AdamW through torch's functional form.

torch's optimiser classes import its compiler, which takes longer than a small network trains.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.optim.adamw import adamw


class AdamW:
    """Updates groups of "params", which may have their own "weight_decay" and "speed".

    A group's speed multiplies its learning rate.
    """

    def __init__(self, groups: Sequence[dict[str, Any]], weight_decay: float) -> None:
        usual: dict[str, Any] = {"weight_decay": weight_decay, "speed": 1.0}
        self.groups = [usual | each for each in groups]
        # The two moments, and the count of steps, which the fused step keeps on the device.
        self._state = {
            each: (torch.zeros_like(each), torch.zeros_like(each), each.new_zeros(()).float())
            for group in groups
            for each in group["params"]
        }

    @torch.no_grad()
    def step(self, rate: float, momentum: float) -> None:
        for group in self.groups:
            active = [each for each in group["params"] if each.grad is not None]
            means, squares, counts = ([self._state[p][at] for p in active] for at in range(3))
            adamw(
                active,
                [each.grad for each in active],
                means,
                squares,
                [],
                counts,
                fused=True,
                amsgrad=False,
                beta1=momentum,
                beta2=0.999,
                lr=rate * group["speed"],
                weight_decay=group["weight_decay"],
                eps=1e-8,
                maximize=False,
            )
