"""What every network regressor does before and after training: scaling, and prediction."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurovnn.exceptions import InputError
from neurovnn.models._base import Data, ScanRegressor
from neurovnn.models._ensemble import Plan, Weights, train_ensembles
from neurovnn.models._mean import mean_of
from neurovnn.models._ridge import ridge_penalty
from neurovnn.models._target import TargetScale
from neurovnn.models._training import TrainingSettings
from neurovnn.nn import REGIONAL_WEIGHTS, VNN, JoinedVNN, resolve_device

# Values in one layer's output, for each chunk of scans.
_PREDICTION_VALUES = {"cpu": 2**19, "cuda": 2**25}


class NetworkRegressor(TrainingSettings, ScanRegressor):
    """Base of the regressors that run an ensemble of networks on a graph.

    A subclass defines `_estimate_graph` and `_build_network`, and may add to `_plan`. A fitted one
    holds no torch object, so it goes anywhere, whatever device it was trained on.
    """

    graph_: Any  # what `_build_network` needs
    weights_: Weights
    parts_: tuple[Self, ...]  # only in the result of `mean_of`
    _fitted_last = "weights_"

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
        chunks = self._contribution_chunks(self._new_scans(X))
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
        if parts := getattr(self, "parts_", ()):
            scales = [self._scales_of(each) for each in parts]
            return JoinedVNN([each.to_module() for each in parts], scales).cpu().eval()
        n_members = len(next(iter(self.weights_.values())))
        network = self._build_network(range(n_members)).cpu().double()
        network.load_state_dict({key: torch.tensor(each) for key, each in self.weights_.items()})
        return network.eval()

    def with_regions(self, scans: np.ndarray, carry: Callable[[], np.ndarray]) -> Self:
        """The published transfer: keep the taps; take z-scores and graph from other regions.

        `carry` gives the matrix (n_new_regions, n_regions) that averages the regions' own weights.
        It is called only if there are any.
        """
        if hasattr(self, "parts_"):
            return mean_of([part.with_regions(scans, carry) for part in self.parts_])
        other = copy.deepcopy(self)
        other._move_to(scans, carry)  # noqa: SLF001
        return other

    def _with_covariance(self, scans: np.ndarray) -> Self:
        if hasattr(self, "parts_"):
            return mean_of([part._with_covariance(scans) for part in self.parts_])  # noqa: SLF001
        return super()._with_covariance(scans)

    def _move_to(self, scans: np.ndarray, carry: Callable[[], np.ndarray]) -> None:
        self._replace_graph(self._fit_scaling(scans))
        self.__dict__.pop("feature_names_in_", None)
        self.n_features_in_ = scans.shape[1]
        for name in set(REGIONAL_WEIGHTS) & set(self.weights_):
            self.weights_[name] = self.weights_[name] @ carry().T

    def _replace_graph(self, scores: np.ndarray) -> None:
        if reason := self._why_graph_is_fixed():
            raise InputError(
                f"{type(self).__name__} cannot re-estimate its graph from other scans, as "
                f"with_covariance, check_stability and the published transfer do: {reason}. Fit a "
                "new model, or transfer by another method."
            )
        self.graph_ = self._estimate_graph(scores)

    def _why_graph_is_fixed(self) -> str | None:
        return None

    def _estimate_graph(self, scores: np.ndarray) -> Any:
        raise NotImplementedError

    def _build_network(self, seeds: Sequence[int]) -> VNN:
        """An untrained network on `graph_`, with one member for each seed."""
        raise NotImplementedError

    def _check_settings(self) -> None:
        super()._check_settings()
        self._check_taps()

    def _train(self, data: Data) -> None:
        (self.weights_,) = train_ensembles(self, [self._plan(data)])

    def _plan(self, data: Data) -> Plan:
        """All of a fit that comes before the training."""
        self.graph_ = self._estimate_graph(data.scores)
        spreading = 1 - getattr(self, "linear_share_", 0)  # A line needs a straight scale.
        self.target_scale_ = TargetScale.fit(data.target, self.target, spreading, data.weights)
        wanted = self.target_scale_.to_scores(data.target)
        recipe = self._recipe(len(wanted), partial(ridge_penalty, data.scores, wanted, data.people))
        self.epochs_, self.noise_ = recipe.epochs, recipe.noise
        inputs, targets, weights = map(self._on_device, (data.scores, wanted, data.weights))
        return Plan(self._build_network, inputs, targets, weights, recipe)

    def _on_device(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values.astype(np.float32)).to(resolve_device(self.device))

    def _scales_of(self, part: Self) -> dict[str, Any]:
        """What puts a part's network between this regressor's scales."""
        own, scale = part.target_scale_, self.target_scale_
        return {
            "gain": self.scale_ / part.scale_,
            "shift": (self.mean_ - part.mean_) / part.scale_,
            "knots": own.scores,
            "values": scale.to_scores(own.years),
            "slope": own.usual_slope() / scale.usual_slope(),
        }

    def _predict(self, scans: np.ndarray) -> np.ndarray:
        return np.concatenate([each.mean(axis=(0, 2)) for each in self._contribution_chunks(scans)])

    def _contribution_chunks(self, scans: np.ndarray) -> Iterator[np.ndarray]:
        if parts := getattr(self, "parts_", ()):
            by_part = [each._contribution_chunks(scans) for each in parts]  # noqa: SLF001
            yield from map(np.concatenate, zip(*by_part, strict=True))
            return
        device = resolve_device(self.device, scans.size)
        device = device if device.type == "cuda" else torch.device("cpu")  # MPS has no float64
        # In float64, so that a scan's result does not depend on the rounding of its neighbours'.
        network = self.to_module().to(device)
        scan_values = network.n_members * scans.shape[1] * max(self.widths)
        size = max(_PREDICTION_VALUES[device.type] // scan_values, 4)
        for start in range(0, len(scans), size):
            scores = torch.from_numpy(self._standardise(scans[start : start + size]))
            with torch.no_grad():
                outputs = network.contributions(scores.to(device))
            yield self.target_scale_.to_years(outputs.cpu().numpy())
