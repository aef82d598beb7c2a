"""A PNN's precision matrix, as a matrix and as edges on the brain."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from neurovnn._messages import check_count
from neurovnn.atlas import Atlas, AtlasLike, region_centres
from neurovnn.plotting._graphs import new_figure, regressor_and_atlas, require_atlas

_LABEL = "Partial correlation"
_ZERO_GREY = "0.8"


def plot_precision(model: Any, atlas: AtlasLike | None = None) -> Figure:
    """Draw a PNN's `precision_` as a matrix of partial correlations, with exact zeros in grey.

    The partial correlation of two regions is ``-P[i, j] / sqrt(P[i, i] * P[j, j])``. The sparsity
    penalty shrinks it towards zero.

    Parameters
    ----------
    model : fitted PNNRegressor, or BrainAgeModel around one
    atlas : str, pair of paths, or Atlas, optional
        The atlas of a regressor's columns, to mark the hemispheres. A `BrainAgeModel` knows its
        own.

    Returns
    -------
    matplotlib.figure.Figure
    """
    partial, known = _partial_correlations(model, atlas)
    figure = new_figure(4.8, 4.0)
    axes = figure.subplots()
    reach, colours = np.abs(partial).max() or 1.0, matplotlib.colormaps["RdBu_r"]
    image = axes.imshow(
        np.ma.masked_equal(partial, 0),
        cmap=colours.with_extremes(bad=_ZERO_GREY),
        norm=Normalize(-reach, reach),
        interpolation="nearest",
    )
    n_edges, n_pairs = np.count_nonzero(partial) // 2, len(partial) * (len(partial) - 1) // 2
    axes.set_title(f"{n_edges} of {n_pairs} pairs are linked; grey is no link", size=9)
    axes.tick_params(labelsize=8)
    if known is None or known.labels is None:
        axes.set_xlabel("Region", size=8)
    else:
        border = np.split(known.vertex_labels(), 2)[0].max() + 0.5
        middles = [border / 2, (border + len(known)) / 2]
        axes.set_xticks(middles, ["Left", "Right"])
        axes.set_yticks(middles, ["Left", "Right"], rotation=90, va="center")
        axes.tick_params(length=0)
        for line in (axes.axhline, axes.axvline):
            line(border, color="0.15", linewidth=0.5)
    bar = figure.colorbar(image, shrink=0.7)
    bar.set_label(_LABEL, size=8)
    bar.ax.tick_params(labelsize=7)
    return figure


def plot_precision_edges(
    model: Any, atlas: AtlasLike | None = None, *, n_edges: int = 100
) -> Figure:
    """Draw the strongest links of a PNN's `precision_` between regions' centres, on a glass brain.

    Parameters
    ----------
    model : fitted PNNRegressor, or BrainAgeModel around one
    atlas : str, pair of paths, or Atlas
        The atlas of a regressor's columns. A `BrainAgeModel` knows its own.
    n_edges : int
        The most links to draw, by the size of their partial correlation.

    Returns
    -------
    matplotlib.figure.Figure
    """
    from nilearn.plotting import plot_connectome

    check_count("n_edges", n_edges)
    partial, known = _partial_correlations(model, atlas)
    centres, upper = region_centres(require_atlas(known)), np.triu(partial)
    upper.flat[np.argsort(-np.abs(upper), axis=None)[n_edges:]] = 0
    reach = np.abs(upper).max() or 1.0
    figure = new_figure(7.2, 2.7, layout="none")
    plot_connectome(
        upper + upper.T,
        centres,
        node_color="0.25",
        node_size=min(12.0, 800 / len(centres)),
        edge_cmap="RdBu_r",
        edge_vmin=-reach,
        edge_vmax=reach,
        edge_kwargs={"linewidth": 1.0},
        display_mode="lyrz",
        colorbar=False,
        figure=figure,
        axes=figure.add_axes((0.01, 0.17, 0.98, 0.73)),
    )
    drawn, total = np.count_nonzero(upper), np.count_nonzero(partial) // 2
    figure.suptitle(f"The strongest {drawn} of {total} links", size=9)
    scale = ScalarMappable(Normalize(-reach, reach), "RdBu_r")
    bar = figure.colorbar(scale, figure.add_axes((0.32, 0.14, 0.36, 0.035)), location="bottom")
    bar.set_label(_LABEL, size=8, labelpad=2)
    bar.ax.tick_params(labelsize=7)
    return figure


def _partial_correlations(model: Any, atlas: AtlasLike | None) -> tuple[np.ndarray, Atlas | None]:
    regressor, known = regressor_and_atlas(model, atlas, "precision_", "a PNNRegressor")
    root = np.sqrt(np.diag(regressor.precision_))
    partial = -regressor.precision_ / np.outer(root, root)
    np.fill_diagonal(partial, 0)
    return partial, known
