"""Covariance scattering: features that need no labels, and a regressor on them."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.utils.validation import check_is_fitted, validate_data

from neurovnn._messages import check_count
from neurovnn.covariance import FAMILIES, FEWEST_SCALES, estimate_covariance
from neurovnn.exceptions import InputError
from neurovnn.models._base import ScanRegressor
from neurovnn.models._folds import first_scans
from neurovnn.models._settings import check_fields, choice, count, number

Path = tuple[int, ...]

_MOST_NODES = 2000
_RIDGE_PENALTIES = np.logspace(-2, 7, 46)
_PREDICTION_VALUES = 2**22


@dataclass(eq=False, repr=False)
class _Settings:
    wavelets: str = choice("diffusion", "hann", "monic")
    _: KW_ONLY
    n_scales: int = 4
    n_levels: int = count(3)
    aggregation: str = choice("identity", "mean")
    pruning: float = number(0.0)
    reverse: bool = choice(False, True)


class CovarianceScattering(
    _Settings, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """A cascade of covariance wavelets and absolute values, fitted without labels.

    The root of the tree is the scan, and each node u has the children |H_j u|, one per wavelet. It
    follows summaries of arXiv 2511.08878, with the wavelets of graph scattering and a pruning rule
    of our own, and is no exact reproduction. Scans are used as given: standardise them first.

    Parameters
    ----------
    wavelets : {"diffusion", "hann", "monic"}
    n_scales : int
        Wavelets in the family: at least 2, and 3 for "hann".
    n_levels : int
        Levels of the tree, counting the root. The full tree may have up to 2000 nodes.
    aggregation : {"identity", "mean"}
        Keep each node's value in every region, or only its mean.
    pruning : float
        Drop a child, and all below it, if on average over the training scans it keeps no more than
        this share of its parent's norm. Zero keeps the whole tree.
    reverse : bool
        Use I - C in place of the scaled covariance C, which stresses low-variance directions.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_regions, n_regions)
        With top eigenvalue 1.
    paths_ : list of tuple of int
        The wavelets that lead to each kept node, breadth first, in the order of the output.

    References
    ----------
    Cavallo, Raghuvanshi, Chepuri and Isufi (2025). Covariance scattering transforms.
    arXiv 2511.08878.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> CovarianceScattering(n_levels=2).fit_transform(X).shape  # the root and its four children
    (30, 20)
    """

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Estimate the covariance and prune the tree.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : ignored

        Returns
        -------
        self
        """
        self._check_settings()
        scans = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        self.covariance_ = estimate_covariance(scans)
        self.paths_ = [path for path, _ in self._cascade(scans, None)]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the values of the tree's nodes, in the order of `paths_`.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)

        Returns
        -------
        ndarray of shape (n_scans, n_paths * n_regions)
            With ``aggregation="mean"``, the shape is (n_scans, n_paths).
        """
        check_is_fitted(self, "paths_")
        scans = validate_data(self, X, dtype=np.float64, reset=False)
        nodes = (node for _, node in self._cascade(scans, set(self.paths_)))
        if self.aggregation == "mean":
            return np.column_stack([node.mean(axis=1) for node in nodes])
        return np.hstack(list(nodes))

    @property
    def _n_features_out(self) -> int:
        return len(self.paths_) * (1 if self.aggregation == "mean" else self.n_features_in_)

    def _cascade(
        self, scans: np.ndarray, kept: set[Path] | None
    ) -> Iterator[tuple[Path, np.ndarray]]:
        """Yield the kept nodes breadth first; with `kept` None, decide which they are."""
        values, vectors = np.linalg.eigh(self.covariance_)
        values = 1 - values.clip(0, 1) if self.reverse else values.clip(0, 1)
        responses = FAMILIES[self.wavelets](values, self.n_scales)
        wavelets = [vectors * each @ vectors.T for each in responses]
        queue: list[tuple[Path, np.ndarray]] = [((), scans)]
        yield queue[0]
        while queue and self.n_levels > 1:
            stem, parent = queue.pop(0)
            for scale, wavelet in enumerate(wavelets):
                path = (*stem, scale)
                if kept is not None and path not in kept:
                    continue
                child = np.abs(parent @ wavelet)
                if kept is None and self.pruning and _norm_share(child, parent) <= self.pruning:
                    continue
                yield path, child
                if len(path) + 1 < self.n_levels:
                    queue.append((path, child))

    def _check_settings(self) -> None:
        check_fields(self)
        check_count("n_scales", self.n_scales, FEWEST_SCALES[self.wavelets])
        if sum(int(self.n_scales) ** depth for depth in range(self.n_levels)[:12]) > _MOST_NODES:
            raise InputError(
                f"{self.n_levels} levels of {self.n_scales} wavelets make a tree of over "
                f"{_MOST_NODES} nodes. Lower n_levels or n_scales."
            )


def _norm_share(child: np.ndarray, parent: np.ndarray) -> float:
    norms = np.linalg.norm(parent, axis=1)
    return float(np.mean(np.linalg.norm(child, axis=1) / np.where(norms > 0, norms, 1)))


class ScatteringRegressor(_Settings, ScanRegressor):
    """Ridge regression on the `CovarianceScattering` features of standardised scans.

    The ridge penalty is chosen by leave-one-out cross-validation, on one scan per person. The
    features keep their own scale: standardising them would give the faint, noisy nodes as much say
    as the strong ones.

    Parameters
    ----------
    wavelets, n_scales, n_levels, aggregation, pruning, reverse
        As in `CovarianceScattering`.

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_regions,)
        The standardisation of the scans.
    covariance_, paths_
        As in `CovarianceScattering`.
    scattering_ : CovarianceScattering
        The fitted transform, made from those two.
    feature_coef_ : ndarray of shape (n_scattering_features,)
    intercept_ : float

    References
    ----------
    Cavallo, Raghuvanshi, Chepuri and Isufi (2025). Covariance scattering transforms.
    arXiv 2511.08878.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = ScatteringRegressor(n_levels=2).fit(X, X[:, 0])
    >>> model.paths_
    [(), (0,), (1,), (2,), (3,)]
    """

    _fitted_last = "feature_coef_"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        unlabelled: ArrayLike | None = None,
    ) -> Self:
        """Fit the transform on all scans, and the ridge on those with a label.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan.
        unlabelled : array of shape (n_other_scans, n_regions), optional
            More scans for the covariance, the pruning and the standardisation.

        Returns
        -------
        self
        """
        scores, target, people, _ = self._start_fit(X, y, groups)
        if unlabelled is not None:
            scans = [self._validate(each, reset=False) for each in (X, unlabelled)]
            scores = self._fit_scaling(np.vstack(scans))
        scattering = self._new_scattering().fit(scores)
        self.covariance_, self.paths_ = scattering.covariance_, scattering.paths_
        labelled = scattering.transform(scores[: len(target)])
        first = first_scans(people)
        if len(first) < 2:
            raise InputError("Choosing the ridge penalty needs scans of two people or more.")
        penalty = RidgeCV(_RIDGE_PENALTIES).fit(labelled[first], target[first]).alpha_
        ridge = Ridge(penalty * len(target) / len(first)).fit(labelled, target)
        self.feature_coef_, self.intercept_ = ridge.coef_, float(ridge.intercept_)
        return self

    def _predict(self, scans: np.ndarray) -> np.ndarray:
        scores, scattering = self._standardise(scans), self.scattering_
        n_values = len(self.paths_) * scores.size
        chunks = np.array_split(scores, min(n_values // _PREDICTION_VALUES + 1, len(scores)))
        outputs = [scattering.transform(chunk) @ self.feature_coef_ for chunk in chunks]
        return np.concatenate(outputs) + self.intercept_

    def _replace_graph(self, scores: np.ndarray) -> None:
        self.covariance_ = estimate_covariance(scores)

    @property
    def scattering_(self) -> CovarianceScattering:
        scattering = self._new_scattering()
        scattering.covariance_, scattering.paths_ = self.covariance_, self.paths_
        scattering.n_features_in_ = self.n_features_in_
        return scattering

    def _new_scattering(self) -> CovarianceScattering:
        settings = {field.name: getattr(self, field.name) for field in fields(_Settings)}
        return CovarianceScattering(**settings).set_output(transform="default")
