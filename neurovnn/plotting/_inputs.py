"""Checking what the plots are given."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from neurovnn._messages import check_choice, some
from neurovnn.brainage import ATROPHY, MARKERS, known_gaps
from neurovnn.cohort import Label, evident_control_label, find_control_label
from neurovnn.exceptions import InputError
from neurovnn.plotting._colours import Looks, group_looks
from neurovnn.stats import EVERYONE, UNKNOWN, GroupComparison, groups_of

Scans: TypeAlias = pd.DataFrame | GroupComparison


def included_scans(comparison: GroupComparison) -> pd.DataFrame:
    """The scans that are in the statistics, with their `group` as text."""
    scans = comparison.scans
    return _with_groups(scans[~scans.index.to_flat_index().isin(comparison.excluded["scan"])])


def _with_groups(scans: pd.DataFrame) -> pd.DataFrame:
    # An index that is named as a column would make grouping by that column ambiguous.
    scans = scans.set_axis(scans.index.to_flat_index().rename(None))
    return scans.assign(group=groups_of(scans, UNKNOWN))


def scans_and_looks(
    scans: Scans, controls: Label | None, columns: Sequence[str]
) -> tuple[pd.DataFrame, Looks]:
    """The rows that have all of `columns`, and how each group is drawn."""
    if isinstance(scans, GroupComparison):
        return having(included_scans(scans), columns), looks_of(scans)
    table, groups = _with_groups(having(scans, columns)), in_order(groups_of(scans, UNKNOWN))
    label = (
        evident_control_label(scans) if controls is None else find_control_label(scans, controls)
    )
    return table, group_looks(groups, label or EVERYONE)


def looks_of(comparison: GroupComparison) -> Looks:
    groups = in_order(included_scans(comparison)["group"])
    return group_looks(groups, comparison.controls or EVERYONE)


def in_order(names: Iterable[str]) -> list[str]:
    """Each name once, with site2 before site10."""
    return sorted(set(names), key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))


def having(table: object, columns: Sequence[str], source: str = "predict") -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"This plot needs the table from {source}; got {type(table).__name__}.")
    if absent := [name for name in columns if name not in table]:
        raise InputError(f"The table lacks the columns {some(absent)}. Give the one from {source}.")
    if (known := table.dropna(subset=list(columns))).empty:
        remedy = " Refit the model with atrophy=True." * (ATROPHY in columns)
        raise InputError(f"No row has {' and '.join(columns)}, so nothing can be drawn.{remedy}")
    return known


def gap_labels(gap: str | Sequence[str]) -> dict[str, str]:
    """The label of each chosen gap's axis."""
    labels = {name: f"{MARKERS[name].label} ({MARKERS[name].unit})" for name in known_gaps()}
    labels["gap"] = "Uncorrected gap (years)"
    return {each: labels[each] for each in chosen("gap", gap, labels)}


def chosen(name: str, given: Label | Sequence[Label], choices: Collection[str]) -> list[str]:
    """One choice or several, but not none."""
    wanted = [str(each) for each in np.ravel(np.array(given, dtype=object))]
    for each in wanted or [""]:
        check_choice(name, each, choices)
    return wanted


def table_of(
    comparison: object,
    name: str,
    groups: Label | Sequence[Label] | None = None,
    marker: str | None = None,
) -> pd.DataFrame:
    """One of the result's tables, for these groups or for all."""
    if not isinstance(comparison, GroupComparison):
        raise InputError(
            f"This plot needs the result of compare_groups; got {type(comparison).__name__}."
        )
    table: pd.DataFrame = getattr(comparison, name)
    if marker is not None:
        table = table[table["marker"] == marker]
    if table.empty:
        remedy = " It needs a model fitted with atrophy=True." * (marker == ATROPHY)
        what = f"{name} table" + f" of {marker}" * bool(marker)
        raise InputError(f"This comparison has no {what}, so nothing can be drawn.{remedy}")
    if groups is None:
        return table
    return table[table["group"].isin(chosen("A group", groups, table["group"].unique()))]
