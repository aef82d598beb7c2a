"""What the graph regressors share: scaling, ensembles, devices, prediction and saved state."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from neurovnn._messages import check_count, track
from neurovnn.covariance import LowRank
from neurovnn.exceptions import InputError
from neurovnn.nn import REGIONAL_WEIGHTS, VNN, DenseGraph, Graph, LowRankGraph, resolve_device

Matrix = np.ndarray | LowRank

# Values in one layer's output. On a CPU, batching more than the cache holds only slows a step.
_TRAINING_VALUES = {"cpu": 2**18, "cuda": 2**26, "mps": 2**24}
_PREDICTION_VALUES = {"cpu": 2**19, "cuda": 2**25}


def graph_module(matrix: Matrix) -> Graph:
    if isinstance(matrix, LowRank):
        vectors, values = torch.tensor(matrix.vectors), torch.tensor(matrix.values)
        return LowRankGraph(vectors, values, matrix.remainder)
    return DenseGraph(torch.tensor(matrix))


def mean_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and standard deviations; a constant column keeps its scale."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)


def draw_seeds(random_state: int | np.random.RandomState | None, count: int) -> list[int]:
    if isinstance(random_state, np.random.RandomState):
        random_state = int(random_state.randint(2**31 - 1))
    elif random_state is not None:
        check_count("random_state", random_state, minimum=0)
    return np.random.SeedSequence(random_state).generate_state(count).tolist()


class GraphRegressor(RegressorMixin, BaseEstimator):
    """Base of the regressors that run a `VNN` on some matrix.

    A fitted one holds only NumPy arrays, so it goes anywhere, whatever device it was trained on.
    Subclasses check their settings, estimate the matrix, and build and train the network.
    """

    widths: Sequence[int]
    taps: int | Sequence[int]
    n_members: int
    device: str
    random_state: int | np.random.RandomState | None

    def _check_settings(self) -> None:
        if np.ndim(self.widths) != 1 or not len(self.widths):
            raise InputError(f"widths must list each layer's channels; got {self.widths!r}.")
        if np.ndim(self.taps) and np.shape(self.taps) != np.shape(self.widths):
            raise InputError(
                f"taps must be one number, or one for each of the {len(self.widths)} layers in "
                f"widths; got {self.taps!r}."
            )
        for width, n_taps in zip(self.widths, self._layer_taps(), strict=True):
            check_count("Each of widths", width)
            check_count("Each of taps", n_taps)
        check_count("n_members", self.n_members)

    def _estimate_graph(self, scores: np.ndarray) -> Matrix:
        """The matrix to filter with, from standardised scans."""
        raise NotImplementedError

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        raise NotImplementedError

    def _to_years(self, outputs: np.ndarray) -> np.ndarray:
        """Turn regional outputs (..., n_regions) into the target's units."""
        raise NotImplementedError

    def _layer_taps(self) -> list[int]:
        return np.broadcast_to(self.taps, len(self.widths)).tolist()

    def _start_fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Check everything, fit the scaling, and return the standardised scans and the target."""
        self._check_settings()
        resolve_device(self.device)
        scans, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        check_consistent_length(scans, groups)
        self.mean_, self.scale_ = mean_and_scale(scans)
        return self._standardise(scans), target.astype(float)

    def _standardise(self, scans: np.ndarray) -> np.ndarray:
        scores = scans - self.mean_
        scores /= self.scale_
        return scores

    def _on_device(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=resolve_device(self.device))

    def _member_groups(self, batch_size: int) -> Iterator[tuple[VNN, list[int]]]:
        """Yield new networks to train, with their seeds; afterwards `weights_` holds them all."""
        device = resolve_device(self.device)
        member_values = batch_size * self.n_features_in_ * max(self.widths)
        n_groups = -(-self.n_members // max(_TRAINING_VALUES[device.type] // member_values, 1))
        groups = np.array_split(draw_seeds(self.random_state, self.n_members), n_groups)
        trained = []
        for seeds in track(groups, "Training networks", n_groups):
            network = self._build_network(seeds.tolist()).to(device, torch.float32)
            yield network, seeds.tolist()
            trained.append(network.state_dict())
        weights = {key: torch.cat([each[key] for each in trained]).cpu() for key in trained[0]}
        if not all(values.isfinite().all() for values in weights.values()):
            raise InputError("Training diverged. Lower learning_rate, or use fewer taps.")
        self.weights_ = {key: values.numpy() for key, values in weights.items()}

    def to_module(self) -> VNN:
        """Return the trained ensemble as a new float64 torch module on the CPU.

        It takes scans standardised with `mean_` and `scale_`, and gives the target as the network
        learned it, before it is turned back into years.
        """
        check_is_fitted(self, "weights_")
        network = self._build_network(range(len(next(iter(self.weights_.values()))))).double()
        network.load_state_dict({key: torch.tensor(each) for key, each in self.weights_.items()})
        return network.eval()

    def _contribution_chunks(self, X: ArrayLike) -> Iterator[np.ndarray]:
        # In float64, so that a scan's result does not depend on the rounding of its neighbours'.
        network = self.to_module()
        scans = validate_data(self, X, dtype=np.float64, reset=False)
        device = resolve_device(self.device)
        device = device if device.type == "cuda" else torch.device("cpu")  # MPS has no float64
        network.to(device)
        scan_values = network.n_members * scans.shape[1] * max(self.widths)
        size = max(_PREDICTION_VALUES[device.type] // scan_values, 4)
        for start in range(0, len(scans), size):
            scores = torch.from_numpy(self._standardise(scans[start : start + size]))
            with torch.no_grad():
                outputs = network.contributions(scores.to(device))
            yield self._to_years(outputs.cpu().numpy())

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target of scans of shape (n_scans, n_regions)."""
        return np.concatenate([chunk.mean(axis=(0, 2)) for chunk in self._contribution_chunks(X)])

    def contributions(self, X: ArrayLike, per_member: bool = False) -> np.ndarray:
        """Return each region's output, in the target's units. A scan's mean is its prediction.

        The shape is (n_scans, n_regions), or (n_members, n_scans, n_regions) with `per_member`.
        """
        chunks = self._contribution_chunks(X)
        return np.concatenate([c if per_member else c.mean(axis=0) for c in chunks], axis=-2)

    def with_covariance(self, X: ArrayLike) -> Self:
        """Return a copy with the same weights and scaling, and the graph re-estimated from `X`."""
        check_is_fitted(self, "weights_")
        scans = validate_data(self, X, dtype=np.float64, reset=False, ensure_min_samples=2)
        other = copy.deepcopy(self)
        other.graph_ = other._estimate_graph(self._standardise(scans))
        return other

    def with_regions(self, scans: np.ndarray, carry: Callable[[], np.ndarray]) -> Self:
        """The published transfer: keep the taps; take z-scores and graph from other regions.

        `carry()` (n_new_regions, n_regions) averages the regions' own weights, if there are any.
        """
        other = copy.deepcopy(self)
        other.__dict__.pop("feature_names_in_", None)
        other.n_features_in_ = scans.shape[1]
        other.mean_, other.scale_ = mean_and_scale(scans)
        other.graph_ = other._estimate_graph(other._standardise(scans))
        for name in set(REGIONAL_WEIGHTS) & set(other.weights_):
            other.weights_[name] = other.weights_[name] @ carry().T
        return other

    def _get_state(self) -> dict[str, Any]:
        """What a model file keeps. Keys are part of the file format."""
        graph = self.graph_._asdict() if isinstance(self.graph_, LowRank) else self.graph_
        return {"mean": self.mean_, "scale": self.scale_, "graph": graph, "weights": self.weights_}

    def _set_state(self, state: dict[str, Any]) -> None:
        self.mean_, self.scale_, self.weights_ = state["mean"], state["scale"], state["weights"]
        graph = state["graph"]
        self.graph_: Matrix = LowRank(**graph) if isinstance(graph, dict) else graph
        self.n_features_in_: int = len(self.mean_)
