"""What a model file holds of each kind of regressor.

Every key and weight name here is part of the file format, and does not follow the code's names.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from neurovnn.covariance import LowRank
from neurovnn.exceptions import InputError
from neurovnn.models._pnn import history_table
from neurovnn.models._registry import MODELS, class_name
from neurovnn.models._settings import describe_settings, read_settings
from neurovnn.models._target import TargetScale

# N stands for the number of a layer.
_WEIGHT_NAMES = {
    "layers.N.taps",
    "layers.N.bias",
    "region_bias",
    "region_gain",
    "readout_weight",
    "readout_bias",
    # The PNN's readout="mlp"
    "norms.N.gain",
    "norms.N.bias",
    "norms.N.mean",
    "norms.N.variance",
    "head.weights.N",
    "head.biases.N",
}


class Field(NamedTuple):
    """A fitted attribute, and how it becomes plain values and arrays, and comes back."""

    attribute: str
    write: Callable[[Any], Any] = lambda value: value
    read: Callable[[Any], Any] = lambda saved: saved


def _write_graph(graph: np.ndarray | LowRank) -> Any:
    if isinstance(graph, LowRank):
        return {"vectors": graph.vectors, "values": graph.values, "remainder": graph.remainder}
    return graph


def _read_graph(saved: Any) -> np.ndarray | LowRank:
    if isinstance(saved, dict):
        return LowRank(saved["vectors"], saved["values"], saved["remainder"])
    return saved


def _known_weights(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    for name in weights:
        if re.sub(r"\d+", "N", name) not in _WEIGHT_NAMES:
            raise KeyError(f"The model file's format has no weight named {name!r}.")
    return dict(weights)


_SCALING = {"mean": Field("mean_"), "scale": Field("scale_")}
_NETWORK = _SCALING | {
    "graph": Field("graph_", _write_graph, _read_graph),
    "weights": Field("weights_", _known_weights, _known_weights),
    "epochs": Field("epochs_"),
    "noise": Field("noise_"),
    "target": Field(
        "target_scale_",
        write=lambda scale: {"years": scale.years, "scores": scale.scores},
        read=lambda saved: TargetScale(saved["years"], saved["scores"]),
    ),
}
_HISTORY = Field(
    "history_", write=lambda table: np.ascontiguousarray(table, dtype=float), read=history_table
)
_PATHS = Field(
    "paths_",
    write=lambda paths: [list(path) for path in paths],
    read=lambda saved: [tuple(path) for path in saved],
)
_LINEAR = _SCALING | {"intercept": Field("intercept_")}

# For each kind, which is its class's name in the registry: the file's keys and their attributes.
STATE: dict[str, dict[str, Field]] = {
    "vnn": _NETWORK,
    "pnn": _NETWORK | {"precision": Field("precision_"), "history": _HISTORY},
    "sparse": _NETWORK | {"mask_seed": Field("mask_seed_")},
    "fair": _NETWORK,
    "robust": _NETWORK | {"low_rank": Field("low_rank_"), "sparse": Field("sparse_")},
    "scattering": _LINEAR
    | {"covariance": Field("covariance_"), "paths": _PATHS, "coef": Field("feature_coef_")},
    "pca": _LINEAR | {"components": Field("components_"), "coef": Field("component_coef_")},
}


def export_regressor(regressor: BaseEstimator) -> dict[str, Any]:
    """A fitted regressor as a tree of JSON values and arrays."""
    kind = class_name(regressor)
    if kind is None:
        raise InputError(
            f"A model around {type(regressor).__name__} cannot be saved: model files hold no code, "
            "so only neurovnn's own regressors go in them."
        )
    fields = STATE[kind].items()
    state = {key: field.write(getattr(regressor, field.attribute)) for key, field in fields}
    return {"kind": kind, "settings": describe_settings(regressor), "state": state}


def import_regressor(saved: dict[str, Any]) -> BaseEstimator:
    """The fitted regressor that `export_regressor` described."""
    regressor = MODELS[saved["kind"]].cls(**read_settings(saved["settings"]))
    for key, field in STATE[saved["kind"]].items():
        setattr(regressor, field.attribute, field.read(saved["state"][key]))
    regressor.n_features_in_ = len(regressor.mean_)
    return regressor
