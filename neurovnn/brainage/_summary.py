"""What a model is, in plain values."""

from typing import Any

from sklearn.base import BaseEstimator

from neurovnn.brainage._parts import Fitted
from neurovnn.brainage._route import Route
from neurovnn.brainage._schema import MOVE, PROVENANCE, SETTINGS
from neurovnn.models import describe_settings


def summarise(fitted: Fitted) -> dict[str, Any]:
    known = isinstance(fitted.regressor, BaseEstimator)
    return {
        "atlas": fitted.atlas.name,
        "n_regions": len(fitted.atlas),
        "regressor": type(fitted.regressor).__name__,
        "regressor_settings": describe_settings(fitted.regressor) if known else {},
        "settings": SETTINGS.write(fitted.settings),
        "training": PROVENANCE.write(fitted.provenance),
        "transfer": _transfer(fitted.route),
        "calibration": {name: site.n_people for name, site in fitted.calibration.items()},
        "atrophy": fitted.atrophy
        and {
            "regressor_settings": describe_settings(fitted.atrophy.networks[0].regressor),
            "gap_sd": fitted.atrophy.gap_sd,
        },
    }


def _transfer(route: Route) -> dict[str, Any] | None:
    """The last move, with as `after` a published one that came before it."""
    moves = [MOVE.write(move) for move in route.moves]
    return moves[-1] | {"after": moves[0]} if len(moves) > 1 else next(iter(moves), None)
