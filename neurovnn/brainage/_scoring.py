"""Running a cohort through a model's networks."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.brainage._fitting import predict_ages, regional_departures
from neurovnn.brainage._folds import NO_FOLD
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted, Network, Site
from neurovnn.cohort import Cohort
from neurovnn.exceptions import InputError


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
    NO_FOLD, the network trained on all controls does.
    """

    def __init__(self, fitted: Fitted, cohort: Cohort, folds: np.ndarray | None = None) -> None:
        self.fitted, self.cohort = fitted, cohort
        self.folds = np.full(len(cohort), NO_FOLD) if folds is None else folds
        self.ages = cohort.participants["age"].to_numpy(dtype=float)
        self._sites = _match_sites(fitted, cohort.participants)
        self.calibrated = self._sites >= 0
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
        gaps = self.predicted - self.fitted.correction.expected(self.ages)
        for site, rows in self.by_site():
            gaps[rows] -= site.gap_shifts[self.folds[rows] + 1]
        return gaps / self.fitted.correction.divisor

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
        lower, upper = self.fitted.intervals.around(self.predicted, shifts, widen)
        return self.cohort.participants[["participant_id", "age"]].assign(
            predicted_age=self.predicted,
            lower=lower.min(axis=0),
            upper=upper.max(axis=0),
            gap=self.predicted - self.ages,
            corrected_gap=self.corrected_gaps,
            n_imputed=self.cohort.thickness.isna().sum(axis=1).to_numpy(),
            calibrated=self.calibrated,
            status="ok",
            outlier=self.outliers,
        )

    def contributions(self) -> pd.DataFrame:
        return self._regional(self._departures + self.predicted[:, None])

    def regional_gaps(self) -> pd.DataFrame:
        departures, correction = self._departures.copy(), self.fitted.correction
        for network, rows in self._by_network():
            departures[rows] -= correction.basis(self.ages[rows]) @ network.pattern
        for site, rows in self.by_site():
            departures[rows] -= site.pattern_shifts[self.folds[rows] + 1]
        return self._regional(departures / correction.divisor + self.corrected_gaps[:, None])

    def member_contributions(self) -> np.ndarray:
        """Shape (n_members, n_scans, n_regions). A member is another network in each fold."""
        self._check_regional()
        rows, parts = [], []
        for network, chosen in self._by_network():
            rows.append(np.flatnonzero(chosen))
            parts.append(network.regressor.contributions(self.scans[chosen], per_member=True))
        in_order = np.concatenate(parts, axis=1)[:, np.argsort(np.concatenate(rows))]
        return self.fitted.route.from_home(in_order)

    @cached_property
    def _departures(self) -> np.ndarray:
        self._check_regional()
        departures = np.empty_like(self.scans)
        for network, rows in self._by_network():
            departures[rows] = regional_departures(network.regressor, self.scans[rows])
        return departures

    def _check_regional(self) -> None:
        if not self.fitted.has_regions:
            raise InputError(
                f"This {type(self.fitted.regressor).__name__} has no regional output, "
                "so it gives no contributions or regional gaps. VNNRegressor does."
            )

    def _regional(self, values: np.ndarray) -> pd.DataFrame:
        index, regions = self.cohort.thickness.index, self.fitted.atlas.regions
        return pd.DataFrame(self.fitted.route.from_home(values), index, regions)

    def _by_network(self) -> Iterator[tuple[Network, np.ndarray]]:
        for fold in np.unique(self.folds):
            yield self.fitted.scorer(fold), self.folds == fold

    def by_site(self) -> Iterator[tuple[Site, np.ndarray]]:
        for position, site in enumerate(self.fitted.calibration.values()):
            yield site, self._sites == position
