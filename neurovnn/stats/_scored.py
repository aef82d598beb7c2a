"""A scored cohort as plain tables. No other module here looks inside a model."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from neurovnn.brainage import DESCRIBING, MARKERS, Scores, known_gaps
from neurovnn.cohort import clusters


def with_persons_sex(people: pd.DataFrame) -> pd.DataFrame:
    """A sex that is given at only some of a person's visits holds at the others too."""
    if "sex" not in people:
        return people
    known = people["sex"].groupby(people["participant_id"].to_numpy()).transform("first")
    return people.assign(sex=people["sex"].where(people["sex"].notna(), known.to_numpy()))


def own_tables(
    question: str, markers: Iterable[str], answer: Callable[[str], pd.DataFrame]
) -> dict[str, pd.DataFrame]:
    """The answer for each of these markers that has tables of its own, under that table's name."""
    prefixes = {name: MARKERS[name].prefix for name in markers}
    return {each + question: answer(name) for name, each in prefixes.items() if each is not None}


class ScoreTables:
    """Arrays have a row per scan, and are computed when first asked for."""

    def __init__(self, scores: Scores) -> None:
        self._scores, self._fitted = scores, scores.fitted
        self.people = with_persons_sex(scores.cohort.participants)
        self.excluded = scores.cohort.excluded
        self.ages, self.folds, self.atlas = scores.ages, scores.map_folds, scores.fitted.atlas
        self.markers, self.gaps = scores.markers, scores.gaps
        self.shown, self.status = scores.shown, scores.status
        self._sites = [
            (self._fitted.calibration[n], rows) for n, rows in scores.places.named.items()
        ]
        self.has_regions = scores.fitted.has_regions
        self.is_curved = scores.fitted.correction.is_curved
        self.is_calibrated = bool(scores.calibrated.any())
        # Before the maps, which then reuse this pass of the networks.
        self._members = self._member_contributions() if self.has_regions else np.empty(0)
        self.simulated = scores.cohort.simulated or scores.fitted.provenance.simulated

    def table(self) -> pd.DataFrame:
        return self._scores.table().drop(columns=DESCRIBING, errors="ignore")

    @cached_property
    def related(self) -> np.ndarray:
        """An id that each scan shares with its person's relatives and copies."""
        return clusters(self.people, self._scores.cohort.thickness.to_numpy())

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        """Without the regions that have no values, as are all the regional arrays here."""
        return {name: each.loc[:, self.shown] for name, each in self._scores.maps.items()}

    def _member_contributions(self) -> np.ndarray:
        if "per_member" in inspect.signature(self._fitted.regressor.contributions).parameters:
            return self._scores.member_contributions()
        return self._scores.departures[None]

    def residuals(self) -> Iterator[np.ndarray]:
        """Each member's contributions less its own prediction; all at once would fill memory."""
        return map(self._residuals, self._members)

    def mean_residuals(self) -> np.ndarray:
        return self._residuals(self._members.mean(axis=0))

    def _residuals(self, contributions: np.ndarray) -> np.ndarray:
        shown = self._fitted.route.from_home(contributions)[:, self.shown]
        return shown - shown.mean(axis=1, keepdims=True)

    def training_correlation(self) -> np.ndarray:
        covariance = self._fitted.scans_as_read.covariance[np.ix_(self.shown, self.shown)]
        spread = np.sqrt(covariance.diagonal())
        return covariance / np.outer(spread, spread)

    @cached_property
    def uncalibrated_gaps(self) -> dict[str, np.ndarray]:
        return Scores(
            replace(self._fitted, calibration={}), self._scores.cohort, self._scores.folds
        ).gaps

    @cached_property
    def calibration_ages(self) -> np.ndarray:
        """The years that each site's calibration slope multiplies, shape (n_scans, n_sites)."""
        columns = [np.empty((len(self.ages), 0))]
        for site, rows in self._sites:
            if (trend := site.gap_trend) is not None and rows.any():
                years = np.clip(self.ages, trend.youngest, trend.oldest) - trend.centre
                columns.append(np.where(rows, years, 0)[:, None])
        return np.hstack(columns)

    def calibration_error(self, marker: str, weights: np.ndarray) -> float:
        """The standard error that calibration adds to `weights` @ the marker's values."""
        if (gap := known_gaps().get(marker)) is None:
            return 0.0
        variance = 0.0
        for site, rows in self._sites:
            rows, spread = rows & (weights != 0), gap.sd(self._fitted)
            if (trend := gap.site_trend(site)) is not None:
                spread *= trend.spreads[0]
                # The controls' ages are not saved, so take them to fill their range evenly.
                below, above = trend.centre - trend.youngest, trend.oldest - trend.centre
                years = np.clip(self.ages[rows], trend.youngest, trend.oldest) - trend.centre
                leverage = max(site.n_people * below * above / 3, 1)
                variance += (spread * weights[rows] @ years) ** 2 / leverage
            variance += (spread * weights[rows].sum()) ** 2 / site.n_people
        return float(np.sqrt(variance))
