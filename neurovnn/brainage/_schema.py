"""The model file's schema: every key in it, and the attribute that it holds.

The keys are the format and never change. docs/model-file.md describes them.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from neurovnn.atlas import BUNDLED, Atlas, bundled_atlas
from neurovnn.brainage._codecs import (
    UNLESS_NONE,
    Codec,
    array_or,
    held_in,
    listed,
    named,
    optional,
    record,
    since,
)
from neurovnn.brainage._parts import (
    Adaptation,
    Atrophy,
    Blend,
    Fitted,
    ModelNorms,
    Network,
    Scaling,
    Scanners,
    Settings,
    Site,
    SiteAtrophy,
    SiteNorms,
)
from neurovnn.brainage._provenance import AgeHistogram, Coverage, Provenance
from neurovnn.brainage._route import Move, Route
from neurovnn.covariance import Factors, Gaussian, LowRank, Neighbours
from neurovnn.exceptions import InputError
from neurovnn.models import (
    MODELS,
    PLAIN_VNN,
    TargetScale,
    class_name,
    describe_settings,
    history_table,
    mean_of,
    read_settings,
)
from neurovnn.normative import AgeTrend, Correction, Intervals, LocalTrend, Norms, Reach
from neurovnn.transfer import Bridge

FORMAT_VERSION = 3

_MEAN_OF_FOLDS = "mean of the folds"

# N stands for the number of a layer.
_WEIGHT_NAMES = {
    "layers.N.taps",
    "layers.N.bias",
    "region_bias",
    "region_gain",
    "readout_weight",
    "readout_bias",
    "region_slope",
    "pools.N.weight",
    "pools.N.centre",
    # The PNN's readout="mlp"
    "norms.N.gain",
    "norms.N.bias",
    "norms.N.mean",
    "norms.N.variance",
    "head.weights.N",
    "head.biases.N",
}


def _known_weights(weights: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    for name in weights:
        if re.sub(r"\d+", "N", name) not in _WEIGHT_NAMES:
            raise KeyError(f"The model file's format has no weight named {name!r}.")
    return dict(weights)


def _fitted(*plain: str, **others: Codec) -> Codec:
    """A regressor's state. A key stands for the attribute of its name with an underscore after."""
    fields = {key: held_in(f"{key}_") for key in ("mean", "scale", *plain)}
    return record(dict, **fields | others)


def _trained(*plain: str, **others: Codec) -> Codec:
    network = {
        "graph": held_in("graph_", array_or(LowRank)),
        "weights": held_in("weights_", Codec(_known_weights, _known_weights)),
        "target": held_in("target_scale_", record(TargetScale, "years", "scores")),
    }
    return _fitted("epochs", "noise", *plain, **network | others)


_HISTORY = Codec(lambda table: np.ascontiguousarray(table, dtype=float), history_table)
_PATHS = Codec(lambda paths: paths, lambda saved: [tuple(path) for path in saved])
# By each class's name in the registry.
_STATES = {
    "vnn": _trained(
        linear_share=since(2, held_in("linear_share_")), thinning=since(3, held_in("thinning_"))
    ),
    "monotone": _trained(graph=held_in("graph_", array_or(Neighbours))),
    "pnn": _trained("precision", history=held_in("history_", _HISTORY)),
    "sparse": _trained("mask_seed"),
    "fair": _trained(),
    "robust": _trained("low_rank", "sparse"),
    "scattering": _fitted(
        "covariance", "intercept", paths=held_in("paths_", _PATHS), coef=held_in("feature_coef_")
    ),
    "pca": _fitted("components", "intercept", coef=held_in("component_coef_")),
}


def _write_regressor(regressor: Any) -> dict[str, Any]:
    if hasattr(regressor, "parts_"):
        return {"kind": _MEAN_OF_FOLDS}
    kind = class_name(regressor)
    if kind is None:
        raise InputError(
            f"A model around {type(regressor).__name__} cannot be saved: model files hold no code, "
            "so only neurovnn's own regressors go in them."
        )
    state = _STATES[kind].write(regressor)
    return {"kind": kind, "settings": describe_settings(regressor), "state": state}


def _read_regressor(saved: dict[str, Any]) -> Any:
    if (kind := saved["kind"]) == _MEAN_OF_FOLDS:
        return None  # `_read_networks` makes it, once the folds are read.
    settings, state = read_settings(saved["settings"]), _STATES[kind].read(saved["state"])
    if kind == "vnn":  # Earlier formats lack some of these settings and parts.
        settings, state = PLAIN_VNN | settings, {"linear_share_": 0.0, "thinning_": 0.0} | state
    regressor = MODELS[kind](**settings)
    for attribute, value in state.items():
        setattr(regressor, attribute, value)
    regressor.n_features_in_ = len(regressor.mean_)
    return regressor


def _write_atlas(atlas: Atlas) -> dict[str, Any]:
    if atlas.name in BUNDLED and atlas == bundled_atlas(atlas.name):
        return {"name": atlas.name}
    labels = {"labels": atlas.labels, "fine_labels": atlas.fine_labels}
    packed = {key: None if each is None else each.astype(np.int16) for key, each in labels.items()}
    return {"name": atlas.name, "regions": atlas.regions} | packed


