"""The frozen parts of a fitted model. `_schema.py` says how each is saved."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from neurovnn.atlas import Atlas
from neurovnn.brainage._provenance import Provenance
from neurovnn.brainage._route import Route
from neurovnn.cohort import Cohort, Measure, measures, node_weights, nodes
from neurovnn.covariance import Gaussian
from neurovnn.models import mean_of
from neurovnn.normative import (
    AgeBasis,
    AgeTrend,
    Correction,
    Covariates,
    Intervals,
    LocalTrend,
    Norms,
    SiteLevels,
)
from neurovnn.transfer import FoldsOverDetail

UNNAMED_SITE = ""


@dataclass(frozen=True)
class Settings:
    """`BrainAgeModel`'s arguments as they were at the fit."""

    correction: str
    n_folds: int
    random_state: int | None
    atrophy: bool = False
    volumes: bool = False


@dataclass(frozen=True)
class Network:
    """A fitted regressor, and how its controls' contributions depart from their own mean.

    `pattern` (n_terms, n_regions) is in the correction's basis, and each row sums to zero. Every
    network has its own, since two networks can share out the same prediction quite differently.
    `sites` (n_sites, n_regions) holds all that each of `Fitted.centred_sites` adds.
    """

    regressor: Any
    pattern: np.ndarray
    sites: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        regressor: Any,
        basis: AgeBasis,
        regional: np.ndarray,
        ages: np.ndarray,
        weights: np.ndarray,
        sites: SiteLevels,
    ) -> "Network":
        """From the controls' `regional` outputs."""
        # A polynomial's terms cancel, so only a spline's can be rounded for a smaller file.
        found = basis.fit(ages, regional, weights, sites)
        pattern = found[: basis.n_terms].astype(float if basis.knots is None else np.float32)
        return cls(regressor, pattern, found[basis.n_terms :].astype(np.float32))

    @classmethod
    def mean_of(cls, folds: Sequence["Network"]) -> "Network":
        regressors, *arrays = zip(*((n.regressor, n.pattern, n.sites) for n in folds), strict=True)
        return cls(mean_of(regressors), *(np.mean(each, axis=0) for each in arrays))

    def shifted(self, levels: np.ndarray) -> "Network":
        """With these levels of the sites' gaps added."""
        return replace(self, sites=(self.sites + levels[:, None]).astype(np.float32))

    def usual(self, age_terms: np.ndarray, at_sites: np.ndarray) -> np.ndarray:
        """What controls show, shape (n_scans, n_regions)."""
        usual = age_terms @ self.pattern
        return usual if self.sites is None else usual + at_sites @ self.sites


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
    reads_departures: bool = False
    """Whether the networks read scans less their norms. Those of format 2 read thickness."""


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
class Scanners:
    """What a scanner that the model does not know may do, given one of these `pipelines`.

    `gap_norms` are those within such a site. A ratio is the variance between scanners over that
    between the people at one. The gaps have one for each of `ages`.
    """

    pipelines: tuple[str, ...]
    gap_norms: Norms
    ages: np.ndarray
    gap_ratios: np.ndarray
    atrophy_ratios: np.ndarray
    regional_ratios: np.ndarray
    outlier_distance: float

    def gap_ratio(self, ages: np.ndarray) -> np.ndarray:
        return np.interp(ages, self.ages, self.gap_ratios)

    def atrophy_ratio(self, ages: np.ndarray) -> np.ndarray:
        return np.interp(ages, self.ages, self.atrophy_ratios)


@dataclass(frozen=True)
class Adaptation:
    """A rising line for each column, from another pipeline's values to the model's."""

    scale: np.ndarray
    offset: np.ndarray
    outlier_distance: float

    def apply(self, values: np.ndarray) -> np.ndarray:
        return values * self.scale + self.offset

    def undo(self, values: np.ndarray) -> np.ndarray:
        return (values - self.offset) / self.scale


