"""Where a plot is drawn: on a figure of its own, or on the axes that the user gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.text import Text
from matplotlib.transforms import ScaledTranslation

from neurovnn.exceptions import InputError
from neurovnn.plotting._text import LINE, inches_wide, keep_as_text, wrapped

AxesLike = Axes | Sequence[Axes] | np.ndarray | None

WIDTH = 7.2  # inches: a journal's two columns
INK = "0.15"
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 7,
}
_SAVING: Any = {"savefig.dpi": 300, "svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42}
_LEGEND_KEY, _UNDER_AXES = 0.42, 0.4  # inches
_LEGEND, _MOST_INSIDE = {"handlelength": 1.5, "columnspacing": 1.2}, 5


class NotebookFigure(Figure):
    """A figure that pyplot does not hold, and that a notebook still shows."""

    def _repr_png_(self) -> bytes:
        image = BytesIO()
        self.savefig(image, format="png", dpi=130)
        return image.getvalue()

    def _ipython_display_(self) -> None:
        # Otherwise matplotlib's inline backend, once loaded, embeds it at print resolution.
        from IPython.display import display

        display({"image/png": self._repr_png_(), "text/plain": repr(self)}, raw=True)


def _save_for_print(figure: Figure, *arguments: Any, **options: Any) -> None:
    """matplotlib reads these settings while saving. Those that the user has changed stand."""
    now, default = matplotlib.rcParams, matplotlib.rcParamsDefault
    with matplotlib.rc_context({k: v for k, v in _SAVING.items() if now[k] == default[k]}):
        type(figure).savefig(figure, *arguments, **options)


@dataclass(frozen=True)
class Canvas:
    """A plot's panels. `own` tells that the figure was made for them."""

    figure: Figure
    panels: list[Axes]
    own: bool

    @property
    def axes(self) -> Axes:
        return self.panels[0]

    @property
    def size(self) -> np.ndarray:
        """Of the first panel in inches, before any layout."""
        return np.divide(self.axes.bbox.size, self.figure.dpi)

    def inset(self, bounds: tuple[float, float, float, float]) -> Axes:
        """Small axes within a panel that fills its place, such as a colour bar's."""
        return self.figure.add_axes(bounds) if self.own else self.axes.inset_axes(bounds)

    def legend(self, entries: dict[str, Any]) -> None:
        """Name handles under the plot, where any number of long names hide nothing."""
        room = self.figure.get_figwidth() - 0.2 if self.own else 0.8 * self.size[0]
        longest = max(min(room - _LEGEND_KEY, 3.05), 0.8)
        labels = [wrapped(label, longest) for label in entries]
        widest = max(map(inches_wide, labels))
        ncols = int(np.clip(room // (widest + _LEGEND_KEY), 1, len(labels)))
        keys, options = list(entries.values()), {"ncols": ncols, **_LEGEND}
        if self.own:
            legend = self.figure.legend(keys, labels, loc="outside lower center", **options)
            columns = np.array_split([label.count("\n") + 1.45 for label in labels], ncols)
            height = LINE * max(column.sum() for column in columns)
            self.figure.set_figheight(self.figure.get_figheight() + height)
        elif self.figure.get_layout_engine() is None and len(labels) <= _MOST_INSIDE:
            # Nothing would make room for it under the axes.
            legend = self.axes.legend(keys, labels, frameon=True, edgecolor="0.9")
        else:
            drop = _UNDER_AXES + LINE * self.axes.get_xlabel().count("\n")
            under = ScaledTranslation(0, -drop, self.figure.dpi_scale_trans)
            place = {"bbox_to_anchor": (0.5, 0), "bbox_transform": self.axes.transAxes + under}
            legend = self.axes.legend(keys, labels, loc="upper center", **place, **options)
        for key in legend.legend_handles:
            if hasattr(key, "set_sizes"):
                key.set(sizes=[24], alpha=1)  # type: ignore[union-attr]

    def row_names(self, names: Sequence[str]) -> None:
        """Name the rows 0, 1, ... of every panel, from the top, beside the first."""
        room = 2.3 if self.own else max(0.45 * self.size[0] * len(self.panels), 1.2)
        labels = [wrapped(name, room) for name in names]
        for axes in self.panels:
            axes.set_yticks(range(len(names)), labels if axes is self.axes else [""] * len(names))
            axes.tick_params(axis="y", length=0)
            axes.set_ylim(len(names) - 0.5, -0.5)
            for row in range(0, len(names), 2):
                axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)


def rows_height(names: Sequence[str], least: float) -> float:
    """The inches that a figure with these `row_names` needs, given `least` for each row."""
    lines = max(wrapped(name, 2.3).count("\n") + 1 for name in names)
    return 0.7 + len(names) * max(least, LINE * lines + 0.05)


@contextmanager
def canvas(
    ax: AxesLike,
    height: float,
    *,
    width: float = WIDTH,
    shape: tuple[int, int] = (1, 1),
    fill: bool = False,
) -> Iterator[Canvas]:
    """Yield `shape` panels. With `fill`, a new figure's one panel covers it and has no layout."""
    with matplotlib.rc_context(_STYLE):
        if ax is not None:
            panels = _panels_in(ax, shape)
            figure = panels[0].figure.figure  # The root, if the axes lie in a subfigure.
        else:
            layout: Any = "none" if fill else "constrained"
            figure = NotebookFigure(figsize=(width, height), dpi=300, layout=layout)
            grid = [figure.add_axes((0, 0, 1, 1))] if fill else figure.subplots(*shape)
            panels = list(np.ravel(np.array(grid, dtype=object)))
        earlier = {(text, text.get_text()) for text in figure.findobj(Text)}
        yield Canvas(figure, panels, own=ax is None)
    keep_as_text([t for t in figure.findobj(Text) if (t, t.get_text()) not in earlier])
    figure.savefig = partial(_save_for_print, figure)  # type: ignore[method-assign]


def _panels_in(ax: AxesLike, shape: tuple[int, int]) -> list[Axes]:
    given, count = list(np.ravel(np.array(ax, dtype=object))), shape[0] * shape[1]
    if not all(isinstance(each, Axes) for each in given) or len(given) not in (1, count):
        several = f", or {count} of them" * (count > 1)
        raise InputError(f"ax must be a matplotlib Axes{several}; got {ax!r}.")
    if len(given) < count:
        host = given[0]
        host.set_axis_off()
        if (place := host.get_subplotspec()) is None:
            left, bottom, right, top = host.get_position().extents
            place = GridSpec(1, 1, host.figure, left, bottom, right, top)[0]
        gaps = {} if host.figure.get_layout_engine() else {"wspace": 0.35, "hspace": 0.35}
        given = [host.figure.add_subplot(cell) for cell in place.subgridspec(*shape, **gaps)]
    for axes in given:
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=7)
        for label in (axes.xaxis.label, axes.yaxis.label):
            label.set_size(8)
    return given
