"""Regional values drawn on the inflated cortex."""

from collections.abc import Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from neurovnn._messages import check_choice, some
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.exceptions import InputError
from neurovnn.plotting._figure import NotebookFigure
from neurovnn.plotting._surface_mesh import View, four_views

_WALL_GREY, _MISSING_GREY, _INK = 0.82, 0.55, "0.15"
# The layout, in inches: as wide as a journal's two columns.
_WIDTH, _ROW, _TITLE_LINE, _CAPTION, _VIEW_NAMES, _LEGEND = 7.2, 1.23, 0.22, 0.2, 0.18, 0.5
_MM_PER_INCH = 127.0


def plot_surface(
    values: pd.Series | ArrayLike,
    atlas: AtlasLike,
    *,
    title: str | None = None,
    label: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    symmetric: bool | None = None,
) -> Figure:
    """Draw one value per region on lateral and medial views of both hemispheres.

    Regions are not shaded, so their colours are exactly the colour bar's. The medial wall is
    light grey, and regions whose value is NaN are dark grey.

    Parameters
    ----------
    values : Series or array of shape (n_regions,)
        A Series is matched to the atlas by region name; an array must be in atlas order.
    atlas : str, pair of paths, or Atlas
        See `load_atlas`.
    title : str, optional
    label : str, optional
        The colour bar's quantity and units, such as ``"Thickness (mm)"``. By default the
        Series' name.
    cmap : str or Colormap, optional
        By default ``"RdBu_r"`` for a scale centred on zero, and ``"viridis"`` otherwise.
    vmin, vmax : float, optional
        The ends of the scale. An arrow on the colour bar marks values beyond an end.
    symmetric : bool, optional
        Whether to centre the scale on zero. By default it is centred if any value is negative,
        unless `vmin` or `vmax` keeps it to one side of zero.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``figure.savefig("map.pdf")``. It is not registered with pyplot, so needs no
        closing; ``plt.figure(figure)`` hands it over, for ``plt.show()``.
    """
    if label is None and isinstance(values, pd.Series) and isinstance(values.name, str):
        label = values.name
    return plot_surface_rows(
        [(None, values, atlas)],
        title=title,
        label=label,
        cmap=cmap,
        vmin=vmin,
        vmax=vmax,
        symmetric=symmetric,
    )


def plot_surface_rows(
    rows: Sequence[tuple[str | None, pd.Series | ArrayLike, AtlasLike]],
    *,
    title: str | None = None,
    label: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    symmetric: bool | None = None,
    grey_means: str = "No value",
) -> Figure:
    """Draw (caption, values, atlas) maps under one another, with one colour bar."""
    atlases = [load_atlas(atlas) for _, _, atlas in rows]
    maps = [_in_atlas_order(row[1], atlas) for row, atlas in zip(rows, atlases, strict=True)]
    pooled = np.concatenate(maps)
    scale = _colour_scale(pooled[~np.isnan(pooled)], cmap, vmin, vmax, symmetric)

    title_height = 0.06 + _TITLE_LINE * len(title.splitlines()) if title else 0.03
    captions_height = _CAPTION * sum(bool(caption) for caption, _, _ in rows)
    height = title_height + captions_height + _ROW * len(rows) + _VIEW_NAMES + _LEGEND
    figure = NotebookFigure(figsize=(_WIDTH, height), dpi=300)
    figure.set_layout_engine("none")
    # The cortex overflows its axes; this keeps bbox_inches="tight" from cropping it.
    figure.add_artist(Rectangle((0, 0), 1, 1, fill=False, linewidth=0))
    if title:
        _write(figure, _WIDTH / 2, height - 0.05, title, size=11, ha="center")
    columns = (np.arange(4) + 0.5) * _WIDTH / 4
    top = height - title_height
    for (caption, _, _), values, atlas in zip(rows, maps, atlases, strict=True):
        if caption:
            _write(figure, 0.05, top - 0.05, caption, size=9, weight="bold")
            top -= _CAPTION
        for x, view in zip(columns, four_views(atlas), strict=True):
            _draw_view(figure, x, top - _ROW / 2, view, values, scale)
        top -= _ROW
    for x, view in zip(columns, four_views(atlases[0]), strict=True):
        _write(figure, x, top - 0.01, f"{view.hemi.title()} {view.name}", size=7, ha="center")
    _draw_legend(figure, scale, pooled, label, grey_means)
    return figure


def _in_atlas_order(values: pd.Series | ArrayLike, atlas: Atlas) -> np.ndarray:
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(len(values))):
        names, regions = values.index, pd.Index(atlas.regions)
        if names.has_duplicates:
            raise InputError(f"values repeats {some(names[names.duplicated()].unique())}.")
        if unknown := [name for name in names if name not in regions]:
            raise InputError(
                f"values names {some(unknown)}, which the {atlas.name} atlas does not have. Give "
                "the atlas that the values come from, and use the names in its `regions`."
            )
        # Never filled in unasked: every Schaefer-100 name is also a Schaefer-400 name.
        if len(absent := regions.difference(names, sort=False)):
            raise InputError(
                f"values lacks {len(absent)} of the {len(atlas)} regions of {atlas.name}: "
                f"{some(absent, 3)}. Check the atlas; if it is right, pass "
                "values.reindex(atlas.regions) to draw these regions grey."
            )
        values = values.loc[regions]
    try:
        if isinstance(values, pd.Series):
            values = values.to_numpy(dtype=float, na_value=np.nan)
        array: np.ndarray = np.ma.asarray(values, dtype=float).filled(np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"values must be numbers, one per region ({error}).") from error
    if array.shape != (len(atlas),):
        raise InputError(
            f"values must hold one number for each of the {len(atlas)} regions of {atlas.name}; "
            f"got shape {array.shape}. For a table of scans, pass one row or its mean."
        )
    if np.isinf(array).any():
        infinite = np.array(atlas.regions)[np.isinf(array)]
        raise InputError(f"values is infinite in {some(infinite)}. Clip it, or set it to NaN.")
    return array


