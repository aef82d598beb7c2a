"""Surface plots, charts and reports."""

from neurovnn.report._precision import plot_precision, plot_precision_edges
from neurovnn.report._spectra import plot_eigenvectors, plot_frequency_response
from neurovnn.report._surface import plot_surface
from neurovnn.report._transfer import plot_transfer, plot_transfer_maps

__all__ = [
    "plot_eigenvectors",
    "plot_frequency_response",
    "plot_precision",
    "plot_precision_edges",
    "plot_surface",
    "plot_transfer",
    "plot_transfer_maps",
]
