"""What a model was trained on, and how it did. Counts and averages only: this is saved."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error

from neurovnn._version import __version__
from neurovnn.brainage._coverage import coverage_table
from neurovnn.cohort import Cohort, pipelines_of

_HISTOGRAM_STEP, _OLDEST_PERSON = 5, 122


@dataclass(frozen=True)
class AgeHistogram:
    edges: tuple[int, ...]
    counts: tuple[int, ...]

    @classmethod
    def of(cls, ages: np.ndarray) -> "AgeHistogram":
        first, last = (int(age // _HISTOGRAM_STEP) for age in (ages.min(), ages.max()))
        edges = np.arange(first, last + 2) * _HISTOGRAM_STEP
        return cls(tuple(edges.tolist()), tuple(np.histogram(ages, edges)[0].tolist()))

    @property
    def middles(self) -> np.ndarray:
        return np.add(self.edges[:-1], self.edges[1:]) / 2


@dataclass(frozen=True)
class Coverage:
    """A row of `coverage_table`."""

    by: str
    level: str
    n_people: int
    coverage: float
    mean_width: float


@dataclass(frozen=True)
class Provenance:
    """Accuracy and coverage are out of fold. `id` ties the model to its folds file.

    The bundled model is marked as such, and has a `caveat` and a `credit`.
    """

    id: str
    package_version: str
    atlases: tuple[str, ...]
    simulated: bool
    n_scans: int
    n_people: int
    sites: tuple[str, ...]
    age_range: tuple[int, int]
    age_histogram: AgeHistogram
    mae: float
    median_age_mae: float
    r: float
    corrected_gap_sd: float
    coverage: tuple[Coverage, ...]
    pipelines: tuple[str, ...] = ()
    caveat: str | None = None
    credit: str | None = None
    bundled: bool | None = None
    site_median_mae: float | None = None
    unseen_site_mae: float | None = None
    folds_digest: str | None = None

    @classmethod
    def of(cls, cohorts: Sequence[Cohort], out_of_fold: pd.DataFrame) -> "Provenance":
        ages, folds, predicted = (
            out_of_fold[name].to_numpy() for name in ("age", "fold", "predicted_age")
        )
        sites = out_of_fold["site"].dropna().unique() if "site" in out_of_fold else []
        coverage = coverage_table(out_of_fold.drop(columns="site", errors="ignore"))
        return cls(
            id="fit-" + hashlib.sha256(predicted.tobytes() + folds.tobytes()).hexdigest()[:12],
            package_version=__version__,
            atlases=tuple(dict.fromkeys(cohort.atlas.name for cohort in cohorts)),
            simulated=any(cohort.simulated for cohort in cohorts),
            n_scans=len(ages),
            n_people=int(out_of_fold["participant_id"].nunique()),
            sites=tuple(sorted(map(str, sites))),
            age_range=(int(np.floor(ages.min())), int(np.ceil(ages.max()))),
            age_histogram=AgeHistogram.of(ages),
            mae=float(mean_absolute_error(ages, predicted)),
            median_age_mae=float(mean_absolute_error(ages, median_guesses(ages, folds))),
            site_median_mae=_site_median_mae(out_of_fold) if len(sites) > 1 else None,
            r=float(np.corrcoef(predicted, ages)[0, 1]) if np.ptp(predicted) else 0.0,
            corrected_gap_sd=float(out_of_fold["corrected_gap"].std()),
            coverage=tuple(Coverage(*row) for row in coverage.itertuples(index=False)),
            pipelines=tuple(sorted({name for each in cohorts for name in pipelines_of(each)})),
        )

    @property
    def plausible_ages(self) -> np.ndarray:
        """The ages that an interval may reach: a little past the training controls'."""
        youngest, oldest = self.age_range
        margin = min(0.25 * (oldest - youngest), 15)
        return np.linspace(max(youngest - margin, youngest / 2), oldest + margin, 120)

    def trained_at(self, site: str) -> bool:
        return site.casefold() in {name.casefold() for name in self.sites}


def possible(predicted: np.ndarray, youngest: float) -> np.ndarray:
    """A network goes on in a straight line past its training ages, even to those nobody has."""
    youngest = np.floor(youngest)
    return predicted.clip(max(youngest / 2, min(youngest, 3)), _OLDEST_PERSON)


def median_guesses(ages: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """For each scan, the median age of the other folds."""
    return np.array([np.median(ages[folds != fold]) for fold in range(folds.max() + 1)])[folds]


def _site_median_mae(out_of_fold: pd.DataFrame) -> float:
    """The error of guessing the median age of the site's people in the other folds."""
    table = out_of_fold.reset_index(drop=True)
    guesses = pd.Series(median_guesses(table["age"].to_numpy(), table["fold"].to_numpy()))
    for fold, own in table.groupby("fold"):
        guesses.update(
            own["site"]
            .map(table[table["fold"] != fold].groupby("site")["age"].median())
            .astype(float)
        )
    return float(mean_absolute_error(table["age"], guesses))
