from ._precision import plot_precision as plot_precision
from ._precision import plot_precision_edges as plot_precision_edges
from ._report import write_report as write_report
from ._spectra import plot_eigenvectors as plot_eigenvectors
from ._spectra import plot_frequency_response as plot_frequency_response
from ._surface import plot_surface as plot_surface
from ._transfer import plot_transfer as plot_transfer
from ._transfer import plot_transfer_maps as plot_transfer_maps
