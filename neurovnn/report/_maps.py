"""Maps of the cortex as a page shows them, and the words that go with them."""

from collections.abc import Callable, Sequence

import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import Atlas
from neurovnn.brainage import MARKERS, Marker, Scores, tabled_maps
from neurovnn.report._blocks import Block, Chart, Rotatable

CONTRIBUTIONS_TITLE = "What the age network used"
_MAPS_ON_A_PAGE = 6


def map_label(marker: Marker) -> str:
    return f"{tabled_maps()[marker.name].label} ({marker.unit})"


def thinning_map(scores: Scores) -> Marker | None:
    """The last gap in the list that has a map, if that shows thinning."""
    marker = next((MARKERS[name] for name in reversed(scores.gaps) if name in scores.maps), None)
    return marker if marker and tabled_maps()[marker.name].shows_thinning else None


def paged(
    name: str, caption: str, rows: Sequence[str], draw: Callable[[list[str]], Figure]
) -> list[Block]:
    """Every map, in figures that each fit on a sheet of paper."""
    starts = range(0, len(rows), _MAPS_ON_A_PAGE)
    return [
        Chart(
            f"{name}_{number}" if start else name,
            caption + f" Part {number} of {len(starts)}, on one scale." * (len(starts) > 1),
            draw(list(rows[start : start + _MAPS_ON_A_PAGE])),
        )
        for number, start in enumerate(starts, 1)
    ]


def rotatable(maps: pd.DataFrame, atlas: Atlas) -> Block:
    if atlas.labels is None:
        return f"No maps: the {atlas.name} atlas is known by its region names only."
    hint = "Drag to rotate, and point at a region for its name and value."
    return Rotatable(hint, {str(name): row for name, row in maps.iterrows()}, atlas)
