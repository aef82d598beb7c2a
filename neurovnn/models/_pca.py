"""Principal component regression, the baseline of the VNN papers. It needs no torch."""

import copy
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from neurovnn._messages import check_count
from neurovnn.covariance import patches
from neurovnn.exceptions import InputError
from neurovnn.models._folds import assign_folds, fold_splits, person_codes

_SMALLEST_SINGULAR_SHARE = 1e-8


@dataclass(eq=False, repr=False)
class PCARegressor(RegressorMixin, BaseEstimator):
    """Least squares on the leading principal components of the standardised scans.

    Parameters
    ----------
    n_components : int, optional
        By default, the number with the lowest squared error in cross-validation.
    n_folds : int
        Folds of that cross-validation. A person's scans stay in one fold.
    n_repeats : int
        How many times the folds are drawn.
    random_state : int
        Seeds the folds.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_regions,)
        The standardisation.
    n_components_ : int
    components_ : ndarray of shape (n_components, n_regions)
    component_coef_ : ndarray of shape (n_components,)
        The weight of each component's score.
    intercept_ : float

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = PCARegressor().fit(X, X[:, 0])
    >>> round(model.score(X, X[:, 0]), 6)
    1.0
    """

    n_components: int | None = None
    _: KW_ONLY
    n_folds: int = 10
    n_repeats: int = 1
    random_state: int | None = 0

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose the number of components, and regress on them.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan.

        Returns
        -------
        self
        """
        check_count("n_folds", self.n_folds, minimum=2)
        check_count("n_repeats", self.n_repeats)
        if self.n_components is not None:
            check_count("n_components", self.n_components)
        scans, target = validate_data(
            self, X, y, dtype=np.float64, y_numeric=True, ensure_min_samples=2
        )
        check_consistent_length(scans, groups)
        target = target.astype(float)
        scaler, components, coef = _regress(scans, target)
        if (self.n_components or 0) > len(components):
            raise InputError(
                f"n_components is {self.n_components}, but these scans have only "
                f"{len(components)} principal components. Lower it, or leave it unset."
            )
        count = self.n_components or self._choose_count(scans, target, groups)
        self.mean_, self.scale_, self.intercept_ = scaler.mean_, scaler.scale_, float(target.mean())
        self.components_, self.component_coef_ = components[:count], coef[:count]
        return self

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)

        Returns
        -------
        ndarray of shape (n_scans,)
        """
        return self._scores(X) @ (self.component_coef_ @ self.components_) + self.intercept_

    def with_covariance(self, X: ArrayLike) -> Self:
        """Return a copy with the same weights and scaling, and components re-estimated from `X`.

        Each new component takes the sign that agrees with the old one, so that no change is owed
        to that arbitrary choice. Components beyond the rank of `X` add nothing.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
            Two scans or more, on the same atlas. They need no ages.

        Returns
        -------
        PCARegressor
        """
        scores = self._scores(X, fewest=2)
        found = _principal_axes(scores - scores.mean(axis=0))[2][: self.n_components_]
        agreement = np.sum(found * self.components_[: len(found)], axis=1, keepdims=True)
        other = copy.deepcopy(self)
        other.components_ = np.zeros_like(self.components_)
        other.components_[: len(found)] = np.where(agreement < 0, -found, found)
        return other

    def _scores(self, X: ArrayLike, fewest: int = 1) -> np.ndarray:
        check_is_fitted(self, "components_")
        scans = validate_data(self, X, dtype=np.float64, reset=False, ensure_min_samples=fewest)
        return (scans - self.mean_) / self.scale_

    def _choose_count(self, scans: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> int:
        people = person_codes(groups, len(scans))
        n_folds = min(self.n_folds, len(np.unique(people)))
        if n_folds < 2:
            raise InputError("Choosing n_components needs scans of two people or more. Set it.")
        errors = []
        for seed in np.random.default_rng(self.random_state).integers(2**31, size=self.n_repeats):
            folds = assign_folds(people, n_folds, int(seed))
            for train, test in fold_splits(folds, people):
                scaler, components, coef = _regress(scans[train], target[train])
                # Scores are uncorrelated, so each further component only adds its own term.
                fits = np.cumsum(scaler.transform(scans[test]) @ components.T * coef, axis=1)
                errors.append(((fits.T + target[train].mean() - target[test]) ** 2).sum(axis=1))
        most = min(map(len, errors))
        return int(np.argmin(sum(each[:most] for each in errors))) + 1 if most else 1


def _principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The SVD, less the directions that hold only rounding error."""
    basis = patches(*centred.shape)
    left, values, right = np.linalg.svd(
        centred if basis is None else centred @ basis, full_matrices=False
    )
    right = right if basis is None else right @ basis.T
    rank = int(np.sum(values > _SMALLEST_SINGULAR_SHARE * values[0]))
    return left[:, :rank], values[:rank], right[:rank]


def _regress(
    scans: np.ndarray, target: np.ndarray
) -> tuple[StandardScaler, np.ndarray, np.ndarray]:
    """Return the scaling, every principal component, and the weight of each."""
    scaler = StandardScaler().set_output(transform="default")
    left, values, components = _principal_axes(scaler.fit_transform(scans))
    return scaler, components, (target - target.mean()) @ left / values
