"""The data that rotatable.js draws with plotly."""

import base64
from html import escape
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from neurovnn.atlas import surface_coordinates, triangles
from neurovnn.report._blocks import Rotatable

_BETWEEN_HEMISPHERES_MM = 2.0


def rotatable_data(block: Rotatable) -> dict[str, Any]:
    labels = block.atlas.vertex_labels().reshape(2, -1)
    points = surface_coordinates("infl").reshape(2, -1, 3).copy()
    points[0, :, 0] -= points[0, :, 0].max() + _BETWEEN_HEMISPHERES_MM
    points[1, :, 0] -= points[1, :, 0].min() - _BETWEEN_HEMISPHERES_MM
    maps = {name: own.reindex(block.atlas.regions).to_numpy() for name, own in block.maps.items()}
    return {
        "hemispheres": [
            {axis: _packed(points[side, :, at], "f4") for at, axis in enumerate("xyz")}
            | {key: _packed(triangles()[side, :, at], "u2") for at, key in enumerate("ijk")}
            for side in range(2)
        ],
        "labels": labels.tolist(),
        # plotly reads some HTML tags in hover text.
        "regions": [escape(region, quote=False) for region in block.atlas.regions],
        "maps": [values.round(3).tolist() for values in maps.values()],
        "limit": max(float(np.abs(values).max()) for values in maps.values()) or 1.0,
        "colours": [to_hex(colour) for colour in colormaps["RdBu_r"](np.linspace(0, 1, 101))],
    }


def _packed(values: np.ndarray, dtype: str) -> dict[str, str]:
    """plotly.js's typed-array form."""
    return {
        "dtype": dtype,
        "bdata": base64.b64encode(values.astype(f"<{dtype}").tobytes()).decode(),
    }
