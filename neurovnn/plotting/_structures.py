"""The subcortical structures' values, as a strip that goes under a map of the cortex."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from neurovnn.atlas import STRUCTURES, region_words
from neurovnn.plotting._figure import INK, WIDTH, AxesLike, canvas
from neurovnn.plotting._text import LINE, wrapped

_PAIRS = len(STRUCTURES) // 2


def draw_structures(
    maps: pd.DataFrame | Mapping[str, pd.Series],
    label: str,
    *,
    cmap: str = "RdBu_r",
    vmax: float | None = None,
    outlined: pd.DataFrame | None = None,
    pale: pd.DataFrame | None = None,
    ax: AxesLike = None,
) -> Figure:
    """A left and a right row of cells for each named map, each cell with its value.

    Columns other than the structures are passed over. The colours run from -`vmax` to `vmax`, so
    give the cortex's. `outlined` is true, by map and structure, where a cell gets a frame,
    and `pale` where it gets no colour.
    """
    table = maps if isinstance(maps, pd.DataFrame) else pd.DataFrame(dict(maps)).T
    table = table.reindex(columns=list(STRUCTURES)).astype(float)
    reach = vmax or float(np.abs(table.fillna(0)).max().max()) or 1.0
    titles = [wrapped(f"{name}: {label}" if name else label, WIDTH - 1, 8) for name in table.index]
    height = 0.5 + sum(0.62 + LINE * title.count("\n") for title in titles)
    names = [region_words(name).removeprefix("right ") for name in STRUCTURES[_PAIRS:]]
    with canvas(ax, height, shape=(len(table), 1)) as page:
        for axes, title, (row, values) in zip(page.panels, titles, table.iterrows(), strict=True):
            for at, (name, value) in enumerate(values.items()):
                x, y, tall = (at % _PAIRS, at // _PAIRS, 1) if at < 2 * _PAIRS else (_PAIRS, 0, 2)
                depth = 0 if pale is not None and pale.loc[row, name] else value / reach
                fill = "0.55" if np.isnan(value) else colormaps[cmap](0.5 + depth / 2)
                framed = outlined is not None and name in outlined and outlined.loc[row, name]
                look: Any = {"facecolor": fill, "edgecolor": "k", "linewidth": 1.4 * bool(framed)}
                axes.add_patch(Rectangle((x + 0.03, y + 0.07), 0.94, tall - 0.14, **look))
                text = "–" if np.isnan(value) else f"{value:+z.{1 + (reach < 3)}f}"
                ink = "white" if abs(depth) > 0.6 else INK
                place = x + 0.5, y + tall / 2, text.replace("-", "−")
                axes.text(*place, color=ink, ha="center", va="center_baseline")
            axes.set(xlim=(0, len(names)), ylim=(2, 0), xticks=[])
            axes.set_title(title, loc="left")
            axes.set_yticks([0.5, 1.5], ["Left", "Right"])
            axes.tick_params(length=0)
            axes.spines[:].set_visible(False)
        labels = [name.capitalize().replace(" ", "\n") for name in names]
        axes.set_xticks(np.arange(len(names)) + 0.5, labels)
    return page.figure
