"""Argument checks and warnings, so that every message has the same form."""

import importlib
import inspect
import os
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from types import ModuleType

from neurovnn.exceptions import InputError, NeuroVNNWarning

PathLike = str | os.PathLike[str]

# A warning given while one of our context managers closes passes through contextlib.
_NOT_THE_CALLER = ("neurovnn", "contextlib")


def warn(message: str, category: type[NeuroVNNWarning]) -> None:
    """Warn, pointing at the first caller outside the package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _NOT_THE_CALLER:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


def some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if value not in list(choices):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")


def check_number(name: str, value: object, low: float = 0, high: float = float("inf")) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high or value == float("inf"):
        raise InputError(f"{name} must be a number from {low:g} to {high:g}; got {value!r}.")


def import_extra(module: str, feature: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f'{feature} needs {module}. In the neurovnn checkout, run: pip install ".[{extra}]"'
        ) from error
