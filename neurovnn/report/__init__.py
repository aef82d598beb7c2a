"""Surface plots, charts and reports."""

from neurovnn.report._surface import plot_surface

__all__ = ["plot_surface"]
