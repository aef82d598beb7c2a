"""Tables of regional thickness: which atlas and measure they hold, and whose scans."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurovnn import people
from neurovnn._output import withdraw_input
from neurovnn.atlas import (
    Atlas,
    Match,
    Matching,
    count_regions,
    match_regions,
    words_of,
)
from neurovnn.cohort import in_atlas_order, why_unmatched
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Failure, Found
from neurovnn.io.tables._header import NoHeaderError
from neurovnn.io.tables._heading import (
    check_parcellation,
    corners_in,
    pipeline_of,
    stated_side,
    why_not_thickness,
)
from neurovnn.io.tables._reshape import widen
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._sidecar import sidecar_of
from neurovnn.io.tables._table import Table
from neurovnn.io.tables._titles import scan_in_path
from neurovnn.io.tables._volume_table import read_volume_table
from neurovnn.people import ID_ROLES, as_label, name_key, propose

_SUMMARY_ROW = re.compile(
    r"(grand |sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|min|max", re.IGNORECASE
)
_REGION_TITLE = re.compile(r"(region|roi|label|parcel|struct|structure)(name)?", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d]{2}|[^\W\d]\d")
_FEW_REGIONS = 10
_ID_WITHIN = 3  # Columns, where a summary row has its title.
_WIDE_TABLE = 30  # Columns; anything narrower in a folder was not meant as thickness.


def read_thickness_table(path: Path, found: Found, *, in_folder: bool) -> None:
    """Add a table's thickness or volumes. Having neither is an error, except in a folder."""

    def score(cells: Sequence[str]) -> int:
        names = list(filter(_LETTERS.search, cells))
        # A long table may begin with many rows that are not about the cortex.
        is_long = any(_REGION_TITLE.fullmatch(name_key(name)) for name in names[:_WIDE_TABLE])
        return count_regions(names, found.own, "lh") + 2 * is_long

    tables: list[Table] = []
    refusals: list[tuple[str, Atlas | None]] = []
    try:
        tables = read_tables(path, score, may_be_tall=True)
    except NoHeaderError as error:
        if not in_folder or len(error.names) >= _WIDE_TABLE:
            unknown = why_unmatched(str(path), Matching(), error.names)
            refusals.append((str(error) if error.is_data else unknown + error.limit, None))
    except InputError as error:
        refusals.append((str(error), None))
    n_before = len(found.blocks) + len(found.failures)
    for written in tables:
        try:
            shaped = widen(written, found.own, found.columns, stated_side(written))
        except InputError as error:
            refusals.append((str(error), None))
            continue
        # A workbook is named for its scan, unless each sheet is.
        place = (path.parent, written.name)
        if written.source != str(path):
            place = (path.with_suffix(""), written.name) if tables[1:] else (path.parent, path.stem)
        for table in shaped:
            refusals += _read_wide(path, table, place, found, in_folder)
    if len(found.blocks) + len(found.failures) == n_before:
        if all(near is None for _, near in refusals) and read_volume_table(path, found):
            return
        if in_folder:
            withdraw_input(path)
        elif refusals:
            raise InputError(refusals[0][0])
    found.skipped += refusals


def _read_wide(
    path: Path, table: Table, place: tuple[Path, str], found: Found, in_folder: bool
) -> list[tuple[str, Atlas | None]]:
    """Add a table with a row per scan, or say why not and which atlas it came near."""
    matching = match_regions(tuple(table.header), found.own, stated_side(table))
    scan, about = scan_in_path(*place) if len(table.cells) == 1 else (None, "")
    if reason := why_not_thickness(table, matching, about):
        return [(reason, None)]
    if matching.matches and len(table.cells):
        if "pbt" in words_of(table.name):
            if in_folder and path.with_name(path.name.replace("pbt", "thickness")).exists():
                return [(f"{table.source} holds projection-based thickness", None)]
            found.notices.add(
                "Files named pbt hold projection-based thickness, which differs from what CAT12 "
                "has called thickness since 12.7. Train and predict on the same kind."
            )
        check_parcellation(table, matching)
        found.blocks += _blocks(path, table, matching, found, scan)
        found.skipped += [
            (f"{table.source}: {problem}", atlas) for atlas, problem in matching.problems.items()
        ]
        return []
    if not matching.regional and count_regions(table.header, found.own, "lh") >= _FEW_REGIONS:
        message = (
            f"{table.source} does not say which hemisphere its regions are in. Add a hemisphere "
            "column with lh and rh, or put lh or rh in the name of the file."
        )
        return [(message, None)]
    if in_folder and len(matching.regional) < _FEW_REGIONS:
        return []
    nearest = next(iter(matching.problems), None)
    is_larger = nearest is not None and len(matching.regional) > len(nearest) + _FEW_REGIONS
    message = why_unmatched(table.source, matching, table.header)
    has_id = propose(table.header, found.columns).keys() & set(ID_ROLES)
    if scan and nearest and not (is_larger or has_id or corners_in(table.header)):
        found.failures.append(Failure(scan, message, nearest))  # One scan does not stop a study.
        return []
    return [(message, None if is_larger else nearest)]


