"""The training loop."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from neurovnn.nn._adamw import AdamW
from neurovnn.nn._network import VNN

# Takes each scan's loss and its row in the data, both of shape (n_members, batch_size).
Objective = Callable[[Tensor, Tensor], Tensor]

_WARM_UP_SHARE = 0.3


@dataclass(frozen=True)
class Recipe:
    """How to train. `noise` is the standard deviation added to every input at every step.

    `local_weight` adds that multiple of the mean of the regions' own losses. A batch of more than
    `most_at_once` scans goes through the network in pieces, whose gradients add up to one step.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    schedule: str = "constant"  # or "one_cycle"
    loss: str = "mse"  # or "huber"
    noise: float = 0.0
    huber_width: float = 0.1
    local_weight: float = 0.0
    most_at_once: int = sys.maxsize
    optimiser: str = "adam"  # or "descent", for plain gradient steps


class Share(NamedTuple):
    """One member's own part of the data."""

    rows: range
    noise: float


def mean_loss(losses: Tensor, rows: Tensor) -> Tensor:
    """Sum over members, so that each gets the gradient that it would get alone."""
    return losses.sum() / losses.shape[1]


class Trainer:
    """Trains the members of a network side by side with AdamW, each in its own data order.

    The data stay on their device, and no step reads a value back from it.

    `network` maps (n_members, batch_size, ...) to the same leading axes, and each member has a
    seed. The `groups` of parameters are `AdamW`'s, and by default hold all of its own.
    `shares` give each member its own rows and noise. An epoch is then as long as the largest
    share, and the others repeat a few rows.
    """

    def __init__(
        self,
        network: nn.Module,
        inputs: Tensor,
        targets: Tensor,
        recipe: Recipe,
        seeds: Sequence[int],
        *,
        objective: Objective = mean_loss,
        groups: Sequence[dict[str, Any]] | None = None,
        shares: Sequence[Share] = (),
    ) -> None:
        self.network, self.inputs, self.targets = network, inputs, targets
        self.recipe, self.objective, self.seeds = recipe, objective, seeds
        groups = groups or [{"params": list(network.parameters())}]
        self._parameters = [each for group in groups for each in group["params"]]
        self._adamw = AdamW(groups, recipe.weight_decay)
        shares = shares or [Share(range(len(inputs)), recipe.noise)] * len(seeds)
        self._rows = [np.asarray(each.rows) for each in shares]
        self._epoch_length = max(map(len, self._rows))
        self.steps_per_epoch = math.ceil(self._epoch_length / recipe.batch_size)
        sizes = [each.noise for each in shares]
        self._noise_sizes = inputs.new_tensor(sizes) if any(sizes) else None
        self.steps_taken = 0
        self._shufflers = [np.random.default_rng(seed) for seed in seeds]
        self._noise = torch.Generator(inputs.device)
        # Not the bare seed, whose stream gave the first member its weights.
        self._noise.manual_seed(int(np.random.default_rng([1, seeds[0]]).integers(2**62)))
        # glibc returns each step's activations to the system, only to fault them in again. Freeing
        # one large block raises the size below which it keeps memory.
        torch.empty(30 * 2**20, dtype=torch.uint8, device="cpu")

    def run(self, epochs: int | None = None) -> None:
        """Train for the recipe's epochs, or go on for so many of them."""
        self.network.train()
        with torch.enable_grad():
            for _ in range(self.recipe.epochs if epochs is None else epochs):
                orders = [
                    np.resize(shuffler.permutation(rows), self._epoch_length)
                    for shuffler, rows in zip(self._shufflers, self._rows, strict=True)
                ]
                order = torch.from_numpy(np.stack(orders)).to(self.inputs.device)
                # Batches of nearly equal size: no scan is dropped, and no step rests on one scan.
                for rows in order.tensor_split(self.steps_per_epoch, dim=1):
                    self._step(rows)
        self.network.eval()

    def loss(self, rows: Tensor) -> Tensor:
        """The objective on rows of shape (n_members, batch_size)."""
        batch, wanted = self.inputs[rows], self.targets[rows]
        if self._noise_sizes is not None:
            noise = torch.empty_like(batch).normal_(generator=self._noise)
            batch.addcmul_(noise, self._noise_sizes.view(-1, *[1] * (batch.ndim - 1)))
        if not self.recipe.local_weight:
            return self.objective(self._losses(self.network(batch), wanted), rows)
        assert isinstance(self.network, VNN)
        regional = self.network.contributions(batch)
        local = self._losses(regional, wanted.unsqueeze(2).expand_as(regional))
        losses = self._losses(regional.mean(2), wanted) + self.recipe.local_weight * local
        return self.objective(losses, rows)

    def _losses(self, output: Tensor, wanted: Tensor) -> Tensor:
        """One loss for each member and scan."""
        if self.recipe.loss == "mse":
            losses = functional.mse_loss(output, wanted, reduction="none")
        else:
            width = self.recipe.huber_width
            losses = functional.smooth_l1_loss(output, wanted, reduction="none", beta=width)
        return losses if losses.ndim == 2 else losses.flatten(2).mean(2)

    def _step(self, rows: Tensor) -> None:
        share, momentum = 1.0, 0.9
        if self.recipe.schedule == "one_cycle":
            progress = self.steps_taken / (self.recipe.epochs * self.steps_per_epoch)
            share, momentum = _one_cycle(progress)
        for piece in rows.split(min(self.recipe.most_at_once, rows.shape[1]), dim=1):
            (self.loss(piece) * (piece.shape[1] / rows.shape[1])).backward()
        rate = share * self.recipe.learning_rate
        if self.recipe.optimiser == "adam":
            self._adamw.step(rate, momentum)
        for each in self._parameters:
            if self.recipe.optimiser == "descent":
                each.detach().sub_(each.grad, alpha=rate)
            each.grad = None
        self.steps_taken += 1


def _one_cycle(progress: float) -> tuple[float, float]:
    """The share of the peak rate, and Adam's momentum, which moves against it."""
    if progress < _WARM_UP_SHARE:
        height = (1 - math.cos(math.pi * progress / _WARM_UP_SHARE)) / 2
        return 0.04 + 0.96 * height, 0.95 - 0.1 * height
    height = (1 + math.cos(math.pi * (progress - _WARM_UP_SHARE) / (1 - _WARM_UP_SHARE))) / 2
    return height, 0.95 - 0.1 * height
