"""Principal component regression, the baseline of the VNN papers. It needs no torch."""

from dataclasses import KW_ONLY, dataclass

import numpy as np

from neurovnn.covariance import patches
from neurovnn.exceptions import InputError
from neurovnn.models._base import Data, ScanRegressor, mean_and_scale
from neurovnn.models._folds import assign_folds, fold_splits
from neurovnn.models._settings import count

_SMALLEST_SINGULAR_SHARE = 1e-8


@dataclass(eq=False, repr=False)
class PCARegressor(ScanRegressor):
    """Least squares on the leading principal components of the standardised scans.

    In `with_covariance`, each new component takes the sign that agrees with the old one, so that no
    change is owed to that arbitrary choice. Components beyond the new scans' rank add nothing.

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

    n_components: int | None = count(None)
    _: KW_ONLY
    n_folds: int = count(10, minimum=2)
    n_repeats: int = count(1)
    random_state: int | None = 0

    _fitted_last = "components_"

    @property
    def n_components_(self) -> int:
        return len(self.components_)

    def _train(self, data: Data) -> None:
        components, coef = _regress(data.scores, data.target)
        if (self.n_components or 0) > len(components):
            raise InputError(
                f"n_components is {self.n_components}, but these scans have only "
                f"{len(components)} principal components. Lower it, or leave it unset."
            )
        kept = slice(self.n_components or self._choose_count(data))
        self.intercept_ = float(data.target.mean())
        self.components_, self.component_coef_ = components[kept], coef[kept]

    def _predict(self, scans: np.ndarray) -> np.ndarray:
        slopes = self.component_coef_ @ self.components_
        return self._standardise(scans) @ slopes + self.intercept_

    def _replace_graph(self, scores: np.ndarray) -> None:
        found = _principal_axes(scores - scores.mean(axis=0))[2][: self.n_components_]
        agreement = np.sum(found * self.components_[: len(found)], axis=1, keepdims=True)
        self.components_ = np.zeros_like(self.components_)
        self.components_[: len(found)] = np.where(agreement < 0, -found, found)

    def _choose_count(self, data: Data) -> int:
        scans, target, people, _ = data
        n_folds = min(self.n_folds, len(np.unique(people)))
        if n_folds < 2:
            raise InputError("Choosing n_components needs scans of two people or more. Set it.")
        errors = []
        for seed in np.random.default_rng(self.random_state).integers(2**31, size=self.n_repeats):
            folds = assign_folds(people, n_folds, int(seed))
            for train, test in fold_splits(folds, people):
                mean, scale = mean_and_scale(scans[train])
                scores = (scans - mean) / scale
                components, coef = _regress(scores[train], target[train])
                # Scores are uncorrelated, so each further component only adds its own term.
                fits = np.cumsum(scores[test] @ components.T * coef, axis=1)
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


def _regress(scores: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return every principal component, and the weight of each."""
    left, values, components = _principal_axes(scores)
    return components, (target - target.mean()) @ left / values
