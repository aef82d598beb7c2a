"""A graph with few edges, multiplied in sparse form."""

import warnings
from typing import Any

import torch
from torch import Tensor

from neurovnn.nn._graph import DenseGraph

# Where sparse products overtake dense ones; benchmarks/sparse_vnn.py measures it.
_FEWEST_REGIONS, _HIGHEST_DENSITY = 400, 0.05


def sparse_is_faster(matrix: Tensor) -> bool:
    few_edges = int(matrix.count_nonzero()) <= _HIGHEST_DENSITY * matrix.numel()
    return few_edges and len(matrix) >= _FEWEST_REGIONS


class SparseGraph(DenseGraph):
    """A fixed symmetric matrix whose products skip its zeros on the CPU."""

    _compressed: Tensor | None = None

    def shift(self, signal: Tensor) -> Tensor:
        if signal.device.type != "cpu":
            return super().shift(signal)
        if self._compressed is None or self._compressed.dtype != self.matrix.dtype:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
                self._compressed = self.matrix.to_sparse_csr()
        return _SymmetricProduct.apply(signal, self._compressed)


class _SymmetricProduct(torch.autograd.Function):
    """The matrix is its own transpose, which torch would otherwise rebuild at every step."""

    @staticmethod
    def forward(ctx: Any, signal: Tensor, matrix: Tensor) -> Tensor:
        ctx.matrix = matrix
        columns = signal.reshape(-1, signal.shape[-1]).T.contiguous()
        return (matrix @ columns).T.contiguous().view(signal.shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SymmetricProduct.apply(gradient, ctx.matrix), None
