"""What a model is, in plain values."""

import copy
from typing import Any

from sklearn.base import BaseEstimator

from neurovnn.brainage._state import State
from neurovnn.models._registry import describe_settings


def summarise(state: State, settings: dict[str, Any]) -> dict[str, Any]:
    regressor = state.networks[0].regressor
    known = isinstance(regressor, BaseEstimator)
    return {
        "atlas": state.atlas.name,
        "n_regions": len(state.atlas),
        "regressor": type(regressor).__name__,
        "regressor_settings": describe_settings(regressor) if known else {},
        "settings": settings,
        "training": copy.deepcopy(state.training),
        "transfer": copy.deepcopy(state.transfer),
        "calibration": {name: site.n_people for name, site in state.sites.items()},
    }
