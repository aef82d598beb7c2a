"""A scored cohort as plain tables. No other module here looks inside a model."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
from statsmodels.stats.moment_helpers import cov2corr

from neurovnn._messages import counted
from neurovnn.brainage import Scores, known_gaps
from neurovnn.cohort import clusters
from neurovnn.stats._plan import Plan
from neurovnn.stats._values import groups_of, labels_of, with_persons_sex, without_codes


class ScoreTables:
    """Arrays have a row per scan. Regional ones lack the regions that have no values."""

    def __init__(self, scores: Scores, plan: Plan) -> None:
        self._scores, self._fitted, self.plan = scores, scores.fitted, plan
        self.people = without_codes(
            with_persons_sex(scores.cohort.participants), [*plan.scores, *plan.covariates]
        )
        self.groups, self._shown = groups_of(self.people), scores.shown
        self.ages, self.folds, self.atlas = scores.ages, scores.map_folds, scores.fitted.atlas
        self.markers, self.gaps = scores.markers, scores.gaps
        measured = pd.DataFrame(~np.isnan(scores.values), columns=scores.fitted.columns)
        self.measured = measured.loc[:, self._shown]
        calibration, named = scores.fitted.calibration, scores.places.named
        self._sites = [(calibration[name], rows) for name, rows in named.items() if rows.any()]
        # Who is at each site whose calibration has a slope with age, shape (n_scans, n_sites).
        sloped = [rows for site, rows in self._sites if site.gap_trend is not None]
        self.sloped_sites = np.array(sloped, dtype=bool).reshape(-1, len(self.ages)).T
        self.has_regions = scores.fitted.has_regions
        self.is_curved = scores.fitted.correction.is_curved
        # Before the maps, which then reuse this pass of the networks.
        self._members = self._member_contributions() if self.has_regions else np.empty(0)
        self.maps = {n: m.loc[:, self._shown[: m.shape[1]]] for n, m in scores.maps.items()}
        # An id that each scan shares with its copies under other ids, and one with relatives too.
        thickness = scores.cohort.thickness.to_numpy()
        self.same_person = clusters(self.people[["participant_id"]], thickness)
        self.families = clusters(self.people.assign(participant_id=self.same_person), np.empty(0))

    def _member_contributions(self) -> np.ndarray:
        if "per_member" in inspect.signature(self._fitted.regressor.contributions).parameters:
            return self._scores.member_contributions()
        return self._scores.departures[None]

    def residuals(self) -> Iterator[pd.DataFrame]:
        """Each member's contributions less its own prediction; all at once would fill memory."""
        return (self._residuals(np.asarray(member)) for member in self._members)

    @cached_property
    def mean_residuals(self) -> pd.DataFrame:
        return self._residuals(self._members.mean(axis=0))

    def _residuals(self, contributions: np.ndarray) -> pd.DataFrame:
        shown = self._fitted.route.from_home(contributions)[:, self._shown]
        return pd.DataFrame(shown - shown.mean(axis=1)[:, None], columns=self.measured.columns)

    def training_correlation(self) -> np.ndarray:
        return cov2corr(self._fitted.scans_as_read.covariance[np.ix_(self._shown, self._shown)])

    def uncalibrated_gaps(self) -> dict[str, np.ndarray]:
        plain = replace(self._fitted, calibration={})
        return Scores(plain, self._scores.cohort, self._scores.folds).gaps

    def calibration_note(self) -> str:
        if not (sites := [site for site, _ in self._sites]):
            return ""
        people = counted(sum(site.n_people for site in sites), "control")
        # A site's own controls are scored by variants of its calibration.
        is_own = any(all(used is not site for site in sites) for used, _ in self._scores.by_site())
        left_out = ", each scored by a calibration that left it out" * is_own
        return f"The model was calibrated at {counted(len(sites), 'site')} on {people}{left_out}."

    def calibration_error(self, marker: str, weights: np.ndarray) -> float:
        """The standard error that scanners add to `weights` @ the marker's values.

        It is what a site's controls leave unknown of its level and slope: with none, all of it.
        """
        if (gap := known_gaps().get(marker)) is None:
            return 0.0
        scanners, rows = self._fitted.scanners, self._scores.places.unknown
        ratio = np.nanmean(gap.ratio(scanners, self.ages)) if scanners else 0.0
        shares = pd.Series(weights[rows]).groupby(labels_of(self.people, "site")[rows]).sum()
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
