"""What a brain-age model has to beat. Each scales and tunes itself on its training scans."""

from collections.abc import Callable
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from neurovnn._messages import check_choice
from neurovnn.models import PCARegressor, assign_folds, fold_splits, person_codes

# An SVR's cost grows with the square of the scans or faster, and the search fits 27 of them.
MOST_SVR_SEARCH_SCANS, MOST_SVR_SCANS = 2000, 10_000

_RIDGE_PENALTIES = np.logspace(-2, 6, 33)
_SVR_COSTS, _SVR_GAMMAS = (0.5, 2, 8), (0.1, 0.3, 1)


class TunedRidge(RegressorMixin, BaseEstimator):
    """Ridge on standardised scans. Leave-one-out picks the penalty; with rescans, five folds do."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        people = person_codes(groups, np.size(y))
        has_rescans = people.max() + 1 < len(people)
        ridge = RidgeCV(_RIDGE_PENALTIES)
        if has_rescans:
            ridge.set_params(cv=_inner_folds(people, 5), scoring="neg_mean_squared_error")
        self.model_ = make_pipeline(StandardScaler(), ridge).fit(X, y)
        self.alpha_ = ridge.alpha_
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.model_.predict(X)


class TunedSVR(RegressorMixin, BaseEstimator):
    """RBF-SVR on standardised scans and ages, with C and gamma chosen by MAE in three folds.

    The search sees at most MOST_SVR_SEARCH_SCANS scans, and the final fit MOST_SVR_SCANS.
    """

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        scans, ages, people = np.asarray(X), np.asarray(y), person_codes(groups, np.size(y))
        model = TransformedTargetRegressor(
            make_pipeline(StandardScaler(), SVR()), transformer=StandardScaler()
        )
        grid = {
            "regressor__svr__C": _SVR_COSTS,
            "regressor__svr__gamma": [gamma / scans.shape[1] for gamma in _SVR_GAMMAS],
        }
        rows = _at_most(MOST_SVR_SEARCH_SCANS, len(scans))
        folds = _inner_folds(people[rows], 3)
        search = GridSearchCV(
            model, grid, scoring="neg_mean_absolute_error", cv=folds, refit=False, n_jobs=1
        )
        best = search.fit(scans[rows], ages[rows]).best_params_
        rows = _at_most(MOST_SVR_SCANS, len(scans))
        self.model_ = model.set_params(**best).fit(scans[rows], ages[rows])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.model_.predict(X)


class SiteMedianAge:
    """Reads participants, not scans. At an unknown site, it guesses everyone's median."""

    @staticmethod
    def guess(known: pd.DataFrame, unseen: pd.DataFrame) -> np.ndarray:
        by_site = known["age"].groupby(sites_of(known).to_numpy()).median()
        return sites_of(unseen).map(by_site).astype(float).fillna(known["age"].median()).to_numpy()


def sites_of(people: pd.DataFrame) -> pd.Series:
    return people.reindex(columns=["site"])["site"].astype(object).map(str, "ignore")


def has_several_sites(people: pd.DataFrame) -> bool:
    return sites_of(people).nunique() > 1


class MeanThicknessLine(RegressorMixin, BaseEstimator):
    """A straight line on each scan's mean. It is to be given the cortex alone."""

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.line_ = LinearRegression().fit(np.asarray(X).mean(axis=1, keepdims=True), y)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self.line_.predict(np.asarray(X).mean(axis=1, keepdims=True))


BASELINES: dict[str, Callable[[], BaseEstimator]] = {
    "median_age": lambda: DummyRegressor(strategy="median"),
    "site_median_age": SiteMedianAge,
    "ridge": TunedRidge,
    "pca": PCARegressor,
    "svr": TunedSVR,
    "mean_thickness": MeanThicknessLine,
}


def make_baseline(name: str) -> BaseEstimator:
    """An unfitted regressor on whole scans, or `SiteMedianAge`. Searches take `groups` in fit."""
    check_choice("A baseline", name, BASELINES)
    return BASELINES[name]()


def _inner_folds(people: np.ndarray, n_folds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    splits = fold_splits(assign_folds(people, n_folds, random_state=0), people)
    return [(np.flatnonzero(train), np.flatnonzero(test)) for train, test in splits]


def _at_most(limit: int, n_scans: int) -> np.ndarray:
    return np.sort(np.random.default_rng(0).permutation(n_scans)[:limit])
