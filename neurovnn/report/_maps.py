"""Maps of the cortex as a page shows them, and the words that go with them."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import Atlas
from neurovnn.brainage import Scores
from neurovnn.plotting import plot_surfaces
from neurovnn.report._blocks import Block, Chart, Rotatable

ATROPHY_LABEL, GAP_LABEL = "Regional atrophy (years)", "Regional gap (years)"
ATROPHY_MEANING = (
    "The atrophy map is each region's own age estimate, less what controls of that age show, in "
    "years. Its mean over regions is the atrophy gap. Thinner cortex can only raise it."
)
CONTRIBUTIONS_TITLE = "What the age network used"
CONTRIBUTIONS_MEANING = (
    "A regional gap is a region's contribution to predicted age, less what controls of that age "
    "show, in years. The mean over regions is the corrected gap. It is not a map of thinning: a "
    "model that weighs regions against each other can read thinning in one as youth, and show a "
    "change of overall thickness in regions that did not change."
)
_MAPS_ON_A_PAGE = 6


def no_atrophy(scores: Scores) -> str:
    cause = "was fitted with atrophy=False" if scores.fitted.norms else "is from neurovnn 0.1"
    return f"This model {cause}, so it has no atrophy gap or map. Refit it to get them."


def no_regions(scores: Scores) -> str:
    name = type(scores.fitted.regressor).__name__
    return f"This {name} has no regional output, so it cannot say which regions it used."


def no_maps(atlas: Atlas) -> str:
    return f"No maps: the {atlas.name} atlas is known by its region names only."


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
        return no_maps(atlas)
    hint = "Drag to rotate, and point at a region for its name and value."
    return Rotatable(hint, {str(name): row for name, row in maps.iterrows()}, atlas)
