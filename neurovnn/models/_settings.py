"""An estimator's settings as JSON values, and back."""

from typing import Any

import sklearn.covariance
from sklearn.base import BaseEstimator


def describe_settings(estimator: BaseEstimator) -> dict[str, Any]:
    """Settings as JSON values, less the device, which belongs to the machine."""
    settings = estimator.get_params(deep=False)
    return {key: _to_json(value) for key, value in settings.items() if key != "device"}


def read_settings(described: dict[str, Any]) -> dict[str, Any]:
    """Turn the JSON values of `describe_settings` into a constructor's arguments."""
    return {key: _from_json(value) for key, value in described.items()}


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
