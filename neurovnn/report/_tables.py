"""The statistics' tables as the page shows them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn.report._blocks import Table, by_scan, estimates, file_only, headed, listed
from neurovnn.stats import MARKERS, GroupComparison

CORRECTION_NAMES = {"bonferroni": "Bonferroni", "fdr": "FDR", "permutation": "max-statistic"}
# The prefix of each gap's tables.
GAPS = {"atrophy_gap": "atrophy_", "corrected_gap": ""}
_NARROWED = "common_ages_"
_BY_SCAN = ("scans", "regional_gaps", "regional_atrophy")


def leading(result: GroupComparison, name: str) -> pd.DataFrame:
    """One of the leading result's tables, with its markers in words."""
    table: pd.DataFrame = getattr(result.leading, name)
    return table.assign(marker=table["marker"].map(MARKERS)) if "marker" in table else table


def shown_as(result: GroupComparison, name: str, caption: str, shown: pd.DataFrame) -> Table:
    """A table of the leading result, saved under the name that `GroupComparison.save` gives it."""
    frame = getattr(result.leading, name)
    if frame is getattr(result, name):
        return Table(name, caption, frame, shown)
    narrowed = on_common_ages(result)
    which = narrowed[0] if len(narrowed) == 1 else f"{len(narrowed)} groups"
    return Table(_NARROWED + name, f"{caption} For {which}, on the common ages.", frame, shown)


def on_common_ages(result: GroupComparison) -> list[str]:
    samples = result.leading.samples
    return list(samples["group"][samples["basis"] == "common ages"])


def headed_table(result: GroupComparison, name: str, caption: str, **headings: str) -> list[Table]:
    """Nothing, if the table has no rows."""
    table = leading(result, name)
    return [shown_as(result, name, caption, headed(table, **headings))] if len(table) else []


def other_tables(result: GroupComparison, written: Sequence[str | None]) -> list[Table]:
    captions = {
        "adjusted": "Each person's adjusted markers, from which the ROC curves come",
        "regional_gaps": "Every scan's regional gaps",
        "regional_atrophy": "Every scan's atrophy map",
        "associations": "The corrected gap against each score, within groups",
        "matches": "The matched pairs",
    }
    tables = []
    for name, table in result.tables().items():
        if name not in written:
            plain = name.removeprefix(_NARROWED)
            caption = captions.get(plain, plain.replace("_", " ").capitalize())
            caption += ", on the common ages" * (plain != name)
            caption += ", over all ages" * (_NARROWED + name in result.tables())
            frame = by_scan(table) if name in _BY_SCAN else table
            tables.append(file_only(name, f"{caption}.", frame))
    return tables


def adjusted_for(result: GroupComparison) -> str:
    terms = list(result.adjusted_for)
    if result.age_squared and "age" in terms:
        terms.insert(terms.index("age") + 1, "age squared")
    return f", adjusted for {listed(terms)}" if terms else ""


def in_own_units(table: pd.DataFrame, column: str, lower: str) -> list[str]:
    """Estimates with their intervals, in mm for thickness and otherwise in years."""
    years, mm = (estimates(table, column, lower, digits) for digits in (2, 3))
    is_thickness = (table["marker"] == MARKERS["mean_thickness"]).to_numpy()
    return np.where(is_thickness, np.char.add(mm, " mm"), np.char.add(years, " years")).tolist()


def marker_rows(markers: pd.DataFrame) -> pd.DataFrame:
    return headed(markers, group="Group", marker="Marker").assign(
        **{
            "Difference (95 % CI)": in_own_units(markers, "difference", "difference_lower"),
            "d (95 % CI)": estimates(markers, "d", "d_lower"),
            "AUC (95 % CI)": estimates(markers, "auc", "auc_lower"),
        }
    )
