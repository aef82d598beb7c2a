"""Running a cohort through a model's networks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.brainage._atrophy import local_gaps, monotone_scans, require_atrophy
from neurovnn.brainage._deviations import covariates_of, require_norms, thickness_norms
from neurovnn.brainage._folds import NO_FOLD
from neurovnn.brainage._markers import CORRECTED, MARKERS, known_gaps
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted, Network, Site
from neurovnn.brainage._regressors import predict_ages, regional_departures
from neurovnn.brainage._trust import well_covered, why_sites_are_new
from neurovnn.cohort import Cohort
from neurovnn.exceptions import InputError
from neurovnn.normative import Covariates, SiteLevels, standardised

DESCRIBING = ["group", "sex", "site", "session"]


def site_names(people: pd.DataFrame) -> np.ndarray:
    if "site" not in people:
        return np.full(len(people), UNNAMED_SITE, dtype=object)
    return people["site"].astype(object).fillna(UNNAMED_SITE).map(str).to_numpy(dtype=object)


def _match_sites(fitted: Fitted, people: pd.DataFrame) -> np.ndarray:
    """Each scan's position in `fitted.calibration`, or -1 where no calibration applies."""
    names, known = site_names(people), list(fitted.calibration)
    positions = {name.casefold(): position for position, name in enumerate(known)}
    found = np.array([positions.get(name.casefold(), -1) for name in names])
    if len(known) == 1:
        found[(names == UNNAMED_SITE) | (known == [UNNAMED_SITE])] = 0
    elif known and (found < 0).any():
        unknown = sorted(set(names[found < 0]) - {UNNAMED_SITE})
        fault = (
            f"not to {some(unknown)}. Calibrate it on controls from there, or leave those scans out"
            if unknown
            else f"and no site is given for {some(people.index[found < 0])}. Add a site column, "
            "or give --site"
        )
        raise InputError(f"The model is calibrated to the sites {some(known, 10)}, {fault}.")
    return found


