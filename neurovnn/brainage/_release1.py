"""Names that release 1 offered here. Their packages import this one, so they load on first use."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(name)
    from neurovnn import evaluation, stats

    return getattr(stats if hasattr(stats, name) else evaluation, name)
