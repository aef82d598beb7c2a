"""Plots of a table of predictions: a dot for each scan or person."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from neurovnn._messages import check_choice
from neurovnn.cohort import Label
from neurovnn.plotting._colours import GREY, ORANGE, Looks
from neurovnn.plotting._figure import INK, AxesLike, Canvas, canvas, rows_height
from neurovnn.plotting._inputs import Scans, gap_labels, having, in_order, scans_and_looks
from neurovnn.stats import labels_of

_MOST_SIDE_BY_SIDE = 4


def plot_predicted_age(
    scans: Scans, *, controls: Label | None = None, ax: AxesLike = None
) -> Figure:
    """Plot each scan's predicted age, with no correction, against its age.

    Parameters
    ----------
    scans : DataFrame or GroupComparison
        The table from `BrainAgeModel.predict`, or the result of `compare_groups`.
    controls : str, optional
        The group to draw first and grey, if its label is not one such as "control".
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import neurovnn as nv
    >>> scans = pd.DataFrame({"age": [30, 50, 70], "predicted_age": [36, 48, 66]})
    >>> nv.plot_predicted_age(scans).axes[0].get_xlabel()
    'Age (years)'
    """
    table, looks = scans_and_looks(scans, controls, ["age", "predicted_age"])
    with canvas(ax, 3.2) as page:
        scatter_groups(page, table, looks, "age", ["predicted_age"])
        ends = table["age"].min(), table["age"].max()
        page.axes.plot(ends, ends, color=INK, linewidth=0.7)
        page.axes.set(xlabel="Age (years)", ylabel="Predicted age (years)")
    return page.figure


def plot_gap_by_age(
    scans: Scans,
    gap: str | Sequence[str] = "corrected_gap",
    *,
    controls: Label | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Plot each scan's gap against its age. Controls should lie about zero at every age.

    Parameters
    ----------
    scans, controls, ax
        As in `plot_predicted_age`.
    gap : {"corrected_gap", "atrophy_gap", "gap"}, or a list of them for a panel each

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import neurovnn as nv
    >>> scans = pd.DataFrame({"age": [30, 50, 70], "atrophy_gap": [2, -3, 1]})
    >>> nv.plot_gap_by_age(scans, "atrophy_gap").axes[0].get_ylabel()
    'Atrophy gap (years)'
    """
    names = gap_labels(gap)
    table, looks = scans_and_looks(scans, controls, ["age", *names])
    with canvas(ax, 2.8, shape=(1, len(names))) as page:
        scatter_groups(page, table, looks, "age", list(names))
        for axes, name in zip(page.panels, names.values(), strict=True):
            axes.axhline(0, color=INK, linewidth=0.7)
            axes.set(xlabel="Age (years)", ylabel=name)
    return page.figure


def scatter_groups(
    page: Canvas, table: pd.DataFrame, looks: Looks, x: str, ys: Sequence[str]
) -> None:
    handles = {}
    for group, look in looks.items():
        if len(part := table[table["group"] == group]):
            for axes, y in zip(page.panels, ys, strict=True):
                handles[group] = _dots(axes, part[x], part[y], look, len(table))
    if len(handles) > 1:
        page.legend(handles)


def _dots(axes: Axes, x: Any, y: Any, look: Any, count: int) -> object:
    size = 12 if count < 1500 else 6
    return axes.scatter(x, y, size, alpha=0.7, linewidths=0, rasterized=count > 3000, **look)


def plot_gaps(
    scans: Scans,
    gap: str | Sequence[str] = "corrected_gap",
    *,
    by: str = "group",
    controls: Label | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Plot people's gaps in a row for each group or site, with a bar at the mean.

    A person's scans are averaged. In a site's row, up to four groups have a bar each; more share
    the site's.

    Parameters
    ----------
    scans, controls, ax
        As in `plot_predicted_age`.
    gap : {"corrected_gap", "atrophy_gap", "gap"}, or a list of them for a panel each
    by : {"group", "site"}

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import neurovnn as nv
    >>> scans = pd.DataFrame({"group": ["AD", "AD", "control"], "corrected_gap": [7, 4, -1]})
    >>> [name.get_text() for name in nv.plot_gaps(scans).axes[0].get_yticklabels()]
    ['control', 'AD']
    """
    check_choice("by", by, ["group", "site"])
    names = gap_labels(gap)
    table, looks = scans_and_looks(scans, controls, list(names))
    person = table.get("participant_id", range(len(table)))
    table = table.assign(row=labels_of(table, by), person=np.asarray(person))
    people = table.groupby(["row", "group", "person"], as_index=False)[list(names)].mean()
    groups = [group for group in looks if group in set(people["group"])]
    rows = groups if by == "group" else in_order(people["row"])
    lanes = len(groups) if by == "site" and len(groups) <= _MOST_SIDE_BY_SIDE else 1
    people["lane"] = people["group"].map(groups.index) * (lanes > 1)
    people["y"] = people["row"].map(rows.index) + 0.8 * ((people["lane"] + 0.5) / lanes - 0.5)
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(people)) / lanes
    least = 0.4 if len(rows) <= 8 else max(0.24, 0.1 * lanes)
    with canvas(ax, rows_height(rows, least), shape=(1, len(names))) as page:
        handles = {}
        for axes, (column, name) in zip(page.panels, names.items(), strict=True):
            for group in groups:
                mine = (people["group"] == group).to_numpy()
                x, y = people[column][mine], (people["y"] + jitter)[mine]
                handles[group] = _dots(axes, x, y, looks[group], 2 * len(people))
            means = people.groupby("y")[column].mean()
            reach = 0.4 / lanes
            axes.vlines(means, means.index - reach, means.index + reach, "0.05", linewidth=1.6)
            axes.axvline(0, color=INK, linewidth=0.6)
            axes.set_xlabel(name)
        page.row_names(rows)
        if by == "site" and len(handles) > 1:
            page.legend(handles)
    return page.figure


def plot_coverage(coverage: pd.DataFrame, *, ax: AxesLike = None) -> Figure:
    """Draw how often the 90 % intervals hold controls' ages. Bars under 80 % are orange.

    Parameters
    ----------
    coverage : DataFrame
        The table from `BrainAgeModel.coverage`.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import neurovnn as nv
    >>> table = pd.DataFrame({"by": "age", "level": ["20-29"], "n_people": 40, "coverage": 0.9})
    >>> nv.plot_coverage(table).axes[0].get_yticklabels()[0].get_text()
    'age 20-29 (n = 40)'
    """
    coverage = having(coverage, ["by", "level", "n_people", "coverage"], "coverage")
    names = [
        f"{'age ' * (row.by == 'age')}{row.level} (n = {row.n_people})"
        for row in coverage.itertuples()
    ]
    with canvas(ax, rows_height(names, 0.19)) as page:
        colours = np.where(coverage["coverage"] < 0.8, ORANGE, GREY)
        page.axes.barh(np.arange(len(names)), coverage["coverage"], 0.65, color=colours)
        page.axes.axvline(0.9, color=INK, linewidth=0.8)
        page.axes.xaxis.set_major_formatter(PercentFormatter(1))
        page.axes.set(xlim=(0, 1), xlabel="Ages inside the 90 % interval")
        page.row_names(names)
    return page.figure
