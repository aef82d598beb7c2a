"""The graphical lasso, by ADMM.

scikit-learn's coordinate descent stops with a floating-point error on ill-conditioned input, which
more regions than scans always gives. Every iterate here is positive definite by construction.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning

_SMALLEST_EIGENVALUE = 1e-6
_MOST_STEPS = 2000
_OVERSHOOT = 1.7  # over-relaxation, which about halves the steps


def soft_threshold(values: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def default_penalty(n_scans: int, n_regions: int) -> float:
    """The size of the largest chance correlation, up to a constant."""
    return float(np.sqrt(np.log(max(n_regions, 2)) / n_scans))


@dataclass(frozen=True)
class PrecisionProblem:
    """Minimise `loss` + pull / 2 * |P - anchor|^2 over P with eigenvalues in [0, bound].

    With the defaults this is the plain graphical lasso. The joint PNN uses the other terms.
    """

    covariance: np.ndarray
    penalty: float
    epsilon: float = 0.0
    bound: float = np.inf

    def loss(self, precision: np.ndarray) -> float:
        """tr(C P) - logdet(P + epsilon I) + penalty * the sum of |P_ij| off the diagonal."""
        log_determinant = np.log(np.linalg.eigvalsh(precision) + self.epsilon).sum()
        edges = np.abs(precision).sum() - np.abs(np.diag(precision)).sum()
        return float(np.vdot(self.covariance, precision) - log_determinant + self.penalty * edges)

    def solve(
        self,
        start: np.ndarray | None = None,
        anchor: np.ndarray | float = 0.0,
        pull: float = 0.0,
        tolerance: float = 1e-5,
    ) -> np.ndarray:
        """Return the minimiser, with exact zeros. It is never worse than a feasible `start`.

        By ADMM, because clipping the eigenvalues after a proximal step would fill in the zeros.
        """
        identity = np.eye(len(self.covariance))
        start = self.into_bounds(identity) if start is None else start
        limits = self.penalty * (1 - identity)
        slope = np.linalg.inv(start + self.epsilon * identity) - self.covariance
        weight = 1.0 + pull
        sparse, dual = start, np.clip(slope - pull * (start - anchor), -limits, limits) / weight
        for _ in range(_MOST_STEPS):
            dense = self._smooth_step(pull * anchor + weight * (sparse - dual), pull + weight)
            beyond = sparse + _OVERSHOOT * (dense - sparse)
            previous, sparse = sparse, soft_threshold(beyond + dual, limits / weight)
            dual += beyond - sparse
            apart = np.linalg.norm(beyond - sparse)
            moved = weight / (1 + pull) * np.linalg.norm(sparse - previous)
            if max(np.linalg.norm(dense - sparse), moved) < tolerance * np.linalg.norm(sparse):
                break
            if apart > 3 * moved or moved > 3 * apart:
                change = 1.5 if apart > moved else 1 / 1.5
                weight, dual = weight * change, dual / change
        else:
            message = f"The precision matrix did not settle in {_MOST_STEPS} steps; raise penalty."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return min(
            self.into_bounds((sparse + sparse.T) / 2),
            start,
            key=lambda each: self.loss(each) + pull / 2 * np.sum((each - anchor) ** 2),
        )

    def into_bounds(self, precision: np.ndarray) -> np.ndarray:
        """Lift the diagonal and shrink as far as the bounds need, which keeps every zero."""
        values = np.linalg.eigvalsh(precision)
        lift = max(_SMALLEST_EIGENVALUE - values[0], 0)
        return (precision + lift * np.eye(len(values))) * min(self.bound / (values[-1] + lift), 1)

    def _smooth_step(self, linear: np.ndarray, curvature: float) -> np.ndarray:
        """Minimise tr((C - linear) P) - logdet(P + epsilon I) + curvature / 2 * |P|^2."""
        values, vectors = np.linalg.eigh(linear - self.covariance)
        values += curvature * self.epsilon
        # Two forms of the quadratic's root, each used where it does not cancel.
        total = np.abs(values) + np.sqrt(values**2 + 4 * curvature)
        roots = np.where(values > 0, total / (2 * curvature), 2 / total)
        return vectors * np.clip(roots - self.epsilon, 0, self.bound) @ vectors.T
