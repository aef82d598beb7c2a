"""Plots of a comparison between groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.metrics import roc_curve

from neurovnn._messages import check_choice
from neurovnn.brainage import MARKERS, tabled_maps
from neurovnn.cohort import Label
from neurovnn.plotting._colours import Looks
from neurovnn.plotting._figure import INK, AxesLike, canvas, rows_height
from neurovnn.plotting._inputs import chosen, gap_labels, having, included_scans, looks_of, table_of
from neurovnn.plotting._scans import scatter_groups
from neurovnn.plotting._text import wrapped
from neurovnn.stats import GroupComparison

_MEASURES = {"d": ("Cohen's d", 0.0), "auc": ("AUC", 0.5)}
_MOST_EIGENVECTORS = 15


def plot_markers(
    comparison: GroupComparison, measure: str | Sequence[str] = ("d", "auc"), *, ax: AxesLike = None
) -> Figure:
    """Draw how well both gaps and mean thickness tell each group from the controls.

    Lines are 95 % confidence intervals. More atrophy in the group lies to the right.

    Parameters
    ----------
    comparison : GroupComparison
        The result of `compare_groups`.
    measure : {"d", "auc"}, or a list of them for a panel each
    ax : matplotlib.axes.Axes, or one for each panel, optional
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
    >>> nv.plot_markers(result, "auc").axes[0].get_xlabel()
    'AUC'
    """
    table, measures = table_of(comparison, "markers"), chosen("measure", measure, _MEASURES)
    groups = list(table["group"].unique())
    looks = {name: {"color": each.colour, "marker": each.symbol} for name, each in MARKERS.items()}
    with canvas(ax, rows_height(groups, 0.45), shape=(1, len(measures))) as page:
        for axes, each in zip(page.panels, measures, strict=True):
            columns = each, f"{each}_lower", f"{each}_upper"
            handles = _forest(axes, table, ("group", "marker"), columns, looks)
            axes.set_xlabel(_MEASURES[each][0])
            axes.axvline(_MEASURES[each][1], color=INK, linewidth=0.6)
        page.row_names(groups)
        page.legend({MARKERS[name].label: handle for name, handle in handles.items()})
    return page.figure


def _forest(
    axes: Axes, table: pd.DataFrame, keys: tuple[str, str], columns: Sequence[str], looks: Looks
) -> dict[str, Any]:
    """A row for each value of the first key, and in it an interval for each of the second."""
    rows, lanes = (list(table[key].unique()) for key in keys)
    handles = {}
    for position, lane in enumerate(lanes):
        part, look = table[table[keys[1]] == lane], looks[lane]
        y = part[keys[0]].map(rows.index) + 0.8 * ((position + 0.5) / len(lanes) - 0.5)
        middle, lower, upper = (part[column] for column in columns)
        axes.hlines(y, lower, upper, color=look["color"], linewidth=1.2)
        handles[lane] = axes.scatter(middle, y, 18, linewidths=0, zorder=3, **look)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    return handles


def plot_roc(
    comparison: GroupComparison, group: Label | None = None, *, ax: AxesLike = None
) -> Figure:
    """Draw the ROC curves of both gaps and of mean thickness, each adjusted for the covariates.

    Parameters
    ----------
    comparison, ax
        As in `plot_markers`.
    group : str, optional
        The group to tell from the controls. Several groups otherwise get a panel for each marker.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(150, "desikan", random_state=0)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(cohort, "control")
    >>> result = nv.compare_groups(model, cohort)
    >>> nv.plot_roc(result).axes[0].get_ylabel()
    'Sensitivity'
    """
    table = table_of(comparison, "markers", group)
    groups, markers = table["group"].unique(), list(table["marker"].unique())
    alone, looks, people = len(groups) == 1, looks_of(comparison), comparison.adjusted
    size: Any = {"width": 2.6} if alone else {"shape": (1, len(markers))}
    with canvas(ax, 2.5, **size) as page:
        handles = {}
        for name, marker, auc in table[["group", "marker", "auc"]].itertuples(index=False):
            part, own = people[people["comparison"] == name], MARKERS[marker]
            curve = roc_curve(part["group"] == name, own.direction * part[marker])[:2]
            if alone:
                label = f"{own.label}, AUC {auc:.2f}"
                handles[label] = page.axes.plot(*curve, color=own.colour, ls=own.line, lw=1.4)[0]
            else:
                axes = page.panels[markers.index(marker)]
                handles[name] = axes.plot(*curve, color=looks[name]["color"], lw=1.1)[0]
                axes.set_title(own.label)
        for axes in page.panels:
            axes.plot([0, 1], [0, 1], color="0.8", linewidth=0.6, zorder=0)
            axes.set(xlabel="1 − specificity", xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
        page.axes.set_ylabel("Sensitivity")
        page.legend(handles)
    return page.figure


def plot_systems(
    comparison: GroupComparison, kind: str = "atrophy", *, ax: AxesLike = None
) -> Figure:
    """Draw each group's difference from the controls by lobe or network, with 95 % intervals.

    Parameters
    ----------
    comparison, ax
        As in `plot_markers`.
    kind : {"atrophy", "contributions"}
        The atrophy map, or the regional gaps that the age network used.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(150, "desikan", random_state=0)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(cohort, "control")
    >>> result = nv.compare_groups(model, cohort)
    >>> nv.plot_systems(result).axes[0].get_xlabel()
    'Difference in regional atrophy (years)'
    """
    kinds = {each.kind: (MARKERS[name], each.label) for name, each in tabled_maps().items()}
    check_choice("kind", kind, kinds)
    marker, label = kinds[kind]
    table = table_of(comparison, "by_system", marker=marker.name)
    names = list(table["system"].unique())
    with canvas(ax, rows_height(names, 0.16 + 0.07 * table["group"].nunique())) as page:
        columns = "difference", "lower", "upper"
        handles = _forest(page.axes, table, ("system", "group"), columns, looks_of(comparison))
        page.axes.axvline(0, color=INK, linewidth=0.6)
        page.axes.set_xlabel(f"Difference in {label.lower()} ({marker.unit})")
        page.row_names(names)
        page.legend(handles)
    return page.figure


def plot_score(
    comparison: GroupComparison,
    score: str,
    gap: str | Sequence[str] = "atrophy_gap",
    *,
    ax: AxesLike = None,
) -> Figure:
    """Plot each person's gap, with no adjustment, against a clinical score.

    Parameters
    ----------
    comparison, ax
        As in `plot_markers`.
    score : str
        One of the `scores` that `compare_groups` was given.
    gap : {"atrophy_gap", "corrected_gap"}, or a list of them for a panel each

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(150, "desikan", random_state=0)
    >>> cohort.participants["visit"] = range(150)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(cohort, "control")
    >>> result = nv.compare_groups(model, cohort, scores="visit")
    >>> nv.plot_score(result, "visit").axes[0].get_xlabel()
    'visit'
    """
    names = gap_labels(gap)
    check_choice("score", score, table_of(comparison, "score_associations")["score"].unique())
    scans = included_scans(comparison)
    given = scans.get(f"{score}_given", scans[score])
    scans = having(scans.assign(score=pd.to_numeric(given).astype(float)), ["score", *names])
    people = scans.groupby(["group", "participant_id"], as_index=False)[["score", *names]].mean()
    with canvas(ax, 2.8, shape=(1, len(names))) as page:
        scatter_groups(page, people, looks_of(comparison), "score", list(names))
        for axes, name in zip(page.panels, names.values(), strict=True):
            axes.set(xlabel=wrapped(score, 2.8, 8), ylabel=name)
    return page.figure


def plot_alignment(comparison: GroupComparison, *, ax: AxesLike = None) -> Figure:
    """Draw how far each group's residuals point along the covariance's first eigenvectors.

    The first panel is as published. In the second, the controls' mean residual is taken off first.

    Parameters
    ----------
    comparison, ax
        As in `plot_markers`. It must be of a regressor with regional output.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(150, "desikan", random_state=0)
    >>> model = nv.BrainAgeModel(nv.VNNRegressor(epochs=10), n_folds=2).fit(cohort, "control")
    >>> nv.plot_alignment(nv.compare_groups(model, cohort)).axes[0].get_ylabel()
    'Mean alignment'

    References
    ----------
    Sihag S, Mateos G, McMillan C, Ribeiro A (2023). Explainable brain age prediction using
    coVariance neural networks. Advances in Neural Information Processing Systems.
    """
    table = table_of(comparison, "alignment").query(f"eigenvector <= {_MOST_EIGENVECTORS}")
    looks = {g: look for g, look in looks_of(comparison).items() if g in set(table["group"])}
    titles = {"mean": "Residuals, as published", "centred_mean": "Less the controls' mean residual"}
    with canvas(ax, 2.4, shape=(1, 2)) as page:
        top = 1.08 * np.nan_to_num(table[list(titles)]).max() or 1.0
        for axes, (column, title) in zip(page.panels, titles.items(), strict=True):
            handles = {}
            for group, look in looks.items():
                x, y = table.loc[table["group"] == group, ["eigenvector", column]].to_numpy().T
                handles[group] = axes.plot(x, y, lw=0.8, markersize=3, **look)[0]
            axes.set(title=title, xlabel="Eigenvector", ylim=(0, top))
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
        page.axes.set_ylabel("Mean alignment")
        page.legend(handles)
    return page.figure