def _blocks(
    path: Path, table: Table, matching: Matching, found: Found, scan: str | None
) -> list[Block]:
    """A block for each atlas. `scan` is the path that names a lone row, should it have no id."""
    columns = sorted({int(column) for match in matching.matches for column in match.columns})
    corners = corners_in(table.header)
    others = [at for at in range(len(table.header)) if at not in matching.regional or at in corners]
    others = sorted({*others, *(at for at, name in enumerate(table.header) if not name)})
    matrix, faults = table.millimetres(columns)
    id_columns = [others.index(at) for at in corners]
    _check_same_people(table, table.lines.tolist(), table.cells[:, list(corners)].T.tolist())
    for row in _summary_rows(table, others, matrix):
        faults[row], matrix[row] = "a summary row, not a scan", np.nan
    facts = people.Table(
        table.source,
        table.frame(others),
        decimal_commas=table.separator == ";" or "," in "".join(table.distinct(columns[0])),
        sidecar=sidecar_of(path) if others[1:] else {},
        scan_paths=[scan] if scan else [],
        id_columns=id_columns,
        unsound=[row for row in faults if np.isnan(matrix[row]).all()],
    )
    scans = [scan] if scan else [f"line {line}" for line in table.lines.tolist()]
    return [
        Block(
            table.source,
            match.atlas,
            match.hemispheres,
            scans,
            _arranged(matrix, columns, match, table.source, scans),
            facts if others or not scan else None,
            faults,
            pipeline=pipeline_of(table),
        )
        for match in matching.matches
    ]


def _summary_rows(table: Table, others: list[int], matrix: np.ndarray) -> list[int]:
    """The rows headed Mean, SD and the like. Max and Min are names too, so their values decide."""
    found = []
    for at in others[:_ID_WITHIN]:
        labels = [cell.strip(" :").casefold() for cell in table.cells[:, at].tolist()]
        rows = [row for row, label in enumerate(labels) if _SUMMARY_ROW.fullmatch(label)]
        if rows and len(set(labels)) > len(labels) / 2:
            scans = np.delete(matrix, rows, axis=0)
            for row in rows:
                extreme = {"max": np.fmax, "min": np.fmin}.get(labels[row])
                if not extreme or (
                    len(scans)
                    and np.isclose(extreme.reduce(scans), matrix[row], atol=0.006).mean() > 0.9
                ):
                    found.append(row)
    return found


def _arranged(
    matrix: np.ndarray, columns: list[int], match: Match, source: str, scans: list[str]
) -> np.ndarray:
    if len(match.columns) < len(columns):
        matrix = matrix[:, np.searchsorted(columns, match.columns)]
    return in_atlas_order(matrix, match, source, scans)


def _check_same_people(table: Table, lines: list[int], id_columns: list[list[str]]) -> None:
    """Two hemispheres' tables pasted side by side must list the same scans in the same order."""
    for line, *ids in zip(lines, *id_columns, strict=True):
        if len(set(labels := [label for label in map(as_label, ids) if label])) > 1:
            raise InputError(
                f"{table.source}, line {line}: the id columns disagree, {' and '.join(labels)}. "
                "Give each hemisphere's table as a file of its own, to be joined by id."
            )
