"""A scored cohort as plain tables. No other module here looks inside a model."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from neurovnn._messages import counted
from neurovnn.brainage import DESCRIBING, Scores, known_gaps
from neurovnn.cohort import clusters
from neurovnn.stats._values import holds_categories, without_codes


def with_persons_sex(people: pd.DataFrame) -> pd.DataFrame:
    """A sex that is given at only some of a person's visits holds at the others too."""
    if "sex" not in people:
        return people
    known = people["sex"].groupby(people["participant_id"].to_numpy()).transform("first")
    return people.assign(sex=people["sex"].where(people["sex"].notna(), known.to_numpy()))


class ScoreTables:
    """Arrays have a row per scan, and are computed when first asked for."""

    def __init__(self, scores: Scores, columns: Sequence[str] = ()) -> None:
        self._scores, self._fitted = scores, scores.fitted
        self.people = without_codes(with_persons_sex(scores.cohort.participants), columns)
        self.categories = {"sex", "site", *(c for c in columns if holds_categories(self.people[c]))}
        self.excluded = scores.cohort.excluded
        self.ages, self.folds, self.atlas = scores.ages, scores.map_folds, scores.fitted.atlas
        self.markers, self.gaps = scores.markers, scores.gaps
        self.shown, self.status = scores.shown, scores.status
        self.columns = pd.Index(scores.fitted.columns)
        self.measured = pd.DataFrame(~np.isnan(scores.values), columns=self.columns).loc[
            :, self.shown
        ]
        self._sites = [
            (self._fitted.calibration[n], rows) for n, rows in scores.places.named.items()
        ]
        self.has_regions = scores.fitted.has_regions
        self.is_curved = scores.fitted.correction.is_curved
        # Before the maps, which then reuse this pass of the networks.
        self._members = self._member_contributions() if self.has_regions else np.empty(0)
        self.simulated = scores.cohort.simulated or scores.fitted.provenance.simulated

    def table(self) -> pd.DataFrame:
        return self._scores.table().drop(columns=DESCRIBING, errors="ignore")

    @cached_property
    def same_person(self) -> np.ndarray:
        """An id that each scan shares with its copies under other ids."""
        return clusters(self.people[["participant_id"]], self._scores.cohort.thickness.to_numpy())

    @cached_property
    def families(self) -> np.ndarray:
        """An id that each scan shares with its person's relatives."""
        return clusters(self.people.assign(participant_id=self.same_person), np.empty(0))

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        """Without the regions that have no values, as are all the regional arrays here."""
        maps = self._scores.maps.items()
        return {name: each.loc[:, self.shown[: each.shape[1]]] for name, each in maps}

    def _member_contributions(self) -> np.ndarray:
        if "per_member" in inspect.signature(self._fitted.regressor.contributions).parameters:
            return self._scores.member_contributions()
        return self._scores.departures[None]

    def residuals(self) -> Iterator[pd.DataFrame]:
        """Each member's contributions less its own prediction; all at once would fill memory."""
        return (self._residuals(np.asarray(member)) for member in self._members)

    def mean_residuals(self) -> pd.DataFrame:
        return self._residuals(self._members.mean(axis=0))

    def _residuals(self, contributions: np.ndarray) -> pd.DataFrame:
        shown = self._fitted.route.from_home(contributions)[:, self.shown]
        return pd.DataFrame(
            shown - shown.mean(axis=1, keepdims=True), columns=self.measured.columns
        )

    def training_correlation(self) -> np.ndarray:
        covariance = self._fitted.scans_as_read.covariance[np.ix_(self.shown, self.shown)]
        spread = np.sqrt(covariance.diagonal())
        return covariance / np.outer(spread, spread)

    @cached_property
    def uncalibrated_gaps(self) -> dict[str, np.ndarray]:
        return Scores(
            replace(self._fitted, calibration={}), self._scores.cohort, self._scores.folds
        ).gaps

    @property
    def calibration_note(self) -> str:
        if not (sites := [site for site, rows in self._sites if rows.any()]):
            return ""
        people = counted(sum(site.n_people for site in sites), "control")
        # A site's own controls are scored by variants of its calibration.
        is_own = any(all(used is not site for site in sites) for used, _ in self._scores.by_site())
        left_out = ", each scored by a calibration that left it out" * is_own
        return f"The model was calibrated at {counted(len(sites), 'site')} on {people}{left_out}."

    @cached_property
    def sloped_sites(self) -> np.ndarray:
        """Who is at each site whose calibration has a slope with age, shape (n_scans, n_sites)."""
        masks = [rows for site, rows in self._sites if site.gap_trend is not None and rows.any()]
        return np.array(masks, dtype=bool).reshape(-1, len(self.ages)).T

    def calibration_error(self, marker: str, weights: np.ndarray) -> float:
        """The standard error that scanners add to `weights` @ the marker's values.

        It is what a site's controls leave unknown of its level and slope: with none, all of it.
        """
        if (gap := known_gaps().get(marker)) is None:
            return 0.0
        variance, scanners = 0.0, self._fitted.scanners
        ratio = np.nanmean(gap.ratio(scanners, self.ages)) if scanners else 0.0
        if (rows := self._scores.places.unknown).any():
            sites = (
                self.people["site"].to_numpy()[rows] if "site" in self.people else 0 * rows[rows]
            )
            shares = pd.Series(weights[rows]).groupby(sites, dropna=False).sum()
            variance = ratio * gap.sd(self._fitted) ** 2 * (shares @ shares)
        for site, rows in self._sites:
            rows, spread = rows & (weights != 0), gap.sd(self._fitted)
            if (trend := gap.site_trend(site)) is not None:
                spread *= trend.spreads[0]
                # The controls' ages are not saved, so take them to fill their range evenly.
                below, above = trend.centre - trend.youngest, trend.oldest - trend.centre
                years = np.clip(self.ages[rows], trend.youngest, trend.oldest) - trend.centre
                leverage = max(site.n_people * below * above / 3, 1)
                variance += (spread * weights[rows] @ years) ** 2 / leverage
            prior = 1 / ratio if site.is_shrunk else 0
            variance += (spread * weights[rows].sum()) ** 2 / (site.n_people + prior)
        return float(np.sqrt(variance))
