"""Precision neural networks."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if
from torch import Tensor

from neurovnn._messages import track
from neurovnn.covariance import (
    PrecisionProblem,
    default_penalty,
    invert_covariance,
    sample_covariance,
    scale_spectrum,
    soft_threshold,
)
from neurovnn.exceptions import InputError
from neurovnn.models._base import Data
from neurovnn.models._ensemble import Plan, finite_array, trained_weights, trainer_on_learned_graph
from neurovnn.models._layers import VNNLayers, graph_module
from neurovnn.models._settings import choice, count, number
from neurovnn.nn import VNN, HeadedVNN, LearnedGraph, Trainer

# The methods that learn their matrix, each with its learning rate times the number of regions:
# Adam moves every entry by about the rate, which can move an eigenvalue by n_regions times as much.
_LEARNED = {"naive": 0.1, "joint": 2.0}
_NAIVE_THRESHOLD = 1e-3
_MOST_SETTLED = 1024  # scans at once
_HISTORY = ("objective", "task", "glasso", "coupling", "n_edges")


@dataclass(eq=False, repr=False)
class PNNRegressor(VNNLayers):
    """A precision neural network: graph filters on the inverse of the covariance.

    With L(P) = tr(C P) - logdet(P + epsilon I) + penalty * (sum of |P_ij| off the diagonal), the
    graphical lasso's loss on the standardised scans, the joint method minimises::

        alpha * task(Q, weights) + (1 - alpha) * L(P) + gamma / 2 * |P - Q|^2

    over the weights, a symmetric Q that the filters use, and a sparse P with eigenvalues from 0 to
    `max_eigenvalue`. Each round updates P, then Q, then the weights.

    Our own choices: both matrices start at the graphical lasso's solution; P is solved to
    convergence; Q is by default trained by Adam on batches; the filters see the matrix divided
    by its top eigenvalue at the start, which only rescales the taps; and the default network is
    `VNNRegressor`'s. `published` gives the authors' network.

    Parameters
    ----------
    method : {"joint", "naive", "glasso", "sample"}
        "naive" trains one matrix on alpha * task + (1 - alpha) * L by gradient steps, and
        soft-thresholds it at 0.001 in the last round. "glasso" fixes the matrix at the minimum
        of L, and "sample" at the inverse of the covariance, with a ridge if that is near singular.
    alpha : float
        The weight of the task, from 0 to below 1.
    gamma : float
        The weight of the coupling between P and Q. At the default, Q is free to follow the task
        and P stays close to the graphical lasso's solution.
    penalty : float, optional
        The papers' lambda; higher is sparser. The default is `penalty_scale` times
        sqrt(ln n_regions / n_scans).
    penalty_scale : float
        The authors' lambda0.
    epsilon : float
    max_eigenvalue : float, optional
        The papers' M. The default, twice the top eigenvalue of "sample", seldom binds.
    coupling : {"unsquared", "squared"}
        "squared" is the objective above. "unsquared", which measures slightly better, trains Q on
        gamma * |P - Q| as the authors' code does. P's step stays squared, so the rounds then do not
        descend one objective.
    n_rounds : int
        The rounds share out the weights' `epochs`.
    graph_epochs : int
        Passes over the data that train the matrix in each round.
    graph_optimiser : {"adam", "descent"}
        "descent" trains the matrix by plain gradient steps, as the authors do.
    graph_learning_rate : float, optional
        The peak rate for the matrix. The default is 2 / n_regions, and a twentieth of that for
        "naive", whose matrix must stay positive definite.
    readout : {"linear", "mean", "mlp"}
        "mlp" is the authors' network: batch normalisation, LeakyReLU, and an MLP on the mean over
        regions. It has no `contributions`.
    widths, taps, region_bias, n_members, epochs, batch_size, device, random_state
        As in `VNNRegressor`.
    learning_rate, weight_decay, noise, target, loss, schedule
        As in `VNNRegressor`.

    Attributes
    ----------
    precision_ : ndarray of shape (n_regions, n_regions)
        P, for the standardised scans, shared by the members. Its zeros are exact.
    graph_ : ndarray of shape (n_regions, n_regions)
        What the filters use: Q for the joint method and otherwise P, divided by a constant.
    history_ : DataFrame
        For "joint" and "naive", one row at the start and one after each round: the `objective`,
        its weighted terms `task` (without input noise), `glasso` and `coupling`, and `n_edges`.

    References
    ----------
    Cavallo, Rey, Marques and Isufi (2025). Precision neural networks. arXiv 2509.14821.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = PNNRegressor(epochs=2, n_rounds=2).fit(X, X[:, 0])
    >>> model.precision_.shape, len(model.history_)
    ((4, 4), 3)
    """

    method: str = choice("joint", "naive", "glasso", "sample")
    _: KW_ONLY
    readout: str = choice("linear", "mean", "mlp")
    alpha: float = number(0.5, high=1)
    gamma: float = number(0.01)
    penalty: float | None = number(None)
    penalty_scale: float = number(1.0)
    epsilon: float = number(0.0)
    max_eigenvalue: float | None = number(None, low=1e-3)
    coupling: str = choice("unsquared", "squared")
    n_rounds: int = count(10)
    graph_epochs: int = count(1)
    graph_optimiser: str = choice("adam", "descent")
    graph_learning_rate: float | None = number(None)

    graph = "precision"
    contributions = available_if(lambda pnn: pnn.readout != "mlp")(VNNLayers.contributions)
    """Each region's output, as `VNNRegressor` gives it. Absent with ``readout="mlp"``."""

    @classmethod
    def published(cls, **settings: Any) -> Self:
        """The network that the PNN's authors ran on ABIDE.

        One member with two layers of 16 channels, three taps, batch normalisation and an MLP head
        learns raw years by Adam at 0.01 on the squared error, in ten rounds of 20 steps. A step
        takes up to 2048 scans. Their lambda0 is 20, and each round gives the matrix 20 plain
        gradient steps of 0.01 on the error plus 10 |P - Q|. Unlike their code, this keeps Q
        symmetric and solves for P to convergence.

        Parameters
        ----------
        **settings
            Any settings to change.

        Returns
        -------
        An unfitted regressor.

        Examples
        --------
        >>> PNNRegressor.published(n_rounds=5).readout
        'mlp'
        """
        network = super().published(widths=(16, 16), taps=3, readout="mlp", n_members=1)
        network.set_params(epochs=200, graph_epochs=20, batch_size=2048, weight_decay=1e-4)
        # Their code has no alpha. These three give its weights in P's step and in Q's alike.
        network.set_params(alpha=2 / 3, gamma=20 / 3, graph_learning_rate=0.015)
        network.set_params(penalty_scale=20.0, graph_optimiser="descent")
        return network.set_params(**settings)

    def _train(self, data: Data) -> None:
        if self.method in _LEARNED:
            self._alternate(self._problem(data.scores), self._plan(data))
        else:
            super()._train(data)

    def _plan(self, data: Data) -> Plan:
        plan, self.history_ = super()._plan(data), history_table([])
        return plan._replace(finish=lambda network: _settle(network, plan.inputs, _MOST_SETTLED))

    def _problem(self, scores: np.ndarray) -> PrecisionProblem:
        covariance = sample_covariance(scores)
        # A constant region has no finite precision; give it unit variance and no edges.
        covariance += np.diag(np.diag(covariance) < 1e-12)
        usual = self.penalty_scale * default_penalty(*scores.shape)
        penalty = usual if self.penalty is None else self.penalty
        bound = self.max_eigenvalue or 2 / max(np.linalg.eigvalsh(covariance)[0], 1e-3)
        return PrecisionProblem(covariance, penalty, self.epsilon, bound)

    def _estimate_graph(self, scores: np.ndarray) -> np.ndarray:
        """The methods that learn their matrix start at the graphical lasso's."""
        problem = self._problem(scores)
        is_plain = self.method == "sample"
        self.precision_ = invert_covariance(problem.covariance) if is_plain else problem.solve()
        return scale_spectrum(self.precision_)

    def _why_graph_is_fixed(self) -> str | None:
        reason = f"with method={self.method!r} it was learned from the labels"
        return reason if self.method in _LEARNED else None

    def _alternate(self, problem: PrecisionProblem, plan: Plan) -> None:
        """Learn matrix and weights in turns. `precision` is the papers' P, and `free` their Q."""
        free = precision = self.precision_
        graph = LearnedGraph(torch.tensor(precision), float(np.linalg.eigvalsh(precision)[-1]))
        weight_trainer = trainer_on_learned_graph(self, plan, graph)
        network = weight_trainer.network
        anchor, glasso = self._on_device(precision), _GlassoSlope(problem, self._on_device)

        def graph_objective(losses: Tensor, rows: Tensor) -> Tensor:
            if self.method == "joint":
                return self.alpha * losses.mean() + self._coupling(graph.matrix() - anchor)
            return self.alpha * losses.mean() + (1 - self.alpha) * glasso(graph.matrix())

        rate = self.graph_learning_rate
        graph_recipe = replace(
            weight_trainer.recipe,
            epochs=self.n_rounds * self.graph_epochs,
            learning_rate=_LEARNED[self.method] / len(precision) if rate is None else rate,
            weight_decay=0.0,
            optimiser=self.graph_optimiser,
        )
        trainer = partial(Trainer, network, plan.inputs, plan.targets, seeds=weight_trainer.seeds)
        entries = [{"params": [graph.entries]}]
        graph_trainer = trainer(graph_recipe, objective=graph_objective, groups=entries)
        meter = trainer(replace(weight_trainer.recipe, noise=0.0))

        history = [self._measure(meter, problem, precision, free)]
        # The epochs are spread evenly, and the last round always has one.
        shares = np.diff(np.arange(self.n_rounds + 1) * self.epochs_ // self.n_rounds).tolist()
        for done, epochs in enumerate(track(shares, "Training the PNN", len(shares)), start=1):
            if self.method == "joint":
                precision = problem.solve(precision, free, self.gamma / (1 - self.alpha))
                anchor.copy_(self._on_device(precision))
            else:
                glasso.start_at(free)
            network.requires_grad_(False)
            graph.requires_grad_(True)
            graph_trainer.run(self.graph_epochs)
            network.requires_grad_(True)
            graph.requires_grad_(False)
            free = finite_array(graph.matrix()).astype(float)
            if self.method == "naive":
                threshold = _NAIVE_THRESHOLD * (done == self.n_rounds) * (1 - np.eye(len(free)))
                precision = free = problem.into_bounds(soft_threshold(free, threshold))
                graph.entries.copy_(self._on_device(free))
            weight_trainer.run(epochs)
            history.append(self._measure(meter, problem, precision, free))
        self.weights_ = trained_weights(network)
        self.precision_, self.graph_ = precision, free / graph.scale
        self.history_ = history_table(history)

    def _coupling(self, difference: Tensor) -> Tensor:
        if self.coupling == "squared":
            return self.gamma / 2 * difference.square().sum()
        return self.gamma * torch.linalg.vector_norm(difference)

    def _measure(
        self, meter: Trainer, problem: PrecisionProblem, precision: np.ndarray, free: np.ndarray
    ) -> list[float]:
        """One row of the history."""
        _settle(meter.network, meter.inputs, min(meter.recipe.most_at_once, _MOST_SETTLED))
        rows = torch.arange(len(meter.inputs), device=meter.inputs.device)
        size = min(self.batch_size, meter.recipe.most_at_once)
        batches = rows.expand(self.members_each(), -1).split(size, dim=1)
        with torch.no_grad():
            total = sum(meter.loss(batch) * batch.shape[1] for batch in batches)
        terms = [
            self.alpha * float(total) / (len(rows) * self.members_each()),
            (1 - self.alpha) * problem.loss(precision),
            float(self._coupling(torch.from_numpy(free - precision))),
        ]
        return [sum(terms), *terms, int(np.count_nonzero(np.triu(precision, 1)))]

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.alpha == 1:
            raise InputError("alpha must be below 1, or nothing ties the matrix to the covariance.")

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        if self.readout != "mlp":
            return super()._build_network(seeds)
        n_biased = self.n_features_in_ if self.region_bias else None
        graph = graph_module(self.graph_)
        return HeadedVNN(graph, self.widths, self._layer_taps(), n_biased, seeds)


def history_table(rows: ArrayLike) -> pd.DataFrame:
    """A PNN's `history_`, from its rows of numbers."""
    table = pd.DataFrame(np.reshape(rows, (-1, len(_HISTORY))), columns=list(_HISTORY))
    return table.astype({"n_edges": int}).rename_axis("round")


class _GlassoSlope:
    """A stand-in for `PrecisionProblem.loss` that has its gradient, and never waits for the host.

    The log determinant's gradient is the inverse. After a step that takes an eigenvalue too near
    zero, the last sound inverse stands in, and pushes it back.
    """

    def __init__(
        self, problem: PrecisionProblem, to_device: Callable[[np.ndarray], Tensor]
    ) -> None:
        self.problem, self.to_device = problem, to_device
        self.covariance = to_device(problem.covariance)
        self.identity = to_device(np.eye(len(problem.covariance)))
        self.floor = 0.1 / len(problem.covariance)

    def start_at(self, matrix: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(matrix)
        safe = np.maximum(values + self.problem.epsilon, self.floor)
        self.inverse = self.to_device(vectors / safe @ vectors.T)

    def __call__(self, matrix: Tensor) -> Tensor:
        lifted = matrix.detach() + self.problem.epsilon * self.identity
        sound = torch.linalg.cholesky_ex(lifted - self.floor * self.identity).info == 0
        self.inverse = torch.where(sound, torch.linalg.inv_ex(lifted).inverse, self.inverse)
        edges = (matrix * (1 - self.identity)).abs().sum()
        return ((self.covariance - self.inverse) * matrix).sum() + self.problem.penalty * edges


def _settle(network: torch.nn.Module, inputs: Tensor, batch_size: int) -> None:
    if isinstance(network, HeadedVNN):
        network.settle(inputs, batch_size)
