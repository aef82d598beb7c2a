"""What every network regressor does before and after training: scaling, and prediction."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from neurovnn.covariance import LowRank
from neurovnn.exceptions import InputError
from neurovnn.models._ensemble import CACHED_VALUES, Plan, Task, Weights, train_side_by_side
from neurovnn.models._ridge import ridge_penalty
from neurovnn.models._target import TargetScale
from neurovnn.models._training import Habits, TrainingSettings, choose_recipe
from neurovnn.nn import VNN, JoinedVNN, Rescaled, resolve_device

Matrix = np.ndarray | LowRank

# Values in one layer's output, for each chunk of scans.
_PREDICTION_VALUES = {"cpu": 2**19, "cuda": 2**25}


def mean_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and standard deviations; a constant column keeps its scale."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)


def relative_weights(weights: ArrayLike | None, scans: np.ndarray) -> np.ndarray | None:
    """Checked, and with a mean of 1."""
    if weights is None:
        return None
    values = np.asarray(weights, dtype=float)
    if values.shape != (len(scans),) or not (values.min() >= 0 and 0 < values.sum() < np.inf):
        raise InputError(
            f"sample_weight must be one finite number for each of the {len(scans)} scans, with "
            "none negative and not all zero."
        )
    return values / values.mean()


def fit_side_by_side(regressors: Sequence[Any], data: Sequence[tuple[Any, ...]]) -> None:
    """Fit regressors of the same settings, each on its own arguments for `_plan`."""
    plans = [each._plan(*own) for each, own in zip(regressors, data, strict=True)]  # noqa: SLF001
    trained = train_side_by_side(regressors[0], plans, regressors[0]._cached_values())  # noqa: SLF001
    for each, weights in zip(regressors, trained, strict=True):
        each.weights_ = weights


class NetworkRegressor(TrainingSettings, RegressorMixin, BaseEstimator):
    """Base of the regressors that run an ensemble of networks on a graph.

    A subclass defines `_build_network`, and a `fit` with these four steps::

        scores, target = self._start_fit(X, y, groups)
        self.graph_ = estimate_covariance(scores)
        task = self._plan_training(scores, target, groups)
        self.weights_ = train_ensemble(self, self._build_network, task)

    One that defines `_plan` can instead be fitted on several sets at once, by `fit_side_by_side`.
    A fitted one holds no torch object, so it goes anywhere, whatever device it was trained on.
    """

    graph_: Any  # what `_build_network` needs
    weights_: Weights
    n_features_in_: int
    parts_: tuple[Self, ...]  # only in the result of `mean_of`

    def set_params(self, **params: Any) -> Self:
        """Change settings. A new `device` also applies to a regressor that is already fitted.

        Parameters
        ----------
        **params
            Any of the constructor's arguments.

        Returns
        -------
        self
        """
        for part in getattr(self, "parts_", ()):
            part.set_params(device=params.get("device", self.device))
        return super().set_params(**params)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)

        Returns
        -------
        ndarray of shape (n_scans,)
        """
        return np.concatenate([chunk.mean(axis=(0, 2)) for chunk in self._contribution_chunks(X)])

    def contributions(self, X: ArrayLike, per_member: bool = False) -> np.ndarray:
        """Return each region's output, in the target's units. A scan's mean is its prediction.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        per_member : bool
            Give each member's outputs, in place of their mean.

        Returns
        -------
        ndarray of shape (n_scans, n_regions), or (n_members, n_scans, n_regions)
        """
        chunks = self._contribution_chunks(X)
        return np.concatenate([c if per_member else c.mean(axis=0) for c in chunks], axis=-2)

    def to_module(self) -> VNN:
        """Return the trained ensemble as a new float64 torch module on the CPU.

        Returns
        -------
        neurovnn.nn.VNN
            It takes scans standardised with `mean_` and `scale_`, and gives the target as the
            network learned it, before `target_scale_` turns it back into years.
        """
        check_is_fitted(self, "weights_")
        if hasattr(self, "parts_"):
            return JoinedVNN([self._rescaled(part) for part in self.parts_]).eval()
        n_members = len(next(iter(self.weights_.values())))
        network = self._build_network(range(n_members)).double()
        network.load_state_dict({key: torch.tensor(each) for key, each in self.weights_.items()})
        return network.eval()

    def _rescaled(self, part: Self) -> Rescaled:
        """A part's network, between this regressor's scales."""
        own, scale = part.target_scale_, self.target_scale_
        arrays = {
            "gain": self.scale_ / part.scale_,
            "shift": (self.mean_ - part.mean_) / part.scale_,
            "knots": own.scores,
            "values": scale.to_scores(own.years),
        }
        tensors = {name: torch.tensor(each) for name, each in arrays.items()}
        return Rescaled(part.to_module(), own.usual_slope() / scale.usual_slope(), **tensors)

    def _plan(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, weights: ArrayLike | None
    ) -> Plan:
        """For `fit_side_by_side`: all of a fit that comes before the training."""
        raise NotImplementedError

    def _cached_values(self) -> int:
        return CACHED_VALUES

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        """An untrained network on `graph_`, with one member for each seed."""
        raise NotImplementedError

    def _start_fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Check everything, fit the scaling, and return the standardised scans and the target."""
        self._check_settings()
        self.__dict__.pop("parts_", None)
        scans, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        check_consistent_length(scans, groups)
        self.mean_, self.scale_ = mean_and_scale(scans)
        return self._standardise(scans), target.astype(float)

    def _plan_training(
        self,
        scores: np.ndarray,
        target: np.ndarray,
        groups: ArrayLike | None,
        spreading: float = 1.0,
        weights: np.ndarray | None = None,
    ) -> Task:
        """Fit the target's scale, and settle what the settings leave to the data."""
        self.target_scale_ = TargetScale.fit(target, self.target, spreading, weights)
        wanted = self.target_scale_.to_scores(target)
        penalty = partial(ridge_penalty, scores, wanted, groups)
        recipe = choose_recipe(self, len(scores), penalty, self._habits())
        self.epochs_, self.noise_ = recipe.epochs, recipe.noise
        counted = None if weights is None else self._on_device(weights)
        return Task(self._on_device(scores), self._on_device(wanted), recipe, counted)

    def _habits(self) -> Habits:
        return Habits()

    def _standardise(self, scans: np.ndarray) -> np.ndarray:
        scores = scans - self.mean_
        scores /= self.scale_
        return scores

    def _on_device(self, values: np.ndarray) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.float32, device=resolve_device(self.device))

    def _contribution_chunks(self, X: ArrayLike) -> Iterator[np.ndarray]:
        if parts := getattr(self, "parts_", ()):
            for chunks in zip(*(part._contribution_chunks(X) for part in parts), strict=True):  # noqa: SLF001
                yield np.concatenate(chunks)
            return
        # In float64, so that a scan's result does not depend on the rounding of its neighbours'.
        network = self.to_module()
        scans = validate_data(self, X, dtype=np.float64, reset=False)
        device = resolve_device(self.device, scans.size)
        device = device if device.type == "cuda" else torch.device("cpu")  # MPS has no float64
        network.to(device)
        scan_values = network.n_members * scans.shape[1] * max(self.widths)
        size = max(_PREDICTION_VALUES[device.type] // scan_values, 4)
        for start in range(0, len(scans), size):
            scores = torch.from_numpy(self._standardise(scans[start : start + size]))
            with torch.no_grad():
                outputs = network.contributions(scores.to(device))
            yield self.target_scale_.to_years(outputs.cpu().numpy())
