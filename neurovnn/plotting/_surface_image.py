"""Four views of an atlas as one image of region numbers, so that a map is only a look-up."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from scipy import ndimage

from neurovnn.atlas import Atlas
from neurovnn.plotting._figure import INK
from neurovnn.plotting._surface_mesh import View, four_views

BACKGROUND = -2
VIEW_PIXELS = 600, 410
_MM_PER_PIXEL = 0.381
_OUTLINE_POINTS, _DPI, _BORDER_PIXELS = 0.25, 333, 5
_WALL_GREY, MISSING_GREY = 0.82, 0.55


class Picture(NamedTuple):
    """Each pixel's region, and how much of it an outline covers, from 0 to 1."""

    labels: np.ndarray
    outlines: np.ndarray


def painted(
    colours: ScalarMappable, values: np.ndarray, atlas: Atlas, outlined: np.ndarray | None
) -> np.ndarray:
    """The four views as RGB bytes, with a thick border around the regions in a mask."""
    labels, outlines = atlas_picture(atlas)
    regions = colours.to_rgba(np.nan_to_num(values).clip(*colours.get_clim()))[:, :3]
    regions[np.isnan(values)] = MISSING_GREY
    fill = np.vstack([regions, [1.0] * 3, [_WALL_GREY] * 3]).astype(np.float32)[labels]  # -2, -1
    image = (255 * (fill + outlines[..., None] * (float(INK) - fill)) + 0.5).astype(np.uint8)
    if outlined is not None:
        marked = np.where(np.append(outlined, [False, False])[labels], labels, -1)
        image[ndimage.morphological_gradient(marked, _BORDER_PIXELS) > 0] = 0
    return image


@lru_cache(maxsize=8)
def atlas_picture(atlas: Atlas) -> Picture:
    """Left lateral, left medial, right medial and right lateral, side by side."""
    views = [_render(view, side) for view, side in zip(four_views(atlas), (-1, 1) * 2, strict=True)]
    return Picture(*(np.hstack(parts) for parts in zip(*views, strict=True)))


def _render(view: View, towards_viewer: int) -> Picture:
    size = np.array(VIEW_PIXELS)
    figure = Figure(size / _DPI + 1e-9, _DPI, facecolor="white", frameon=True)
    figure.set_layout_engine("none")
    drawing, axes = FigureCanvasAgg(figure), figure.add_axes((0, 0, 1, 1))
    axes.set_axis_off()
    across, up = size * _MM_PER_PIXEL / 2
    axes.set(xlim=(-across * towards_viewer, across * towards_viewer), ylim=(-up, up))

    def pixels() -> np.ndarray:
        drawing.draw()
        return np.asarray(drawing.buffer_rgba())[..., :3].astype(np.int32)

    # Each face is painted, the far ones first, in a colour that spells out its region's number.
    order = np.argsort(view.corners[..., 0].mean(axis=1) * towards_viewer)
    digits = (view.labels[order, None].astype(int) + 1) // 256 ** np.arange(3) % 256
    faces = PolyCollection(view.corners[order][..., 1:], facecolors=digits / 255)  # type: ignore[arg-type]
    faces.set(linewidth=0, antialiased=False, snap=False)
    axes.add_collection(faces, autolim=False)
    numbers = pixels() @ 256 ** np.arange(3)
    labels = np.where(numbers == 256**3 - 1, BACKGROUND, numbers - 1).astype(np.int32)
    faces.remove()
    # One line broken by NaN draws much faster than thousands of segments.
    line = np.pad(view.outlines[..., 1:], [(0, 0), (0, 1), (0, 0)], constant_values=np.nan)
    axes.plot(*line.reshape(-1, 2).T, "k", lw=_OUTLINE_POINTS, solid_capstyle="round", snap=False)
    return Picture(labels, 1 - pixels()[..., 0].astype(np.float32) / 255)
