"""Smooth curves in age: natural cubic splines, with a penalty that the data choose."""

from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

_MOST_KNOTS, _PEOPLE_PER_KNOT = 9, 15
_PENALTIES = np.logspace(-2, 5, 22)
# Plain cross-validation now and then bends to noise; this counts each degree of freedom more.
_COST_OF_FREEDOM = 1.4
_RIDGE = 1e-8


def spline_basis(knots: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Shape (n_scans, n_knots). Coefficients are the curve's values at the knots.

    The curve is straight past its last knots, and NaN where the age is.
    """
    spline = CubicSpline(knots, np.eye(len(knots)), bc_type="natural")
    inside = np.clip(ages, knots[0], knots[-1])
    return spline(inside) + (ages - inside)[:, None] * spline(inside, 1)


def choose_knots(ages: np.ndarray) -> np.ndarray:
    """Knots that are closer where people are many, and rounded, as no one's age may be saved."""
    count = int(np.clip(len(ages) // _PEOPLE_PER_KNOT, 3, _MOST_KNOTS))
    by_rank = np.quantile(ages, np.linspace(0.01, 0.99, count))
    knots = np.unique((0.7 * by_rank + 0.3 * np.linspace(by_rank[0], by_rank[-1], count)).round(1))
    return knots if len(knots) > 1 else np.array([np.floor(ages.min()), np.floor(ages.max()) + 1])


def roughness(knots: np.ndarray) -> np.ndarray:
    """The penalty matrix: squared changes of slope, in units of the local spacing of knots."""
    gaps = np.diff(knots)[:, None]
    bends = np.diff(np.diff(np.eye(len(knots)), axis=0) / gaps, axis=0) * (gaps[1:] + gaps[:-1]) / 2
    return bends.T @ bends


class Smoother(NamedTuple):
    """Penalised least squares on a `design`, for any number of columns at once."""

    design: np.ndarray
    weights: np.ndarray
    inverse: np.ndarray

    @classmethod
    def tuned(
        cls,
        design: np.ndarray,
        values: np.ndarray,
        weights: np.ndarray,
        rough: np.ndarray,
        ridge: np.ndarray | float = 0.0,
    ) -> "Smoother":
        """Choose one multiple of `rough` for all columns, by generalised cross-validation.

        `rough` covers the design's first columns. `ridge` is a fixed penalty on each column.
        """
        gram, count = design.T * weights @ design, weights.sum()
        centred = values - np.average(values, axis=0, weights=weights)
        products, totals = design.T * weights @ centred, weights @ centred**2
        fixed = gram + np.eye(len(gram)) * (ridge + _RIDGE)
        rough = np.pad(rough, (0, len(gram) - len(rough)))

        def score(inverse: np.ndarray) -> float:
            solved = inverse @ products
            left = totals - (solved * (2 * products - gram @ solved)).sum(axis=0)
            spare = max(count - _COST_OF_FREEDOM * np.vdot(inverse, gram), 1e-3)
            return float(np.mean(left / np.maximum(totals, 1e-300)) / spare**2)

        inverses = np.linalg.pinv(fixed + _PENALTIES[::-1, None, None] * rough, 1e-14, True)
        return cls(design, weights, min(inverses, key=score))

    def coefficients(self, values: np.ndarray) -> np.ndarray:
        return self.inverse @ (self.design.T * self.weights @ values)

    def leverages(self) -> np.ndarray:
        """How much of each scan's fitted value its own person accounts for."""
        return ((self.design @ self.inverse) * self.design).sum(axis=1)
