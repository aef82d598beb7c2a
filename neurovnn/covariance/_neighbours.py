"""A graph that joins each region to the few that covary with it most, with no negative entry."""

from typing import NamedTuple

import numpy as np

from neurovnn.covariance._concealing import patches

_BLOCK = 1024  # regions at a time, so that memory is linear in them


class Neighbours(NamedTuple):
    """For each region, its neighbours' `positions` and their `weights`, which add up to 1 or 0."""

    positions: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, count: int) -> "Neighbours":
        """From standardised scans of shape (n_scans, n_regions)."""
        centred = (scores - scores.mean(axis=0)).astype(np.float32)
        count, positions, weights = min(count, centred.shape[1]), [], []
        if (basis := patches(*scores.shape)) is not None:
            means = (centred @ basis / basis.sum(axis=0)).astype(np.float32)
            between, labels = means.T @ means, basis.indices
        for start in range(0, scores.shape[1], _BLOCK):
            block = slice(start, start + _BLOCK)
            if basis is None:
                products = centred[:, block].T @ centred
            else:
                products = between[labels[block]][:, labels]
            np.fill_diagonal(products[:, start:], 0)
            positions.append(np.argpartition(products, -count, axis=1)[:, -count:])
            weights.append(np.take_along_axis(products, positions[-1], axis=1).clip(min=0))
        kept = np.vstack(weights)
        totals = np.maximum(kept.sum(axis=1, keepdims=True), 1e-12)
        return cls(np.vstack(positions).astype(np.int32), kept / totals)
