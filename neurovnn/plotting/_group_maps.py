"""Where on the cortex each group differs from the controls."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurovnn._messages import check_choice
from neurovnn.atlas import AtlasLike
from neurovnn.brainage import MARKERS, tabled_maps
from neurovnn.cohort import Label
from neurovnn.plotting._figure import AxesLike
from neurovnn.plotting._inputs import table_of
from neurovnn.plotting._surface import Scale, plot_surface_rows
from neurovnn.stats import ALPHA, GroupComparison


class _Kind(NamedTuple):
    table: str
    column: str
    p: str | None
    label: str
    colours: str = "RdBu_r"


def _kinds() -> dict[str, _Kind]:
    """Each marker's map of thinning, then the columns of the table on the age network."""
    kinds = {}
    for name, own in tabled_maps().items():
        if own.shows_thinning:
            marker = MARKERS[name]
            table, label = f"{marker.prefix}regions", f"{own.label} ({marker.unit})"
            kinds[own.kind] = _Kind(table, "difference", "p_corrected", label, marker.cmap)
    return kinds | {
        "thickness": _Kind(
            "regions", "thickness_difference", "thickness_p_corrected", "Thickness (mm)", "RdBu"
        ),
        "contributions": _Kind("regions", "gap_difference", None, "Regional gap (years)"),
        "residuals": _Kind("regions", "cohen_d", "p_corrected", "Regional residual (Cohen's d)"),
    }


def plot_group_maps(
    comparison: GroupComparison,
    atlas: AtlasLike,
    kind: str = "atrophy",
    *,
    groups: Label | Sequence[Label] | None = None,
    significant: bool = False,
    vmax: float | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw each group's adjusted difference from the controls on the cortex.

    Red is older or thinner.

    Parameters
    ----------
    comparison : GroupComparison
        The result of `compare_groups`.
    atlas : str, pair of paths, or Atlas
        The cohort's.
    kind : {"atrophy", "thickness", "contributions", "residuals"}
        The atrophy map; thickness itself; or what the age network used, as regional gaps or as
        the effect sizes of their residuals. All but the first need a regressor with regional
        output.
    groups : str or list of str, optional
        By default all.
    significant : bool
        Draw in grey the regions that do not differ after correction.
    vmax : float, optional
        The end of the scale, which is centred on zero.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(150, "desikan", random_state=0)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(cohort, "control")
    >>> result = nv.compare_groups(model, cohort)
    >>> nv.plot_group_maps(result, cohort.atlas).axes[0].texts[0].get_text()
    'patient less control'
    """
    check_choice("kind", kind, _kinds())
    name, column, p, label, colours = _kinds()[kind]
    check_choice(f"With kind={kind!r}, significant", significant, (False, True) if p else (False,))
    table = table_of(comparison, name, groups).set_index("region")
    values = table[column].where(table[p] < ALPHA) if significant else table[column]
    # The maps of scans also list the regions that nobody has, and that were not tested.
    regions = pd.Index(values.index.unique())
    for own in tabled_maps().values():
        regions = regions.union(getattr(comparison, own.name).columns)
    rows = [
        (f"{group} less {comparison.controls}", part.reindex(regions), atlas)
        for group, part in values.groupby(table["group"], sort=False)
    ]
    grey = "Not significant" if significant else "No value"
    return plot_surface_rows(rows, Scale(label, colours, None, vmax, True, grey), ax=ax)


def largest_difference(comparison: GroupComparison, kind: str) -> float:
    """The `vmax` that puts all groups' maps on one scale."""
    name, column, *_ = _kinds()[kind]
    values: pd.Series = table_of(comparison, name)[column]
    return float(np.nan_to_num(values.abs().max())) or 1.0
