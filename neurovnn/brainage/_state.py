"""Everything that a fitted model knows. Field names here are part of the model file's format."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from neurovnn.atlas import Atlas
from neurovnn.covariance import Gaussian
from neurovnn.normative import AgeTrend, Correction, Intervals
from neurovnn.transfer import AveragedOverDetail, Bridge

UNNAMED_SITE = ""


class Network(NamedTuple):
    """A fitted regressor, and how its controls' contributions depart from their own mean.

    `pattern` (n_terms, n_regions) is in the correction's basis, and each row sums to zero. Every
    network has its own, since two networks can share out the same prediction quite differently.
    """

    regressor: Any
    pattern: np.ndarray


class Site(NamedTuple):
    """One site's calibration, on the networks' own atlas. Shifts have a row per network.

    `mean` and `usual_distance` describe the site's controls on the atlas that the model reads.
    """

    n_people: int
    offsets: np.ndarray
    gap_shifts: np.ndarray
    pattern_shifts: np.ndarray
    interval_shifts: np.ndarray
    mean: np.ndarray
    usual_distance: float


@dataclass(frozen=True)
class State:
    """`networks` holds the one trained on all controls, then one per fold.

    They work on the atlas `home`, as do `scans`, `trend` and `sites`. A transferred model reads
    another atlas through `bridge`. `trained_bridges` are those that training scans came through.
    `transfer` records the last move, and `home_transfer` a published one that changed `home`.
    """

    home: Atlas
    networks: list[Network]
    scans: Gaussian
    trend: AgeTrend
    usual_distance: float
    outlier_distance: float
    correction: Correction
    intervals: Intervals
    training: dict[str, Any]
    trained_bridges: list[Bridge] = field(default_factory=list)
    bridge: Bridge | None = None
    transfer: dict[str, Any] | None = None
    home_transfer: dict[str, Any] | None = None
    sites: dict[str, Site] = field(default_factory=dict)

    @property
    def atlas(self) -> Atlas:
        return self.home if self.bridge is None else self.bridge.atlas

    @property
    def n_folds(self) -> int:
        return len(self.networks) - 1

    @property
    def has_regions(self) -> bool:
        return hasattr(self.networks[0].regressor, "contributions")

    def scorer(self, fold: int) -> Network:
        """A fold's network, or for -1 the main one, ready for scans from `to_home`."""
        network = self.networks[fold + 1]
        if self.bridge is None:
            return network
        return network._replace(regressor=AveragedOverDetail(network.regressor, self.bridge.detail))

    def to_home(self, thickness: np.ndarray) -> np.ndarray:
        """Fill in missing regions, and bring scans on `atlas` to the networks' own."""
        return self.scans.fill(thickness) if self.bridge is None else self.bridge.read(thickness)

    def from_home(self, regional: np.ndarray) -> np.ndarray:
        """Bring regional outputs (..., n_regions) to `atlas`, keeping their mean."""
        return regional if self.bridge is None else self.bridge.explain(regional)
