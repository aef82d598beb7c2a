"""Where on the cortex each group differs from the controls."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

from neurovnn._messages import check_choice
from neurovnn.atlas import AtlasLike, load_atlas
from neurovnn.brainage import MARKERS
from neurovnn.cohort import Label
from neurovnn.plotting._figure import AxesLike
from neurovnn.plotting._inputs import table_of
from neurovnn.plotting._surface import Scale, plot_surface_rows
from neurovnn.stats import GroupComparison, against

_D_LABEL = "Cohen's d; positive is more atrophy"


def plot_group_maps(
    comparison: GroupComparison,
    atlas: AtlasLike,
    kind: str = "atrophy",
    *,
    groups: Label | Sequence[Label] | None = None,
    measure: str = "difference",
    significant: bool = False,
    vmax: float | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw each group's adjusted difference from the controls on the cortex.

    Red is older or thinner. Regions that differ after correction are outlined.

    Parameters
    ----------
    comparison, ax
        As in `plot_markers`.
    atlas : str, pair of paths, or Atlas
        The cohort's.
    kind : {"atrophy", "thickness", "contributions", "residuals"}
        The atrophy map; thickness itself; or what the age network used, as regional gaps or as
        the effect sizes of their residuals. The last two need a regressor with regional
        output.
    groups : str or list of str, optional
        By default all.
    measure : {"difference", "d"}
        The difference in years or mm, or Cohen's d, which a noisy region does not dominate.
    significant : bool
        Draw in grey the regions that do not differ after correction.
    vmax : float, optional
        The end of the scale, which is centred on zero.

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
    'patient against control'
    """
    kinds = {each.map.kind: (each, each.map) for each in MARKERS.values() if each.map}
    check_choice("kind", kind, [*kinds, "residuals"])
    check_choice("measure", measure, ("difference", "d"))
    check_choice("significant", significant, (False, True))
    column, label, colours = "cohen_d", "Regional residual (Cohen's d)", "RdBu_r"
    if kind == "residuals":
        table = table_of(comparison, "regions", groups)
    else:
        (marker, own), column = kinds[kind], measure
        table = table_of(comparison, "by_region", groups, marker.name)
        label = f"{own.label}: {_D_LABEL if own.shows_thinning else 'd'}"
        if measure == "difference":
            label, colours = f"{own.label} ({marker.unit})", marker.cmap
    # Regions that nobody has were not tested, but the scans' maps list them.
    regions = comparison.regional_atrophy.columns.union(comparison.regional_gaps.columns)
    regions = regions.union(table["region"].unique())
    rows, found = [], []
    for group, part in table.set_index("region").groupby("group", sort=False):
        values = part[column].where(part["significant"]) if significant else part[column]
        rows.append((against(comparison, group), values.reindex(regions), atlas))
        found.append(pd.Index(load_atlas(atlas).regions).isin(part.index[part["significant"]]))
    grey = "Not significant" if significant else "No value"
    scale = Scale(label, colours, vmax=vmax, symmetric=True, grey_means=grey)
    return plot_surface_rows(rows, scale, outlined=[] if significant else found, ax=ax)
