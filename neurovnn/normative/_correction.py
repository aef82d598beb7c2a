"""Removing a prediction's trend with age."""

from typing import NamedTuple

import numpy as np

from neurovnn.exceptions import InputError
from neurovnn.normative._sites import SiteLevels
from neurovnn.normative._splines import Smoother, choose_knots, roughness, spline_basis

CORRECTIONS = ("spline", "linear", "quadratic", "cole")
SMALLEST_COLE_SLOPE = 0.05


class AgeBasis(NamedTuple):
    """The curves that a correction is made of: a spline on `knots`, or else a polynomial."""

    n_terms: int
    knots: np.ndarray | None = None

    @classmethod
    def of(cls, kind: str, ages: np.ndarray) -> "AgeBasis":
        if kind == "spline":
            knots = choose_knots(ages)
            return cls(len(knots), knots)
        return cls(3 if kind == "quadratic" else 2)

    def at(self, ages: np.ndarray) -> np.ndarray:
        if self.knots is None:
            return np.vander(ages, self.n_terms, increasing=True)
        return spline_basis(self.knots, ages)

    def fit(
        self, ages: np.ndarray, values: np.ndarray, weights: np.ndarray, sites: SiteLevels
    ) -> np.ndarray:
        """Coefficients (n_terms + n_sites, n_columns). `weights` count each person once.

        Where age goes with site, only a fit of both at once tells them apart.
        """
        if self.knots is None and not sites.names:
            return np.linalg.lstsq(self.at(ages), values)[0]
        design = np.hstack([self.at(ages), sites.design])
        rough = np.zeros((0, 0)) if self.knots is None else roughness(self.knots)
        is_site = np.arange(design.shape[1]) >= self.n_terms

        def fitted(part: np.ndarray) -> np.ndarray:
            prior = 1.0
            if sites.names:
                loose = Smoother.tuned(design, part, weights, rough, is_site * prior)
                curves = design[:, ~is_site] @ loose.coefficients(part)[~is_site]
                prior = sites.prior(part - curves, weights)
            return Smoother.tuned(design, part, weights, rough, is_site * prior).coefficients(part)

        # Columns that move together would otherwise be smoothed as much as their noise alone asks.
        mean = values.mean(axis=1, keepdims=True)
        return fitted(mean) + (fitted(values - mean) if values.shape[1] > 1 else 0)


class Correction(NamedTuple):
    """The prediction that a control of a given age gets.

    The corrected gap is a prediction's departure from it, over `divisor`: 1, or under Cole's
    rescaling the line's slope. Without `knots` the curve is a polynomial.
    """

    coefficients: np.ndarray
    divisor: float
    knots: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        kind: str,
        ages: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray,
        sites: SiteLevels,
    ) -> "Correction":
        basis = AgeBasis.of(kind, ages)
        coefficients = basis.fit(ages, predicted[:, None], weights, sites)[: basis.n_terms, 0]
        slope = float(coefficients[1])
        if kind == "cole" and slope < SMALLEST_COLE_SLOPE:
            raise InputError(
                f"Cole's rescaling divides by the slope of predicted on true age, which is "
                f"{slope:.2f} here: the model finds next to no age signal. Use another correction."
            )
        return cls(coefficients, slope if kind == "cole" else 1.0, basis.knots)

    @property
    def is_curved(self) -> bool:
        return len(self.coefficients) > 2

    def basis(self, ages: np.ndarray) -> np.ndarray:
        return AgeBasis(len(self.coefficients), self.knots).at(ages)

    def expected(self, ages: np.ndarray) -> np.ndarray:
        return self.basis(ages) @ self.coefficients
