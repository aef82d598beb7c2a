"""Training ensembles: their seeds, their data, and the weights that are kept."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from neurovnn._messages import check_count, track
from neurovnn.exceptions import InputError
from neurovnn.models._training import TrainingSettings
from neurovnn.nn import VNN, Graph, MemberGraphs, Objective, Recipe, Share, Trainer, mean_loss

Weights = dict[str, np.ndarray]

# The memory cap, as values in one layer's output.
_MOST_VALUES = {"cpu": 2**26, "cuda": 2**26, "mps": 2**24}


class Plan(NamedTuple):
    """One ensemble to train, with its standardised scans on the training device.

    `build` makes an untrained network with one member for each seed, and `objective` the objective
    for so many members. `finish` may change the whole ensemble once it is trained.
    """

    build: Callable[[Sequence[int]], VNN]
    inputs: Tensor
    targets: Tensor
    weights: Tensor
    recipe: Recipe
    objective: Callable[[int], Objective] = lambda n_members: mean_loss
    finish: Callable[[VNN], None] = lambda network: None

    def trainer(self, network: VNN, seeds: Sequence[int], shares: Sequence[Share] = ()) -> Trainer:
        objective = self.objective(len(seeds))
        return Trainer(
            network.to(self.inputs),
            self.inputs,
            self.targets,
            self.recipe,
            seeds,
            objective=lambda losses, rows: objective(losses * self.weights[rows], rows),
            groups=network.parameter_groups(),
            shares=shares,
        )


def draw_seeds(random_state: int | np.random.RandomState | None, count: int) -> list[int]:
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    elif random_state is not None:
        check_count("random_state", random_state, minimum=0)
    return np.random.SeedSequence(random_state).generate_state(count).tolist()


def train_ensembles(settings: TrainingSettings, plans: Sequence[Plan]) -> list[Weights]:
    """Train an ensemble on a fixed graph for each plan. Members see only their own plan's data."""
    n_each = settings.members_each(len(plans))
    seeds = np.reshape(draw_seeds(settings.random_state, len(plans) * n_each), (len(plans), n_each))
    networks = [plan.build(own) for plan, own in zip(plans, seeds.tolist(), strict=True)]
    states = [each.state_dict() for each in networks]
    n_groups = -(-seeds.size // _members_at_once(settings, plans[0].inputs))
    groups = np.array_split(list(np.ndindex(seeds.shape)), n_groups)
    for members in track(groups, "Training networks", n_groups):
        owners, counts = np.unique(members[:, 0], return_counts=True)
        plan, shares = _pooled([plans[at] for at in owners], counts)
        own_seeds = seeds[*members.T].tolist()
        together = plan.build(own_seeds)
        if len(owners) > 1:
            together.graph = MemberGraphs([networks[at].graph for at in owners], counts.tolist())
        # Views into the ensembles, whose members start from there and are written back.
        homes = {
            name: [states[at][name][member] for at, member in members]
            for name in set(states[owners[0]]).intersection(*(states[at] for at in owners))
        }
        together.load_state_dict({name: torch.stack(each) for name, each in homes.items()}, False)
        plan.trainer(together, own_seeds, shares).run()
        trained = trained_weights(together)
        for name, views in homes.items():
            for view, values in zip(views, trained[name], strict=True):
                view.copy_(torch.as_tensor(values))
    for plan, network in zip(plans, networks, strict=True):
        plan.finish(network.to(plan.inputs).eval())
    return [trained_weights(each) for each in networks]


def _members_at_once(settings: TrainingSettings, inputs: Tensor) -> int:
    member_values = inputs[: settings.batch_size].numel() * max(settings.widths)
    room = settings.habits.cached_values if inputs.is_cpu else _MOST_VALUES[inputs.device.type]
    return max(room // member_values, 1)


def _pooled(plans: Sequence[Plan], counts: np.ndarray) -> tuple[Plan, list[Share]]:
    """The plans' rows one after another, with the largest one's recipe; and each member's share."""
    shares, start = [], 0
    for plan, count in zip(plans, counts, strict=True):
        rows = range(start, start := start + len(plan.inputs))
        shares += [Share(rows, plan.recipe.noise)] * count
    pooled = max(plans, key=lambda plan: len(plan.inputs))._replace(
        inputs=torch.cat([each.inputs for each in plans]),
        targets=torch.cat([each.targets for each in plans]),
        weights=torch.cat([each.weights for each in plans]),
    )
    return pooled, shares


def trainer_on_learned_graph(settings: TrainingSettings, plan: Plan, graph: Graph) -> Trainer:
    """All members train such a graph, so each batch is split until they fit the cap together."""
    seeds = draw_seeds(settings.random_state, settings.members_each())
    network = plan.build(seeds)
    network.graph = graph
    scan_values = len(seeds) * plan.inputs.shape[1] * max(settings.widths)
    most = max(_MOST_VALUES[plan.inputs.device.type] // scan_values, 1)
    return plan._replace(recipe=replace(plan.recipe, most_at_once=most)).trainer(network, seeds)


def trained_weights(network: torch.nn.Module) -> Weights:
    """The network's weights, without its graph. Each has the members on its first axis."""
    tensors = network.state_dict().items()
    return {name: finite_array(each) for name, each in tensors if not name.startswith("graph.")}


def finite_array(trained: Tensor) -> np.ndarray:
    values = trained.detach().cpu().numpy()
    if not np.isfinite(values).all():
        raise InputError("Training diverged. Lower learning_rate, or use fewer taps.")
    return values
