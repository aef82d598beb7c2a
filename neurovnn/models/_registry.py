"""The regressors by name: how to make each, and how to describe and cite it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from neurovnn._messages import check_choice
from neurovnn.models._fair import FairVNNRegressor
from neurovnn.models._layers import PUBLISHED_NETWORK
from neurovnn.models._methods import (
    Method,
    Text,
    fair_text,
    monotone_text,
    pca_text,
    pnn_text,
    robust_text,
    scattering_text,
    sparse_text,
    vnn_text,
)
from neurovnn.models._monotone import MonotoneVNNRegressor
from neurovnn.models._pca import PCARegressor
from neurovnn.models._pnn import PNNRegressor
from neurovnn.models._robust import RobustVNNRegressor
from neurovnn.models._scattering import ScatteringRegressor
from neurovnn.models._settings import read_settings
from neurovnn.models._sparse import SparseVNNRegressor
from neurovnn.models._vnn import VNNRegressor


class Entry(NamedTuple):
    """One choice of `--model`. `preset` makes it, if the class's defaults do not."""

    cls: type[BaseEstimator]
    text: Callable[[Any], Text]
    preset: Callable[[], BaseEstimator] | None = None


MODELS = {
    "vnn": Entry(VNNRegressor, vnn_text),
    "published": Entry(VNNRegressor, vnn_text, VNNRegressor.published),
    "monotone": Entry(MonotoneVNNRegressor, monotone_text),
    "pnn": Entry(PNNRegressor, pnn_text),
    "sparse": Entry(SparseVNNRegressor, sparse_text),
    "fair": Entry(FairVNNRegressor, fair_text),
    "robust": Entry(RobustVNNRegressor, robust_text),
    "scattering": Entry(ScatteringRegressor, scattering_text),
    "pca": Entry(PCARegressor, pca_text),
}


def make_regressor(name: str, settings: dict[str, Any]) -> BaseEstimator:
    """An unfitted regressor, from a choice of ``--model`` and settings as JSON values."""
    check_choice("The model", name, MODELS)
    regressor = (MODELS[name].preset or MODELS[name].cls)()
    known = regressor.get_params(deep=False)
    for key in settings:
        check_choice(f"A setting of {name}", key, known)
    return regressor.set_params(**read_settings(settings))


def class_name(regressor: object) -> str | None:
    """The name of the regressor's class in `MODELS`. A user's subclass has none."""
    return next((name for name, entry in MODELS.items() if type(regressor) is entry.cls), None)


def describe_method(regressor: object) -> Method:
    """Describe and cite a regressor, for a paper's Methods.

    Parameters
    ----------
    regressor : regressor
        One of neurovnn's or any other, fitted or not.

    Returns
    -------
    Method
        Its `sentence` completes "The regressor was ...", and `references` has each work cited.
        `name` is that for ``--model``, or None for a regressor that is not neurovnn's. It is
        "published" for a VNN with the published layers, however it is trained.

    Examples
    --------
    >>> describe_method(PNNRegressor("sample", region_bias=False)).sentence[:49]
    'a precision neural network (Cavallo et al., 2025)'
    >>> from sklearn.linear_model import Ridge
    >>> describe_method(Ridge())
    Method(name=None, sentence="scikit-learn's Ridge", references=())
    """
    name = class_name(regressor)
    if name is None:
        return _describe_foreign(regressor)
    if name == "vnn" and _has_published_layers(regressor):
        name = "published"
    sentence, *references = MODELS[name].text(regressor)
    return Method(name, sentence, tuple(references))


def _has_published_layers(vnn: object) -> bool:
    return all(np.array_equal(getattr(vnn, key), each) for key, each in PUBLISHED_NETWORK.items())


def _describe_foreign(regressor: object) -> Method:
    if isinstance(regressor, Pipeline):
        *earlier, last = (step for _, step in regressor.steps if step not in (None, "passthrough"))
        final = describe_method(last)
        before = " and ".join(type(step).__name__ for step in earlier)
        sentence = f"{final.sentence}, in a pipeline after {before}" if earlier else final.sentence
        return Method(None, sentence, final.references)
    cls = type(regressor)
    if cls.__module__.startswith("sklearn."):
        return Method(None, f"scikit-learn's {cls.__name__}")
    return Method(None, f"an estimator of class {cls.__name__}")
