"""Laying maps of the cortex, their captions and their colour bar out in one axes, in inches."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from neurovnn.plotting._figure import INK, WIDTH, AxesLike, Canvas, canvas
from neurovnn.plotting._surface_image import MISSING_GREY, VIEW_PIXELS
from neurovnn.plotting._text import inches_wide, wrapped

_VIEW_NAMES = "Left lateral", "Left medial", "Right medial", "Right lateral"
_VIEW_SHAPE = VIEW_PIXELS[1] / VIEW_PIXELS[0]
_NAMES_LINE, _BAR, _UNDER_BAR = 0.18, 0.1, 0.22
_TITLE, _CAPTION, _LABEL = 11, 8, 8  # points
_BOLD_WIDENS = 1.15


class Key(NamedTuple):
    """The colour bar, with matplotlib's `extend`, and what `grey` regions mean if there are any."""

    colours: ScalarMappable
    label: str
    extend: Any
    grey: str


def _fitted(text: str, points: float, width: float) -> str:
    return "\n".join(wrapped(line, width - 0.1, points) for line in text.splitlines())


def _height(text: str, points: float) -> float:
    return (text.count("\n") + 1) * points * 1.3 / 72 + 0.03 if text else 0.0


def draw_maps(
    images: Sequence[np.ndarray], captions: Sequence[str], title: str, key: Key, ax: AxesLike
) -> Figure:
    def texts(width: float) -> tuple[str, list[str], str, float]:
        """Wrapped, and their height with the colour bar and the margins."""
        top, label = _fitted(title, _TITLE, width), _fitted(key.label, _LABEL, width)
        own = [_fitted(text, _CAPTION * _BOLD_WIDENS, width) for text in captions]
        height = _height(top, _TITLE) + sum(_height(text, _CAPTION) for text in own)
        return top, own, label, height + _height(label, _LABEL) + _BAR + _UNDER_BAR + 0.08

    natural = texts(WIDTH)[-1] + _NAMES_LINE + len(images) * WIDTH / 4 * _VIEW_SHAPE
    with canvas(ax, natural, fill=True) as page:
        axes, (width, room) = page.axes, page.size
        top, own, label, fixed = texts(width)
        # A narrow colour bar leaves no room beside it.
        grey_under = _NAMES_LINE * bool(key.grey and width < 5.5)

        def view_width(across: int) -> float:
            down = 4 // across
            free = (room - (fixed + grey_under) - down * _NAMES_LINE) / (len(images) * down)
            return max(min(width / across, free / _VIEW_SHAPE), 0.1)

        across = max((4, 2) if len(images) == 1 else (4,), key=view_width)
        view, y = view_width(across), 0.04
        left = (width - across * view) / 2
        points = min(7, 5.8 * view / inches_wide(max(_VIEW_NAMES, key=len)))
        y += _write(page, width / 2, y, top, _TITLE, ha="center")
        for image, caption in zip(images, own, strict=True):
            y += _write(page, 0.05, y, caption, _CAPTION, weight="bold")
            for order in [[0, 1, 2, 3]] if across == 4 else [[0, 3], [1, 2]]:
                strip = np.hstack([np.hsplit(image, 4)[each] for each in order])
                extent = left, width - left, y + view * _VIEW_SHAPE, y
                axes.imshow(strip, extent=extent, origin="upper", interpolation="antialiased")
                y += view * _VIEW_SHAPE
                if image is images[-1]:
                    for x, each in zip(np.arange(0.5, across) * view, order, strict=True):
                        _write(page, left + x, y + 0.01, _VIEW_NAMES[each], points, ha="center")
                    y += _NAMES_LINE
        bottom = y + _BAR + _UNDER_BAR + _height(label, _LABEL) + grey_under + 0.04
        axes.set(xlim=(0, width), ylim=(bottom, 0), aspect=1)
        axes.set_axis_off()
        _draw_key(page, key._replace(label=label), y, grey_under=bool(grey_under))
    return page.figure


def _write(page: Canvas, x: float, y: float, text: str, points: float, **style: Any) -> float:
    """Hang text from a point, and give the height that it takes."""
    if text:
        page.axes.text(x, y + 0.02, text, size=points, va="top", color=INK, **style)
    return _height(text, points)


def _draw_key(page: Canvas, key: Key, y: float, *, grey_under: bool) -> None:
    width, height = page.axes.get_xlim()[1], page.axes.get_ylim()[0]
    share = min(2.6 / width, 0.75)
    axes = page.inset(((1 - share) / 2, 1 - (y + _BAR) / height, share, _BAR / height))
    bar = page.figure.colorbar(key.colours, axes, orientation="horizontal", extend=key.extend)
    bar.locator = MaxNLocator(6 if share * width > 2 else 3, steps=[1, 2, 5, 10])
    bar.set_label(key.label, size=_LABEL, color=INK, labelpad=2)
    axes.spines["outline"].set_linewidth(0.4)
    axes.tick_params(labelsize=7, width=0.4, length=2, pad=2, colors=INK)
    axes.xaxis.get_offset_text().set_fontsize(7)
    if key.grey:
        x = width * (1 + share) / 2 + 0.3
        if grey_under:
            x, y = (width - inches_wide(key.grey) - 0.25) / 2, height - _NAMES_LINE + 0.02
        page.axes.add_patch(Rectangle((x, y), 0.2, _BAR, color=str(MISSING_GREY), linewidth=0))
        _write(page, x + 0.25, y - 0.01, key.grey, 7)
