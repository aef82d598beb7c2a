"""The normative model, as an estimator to use alone."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from neurovnn._messages import check_number, some, warn
from neurovnn.exceptions import AgeRangeWarning, DataWarning, InputError, NotCalibratedWarning
from neurovnn.models import person_codes
from neurovnn.normative._norms import Covariates, Norms

_FEWEST_PEOPLE = 10


class NormativeModel(BaseEstimator):
    """What is usual at an age: a centile chart for each column of a table.

    Each column gets a mean and a spread that are penalised splines in age. Each sex has its own
    level, slope and spread, and each site its own level and spread. Centiles follow the controls'
    own distribution about those curves, so they allow for skew.

    `BrainAgeModel` uses the same norms for `deviations` and for the centiles of its gaps.

    Attributes
    ----------
    age_range_ : tuple of float
        The controls' youngest and oldest age.

    Examples
    --------
    >>> import neurovnn as nv
    >>> controls = nv.simulate_cohort(200, "desikan", random_state=0, patient_share=0)
    >>> people = controls.participants
    >>> norms = nv.NormativeModel().fit(controls.thickness, people["age"], people["sex"])
    >>> norms.z_scores(controls.thickness, people["age"], people["sex"]).shape
    (200, 68)
    >>> chart = norms.curve([30, 50, 70], centile=5)["lh_precuneus"]
    >>> bool(chart.is_monotonic_decreasing)
    True
    """

    def fit(
        self,
        values: ArrayLike,
        age: ArrayLike,
        sex: ArrayLike | None = None,
        site: ArrayLike | None = None,
        *,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the norms from healthy controls.

        Parameters
        ----------
        values : DataFrame or array of shape (n_scans, n_columns) or (n_scans,)
            Thickness, or any other measure. Scans that lack a value or an age are left out.
        age : array of shape (n_scans,)
        sex, site : array of shape (n_scans,), optional
            Labels, which may be missing for some scans.
        groups : array of shape (n_scans,), optional
            The person behind each scan, so that each person counts once.

        Returns
        -------
        self
        """
        table, known = _checked(values, age, sex, site, groups)
        whole = np.isfinite(table).all(axis=1) & np.isfinite(known.ages)
        people = person_codes(groups, len(table))[whole]
        if (count := len(set(people))) < _FEWEST_PEOPLE:
            raise InputError(
                f"Norms need at least {_FEWEST_PEOPLE} people with an age and every value; got "
                f"{count}."
            )
        if not whole.all():
            warn(
                f"Left out of the norms, with no age or a value missing: {(~whole).sum()} of "
                f"{len(whole)} scans.",
                DataWarning,
            )
        self.norms_ = Norms.fit(table[whole], known.take(whole), 1 / np.bincount(people)[people])
        self.age_range_ = float(known.ages[whole].min()), float(known.ages[whole].max())
        self.columns_ = values.columns if isinstance(values, pd.DataFrame) else None
        self.one_column_ = np.ndim(values) == 1
        return self

    def z_scores(
        self,
        values: ArrayLike,
        age: ArrayLike,
        sex: ArrayLike | None = None,
        site: ArrayLike | None = None,
    ) -> Any:
        """How many SDs each value lies above the mean of controls of that age, sex and site.

        Parameters
        ----------
        values, age, sex, site
            As in `fit`. A DataFrame's columns are matched by name. Where the site is unknown, the
            spread includes that between sites.

        Returns
        -------
        DataFrame, Series or array, like `values`
            NaN where the value or the age is missing, or the controls all had one value.
        """
        return self._scored(values, age, sex, site, as_centiles=False)

    def centiles(
        self,
        values: ArrayLike,
        age: ArrayLike,
        sex: ArrayLike | None = None,
        site: ArrayLike | None = None,
    ) -> Any:
        """The share of like controls, from 0 to 100, whose value is lower.

        Parameters
        ----------
        values, age, sex, site
            As in `z_scores`.

        Returns
        -------
        DataFrame, Series or array, like `values`
        """
        return self._scored(values, age, sex, site, as_centiles=True)

    def curve(
        self, age: ArrayLike, centile: float = 50, sex: str | None = None, site: str | None = None
    ) -> Any:
        """One line of the centile chart.

        Parameters
        ----------
        age : array of shape (n_ages,)
        centile : float
            Between 0 and 100.
        sex, site : str, optional
            By default, the line is for either sex and any site.

        Returns
        -------
        DataFrame indexed by age if the fit was on one, or else an array with a row for each age
        """
        check_is_fitted(self, "norms_")
        check_number("centile", centile, 1e-3, 100 - 1e-3)
        ages = np.atleast_1d(np.asarray(age, dtype=float))
        known = Covariates.of(ages, np.full(len(ages), sex), np.full(len(ages), site))
        self._warn_of_unknowns(known)
        mean, spread = self.norms_.expected(known)
        line = mean + spread * self.norms_.to_z_scores([centile]).T
        if self.columns_ is not None:
            return pd.DataFrame(line, pd.Index(ages, name="age"), self.columns_)
        return line[:, 0] if self.one_column_ else line

    def _scored(self, values: ArrayLike, *covariates: ArrayLike | None, as_centiles: bool) -> Any:
        check_is_fitted(self, "norms_")
        table, known = _checked(values, *covariates)
        if table.shape[1] != (count := self.norms_.mean.shape[1]):
            raise InputError(f"The norms are of {count} columns; got {table.shape[1]}.")
        order = np.arange(count)
        if isinstance(values, pd.DataFrame) and self.columns_ is not None:
            order = self.columns_.get_indexer(values.columns)
            if (order < 0).any():
                raise InputError(f"The norms have no column {some(values.columns[order < 0])}.")
        self._warn_of_unknowns(known)
        scores = self.norms_.z_scores(table[:, np.argsort(order)], known)
        return _like(values, (self.norms_.to_centiles(scores) if as_centiles else scores)[:, order])

    def _warn_of_unknowns(self, known: Covariates) -> None:
        youngest, oldest = np.floor(self.age_range_[0]), np.ceil(self.age_range_[1])
        if count := int(((known.ages < youngest) | (known.ages > oldest)).sum()):
            warn(
                f"Outside the controls' ages, {youngest:g} to {oldest:g} years: {count} of "
                f"{len(known.ages)}. Results there are extrapolated.",
                AgeRangeWarning,
            )
        if self.norms_.sites and (new := set(known.sites) - {*self.norms_.sites, ""}):
            warn(
                f"The norms have no controls from {some(sorted(new))}, so they cannot remove that "
                "scanner's offset. Fit them again with such controls.",
                NotCalibratedWarning,
            )
        self.norms_.warn_of_unknown_sexes(known)


def _checked(values: ArrayLike, *covariates: Any) -> tuple[np.ndarray, Covariates]:
    if np.ndim(values) not in (1, 2):
        raise InputError(f"values must have a row for each scan; got shape {np.shape(values)}.")
    table = np.asarray(values, dtype=float).reshape(np.shape(values)[0], -1)
    for name, given in zip(("age", "sex", "site", "groups"), covariates, strict=False):
        if (given is not None or name == "age") and np.shape(given) != (len(table),):
            raise InputError(
                f"{name} must hold one value for each of the {len(table)} scans; got shape "
                f"{np.shape(given)}."
            )
        labelled = isinstance(given, pd.Series) and isinstance(values, pd.Series | pd.DataFrame)
        if labelled and not given.index.equals(values.index):  # type: ignore[union-attr]
            raise InputError(f"values and {name} have different indexes. Put them in one order.")
    return table, Covariates.of(*covariates[:3])


def _like(values: Any, results: np.ndarray) -> Any:
    if isinstance(values, pd.DataFrame):
        return pd.DataFrame(results, values.index, values.columns)
    if isinstance(values, pd.Series):
        return pd.Series(results[:, 0], values.index, name=values.name)
    return results.reshape(np.shape(values))
