"""Training an ensemble: its seeds, its data, and the weights that are kept."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neurovnn._messages import check_count, track
from neurovnn.exceptions import InputError
from neurovnn.models._training import TrainingSettings
from neurovnn.nn import VNN, LearnedGraph, Objective, Recipe, Trainer, mean_loss

# Builds an untrained network with one member for each seed.
Builder = Callable[[Sequence[int]], VNN]
Weights = dict[str, np.ndarray]

# The memory cap, as values in one layer's output.
_MOST_VALUES = {"cpu": 2**26, "cuda": 2**26, "mps": 2**24}
# On a CPU, batching more members than the cache holds only slows a step.
CACHED_VALUES = 2**18


class Task(NamedTuple):
    """What to learn and how: standardised scans and their targets, on the training device."""

    inputs: Tensor
    targets: Tensor
    recipe: Recipe

    def trainer(
        self, network: VNN, seeds: Sequence[int], objective: Objective = mean_loss
    ) -> Trainer:
        """A trainer of the network's weights. It leaves the entries of a learned graph alone."""
        entries = set(network.graph.parameters())
        weights = [
            group | {"params": [each for each in group["params"] if each not in entries]}
            for group in network.parameter_groups()
        ]
        return Trainer(network, *self, seeds, objective=objective, parameters=weights)

    def train(self, network: VNN, seeds: Sequence[int]) -> None:
        self.trainer(network, seeds).run()


def draw_seeds(random_state: int | np.random.RandomState | None, count: int) -> list[int]:
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    elif random_state is not None:
        check_count("random_state", random_state, minimum=0)
    return np.random.SeedSequence(random_state).generate_state(count).tolist()


def train_ensemble(
    settings: TrainingSettings,
    build: Builder,
    task: Task,
    train: Callable[[VNN, Sequence[int]], None] | None = None,
    cached_values: int = CACHED_VALUES,
) -> Weights:
    """Train every member on a fixed graph, as many side by side as suit the device.

    `train(network, seeds)` trains one such group of members. The default is `task.train`.
    """
    (n_scans, n_regions), device = task.inputs.shape, task.inputs.device
    member_values = min(settings.batch_size, n_scans) * n_regions * max(settings.widths)
    room = cached_values if device.type == "cpu" else _MOST_VALUES[device.type]
    side_by_side = max(room // member_values, 1)
    n_groups = -(-settings.n_members // side_by_side)
    groups = np.array_split(draw_seeds(settings.random_state, settings.n_members), n_groups)
    trained = []
    for seeds in track([group.tolist() for group in groups], "Training networks", n_groups):
        network = build(seeds).to(device, torch.float32)
        (train or task.train)(network, seeds)
        trained.append(trained_weights(network))
    return {name: np.concatenate([each[name] for each in trained]) for name in trained[0]}


def within_memory(settings: TrainingSettings, task: Task) -> Task:
    """For members that cannot train apart: split each batch so that all of them fit the cap."""
    scan_values = settings.n_members * task.inputs.shape[1] * max(settings.widths)
    most = max(_MOST_VALUES[task.inputs.device.type] // scan_values, 1)
    return task._replace(recipe=replace(task.recipe, most_at_once=most))


def ensemble_sharing(
    graph: LearnedGraph, settings: TrainingSettings, build: Builder, task: Task
) -> tuple[VNN, list[int]]:
    """One untrained network with every member, since all of them train the graph; and its seeds."""
    seeds = draw_seeds(settings.random_state, settings.n_members)
    network = build(seeds)
    network.graph = graph
    return network.to(task.inputs.device, torch.float32), seeds


def trained_weights(network: VNN) -> Weights:
    """The network's weights, without its graph. Each has the members on its first axis."""
    tensors = network.state_dict().items()
    return {name: finite_array(each) for name, each in tensors if not name.startswith("graph.")}


def finite_array(trained: Tensor) -> np.ndarray:
    values = trained.detach().cpu().numpy()
    if not np.isfinite(values).all():
        raise InputError("Training diverged. Lower learning_rate, or use fewer taps.")
    return values
