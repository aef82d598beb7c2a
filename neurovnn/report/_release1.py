"""The plots, which release 1 offered here. Each loads on first use, so as not to wait for torch."""

from typing import Any

from neurovnn import plotting


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(plotting, name)
