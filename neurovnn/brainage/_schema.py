"""The model file's schema: every key in it, beside the attribute that it holds.

The keys, on the left, are the format and never change. docs/model-file.md describes them.
"""

from typing import Any

import numpy as np

from neurovnn.atlas import BUNDLED, Atlas, bundled_atlas
from neurovnn.brainage._codecs import Codec, Field, listed, named, optional, record
from neurovnn.brainage._parts import Fitted, Network, Scaling, Settings, Site
from neurovnn.brainage._provenance import AgeHistogram, Coverage, Provenance
from neurovnn.brainage._route import Move, Route
from neurovnn.covariance import Gaussian
from neurovnn.models import export_regressor, import_regressor
from neurovnn.normative import AgeTrend, Correction, Intervals
from neurovnn.transfer import Bridge

FORMAT_VERSION = 1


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
_REGRESSOR = Codec(export_regressor, import_regressor)
_GAUSSIAN = record(Gaussian, mean="mean", covariance="covariance")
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
    Move, method="method", source="source", n_people=Field("n_people", left_out_if_none=True)
)
_ROUTE = record(
    Route,
    home=Field("home", _ATLAS),
    trained_bridges=Field("trained_bridges", listed(_BRIDGE)),
    bridge=Field("bridge", optional(_BRIDGE)),
    transfer=Field("last_move", optional(MOVE)),
    home_transfer=Field("home_move", optional(MOVE)),
)
_NETWORK = record(Network, regressor=Field("regressor", _REGRESSOR), pattern="pattern")
_SCALING = record(
    Scaling,
    scans=Field("scans", _GAUSSIAN),
    trend=Field("trend", record(AgeTrend, ages="ages", thickness="thickness")),
    usual_distance="usual_distance",
    outlier_distance="outlier_distance",
)
_CORRECTION = record(Correction, coefficients="coefficients", divisor="divisor")
_INTERVALS = record(
    Intervals, knots="knots", scales="scales", low="low", high="high", mean_error="mean_error"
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
    caveat=Field("caveat", left_out_if_none=True),
    credit=Field("credit", left_out_if_none=True),
    bundled=Field("bundled", left_out_if_none=True),
)
_SITE = record(
    Site,
    n_people="n_people",
    offsets="offsets",
    gap_shifts="gap_shifts",
    pattern_shifts="pattern_shifts",
    interval_shifts="interval_shifts",
    mean="mean",
    usual_distance="usual_distance",
)
SETTINGS = record(Settings, correction="correction", n_folds="n_folds", random_state="random_state")
_MODEL = record(
    Fitted,
    settings=Field("settings", SETTINGS),
    route=Field("route", _ROUTE, inline=True),
    networks=Field("networks", listed(_NETWORK)),
    scaling=Field("scaling", _SCALING, inline=True),
    correction=Field("correction", _CORRECTION),
    intervals=Field("intervals", _INTERVALS),
    training=Field("provenance", PROVENANCE),
    sites=Field("calibration", named(_SITE)),
)


def to_tree(fitted: Fitted) -> dict[str, Any]:
    state = _MODEL.write(fitted)
    return {"format_version": FORMAT_VERSION, "settings": state.pop("settings"), "state": state}


def from_tree(tree: dict[str, Any]) -> Fitted:
    return _MODEL.read(tree["state"] | {"settings": tree["settings"]})
