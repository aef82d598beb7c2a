"""Plots of one person against controls of their age."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import stats

from neurovnn._messages import some
from neurovnn.atlas import region_systems
from neurovnn.brainage import OK, BrainAgeModel, FoldsLike, Scores, known_gaps, score_among
from neurovnn.cohort import Cohort, Label
from neurovnn.exceptions import InputError
from neurovnn.normative import standardised
from neurovnn.people import person_of, visit_order
from neurovnn.plotting._colours import BLUE, ORANGE
from neurovnn.plotting._figure import INK, AxesLike, canvas, rows_height
from neurovnn.plotting._inputs import chosen, gap_labels, having
from neurovnn.stats import checked_inputs

_CENTILES = 5, 25, 50, 75, 95
_OUTER_BAND, _INNER_BAND = "0.9", "0.78"
USUAL_Z = float(stats.norm.isf(_CENTILES[0] / 100))


def plot_intervals(scans: pd.DataFrame, *, ax: AxesLike = None) -> Figure:
    """Draw a few scans' predicted ages and 90 % intervals, beside their true ages.

    Parameters
    ----------
    scans : DataFrame
        Rows of the table from `BrainAgeModel.predict`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import pandas as pd
    >>> import neurovnn as nv
    >>> scan = pd.DataFrame({"age": 60, "predicted_age": 66, "lower": 54, "upper": 77}, ["sub-1"])
    >>> nv.plot_intervals(scan).axes[0].get_xlabel()
    'Years'
    """
    scans = having(scans, ["predicted_age", "lower", "upper"])
    names, y = [str(scan) for scan in scans.index], np.arange(len(scans))
    with canvas(ax, rows_height(names, 0.3)) as page:
        axes = page.axes
        handles: dict[str, Any] = {
            "90 % interval for age": axes.hlines(y, scans.lower, scans.upper, "#b9cfe4", lw=7),
            "Predicted age": axes.scatter(scans["predicted_age"], y, 36, color=BLUE, zorder=3),
        }
        if "age" in scans and scans["age"].notna().any():
            handles["Age"] = axes.scatter(scans["age"], y, 140, "0.05", marker="|", zorder=4)
        axes.set_xlabel("Years")
        axes.margins(x=0.25)
        page.row_names(names)
        page.legend(handles)
    return page.figure


def plot_centiles(
    model: BrainAgeModel,
    cohort: Cohort,
    participant: str | None = None,
    gap: str | Sequence[str] = "atrophy_gap",
    *,
    controls: Label | None = None,
    folds: FoldsLike | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw one person's gap on the centile chart of controls, at the site of their latest scan.

    Parameters
    ----------
    model : BrainAgeModel
    cohort : Cohort
    participant : str, optional
        Their id, unless the cohort holds nobody else.
    gap : {"atrophy_gap", "corrected_gap"}, or a list of them for a panel each
    controls : str, optional
        The controls' label, unless its name says so. They calibrate the person's site if the
        model does not know it, and a person who is one of them is left out of that.
    folds : path or DataFrame, optional
        As in `compare_groups`: someone who was trained on is scored by a network that was not.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0, patient_share=0)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(cohort)
    >>> nv.plot_centiles(model, cohort, "sim0001").axes[0].get_ylabel()
    'Atrophy gap (years)'
    """
    return draw_centiles(score_person(model, cohort, participant, controls, folds), gap, ax)


def draw_centiles(scores: Scores, gap: str | Sequence[str], ax: AxesLike = None) -> Figure:
    names, latest = gap_labels(chosen("gap", gap, known_gaps())), latest_scan(scores)
    ages = np.linspace(*scores.fitted.provenance.age_range, 80)
    charts = [scores.centile_curves(each, latest, ages, _CENTILES).T for each in names]
    order = np.argsort(scores.ages)
    with canvas(ax, 2.6, shape=(1, len(names))) as page:
        for axes, (column, name), curves in zip(page.panels, names.items(), charts, strict=True):
            x, y = scores.ages[order], scores.gaps[column][order]
            handles = {
                "5th to 95th centile": axes.fill_between(ages, *curves[::4], color=_OUTER_BAND),
                "25th to 75th": axes.fill_between(ages, *curves[1::2], color=_INNER_BAND),
                "Median": axes.plot(ages, curves[2], color=INK, linewidth=0.8)[0],
                "This person": axes.plot(x, y, "o-", color=ORANGE, markersize=5, lw=0.8)[0],
            }
            axes.set(xlabel="Age (years)", ylabel=name)
            axes.margins(y=0.1)
        page.legend(handles)
    return page.figure


