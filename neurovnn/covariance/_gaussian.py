"""Scans as a Gaussian: filling in missing regions, and telling how unusual a scan is."""

from contextvars import Context, copy_context
from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.covariance import ledoit_wolf
from sklearn.utils.extmath import randomized_svd

from neurovnn.covariance._concealing import concealed, patches

_RIDGE = 1e-4
# Past this, a few factors stand for the matrix, so that time and size are linear in the regions.
_MOST_DENSE_REGIONS = 160
_MOST_FACTORS, _SCANS_PER_FACTOR, _LEAST_OWN_SHARE = 64, 5, 0.02


class Factors(NamedTuple):
    """The matrix ``loadings @ loadings.T + diag(own)``."""

    loadings: np.ndarray
    own: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, spread: np.ndarray) -> "Factors":
        """Probabilistic PCA of standardised scans, in which each region keeps its own variance."""
        n_scans, n_regions = scores.shape
        rank = int(np.clip(n_scans // _SCANS_PER_FACTOR, 1, _MOST_FACTORS))
        basis = patches(n_scans, n_regions)
        seen = scores if basis is None else scores @ basis
        _, singular, axes = randomized_svd(seen.astype(np.float32), rank, n_iter=2, random_state=0)
        axes = axes if basis is None else axes @ basis.T
        variances = singular.astype(float) ** 2 / n_scans
        # Noise alone puts this much into each sample eigenvalue.
        n_noisy = min(n_scans - 1, n_regions) if basis is None else n_regions
        noise = max(n_regions - variances.sum(), 0) / max(n_noisy - len(axes), 1)
        loadings = axes.T * np.sqrt(np.maximum(variances - noise, 0))
        own = np.maximum(1 - (loadings**2).sum(axis=1), _LEAST_OWN_SHARE)
        return cls((loadings * spread[:, None]).astype(np.float32), own * spread**2)

    def dense(self) -> np.ndarray:
        return self.loadings.astype(float) @ self.loadings.T + np.diag(self.own)

    def inverse_part(self) -> np.ndarray:
        """G, such that the matrix's inverse is ``diag(1 / own) - G.T @ G``."""
        scaled = self.loadings.T / self.own
        factor = linalg.cholesky(np.eye(len(scaled)) + scaled @ self.loadings, lower=True)
        return linalg.solve_triangular(factor, scaled, lower=True)


class Gaussian(NamedTuple):
    mean: np.ndarray
    matrix: np.ndarray | Factors

    @classmethod
    def fit(cls, scans: np.ndarray) -> "Gaussian":
        """Shrink the correlations; missing values (NaN) count as their region's mean."""
        observed = ~np.isnan(scans)
        mean = np.nansum(scans, axis=0) / np.maximum(observed.sum(axis=0), 1)
        mean[~observed.any(axis=0)] = np.nanmean(scans)
        scores = np.nan_to_num(scans - mean, copy=False)
        spread = scores.std(axis=0)
        spread[spread < 1e-9] = spread.mean() or 1.0
        scores /= spread
        if len(mean) > _MOST_DENSE_REGIONS:
            return cls(mean, Factors.fit(scores, spread))
        correlation = ledoit_wolf(scores, assume_centered=True)[0] + _RIDGE * np.eye(len(mean))
        return cls(mean, concealed(correlation, len(scans)) * np.outer(spread, spread))

    @property
    def covariance(self) -> np.ndarray:
        return self.matrix.dense() if isinstance(self.matrix, Factors) else self.matrix

    @property
    def variances(self) -> np.ndarray:
        if isinstance(self.matrix, Factors):
            return (self.matrix.loadings.astype(float) ** 2).sum(axis=1) + self.matrix.own
        return self.matrix.diagonal()

    def of_regions(self, regions: np.ndarray) -> "Gaussian":
        if isinstance(self.matrix, Factors):
            return Gaussian(self.mean[regions], Factors(*(each[regions] for each in self.matrix)))
        return Gaussian(self.mean[regions], self.matrix[np.ix_(regions, regions)])

    def fill(self, scans: np.ndarray) -> np.ndarray:
        """Replace each NaN by its mean given the scan's other regions."""
        missing = np.isnan(scans)
        if not missing.any():
            return scans
        precision, filled = self._precision(), scans.copy()
        for row in np.flatnonzero(missing.any(axis=1)):
            gone = missing[row]
            pull = precision[gone] @ np.nan_to_num(scans[row] - self.mean)
            filled[row, gone] = self.mean[gone] - np.linalg.solve(precision[gone][:, gone], pull)
        return filled

    def distance(self, scans: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance per region, near 1 for a usual scan."""
        departures = scans - self.mean
        if isinstance(self.matrix, Factors):
            shared = departures @ self.matrix.inverse_part().T
            squares = departures**2 @ (1 / self.matrix.own) - (shared**2).sum(axis=1)
        else:
            factor = linalg.cholesky(self.matrix, lower=True)
            squares = (linalg.solve_triangular(factor, departures.T, lower=True) ** 2).sum(axis=0)
        return np.sqrt(np.maximum(squares, 0) / len(self.mean))

    def median_distance(self, scans: np.ndarray) -> float:
        """How far these scans usually lie from their own mean."""
        scans = self.fill(scans)
        return float(np.median(self._replace(mean=scans.mean(axis=0)).distance(scans)))

    def _precision(self) -> np.ndarray:
        if not isinstance(self.matrix, Factors):
            return linalg.inv(self.matrix)
        part = self.matrix.inverse_part()
        return np.diag(1 / self.matrix.own) - part.T @ part


def held_out_distance(scans: np.ndarray) -> float:
    """A new scan's usual distance. In-sample ones run small, so each half is held out in turn."""
    halves = scans[::2], scans[1::2]
    # The halves are concealed only if the whole is, or their distances would not suit it.
    run = (Context() if patches(*scans.shape) is None else copy_context()).run
    distances = [run(Gaussian.fit, known).distance(new) for known, new in (halves, halves[::-1])]
    return float(np.median(np.concatenate(distances)))
