"""Which columns of a long table hold the region, the hemisphere, the measure and the value."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.atlas import Atlas, count_regions, words_of
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io.tables._header import LABEL_COLUMNS
from neurovnn.io.tables._table import Table
from neurovnn.io.tables._titles import is_value_title, measure_in, side_in_cell
from neurovnn.people import as_millimetres, name_key

_SIDE_TITLE = re.compile(r"hemi.*|side|brainside|laterality|lr|h")
_MEASURE_TITLE = re.compile(r"(measure|metric|variable|stat|statistic|feature)s?(name|type)?|meas")


def groups(table: Table, columns: Sequence[int]) -> np.ndarray:
    """A number for each row, from 0, shared by those that agree in these columns."""
    codes = np.zeros(len(table.lines), dtype=np.int64)
    for at in columns:
        codes = crossed(codes, pd.factorize(table.cells[:, at])[0])
    return codes


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def has_label_columns(header: Sequence[str]) -> bool:
    keys = map(name_key, header)
    return any(_SIDE_TITLE.fullmatch(key) or _MEASURE_TITLE.fullmatch(key) for key in keys)


def region_column(table: Table, own: Atlas | None) -> int | None:
    columns = (table.distinct(at)[:20_000] for at in range(min(len(table.header), LABEL_COLUMNS)))
    counts = [count_regions(tuple(filter(_has_letter, names)), own, "lh") for names in columns]
    return int(np.argmax(counts)) if max(counts) > 1 else None


def _has_letter(text: str) -> bool:
    return text.lower() != text.upper()


def side_column(table: Table, *, may_be_untitled: bool) -> int | None:
    for at in table.titled(_SIDE_TITLE):
        if any(map(side_in_cell, table.distinct(at))):
            return at
    for at, name in enumerate(table.header if may_be_untitled else ()):
        if side_in_cell(table.cells[0, at]) and "hand" not in name.casefold():
            sides = list(map(side_in_cell, table.cells[:, at]))
            if all(sides) and abs(2 * sides.count("lh") - len(sides)) <= len(sides) / 10:
                return at
    return None


def measure_columns(table: Table) -> list[int]:
    """Columns whose cells say what each row's values are."""
    titled = table.titled(_MEASURE_TITLE)
    return [
        at
        for at in sorted({*titled, *range(min(len(table.header), LABEL_COLUMNS))})
        if any(
            is_value_title(text) and (at in titled or re.search("thi?c?k", text, re.IGNORECASE))
            for text in table.distinct(at)[:100]
            if _has_letter(text)
        )
    ]


def value_titles(table: Table, free: list[int], *, is_once: bool) -> dict[int, str]:
    """The columns of values beside a column of regions; none if each is a scan instead."""
    header = table.header
    like_mm = [at for at in free if is_like_thickness(table.cells[:200, at])]
    plain = [at for at in free if header[at] and is_value_title(header[at])]
    unexplained = [at for at in like_mm if at not in plain]
    if is_once and not any(measure_in(header[at]) == "thickness" for at in plain):
        is_numbered = any(re.search(r"\d", header[at]) and header[at] != "0" for at in unexplained)
        is_export = re.match(r"[lr]h\.", header[0]) is not None and not plain
        if len(unexplained) > 1 or is_numbered or is_export:
            return {}
    numbers = [at for at in free if not _is_text(table.cells[:200, at])]
    named = [at for at in numbers if at in plain or (at in like_mm and measure_in(header[at]))]
    only = like_mm or ([] if is_once else numbers)
    if not named and len(only) == 1:  # An unknown title will do, if no other could be meant.
        return {only[0]: ""}
    return {at: header[at] for at in named}


def is_like_thickness(texts: np.ndarray) -> bool:
    values = as_millimetres(texts.tolist())[0]
    values = values[np.isfinite(values)]
    return len(set(values)) > 2 and bool((values % 1).any() and 0.8 <= np.median(values) <= 5)


def _is_text(texts: np.ndarray) -> bool:
    return len(as_millimetres(texts.tolist())[1]) > len(texts) / 2


def thickness_in(
    table: Table, measure_ats: list[int], titles: Mapping[int, str]
) -> tuple[np.ndarray, int, bool]:
    """The rows and the column that hold thickness, and whether the table says so."""
    kinds = groups(table, measure_ats)
    labels = {
        (kind, at): " ".join([*table.cells[first, measure_ats], title]).strip()
        for kind, first in enumerate(np.unique(kinds, return_index=True)[1])
        for at, title in titles.items()
    }
    ranks = {
        key: (measure is None, not is_value_title(label), "pbt" in label.casefold())
        for key, label in labels.items()
        if (measure := measure_in(label)) == "thickness" or (not measure and is_value_title(label))
    }
    if not ranks and (measures := set(filter(None, map(measure_in, labels.values())))):
        raise InputError(other_measure(table.source, " and ".join(sorted(measures))))
    best = [key for key, rank in ranks.items() if rank == min(ranks.values())]
    # A kind may be spelt in two ways, where files were stacked.
    if len({(at, *words_of(labels[kind, at])) for kind, at in best}) != 1:
        options = [labels[key] for key in best] or filter(None, table.header)
        raise InputError(
            f"{table.source}: it is not clear which of {some(options)} is the thickness. "
            "Keep one column of values, and name it thickness."
        )
    return np.isin(kinds, [kind for kind, _ in best]), best[0][1], not ranks[best[0]][0]
