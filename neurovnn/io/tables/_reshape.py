"""From any layout to one row per scan and one column per region.

A value's hemisphere, region and measure may each stand in its column's title or in a cell of its
row. Those in cells are moved into the titles, where the grammar of names reads them.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.atlas import Atlas, count_regions, match_regions, words_of
from neurovnn.cohort import (
    ID_ROLES,
    as_label,
    as_millimetres,
    clean,
    name_key,
    other_measure,
    role_candidates,
)
from neurovnn.exceptions import InputError
from neurovnn.io.tables._rows import Row
from neurovnn.io.tables._table import LABEL_COLUMNS, Table
from neurovnn.io.tables._titles import is_value_title, measure_in, side_in_cell

_MANY = 10
_SIDE_TITLE = re.compile(r"hemi.*|side|brainside|laterality|lr|h")
_MEASURE_TITLE = re.compile(r"(measure|metric|variable|stat|statistic|feature)s?(name|type)?|meas")
_ATLAS_TITLE = re.compile(r"(atlas|parc|parcellation|annot)(name)?")
_INSTANCE = re.compile(r"(.*?)[\W_]+instance[\W_]*(\d+)\W*", re.IGNORECASE)


@dataclass
class _Cells:
    """A table in memory, as text of shape (n_rows, n_columns)."""

    header: list[str]
    values: np.ndarray
    lines: np.ndarray

    def distinct(self, at: int) -> list[str]:
        return pd.unique(self.values[:, at]).tolist()

    def groups(self, columns: Sequence[int]) -> np.ndarray:
        """A number for each row, from 0, shared by those that agree in these columns."""
        codes = np.zeros(len(self.values), dtype=np.int64)
        for at in columns:
            codes = _crossed(codes, pd.factorize(self.values[:, at])[0])
        return codes

    def rows(self, chosen: np.ndarray) -> "_Cells":
        return _Cells(self.header, self.values[chosen], self.lines[chosen])

    def titled(self, title: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(self.header) if title.fullmatch(name_key(name))]


def _crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def widen(
    table: Table, own: Atlas | None, columns: Mapping[str, str], side: str | None
) -> list[Table]:
    """The table with a row per scan, once for each atlas that a column of it names.

    `side` is the hemisphere that the table states as a whole, if any.
    """
    is_tall = count_regions(table.header, own, "lh") < min(_MANY, len(own or range(99)) // 2)
    keys = list(map(name_key, table.header))
    has_labels = any(
        title.fullmatch(key) for key in keys for title in (_SIDE_TITLE, _MEASURE_TITLE)
    )
    if not (is_tall or has_labels or (side is None and _lack_sides(table.header, own))):
        return [_by_visit(table, own)]
    rows = list(table.rows)
    table = replace(table, rows=iter(rows))
    cells = _in_memory(table, rows)
    region_at = _region_column(cells, own) if is_tall else None
    parts = [cells]
    for at in cells.titled(_ATLAS_TITLE)[:1] if region_at is not None else ():
        parts = [cells.rows(cells.values[:, at] == name) for name in cells.distinct(at)]
    tables = [_widened(table, part, region_at, own, columns, side) for part in parts]
    if tables[0] is not table and (misfit := next(filter(None, _misfits(table, rows)), None)):
        raise InputError(f"{table.source}: {misfit}. Give each row the same length.")
    return tables


def _misfits(table: Table, rows: list[Row]) -> Iterator[str | None]:
    return (table.misfit(row) for row in rows if len(row.cells) > 1)


def _in_memory(table: Table, rows: list[Row]) -> _Cells:
    rows = [row for row in rows if len(row.cells) > 1] or rows  # A lone cell is a footnote.
    width = len(table.header)
    values = np.array([table.padded(row)[:width] for row in rows], dtype=object)
    for at in range(width):
        codes, texts = pd.factorize(values[:, at])
        values[:, at] = np.array([text.strip() for text in texts], dtype=object)[codes]
    return _Cells(table.header, values, np.array([row.line for row in rows]))


def _lack_sides(names: Sequence[str], own: Atlas | None) -> bool:
    return count_regions(names, own, "lh") > 2 * count_regions(names, own)


def _region_column(cells: _Cells, own: Atlas | None) -> int | None:
    counts = [
        count_regions(
            [name for name in cells.distinct(at)[:20_000] if _has_letter(name)], own, "lh"
        )
        for at in range(min(len(cells.header), LABEL_COLUMNS))
    ]
    return int(np.argmax(counts)) if max(counts) > 1 else None


def _has_letter(text: str) -> bool:
    return text.lower() != text.upper()


def _widened(
    table: Table,
    cells: _Cells,
    region_at: int | None,
    own: Atlas | None,
    columns: Mapping[str, str],
    side: str | None,
) -> Table:
    if region_at is not None:
        cells = _with_header_as_row(cells, region_at)
    names = cells.header if region_at is None else cells.distinct(region_at)
    roles = role_candidates(cells.header, columns)
    with_role = {at for positions in roles.values() for at in positions}
    is_bare = _lack_sides(names, own)
    side_at = _side_column(cells, may_be_untitled=is_bare and side is None)
    measure_ats = [at for at in _measure_columns(cells) if at not in {*with_role, region_at}]
    labels = [at for at in (side_at, region_at, *measure_ats) if at is not None]
    if region_at is None and not measure_ats and not (is_bare and side_at is not None):
        return table

    sides = np.full(len(cells.values), "", dtype=object)
    if is_bare and side_at is not None:
        prefixes = {text: f"{side_in_cell(text) or 'no'}_" for text in cells.distinct(side_at)}
        sides = np.array([prefixes[text] for text in cells.values[:, side_at]], dtype=object)
    free = [at for at in range(len(cells.header)) if at not in labels]
    if region_at is None:
        value_ats = sorted(match_regions(tuple(cells.header), own, "lh").regional)
        if not value_ats:
            return table
        titles = dict.fromkeys(value_ats[:1], "")
    else:
        sides += cells.values[:, region_at]
        is_once = cells.groups(labels).max() + 1 == len(cells.values)
        unclaimed = [at for at in free if at not in with_role]
        titles = _value_titles(cells, unclaimed, is_once=is_once and not measure_ats)
        if not titles and is_once and not measure_ats:
            return _transposed(table, cells, region_at, sides, free)
        value_ats = list(titles)
    chosen, value_at, says_thickness = _thickness_in(table.source, cells, measure_ats, titles)
    cells, sides = cells.rows(chosen), sides[chosen]
    tags, tag_names = pd.factorize(sides)
    others = sorted(set(free) - set(value_ats))
    scans = _scan_of_rows(table.source, cells, tags, others, roles, is_tall=region_at is not None)

    taken = value_ats if region_at is None else [value_at]
    wide = np.full((scans.max() + 1, len(tag_names), len(taken)), "", dtype=object)
    wide[scans, tags] = cells.values[:, taken]
    wide = wide.reshape(len(wide), -1)
    ends = [cells.header[at] if region_at is None else "" for at in taken]
    header = [clean(tag + end) for tag in tag_names for end in ends]
    kept = np.ones(len(header), dtype=bool)
    if not match_regions(tuple(header), own, side).matches:  # Schaefer's hemispheres differ.
        kept = np.array([region_at is not None or any(map(as_label, cell)) for cell in wide.T])
    if says_thickness and region_at is not None:  # Its other rows, such as nuclei, have none.
        regional = match_regions(tuple(header), own, side).regional
        kept &= np.array([at in regional or not regional for at in range(len(header))])
    shared = _per_scan(table.source, cells, scans, others, roles)
    header = [cells.header[at] for at in shared] + np.array(header, dtype=object)[kept].tolist()
    body = np.column_stack([*shared.values(), wide[:, kept]]).tolist()
    lines = cells.lines[np.unique(scans, return_index=True)[1]].tolist()
    return replace(table, header=header, rows=map(Row, lines, body), says_thickness=says_thickness)


def _with_header_as_row(cells: _Cells, region_at: int) -> _Cells:
    """A list of regions and values may have no header, so that its first line was taken for one."""
    if not any(re.fullmatch(r"\d+[.,]\d+", name) for name in cells.header):
        return cells
    if not _has_letter(cells.header[region_at]) or len(cells.header) > 4:
        return cells
    values = np.vstack([np.array(cells.header, dtype=object), cells.values])
    return _Cells([""] * len(cells.header), values, np.r_[cells.lines[0] - 1, cells.lines])


def _side_column(cells: _Cells, *, may_be_untitled: bool) -> int | None:
    for at in cells.titled(_SIDE_TITLE):
        if any(map(side_in_cell, cells.distinct(at))):
            return at
    for at, name in enumerate(cells.header if may_be_untitled else ()):
        if side_in_cell(cells.values[0, at]) and "hand" not in name.casefold():
            sides = list(map(side_in_cell, cells.values[:, at]))
            if all(sides) and abs(2 * sides.count("lh") - len(sides)) <= len(sides) / 10:
                return at
    return None


def _measure_columns(cells: _Cells) -> list[int]:
    """Columns whose cells say what each row's values are."""
    titled = cells.titled(_MEASURE_TITLE)
    return [
        at
        for at in sorted({*titled, *range(min(len(cells.header), LABEL_COLUMNS))})
        if any(
            is_value_title(text) and (at in titled or re.search("thi?c?k", text, re.IGNORECASE))
            for text in cells.distinct(at)[:100]
            if _has_letter(text)
        )
    ]