class Scores:
    """A cohort on the model's atlas, as the model sees it. Results are computed when asked for.

    `folds` names, for each scan, the fold whose network scores it. By default, and where it is
    NO_FOLD, the main network does. `map_folds` may name others for the regional gaps. Only the
    regions marked in `shown` have values: those that some scan has, and that the model learned.
    """

    def __init__(
        self,
        fitted: Fitted,
        cohort: Cohort,
        folds: np.ndarray | None = None,
        map_folds: np.ndarray | None = None,
    ) -> None:
        self.fitted, self.cohort = fitted, cohort
        self.folds = np.full(len(cohort), NO_FOLD) if folds is None else folds
        self.map_folds = self.folds if map_folds is None else map_folds
        self.ages = cohort.participants["age"].to_numpy(dtype=float)
        self._sites = _match_sites(fitted, cohort.participants)
        self.calibrated = self._sites >= 0
        self._learned = fitted.scaling.learned if fitted.route.bridge is None else True
        self.shown = cohort.thickness.notna().any().to_numpy() & self._learned
        self.scans = np.array(fitted.to_home(cohort.thickness.to_numpy(dtype=float)), order="C")
        for site, rows in self.by_site():
            self.scans[rows] -= site.offsets

    @cached_property
    def predicted(self) -> np.ndarray:
        predicted = np.empty(len(self.scans))
        for network, rows in self._by_network():
            predicted[rows] = predict_ages(network.regressor, self.scans[rows])
        return predicted

    @cached_property
    def corrected_gaps(self) -> np.ndarray:
        correction = self.fitted.correction
        gaps = (self.predicted - correction.expected(self.ages)) / correction.divisor
        at_sites = SiteLevels.of(self._uncalibrated.sites, self.fitted.centred_sites).design
        for network, rows in self._by_network():
            if network.sites is not None:
                gaps[rows] -= (
                    at_sites[rows] @ network.sites.mean(axis=1, dtype=float) / correction.divisor
                )
        for site, rows in self.by_site():
            gaps[rows] -= site.gap_shifts[self.folds[rows] + 1] / correction.divisor
            if site.gap_trend is not None:
                gaps[rows] -= site.gap_trend.at(self.ages[rows])[:, 0]
        return gaps

    @property
    def atrophy_gaps(self) -> np.ndarray | None:
        return self._local_gaps.mean(axis=1) if self.fitted.atrophy else None

    @cached_property
    def thickness(self) -> pd.DataFrame:
        """In mm, with missing regions filled in."""
        return self._frame(self.fitted.scans_as_read.fill(self.cohort.thickness.to_numpy()))

    @cached_property
    def markers(self) -> dict[str, np.ndarray]:
        """The markers that this model gives for these scans, by name."""
        return self._values(MARKERS)

    @cached_property
    def gaps(self) -> dict[str, np.ndarray]:
        return self._values(known_gaps())

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        """Scans × regions, by the name of each marker whose map this model gives."""
        return {
            name: marker.map.values(self)
            for name, marker in MARKERS.items()
            if marker.map and not marker.map.why_absent(self.fitted)
        }

    @cached_property
    def outliers(self) -> np.ndarray:
        fitted, bridge = self.fitted, self.fitted.route.bridge
        far = fitted.scaling.scans.distance(self.scans) > fitted.scaling.outlier_distance
        if bridge is None:
            return far
        # A bridge smooths a scan's oddities away, so look at it before the bridge too.
        scans = bridge.scans.fill(self.cohort.thickness.to_numpy(dtype=float))
        ratios = bridge.scans.distance(scans) / bridge.usual_distance
        for site, rows in self.by_site():
            local = bridge.scans._replace(mean=site.mean)
            ratios[rows] = local.distance(scans[rows]) / site.usual_distance
        return far | (ratios > fitted.scaling.outlier_distance / fitted.scaling.usual_distance)

    def table(self) -> pd.DataFrame:
        shifts, widen = np.zeros((2, len(self.scans))), np.ones(len(self.scans))
        for site, rows in self.by_site():
            # One shift suits people of the controls' ages, the other those of the training set's.
            networks = self.folds[rows] + 1
            shifts[:, rows] = site.interval_shifts[networks], -site.gap_shifts[networks]
            widen[rows] = np.sqrt(1 + 1 / site.n_people)  # The site's centre is an estimate too.
            if site.gap_trend is not None:
                widen[rows] = np.maximum(widen[rows], site.gap_trend.spreads[0])
        lower, upper = self.fitted.intervals.around(self.predicted, shifts, widen)
        people, gaps = self.cohort.participants, dict.fromkeys(known_gaps(), np.nan) | self.gaps
        return people[["participant_id", "age"]].assign(
            predicted_age=self.predicted,
            lower=lower.min(axis=0),
            upper=upper.max(axis=0),
            gap=self.predicted - self.ages,
            corrected_gap=gaps.pop(CORRECTED),
            n_imputed=(self.cohort.thickness.isna().to_numpy() & self._learned).sum(axis=1),
            calibrated=self.calibrated,
            status="ok",
            outlier=self.outliers,
            **gaps,
            **{gap.centile: self._centiles(name) for name, gap in known_gaps().items()},
            **people.filter(DESCRIBING).dropna(axis=1, how="all"),
            interval_trusted=self._trusted(),
        )

    def regional_atrophy(self) -> pd.DataFrame:
        return self._shared_out(self._local_gaps)

    def deviations(self) -> pd.DataFrame:
        require_norms(self.fitted).thickness[0].warn_of_unknown_sexes(self._known)
        mean, spread = (each.to_numpy() for each in self.thickness_norm())
        return self._frame(standardised(self.cohort.thickness.to_numpy(), mean, spread))

    def thickness_norm(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The mean and the SD of thickness in controls of each scan's age, sex and site."""
        known = self._known
        mean, spread = np.empty((2, *self.cohort.thickness.shape))
        for fold in np.unique(self.folds):
            norms, scored = thickness_norms(self.fitted, fold), self.folds == fold
            for chosen, rows in (
                (norms, ~self.calibrated),
                (norms.for_one_site(), self.calibrated),
            ):
                mean[scored & rows], spread[scored & rows] = chosen.expected(
                    known.take(scored & rows)
                )
        for site, rows in self.by_site():
            assert site.norms is not None
            mean[rows] += site.norms.shifts[self.folds[rows] + 1] + site.norms.trend.at(
                self.ages[rows]
            )
            spread[rows] *= site.norms.trend.spreads
        return self._frame(mean), self._frame(spread)

    def centile_curves(
        self, gap: str, scan: int, ages: np.ndarray, centiles: Sequence[float]
    ) -> np.ndarray:
        """A gap's chart, shape (n_ages, n_centiles), at the site of the scan in that position."""
        norms = known_gaps()[gap].norms(self.fitted)
        mean, spread = self._gap_norm(gap, ages, np.full(len(ages), scan))
        return mean[:, None] + spread[:, None] * norms.to_z_scores(centiles)

    def contributions(self) -> pd.DataFrame:
        return self._regional(self.departures + self.predicted[:, None])

    def regional_gaps(self) -> pd.DataFrame:
        departures, correction = self.departures.copy(), self.fitted.correction
        for network, rows in self._by_network(self.map_folds):
            departures[rows] -= self.fitted.usual(network, self._uncalibrated.take(rows))
        for site, rows in self.by_site():
            departures[rows] -= site.pattern_shifts[self.map_folds[rows] + 1]
        departures -= departures.mean(axis=1, keepdims=True)  # Patterns are rounded.
        return self._regional(departures / correction.divisor + self.corrected_gaps[:, None])

    def member_contributions(self) -> np.ndarray:
        """Shape (n_members, n_scans, n_regions), on the networks' own atlas.

        A member is another network in each fold. The regional gaps then need no pass of their own.
        """
        self._check_regional()
        members = np.empty(0)
        for network, rows in self._by_network(self.map_folds):
            part = network.regressor.contributions(self.scans[rows], per_member=True)
            members = members if members.size else np.empty((len(part), *self.scans.shape))
            members[:, rows] = part
        mean = members.mean(axis=0)
        self.departures = mean - mean.mean(axis=1, keepdims=True)
        return members

    @cached_property
    def _local_gaps(self) -> np.ndarray:
        require_atrophy(self.fitted)
        scans = monotone_scans(self.fitted, self.cohort.thickness.to_numpy(dtype=float))
        sites = [(site.atrophy, rows) for site, rows in self.by_site() if site.atrophy]
        for site, rows in sites:
            scans[rows] -= site.offsets
        gaps = np.empty(self.cohort.thickness.shape)
        for fold in np.unique(self.folds):
            rows = self.folds == fold
            gaps[rows] = local_gaps(self.fitted, fold, scans[rows], self._uncalibrated.take(rows))
        for site, rows in sites:
            gaps[rows] -= site.shifts[self.folds[rows] + 1] + site.trend.at(self.ages[rows])
        return gaps

    @cached_property
    def _known(self) -> Covariates:
        return covariates_of(self.cohort.participants)

    @cached_property
    def _uncalibrated(self) -> Covariates:
        """A calibration takes the place of what the fit learned of a site."""
        return self._known._replace(sites=np.where(self.calibrated, "", self._known.sites))

    def _centiles(self, gap: str) -> np.ndarray:
        if gap not in self.gaps or self.fitted.norms is None:
            return np.full(len(self.ages), np.nan)
        mean, spread = self._gap_norm(gap, self.ages, np.arange(len(self.ages)))
        z_scores = (self.gaps[gap] - mean) / spread
        return known_gaps()[gap].norms(self.fitted).to_centiles(z_scores[:, None])[:, 0]

    def _gap_norm(
        self, gap: str, ages: np.ndarray, scans: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Controls' mean and SD at `ages`, at the sites of the scans in those positions."""
        norms = known_gaps()[gap].norms(self.fitted)
        known = self._known.take(scans)._replace(ages=ages)
        mean, spread = (each[:, 0] for each in norms.expected(known))
        for site, at_site in self.by_site():
            trend = known_gaps()[gap].site_trend(site)
            assert trend is not None
            rows = at_site[scans]
            mean[rows] = 0  # A calibrated site's gaps are centred already.
            spread[rows] = trend.spreads * norms.for_one_site().expected(known.take(rows))[1][:, 0]
        return mean, spread

    def _trusted(self) -> np.ndarray:
        names = pd.Series(site_names(self.cohort.participants))
        new = names.map({name: bool(why_sites_are_new(self.fitted, {name})) for name in set(names)})
        ages = np.where(np.isnan(self.ages), self.predicted, self.ages)
        suited = self.calibrated | ~new.to_numpy(dtype=bool)
        return suited & well_covered(self.fitted, ages) & ~self.outliers

    @cached_property
    def departures(self) -> np.ndarray:
        self._check_regional()
        departures = np.empty_like(self.scans)
        for network, rows in self._by_network(self.map_folds):
            departures[rows] = regional_departures(network.regressor, self.scans[rows])
        return departures

    def _check_regional(self) -> None:
        if reason := self.fitted.why_no_regions:
            raise InputError(reason)

    def _values(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        found = {name: MARKERS[name].values(self) for name in names}
        return {name: values for name, values in found.items() if values is not None}

    def _regional(self, values: np.ndarray) -> pd.DataFrame:
        return self._shared_out(self.fitted.route.from_home(values))

    def _shared_out(self, values: np.ndarray) -> pd.DataFrame:
        """The shown regions take on the others' part, so that each scan keeps its mean."""
        rest = values[:, ~self.shown].sum(axis=1, keepdims=True) / len(self.shown)
        return self._frame(values * self.shown.mean() + rest)

    def _frame(self, values: np.ndarray) -> pd.DataFrame:
        values = np.where(self.shown, values, np.nan)
        return pd.DataFrame(values, self.cohort.thickness.index, self.fitted.atlas.regions)

    def _by_network(self, folds: np.ndarray | None = None) -> Iterator[tuple[Network, np.ndarray]]:
        folds = self.folds if folds is None else folds
        for fold in np.unique(folds):
            yield self.fitted.scorer(fold), folds == fold

    def by_site(self) -> Iterator[tuple[Site, np.ndarray]]:
        for position, site in enumerate(self.fitted.calibration.values()):
            yield site, self._sites == position
