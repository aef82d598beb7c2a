"""Banks of polynomial filters on a graph.

Signals are laid out as (n_members, n_channels, n_scans * n_regions). Mixing channels and mixing
regions are then both matrix products that copy nothing, and elementwise work runs along long rows.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from neurovnn.nn._graph import Graph, LowRankGraph, Spectrum
from neurovnn.nn._products import add_product, product

Generators = Sequence[torch.Generator | None]

# The eigenbasis costs two products with the matrix at any order; shifting costs one per order.
_MOST_DIRECT_TAPS = 3
# Smaller powers vanish in rounding, and the denormal numbers that they lead to are slow.
_SMALLEST_POWER = {torch.float32: 1e-12}


def member_generators(seeds: Sequence[int] | None) -> Generators:
    return [None] if seeds is None else [torch.Generator().manual_seed(int(s)) for s in seeds]


def uniform_parameter(shape: Sequence[int], bound: float, generators: Generators) -> nn.Parameter:
    """Draw a parameter of shape (n_members, *shape), each member from its own generator."""
    blank = torch.empty(*shape, device="cpu")  # where the generators are
    draws = [blank.clone().uniform_(-bound, bound, generator=each) for each in generators]
    return nn.Parameter(torch.stack(draws).to(torch.get_default_device()))


def frequency_response(taps: Tensor, eigenvalues: Tensor) -> Tensor:
    """Evaluate taps (n_members, n_taps, n_out, n_in) at each eigenvalue, along axis 1."""
    n_members, n_taps, n_out, n_in = taps.shape
    powers = eigenvalues[:, None] ** torch.arange(n_taps, device=taps.device)
    powers = powers.masked_fill(powers.abs() < _SMALLEST_POWER.get(powers.dtype, 0), 0)
    response = product(powers.expand(n_members, -1, -1), taps.flatten(2))
    return response.view(n_members, -1, n_out, n_in)


def apply_filters(
    signal: Tensor, taps: Tensor, bias: Tensor, graph: Graph, n_regions: int
) -> Tensor:
    """Compute bias + sum_k taps[k] signal C^k by the cheapest exact route."""
    n_members, n_taps, n_out, n_in = taps.shape
    long = n_taps > _MOST_DIRECT_TAPS or (n_taps > 1 and isinstance(graph, LowRankGraph))
    spectrum = graph.spectrum() if long and n_in > 1 else None
    if spectrum is not None:
        return _filter_in_eigenbasis(signal, taps, bias, spectrum)
    shifted = [signal]
    for _ in range(1, n_taps):
        shifted.append(graph.shift(shifted[-1].view(n_members, -1, n_regions)).view_as(signal))
    if n_in == 1:
        weights = taps.view(n_members, n_taps, n_out).mT
        return product(weights, torch.cat(shifted, dim=1), bias)
    first, *higher = taps.unbind(1)
    output = product(first, signal, bias)
    for weights, power in zip(higher, shifted[1:], strict=True):
        add_product(output, weights, power)
    return output


def _filter_in_eigenbasis(signal: Tensor, taps: Tensor, bias: Tensor, spectrum: Spectrum) -> Tensor:
    """H(C)x = h(s)x + V(h(values) - h(s))V'x, where s is the remainder; without one, h(s) is 0."""
    (n_members, _, n_out, n_in), (n_regions, rank) = taps.shape, spectrum.vectors.shape
    response, flat = frequency_response(taps, spectrum.values), None
    if spectrum.remainder is not None:
        flat = frequency_response(taps, spectrum.remainder)
        response = response - flat
    basis = spectrum.vectors.T.expand(n_members, -1, -1)
    scores = product(basis, signal.view(n_members, -1, n_regions).mT)
    filtered = product(response.flatten(0, 1), scores.view(n_members * rank, n_in, -1))
    output = product(filtered.view(n_members, rank, -1).mT, basis).view(n_members, n_out, -1)
    return output + bias if flat is None else product(flat.squeeze(1), signal, bias).add_(output)


class FilterBank(nn.Module):
    """Polynomial graph filters from `n_in` channels to `n_out`, with one bias per output channel.

    Called as ``bank(signal, graph)``, it maps (n_members, n_in, n_scans, n_regions) to
    (n_members, n_out, n_scans, n_regions). The weights suit a graph of any size.

    Parameters
    ----------
    n_in, n_out : int
    n_taps : int
        The filters use the powers 0 to ``n_taps - 1`` of the graph's matrix.
    generators : sequence of torch.Generator
        One per ensemble member, for its initial weights. The default is one member, drawn from
        torch's global generator.

    Attributes
    ----------
    taps : Parameter of shape (n_members, n_taps, n_out, n_in)
    bias : Parameter of shape (n_members, n_out, 1)

    Examples
    --------
    >>> import torch
    >>> from neurovnn.nn import DenseGraph
    >>> bank = FilterBank(n_in=1, n_out=3, n_taps=2)
    >>> bank(torch.ones(1, 1, 5, 4), DenseGraph(torch.eye(4))).shape
    torch.Size([1, 3, 5, 4])
    """

    def __init__(
        self, n_in: int, n_out: int, n_taps: int, generators: Generators = (None,)
    ) -> None:
        super().__init__()
        bound = 1 / math.sqrt(n_in * n_taps)
        self.taps = uniform_parameter((n_taps, n_out, n_in), bound, generators)
        self.bias = uniform_parameter((n_out, 1), bound, generators)

    def forward(self, signal: Tensor, graph: Graph) -> Tensor:
        rows = signal.contiguous().flatten(2)
        output = apply_filters(rows, self.taps, self.bias, graph, signal.shape[3])
        return output.unflatten(2, signal.shape[2:])
