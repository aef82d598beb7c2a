"""Fitting one regressor on several training sets, and the mean of the results as one regressor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from neurovnn._messages import track
from neurovnn.models._graphs import copy_with
from neurovnn.models._network import NetworkRegressor


class TrainingSet(NamedTuple):
    """Scans, and for each its target and whatever else a regressor's `fit` may take."""

    scans: np.ndarray
    target: np.ndarray
    groups: np.ndarray | None = None
    sensitive: np.ndarray | None = None


def fit_each(regressor: Any, sets: Sequence[TrainingSet]) -> list[Any]:
    """A fitted copy for each set. Nothing that one learns comes from another's scans."""
    fitted = []
    for each in track(sets, "Training on each fold", len(sets)):
        extra = {"groups": each.groups, "sensitive": each.sensitive}
        fitted.append(clone(regressor, safe=False))
        taken = {name: value for name, value in extra.items() if has_fit_parameter(regressor, name)}
        fitted[-1].fit(each.scans, each.target, **taken)
    return fitted


def can_be_averaged(regressor: Any) -> bool:
    return isinstance(regressor, NetworkRegressor)


def mean_of(regressors: Sequence[Any]) -> Any:
    """One regressor of the same class, whose members are all of theirs."""
    return copy_with(regressors[0], parts_=tuple(regressors))