def _value_titles(cells: _Cells, free: list[int], *, is_once: bool) -> dict[int, str]:
    """The columns of values beside a column of regions; none if each is a scan instead."""
    header = cells.header
    like_mm = [at for at in free if _is_like_thickness(cells.values[:200, at])]
    plain = [at for at in free if header[at] and is_value_title(header[at])]
    unexplained = [at for at in like_mm if at not in plain]
    if is_once and not any(measure_in(header[at]) == "thickness" for at in plain):
        is_numbered = any(re.search(r"\d", header[at]) and header[at] != "0" for at in unexplained)
        is_export = re.match(r"[lr]h\.", header[0]) is not None and not plain
        if len(unexplained) > 1 or is_numbered or is_export:
            return {}
    named = [at for at in free if at in plain or (at in like_mm and measure_in(header[at]))]
    named = [at for at in named if not _is_text(cells.values[:200, at])]
    if not named:  # An unknown title will do, if no other column could be meant.
        numbers = [at for at in free if not _is_text(cells.values[:200, at])]
        only = like_mm or (numbers if not is_once else [])
        return {only[0]: ""} if len(only) == 1 else {}
    return {at: header[at] for at in named}


def _is_like_thickness(texts: np.ndarray) -> bool:
    values = as_millimetres(texts.tolist())[0]
    values = values[np.isfinite(values)]
    return len(set(values)) > 2 and bool((values % 1).any() and 0.8 <= np.median(values) <= 5)


