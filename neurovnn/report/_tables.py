"""The statistics' tables as the page shows them."""

import pandas as pd

from neurovnn.brainage import MARKERS
from neurovnn.report._blocks import estimates, headed, listed, p_value
from neurovnn.stats import GroupComparison, covariates_in_words, group_in_words


def adjusted_for(result: GroupComparison) -> str:
    terms = covariates_in_words(result)
    return f", adjusted for {listed(terms)}" if terms else ""


def named(result: GroupComparison, table: pd.DataFrame) -> pd.DataFrame:
    """With its groups in words."""
    columns = table.filter(["group", "reference"])
    return table.assign(**columns.map(lambda group: group_in_words(result, group)))


def in_own_units(table: pd.DataFrame, column: str, lower: str) -> list[str]:
    """Estimates with their intervals, each in its marker's unit."""
    markers = [MARKERS[name] for name in table["marker"]]
    texts = {each.digits: estimates(table, column, lower, each.digits) for each in markers}
    return [f"{texts[each.digits][row]} {each.unit}" for row, each in enumerate(markers)]


def marker_rows(result: GroupComparison, groups: list[str]) -> pd.DataFrame:
    markers = named(result, result.markers[result.markers["group"].isin(groups)])
    shown = headed(markers, "group marker")
    shown["Difference (95 % CI)"] = in_own_units(markers, "difference", "difference_lower")
    shown["d (95 % CI)"] = estimates(markers, "d", "d_lower")
    shown["AUC (95 % CI)"] = estimates(markers, "auc", "auc_lower")
    shown["Holm p" if len(result.samples) > 1 else "p"] = list(map(p_value, markers["p_corrected"]))
    if markers["p_permutation"].notna().any():
        shown["Permutation p"] = list(map(p_value, markers["p_permutation"]))
    return shown
