"""Batched matrix products that are right on every device."""

import torch
from torch import Tensor

# Apple's MPS gets a batched product wrong from an inner size of 32,767 (pytorch#195163).
_LONGEST_SIDE = {"mps": 32_766}


def product(left: Tensor, right: Tensor, bias: Tensor | None = None) -> Tensor:
    """Compute bias + left @ right for batches of matrices. The bias is one column."""
    if not _too_long(left, right):
        return torch.bmm(left, right) if bias is None else torch.baddbmm(bias, left, right)
    # Every side is cut, since the outer sides are the inner ones of the backward pass.
    size = _LONGEST_SIDE[left.device.type]
    if left.shape[1] > size:
        result = torch.cat([product(rows, right) for rows in left.split(size, 1)], 1)
    elif right.shape[2] > size:
        result = torch.cat([product(left, columns) for columns in right.split(size, 2)], 2)
    else:
        parts = zip(left.split(size, 2), right.split(size, 1), strict=True)
        result = torch.stack([torch.bmm(*pair) for pair in parts]).sum(0)
    return result if bias is None else result + bias


def add_product(total: Tensor, left: Tensor, right: Tensor) -> Tensor:
    """Add left @ right to `total` in place."""
    if _too_long(left, right):
        return total.add_(product(left, right))
    return total.baddbmm_(left, right)


def _too_long(left: Tensor, right: Tensor) -> bool:
    size = _LONGEST_SIDE.get(left.device.type)
    return size is not None and max(*left.shape[1:], right.shape[2]) > size
