"""The matrix that filters shift signals with. Signals have their regions on the last axis."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from neurovnn.nn._products import product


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


class MemberGraphs(Graph):
    """Several graphs, each for the next so many members."""

    graphs: Any

    def __init__(self, graphs: Sequence[Graph], counts: Sequence[int]) -> None:
        super().__init__()
        self.graphs, self.counts = nn.ModuleList(graphs), list(counts)

    def shift(self, signal: Tensor) -> Tensor:
        pairs = zip(self.graphs, signal.split(self.counts), strict=True)
        return torch.cat([graph.shift(own) for graph, own in pairs])


class DenseGraph(Graph):
    """A fixed symmetric matrix.

    Parameters
    ----------
    matrix : Tensor of shape (n_regions, n_regions)

    Examples
    --------
    >>> import torch
    >>> graph = DenseGraph(torch.tensor([[1.0, 0.5], [0.5, 1.0]]))
    >>> graph.shift(torch.tensor([[[2.0, 0.0]]]))
    tensor([[[2., 1.]]])
    """

    matrix: Tensor
    _vectors: Tensor | None
    _values: Tensor | None

    def __init__(self, matrix: Tensor) -> None:
        super().__init__()
        self.register_buffer("matrix", matrix.contiguous(), persistent=False)
        self.register_buffer("_vectors", None, persistent=False)
        self.register_buffer("_values", None, persistent=False)

    def shift(self, signal: Tensor) -> Tensor:
        """Multiply a signal by the matrix.

        Parameters
        ----------
        signal : Tensor of shape (n_members, n_rows, n_regions)

        Returns
        -------
        Tensor of shape (n_members, n_rows, n_regions)
        """
        return signal @ self.matrix

    def spectrum(self) -> Spectrum:
        """Return every eigenpair. They are computed on the first call.

        Returns
        -------
        Spectrum
            `vectors` in columns, `values` in ascending order, and a `remainder` of None.
        """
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

    Examples
    --------
    >>> import torch
    >>> graph = LowRankGraph(torch.eye(3)[:, :1], torch.tensor([5.0]), remainder=2.0)
    >>> graph.shift(torch.ones(1, 1, 3))
    tensor([[[5., 2., 2.]]])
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
        """Multiply a signal by the matrix, without forming the matrix.

        Parameters
        ----------
        signal : Tensor of shape (n_members, n_rows, n_regions)

        Returns
        -------
        Tensor of shape (n_members, n_rows, n_regions)
        """
        scores = signal @ self.vectors * (self.values - self.remainder)
        return scores @ self.vectors.T + signal * self.remainder

    def spectrum(self) -> Spectrum:
        """Return the eigenpairs that the graph was made from.

        Returns
        -------
        Spectrum
            `vectors`, `values` and `remainder`.
        """
        return Spectrum(self.vectors, self.values, self.remainder)


class LearnedGraph(Graph):
    """A symmetric matrix as a parameter. Filters see it divided by a fixed `scale`."""

    def __init__(self, matrix: Tensor, scale: float = 1.0) -> None:
        super().__init__()
        self.entries, self.scale = nn.Parameter(matrix.clone()), scale

    def matrix(self) -> Tensor:
        # The gradient is then symmetric too, and so is every update.
        return (self.entries + self.entries.T) / 2

    def shift(self, signal: Tensor) -> Tensor:
        # The matrix's gradient is a product along all the rows, which can be too long for MPS.
        rows = signal.reshape(1, -1, signal.shape[-1])
        return product(rows, (self.matrix() / self.scale)[None]).view(signal.shape)
