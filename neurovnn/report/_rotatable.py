"""A cortex that turns, and the data from which rotatable.js draws it with plotly."""

import base64
from html import escape
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from neurovnn.atlas import Atlas, region_words, surface_coordinates, triangles

_BETWEEN_HEMISPHERES_MM = 2.0


class Rotatable(NamedTuple):
    """`maps` has a named map in each row, in years. A page has at most one such block."""

    maps: pd.DataFrame
    atlas: Atlas

    def data(self) -> dict[str, Any]:
        points = surface_coordinates("infl").reshape(2, -1, 3).copy()
        points[0, :, 0] -= points[0, :, 0].max() + _BETWEEN_HEMISPHERES_MM
        points[1, :, 0] -= points[1, :, 0].min() - _BETWEEN_HEMISPHERES_MM
        maps = self.maps.reindex(columns=self.atlas.regions).round(3)
        return {
            "hemispheres": [
                {axis: _packed(points[side, :, at], "f4") for at, axis in enumerate("xyz")}
                | {key: _packed(triangles()[side, :, at], "u2") for at, key in enumerate("ijk")}
                for side in range(2)
            ],
            "labels": self.atlas.vertex_labels().reshape(2, -1).tolist(),
            # plotly reads some HTML tags in hover text.
            "regions": [escape(region_words(name), quote=False) for name in maps],
            "maps": maps.to_numpy(object, na_value=None).tolist(),  # JSON has no NaN.
            "limit": float(maps.abs().fillna(0).max().max()) or 1.0,
            "colours": [to_hex(colour) for colour in colormaps["RdBu_r"](np.linspace(0, 1, 101))],
        }


def rotatable(maps: pd.DataFrame, atlas: Atlas) -> Rotatable | str:
    if atlas.labels is None:
        return f"No maps: the {atlas.name} atlas is known by its region names only."
    return Rotatable(maps, atlas)


def _packed(values: np.ndarray, dtype: str) -> dict[str, str]:
    """plotly.js's typed-array form."""
    data = base64.b64encode(values.astype(f"<{dtype}").tobytes())
    return {"dtype": dtype, "bdata": data.decode()}
