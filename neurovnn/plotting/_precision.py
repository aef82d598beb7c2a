"""A PNN's precision matrix, as a matrix and as edges on the brain."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from neurovnn._messages import check_count
from neurovnn.atlas import Atlas, AtlasLike, region_centres
from neurovnn.plotting._figure import WIDTH, AxesLike, canvas
from neurovnn.plotting._graphs import regressor_and_atlas, require_atlas

_LABEL = "Partial correlation"
_ZERO_GREY = "0.8"


def plot_precision(model: Any, atlas: AtlasLike | None = None, *, ax: AxesLike = None) -> Figure:
    """Draw a PNN's `precision_` as a matrix of partial correlations, with exact zeros in grey.

    The partial correlation of two regions is ``-P[i, j] / sqrt(P[i, i] * P[j, j])``. The sparsity
    penalty shrinks it towards zero. A ventricle's node falls as the ventricle grows.

    Parameters
    ----------
    model : fitted PNNRegressor, or BrainAgeModel around one
    atlas : str, pair of paths, or Atlas, optional
        The atlas of a regressor's columns, to mark the hemispheres. A `BrainAgeModel` knows its
        own.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0)
    >>> network = nv.PNNRegressor("glasso", epochs=1).fit(cohort.thickness, cohort.participants.age)
    >>> nv.plot_precision(network).axes[0].get_xlabel()
    'Region'
    """
    partial, known = _partial_correlations(model, atlas)
    with canvas(ax, 4.0, width=4.8) as page:
        axes = page.axes
        reach, colours = np.abs(partial).max() or 1.0, matplotlib.colormaps["RdBu_r"]
        image = axes.imshow(
            np.ma.masked_equal(partial, 0),
            cmap=colours.with_extremes(bad=_ZERO_GREY),
            norm=Normalize(-reach, reach),
            interpolation="nearest",
        )
        n_edges, n_pairs = np.count_nonzero(partial) // 2, len(partial) * (len(partial) - 1) // 2
        axes.set_title(f"{n_edges} of {n_pairs} pairs are linked; grey is no link")
        axes.tick_params(labelsize=8)
        if known is None or known.labels is None:
            axes.set_xlabel("Region")
        else:
            n_left = np.split(known.vertex_labels(), 2)[0].max() + 1
            borders = np.unique([0, n_left, len(known), len(partial)]) - 0.5
            middles = (borders[1:] + borders[:-1]) / 2
            names = ["Left", "Right", "Volumes"][: len(middles)]
            axes.set_xticks(middles, names)
            axes.set_yticks(middles, names, rotation=90, va="center")
            axes.tick_params(length=0)
            for border in borders[1:-1]:
                axes.axhline(border, color="0.15", linewidth=0.5)
                axes.axvline(border, color="0.15", linewidth=0.5)
        page.figure.colorbar(image, ax=axes, shrink=0.7, label=_LABEL).ax.tick_params(labelsize=7)
    return page.figure


def plot_precision_edges(
    model: Any, atlas: AtlasLike | None = None, *, n_edges: int = 100, ax: AxesLike = None
) -> Figure:
    """Draw the strongest links of a PNN's `precision_` between regions' centres, on a glass brain.

    With volumes, only the links between cortical regions are drawn and counted.

    Parameters
    ----------
    model, atlas, ax
        As in `plot_precision`, but a regressor needs its atlas.
    n_edges : int
        The most links to draw, by the size of their partial correlation.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0)
    >>> network = nv.PNNRegressor("glasso", epochs=1).fit(cohort.thickness, cohort.participants.age)
    >>> nv.plot_precision_edges(network, "desikan").axes[-1].get_xlabel()
    'Partial correlation'
    """
    from nilearn.plotting import plot_connectome

    check_count("n_edges", n_edges)
    partial, known = _partial_correlations(model, atlas)
    centres = region_centres(require_atlas(known))
    partial = partial[: len(centres), : len(centres)]
    upper = np.triu(partial)
    upper.flat[np.argsort(-np.abs(upper), axis=None)[n_edges:]] = 0
    reach = np.abs(upper).max() or 1.0
    drawn, total = np.count_nonzero(upper), np.count_nonzero(partial) // 2
    with canvas(ax, 2.7, fill=True) as page:
        page.axes.set_axis_off()
        brain = plot_connectome(
            upper + upper.T,
            centres,
            node_color="0.25",
            node_size=min(12.0, 800 / len(centres)) * min(page.size[0] / WIDTH, 1),
            edge_cmap="RdBu_r",
            edge_vmin=-reach,
            edge_vmax=reach,
            edge_kwargs={"linewidth": 1.0},
            display_mode="lyrz",
            annotate=bool(page.size[0] > WIDTH / 2),
            colorbar=False,
            figure=page.figure,
            axes=page.figure.add_axes((0.01, 0.17, 0.98, 0.73)),
        )
        brain.frame_axes.remove()
        for view in brain.axes.values():
            _keep_within(view.ax, page.axes)
        title = f"The strongest {drawn} of {total} links"
        page.axes.annotate(title, (0.5, 0.98), xycoords=page.axes, size=9, ha="center", va="top")
        scale = ScalarMappable(Normalize(-reach, reach), "RdBu_r")
        bar = page.figure.colorbar(scale, page.inset((0.25, 0.14, 0.5, 0.035)), location="bottom")
        bar.locator = MaxNLocator(4, symmetric=True)
        bar.set_label(_LABEL, labelpad=2)
    return page.figure


def _keep_within(view: Axes, host: Axes) -> None:
    """nilearn places a view in the whole figure. Have it take that place in `host` instead."""
    place = view.get_axes_locator()
    to_figure = host.transAxes - view.figure.transSubfigure
    view.set_axes_locator(lambda axes, renderer: place(axes, renderer).transformed(to_figure))
    view.set_in_layout(False)


def _partial_correlations(model: Any, atlas: AtlasLike | None) -> tuple[np.ndarray, Atlas | None]:
    regressor, known = regressor_and_atlas(model, atlas, "precision_", "a PNNRegressor")
    root = np.sqrt(np.diag(regressor.precision_))
    partial = -regressor.precision_ / np.outer(root, root)
    np.fill_diagonal(partial, 0)
    return partial, known
