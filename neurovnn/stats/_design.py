"""Who enters the statistics, one row a person, and what they are adjusted for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from neurovnn.brainage import CORRECTED
from neurovnn.stats._linear import Effect, Projection
from neurovnn.stats._scored import ScoreTables
from neurovnn.stats._values import as_numbers, holds_categories, labels_of

NETWORK = "scoring network"
CALIBRATION = "age by site"
FEWEST_IN_GROUP = 3


class Design:
    """The scans `rows` of a scored cohort, averaged so that each person counts once.

    `terms` holds each covariate's columns, shape (n_people, n_columns). `variance_ratios` holds,
    for each marker that has a mixed model, the variance between people over that between scans.
    """

    def __init__(
        self, scores: ScoreTables, rows: np.ndarray, variance_ratios: dict[str, float]
    ) -> None:
        self.scores, self.rows, self.variance_ratios = scores, rows, variance_ratios
        self.scans = scores.people[rows]
        self.person, ids = pd.factorize(self.scans["participant_id"])
        self.ids, self.n_scans = np.asarray(ids), np.bincount(self.person)
        entries = 1 / self.n_scans[self.person], (self.person, np.arange(len(self.person)))
        self._average = sparse.csr_array(entries)
        sites = labels_of(self.scans, "site")
        in_time = np.lexsort([sites.astype(str), scores.ages[rows]])
        first = in_time[np.unique(self.person[in_time], return_index=True)[1]]
        self.groups, self.folds = scores.groups[rows][first], scores.folds[rows][first]
        self.sexes, self.sites = labels_of(self.scans, "sex")[first], sites[first]
        self.labels: list[str] = sorted(set(self.groups))
        # A number for each person, shared by relatives, whatever the rows' order.
        self.families = pd.factorize(scores.families[rows][first], sort=True)[0]
        self.ages = self.by_person(scores.ages)

        names = dict.fromkeys(("age", "sex", "site", *scores.plan.covariates))
        columns = {name: self._encoded(name) for name in names if name in self.scans}
        columns[NETWORK] = pd.get_dummies(scores.folds[rows]).to_numpy(dtype=float)
        # With each site's level and slope free, a calibration's errors cannot enter a difference.
        at_site = scores.sloped_sites[rows]
        columns[CALIBRATION] = (at_site * columns["age"])[:, ~at_site.all(axis=0)]
        self.terms = {
            name: self._average @ values
            for name, values in columns.items()
            if np.ptp(values, axis=0).any()
        }
        if scores.is_curved and "age" in self.terms:
            self.terms["age"] = self.terms["age"] ** np.array([1, 2])

    def _encoded(self, name: str) -> np.ndarray:
        if name != "age" and holds_categories(self.scores.people[name]):
            return pd.get_dummies(labels_of(self.scans, name)).to_numpy(dtype=float)
        values = as_numbers(self.scans[name])
        return ((values - values.mean()) / (values.std() or 1))[:, None]

    def people(self) -> pd.DataFrame:
        return pd.DataFrame({"participant_id": self.ids, "group": self.groups})

    def by_person(self, values: np.ndarray | pd.DataFrame) -> np.ndarray:
        """Average values that have a row for every scan of the cohort."""
        return self._average @ np.asarray(values, dtype=float)[self.rows]

    def by_scan(self, values: np.ndarray) -> np.ndarray:
        """Give each scan of the cohort its person's value, or 0 if it is not among `rows`."""
        spread = np.zeros(len(self.rows), dtype=values.dtype)
        spread[self.rows] = values[self.person]
        return spread

    @property
    def adjusted_for(self) -> list[str]:
        """The terms that are the user's, and not the scoring's."""
        return [name for name in self.terms if name != NETWORK]

    def within(self, rows: np.ndarray) -> "Design":
        if rows[self.rows].all():
            return self
        return Design(self.scores, self.rows & rows, self.variance_ratios)

    def of_people(self, people: np.ndarray) -> "Design":
        return self.within(self.by_scan(people))

    def weights(self, marker: str) -> np.ndarray | None:
        """How much each person tells; None where all count alike."""
        ratio = self.variance_ratios.get(marker)
        return None if ratio is None else 1 / (ratio + 1 / self.n_scans)

    def matrix(self, terms: Sequence[str] | None = None, but: Sequence[str] = ()) -> np.ndarray:
        """An intercept, the covariates `terms` (by default all), and the groups `but` these."""
        columns = [self.terms[name] for name in self.terms if terms is None or name in terms]
        groups = [self.groups == group for group in self.labels if group not in but]
        return np.column_stack([np.ones(len(self.groups)), *columns, *groups])


class Comparison:
    """One group against another in a design. `basis` says how its people were chosen."""

    def __init__(self, design: Design, group: str, reference: str, basis: str = "all ages") -> None:
        self.design, self.group, self.reference, self.basis = design, group, reference, basis
        self.members, self.controls = design.groups == group, design.groups == reference
        self._projections: dict[tuple[object, ...], Projection] = {}

    def projection(self, marker: str = CORRECTED, terms: Sequence[str] | None = None) -> Projection:
        """The linear model with `marker`'s weights, and the covariates `terms` or else all."""
        design = self.design
        key = design.variance_ratios.get(marker), None if terms is None else tuple(terms)
        if key not in self._projections:
            others = design.matrix(terms, but=(self.group, self.reference))
            self._projections[key] = Projection(
                self.members * 1.0, others, design.weights(marker), design.families
            )
        return self._projections[key]

    def effect(
        self,
        values: np.ndarray | pd.DataFrame,
        marker: str = CORRECTED,
        terms: Sequence[str] | None = None,
    ) -> Effect:
        """How the group differs in `values`, which have a row for every scan of the cohort."""
        return self.projection(marker, terms).effect(self.design.by_person(values))

    @property
    def is_testable(self) -> bool:
        fewest = min(self.members.sum(), self.controls.sum())
        return bool(fewest >= FEWEST_IN_GROUP) and self.projection().estimable

    def as_measured(self, columns: pd.Index) -> Iterator[tuple["Comparison", np.ndarray]]:
        """Positions in `columns`, with the comparison of the scans that have them, if it can be."""
        parts, of_region = self._parts
        own = of_region.reindex(columns, fill_value=0).to_numpy()
        for number in np.unique(own):
            if (part := parts[number]) is not None:
                yield part, np.flatnonzero(own == number)

    @cached_property
    def _parts(self) -> tuple[list["Comparison | None"], pd.Series]:
        """One for each set of scans that have some region, starting with all."""
        design, measured = self.design, self.design.scores.measured
        parts: list[Comparison | None] = [self]
        numbers, found = {design.rows.tobytes(): 0}, []
        for has in measured.to_numpy().T & design.rows:
            found.append(numbers.setdefault(has.tobytes(), len(parts)))
            if found[-1] == len(parts):
                part = has.any() and Comparison(design.within(has), self.group, self.reference)
                parts.append(part if part and part.is_testable else None)
        return parts, pd.Series(found, measured.columns)

    def inflation(self, marker: str = CORRECTED) -> float:
        """The factor by which the covariates raise the difference's variance."""
        return self.projection(marker, []).information / self.projection(marker).information