def _colour_scale(
    known: np.ndarray,
    cmap: str | Colormap | None,
    vmin: float | None,
    vmax: float | None,
    symmetric: bool | None,
) -> ScalarMappable:
    check_choice("symmetric", symmetric, (None, True, False))
    given = [limit for limit in (vmin, vmax) if limit is not None]
    if not np.isfinite(given).all():
        raise InputError(f"vmin and vmax must be finite; got {vmin} and {vmax}.")
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    one_sided = (vmin is not None and vmin >= 0) or (vmax is not None and vmax <= 0)
    if symmetric is None:
        symmetric = (low if vmin is None else vmin) < 0 and not one_sided
    if symmetric:
        if one_sided:
            raise InputError("A scale centred on zero needs a negative vmin and a positive vmax.")
        high = max(map(abs, given or [low, high])) or 1.0
        low = -high
    low, high = low if vmin is None else vmin, high if vmax is None else vmax
    if low >= high:
        if len(given) == 2:
            raise InputError(f"vmin must be below vmax; got {vmin} and {vmax}.")
        low, high = (low, low + 1) if vmax is None else (high - 1, high)
    if cmap is None:
        cmap = "RdBu_r" if symmetric else "viridis"
    if isinstance(cmap, str) and cmap not in matplotlib.colormaps:
        raise InputError(f"cmap must name a matplotlib colour map, such as 'magma'; got {cmap!r}.")
    return ScalarMappable(TwoSlopeNorm(0, low, high) if symmetric else Normalize(low, high), cmap)


def _write(figure: Figure, x: float, y: float, text: str, **style: Any) -> None:
    """Hang text from a point given in inches."""
    width, height = figure.get_size_inches()
    figure.text(
        x / width, y / height, text, va="top", color=_INK, parse_math=False, usetex=False, **style
    )


def _box(
    figure: Figure, x: float, y: float, width: float, height: float
) -> tuple[float, float, float, float]:
    """From a centre and a size in inches to figure coordinates."""
    across, up = figure.get_size_inches()
    return (x - width / 2) / across, (y - height / 2) / up, width / across, height / up


def _draw_view(
    figure: Figure, x: float, y: float, view: View, values: np.ndarray, scale: ScalarMappable
) -> None:
    from nilearn.plotting import plot_surf

    axes: Any = figure.add_axes(
        _box(figure, x, y, 1, 1), projection="3d", proj_type="ortho", computed_zorder=False
    )
    # Faces share no vertices, so nilearn's mean over a face never mixes two parcels.
    points = view.corners.reshape(-1, 3)
    labels = np.repeat(view.labels, 3)
    positions = np.asarray(scale.norm(values.clip(*scale.get_clim())))
    plot_surf(
        (points.copy(), np.arange(len(points)).reshape(-1, 3)),
        np.append(positions, np.nan)[labels],
        bg_map=1 - np.where(labels < 0, _WALL_GREY, _MISSING_GREY),
        hemi=view.hemi,
        view=view.name,
        cmap=scale.cmap,
        vmin=0,
        vmax=1,
        colorbar=False,
        engine="matplotlib",
        axes=axes,
    )
    shift = points.mean(axis=0)  # nilearn centres the mesh on its mean.
    # One line broken by NaN draws much faster than thousands of segments.
    line = np.pad(view.outlines - shift, [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    axes.plot(*line.reshape(-1, 3).T, color=_INK, linewidth=0.25, solid_capstyle="round", zorder=3)
    reach = _MM_PER_INCH / 2
    axes.set(**{f"{a}lim": (-s - reach, -s + reach) for a, s in zip("xyz", shift, strict=True)})
    axes.set_box_aspect((1, 1, 1), zoom=1.68)
    axes.patch.set_visible(False)
    axes.collections[0].set_linewidth(0)
    for artist in (*axes.collections, *axes.lines):
        artist.set(clip_on=False, rasterized=True, in_layout=False)


def _draw_legend(
    figure: Figure, scale: ScalarMappable, values: np.ndarray, label: str | None, grey_means: str
) -> None:
    low, high = scale.get_clim()
    below, above = (values < low).any(), (values > high).any()
    extend: Literal["neither", "min", "max", "both"] = (
        ("both" if above else "min") if below else ("max" if above else "neither")
    )
    y = _LEGEND - 0.1
    axes = figure.add_axes(_box(figure, _WIDTH / 2, y, 2.6, 0.1))
    bar = figure.colorbar(scale, axes, orientation="horizontal", extend=extend)
    bar.locator = MaxNLocator(6, steps=[1, 2, 5, 10])
    bar.set_label(label or "", size=8, color=_INK, labelpad=2, parse_math=False, usetex=False)
    axes.spines["outline"].set_linewidth(0.4)
    axes.tick_params(labelsize=7, width=0.4, length=2, pad=2, colors=_INK)
    axes.xaxis.get_offset_text().set_fontsize(7)
    if np.isnan(values).any():
        figure.legend(
            handles=[Patch(facecolor=str(_MISSING_GREY), label=grey_means)],
            loc="center left",
            bbox_to_anchor=_box(figure, _WIDTH / 2 + 1.5, y, 0, 0)[:2],
            frameon=False,
            fontsize=7,
            labelcolor=_INK,
        )
