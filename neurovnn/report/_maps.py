"""Maps of the cortex as a page shows them, and the words that go with them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import Atlas, region_systems
from neurovnn.brainage import MARKERS, Marker, MarkerMap, Scores, tabled_maps
from neurovnn.plotting import plot_surfaces
from neurovnn.report._blocks import Block, Chart, Rotatable, Table
from neurovnn.stats import system_means

CONTRIBUTIONS_TITLE = "What the age network used"
_MAPS_ON_A_PAGE = 6


def map_markers(*, of_thinning: bool) -> list[tuple[Marker, MarkerMap]]:
    maps = tabled_maps().items()
    return [(MARKERS[name], each) for name, each in maps if each.shows_thinning == of_thinning]


def map_label(marker: Marker) -> str:
    return f"{tabled_maps()[marker.name].label} ({marker.unit})"


def chart_name(marker: Marker) -> str:
    own = tabled_maps()[marker.name]
    return f"{own.kind}_maps" if own.shows_thinning else own.name


def leading_map(scores: Scores) -> Marker | None:
    """The marker whose map turns: the last gap in the list that has one."""
    return next((MARKERS[name] for name in reversed(scores.gaps) if name in scores.maps), None)


def thinning_map(scores: Scores) -> Marker | None:
    """The marker whose map stands in a summary: the leading one, if it shows thinning."""
    marker = leading_map(scores)
    return marker if marker and tabled_maps()[marker.name].shows_thinning else None


def by_system(marker: Marker, maps: pd.DataFrame, atlas: Atlas, rows: str) -> Table:
    """`rows` heads the first column, which names each map."""
    systems, quantity = region_systems(atlas), tabled_maps()[marker.name].label.lower()
    table = system_means(maps, systems).reset_index(names=rows, allow_duplicates=True)
    caption = f"Mean {quantity} by {systems.name}, in {marker.unit}."
    return Table(f"{marker.prefix}system_means", caption, table)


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


def map_charts(
    name: str, caption: str, maps: pd.DataFrame, atlas: Atlas, label: str, cmap: str = "RdBu_r"
) -> list[Block]:
    """A map for each row of `maps`."""
    if atlas.labels is None:
        return []
    reach = float(np.abs(np.nan_to_num(maps)).max()) or 1.0

    def draw(rows: list[str]) -> Figure:
        return plot_surfaces(maps.loc[rows], atlas, label=label, cmap=cmap, vmin=-reach, vmax=reach)

    return paged(name, caption, list(maps.index), draw)


def rotatable(maps: pd.DataFrame, atlas: Atlas) -> Block:
    if atlas.labels is None:
        return f"No maps: the {atlas.name} atlas is known by its region names only."
    hint = "Drag to rotate, and point at a region for its name and value."
    return Rotatable(hint, {str(name): row for name, row in maps.iterrows()}, atlas)
