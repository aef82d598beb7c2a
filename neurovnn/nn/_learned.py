"""A graph that is trained along with the filters."""

from torch import Tensor, nn

from neurovnn.nn._graph import Graph
from neurovnn.nn._products import product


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
