"""A trained network in its graph's eigenbasis: the filters' responses, and the eigenvectors."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.polynomial import polynomial

from neurovnn._messages import check_count
from neurovnn.atlas import Atlas, AtlasLike
from neurovnn.covariance import LowRank, Neighbours
from neurovnn.exceptions import InputError
from neurovnn.plotting._figure import AxesLike, canvas
from neurovnn.plotting._graphs import regressor_and_atlas, require_atlas
from neurovnn.plotting._surface import Scale, plot_surface_rows

_WANTED = "a network with graph filters, such as VNNRegressor or PNNRegressor"


def plot_frequency_response(model: Any, *, member: int = 0, ax: AxesLike = None) -> Figure:
    """Draw how much each trained filter amplifies each eigenvector of the graph.

    There is one panel per layer, and one thin line h(eigenvalue) per filter. The thick line is
    their root mean square, and the ticks at the bottom are the graph's eigenvalues. Where the lines
    are flat, it matters little if sampling error mixes eigenvectors up.

    Parameters
    ----------
    model : fitted BrainAgeModel, VNNRegressor or one of its relatives
    member : int
        Which network of the ensemble, from 0.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0)
    >>> network = nv.VNNRegressor(epochs=1).fit(cohort.thickness, cohort.participants.age)
    >>> nv.plot_frequency_response(network).axes[0].get_ylabel()
    'Response'
    """
    regressor, _ = _with_spectrum(model, None)
    layers = [regressor.weights_[f"layers.{at}.taps"] for at in range(len(regressor.widths))]
    check_count("member", member, minimum=0)
    if member >= len(layers[0]):
        raise InputError(f"member must be below {len(layers[0])}, the number of members.")
    eigenvalues = np.linalg.eigvalsh(_matrix(regressor))
    grid = np.linspace(min(eigenvalues[0], 0), eigenvalues[-1], 101)
    depths = len(layers)
    with canvas(ax, 2.6, width=max(2.4 * depths, 4.8), shape=(1, depths)) as page:
        for depth, (axes, taps) in enumerate(zip(page.panels, layers, strict=True), start=1):
            responses = polynomial.polyval(grid, taps[member].reshape(taps.shape[1], -1))
            opacity = float(np.clip(3 / np.sqrt(len(responses)), 0.05, 0.7))
            axes.plot(grid, responses.T, color="#4477aa", linewidth=0.5, alpha=opacity)
            axes.plot(grid, np.sqrt(np.mean(responses**2, axis=0)), "k")
            on_edge = axes.get_xaxis_transform()
            axes.vlines(eigenvalues, 0, 0.05, color="0.15", linewidth=0.5, transform=on_edge)
            axes.set_title(f"Layer {depth}: {len(responses)} filters")
            axes.set_xlabel(f"Eigenvalue of the\nscaled {_kind(regressor)}")
        page.axes.set_ylabel("Response")
        page.legend({"Root mean square": page.axes.lines[-1]})
    return page.figure


def plot_eigenvectors(
    model: Any, atlas: AtlasLike | None = None, *, n_eigenvectors: int = 3, ax: AxesLike = None
) -> Figure:
    """Draw the leading eigenvectors of a network's graph on the cortex.

    They are the directions of most variance: those of a covariance's largest eigenvalues, or of a
    precision matrix's smallest. Each is signed so that its entries add up to a positive number.
    With volumes, its title gives the share of its squares that lies in the structures.

    Parameters
    ----------
    model, ax
        As in `plot_frequency_response`.
    atlas : str, pair of paths, or Atlas
        The atlas of a regressor's columns. A `BrainAgeModel` knows its own.
    n_eigenvectors : int

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0)
    >>> network = nv.VNNRegressor(epochs=1).fit(cohort.thickness, cohort.participants.age)
    >>> nv.plot_eigenvectors(network, "desikan").axes[-1].get_xlabel()
    'Loading'
    """
    regressor, known = _with_spectrum(model, atlas)
    known, graph = require_atlas(known), regressor.graph_
    check_count("n_eigenvectors", n_eigenvectors)
    values, vectors = np.linalg.eigh(_matrix(regressor))
    if _kind(regressor) == "covariance":
        values, vectors = values[::-1], vectors[:, ::-1]
    values, vectors = values[: n_eigenvectors + 1], vectors[:, :n_eigenvectors]
    # Any mixture of eigenvectors with one eigenvalue is another, so their maps would mean nothing.
    tied = np.flatnonzero(np.abs(np.diff(values)) < 1e-10)
    if n_eigenvectors > (most := tied[0] if len(tied) else len(vectors)):
        cause = "has low rank" if isinstance(graph, LowRank) else "is small or has tied eigenvalues"
        raise InputError(
            f"n_eigenvectors is {n_eigenvectors}, but this graph {cause}: only its first {most} "
            "eigenvectors are defined."
        )
    vectors = vectors * np.where(vectors.sum(axis=0) < 0, -1, 1)
    rows = []
    for index, vector in enumerate(vectors.T):
        cortex, deep = np.split(vector, [len(known)])
        share = f"; {deep @ deep:.0%} in volumes" if len(deep) else ""
        words = f"Eigenvector {index + 1} (eigenvalue {values[index]:.2g}{share})"
        rows.append((words, cortex, known))
    title = f"Eigenvectors of the scaled {_kind(regressor)}"
    return plot_surface_rows(rows, Scale("Loading", symmetric=True), title=title, ax=ax)


def _with_spectrum(model: Any, atlas: AtlasLike | None) -> tuple[Any, Atlas | None]:
    regressor, known = regressor_and_atlas(model, atlas, "graph_", _WANTED)
    if isinstance(regressor.graph_, Neighbours):
        raise InputError(
            f"A {type(regressor).__name__}'s graph links each region one way to a few neighbours, "
            "so it has no eigenvectors or frequency response to draw. Draw its contributions with "
            "plot_surface."
        )
    return regressor, known


def _matrix(regressor: Any) -> np.ndarray:
    graph = regressor.graph_
    return graph.dense() if isinstance(graph, LowRank) else graph


def _kind(regressor: Any) -> str:
    return "precision" if regressor.graph == "precision" else "covariance"
