"""What the relatives of the VNN share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import torch

from neurovnn.exceptions import InputError
from neurovnn.models._base import draw_seeds
from neurovnn.models._vnn import VNNRegressor
from neurovnn.nn import VNN, LearnedGraph, resolve_device


@dataclass(kw_only=True, eq=False, repr=False)
class VNNRelative(VNNRegressor):
    """`VNNRegressor`'s network and training, with its settings, on a graph of the subclass's own.

    As dataclasses, subclasses get the explicit constructor that scikit-learn needs.
    """

    widths: Sequence[int] = (16, 16)
    taps: int | Sequence[int] = 2
    region_bias: bool = True
    n_members: int = 3
    epochs: int | None = None
    batch_size: int = 32
    device: str = "auto"
    random_state: int | np.random.RandomState | None = None
    learning_rate: float = 0.04
    weight_decay: float | None = None
    noise: float | None = None
    readout: str = "linear"
    target: str = "spread"
    loss: str = "huber"
    schedule: str = "one_cycle"

    # Not settings here.
    covariance = "sample"
    graph = "covariance"
    rank = None

    def _whole_ensemble(self, graph: LearnedGraph) -> tuple[VNN, list[int]]:
        """One new network with every member, since all of them train the graph that they share."""
        seeds = draw_seeds(self.random_state, self.n_members)
        network = self._build_network(seeds)
        network.graph = graph
        return network.to(resolve_device(self.device), torch.float32), seeds

    def _weight_groups(self, network: VNN) -> list[dict[str, Any]]:
        """The network's groups for the optimiser, less the graph's entries."""
        entries = set(network.graph.parameters())
        return [
            group | {"params": [each for each in group["params"] if each not in entries]}
            for group in network.parameter_groups()
        ]

    def _keep_weights(self, network: VNN) -> None:
        weights = {key: as_array(values) for key, values in network.state_dict().items()}
        self.weights_ = {key: each for key, each in weights.items() if not key.startswith("graph.")}

    def _refuse_new_graph(self, reason: str) -> NoReturn:
        raise InputError(
            f"{type(self).__name__} cannot re-estimate its graph from other scans, as "
            f"with_covariance, check_stability and the published transfer do: {reason}. Fit a new "
            "model, or transfer by another method."
        )


def as_array(trained: torch.Tensor) -> np.ndarray:
    values = trained.detach().cpu().numpy()
    if not np.isfinite(values).all():
        raise InputError("Training diverged. Lower the learning rates, or use fewer taps.")
    return values


def epoch_shares(epochs: int, n_rounds: int) -> list[int]:
    """Spread the epochs evenly over the rounds; the last round always has one."""
    return np.diff(np.arange(n_rounds + 1) * epochs // n_rounds).tolist()
