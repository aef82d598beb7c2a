"""The frozen parts of a fitted model. `_schema.py` says how each is saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from neurovnn.atlas import Atlas
from neurovnn.brainage._provenance import Provenance
from neurovnn.brainage._route import Route
from neurovnn.covariance import Gaussian
from neurovnn.normative import AgeTrend, Correction, Intervals, LocalTrend, Norms

UNNAMED_SITE = ""


@dataclass(frozen=True)
class Settings:
    """`BrainAgeModel`'s arguments as they were at the fit."""

    correction: str
    n_folds: int
    random_state: int | None
    atrophy: bool = False


@dataclass(frozen=True)
class Network:
    """A fitted regressor, and how its controls' contributions depart from their own mean.

    `pattern` (n_terms, n_regions) is in the correction's basis, and each row sums to zero. Every
    network has its own, since two networks can share out the same prediction quite differently.
    """

    regressor: Any
    pattern: np.ndarray


@dataclass(frozen=True)
class Scaling:
    """What the training scans look like, and how far from them a held-out control lies."""

    scans: Gaussian
    trend: AgeTrend
    usual_distance: float
    outlier_distance: float

    @property
    def learned(self) -> np.ndarray:
        """False for a region that the training scans lacked, or had one value in."""
        return np.ptp(self.trend.thickness, axis=0) > 1e-6

    def as_learned(self, scans: np.ndarray) -> np.ndarray:
        return np.where(self.learned, scans, self.scans.mean)


@dataclass(frozen=True)
class Atrophy:
    """The monotone networks, one for each age network, and the spread and norms of their gap.

    Here a network's `pattern` is the whole of what its controls show in each region.
    """

    networks: tuple[Network, ...]
    divisor: float
    gap_sd: float
    gap_norms: Norms


@dataclass(frozen=True)
class ModelNorms:
    """Norms of thickness, one for each age network, and of the corrected gap."""

    thickness: tuple[Norms, ...]
    gap: Norms


@dataclass(frozen=True)
class SiteAtrophy:
    """`offsets` come off scans on the networks' atlas, and `shifts` and `trend` off the gaps."""

    offsets: np.ndarray
    shifts: np.ndarray
    trend: LocalTrend


@dataclass(frozen=True)
class SiteNorms:
    """How a site's thickness departs from the norms, on the atlas that the model reads."""

    shifts: np.ndarray
    trend: LocalTrend


@dataclass(frozen=True)
class Site:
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
    gap_trend: LocalTrend | None = None
    atrophy: SiteAtrophy | None = None
    norms: SiteNorms | None = None
    pipelines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Fitted:
    """`networks` holds the one trained on all controls, then one per fold.

    They work on the atlas `route.home`, as do the other parts. A model of format 1 has neither
    `atrophy` nor `norms`.
    """

    settings: Settings
    route: Route
    networks: tuple[Network, ...]
    scaling: Scaling
    correction: Correction
    intervals: Intervals
    provenance: Provenance
    atrophy: Atrophy | None = None
    norms: ModelNorms | None = None
    calibration: Mapping[str, Site] = field(default_factory=dict)

    @property
    def atlas(self) -> Atlas:
        return self.route.atlas

    @property
    def regressor(self) -> Any:
        return self.networks[0].regressor

    @property
    def n_folds(self) -> int:
        return len(self.networks) - 1

    @property
    def has_regions(self) -> bool:
        return hasattr(self.regressor, "contributions")

    @property
    def why_no_regions(self) -> str | None:
        if self.has_regions:
            return None
        return (
            f"This {type(self.regressor).__name__} has no regional output, so it gives no "
            "contributions or regional gaps. VNNRegressor does."
        )

    @property
    def why_no_atrophy(self) -> str | None:
        if self.atrophy:
            return None
        cause = "was fitted with atrophy=False" if self.norms else "is from neurovnn 0.1"
        return f"This model {cause}, so it has no atrophy gap or map. Refit it to get them."

    @property
    def scans_as_read(self) -> Gaussian:
        """What usual scans look like on `atlas`."""
        return (self.route.bridge or self.scaling).scans

    def scorer(self, fold: int) -> Network:
        """A fold's network, or for -1 the main one, ready for scans from `to_home`."""
        network = self.networks[fold + 1]
        return Network(self.route.adapt(network.regressor), network.pattern)

    def to_home(self, thickness: np.ndarray) -> np.ndarray:
        """Fill in missing regions, and bring scans on `atlas` to the networks' own."""
        bridge = self.route.bridge
        scans = self.scaling.scans.fill(thickness) if bridge is None else bridge.read(thickness)
        return self.scaling.as_learned(scans)
