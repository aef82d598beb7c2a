"""Scans as a Gaussian: filling in missing regions, and telling how unusual a scan is."""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.covariance import ledoit_wolf

_RIDGE = 1e-4


class Gaussian(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def fit(cls, scans: np.ndarray) -> "Gaussian":
        """Ledoit-Wolf on the correlations; missing values (NaN) count as their region's mean."""
        observed = ~np.isnan(scans)
        mean = np.nansum(scans, axis=0) / np.maximum(observed.sum(axis=0), 1)
        mean[~observed.any(axis=0)] = np.nanmean(scans)
        scores = np.nan_to_num(scans - mean, copy=False)
        spread = scores.std(axis=0)
        spread[spread < 1e-9] = spread.mean() or 1.0
        scores /= spread
        correlation = ledoit_wolf(scores, assume_centered=True)[0] + _RIDGE * np.eye(len(mean))
        return cls(mean, correlation * np.outer(spread, spread))

    @property
    def variances(self) -> np.ndarray:
        return self.covariance.diagonal()

    def fill(self, scans: np.ndarray) -> np.ndarray:
        """Replace each NaN by its mean given the scan's other regions."""
        missing = np.isnan(scans)
        if not missing.any():
            return scans
        precision, filled = linalg.inv(self.covariance), scans.copy()
        for row in np.flatnonzero(missing.any(axis=1)):
            gone = missing[row]
            pull = precision[gone] @ np.nan_to_num(scans[row] - self.mean)
            filled[row, gone] = self.mean[gone] - np.linalg.solve(precision[gone][:, gone], pull)
        return filled

    def distance(self, scans: np.ndarray) -> np.ndarray:
        """The Mahalanobis distance per region, near 1 for a usual scan."""
        factor = linalg.cholesky(self.covariance, lower=True)
        whitened = linalg.solve_triangular(factor, (scans - self.mean).T, lower=True)
        return np.linalg.norm(whitened, axis=0) / np.sqrt(len(self.mean))

    def median_distance(self, scans: np.ndarray) -> float:
        """How far these scans usually lie from their own mean."""
        scans = self.fill(scans)
        return float(np.median(self._replace(mean=scans.mean(axis=0)).distance(scans)))


def held_out_distance(scans: np.ndarray) -> float:
    """A new scan's usual distance. In-sample ones run small, so each half is held out in turn."""
    halves = scans[::2], scans[1::2]
    distances = [Gaussian.fit(known).distance(new) for known, new in (halves, halves[::-1])]
    return float(np.median(np.concatenate(distances)))
