"""Training an ensemble: its seeds, its data, and the weights that are kept."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neurovnn._messages import check_count, track
from neurovnn.exceptions import InputError
from neurovnn.models._training import TrainingSettings
from neurovnn.nn import (
    VNN,
    LearnedGraph,
    MemberGraphs,
    Objective,
    Recipe,
    Share,
    Trainer,
    mean_loss,
)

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
    weights: Tensor | None = None

    def trainer(
        self,
        network: VNN,
        seeds: Sequence[int],
        objective: Objective = mean_loss,
        shares: Sequence[Share] | None = None,
    ) -> Trainer:
        """A trainer of the network's weights. It leaves the entries of a learned graph alone."""
        entries = set(network.graph.parameters())
        groups = [
            group | {"params": [each for each in group["params"] if each not in entries]}
            for group in network.parameter_groups()
        ]

        def weighted(losses: Tensor, rows: Tensor) -> Tensor:
            return objective(losses if self.weights is None else losses * self.weights[rows], rows)

        data = self.inputs, self.targets, self.recipe
        return Trainer(network, *data, seeds, objective=weighted, parameters=groups, shares=shares)

    def train(self, network: VNN, seeds: Sequence[int]) -> None:
        self.trainer(network, seeds).run()


class Plan(NamedTuple):
    """One ensemble to train. `finish` may change the whole of it once it is trained."""

    build: Builder
    task: Task
    finish: Callable[[VNN], None] = lambda network: None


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
) -> Weights:
    """Train every member on a fixed graph, as many side by side as suit the device.

    `train(network, seeds)` trains one such group of members. The default is `task.train`.
    """
    trained = []
    for group in _groups(settings, [task], CACHED_VALUES):
        network = build(group[0]).to(task.inputs.device, torch.float32)
        (train or task.train)(network, group[0])
        trained.append(trained_weights(network))
    return joined_weights(trained)


def train_side_by_side(
    settings: TrainingSettings, plans: Sequence[Plan], cached_values: int
) -> list[Weights]:
    """Train an ensemble for each plan in the same steps. Members see only their own plan's data."""
    trained: list[list[Weights]] = [[] for _ in plans]
    device = plans[0].task.inputs.device
    for group in _groups(settings, [each.task for each in plans], cached_values):
        networks = {at: plans[at].build(seeds) for at, seeds in group.items()}
        seeds, counts = list(chain(*group.values())), [len(each) for each in group.values()]
        together = plans[min(group)].build(seeds)
        if len(group) > 1:
            together.graph = MemberGraphs([each.graph for each in networks.values()], counts)
        states = [each.state_dict() for each in networks.values()]
        common = set(states[0]).intersection(*states)
        start = {name: torch.cat([each[name] for each in states]) for name in common}
        together.load_state_dict(start, strict=False)
        task, shares = _pooled([plans[at].task for at in group], counts)
        task.trainer(together.to(device, torch.float32), seeds, shares=shares).run()
        ends = trained_weights(together)
        for at, stop, count in zip(group, np.cumsum(counts), counts, strict=True):
            trained[at].append({name: ends[name][stop - count : stop] for name in common})
    return [_finished(plan, joined_weights(own)) for plan, own in zip(plans, trained, strict=True)]


def _finished(plan: Plan, weights: Weights) -> Weights:
    network = plan.build(range(len(next(iter(weights.values())))))
    network.load_state_dict({key: torch.tensor(each) for key, each in weights.items()}, False)
    plan.finish(network.to(plan.task.inputs.device, torch.float32).eval())
    return trained_weights(network)


def _groups(
    settings: TrainingSettings, tasks: Sequence[Task], cached_values: int
) -> Iterable[dict[int, list[int]]]:
    """The members that train at once, as the seeds of each task that has any among them."""
    (n_scans, n_regions), device = tasks[0].inputs.shape, tasks[0].inputs.device
    member_values = min(settings.batch_size, n_scans) * n_regions * max(settings.widths)
    room = cached_values if device.type == "cpu" else _MOST_VALUES[device.type]
    n_members = settings.members_each(len(tasks))
    seeds = draw_seeds(settings.random_state, n_members * len(tasks))
    n_groups = -(-len(seeds) // max(room // member_values, 1))
    groups = [
        {
            int(at): [seeds[each] for each in own]
            for at, own in groupby(members, lambda member: member // n_members)
        }
        for members in np.array_split(range(len(seeds)), n_groups)
    ]
    return track(groups, "Training networks", n_groups)


def _pooled(tasks: Sequence[Task], counts: Sequence[int]) -> tuple[Task, list[Share]]:
    """The tasks' rows one after another, with the largest one's recipe; and each member's share."""
    shares, start = [], 0
    for task, count in zip(tasks, counts, strict=True):
        rows = range(start, start := start + len(task.inputs))
        shares += [Share(rows, task.recipe.noise)] * count
    if len(tasks) == 1:
        return tasks[0], shares
    weights = [torch.ones_like(t.targets) if t.weights is None else t.weights for t in tasks]
    inputs, targets = torch.cat([t.inputs for t in tasks]), torch.cat([t.targets for t in tasks])
    recipe = max(tasks, key=lambda task: len(task.inputs)).recipe
    return Task(inputs, targets, recipe, torch.cat(weights)), shares


def joined_weights(ensembles: Sequence[Weights]) -> Weights:
    """The members of all, in turn. A weight that an ensemble lacks is zero for its members."""
    examples = {name: value for each in ensembles for name, value in each.items()}
    counts = [len(next(iter(each.values()))) for each in ensembles]
    return {
        name: np.concatenate(
            [
                each.get(name, np.zeros((count, *example.shape[1:]), example.dtype))
                for each, count in zip(ensembles, counts, strict=True)
            ]
        )
        for name, example in examples.items()
    }


def within_memory(settings: TrainingSettings, task: Task) -> Task:
    """For members that cannot train apart: split each batch so that all of them fit the cap."""
    scan_values = settings.members_each() * task.inputs.shape[1] * max(settings.widths)
    most = max(_MOST_VALUES[task.inputs.device.type] // scan_values, 1)
    return task._replace(recipe=replace(task.recipe, most_at_once=most))


def ensemble_sharing(
    graph: LearnedGraph, settings: TrainingSettings, build: Builder, task: Task
) -> tuple[VNN, list[int]]:
    """One untrained network with every member, since all of them train the graph; and its seeds."""
    seeds = draw_seeds(settings.random_state, settings.members_each())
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
