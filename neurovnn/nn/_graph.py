"""The matrix that filters shift signals with. Signals have their regions on the last axis."""

from typing import NamedTuple

import torch
from torch import Tensor, nn


class Spectrum(NamedTuple):
    """Eigenpairs, and the one eigenvalue given to all other directions (None if there are none)."""

    vectors: Tensor
    values: Tensor
    remainder: Tensor | None


class Graph(nn.Module):
    """A matrix on the regions, symmetric as a rule. Subclasses define `shift`."""

    def shift(self, signal: Tensor) -> Tensor:
        """Multiply a signal of shape (n_members, n_rows, n_regions) by the matrix."""
        raise NotImplementedError

    def spectrum(self) -> Spectrum | None:
        """Return the eigenpairs if filters may use them; by default they repeat `shift`."""
        return None


class DenseGraph(Graph):
    """A fixed symmetric matrix of shape (n_regions, n_regions)."""

    matrix: Tensor
    _vectors: Tensor | None
    _values: Tensor | None

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self.register_buffer("matrix", matrix.contiguous(), persistent=False)
        self.register_buffer("_vectors", None, persistent=False)
        self.register_buffer("_values", None, persistent=False)

    def shift(self, signal: Tensor) -> Tensor:
        return signal @ self.matrix

    def spectrum(self) -> Spectrum:
        if self._vectors is None or self._values is None:
            # In float64 on the CPU: every device then filters in the same basis.
            values, vectors = torch.linalg.eigh(self.matrix.cpu().double())
            self._values = values.to(self.matrix)
            self._vectors = vectors.to(self.matrix).contiguous()
        return Spectrum(self._vectors, self._values, None)


class LowRankGraph(Graph):
    """The top eigenpairs of a matrix, with one eigenvalue for all the other directions.

    Parameters
    ----------
    vectors : Tensor of shape (n_regions, rank)
        Orthonormal columns.
    values : Tensor of shape (rank,)
    remainder : float
    """

    vectors: Tensor
    values: Tensor
    remainder: Tensor

    def __init__(self, vectors: Tensor, values: Tensor, remainder: float) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors.contiguous(), persistent=False)
        self.register_buffer("values", values, persistent=False)
        self.register_buffer("remainder", values.new_tensor([remainder]), persistent=False)

    def shift(self, signal: Tensor) -> Tensor:
        scores = signal @ self.vectors * (self.values - self.remainder)
        return scores @ self.vectors.T + signal * self.remainder

    def spectrum(self) -> Spectrum:
        return Spectrum(self.vectors, self.values, self.remainder)
