"""Groups' colours and symbols."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

GREY = "#777777"
# With the grey, any two differ by about 20 in CIELAB, also without red, green or blue cones.
PALETTE = (
    *("#d55e00", "#0072b2", "#990077", "#66ddff", "#551100", "#aadd55"),
    *("#ff77bb", "#223399", "#ffbb99", "#bb88ff", "#aa6644", "#332244"),
)
ORANGE, BLUE = PALETTE[:2]
_SYMBOLS = "osD^vP<X>ph*"

Looks = dict[str, dict[str, Any]]


def group_looks(groups: Iterable[str], controls: str | None) -> Looks:
    """Each group's `color` and `marker`, with the controls first and grey."""
    names = list(dict.fromkeys(groups))
    others = [name for name in names if name != controls]
    colours = list(PALETTE)
    if len(others) > len(colours):  # Too many to tell apart by colour alone; the symbols help.
        colours = list(map(to_hex, colormaps["viridis"](np.linspace(0, 1, len(others)))))
    first = {str(controls): {"color": GREY, "marker": "o"}} if controls in names else {}
    looks = zip(others, colours, cycle(_SYMBOLS), strict=False)
    return first | {name: {"color": colour, "marker": symbol} for name, colour, symbol in looks}