def _is_text(texts: np.ndarray) -> bool:
    return len(as_millimetres(texts.tolist())[1]) > len(texts) / 2


def _thickness_in(
    source: str, cells: _Cells, measure_ats: list[int], titles: Mapping[int, str]
) -> tuple[np.ndarray, int, bool]:
    """The rows and the column that hold thickness, and whether the table says so."""
    kinds = cells.groups(measure_ats)
    labels = {
        (kind, at): " ".join([*cells.values[first, measure_ats], title]).strip()
        for kind, first in enumerate(np.unique(kinds, return_index=True)[1])
        for at, title in titles.items()
    }
    ranks = {
        key: (measure is None, not is_value_title(label), "pbt" in label.casefold())
        for key, label in labels.items()
        if (measure := measure_in(label)) == "thickness" or (not measure and is_value_title(label))
    }
    if not ranks and (measures := set(filter(None, map(measure_in, labels.values())))):
        raise InputError(other_measure(source, " and ".join(sorted(measures))))
    best = [key for key, rank in ranks.items() if rank == min(ranks.values())]
    # A kind may be spelt in two ways, where files were stacked.
    if len({(at, *words_of(labels[kind, at])) for kind, at in best}) != 1:
        options = [labels[key] for key in best] or filter(None, cells.header)
        raise InputError(
            f"{source}: it is not clear which of {some(options)} is the thickness. "
            "Keep one column of values, and name it thickness."
        )
    return np.isin(kinds, [kind for kind, _ in best]), best[0][1], not ranks[best[0]][0]


