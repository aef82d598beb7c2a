"""Fitting one regressor on several training sets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from neurovnn._messages import track
from neurovnn.models._ensemble import train_ensembles
from neurovnn.models._monotone import MonotoneVNNRegressor
from neurovnn.models._network import NetworkRegressor
from neurovnn.models._vnn import VNNRegressor


class TrainingSet(NamedTuple):
    """Scans, and for each its target and whatever else a regressor's `fit` may take."""

    scans: np.ndarray
    target: np.ndarray
    groups: np.ndarray | None = None
    sensitive: np.ndarray | None = None
    weights: np.ndarray | None = None


def fit_each(regressor: Any, sets: Sequence[TrainingSet]) -> list[Any]:
    """A fitted copy for each set. Nothing that one learns comes from another's scans."""
    copies = [clone(regressor, safe=False) for _ in sets]
    # A subclass with a `fit` of its own must get its call.
    kinds = VNNRegressor, MonotoneVNNRegressor
    if any(isinstance(regressor, kind) and type(regressor).fit is kind.fit for kind in kinds):
        plans = [
            copy._plan(copy._start_fit(each.scans, each.target, each.groups, each.weights))  # noqa: SLF001
            for copy, each in zip(copies, sets, strict=True)
        ]
        for copy, weights in zip(copies, train_ensembles(copies[0], plans), strict=True):
            copy.weights_ = weights
        return copies
    for copy, each in track(zip(copies, sets, strict=True), "Training on each fold", len(sets)):
        extra = {"groups": each.groups, "sensitive": each.sensitive}
        extra |= {} if each.weights is None else {"sample_weight": each.weights}
        taken = {name: value for name, value in extra.items() if has_fit_parameter(copy, name)}
        copy.fit(each.scans, each.target, **taken)
    return copies


def can_be_averaged(regressor: Any) -> bool:
    return isinstance(regressor, NetworkRegressor)
