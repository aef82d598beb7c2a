"""Running a cohort through a model's networks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from neurovnn.brainage import _charts
from neurovnn.brainage._atrophy import local_gaps, monotone_scans, require_atrophy
from neurovnn.brainage._deviations import covariates_of, require_norms, thickness_norms
from neurovnn.brainage._folds import NO_FOLD, by_fold
from neurovnn.brainage._markers import CORRECTED, MARKERS, known_gaps
from neurovnn.brainage._parts import Fitted, Network, Site
from neurovnn.brainage._placing import (
    AGES_SHIFTED,
    OK,
    Places,
    place,
    site_names,
    well_covered,
    why_no_age,
    why_no_gap,
)
from neurovnn.brainage._provenance import possible
from neurovnn.brainage._regressors import predict_ages, regional_departures
from neurovnn.cohort import Cohort, as_volumes, lacks_volumes
from neurovnn.exceptions import InputError
from neurovnn.normative import Covariates, SiteLevels, standardised

DESCRIBING = ["group", "sex", "site", "session"]
# Geometry alone misplaces each region's level, by about half an SD in ABIDE's atlases.
_GUESSED_BRIDGE_SLACK, _GUESSED_BRIDGE_SPREAD = 1.5, 1.12


class Scores:
    """A cohort on the model's atlas, as the model sees it. Results are computed when asked for.

    `folds` names, for each scan, the fold whose network scores it. By default, and where it is
    NO_FOLD, the main network does. `map_folds` may name others for the regional gaps. Arrays hold
    every scan's numbers; tables leave out what `status` withholds. Only the columns marked in
    `shown` have values: those that some scan has, and that the model learned.
    """

    def __init__(
        self,
        fitted: Fitted,
        cohort: Cohort,
        folds: np.ndarray | None = None,
        map_folds: np.ndarray | None = None,
        places: Places | None = None,
    ) -> None:
        self.fitted, self.cohort = fitted, cohort
        self.folds = np.full(len(cohort), NO_FOLD) if folds is None else folds
        self.map_folds = self.folds if map_folds is None else map_folds
        self.ages = cohort.participants["age"].to_numpy(dtype=float)
        self.places = places or place(fitted, cohort)
        self.calibrated = self.places.calibrated
        self.no_volumes = (
            lacks_volumes(cohort) if fitted.settings.volumes else self.calibrated & False
        )
        self.moved = self.places.trained & (fitted.route.last_move is not None)
        self.doubted = self.places.unknown | self.moved
        self.no_gap = why_no_gap(fitted, self.ages)
        if (move := fitted.route.home_move) and move.shifts_ages:
            self.no_gap[~self.calibrated] = AGES_SHIFTED

        self.values = fitted.nodes(cohort)
        for adaptation, rows in self.places.adaptations:
            self.values = np.where(rows[:, None], adaptation.apply(self.values), self.values)
        self._learned = fitted.scaling.learned if fitted.route.bridge is None else True
        self.shown = ~np.isnan(self.values).all(axis=0) & self._learned
        self.scans = np.array(fitted.to_home(self.values), order="C")
        for site, rows in self.by_site():
            self.scans[rows] -= site.offsets

    def by_site(self) -> list[tuple[Site, np.ndarray]]:
        return self.places.sites

    @cached_property
    def no_age(self) -> np.ndarray:
        sites = site_names(self.cohort.participants)
        return why_no_age(self.fitted, self.places, sites, self.outliers, self.no_volumes)

    @cached_property
    def status(self) -> np.ndarray:
        return np.where(
            self.no_age != "", self.no_age, np.where(self.no_gap != "", self.no_gap, OK)
        )

    @cached_property
    def outliers(self) -> np.ndarray:
        fitted, bridge, usual = self.fitted, self.fitted.route.bridge, self.fitted.scaling
        limits = np.full(len(self.scans), usual.outlier_distance)
        if fitted.scanners is not None:
            allowance = max(fitted.scanners.outlier_distance - usual.outlier_distance, 0)
            for site, rows in self.by_site():  # Controls remove a scanner's level, not its noise.
                limits[rows] += allowance * (1 + 1 / np.sqrt(max(site.n_people, 1))) / 2
            limits[self.places.unknown] = fitted.scanners.outlier_distance
        for adaptation, rows in self.places.adaptations:
            limits[rows] = np.maximum(limits[rows], adaptation.outlier_distance)
        far = usual.scans.distance(self.scans) > limits
        if bridge is not None:  # It smooths a scan's oddities away, so look before it too.
            ratios = bridge.scans.distance(self.filled) / bridge.usual_distance
            for site, rows in self.by_site():
                local = bridge.scans._replace(mean=site.mean)
                ratios[rows] = local.distance(self.filled[rows]) / site.usual_distance
            slack = _GUESSED_BRIDGE_SLACK if fitted.scanners and fitted.route.is_guessed else 1
            far |= ratios > slack * limits / usual.usual_distance
        return far & ~self.no_volumes

    @cached_property
    def predicted(self) -> np.ndarray:
        if self.fitted.scanners is None:
            return self._unbounded
        return possible(self._unbounded, self.fitted.provenance.age_range[0])

    @cached_property
    def _unbounded(self) -> np.ndarray:
        predicted = self._outputs.copy()
        for site, rows in self.by_site():
            if site.is_shrunk and site.blend is None:  # A blend was fitted to the ages themselves.
                predicted[rows] -= site.gap_shifts[0]
        return predicted

    @cached_property
    def corrected_gaps(self) -> np.ndarray:
        fitted, correction = self.fitted, self.fitted.correction
        errors = self._outputs + (self.predicted - self._unbounded) - correction.expected(self.ages)
        at_sites = SiteLevels.of(self._at_trained_sites.sites, fitted.centred_sites).design
        for network, rows in self._by_network():
            if network.sites is not None:
                errors[rows] -= at_sites[rows] @ network.sites.mean(axis=1, dtype=float)
        for site, rows in self.by_site():
            errors[rows] -= by_fold(site.gap_shifts, self.folds[rows])
        gaps = errors / correction.divisor
        for site, rows in self.by_site():
            if site.gap_trend is not None:
                gaps[rows] -= site.gap_trend.at(self.ages[rows])[:, 0]
        if fitted.scanners is not None:  # A network knows ages less well where it never was.
            rows = self.elsewhere
            gaps[rows] -= fitted.scanners.gap_norms.expected(self.known.take(rows))[0][:, 0]
        return gaps

    @cached_property
    def local_gaps(self) -> np.ndarray:
        require_atrophy(self.fitted)
        scans = monotone_scans(self.fitted, self.values)
        sites = [(site.atrophy, rows) for site, rows in self.by_site() if site.atrophy]
        for site, rows in sites:
            scans[rows] -= site.offsets
        gaps = np.empty(self.values.shape)
        for fold in np.unique(self.folds):
            rows = self.folds == fold
            gaps[rows] = local_gaps(
                self.fitted, fold, scans[rows], self._at_trained_sites.take(rows)
            )
        for site, rows in sites:
            trend = site.trend.at(self.ages[rows]) / len(self.fitted.measures)
            gaps[rows] -= by_fold(site.shifts, self.folds[rows]) + trend
        return gaps

    @property
    def atrophy_gaps(self) -> np.ndarray | None:
        return self.local_gaps @ self.fitted.node_weights() if self.fitted.atrophy else None

    @cached_property
    def filled(self) -> np.ndarray:
        return self.fitted.scans_as_read.fill(self.values)

    @cached_property
    def thickness(self) -> pd.DataFrame:
        """In mm as measured, with missing regions filled in."""
        return self._frame(self._as_measured(self.filled), True).iloc[:, : len(self.fitted.atlas)]

    @cached_property
    def volumes(self) -> pd.DataFrame | None:
        """In mm³ for a head of usual size, if the model reads them."""
        if not self.fitted.settings.volumes:
            return None
        values = self._as_measured(self.filled)[:, len(self.fitted.atlas) :]
        return as_volumes(values).set_axis(self.cohort.thickness.index)

    @cached_property
    def markers(self) -> dict[str, np.ndarray]:
        """The markers that this model gives for these scans, by name."""
        return self._values(MARKERS)

    @cached_property
    def gaps(self) -> dict[str, np.ndarray]:
        found = self._values(known_gaps())
        return {name: np.where(self.status == OK, gaps, np.nan) for name, gaps in found.items()}

    @cached_property
    def maps(self) -> dict[str, pd.DataFrame]:
        """Scans × regions, by the name of each marker whose map this model gives."""
        return {
            name: marker.map.values(self)
            for name, marker in MARKERS.items()
            if marker.map and not marker.map.why_absent(self.fitted)
        }

    @cached_property
    def trusted(self) -> np.ndarray:
        ages = np.where(np.isnan(self.ages), self.predicted, self.ages)
        is_sound = (self.status == OK) & ~self.outliers & ~self.doubted
        return is_sound & well_covered(self.fitted, ages, self.elsewhere)

    def table(self) -> pd.DataFrame:
        ages = np.where(self.no_age == "", [self.predicted, *_charts.limits(self)], np.nan)
        people, gaps = self.cohort.participants, dict.fromkeys(known_gaps(), np.nan) | self.gaps
        return people[["participant_id", "age"]].assign(
            **dict(zip(("predicted_age", "lower", "upper"), ages, strict=True)),
            gap=np.where(self.status == OK, self.predicted - self.ages, np.nan),
            corrected_gap=gaps.pop(CORRECTED),
            n_imputed=(np.isnan(self.values) & self._learned).sum(axis=1),
            calibrated=self.calibrated,
            status=self.status,
            outlier=self.outliers,
            **gaps,
            **{gap.centile: _charts.centiles(self, name) for name, gap in known_gaps().items()},
            **people.filter(DESCRIBING).dropna(axis=1, how="all"),
            interval_trusted=self.trusted,
        )

    def regional_atrophy(self) -> pd.DataFrame:
        return self._shared_out(self.local_gaps, self.status == OK)

    def contributions(self) -> pd.DataFrame:
        regional = self.fitted.route.from_home(self.departures + self.predicted[:, None])
        return self._shared_out(regional, self.no_age == "")

    def regional_gaps(self) -> pd.DataFrame:
        regional = self.unexpected_departures / self.fitted.correction.divisor
        regional = self.fitted.route.from_home(regional + self.corrected_gaps[:, None])
        return self._shared_out(regional, self.status == OK)

    @cached_property
    def unexpected_departures(self) -> np.ndarray:
        """The contributions about their mean, less what controls show, on the networks' atlas."""
        departures = self.departures.copy()
        for network, rows in self._by_network(self.map_folds):
            departures[rows] -= self.fitted.usual(network, self._at_trained_sites.take(rows))
        for site, rows in self.by_site():
            departures[rows] -= by_fold(site.pattern_shifts, self.map_folds[rows])
        return departures - departures.mean(axis=1, keepdims=True)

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
        mean = self._blended(members).mean(axis=0)
        self.departures = mean - mean.mean(axis=1, keepdims=True)
        return members

    def deviations(self) -> pd.DataFrame:
        require_norms(self.fitted).thickness[0].warn_of_unknown_sexes(self.known)
        signs = np.concatenate([each.signs(self.fitted.atlas) for each in self.fitted.measures])
        return self._frame(signs * standardised(self.values, *self._norm()), self.status == OK)

    def thickness_norm(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The mean and the SD of thickness in controls of each scan's age, sex and site."""
        mean, spread = self._norm()
        low, high = self._as_measured(mean), self._as_measured(mean + spread)
        frames = (self._frame(each, self.status == OK) for each in (low, high - low))
        return tuple(each.iloc[:, : len(self.fitted.atlas)] for each in frames)

    @cached_property
    def norms_at_any_site(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the SD of each column within a site, before what is known of a new one."""
        mean, spread = np.empty((2, *self.values.shape))
        is_new = self.calibrated | self.elsewhere
        for fold in np.unique(self.folds):
            norms = thickness_norms(self.fitted, fold)
            for chosen, rows in ((norms, ~is_new), (norms.for_one_site(), is_new)):
                rows = rows & (self.folds == fold)
                mean[rows], spread[rows] = chosen.expected(self.known.take(rows))
        return mean, spread

    def centile_curves(
        self, gap: str, scan: int, ages: np.ndarray, centiles: Sequence[float]
    ) -> np.ndarray:
        """A gap's chart, shape (n_ages, n_centiles), at the site of the scan in that position."""
        return _charts.centile_curves(self, gap, scan, ages, centiles)

    @cached_property
    def known_elsewhere(self) -> Covariates:
        return self.known._replace(sites=np.full(len(self.ages), ""))

    @cached_property
    def _outputs(self) -> np.ndarray:
        outputs = np.empty(len(self.scans))
        for network, rows in self._by_network():
            outputs[rows] = predict_ages(network.regressor, self.scans[rows])
        return self._blended(outputs[:, None])[:, 0]

    def _blended(self, outputs: np.ndarray) -> np.ndarray:
        """Of shape (..., n_scans, n_nodes), or with one column for the nodes' mean."""
        for site, rows in self.by_site():
            if site.blend is not None:
                own = site.blend.regional(self.scans[rows])
                own = own.mean(axis=1, keepdims=True) if outputs.shape[-1] == 1 else own
                outputs[..., rows, :] = site.blend.share * outputs[..., rows, :] + own
        return outputs

    @cached_property
    def known(self) -> Covariates:
        return covariates_of(self.cohort.participants)

    @cached_property
    def _at_trained_sites(self) -> Covariates:
        return self.known._replace(sites=np.where(self.places.trained, self.known.sites, ""))

    @cached_property
    def elsewhere(self) -> np.ndarray:
        """The scans that are scored by what the model has learned of scanners at large."""
        rows = ~self.places.trained & (self.fitted.scanners is not None)
        for site, at_site in self.by_site():
            rows[at_site] &= site.is_shrunk
        return rows

    def _norm(self) -> tuple[np.ndarray, np.ndarray]:
        mean, spread = (each.copy() for each in self.norms_at_any_site)
        if self.fitted.scanners is not None:
            spread[self.places.unknown] *= np.sqrt(1 + self.fitted.regional_ratios)
            if self.fitted.route.is_guessed:
                spread[self.moved, : len(self.fitted.atlas)] *= _GUESSED_BRIDGE_SPREAD
        for site, rows in self.by_site():
            assert site.norms is not None
            trend = site.norms.trend
            mean[rows] += by_fold(site.norms.shifts, self.folds[rows]) + trend.at(self.ages[rows])
            spread[rows] *= trend.spreads
        return mean, spread

    @cached_property
    def departures(self) -> np.ndarray:
        self._check_regional()
        departures = np.empty_like(self.scans)
        for network, rows in self._by_network(self.map_folds):
            departures[rows] = regional_departures(network.regressor, self.scans[rows])
        departures = self._blended(departures)
        return departures - departures.mean(axis=1, keepdims=True)

    def _check_regional(self) -> None:
        if reason := self.fitted.why_no_regions:
            raise InputError(reason)

    def _values(self, names: Iterable[str]) -> dict[str, np.ndarray]:
        found = {name: MARKERS[name].values(self) for name in names}
        return {name: values for name, values in found.items() if values is not None}

    def _as_measured(self, values: np.ndarray) -> np.ndarray:
        for adaptation, rows in self.places.adaptations:
            values = np.where(rows[:, None], adaptation.undo(values), values)
        return values

    def _shared_out(self, values: np.ndarray, given: np.ndarray) -> pd.DataFrame:
        """The shown regions take on the others' part, so that each scan keeps its mean."""
        values = values.copy()
        for part in np.split(np.arange(len(self.shown)), [len(self.fitted.atlas)]):
            if not (shown := self.shown[part]).all():
                rest = values[:, part[~shown]].sum(axis=1, keepdims=True) / len(part)
                values[:, part] = values[:, part] * shown.mean() + rest
        return self._frame(values, given)

    def _frame(self, values: np.ndarray, given: np.ndarray | bool) -> pd.DataFrame:
        values = np.where(self.shown & np.reshape(given, (-1, 1)), values, np.nan)
        return pd.DataFrame(values, self.cohort.thickness.index, self.fitted.columns)

    def _by_network(self, folds: np.ndarray | None = None) -> Iterator[tuple[Network, np.ndarray]]:
        folds = self.folds if folds is None else folds
        for fold in np.unique(folds):
            yield self.fitted.scorer(fold), folds == fold
