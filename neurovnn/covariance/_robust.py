"""The low-rank and sparse corrections that the robust VNN takes from a covariance matrix."""

from typing import NamedTuple

import numpy as np

from neurovnn.covariance._glasso import soft_threshold


class Corrections(NamedTuple):
    low_rank: np.ndarray
    sparse: np.ndarray

    def step(
        self, gradient: np.ndarray, size: float, rank_penalty: float, sparse_penalty: float
    ) -> "Corrections":
        """One proximal step, given the task's symmetric gradient in the corrected matrix."""
        values, vectors = np.linalg.eigh(self.low_rank + size * gradient)
        low_rank = vectors * soft_threshold(values, size * rank_penalty) @ vectors.T
        sparse = soft_threshold(self.sparse + size * gradient, size * sparse_penalty)
        return Corrections((low_rank + low_rank.T) / 2, sparse)

    def apply(self, covariance: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the corrected matrix, and the divisor that keeps its eigenvalues within 1."""
        corrected = covariance - self.low_rank - self.sparse
        return corrected, max(1.0, float(np.abs(np.linalg.eigvalsh(corrected)).max()))
