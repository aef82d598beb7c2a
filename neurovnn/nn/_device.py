"""Choosing where to compute."""

import math
from functools import cache

import torch

from neurovnn.exceptions import InputError

# Scans times regions. A CPU scores this many in less time than CUDA usually takes to start.
_WORTH_A_GPU = 2**19


def resolve_device(name: str | torch.device, n_values: float = math.inf) -> torch.device:
    """Turn "auto", "cpu", "cuda", "cuda:1" or "mps" into a device that is present.

    "auto" never takes MPS, where torch has given wrong numbers without an error. It takes CUDA
    only if that works, and if the job's `n_values` are enough to repay starting it.
    """
    if name == "auto":
        return torch.device("cuda" if n_values >= _WORTH_A_GPU and _cuda_works() else "cpu")
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    kind, _, index = str(name).partition(":")
    if kind not in present or (index and not index.isdigit()):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda', 'cuda:N' or 'mps'; got {name!r}.")
    if int(index or 0) >= present[kind]:
        raise InputError(
            f"Device {name} was asked for, but torch {torch.__version__} finds {present[kind]} "
            f"{kind.upper()} devices here. Use device 'auto' or 'cpu', or install a torch build "
            "for your GPU."
        )
    if kind == "cuda" and n_values and not _works(name):
        raise InputError(
            f"Device {name} is full, or torch {torch.__version__} has no kernels for it. Use "
            "device 'auto' or 'cpu', or install a torch build for your GPU."
        )
    return torch.device(name)


@cache
def _cuda_works() -> bool:
    """Asked once, so that "auto" cannot change in the middle of a fit."""
    return torch.cuda.is_available() and _works("cuda")


def _works(cuda: str | torch.device) -> bool:
    """torch also counts GPUs for which its build has no kernels, and those that are full."""
    try:
        square = torch.ones(2, 2, device=cuda)
        return (square @ square).sum().item() == 8
    except Exception:  # A failed start is a DeferredCudaCallError or an AssertionError.
        return False
