"""A matrix as its top eigenpairs, plus the mean of the other eigenvalues on the rest."""

from typing import NamedTuple

import numpy as np

from neurovnn.covariance._concealing import patches


class LowRank(NamedTuple):
    vectors: np.ndarray
    values: np.ndarray
    remainder: float

    def dense(self) -> np.ndarray:
        top = self.vectors * (self.values - self.remainder) @ self.vectors.T
        return top + self.remainder * np.eye(len(top))


def truncate(matrix: np.ndarray, rank: int) -> LowRank:
    values, vectors = np.linalg.eigh(matrix)
    return _keep_top(vectors[:, ::-1], values[::-1], rank, np.trace(matrix))


def low_rank_covariance(scans: np.ndarray, rank: int) -> LowRank:
    """Truncate the scaled sample covariance, through the Gram matrix of the shorter side."""
    centred = scans - scans.mean(axis=0)
    if (basis := patches(*scans.shape)) is not None:
        pooled = centred @ basis
        values, axes = np.linalg.eigh(pooled.T @ pooled)
        top = _keep_top(basis @ axes[:, ::-1], values[::-1], rank, (centred**2).sum())
        # Further vectors have the remainder as their value, so folds' graphs have one shape.
        spare = min(rank, *scans.shape) - len(top.values)
        vectors = np.linalg.qr(np.hstack([top.vectors, np.eye(scans.shape[1], spare)]))[0]
        top = top._replace(vectors=vectors, values=np.r_[top.values, [top.remainder] * spare])
    elif len(centred) > centred.shape[1]:
        top = truncate(centred.T @ centred, rank)
    else:
        gram = centred @ centred.T
        values, loadings = np.linalg.eigh(gram)
        vectors, _ = np.linalg.qr(centred.T @ loadings[:, ::-1][:, :rank])
        top = _keep_top(vectors, values[::-1], rank, np.trace(gram))
    largest = top.values[0] or 1.0
    return LowRank(top.vectors, top.values / largest, top.remainder / largest)


def _keep_top(vectors: np.ndarray, values: np.ndarray, rank: int, trace: float) -> LowRank:
    n_other = len(vectors) - len(values[:rank])
    remainder = (trace - values[:rank].sum()) / n_other if n_other else 0.0
    return LowRank(vectors[:, :rank].copy(), values[:rank].copy(), float(remainder))
