"""From any layout to one row per scan and one column per region.

A value's hemisphere, region and measure may each stand in its column's title or in a cell of its
row. Those in cells are moved into the titles, where the grammar of names reads them.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from neurovnn.atlas import Atlas, count_regions, match_regions
from neurovnn.exceptions import InputError
from neurovnn.io.tables import _layout
from neurovnn.io.tables._header import MANY
from neurovnn.io.tables._layout import crossed, groups
from neurovnn.io.tables._table import GAP, Table
from neurovnn.io.tables._titles import side_in_cell
from neurovnn.people import ID_ROLES, as_label, clean, propose

_INSTANCE = re.compile(r"(.*?)[\W_]+instance[\W_]*(\d+)\W*", re.IGNORECASE)
_Roles = Mapping[str, Sequence[int]]
_ATLAS_TITLE = re.compile(r"(atlas|parc|parcellation|annot)(name)?")


def widen(
    table: Table, own: Atlas | None, columns: Mapping[str, str], side: str | None
) -> list[Table]:
    """The table with a row per scan, once for each atlas that a column of it names.

    `side` is the hemisphere that the table states as a whole, if any.
    """
    is_tall = count_regions(table.header, own, "lh") < min(MANY, len(own or range(99)) // 2)
    has_labels = _layout.has_label_columns(table.header)
    if not (is_tall or has_labels or (side is None and _lack_sides(table.header, own))):
        return [_by_visit(table, own)]
    body = table.without_footnotes()
    region_at = _layout.region_column(body, own) if is_tall else None
    parts = [body]
    for at in body.titled(_ATLAS_TITLE)[:1] if region_at is not None else ():
        parts = [body.rows(body.cells[:, at] == name) for name in body.distinct(at)]
    tables = [_widened(part, region_at, own, columns, side) or table for part in parts]
    if tables[0] is not table:
        body.refuse_misfits()
    return tables


def _lack_sides(names: tuple[str, ...], own: Atlas | None) -> bool:
    return count_regions(names, own, "lh") > 2 * count_regions(names, own)


def _widened(
    table: Table,
    region_at: int | None,
    own: Atlas | None,
    columns: Mapping[str, str],
    side: str | None,
) -> Table | None:
    """The table with its labels moved into the header, or None if it has none to move."""
    if region_at is not None:
        table = table.with_header_as_row(region_at)
    names = table.header if region_at is None else tuple(table.distinct(region_at))
    roles = propose(table.header, columns)
    with_role = {at for positions in roles.values() for at in positions}
    is_bare = _lack_sides(names, own)
    side_at = _layout.side_column(table, may_be_untitled=is_bare and side is None)
    measure_ats = [at for at in _layout.measure_columns(table) if at not in {*with_role, region_at}]
    labels = [at for at in (side_at, region_at, *measure_ats) if at is not None]
    if region_at is None and not measure_ats and not (is_bare and side_at is not None):
        return None

    sides = np.full(len(table.cells), "", dtype=object)
    if is_bare and side_at is not None:
        prefixes = {text: f"{side_in_cell(text) or 'no'}_" for text in table.distinct(side_at)}
        sides = np.array([prefixes[text] for text in table.cells[:, side_at]], dtype=object)
    free = [at for at in range(len(table.header)) if at not in labels]
    if region_at is None:
        value_ats = sorted(match_regions(table.header, own, "lh").regional)
        if not value_ats:
            return None
        titles = dict.fromkeys(value_ats[:1], "")
    else:
        sides += table.cells[:, region_at]
        is_once = groups(table, labels).max() + 1 == len(table.cells)
        unclaimed = [at for at in free if at not in with_role]
        titles = _layout.value_titles(table, unclaimed, is_once=is_once and not measure_ats)
        if not titles and is_once and not measure_ats:
            return _transposed(table, region_at, sides, free)
        value_ats = list(titles)
    chosen, value_at, says_thickness = _layout.thickness_in(table, measure_ats, titles)
    table, sides = table.rows(chosen), sides[chosen]
    tags, tag_names = pd.factorize(sides)
    others = sorted(set(free) - set(value_ats))
    scans = _scan_of_rows(table, tags, others, roles, is_tall=region_at is not None)

    taken = value_ats if region_at is None else [value_at]
    wide = np.full((scans.max() + 1, len(tag_names), len(taken)), "", dtype=object)
    wide[scans, tags] = table.cells[:, taken]
    wide = wide.reshape(len(wide), -1)
    ends = [table.header[at] if region_at is None else "" for at in taken]
    header = tuple(clean(tag + end) for tag in tag_names for end in ends)
    # A row of totals or units has no hemisphere.
    kept = np.repeat([tag != "no_" for tag in tag_names], len(ends))
    matching = match_regions(header, own, side)
    if not matching.matches:  # Schaefer's hemispheres differ.
        kept &= np.array([region_at is not None or any(map(as_label, cell)) for cell in wide.T])
    if says_thickness and region_at is not None and matching.regional:
        kept &= np.isin(range(len(header)), list(matching.regional))  # Not nuclei and the like.
    shared = _per_scan(table, scans, others, roles)
    header = (*(table.header[at] for at in shared), *compress(header, kept))
    body = np.column_stack([*shared.values(), wide[:, kept]])
    lines = table.lines[np.unique(scans, return_index=True)[1]]
    return replace(table.reshaped(header, body, lines), says_thickness=says_thickness)


def _scan_of_rows(
    table: Table, tags: np.ndarray, others: list[int], roles: _Roles, is_tall: bool
) -> np.ndarray:
    """Number each row's scan. A scan that is given twice gets two numbers, to be compared later."""
    n_rows, n_tags = len(tags), tags.max() + 1
    if n_tags == 1:
        return np.arange(n_rows)
    named = [at for role in (*ID_ROLES, "session") for at in roles.get(role, ()) if at in others]
    # A column named id may number the rows or the regions.
    key = [at for at in named if not is_tall or _is_about_scans(groups(table, [at]), tags)]
    scans = groups(table, key)
    for at in others:
        if crossed(scans, tags).max() + 1 == n_rows:
            break
        finer = crossed(scans, groups(table, [at]))
        if (finer.max() + 1) * n_tags <= 1.5 * n_rows:
            scans = finer
    repeats = pd.Series(tags).groupby(crossed(scans, tags)).cumcount().to_numpy()
    if repeats.any() and not key and not scans.any():
        raise InputError(
            f"{table.source} has several rows for each scan, but no column says whose they are. "
            "Add one, or name it with --column participant_id=NAME."
        )
    return crossed(scans, repeats)


