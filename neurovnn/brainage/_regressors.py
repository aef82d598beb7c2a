"""Choosing, fitting and running a regressor, which may be anyone's."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import has_fit_parameter

from neurovnn._messages import check_count
from neurovnn.exceptions import InputError
from neurovnn.models import (
    MonotoneVNNRegressor,
    NetworkRegressor,
    TrainingSet,
    VNNRegressor,
    fit_each,
)


def checked_regressor(regressor: Any, random_state: int | None) -> Any:
    """The regressor that was given, or for None the default one."""
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)
    if regressor is None:
        return VNNRegressor(random_state=random_state)
    if isinstance(regressor, type) or not hasattr(regressor, "predict"):
        raise InputError(
            f"regressor must be an estimator, such as VNNRegressor(); got {regressor!r}."
        )
    return regressor


def monotone_beside(regressor: Any, atrophy: Any, random_state: int | None) -> Any:
    """The regressor for the atrophy gap, on the main one's device; None if it is not wanted."""
    if isinstance(atrophy, MonotoneVNNRegressor):
        return atrophy
    if not isinstance(atrophy, bool | np.bool_):
        raise InputError(f"atrophy must be True, False or a MonotoneVNNRegressor; got {atrophy!r}.")
    device = regressor.device if isinstance(regressor, NetworkRegressor) else "auto"
    return MonotoneVNNRegressor(device=device, random_state=random_state) if atrophy else None


def training_set(
    regressor: Any, scans: np.ndarray, people: pd.DataFrame, groups: np.ndarray
) -> TrainingSet:
    """The scans, with whichever of the participants' columns the regressor takes."""
    sensitive = None
    if has_fit_parameter(regressor, "sensitive"):
        column = regressor.sensitive
        if column not in people or people[column].isna().any():
            raise InputError(
                f"{type(regressor).__name__} needs the participants column {column!r}, with a "
                "value for every control. Choose another with its `sensitive` setting."
            )
        sensitive = people[column].to_numpy()
    return TrainingSet(scans, people["age"].to_numpy(), groups, sensitive)


def fit_regressor(regressor: Any, scans: np.ndarray, people: pd.DataFrame) -> Any:
    ids = people["participant_id"].to_numpy()
    return fit_each(regressor, [training_set(regressor, scans, people, ids)])[0]


def predict_ages(regressor: Any, scans: np.ndarray) -> np.ndarray:
    return np.asarray(regressor.predict(scans), dtype=float).reshape(len(scans))


def regional_ages(regressor: Any, scans: np.ndarray) -> np.ndarray:
    """Contributions, whose mean is the prediction; that alone for a regressor that has none."""
    if hasattr(regressor, "contributions"):
        return regressor.contributions(scans)
    return np.broadcast_to(predict_ages(regressor, scans)[:, None], scans.shape)


def regional_departures(regressor: Any, scans: np.ndarray) -> np.ndarray:
    contributions = regional_ages(regressor, scans)
    return contributions - contributions.mean(axis=1, keepdims=True)
