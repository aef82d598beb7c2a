"""Tables of regional thickness: which atlas and measure they hold, and whose scans."""

import re
from pathlib import Path

import numpy as np

from neurovnn._output import withdraw_input
from neurovnn.atlas import Atlas, Matching, count_regions, match_regions, words_of
from neurovnn.cohort import in_atlas_order, why_unmatched
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Failure, Found
from neurovnn.io.tables import _titles
from neurovnn.io.tables._header import MANY, NoHeaderError
from neurovnn.io.tables._participants import sidecar_of
from neurovnn.io.tables._reshape import widen
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._table import Table
from neurovnn.io.tables._volume_table import read_volume_table
from neurovnn.people import ID_ROLES, as_label, name_key, propose

_SUMMARY_ROW = re.compile(
    r"(grand |sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|min|max", re.IGNORECASE
)
_REGION_TITLE = re.compile(r"(region|roi|label|parcel|struct|structure)(name)?", re.IGNORECASE)
_LETTERS = re.compile(r"[^\W\d]{2}|[^\W\d]\d")
_ID_WITHIN = 3  # Columns, where a summary row has its title.
_WIDE_TABLE = 30  # Columns; anything narrower in a folder was not meant as thickness.


def read_thickness_table(path: Path, found: Found, *, in_folder: bool) -> None:
    """Add a table's thickness or volumes. Having neither is an error, except in a folder."""

    def score(cells: tuple[str, ...]) -> int:
        names = tuple(filter(_LETTERS.search, cells))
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
            shaped = widen(written, found.own, found.columns, _titles.stated_side(written))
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
    matching = match_regions(table.header, found.own, _titles.stated_side(table))
    scan, about = _titles.scan_in_path(*place) if len(table.lines) == 1 else (None, "")
    if reason := _titles.why_not_thickness(table, matching, about):
        return [(reason, None)]
    if matching.matches and len(table.lines):
        if "pbt" in words_of(table.name):
            if in_folder and path.with_name(path.name.replace("pbt", "thickness")).exists():
                return [(f"{table.source} holds projection-based thickness", None)]
            found.notices.add(
                "Files named pbt hold projection-based thickness, which differs from what CAT12 "
                "has called thickness since 12.7. Train and predict on the same kind."
            )
        _titles.check_parcellation(table, matching)
        _add(path, table, matching, found, scan)
        found.skipped += [
            (f"{table.source}: {problem}", atlas) for atlas, problem in matching.problems.items()
        ]
        return []
    if not matching.regional and count_regions(table.header, found.own, "lh") >= MANY:
        message = (
            f"{table.source} does not say which hemisphere its regions are in. Add a hemisphere "
            "column with lh and rh, or put lh or rh in the name of the file."
        )
        return [(message, None)]
    if in_folder and len(matching.regional) < MANY:
        return []
    nearest = next(iter(matching.problems), None)
    is_larger = nearest is not None and len(matching.regional) > len(nearest) + MANY
    message = why_unmatched(table.source, matching, table.header)
    has_id = propose(table.header, found.columns).keys() & set(ID_ROLES)
    if scan and nearest and not (is_larger or has_id or _titles.corners_in(table.header)):
        found.failures.append(Failure(scan, message, nearest))  # One scan does not stop a study.
        return []
    return [(message, None if is_larger else nearest)]


def _add(path: Path, table: Table, matching: Matching, found: Found, scan: str | None) -> None:
    """A block for each atlas. `scan` is the path that names a lone row, should it have no id."""
    columns = sorted({at for match in matching.matches for at in match.columns.tolist()})
    corners = _titles.corners_in(table.header)
    others = [
        at
        for at, name in enumerate(table.header)
        if at not in matching.regional or at in corners or not name
    ]
    matrix, faults = table.millimetres(columns)
    _check_same_people(table, list(corners))
    for row in _summary_rows(table.columns(others[:_ID_WITHIN]), matrix):
        faults[row], matrix[row] = "a summary row, not a scan", np.nan
    facts = table.facts(
        others,
        decimal_commas=table.separator == ";" or "," in "".join(table.columns(columns[:1]).flat),
        sidecar=sidecar_of(path) if others[1:] else {},
        scan_paths=[scan] if scan else [],
        id_columns=[others.index(at) for at in corners],
        unsound=[row for row in faults if np.isnan(matrix[row]).all()],
    )
    scans = [scan] if scan else [f"line {line}" for line in table.lines.tolist()]
    about = facts if others or not scan else None
    for match in matching.matches:
        is_all = len(match.columns) == len(columns)
        own = matrix if is_all else matrix[:, np.searchsorted(columns, match.columns)]
        values = in_atlas_order(own, match, table.source, scans)
        block = Block(table.source, match.atlas, match.hemispheres, scans, values)
        block.table, block.faults, block.pipeline = about, faults, _titles.pipeline_of(table)
        found.blocks.append(block)


def _summary_rows(first_columns: np.ndarray, matrix: np.ndarray) -> list[int]:
    """The rows headed Mean, SD and the like. Max and Min are names too, so their values decide."""
    found = []
    for column in first_columns.T:
        labels = [cell.strip(" :").casefold() for cell in column]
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


def _check_same_people(table: Table, id_columns: list[int]) -> None:
    """Two hemispheres' tables pasted side by side must list the same scans in the same order."""
    for line, ids in zip(table.lines, table.columns(id_columns), strict=True):
        if len(set(labels := [label for label in map(as_label, ids) if label])) > 1:
            raise InputError(
                f"{table.source}, line {line}: the id columns disagree, {' and '.join(labels)}. "
                "Give each hemisphere's table as a file of its own, to be joined by id."
            )
