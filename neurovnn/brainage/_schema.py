"""The model file's schema: every key in it, beside the attribute that it holds.

The keys, on the left, are the format and never change. docs/model-file.md describes them.
"""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from neurovnn.atlas import BUNDLED, Atlas, bundled_atlas
from neurovnn.brainage._codecs import PLAIN, Codec, Field, either, listed, named, optional, record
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


_LOW_RANK = record(LowRank, vectors="vectors", values="values", remainder="remainder")
_NEIGHBOURS = record(Neighbours, positions="positions", weights="weights")
_STANDARDISED: dict[str, str | Field] = {"mean": "mean_", "scale": "scale_"}
_TRAINED: dict[str, str | Field] = _STANDARDISED | {
    "graph": Field("graph_", either(LowRank, "vectors", _LOW_RANK, PLAIN)),
    "weights": Field("weights_", Codec(_known_weights, _known_weights)),
    "epochs": "epochs_",
    "noise": "noise_",
    "target": Field("target_scale_", record(TargetScale, years="years", scores="scores")),
}
_HISTORY = Codec(lambda table: np.ascontiguousarray(table, dtype=float), history_table)
_PATHS = Codec(lambda paths: paths, lambda saved: [tuple(path) for path in saved])
# A regressor's fitted attributes, by its class's name in the registry.
_STATES = {
    "vnn": record(
        dict,
        **_TRAINED,
        linear_share=Field("linear_share_", since=2),
        thinning=Field("thinning_", since=3),
    ),
    "monotone": record(dict, **_TRAINED | {"graph": Field("graph_", _NEIGHBOURS)}),
    "pnn": record(dict, **_TRAINED, precision="precision_", history=Field("history_", _HISTORY)),
    "sparse": record(dict, **_TRAINED, mask_seed="mask_seed_"),
    "fair": record(dict, **_TRAINED),
    "robust": record(dict, **_TRAINED, low_rank="low_rank_", sparse="sparse_"),
    "scattering": record(
        dict,
        **_STANDARDISED,
        covariance="covariance_",
        paths=Field("paths_", _PATHS),
        coef="feature_coef_",
        intercept="intercept_",
    ),
    "pca": record(
        dict,
        **_STANDARDISED,
        components="components_",
        coef="component_coef_",
        intercept="intercept_",
    ),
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
    if (
        kind == "vnn"
    ):  # Earlier formats lack some of these settings, and their networks these parts.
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
_COVARIANCE = either(Factors, "loadings", record(Factors, loadings="loadings", own="own"), PLAIN)
_GAUSSIAN = record(Gaussian, mean="mean", covariance=Field("matrix", _COVARIANCE))
_BRIDGE = record(
    Bridge,
    atlas=Field("atlas", _ATLAS),
    scans=Field("scans", _GAUSSIAN),
    weights="weights",
    offset="offset",
    shares="shares",
    detail="detail",
    usual_distance="usual_distance",
)
MOVE = record(
    Move,
    method="method",
    source="source",
    n_people=Field("n_people", left_out_if_none=True),
    shifts_ages=Field("shifts_ages", left_out_if_none=True),
)
_ROUTE = record(
    Route,
    home=Field("home", _ATLAS),
    trained_bridges=Field("trained_bridges", listed(_BRIDGE)),
    bridge=Field("bridge", optional(_BRIDGE)),
    transfer=Field("last_move", optional(MOVE)),
    home_transfer=Field("home_move", optional(MOVE)),
)
_NETWORK = record(
    Network,
    regressor=Field("regressor", REGRESSOR),
    pattern="pattern",
    sites=Field("sites", since=3),
)


def _read_networks(saved: list[Any]) -> tuple[Network, ...]:
    main, *folds = map(_NETWORK.read, saved)
    if main.regressor is None:
        main = replace(main, regressor=mean_of([each.regressor for each in folds]))
    return main, *folds


_NETWORKS = Codec(listed(_NETWORK).write, _read_networks)
_SCALING = record(
    Scaling,
    scans=Field("scans", _GAUSSIAN),
    trend=Field("trend", record(AgeTrend, ages="ages", thickness="thickness")),
    usual_distance="usual_distance",
    outlier_distance="outlier_distance",
)
_CORRECTION = record(
    Correction, coefficients="coefficients", divisor="divisor", knots=Field("knots", since=2)
)
_INTERVALS = record(
    Intervals,
    knots="knots",
    scales="scales",
    low="low",
    high="high",
    mean_error="mean_error",
    reach=Field("reach", optional(record(Reach, ages="ages", low="low", high="high")), since=2),
)
_HISTOGRAM = record(AgeHistogram, edges=Field("edges", listed()), counts=Field("counts", listed()))
_COVERAGE = record(
    Coverage,
    by="by",
    level="level",
    n_people="n_people",
    coverage="coverage",
    mean_width="mean_width",
)
PROVENANCE = record(
    Provenance,
    id="id",
    package_version="package_version",
    atlases=Field("atlases", listed()),
    simulated="simulated",
    n_scans="n_scans",
    n_people="n_people",
    sites=Field("sites", listed()),
    age_range=Field("age_range", listed()),
    age_histogram=Field("age_histogram", _HISTOGRAM),
    mae="mae",
    median_age_mae="median_age_mae",
    r="r",
    corrected_gap_sd="corrected_gap_sd",
    coverage=Field("coverage", listed(_COVERAGE)),
    pipelines=Field("pipelines", listed(), since=2),
    caveat=Field("caveat", left_out_if_none=True),
    credit=Field("credit", left_out_if_none=True),
    bundled=Field("bundled", left_out_if_none=True),
    site_median_mae=Field("site_median_mae", left_out_if_none=True),
    unseen_site_mae=Field("unseen_site_mae", left_out_if_none=True),
    folds_digest=Field("folds_digest", left_out_if_none=True),
)
_NORMS = record(
    Norms,
    knots="knots",
    sexes=Field("sexes", listed()),
    sites=Field("sites", listed()),
    mean="mean",
    log_spread="log_spread",
    between_sites="between_sites",
    shape="shape",
)
_MODEL_NORMS = record(
    ModelNorms, thickness=Field("thickness", listed(_NORMS)), gap=Field("gap", _NORMS)
)
_ATROPHY = record(
    Atrophy,
    networks=Field("networks", _NETWORKS),
    divisor="divisor",
    gap_sd="gap_sd",
    gap_norms=Field("gap_norms", _NORMS),
    reads_departures=Field("reads_departures", since=3),
)
_TREND = record(
    LocalTrend,
    slopes="slopes",
    spreads="spreads",
    centre="centre",
    youngest="youngest",
    oldest="oldest",
)
_SITE_ATROPHY = record(
    SiteAtrophy, offsets="offsets", shifts="shifts", trend=Field("trend", _TREND)
)
_SITE_NORMS = record(SiteNorms, shifts="shifts", trend=Field("trend", _TREND))
_ADAPTATION = record(
    Adaptation, scale="scale", offset="offset", outlier_distance="outlier_distance"
)
_BLEND = record(
    Blend, share="share", centre="centre", weights="weights", intercept="intercept", spread="spread"
)
_LEFT_OUT = listed(Codec(lambda site: _SITE.write(site), lambda saved: _SITE.read(saved)))
_SITE: Codec = record(
    Site,
    n_people="n_people",
    offsets="offsets",
    gap_shifts="gap_shifts",
    pattern_shifts="pattern_shifts",
    interval_shifts="interval_shifts",
    mean="mean",
    usual_distance="usual_distance",
    gap_trend=Field("gap_trend", optional(_TREND), since=2),
    atrophy=Field("atrophy", optional(_SITE_ATROPHY), since=2),
    norms=Field("norms", optional(_SITE_NORMS), since=2),
    pipelines=Field("pipelines", listed(), since=2),
    kinds=Field("kinds", listed(), since=3),
    shrunk=Field("is_shrunk", since=3),
    adaptation=Field("adaptation", optional(_ADAPTATION), since=3),
    blend=Field("blend", optional(_BLEND), since=3),
    left_out=Field("left_out", _LEFT_OUT, since=3),
    members=Field("members", since=3),
)
_SCANNERS = record(
    Scanners,
    pipelines=Field("pipelines", listed()),
    gap_norms=Field("gap_norms", _NORMS),
    ages="ages",
    gap_ratios="gap_ratios",
    atrophy_ratios="atrophy_ratios",
    regional_ratios="regional_ratios",
    outlier_distance="outlier_distance",
)
SETTINGS = record(
    Settings,
    correction="correction",
    n_folds="n_folds",
    random_state="random_state",
    atrophy=Field("atrophy", since=2),
    volumes=Field("volumes", since=3),
)
_MODEL = record(
    Fitted,
    settings=Field("settings", SETTINGS),
    route=Field("route", _ROUTE, inline=True),
    networks=Field("networks", _NETWORKS),
    scaling=Field("scaling", _SCALING, inline=True),
    correction=Field("correction", _CORRECTION),
    intervals=Field("intervals", _INTERVALS),
    training=Field("provenance", PROVENANCE),
    atrophy=Field("atrophy", optional(_ATROPHY), since=2),
    norms=Field("norms", optional(_MODEL_NORMS), since=2),
    sites=Field("calibration", named(_SITE)),
    centred_sites=Field("centred_sites", listed(), since=3),
    scanners=Field("scanners", optional(_SCANNERS), since=3),
    public_scans=Field("public_scans", since=3),
)


def to_tree(fitted: Fitted) -> dict[str, Any]:
    state = _MODEL.write(fitted)
    return {"format_version": FORMAT_VERSION, "settings": state.pop("settings"), "state": state}


def from_tree(tree: dict[str, Any]) -> Fitted:
    return _MODEL.read(tree["state"] | {"settings": tree["settings"]})
