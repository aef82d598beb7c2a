"""One value per scan from all the rows that are about it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.people._labels import SEXES
from neurovnn.people._reading import STATED
from neurovnn.people._sheet import Sheet
from neurovnn.people._words import rank

Conflicts = dict[object, list[int]]
"""For each column, the scans whose sources disagree."""

_AGES_AGREE_WITHIN = 0.051


def prefer_better_name(role: str, sheets: Sequence[Sheet]) -> None:
    """Where tables give a scan's role under different names, the better name has it."""
    choices = {sheet: each for sheet in sheets for each in sheet.choices if each.role == role}
    ranks = {s: 0 if c.reason == STATED else rank(role, c.column) or 99 for s, c in choices.items()}
    if len(set(ranks.values())) < 2:
        return
    known = (pd.Series(ranks[sheet], sheet.facts[role].dropna().index) for sheet in choices)
    best = pd.concat(known).groupby(level=0).min()
    for sheet, choice in choices.items():
        if (is_outranked := best.reindex(sheet.scans).to_numpy() < ranks[sheet]).any():
            labels, name = sheet.facts[role], choice.column
            own = {
                f"{role}_other" if name == role else name: labels,
                role: labels.mask(is_outranked),
            }
            sheet.facts = sheet.facts.assign(**own)
            if is_outranked.all():
                sheet.choices.remove(choice)


def keep_one_coding_of_sex(sources: Sequence[Sequence[Sheet]], notices: Notices) -> None:
    """Codes stay only if they are all that is known of sex, and only one table's, if it has all."""
    sexes = {
        sheet: sheet.facts["sex"].dropna()
        for sheets in sources
        for sheet in sheets
        if "sex" in sheet.facts
    }
    labels = {label for own in sexes.values() for label in own.unique()}
    if not (codes := sorted(labels - set(SEXES))):
        return
    n_known = sum(len({at for s in own if s in sexes for at in sexes[s].index}) for own in sources)
    whole = [s for s, own in sexes.items() if own.index.nunique() == n_known and own.nunique() < 3]
    if whole and labels.isdisjoint(SEXES):
        del sexes[whole[0]]
    else:
        tables = some(sheet.source for sheet, own in sexes.items() if own.isin(codes).any())
        notices.add(
            f"{tables}: the codes {some(codes)} for sex count as unknown, because sex is written "
            f"in more than one way. Say what they mean with --recode sex:{codes[0]}=female or male."
        )
    for sheet in sexes:
        own = sheet.facts["sex"]
        sheet.facts = sheet.facts.assign(sex=own.mask(own.isin(codes)))


def merge(sheets: Sequence[Sheet], n_scans: int, conflicts: Conflicts) -> pd.DataFrame:
    """The sheets' facts by scan. What is said of a visit outranks what is said of the person."""
    index, n_sources = pd.RangeIndex(n_scans), Counter(name for s in sheets for name in s.facts)
    blocks, disputed = [], defaultdict[object, tuple[list, list]](lambda: ([], []))
    for sheet in sheets:
        facts = sheet.facts
        is_own = np.array([n_sources[name] == 1 for name in facts], bool) & facts.index.is_unique
        if is_own.any():  # In blocks, because a biobank has thousands of columns.
            own = facts.loc[:, is_own].reindex(index)
            blocks.append(own if sheet.table.kind == "frame" else _narrowed(own))
        for name in facts.columns[~is_own]:
            disputed[name][0].append(facts[name][sheet.is_of_visit])
            disputed[name][1].append(facts[name][~sheet.is_of_visit])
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