@dataclass(frozen=True)
class Blend:
    """Ages from another pipeline: a `share` of the networks', and a ridge regression's rest.

    `spread` is the SD that the corrected gap is expected to have, at every age.
    """

    share: float
    centre: np.ndarray
    weights: np.ndarray
    intercept: float
    spread: float

    def regional(self, scans: np.ndarray) -> np.ndarray:
        """The regression's part, with its prediction as each row's mean."""
        return (scans - self.centre) * self.weights * scans.shape[1] + self.intercept


@dataclass(frozen=True)
class Site:
    """One site's calibration, on the networks' own atlas.

    `mean` and `usual_distance` describe the site's controls on the atlas that the model reads.
    `left_out` holds the same calibration without each fold of the controls, and `members` tells
    their scans' folds. Before format 3 none `is_shrunk`, and shifts have a row per network.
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
    kinds: tuple[str, ...] = ()
    is_shrunk: bool = False
    adaptation: Adaptation | None = None
    blend: Blend | None = None
    left_out: tuple["Site", ...] = ()
    members: np.ndarray | None = None


@dataclass(frozen=True)
class Fitted:
    """`networks` holds the main one, then one per fold.

    The main one is the folds' mean or, in older files and for other regressors, fitted on everyone.

    They work on the atlas `route.home`, as do the other parts. A model of format 1 has neither
    `atrophy` nor `norms`, and one of format 2 no `scanners`. Only the bundled model knows its
    `public_scans`.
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
    centred_sites: tuple[str, ...] = ()
    scanners: Scanners | None = None
    public_scans: np.ndarray | None = None
    unlike_sites: tuple[str, ...] = ()
    """Where the controls of one call showed another pipeline. It is never saved."""

    @property
    def measures(self) -> tuple[Measure, ...]:
        return measures(self.settings.volumes)

    @property
    def columns(self) -> list[str]:
        """The regions of `atlas`, and then any structures."""
        return [name for each in self.measures for name in each.columns(self.atlas)]

    @property
    def regional_ratios(self) -> np.ndarray:
        """The scanners' ratio in each of `columns`."""
        assert self.scanners is not None
        ratios, bridge = self.scanners.regional_ratios, self.route.bridge
        return ratios if bridge is None else bridge.shares @ ratios

    def nodes(self, cohort: Cohort) -> np.ndarray:
        return nodes(cohort, self.settings.volumes)

    def node_weights(self, atlas: Atlas | None = None) -> np.ndarray:
        return node_weights(self.measures, atlas or self.atlas)

    def usual_nodes(self, known: Covariates) -> np.ndarray:
        """What controls show, on the networks' atlas."""
        if self.norms is None:
            return self.scaling.trend.at(known.ages)
        return self.norms.thickness[0].expected(known)[0]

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

    @property
    def is_mean_of_folds(self) -> bool:
        return hasattr(self.regressor, "parts_")

    def usual(self, network: Network, known: Covariates) -> np.ndarray:
        at_sites = SiteLevels.of(known.sites, self.centred_sites).design
        return network.usual(self.correction.basis(known.ages), at_sites)

    def scorer(self, fold: int) -> Network:
        """A fold's network, or for -1 the main one, ready for scans from `to_home`."""
        network = self.networks[fold + 1]
        return replace(network, regressor=self.adapted(self.networks, fold))

    def adapted(self, networks: Sequence[Network], fold: int) -> Any:
        """That fold's regressor among `networks`, ready for scans that came over the bridge."""
        bridge = self.route.bridge
        if bridge is None or len(bridge.detail) == 1 or not self.is_mean_of_folds:
            return self.route.adapt(networks[fold + 1].regressor)
        folds = range(self.n_folds) if fold < 0 else [fold]
        by_fold = {each: networks[each + 1].regressor for each in folds}
        return FoldsOverDetail(by_fold, bridge.detail)

    def to_home(self, thickness: np.ndarray) -> np.ndarray:
        """Fill in missing regions, and bring scans on `atlas` to the networks' own."""
        bridge = self.route.bridge
        scans = self.scaling.scans.fill(thickness) if bridge is None else bridge.read(thickness)
        return self.scaling.as_learned(scans)
