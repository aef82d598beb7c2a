"""A model's state to and from the tree that its file holds. docs/model-file.md has the format."""

from typing import Any

import numpy as np

from neurovnn.atlas import BUNDLED, Atlas, bundled_atlas
from neurovnn.brainage._state import Network, Site, State
from neurovnn.covariance import Gaussian
from neurovnn.models import export_regressor, import_regressor
from neurovnn.normative import AgeTrend, Correction, Intervals
from neurovnn.transfer import Bridge


def export_state(state: State) -> dict[str, Any]:
    return vars(state) | {
        "home": _export_atlas(state.home),
        "networks": [n._replace(regressor=export_regressor(n.regressor)) for n in state.networks],
        "trained_bridges": [_export_bridge(bridge) for bridge in state.trained_bridges],
        "bridge": None if state.bridge is None else _export_bridge(state.bridge),
        "sites": list(state.sites.items()),
    }


def import_state(saved: dict[str, Any]) -> State:
    networks = [Network(import_regressor(n["regressor"]), n["pattern"]) for n in saved["networks"]]
    rebuilt: dict[str, Any] = {
        "home": _import_atlas(saved["home"]),
        "networks": networks,
        "scans": Gaussian(**saved["scans"]),
        "trend": AgeTrend(**saved["trend"]),
        "correction": Correction(**saved["correction"]),
        "intervals": Intervals(**saved["intervals"]),
        "trained_bridges": [_import_bridge(bridge) for bridge in saved["trained_bridges"]],
        "bridge": None if saved["bridge"] is None else _import_bridge(saved["bridge"]),
        "sites": {name: Site(**site) for name, site in saved["sites"]},
    }
    return State(**(saved | rebuilt))


def _export_bridge(bridge: Bridge) -> dict[str, Any]:
    return bridge._asdict() | {"atlas": _export_atlas(bridge.atlas)}


def _import_bridge(saved: dict[str, Any]) -> Bridge:
    atlas, scans = _import_atlas(saved["atlas"]), Gaussian(**saved["scans"])
    return Bridge(**saved)._replace(atlas=atlas, scans=scans)


def _export_atlas(atlas: Atlas) -> dict[str, Any]:
    if atlas.name in BUNDLED and atlas == bundled_atlas(atlas.name):
        return {"name": atlas.name}
    labels = {"labels": atlas.labels, "fine_labels": atlas.fine_labels}
    packed = {key: None if each is None else each.astype(np.int16) for key, each in labels.items()}
    return {"name": atlas.name, "regions": atlas.regions} | packed


def _import_atlas(saved: dict[str, Any]) -> Atlas:
    if "regions" not in saved:
        return bundled_atlas(saved["name"])
    atlas = Atlas(saved["name"], saved["regions"], saved["labels"])
    if saved["fine_labels"] is not None:
        atlas.fine_labels = saved["fine_labels"].astype(np.int64)
    return atlas
