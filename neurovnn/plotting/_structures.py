"""The subcortical structures' values, as a strip that goes under a map of the cortex."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from neurovnn.atlas import STRUCTURES, region_words
from neurovnn.plotting._figure import INK, WIDTH, canvas
from neurovnn.plotting._text import LINE, wrapped

_PAIRS = len(STRUCTURES) // 2


def draw_structures(
    maps: pd.DataFrame, label: str, reach: float, marked: pd.DataFrame, only_marked: bool = False
) -> Figure:
    """A left and a right row of cells for each named map, each cell with its value.

    Columns other than the structures are passed over, and the colours run from -`reach` to `reach`.
    Cells that are `marked` get a frame. With `only_marked`, the others get no colour.
    """
    table = maps.reindex(columns=list(STRUCTURES)).astype(float)
    titles = [wrapped(f"{name}: {label}", WIDTH - 1, 8) for name in table.index]
    height = 0.5 + sum(0.62 + LINE * title.count("\n") for title in titles)
    names = [region_words(name).removeprefix("right ") for name in STRUCTURES[_PAIRS:]]
    with canvas(None, height, shape=(len(table), 1)) as page:
        for axes, title, (row, values) in zip(page.panels, titles, table.iterrows(), strict=True):
            for at, (name, value) in enumerate(values.items()):
                x, y, tall = (at % _PAIRS, at // _PAIRS, 1) if at < 2 * _PAIRS else (_PAIRS, 0, 2)
                framed = name in marked and marked.loc[row, name]
                depth = 0 if only_marked and not framed else value / reach
                fill = "0.55" if np.isnan(value) else colormaps["RdBu_r"](0.5 + depth / 2)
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
