"""How each person's gaps change after their first scan."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from neurovnn.brainage import MARKERS
from neurovnn.plotting._colours import group_looks
from neurovnn.plotting._figure import INK, canvas
from neurovnn.plotting._inputs import in_order
from neurovnn.stats import CHANGE_LIMIT, Change, change_columns


def draw_trajectories(change: Change) -> Figure:
    """A line for each person from their first scan, and a panel for each gap."""
    looks, gaps = group_looks(in_order(change.groups), change.controls), change.gaps[::-1]
    faint = float(np.clip(30 / change.scans["participant_id"].nunique(), 0.15, 1))
    with canvas(None, 2.6, shape=(1, len(gaps))) as page:
        for axes, gap in zip(page.panels, gaps, strict=True):
            (column, z), handles = change_columns(gap), {}
            scans = change.scans.assign(group=change.groups).dropna(subset=column)
            for group, look in looks.items():
                own = scans[scans["group"] == group]
                people = own.groupby(own["participant_id"].to_numpy())[["years", column]]
                lines = [np.vstack([[0, 0], each]) for _, each in people]
                axes.add_collection(LineCollection(lines, color=look["color"], lw=0.7, alpha=faint))
                if len(own):
                    dots = own["years"], own[column], 9, look["color"]
                    handles[group] = axes.scatter(*dots, marker=look["marker"], lw=0)
            far = scans[scans[z].abs() > CHANGE_LIMIT]
            if change.scans.filter(like="_z").count().any():
                handles[f"Beyond z = ±{CHANGE_LIMIT:.3f}"] = axes.scatter(
                    far["years"], far[column], 30, "none", edgecolors=INK, lw=0.6
                )
            axes.axhline(0, color=INK, linewidth=0.5)
            span, reach = max(scans["years"].max(), 1), max(1.15 * scans[column].abs().max(), 1)
            axes.set(xlim=(-0.04 * span, 1.05 * span), ylim=(-reach, reach))
            label = f"Change in {MARKERS[gap].words} ({MARKERS[gap].unit})"
            axes.set(xlabel="Years since the first scan", ylabel=label)
        page.legend(handles)
    return page.figure