def _scan_of_rows(
    source: str,
    cells: _Cells,
    tags: np.ndarray,
    others: list[int],
    roles: Mapping[str, Sequence[int]],
    *,
    is_tall: bool,
) -> np.ndarray:
    """Number each row's scan. A scan that is given twice gets two numbers, to be compared later."""
    n_rows, n_tags = len(tags), tags.max() + 1
    if n_tags == 1:
        return np.arange(n_rows)
    named = [at for role in (*ID_ROLES, "session") for at in roles.get(role, ()) if at in others]
    # A column named id may number the rows or the regions.
    key = [at for at in named if not is_tall or _is_about_scans(cells.groups([at]), tags)]
    scans = cells.groups(key)
    for at in others:
        if _crossed(scans, tags).max() + 1 == n_rows:
            break
        finer = _crossed(scans, cells.groups([at]))
        if (finer.max() + 1) * n_tags <= 1.5 * n_rows:
            scans = finer
    repeats = pd.Series(tags).groupby(_crossed(scans, tags)).cumcount().to_numpy()
    if repeats.any() and not key and not scans.any():
        raise InputError(
            f"{source} has several rows for each scan, but no column says whose they are. "
            "Add one, or name it with --column participant_id=NAME."
        )
    return _crossed(scans, repeats)


def _is_about_scans(codes: np.ndarray, tags: np.ndarray) -> bool:
    follows_region = codes.max() > 0 and _crossed(codes, tags).max() == tags.max()
    return not follows_region and 5 * codes.max() < len(codes)


def _per_scan(
    source: str,
    cells: _Cells,
    scans: np.ndarray,
    others: list[int],
    roles: Mapping[str, Sequence[int]],
) -> dict[int, np.ndarray]:
    """The columns that have one value for each scan, though some of its rows may leave it out."""
    shared = {}
    for at in others:
        column = cells.values[:, at]
        is_given = ~pd.Series(column).isin([t for t in cells.distinct(at) if not as_label(t)])
        given = np.flatnonzero(is_given)
        values = np.full(scans.max() + 1, "", dtype=object)
        values[scans[given]] = column[given]
        clashes = given[values[scans[given]] != column[given]]
        if not len(clashes):
            shared[at] = values
        elif any(at == ats[0] for role, ats in roles.items() if role not in ID_ROLES):
            row = clashes[0]
            raise InputError(
                f"{source}, line {cells.lines[row]}: {cells.header[at]} is {column[row]}, but "
                f"{values[scans[row]]} in another row of that scan. Make them agree; or, if these "
                "are two scans, add a session column."
            )
    return shared


def _transposed(
    table: Table, cells: _Cells, region_at: int, names: np.ndarray, scans: list[int]
) -> Table:
    """Turn a table that has a column per scan. Its lines are then numbered by column."""
    filled = (cells.values[:, scans] != "").any(axis=1) | (names != "")
    header = [cells.header[region_at], *map(clean, names[filled])]
    if not re.match(r"[lr]h\.", header[0]):
        header[0] = header[0] if role_candidates(header[:1], {}) else "scan"
    rows = (
        Row(at + 1, [cells.header[at], *cells.values[filled, at]])
        for at in scans
        if any(cells.values[:, at]) and (at > region_at or _is_like_thickness(cells.values[:, at]))
    )
    return replace(table, header=header, rows=rows)


def _by_visit(table: Table, own: Atlas | None) -> Table:
    """Give each of UK Biobank's instances, which stand side by side, a row of its own."""
    parts = {at: part for at, n in enumerate(table.header) if (part := _INSTANCE.fullmatch(n))}
    regional = match_regions(tuple(table.header), own).regional & parts.keys() if parts else set()
    visits = sorted({parts[at][2] for at in regional})
    if len(visits) < 2:
        return table
    common = [at for at in range(len(table.header)) if at not in parts]
    places = {(part[1], part[2]): at for at, part in parts.items()}
    names = list(dict.fromkeys(name for name, visit in places if visit in visits))

    def rows() -> Iterator[Row]:
        for row in table.rows:
            if misfit := table.misfit(row):
                raise InputError(f"{table.source}: {misfit}. Give each row the same length.")
            cells = table.padded(row)
            for visit in visits:
                ats = [places.get((name, visit)) for name in names]
                if any(at in regional and as_label(cells[at]) for at in ats if at is not None):
                    own_cells = ["" if at is None else cells[at] for at in ats]
                    yield Row(row.line, [*(cells[at] for at in common), visit, *own_cells])

    header = [*(table.header[at] for at in common), "session", *names]
    return replace(table, header=header, rows=rows())
