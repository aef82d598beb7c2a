"""The report's charts."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from neurovnn.plotting._figure import NotebookFigure
from neurovnn.stats import UNKNOWN, labels_of

# Users' labels stay text, whatever their dollar signs, and their own style has no say.
STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "legend.frameon": False,
    "svg.hashsalt": "neurovnn",
    "savefig.bbox": "standard",
}
_WIDTH = 7.2
_GREY = "#6f7b87"
_OKABE_ITO = ("#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
_LONGEST_LABEL = 28
_MOST_EIGENVECTORS = 15

Colours = dict[str, str]


def group_colours(groups: Sequence[str], controls: str | None) -> Colours:
    """Controls first and grey."""
    others = sorted(set(groups) - {controls})
    first = {controls: _GREY} if controls is not None and controls in groups else {}
    return first | dict(zip(others, cycle(_OKABE_ITO), strict=False))


def _figure(height: float, n_panels: int = 1, **options: bool) -> tuple[Figure, list[Axes]]:
    figure = NotebookFigure(figsize=(_WIDTH, height), layout="constrained")
    return figure, list(figure.subplots(1, n_panels, squeeze=False, **options)[0])  # type: ignore[call-overload]


def _short(label: str) -> str:
    label = "".join(letter if letter.isprintable() else " " for letter in label)
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 1] + "…"


def _legend(figure: Figure, handles: list, labels: Sequence[str]) -> None:
    if len(labels) > 1:
        names = [_short(label) for label in labels]
        figure.legend(handles, names, loc="outside upper center", ncols=min(len(names), 4))


def _dots(axes: Axes, x: object, y: object, colour: str, count: int) -> object:
    size, many = (10 if count < 500 else 5), count > 3000
    return axes.scatter(x, y, size, color=colour, alpha=0.65, linewidths=0, rasterized=many)  # type: ignore[arg-type]


def ages_chart(scans: pd.DataFrame, colours: Colours) -> Figure:
    figure, (left, right) = _figure(3.2, 2)
    handles = []
    for group, colour in colours.items():
        part = scans[scans["group"] == group]
        handles.append(_dots(left, part["age"], part["predicted_age"], colour, len(scans)))
        _dots(right, part["age"], part["corrected_gap"], colour, len(scans))
    ends = scans["age"].min(), scans["age"].max()
    left.plot(ends, ends, color="0.15", linewidth=0.7)
    left.set(xlabel="Age (years)", ylabel="Predicted age, uncorrected (years)")
    right.axhline(0, color="0.15", linewidth=0.7)
    right.set(xlabel="Age (years)", ylabel="Corrected gap (years)")
    _legend(figure, handles, list(colours))
    return figure


def gaps_chart(people: pd.DataFrame, colours: Colours) -> Figure:
    """From one row per person and site: all sites together, then each."""
    sites = labels_of(people, "site")
    everyone = people.groupby(["participant_id", "group"], as_index=False)["corrected_gap"].mean()
    names = sorted(set(sites)) if len(set(sites)) > 1 else []
    title = "All sites" if names else "" if sites[0] == UNKNOWN else sites[0]
    rows = [(title, everyone), *((name, people[sites == name]) for name in names)]
    row_height = (0.16 if len(rows) > 6 else 0.27) * len(colours) + 0.1
    figure, (axes,) = _figure(min(1.1 + row_height * len(rows), 20))
    rng, step, handles = np.random.default_rng(0), 0.8 / len(colours), {}
    for row, (_, part) in enumerate(rows):
        if row % 2 == 0:
            axes.axhspan(row - 0.5, row + 0.5, color="0.96", linewidth=0, zorder=0)
        for position, (group, colour) in enumerate(colours.items()):
            gaps = part.loc[part["group"] == group, "corrected_gap"]
            if len(gaps):
                y = row - 0.4 + step * (position + 0.5)
                jitter = rng.uniform(-0.3, 0.3, len(gaps)) * step
                handles[group] = _dots(axes, gaps, y + jitter, colour, 2 * len(people))
                axes.vlines(gaps.mean(), y - step / 2, y + step / 2, color="0.05", linewidth=1.6)
    axes.axvline(0, color="0.15", linewidth=0.6)
    axes.set_yticks(range(len(rows)), [_short(name) for name, _ in rows])
    axes.tick_params(axis="y", length=0)
    axes.set(xlabel="Corrected gap (years)", ylim=(len(rows) - 0.5, -0.5))
    _legend(figure, list(handles.values()), list(handles))
    return figure


def coverage_chart(coverage: pd.DataFrame) -> Figure:
    figure, (axes,) = _figure(min(0.8 + 0.19 * len(coverage), 20))
    names = [
        f"{'age ' * (row.by == 'age')}{_short(str(row.level))} (n = {row.n_people})"
        for row in coverage.itertuples()
    ]
    colours = np.where(coverage["coverage"] < 0.8, _OKABE_ITO[0], _GREY)
    axes.barh(np.arange(len(names)), coverage["coverage"], 0.65, color=colours)
    axes.axvline(0.9, color="0.15", linewidth=0.8)
    axes.set_yticks(range(len(names)), names)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlim=(0, 1), ylim=(len(names) - 0.4, -0.6), xlabel="Ages inside the 90 % interval")
    return figure


def systems_chart(systems: pd.DataFrame, kind: str, colours: Colours) -> Figure:
    names, groups = list(systems["system"].unique()), list(systems["group"].unique())
    figure, (axes,) = _figure(0.9 + len(names) * (0.1 + 0.12 * len(groups)))
    handles = []
    for position, group in enumerate(groups):
        part = systems[systems["group"] == group]
        y = np.arange(len(names)) + 0.7 * ((position + 0.5) / len(groups) - 0.5)
        axes.hlines(y, part["lower"], part["upper"], color=colours[group], linewidth=1.2)
        handles.append(axes.scatter(part["difference"], y, 18, color=colours[group]))
    axes.axvline(0, color="0.15", linewidth=0.6)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Difference in regional gap (years)", ylim=(len(names) - 0.5, -0.5))
    axes.set_ylabel(kind.title())
    _legend(figure, handles, groups)
    return figure


def alignment_chart(alignment: pd.DataFrame, colours: Colours) -> Figure:
    figure, panels = _figure(2.4, 2, sharey=True)
    first = alignment[alignment["eigenvector"] <= _MOST_EIGENVECTORS]
    groups = [group for group in colours if group in set(first["group"])]
    titles = {"mean": "Residuals, as published", "centred_mean": "Less the controls' mean residual"}
    width = 0.8 / len(groups)
    for axes, (column, title) in zip(panels, titles.items(), strict=True):
        handles = []
        for position, group in enumerate(groups):
            part = first[first["group"] == group]
            x = part["eigenvector"] - 0.4 + width * (position + 0.5)
            handles.append(axes.bar(x, part[column], width, color=colours[group]))
        axes.set_title(title, size=8)
        axes.set(xlabel="Eigenvector", xlim=(0.4, first["eigenvector"].max() + 0.6))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].set_ylabel("Mean alignment")
    _legend(figure, handles, groups)
    return figure


def person_chart(scans: pd.DataFrame) -> Figure:
    figure, (axes,) = _figure(1.1 + 0.3 * len(scans))
    y = np.arange(len(scans))
    handles: dict[str, object] = {
        "90 % interval for age": axes.hlines(y, scans["lower"], scans["upper"], "#b9cfe4", lw=7),
        "Predicted age": axes.scatter(scans["predicted_age"], y, 36, color=_OKABE_ITO[1], zorder=3),
    }
    if scans["age"].notna().any():
        handles["Age"] = axes.scatter(scans["age"], y, 140, color="0.05", marker="|", zorder=4)
    axes.set_yticks(y, [_short(str(scan)) for scan in scans.index])
    axes.set(xlabel="Years", ylim=(len(scans) - 0.5, -0.5))
    axes.margins(x=0.25)
    _legend(figure, list(handles.values()), list(handles))
    return figure
