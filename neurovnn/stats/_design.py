"""Who enters the statistics, one row a person, and what they are adjusted for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from neurovnn._messages import some
from neurovnn.brainage import Scores
from neurovnn.exceptions import InputError
from neurovnn.stats._linear import Effect, partial_effect

EVERYONE = "all"
UNKNOWN = "unknown"
NETWORK = "scoring network"


class Design:
    """The scans `rows` of a scored cohort, averaged so that each person counts once.

    `terms` holds each covariate's columns, shape (n_people, n_columns). `weights` are equal
    until a mixed model says how much more a person with several scans tells.
    """

    def __init__(
        self, scores: Scores, rows: np.ndarray, groups: np.ndarray, covariates: Sequence[str]
    ) -> None:
        self.scores, self.rows, self.covariates = scores, rows, covariates
        self.scans, self.scan_groups = scores.cohort.participants[rows], groups
        self.person = pd.factorize(self.scans["participant_id"])[0]
        self.n_scans = np.bincount(self.person)
        entries = 1 / self.n_scans[self.person], (self.person, np.arange(len(self.person)))
        self._average = sparse.csr_array(entries)
        first = np.unique(self.person, return_index=True)[1]
        self.groups, self.folds = groups[rows][first], scores.folds[rows][first]
        self.weights = np.ones(len(first))
        self.ages = self.by_person(scores.ages)

        columns = {"age": _standardised(self.scans["age"])}
        if scores.fitted.correction.is_curved:
            columns["age"] = np.hstack([columns["age"], columns["age"] ** 2])
        for name in dict.fromkeys(("sex", "site", *covariates)):
            if name in self.scans and name != "age":
                columns[name] = _encoded(self.scans[name])
        columns[NETWORK] = _encoded(pd.Series(scores.folds[rows]).astype(str))
        self.terms = {
            name: self._average @ values
            for name, values in columns.items()
            if np.ptp(values, axis=0).any()
        }

    def by_person(self, values: np.ndarray | pd.DataFrame) -> np.ndarray:
        """Average values that have a row for every scan of the cohort."""
        return self._average @ np.asarray(values, dtype=float)[self.rows]

    def within(self, rows: np.ndarray) -> "Design":
        return Design(self.scores, self.rows & rows, self.scan_groups, self.covariates)

    def matrix(self, terms: Sequence[str] | None = None, but: Sequence[str] = ()) -> np.ndarray:
        """An intercept, the covariates `terms` (by default all), and the groups `but` these."""
        columns = [self.terms[name] for name in self.terms if terms is None or name in terms]
        groups = [self.groups == group for group in np.unique(self.groups) if group not in but]
        return np.column_stack([np.ones(len(self.groups)), *columns, *groups])

    def contrast(
        self, values: np.ndarray, group: str, controls: str, terms: Sequence[str] | None = None
    ) -> Effect:
        """How a comparable group differs from the controls in `values`, a row per person."""
        effect = self._effect(values, group, controls, terms)
        assert effect is not None
        return effect

    def information(self, group: str, controls: str, terms: Sequence[str] | None = None) -> float:
        """The precision of a contrast per unit of noise; 0 if it cannot be estimated."""
        effect = self._effect(np.zeros(len(self.groups)), group, controls, terms)
        return 0.0 if effect is None else effect.information

    def _effect(
        self, values: np.ndarray, group: str, controls: str, terms: Sequence[str] | None
    ) -> Effect | None:
        others = self.matrix(terms, but=(group, controls))
        return partial_effect(values, (self.groups == group).astype(float), others, self.weights)


def checked_columns(argument: str, names: str | Sequence[str], people: pd.DataFrame) -> list[str]:
    if not isinstance(names, str | list | tuple | pd.Index):
        raise InputError(f"{argument} must list column names; got {type(names).__name__}.")
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if not isinstance(name, str) or name not in people:
            raise InputError(
                f"{name!r}, among the {argument}, is not a column of the participants. They have "
                f"{some(people.columns, 15)}."
            )
        if name in ("group", "participant_id"):
            raise InputError(f"{name} cannot be among the {argument}. Leave it out.")
    return list(dict.fromkeys(names))


def as_numbers(cells: pd.Series) -> np.ndarray:
    """A participants column as floats, NaN where missing. Text is refused."""
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := cells.notna().to_numpy() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"The column {cells.name} must hold numbers, but has {some(cells[bad].unique(), 3)}. "
            "Correct those cells, or leave them empty."
        )
    return numbers


def labels_of(people: pd.DataFrame, column: str) -> np.ndarray:
    if column not in people:
        return np.full(len(people), UNKNOWN, dtype=object)
    return people[column].astype(object).fillna(UNKNOWN).map(str).to_numpy(dtype=object)


def _encoded(cells: pd.Series) -> np.ndarray:
    is_label = cells.name in (None, "sex", "site") or isinstance(cells.dtype, pd.CategoricalDtype)
    # Mostly numbers: a stray "n.d." must not turn a measurement into a hundred categories.
    if not is_label and pd.to_numeric(cells, errors="coerce").notna().mean() > 0.5:
        return _standardised(cells)
    return pd.get_dummies(labels_of(cells.to_frame("label"), "label")).to_numpy(dtype=float)


def _standardised(cells: pd.Series) -> np.ndarray:
    values = as_numbers(cells)
    return ((values - values.mean()) / (values.std() or 1))[:, None]
