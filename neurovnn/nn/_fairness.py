"""The fair VNN's training objective."""

import math

import torch
from torch import Tensor


class FairObjective:
    """task_weight * the mean loss + (1 - task_weight) * the mean gap between two groups' losses.

    A batch holds too few of each group to tell which is served worse. So groups are ranked on the
    latest loss of every scan, and the batch gives only the gradient of each group's loss.

    Gaps below the mean loss count quadratically, as in Huber's loss. With the sharp corner of
    |gap|, chance gaps flip the groups' weights at every epoch and the network never settles.
    """

    def __init__(self, codes: Tensor, task_weight: float, n_members: int) -> None:
        self.codes, self.task_weight = codes, task_weight
        membership = torch.nn.functional.one_hot(codes).float()
        self.shares = membership.mean(0)
        self.averaging = membership / membership.sum(0)
        self.n_pairs = math.comb(len(self.shares), 2)
        self.latest = membership.new_zeros(n_members, len(codes))

    def __call__(self, losses: Tensor, rows: Tensor) -> Tensor:
        group_losses = self.latest.scatter_(1, rows, losses.detach()) @ self.averaging
        # The sum of |L_g - L_h| over pairs is the sum of L_g * (groups below less groups above).
        gaps = group_losses.unsqueeze(2) - group_losses.unsqueeze(1)
        width = self.latest.mean(1).clamp(min=1e-12)
        ranks = (gaps / width[:, None, None]).clamp(-1, 1).sum(2)
        in_gap = (ranks / (self.n_pairs * self.shares)).gather(1, self.codes[rows])
        weights = self.task_weight + (1 - self.task_weight) * in_gap
        return (weights * losses).sum() / losses.shape[1]
