"""An estimator's settings: their checks, and their JSON values."""

from collections.abc import Callable
from dataclasses import field, fields
from functools import partial
from typing import Any, get_args

import sklearn.covariance
from sklearn.base import BaseEstimator

from neurovnn._messages import check_choice, check_count, check_number


def checked(default: object, check: Callable[[str, Any], None]) -> Any:
    """A dataclass's field, whose name and value `check_fields` gives to `check`."""
    return field(default=default, metadata={"check": check})


def number(default: float | None, **limits: Any) -> Any:
    return checked(default, partial(check_number, **limits))


def count(default: int | None, minimum: int = 1) -> Any:
    return checked(default, partial(check_count, minimum=minimum))


def choice(default: object, *others: object) -> Any:
    return checked(default, partial(check_choice, choices=(default, *others)))


def check_fields(estimator: Any) -> None:
    """None passes wherever a field's type allows it."""
    for each in fields(estimator):
        value = getattr(estimator, each.name)
        if "check" in each.metadata and not (value is None and type(None) in get_args(each.type)):
            each.metadata["check"](each.name, value)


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