def _read_atlas(saved: dict[str, Any]) -> Atlas:
    if "regions" not in saved:
        return bundled_atlas(saved["name"])
    atlas = Atlas(saved["name"], saved["regions"], saved["labels"])
    if saved["fine_labels"] is not None:
        atlas.fine_labels = saved["fine_labels"].astype(np.int64)
    return atlas


_ATLAS = Codec(_write_atlas, _read_atlas)
REGRESSOR = Codec(_write_regressor, _read_regressor)
_GAUSSIAN = record(Gaussian, "mean", covariance=held_in("matrix", array_or(Factors)))
_BRIDGE = record(
    Bridge, "weights", "offset", "shares", "detail", "usual_distance", atlas=_ATLAS, scans=_GAUSSIAN
)
MOVE = record(Move, "method", "source", n_people=UNLESS_NONE, shifts_ages=UNLESS_NONE)
_ROUTE = record(
    Route,
    home=_ATLAS,
    trained_bridges=listed(_BRIDGE),
    bridge=optional(_BRIDGE),
    transfer=held_in("last_move", optional(MOVE)),
    home_transfer=held_in("home_move", optional(MOVE)),
)
_NETWORK = record(Network, "pattern", regressor=REGRESSOR, sites=since(3))


def _read_networks(saved: list[Any]) -> tuple[Network, ...]:
    main, *folds = map(_NETWORK.read, saved)
    if main.regressor is None:
        main = replace(main, regressor=mean_of([each.regressor for each in folds]))
    return main, *folds


_NETWORKS = Codec(listed(_NETWORK).write, _read_networks)
_AGE_TREND = record(AgeTrend, "ages", "thickness")
_SCALING = record(Scaling, "usual_distance", "outlier_distance", scans=_GAUSSIAN, trend=_AGE_TREND)
_REACH = since(2, optional(record(Reach, "ages", "low", "high")))
PROVENANCE = record(
    Provenance,
    *("id", "package_version", "simulated", "n_scans", "n_people"),
    *("mae", "median_age_mae", "r", "corrected_gap_sd"),
    atlases=listed(),
    sites=listed(),
    age_range=listed(),
    age_histogram=record(AgeHistogram, edges=listed(), counts=listed()),
    coverage=listed(record(Coverage, "by", "level", "n_people", "coverage", "mean_width")),
    pipelines=since(2, listed()),
    caveat=UNLESS_NONE,
    credit=UNLESS_NONE,
    bundled=UNLESS_NONE,
    site_median_mae=UNLESS_NONE,
    unseen_site_mae=UNLESS_NONE,
    folds_digest=UNLESS_NONE,
)
_NORMS = record(
    Norms, "knots", "mean", "log_spread", "between_sites", "shape", sexes=listed(), sites=listed()
)
_ATROPHY = record(
    Atrophy, "divisor", "gap_sd", networks=_NETWORKS, gap_norms=_NORMS, reads_departures=since(3)
)
_TREND = record(LocalTrend, "slopes", "spreads", "centre", "youngest", "oldest")
_LEFT_OUT = listed(Codec(lambda site: _SITE.write(site), lambda saved: _SITE.read(saved)))
_SITE: Codec = record(
    Site,
    *("n_people", "mean", "usual_distance"),
    *("offsets", "gap_shifts", "pattern_shifts", "interval_shifts"),
    gap_trend=since(2, optional(_TREND)),
    atrophy=since(2, optional(record(SiteAtrophy, "offsets", "shifts", trend=_TREND))),
    norms=since(2, optional(record(SiteNorms, "shifts", trend=_TREND))),
    pipelines=since(2, listed()),
    kinds=since(3, listed()),
    shrunk=since(3, held_in("is_shrunk")),
    adaptation=since(3, optional(record(Adaptation, "scale", "offset", "outlier_distance"))),
    blend=since(3, optional(record(Blend, "share", "centre", "weights", "intercept", "spread"))),
    left_out=since(3, _LEFT_OUT),
    members=since(3),
)
_SCANNERS = record(
    Scanners,
    *("ages", "gap_ratios", "atrophy_ratios", "regional_ratios", "outlier_distance"),
    pipelines=listed(),
    gap_norms=_NORMS,
)
SETTINGS = record(
    Settings, "correction", "n_folds", "random_state", atrophy=since(2), volumes=since(3)
)
_MODEL = record(
    Fitted,
    settings=SETTINGS,
    route=held_in("route", _ROUTE, inline=True),
    networks=_NETWORKS,
    scaling=held_in("scaling", _SCALING, inline=True),
    correction=record(Correction, "coefficients", "divisor", knots=since(2)),
    intervals=record(Intervals, "knots", "scales", "low", "high", "mean_error", reach=_REACH),
    training=held_in("provenance", PROVENANCE),
    atrophy=since(2, optional(_ATROPHY)),
    norms=since(2, optional(record(ModelNorms, thickness=listed(_NORMS), gap=_NORMS))),
    sites=held_in("calibration", named(_SITE)),
    centred_sites=since(3, listed()),
    scanners=since(3, optional(_SCANNERS)),
    public_scans=since(3),
)


def to_tree(fitted: Fitted) -> dict[str, Any]:
    state = _MODEL.write(fitted)
    return {"format_version": FORMAT_VERSION, "settings": state.pop("settings"), "state": state}


def from_tree(tree: dict[str, Any]) -> Fitted:
    return _MODEL.read(tree["state"] | {"settings": tree["settings"]})
