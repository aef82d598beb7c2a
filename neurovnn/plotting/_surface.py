"""Regional values drawn on the inflated cortex."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Colormap, Normalize, TwoSlopeNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from neurovnn._messages import check_choice, some
from neurovnn.atlas import STRUCTURES, Atlas, AtlasLike, load_atlas
from neurovnn.exceptions import InputError
from neurovnn.plotting._figure import AxesLike
from neurovnn.plotting._surface_image import painted
from neurovnn.plotting._surface_layout import Key, draw_maps


class Scale(NamedTuple):
    """`plot_surface`'s arguments about colour, and what a region with no value stands for."""

    label: str | None = None
    cmap: str | Colormap | None = None
    vmin: float | None = None
    vmax: float | None = None
    symmetric: bool | None = None
    grey_means: str = "No value"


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
    ax: AxesLike = None,
) -> Figure:
    """Draw one value per region on lateral and medial views of both hemispheres.

    Regions are not shaded, so their colours are exactly the colour bar's. The medial wall is
    light grey, and regions whose value is NaN are dark grey.

    Parameters
    ----------
    values : Series or array of shape (n_regions,)
        A Series is matched to the atlas by region name; an array must be in atlas order. The
        subcortical structures of a model with volumes are passed over.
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
    ax : matplotlib.axes.Axes, optional
        Where to draw. In axes that are nearly square, the views go two by two.

    Returns
    -------
    matplotlib.figure.Figure
        Save it with ``figure.savefig("map.pdf")``. A new one is not registered with pyplot, so
        needs no closing; ``plt.figure(figure)`` hands it over, for ``plt.show()``.

    Examples
    --------
    >>> import neurovnn as nv
    >>> mean = nv.simulate_cohort(5, "desikan", random_state=0).thickness.mean()
    >>> nv.plot_surface(mean, "desikan", label="Thickness (mm)").axes[-1].get_xlabel()
    'Thickness (mm)'
    """
    if label is None and isinstance(values, pd.Series) and isinstance(values.name, str):
        label = values.name
    scale = Scale(label, cmap, vmin, vmax, symmetric)
    return plot_surface_rows([(None, values, atlas)], scale, title=title, ax=ax)


def plot_surfaces(
    maps: Mapping[str, pd.Series | ArrayLike] | pd.DataFrame,
    atlas: AtlasLike,
    *,
    title: str | None = None,
    label: str | None = None,
    cmap: str | Colormap | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    symmetric: bool | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw several maps under one another, each with its name, on one colour scale.

    Parameters
    ----------
    maps : dict of maps by name, or DataFrame with a map in each row
        Each is as `values` in `plot_surface`.
    atlas, title, label, cmap, vmin, vmax, symmetric, ax
        As in `plot_surface`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> thickness = nv.simulate_cohort(2, "desikan", random_state=0).thickness
    >>> nv.plot_surfaces(thickness, "desikan", label="mm").axes[-1].get_xlabel()
    'mm'
    """
    if not isinstance(maps, Mapping | pd.DataFrame) or not len(maps):
        raise InputError("maps must be a dict or a DataFrame that holds at least one map.")
    pairs = maps.iterrows() if isinstance(maps, pd.DataFrame) else maps.items()
    rows = [(str(name), values, atlas) for name, values in pairs]
    return plot_surface_rows(rows, Scale(label, cmap, vmin, vmax, symmetric), title=title, ax=ax)


def plot_surface_rows(
    rows: Sequence[tuple[str | None, pd.Series | ArrayLike, AtlasLike]],
    scale: Scale,
    *,
    title: str | None = None,
    outlined: Sequence[np.ndarray] = (),
    ax: AxesLike = None,
) -> Figure:
    """Draw (caption, values, atlas) maps under one another, with one colour bar.

    `outlined` has, for each map, a mask of the regions that get a thick border.
    """
    atlases = [load_atlas(atlas) for _, _, atlas in rows]
    maps = [_in_atlas_order(row[1], atlas) for row, atlas in zip(rows, atlases, strict=True)]
    pooled = np.concatenate(maps)
    known = pooled[~np.isnan(pooled)]
    colours = _colour_scale(known, scale)
    images = [painted(colours, *each) for each in zip_longest(maps, atlases, outlined)]
    low, high = colours.get_clim()
    extend = ["neither", "max", "min", "both"][2 * (known < low).any() + (known > high).any()]
    key = Key(colours, scale.label or "", extend, scale.grey_means * (len(known) < len(pooled)))
    return draw_maps(images, [row[0] or "" for row in rows], title or "", key, ax)


def _in_atlas_order(values: pd.Series | ArrayLike, atlas: Atlas) -> np.ndarray:
    if isinstance(values, pd.Series) and not values.index.equals(pd.RangeIndex(len(values))):
        values = values.drop(list(STRUCTURES), errors="ignore")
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
    if array.shape == (len(atlas) + len(STRUCTURES),):
        array = array[: len(atlas)]
    if array.shape != (len(atlas),):
        raise InputError(
            f"values must hold one number for each of the {len(atlas)} regions of {atlas.name}; "
            f"got shape {array.shape}. For a table of scans, pass one row or its mean."
        )
    if np.isinf(array).any():
        infinite = np.array(atlas.regions)[np.isinf(array)]
        raise InputError(f"values is infinite in {some(infinite)}. Clip it, or set it to NaN.")
    return array


def _colour_scale(known: np.ndarray, scale: Scale) -> ScalarMappable:
    cmap, vmin, vmax, symmetric = scale.cmap, scale.vmin, scale.vmax, scale.symmetric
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