def plot_thickness_norm(
    model: BrainAgeModel,
    cohort: Cohort,
    participant: str | None = None,
    *,
    controls: Label | None = None,
    folds: FoldsLike | None = None,
    ax: AxesLike = None,
) -> Figure:
    """Draw each region's thickness in a person's latest scan, over the range of controls.

    The range is from the 5th to the 95th centile for that age, sex and site, so a tenth of a
    healthy person's regions lie outside it. Within a lobe or network, regions are in order of
    their usual thickness.

    Parameters
    ----------
    model, cohort, participant, controls, folds, ax
        As in `plot_centiles`.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0, patient_share=0)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(cohort)
    >>> nv.plot_thickness_norm(model, cohort, "sim0001").axes[0].get_ylabel()
    'Thickness (mm)'
    """
    return draw_thickness_norm(score_person(model, cohort, participant, controls, folds), ax)


def draw_thickness_norm(scores: Scores, ax: AxesLike = None) -> Figure:
    latest = latest_scan(scores)
    mean, spread = (each.iloc[latest] for each in scores.thickness_norm())
    table = pd.DataFrame({"system": region_systems(scores.fitted.atlas), "mean": mean})
    table = table.assign(reach=USUAL_Z * spread, seen=scores.cohort.thickness.iloc[latest])
    table = table.sort_values(["system", "mean"])
    # Gaps between systems leave room for a small system's name.
    x = np.arange(len(table)) + pd.factorize(table["system"])[0] * 0.06 * len(table)
    beyond = standardised(*table[["seen", "mean", "reach"]].to_numpy().T)
    kinds: dict[str, tuple[np.ndarray, str, Any]] = {
        "Within it": (abs(beyond) <= 1, INK, "o"),
        "Thinner": (beyond < -1, ORANGE, "v"),
        "Thicker": (beyond > 1, BLUE, "^"),
    }
    with canvas(ax, 2.8) as page:
        axes, size = page.axes, float(np.clip(1200 / len(table), 3, 16))
        low, high = table["mean"] - table["reach"], table["mean"] + table["reach"]
        lw = 0.55 * 72 * page.size[0] / len(table)
        handles: dict[str, Any] = {
            "Controls, 5th to 95th centile": axes.vlines(x, low, high, _INNER_BAND, lw=lw)
        }
        for name, (rows, colour, symbol) in kinds.items():
            y = table["seen"][rows]
            handles[name] = axes.scatter(x[rows], y, size, colour, marker=symbol, lw=0, zorder=3)
        middles = pd.Series(x).groupby(table["system"].to_numpy()).mean()
        slant: Any = {"rotation": 40, "ha": "right"} if page.size[0] < 5 else {}
        axes.set_xticks(middles, [name.replace(" ", "\n") for name in middles.index], **slant)
        axes.tick_params(axis="x", length=0)
        axes.set_ylabel("Thickness (mm)")
        page.legend(handles)
    return page.figure


def latest_scan(scores: Scores) -> int:
    """The position of the latest scan that has gaps."""
    if np.isnan(scores.ages).all():
        raise InputError("Comparing a person with controls needs their age. Give it.")
    ages = np.where(scores.status == OK, scores.ages, np.nan)
    if np.isnan(ages).all():
        reason = scores.status[scores.status != OK][-1]
        raise InputError(f"This person cannot be compared with controls: {reason}.")
    return int(np.argsort(np.nan_to_num(ages, nan=-1), kind="stable")[-1])


def score_person(
    model: BrainAgeModel,
    cohort: Cohort,
    participant: str | None,
    controls: Label | None,
    folds: FoldsLike | None,
) -> Scores:
    cohort, label = checked_inputs(model, cohort, controls, of_one_person=True)
    ids = cohort.participants["participant_id"].unique()
    if participant is None and len(ids) > 1:
        raise InputError(f"This plot is of one person. Give participant, one of {some(ids)}.")
    person = cohort if participant is None else _one_person(cohort, str(participant))
    return score_among(model, person, cohort, folds, label)


def _one_person(cohort: Cohort, participant: str) -> Cohort:
    """The person's scans, with those of theirs that were excluded."""
    ids, left_out = cohort.participants["participant_id"], cohort.excluded_participants
    known = {*ids, *left_out["participant_id"]}
    spellings = (participant, person_of(participant), f"sub-{participant}")
    if (name := next((each for each in spellings if each in known), None)) is None:
        raise InputError(
            f"No participant has the id {participant!r}. The ids are {some(ids.unique())}."
        )
    excluded = cohort.excluded[(left_out["participant_id"] == name).to_numpy()]
    if not (ids == name).any():
        raise InputError(f"No scan of {name} can be scored: {some(excluded['reason'].unique())}")
    person = cohort.subset(ids == name)
    if "session" in person.participants:  # It tells the latest scan where ages are equal.
        order = np.argsort([visit_order(each) for each in person.participants["session"]])
        person = person.with_parts(person.thickness.iloc[order])
    person.excluded = excluded
    return person
