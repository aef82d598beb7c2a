"""Removing the gap's trend with age."""

from typing import NamedTuple

import numpy as np

from neurovnn.exceptions import InputError

CORRECTIONS = ("linear", "quadratic", "cole")
_SMALLEST_COLE_SLOPE = 0.05


class Correction(NamedTuple):
    """The prediction that a control of a given age gets, as a polynomial in age.

    The corrected gap is a prediction's departure from it, over `divisor`: 1, or under Cole's
    rescaling the line's slope.
    """

    coefficients: np.ndarray
    divisor: float

    @classmethod
    def fit(cls, kind: str, ages: np.ndarray, predicted: np.ndarray) -> "Correction":
        basis = np.vander(ages, 3 if kind == "quadratic" else 2, increasing=True)
        coefficients = np.linalg.lstsq(basis, predicted)[0]
        slope = float(coefficients[1])
        if kind == "cole" and slope < _SMALLEST_COLE_SLOPE:
            raise InputError(
                f"Cole's rescaling divides by the slope of predicted on true age, which is "
                f"{slope:.2f} here: the model finds next to no age signal. Use the linear "
                "correction."
            )
        return cls(coefficients, slope if kind == "cole" else 1.0)

    def basis(self, ages: np.ndarray) -> np.ndarray:
        return np.vander(ages, len(self.coefficients), increasing=True)

    def expected(self, ages: np.ndarray) -> np.ndarray:
        return self.basis(ages) @ self.coefficients
