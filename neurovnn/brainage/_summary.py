"""What a model is, in plain values."""

import copy
from typing import Any

from sklearn.base import BaseEstimator

from neurovnn.brainage._state import State
from neurovnn.models import describe_settings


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
        "transfer": _transfer(state),
        "calibration": {name: site.n_people for name, site in state.sites.items()},
    }


def _transfer(state: State) -> dict[str, Any] | None:
    """The last move, with as `after` a published one that came before it."""
    earlier = state.home_transfer
    if state.transfer is None or earlier in (None, state.transfer):
        return copy.deepcopy(state.transfer)
    return state.transfer | {"after": copy.deepcopy(earlier)}
