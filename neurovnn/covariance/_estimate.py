"""Estimates of the covariance and the precision matrix."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, clone
from sklearn.covariance import ledoit_wolf
from sklearn.utils import check_array

from neurovnn.covariance._concealing import concealed
from neurovnn.covariance._glasso import PrecisionProblem, default_penalty
from neurovnn.exceptions import InputError

Method: TypeAlias = str | BaseEstimator

METHODS = ("sample", "ledoit_wolf", "glasso")
# A singular matrix has no inverse; lift the spectrum to this share of the mean variance.
_SMALLEST_EIGENVALUE = 1e-3


def estimate_covariance(
    X: ArrayLike, method: Method = "sample", *, scaled: bool = True
) -> np.ndarray:
    """Estimate the covariance between regions.

    Parameters
    ----------
    X : array of shape (n_scans, n_regions)
        There may be more regions than scans.
    method : {"sample", "ledoit_wolf", "glasso"} or scikit-learn covariance estimator
        The graphical lasso runs on the correlations, with penalty sqrt(ln n_regions / n_scans).
        An estimator is cloned before it is fitted.
    scaled : bool
        Divide by the largest eigenvalue, as networks need.

    Returns
    -------
    ndarray of shape (n_regions, n_regions)

    Examples
    --------
    >>> estimate_covariance([[0, 0], [1, 2], [2, 4]], scaled=False)
    array([[1., 2.],
           [2., 4.]])
    """
    scans = _check(X, method)
    if not isinstance(method, str):
        matrix = concealed(np.asarray(clone(method).fit(scans).covariance_, float), len(scans))
    elif method == "glasso":
        matrix = linalg.pinvh(_sparse_precision(scans))
    elif method == "ledoit_wolf":
        matrix = concealed(ledoit_wolf(scans)[0], len(scans))
    else:
        matrix = sample_covariance(scans)
    return scale_spectrum(matrix) if scaled else matrix


def estimate_precision(
    X: ArrayLike, method: Method = "sample", *, scaled: bool = True
) -> np.ndarray:
    """Estimate the precision matrix, the inverse of the covariance.

    A covariance that is singular, or nearly so, gets a ridge before it is inverted. The graphical
    lasso's zeros are exact.

    Parameters
    ----------
    X : array of shape (n_scans, n_regions)
    method : {"sample", "ledoit_wolf", "glasso"} or scikit-learn covariance estimator
        As in `estimate_covariance`.
    scaled : bool
        Divide by the largest eigenvalue, as networks need.

    Returns
    -------
    ndarray of shape (n_regions, n_regions)

    Examples
    --------
    >>> estimate_precision([[0, 0], [1, 1], [2, 0], [1, 3]], scaled=False).diagonal().round(2)
    array([1.5, 0.5])
    """
    scans = _check(X, method)
    if not isinstance(method, str):
        fitted = clone(method).fit(scans)
        matrix = getattr(fitted, "precision_", None)
        matrix = invert_covariance(fitted.covariance_) if matrix is None else matrix
        matrix = concealed(matrix, len(scans))
    elif method == "glasso":
        matrix = _sparse_precision(scans)
    else:
        matrix = invert_covariance(estimate_covariance(scans, method, scaled=False))
    return scale_spectrum(matrix) if scaled else matrix


def sample_covariance(scans: np.ndarray) -> np.ndarray:
    return concealed(np.atleast_2d(np.cov(scans, rowvar=False)), len(scans))


def invert_covariance(covariance: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(covariance)
    ridge = max(_SMALLEST_EIGENVALUE * (values.mean() or 1.0) - values[0], 0)
    inverse = vectors / (values + ridge) @ vectors.T
    return (inverse + inverse.T) / 2


def scale_spectrum(matrix: np.ndarray) -> np.ndarray:
    """Divide by the largest absolute eigenvalue."""
    return matrix / (np.abs(np.linalg.eigvalsh(matrix)).max() or 1.0)


def _sparse_precision(scans: np.ndarray) -> np.ndarray:
    covariance = sample_covariance(scans)
    # A constant region has no finite precision; give it unit variance and no edges.
    covariance += np.diag(np.diag(covariance) == 0)
    spread = np.sqrt(np.diag(covariance))
    scale = np.outer(spread, spread)
    return PrecisionProblem(covariance / scale, default_penalty(*scans.shape)).solve() / scale


def _check(X: ArrayLike, method: Method) -> np.ndarray:
    if not (method in METHODS if isinstance(method, str) else hasattr(method, "fit")):
        raise InputError(
            f"The covariance method must be one of {', '.join(METHODS)} or a scikit-learn "
            f"covariance estimator; got {method!r}."
        )
    return check_array(X, dtype=np.float64, ensure_min_samples=2)
