"""The regressors by the names that ``--model`` and model files give them."""

from collections.abc import Callable
from typing import Any

from sklearn.base import BaseEstimator

from neurovnn._messages import check_choice
from neurovnn.models._fair import FairVNNRegressor
from neurovnn.models._monotone import MonotoneVNNRegressor
from neurovnn.models._pca import PCARegressor
from neurovnn.models._pnn import PNNRegressor
from neurovnn.models._robust import RobustVNNRegressor
from neurovnn.models._scattering import ScatteringRegressor
from neurovnn.models._settings import read_settings
from neurovnn.models._sparse import SparseVNNRegressor
from neurovnn.models._vnn import VNNRegressor

MODELS: dict[str, Callable[..., BaseEstimator]] = {
    "vnn": VNNRegressor,
    "published": VNNRegressor.published,
    "monotone": MonotoneVNNRegressor,
    "pnn": PNNRegressor,
    "sparse": SparseVNNRegressor,
    "fair": FairVNNRegressor,
    "robust": RobustVNNRegressor,
    "scattering": ScatteringRegressor,
    "pca": PCARegressor,
}


def make_regressor(name: str, settings: dict[str, Any]) -> BaseEstimator:
    """An unfitted regressor, from a choice of ``--model`` and settings as JSON values."""
    check_choice("The model", name, MODELS)
    regressor = MODELS[name]()
    known = regressor.get_params(deep=False)
    for key in settings:
        check_choice(f"A setting of {name}", key, known)
    return regressor.set_params(**read_settings(settings))


def class_name(regressor: object) -> str | None:
    """The name of the regressor's class in `MODELS`. A user's subclass has none."""
    return next((name for name, make in MODELS.items() if type(regressor) is make), None)
