"""What every estimator here does with the scans that it is given: check and standardise them."""

import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import get_tags
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from neurovnn.exceptions import InputError
from neurovnn.models._folds import person_codes
from neurovnn.models._settings import check_fields


class Data(NamedTuple):
    """Standardised training scans, with each one's target, person and weight (1 on average)."""

    scores: np.ndarray
    target: np.ndarray
    people: np.ndarray
    weights: np.ndarray


def mean_and_scale(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Column means and standard deviations; a constant column keeps its scale."""
    mean, spread = values.mean(axis=0), values.std(axis=0)
    return mean, np.where(spread > 1e-12 * np.abs(mean), spread, 1.0)


class Standardising(BaseEstimator):
    """An estimator on z-scores, whose settings are the fields of a dataclass."""

    n_features_in_: int
    _fitted_last: str  # the attribute that only a finished fit has

    def _check_settings(self) -> None:
        check_fields(self)

    def _fit_scaling(self, scans: np.ndarray) -> np.ndarray:
        self.mean_, self.scale_ = mean_and_scale(scans)
        return self._standardise(scans)

    def _standardise(self, scans: np.ndarray) -> np.ndarray:
        scores = scans - self.mean_
        scores /= self.scale_
        return scores

    def _new_scans(self, X: ArrayLike, fewest: int = 1) -> np.ndarray:
        check_is_fitted(self, self._fitted_last)
        return self._validate(X, reset=False, ensure_min_samples=fewest)

    def _validate(self, *arrays: ArrayLike, **checks: object) -> np.ndarray:
        finite = "allow-nan" if get_tags(self).input_tags.allow_nan else True
        return validate_data(self, *arrays, dtype=np.float64, ensure_all_finite=finite, **checks)


class ScanRegressor(RegressorMixin, Standardising):
    """A regressor that is built on the covariance of standardised scans."""

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Standardise the scans, estimate what the model needs of their covariance, and train.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan, so that rescans do not make the data look less noisy.

        Returns
        -------
        self
        """
        self._train(self._start_fit(X, y, groups))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the target.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)

        Returns
        -------
        ndarray of shape (n_scans,)
        """
        return self._predict(self._new_scans(X))

    def with_covariance(self, X: ArrayLike) -> Self:
        """Return a copy with the same weights and scaling, and the covariance re-estimated.

        A model whose graph needs labels or groups raises an `InputError`.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
            Two scans or more, on the same atlas. They need no ages.

        Returns
        -------
        A fitted regressor of the same class.
        """
        return self._with_covariance(self._new_scans(X, fewest=2))

    def _with_covariance(self, scans: np.ndarray) -> Self:
        other = copy.deepcopy(self)
        other._replace_graph(self._standardise(scans))  # noqa: SLF001
        return other

    def _start_fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, weights: ArrayLike | None = None
    ) -> Data:
        self._check_settings()
        self.__dict__.pop("parts_", None)  # A mean of folds that is fitted again is one no longer.
        scans, target = self._validate(X, y, y_numeric=True, ensure_min_samples=2)
        check_consistent_length(scans, groups)
        shares = np.ones(len(scans)) if weights is None else np.asarray(weights, dtype=float)
        if shares.shape != (len(scans),) or not (shares.min() >= 0 and 0 < shares.sum() < np.inf):
            raise InputError(
                f"sample_weight must be one finite number for each of the {len(scans)} scans, with "
                "none negative and not all zero."
            )
        people = person_codes(groups, len(scans))
        return Data(self._fit_scaling(scans), target.astype(float), people, shares / shares.mean())

    def _train(self, data: Data) -> None:
        raise NotImplementedError

    def _predict(self, scans: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _replace_graph(self, scores: np.ndarray) -> None:
        raise NotImplementedError
