"""The regressors by name: for the command line, and for model files."""

from collections.abc import Callable
from typing import Any

import sklearn.covariance
from sklearn.base import BaseEstimator

from neurovnn._messages import check_choice
from neurovnn.exceptions import InputError
from neurovnn.models._fair import FairVNNRegressor
from neurovnn.models._pca import PCARegressor
from neurovnn.models._pnn import PNNRegressor
from neurovnn.models._robust import RobustVNNRegressor
from neurovnn.models._scattering import ScatteringRegressor
from neurovnn.models._sparse import SparseVNNRegressor
from neurovnn.models._vnn import VNNRegressor

# What `--model` offers.
FACTORIES: dict[str, Callable[[], BaseEstimator]] = {
    "vnn": VNNRegressor,
    "published": VNNRegressor.published,
    "pnn": PNNRegressor,
    "sparse": SparseVNNRegressor,
    "fair": FairVNNRegressor,
    "robust": RobustVNNRegressor,
    "scattering": ScatteringRegressor,
    "pca": PCARegressor,
}
# What a model file may hold. Each has `_get_state` and `_set_state`; the keys are in the format.
SAVED_CLASSES: dict[str, type[BaseEstimator]] = {
    "vnn": VNNRegressor,
    "pnn": PNNRegressor,
    "sparse": SparseVNNRegressor,
    "fair": FairVNNRegressor,
    "robust": RobustVNNRegressor,
    "scattering": ScatteringRegressor,
    "pca": PCARegressor,
}


def make_regressor(name: str, settings: dict[str, Any]) -> BaseEstimator:
    check_choice("The model", name, FACTORIES)
    regressor = FACTORIES[name]()
    known = regressor.get_params(deep=False)
    for key in settings:
        check_choice(f"A setting of {name}", key, known)
    return regressor.set_params(**{key: _from_json(value) for key, value in settings.items()})


def check_saveable(regressor: BaseEstimator) -> str:
    for kind, known in SAVED_CLASSES.items():
        if type(regressor) is known:
            return kind
    raise InputError(
        f"A model around {type(regressor).__name__} cannot be saved: model files hold no code, so "
        "only neurovnn's own regressors go in them."
    )


def describe_settings(estimator: BaseEstimator) -> dict[str, Any]:
    """Settings as JSON values, less the device, which belongs to the machine."""
    settings = estimator.get_params(deep=False)
    return {key: _to_json(value) for key, value in settings.items() if key != "device"}


def export_regressor(regressor: BaseEstimator) -> dict[str, Any]:
    return {
        "kind": check_saveable(regressor),
        "settings": describe_settings(regressor),
        "state": regressor._get_state(),
    }


def import_regressor(saved: dict[str, Any]) -> BaseEstimator:
    settings = {key: _from_json(value) for key, value in saved["settings"].items()}
    regressor = SAVED_CLASSES[saved["kind"]](**settings)
    regressor._set_state(saved["state"])
    return regressor


def _to_json(value: Any) -> Any:
    if isinstance(value, BaseEstimator):
        return {"estimator": type(value).__name__, "settings": describe_settings(value)}
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple | range):
        return [_to_json(item) for item in value]
    return value if isinstance(value, str | int | float) else None  # a random generator is dropped


def _from_json(value: Any) -> Any:
    if isinstance(value, dict) and "estimator" in value:
        known = getattr(sklearn.covariance, value["estimator"], None)
        if isinstance(known, type) and issubclass(known, BaseEstimator):
            return known(**value["settings"])
        return value["estimator"]  # The user's own class: the model predicts, but cannot refit.
    return tuple(value) if isinstance(value, list) else value
