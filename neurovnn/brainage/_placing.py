"""The one judgement of each scan: what the model knows of its scanner, and what it may be given."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from neurovnn.brainage._coverage import FEWEST_TO_JUDGE, POOR_COVERAGE, decade_name
from neurovnn.brainage._folds import NO_FOLD, look_up, scan_keys
from neurovnn.brainage._parts import UNNAMED_SITE, Adaptation, Fitted, Site
from neurovnn.cohort import Cohort, is_among, kinds_of, stated_kinds

OK = "ok"
FEWEST_FOR_A_PIPELINE = 20
NO_VOLUMES = "the model reads volumes, and this scan has none: give them, or use thickness alone"
UNLIKE = (
    "the scan is unlike those that the model knows, at a site that it does not know: check the "
    f"segmentation, or calibrate on controls from there ({FEWEST_FOR_A_PIPELINE} if all are so)"
)
AGES_SHIFTED = (
    "no gaps: the published transfer took its controls for people of the training ages, which they "
    "were not. Calibrate the model, or transfer it by another method"
)
_UNLIKE_SITE = (
    "many of this site's controls are unlike the scans that the model knows, as another pipeline's "
    f"are: check the segmentation, or give {FEWEST_FOR_A_PIPELINE} or more controls from there"
)
_AGE_MARGIN = 0.1, 2.0, 5.0  # as a share of the training ages' span, and its limits in years


def site_names(people: pd.DataFrame) -> np.ndarray:
    if "site" not in people:
        return np.full(len(people), UNNAMED_SITE, dtype=object)
    return people["site"].astype(object).fillna(UNNAMED_SITE).map(str).to_numpy(dtype=object)


@dataclass(frozen=True)
class Places:
    """Masks have an entry for each scan."""

    sites: list[tuple[Site, np.ndarray]]
    """The calibration that scores each scan: for its own controls, one that left them out."""
    named: dict[str, np.ndarray]
    adaptations: list[tuple[Adaptation, np.ndarray]]
    calibrated: np.ndarray
    trained: np.ndarray
    """At a site of the training scans, with no calibration to take its place."""
    unknown: np.ndarray
    """Neither, so the scanner's spread counts."""
    foreign: np.ndarray
    """The name of a pipeline that the model cannot read, or empty."""


def place(fitted: Fitted, cohort: Cohort) -> Places:
    people = cohort.participants
    names, kinds = np.char.lower(site_names(people).astype(str)), kinds_of(people)
    training, scanners = fitted.provenance, fitted.scanners
    keys = cache(lambda: scan_keys(cohort))
    own = scanners.pipelines if scanners else stated_kinds(training.pipelines)

    def among(known: tuple[str, ...]) -> np.ndarray:
        return np.isin(kinds, [kind for kind in set(kinds) if is_among(kind, known)])

    sites, named = [], {}
    calibrated, is_foreign = np.zeros((2, len(people)), dtype=bool)
    for name, site in fitted.calibration.items():
        # Scans with no site are at the only calibrated one, unless the training scans had none.
        is_default = len(fitted.calibration) == 1 and bool(training.sites or not site.is_shrunk)
        rows = (names == name.lower()) | ((names == UNNAMED_SITE) & is_default)
        rows &= ~calibrated
        if site.is_shrunk:
            rows &= among(site.kinds or own)
        else:  # An older calibration takes every scan of its site, as it did when it was made.
            is_foreign |= rows & ~among(stated_kinds(site.pipelines))
        named[name] = rows
        calibrated |= rows
        variants = enumerate((site, *site.left_out), start=NO_FOLD)
        folds = NO_FOLD if site.members is None else look_up(site.members, keys())
        sites += [(each, part) for fold, each in variants if (part := rows & (folds == fold)).any()]
    adaptations = [(site.adaptation, rows) for site, rows in sites if site.adaptation]

    is_foreign |= ~calibrated & ~among(own)
    for site in fitted.calibration.values():  # Another site of a pipeline that the model has met.
        if site.adaptation and site.kinds and (rows := is_foreign & among(site.kinds)).any():
            adaptations.append((site.adaptation, rows))
            is_foreign &= ~rows
    is_listed = np.isin(names, [site.lower() for site in training.sites])
    is_listed |= (names == UNNAMED_SITE) & (len(training.sites) < 2)
    trained = is_listed & ~calibrated & among(own) & (not training.bundled)
    unknown = ~calibrated & ~trained
    foreign = np.where(is_foreign, np.char.partition(kinds, " ")[:, 0], "")
    return Places(sites, named, adaptations, calibrated, trained, unknown, foreign)


def why_no_age(
    fitted: Fitted, places: Places, sites: np.ndarray, outliers: np.ndarray, no_volumes: np.ndarray
) -> np.ndarray:
    """For each scan, why it is given no number at all, or empty. Older files withhold nothing."""
    reasons = np.full(len(outliers), "", dtype=object)
    if fitted.scanners is not None:
        reasons[outliers & places.unknown] = UNLIKE
        reasons[pd.Index(sites).isin(fitted.unlike_sites) & places.unknown] = _UNLIKE_SITE
        for name in set(places.foreign) - {""}:
            reasons[places.foreign == name] = (
                f"the model has not seen thickness as {name} measured it here: calibrate it on "
                f"{FEWEST_FOR_A_PIPELINE} or more controls from that pipeline"
            )
    reasons[no_volumes] = NO_VOLUMES
    return reasons


def why_no_gap(fitted: Fitted, ages: np.ndarray) -> np.ndarray:
    """The same for the gaps, maps and centiles, which need norms at the scan's age."""
    youngest, oldest = fitted.provenance.age_range
    margin = np.clip(_AGE_MARGIN[0] * (oldest - youngest), *_AGE_MARGIN[1:])
    is_beyond = (ages < youngest - min(margin, youngest / 4)) | (ages > oldest + margin)
    reason = f"no gaps at this age: the model knows controls of {youngest} to {oldest} years"
    return np.where(is_beyond & (fitted.scanners is not None), reason, "").astype(object)


def well_covered(fitted: Fitted, ages: np.ndarray, elsewhere: np.ndarray) -> np.ndarray:
    """Tell at which ages the intervals can be relied on.

    Training's coverage is that of the conformal intervals, which scans from `elsewhere` do not get.
    """
    trained, decades = fitted.provenance, [decade_name(age) for age in ages]
    judged = [row for row in trained.coverage if row.n_people >= FEWEST_TO_JUDGE]
    held = np.isin(decades, [row.level for row in judged if row.coverage >= POOR_COVERAGE])
    seen = (ages >= trained.age_range[0]) & (ages <= trained.age_range[1])
    return seen & np.isin(decades, [row.level for row in judged]) & (held | elsewhere)
