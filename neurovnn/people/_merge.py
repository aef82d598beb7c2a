"""One value per scan from all the rows that are about it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.people._sheet import Sheet

Conflicts = dict[object, list[int]]
"""For each column, the scans whose sources disagree."""

_AGES_AGREE_WITHIN = 0.051


def merge(sheets: Sequence[Sheet], n_scans: int, conflicts: Conflicts) -> pd.DataFrame:
    """The sheets' facts by scan. What is said of a visit outranks what is said of the person."""
    index, sheets = pd.RangeIndex(n_scans), [sheet for sheet in sheets if sheet.facts.shape[1]]
    n_sources = Counter(name for sheet in sheets for name in sheet.facts)
    blocks, disputed = [], defaultdict[object, tuple[list, list]](lambda: ([], []))
    for sheet in sheets:
        is_once = len(np.unique(sheet.scans)) == len(sheet.scans)
        is_own = np.array([is_once and n_sources[name] == 1 for name in sheet.facts])
        if is_own.any():  # In blocks, because a biobank has thousands of columns.
            own = sheet.facts.iloc[sheet.rows, is_own].set_axis(sheet.scans).reindex(index)
            blocks.append(own if sheet.table.kind == "frame" else _narrowed(own))
        for name in sheet.facts.columns[~is_own]:
            for tier, pairs in zip(
                disputed[name], (sheet.is_of_visit, ~sheet.is_of_visit), strict=True
            ):
                tier.append(sheet.by_scan(sheet.facts[name], pairs))
    settled = {name: first_known(each, n_scans, name, conflicts) for name, each in disputed.items()}
    return pd.concat([_narrowed(pd.DataFrame(settled, index)), *blocks], axis=1)[list(n_sources)]


def first_known(
    tiers: Sequence[Sequence[pd.Series]], n_scans: int, name: object, conflicts: Conflicts
) -> pd.Series:
    """Each scan's value in the first tier that has one; NaN where that tier's sources disagree."""
    found: list[pd.Series] = []
    for tier in tiers:
        if parts := [part for each in tier if len(part := each.dropna())]:
            found.append(_agreed(pd.concat(parts), name))
    if not found:
        return pd.Series(np.nan, range(n_scans))
    values = pd.concat(found)
    values = values[~values.index.duplicated()]
    conflicts.setdefault(name, []).extend(values.index[values.isna()])
    return values.reindex(range(n_scans))


def _agreed(values: pd.Series, name: object) -> pd.Series:
    if values.index.is_unique:
        return values
    groups = values.groupby(level=0)
    if values.dtype.kind == "f":
        slack = _AGES_AGREE_WITHIN if name == "age" else 1e-5 * groups.max().abs()
        return groups.first().mask(groups.max() - groups.min() > slack)
    return groups.first().mask(values.astype(str).str.casefold().groupby(level=0).nunique() > 1)


def _narrowed(table: pd.DataFrame) -> pd.DataFrame:
    """The table with whole numbers as integers."""
    is_float = (table.dtypes == "float64").to_numpy(dtype=bool)
    values = table.loc[:, is_float].to_numpy(dtype=float)
    is_whole = ((np.abs(values) < 2**53) & (values == values.round())).all(axis=0)
    numbers = pd.DataFrame(values, table.index, table.columns[is_float])
    rest = [numbers.loc[:, ~is_whole], table.loc[:, ~is_float].infer_objects()]
    return pd.concat([numbers.loc[:, is_whole].astype("int64"), *rest], axis=1)


def note_conflicts(names: Sequence[str], conflicts: Conflicts, notices: Notices) -> None:
    columns = defaultdict(list)
    for name, positions in conflicts.items():
        for scan in positions:
            columns[scan].append(name)
    details = {names[scan]: (names[scan], columns[scan]) for scan in sorted(columns)}
    notices.add_about(details, _word_conflicts)


def _word_conflicts(scans: list[tuple[str, list[object]]]) -> str:
    columns = dict.fromkeys(column for _, own in scans for column in own)
    return (
        f"Conflicting values of {some(columns)} count as unknown for "
        f"{counted(len(scans), 'scan')}: {some(scan for scan, _ in scans)}."
    )
