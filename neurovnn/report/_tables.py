"""The statistics' tables as the page shows them."""

from collections.abc import Sequence

import pandas as pd

from neurovnn.brainage import MARKERS
from neurovnn.report._blocks import Table, estimates, file_only, headed, listed
from neurovnn.stats import COMMON, NARROWED, GroupComparison, by_scan, is_by_scan

CORRECTION_NAMES = {"bonferroni": "Bonferroni", "fdr": "FDR", "permutation": "max-statistic"}


def leading(result: GroupComparison, name: str) -> pd.DataFrame:
    table: pd.DataFrame = getattr(result.leading, name)
    return table


def shown_as(result: GroupComparison, name: str, caption: str, shown: pd.DataFrame) -> Table:
    """A table of the leading result, saved under the name that `GroupComparison.save` gives it."""
    frame = getattr(result.leading, name)
    if frame is getattr(result, name):
        return Table(name, caption, frame, shown)
    narrowed = on_common_ages(result)
    which = narrowed[0] if len(narrowed) == 1 else f"{len(narrowed)} groups"
    return Table(NARROWED + name, f"{caption} For {which}, on the common ages.", frame, shown)


def on_common_ages(result: GroupComparison) -> list[str]:
    samples = result.leading.samples
    return list(samples["group"][samples["basis"] == COMMON])


def headed_table(
    result: GroupComparison, name: str, caption: str, columns: str, **headings: str
) -> list[Table]:
    """Nothing, if the table has no rows."""
    table = leading(result, name)
    shown = [headed(table, columns, **headings)] if len(table) else []
    return [shown_as(result, name, caption, each) for each in shown]


def other_tables(result: GroupComparison, written: Sequence[str | None]) -> list[Table]:
    captions = {
        "adjusted": "Each person's adjusted markers, from which the ROC curves come",
        "regional_gaps": "Every scan's regional gaps",
        "regional_atrophy": "Every scan's atrophy map",
        "matches": "The matched pairs",
    }
    tables = []
    for name, table in result.tables().items():
        if name not in written:
            plain = name.removeprefix(NARROWED)
            caption = captions.get(plain, plain.replace("_", " ").capitalize())
            caption += ", on the common ages" * (plain != name)
            caption += ", over all ages" * (NARROWED + name in result.tables())
            frame = by_scan(table) if is_by_scan(name) else table
            tables.append(file_only(name, f"{caption}.", frame))
    return tables


def adjusted_for(result: GroupComparison) -> str:
    terms = list(result.adjusted_for)
    if result.age_squared and "age" in terms:
        terms.insert(terms.index("age") + 1, "age squared")
    return f", adjusted for {listed(terms)}" if terms else ""


def in_own_units(table: pd.DataFrame, column: str, lower: str) -> list[str]:
    """Estimates with their intervals, each in its marker's unit."""
    markers = [MARKERS[name] for name in table["marker"]]
    texts = {each.digits: estimates(table, column, lower, each.digits) for each in markers}
    return [f"{texts[each.digits][row]} {each.unit}" for row, each in enumerate(markers)]


def marker_rows(markers: pd.DataFrame) -> pd.DataFrame:
    shown = headed(markers, "group marker")
    shown["Difference (95 % CI)"] = in_own_units(markers, "difference", "difference_lower")
    shown["d (95 % CI)"] = estimates(markers, "d", "d_lower")
    shown["AUC (95 % CI)"] = estimates(markers, "auc", "auc_lower")
    return shown