def _is_about_scans(codes: np.ndarray, tags: np.ndarray) -> bool:
    follows_region = codes.max() > 0 and crossed(codes, tags).max() == tags.max()
    return not follows_region and 5 * codes.max() < len(codes)


def _per_scan(
    table: Table, scans: np.ndarray, others: list[int], roles: _Roles
) -> dict[int, np.ndarray]:
    """The columns that have one value for each scan, though some of its rows may leave it out."""
    shared = {}
    for at in others:
        column = table.cells[:, at]
        is_given = ~pd.Series(column).isin([t for t in table.distinct(at) if not as_label(t)])
        given = np.flatnonzero(is_given)
        values = np.full(scans.max() + 1, "", dtype=object)
        values[scans[given]] = column[given]
        clashes = given[values[scans[given]] != column[given]]
        if not len(clashes):
            shared[at] = values
        elif any(at == ats[0] for role, ats in roles.items() if role not in ID_ROLES):
            row = clashes[0]
            raise InputError(
                f"{table.source}, line {table.lines[row]}: {table.header[at]} is {column[row]}, "
                f"but {values[scans[row]]} in another row of that scan. Make them agree; or, if "
                "these are two scans, add a session column."
            )
    return shared


def _transposed(table: Table, region_at: int, names: np.ndarray, scans: list[int]) -> Table:
    """Turn a table that has a column per scan. Its lines are then numbered by column."""
    filled = (table.cells[:, scans] != "").any(axis=1) | (names != "")
    header = [table.header[region_at], *map(clean, names[filled])]
    if not re.match(r"[lr]h\.", header[0]):
        header[0] = header[0] if propose(header[:1], {}) else "scan"
    scans = [
        at
        for at in scans
        if any(table.cells[:, at])
        and (at > region_at or _layout.is_like_thickness(table.cells[:, at]))
    ]
    turned = ([table.header[at], *table.cells[filled, at]] for at in scans)
    return table.reshaped(header, turned, np.array(scans, dtype=int) + 1)


def _by_visit(table: Table, own: Atlas | None) -> Table:
    """Give each of UK Biobank's instances that has thickness a row, with its own covariates."""
    named = {at: name for at, name in enumerate(table.header) if "instance" in name.casefold()}
    parts = {at: part for at, name in named.items() if (part := _INSTANCE.fullmatch(name))}
    regional = match_regions(table.header, own).regional & parts.keys() if parts else set()
    if not (visits := sorted({parts[at][2] for at in regional})):
        return table
    table.refuse_misfits()
    places = {(part[1], part[2]): at for at, part in parts.items() if part[2] in visits}
    common = [
        at for at in range(len(table.header)) if at not in parts or parts[at][2] not in visits
    ]
    names = list(dict.fromkeys(name for name, _ in places))
    own_ats = {visit: [places.get((name, visit)) for name in names] for visit in visits}
    rows, lines = [], []
    for line, cells in zip(table.lines, table.split(range(len(table.header))), strict=True):
        for visit, ats in own_ats.items():
            if any(cells[at] and as_label(cells[at]) for at in regional.intersection(ats)):
                own_cells = ("" if at is None else cells[at] for at in ats)
                rows.append(GAP.join([*(cells[at] for at in common), visit, *own_cells]))
                lines.append(line)
    header = (*(table.header[at] for at in common), "session", *names)
    return replace(table, header=header, texts=np.array(rows, object), lines=np.array(lines, int))
