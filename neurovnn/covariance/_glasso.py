"""The graphical lasso, by ADMM.

scikit-learn's coordinate descent stops with a floating-point error on ill-conditioned input, which
more regions than scans always gives. Every iterate here is positive definite by construction.
"""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning


def soft_threshold(values: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def default_penalty(n_scans: int, n_regions: int) -> float:
    """The size of the largest chance correlation, up to a constant."""
    return float(np.sqrt(np.log(max(n_regions, 2)) / n_scans))


def graphical_lasso(
    covariance: np.ndarray, penalty: float, tolerance: float = 1e-5, max_steps: int = 2000
) -> np.ndarray:
    """Minimise tr(C P) - logdet P + penalty * sum of |P_ij| off the diagonal; zeros are exact."""
    # A constant region has no finite precision; give it unit variance and no edges.
    variances = np.where(np.diag(covariance) > 0, np.diag(covariance), 1.0)
    scale = np.sqrt(np.outer(variances, variances))
    correlation, penalties = covariance / scale, penalty / scale
    np.fill_diagonal(correlation, 1)
    np.fill_diagonal(penalties, 0)
    sparse, dual, weight = np.eye(len(scale)), np.zeros_like(scale), 1.0
    for _ in range(max_steps):
        values, vectors = np.linalg.eigh(weight * (sparse - dual) - correlation)
        dense = vectors * ((values + np.sqrt(values**2 + 4 * weight)) / (2 * weight)) @ vectors.T
        previous, sparse = sparse, soft_threshold(dense + dual, penalties / weight)
        dual += dense - sparse
        infeasibility = np.linalg.norm(dense - sparse)
        movement = weight * np.linalg.norm(sparse - previous)
        if max(infeasibility, movement) < tolerance * np.linalg.norm(sparse):
            break
        if max(infeasibility, movement) > 3 * min(infeasibility, movement):
            factor = 1.5 if infeasibility > movement else 1 / 1.5
            weight, dual = weight * factor, dual / factor
    else:
        message = f"The graphical lasso did not converge in {max_steps} steps; raise its penalty."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return (sparse + sparse.T) / 2 / scale
