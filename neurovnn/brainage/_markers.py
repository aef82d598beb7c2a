"""The markers that groups are compared in. Statistics, figures and pages follow this list."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from neurovnn.brainage._atrophy import require_atrophy
from neurovnn.brainage._deviations import require_norms
from neurovnn.brainage._parts import Fitted, Scanners, Site
from neurovnn.normative import LocalTrend, Norms

if TYPE_CHECKING:
    from neurovnn.brainage._scoring import Scores

CORRECTED, ATROPHY, THICKNESS = "corrected_gap", "atrophy_gap", "mean_thickness"
HIPPOCAMPUS = "hippocampal_volume"


@dataclass(frozen=True)
class Gap:
    """What controls show in a marker that the model centres. `predict` gives it and its centile."""

    centile: str
    sd: Callable[[Fitted], float]
    norms: Callable[[Fitted], Norms]
    site_trend: Callable[[Site], LocalTrend | None]
    ratio: Callable[[Scanners, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class MarkerMap:
    """A marker by region. `name` is that of its table of scans, and `kind` what plots call it."""

    name: str
    kind: str
    label: str
    values: Callable[["Scores"], pd.DataFrame]
    meaning: str = ""
    shows_thinning: bool = True
    why_absent: Callable[[Fitted], str | None] = lambda _: None


@dataclass(frozen=True)
class Marker:
    """A number for each scan. `values` gives None where the model or the scans cannot.

    `direction` is the sign that atrophy gives it. Every marker has rows in the tables with a
    `marker` column. One with a `prefix` also has tables of its own, such as <prefix>contrasts.
    """

    name: str
    label: str
    values: Callable[["Scores"], np.ndarray | None]
    meaning: str
    colour: str
    symbol: str = "o"
    line: str = "-"
    unit: str = "years"
    digits: int = 2
    direction: int = 1
    prefix: str | None = None
    gap: Gap | None = None
    map: MarkerMap | None = None

    @property
    def words(self) -> str:
        """The label within a sentence."""
        return self.label[0].lower() + self.label[1:]

    @property
    def cmap(self) -> str:
        """The colours of its map, in which atrophy is red."""
        return "RdBu_r" if self.direction > 0 else "RdBu"


def _hippocampal_volume(scores: "Scores") -> np.ndarray | None:
    if scores.volumes is None:
        return None
    return scores.volumes.filter(like="Hippocampus").sum(axis=1).to_numpy() / 1000


# Tables keep this order. The last gap that a model gives leads a report.
_LIST = (
    Marker(
        CORRECTED,
        "Corrected gap",
        lambda scores: scores.corrected_gaps,
        "The corrected gap is predicted age less what controls of that age are given. It comes "
        "from the most accurate network, which can read thinning in some regions as youth.",
        colour="#0072b2",
        symbol="s",
        line="--",
        prefix="",
        gap=Gap(
            "gap_centile",
            sd=lambda fitted: fitted.provenance.corrected_gap_sd,
            norms=lambda fitted: require_norms(fitted).gap,
            site_trend=lambda site: site.gap_trend,
            ratio=Scanners.gap_ratio,
        ),
        map=MarkerMap(
            "regional_gaps",
            "contributions",
            "Regional gap",
            lambda scores: scores.regional_gaps(),
            "A regional gap is a region's contribution to predicted age, less what controls of "
            "that age show, in years. The mean over regions is the corrected gap. It is not a map "
            "of thinning: a model that weighs regions against each other can read thinning in one "
            "as youth, and show a change of overall thickness in regions that did not change.",
            shows_thinning=False,
            why_absent=lambda fitted: fitted.why_no_regions,
        ),
    ),
    Marker(
        ATROPHY,
        "Atrophy gap",
        lambda scores: scores.atrophy_gaps,
        "The atrophy gap comes from a network in which thinning can only add years.",
        colour="#d55e00",
        prefix="atrophy_",
        gap=Gap(
            "atrophy_centile",
            sd=lambda fitted: require_atrophy(fitted).gap_sd,
            norms=lambda fitted: require_atrophy(fitted).gap_norms,
            site_trend=lambda site: site.atrophy.trend if site.atrophy else None,
            ratio=Scanners.atrophy_ratio,
        ),
        map=MarkerMap(
            "regional_atrophy",
            "atrophy",
            "Regional atrophy",
            lambda scores: scores.regional_atrophy(),
            "The atrophy map is each region's own age estimate, less what controls of that age "
            "show, in years. Its mean over regions is the atrophy gap. Thinner cortex can only "
            "raise it.",
            why_absent=lambda fitted: fitted.why_no_atrophy,
        ),
    ),
    Marker(
        THICKNESS,
        "Mean thickness",
        lambda scores: scores.thickness.mean(axis=1).to_numpy(),
        "Mean thickness needs no network, and shows whether one adds anything.",
        colour="#777777",
        symbol="D",
        line=":",
        unit="mm",
        digits=3,
        direction=-1,
        map=MarkerMap("thickness", "thickness", "Thickness", lambda scores: scores.thickness),
    ),
    Marker(
        HIPPOCAMPUS,
        "Hippocampal volume",
        _hippocampal_volume,
        "Hippocampal volume is that of both sides, for a head of usual size. It needs no network.",
        colour="#009e73",
        symbol="^",
        line="-.",
        unit="mL",
        direction=-1,
    ),
)
MARKERS = {marker.name: marker for marker in _LIST}


def known_gaps() -> dict[str, Gap]:
    return {name: marker.gap for name, marker in MARKERS.items() if marker.gap}


def tabled_maps() -> dict[str, MarkerMap]:
    """The maps that have tables of their own, by their markers' names."""
    return {name: m.map for name, m in MARKERS.items() if m.map and m.prefix is not None}
