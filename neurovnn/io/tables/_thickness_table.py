"""Tables of regional thickness: CAT12's export, aparcstats2table, ENIGMA sheets and plain ones."""

import re
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn.atlas import (
    Atlas,
    Match,
    Matching,
    count_regions,
    lookalike_in,
    match_regions,
    measure_of,
    words_of,
)
from neurovnn.cohort import (
    as_label,
    as_millimetres,
    in_atlas_order,
    other_measure,
    role_candidates,
    scan_names,
    tidy,
    why_unmatched,
)
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Found
from neurovnn.io.tables._columns import covariate_frame, named_roles, sidecar_age_unit, without_ids
from neurovnn.io.tables._ids import id_column
from neurovnn.io.tables._table import NoHeaderError, Table, read_tables

# aparcstats2table heads the ids with <hemisphere>.<parcellation>.<measure>.
_CORNER = re.compile(r"([lr]h)\.(.+)\.([a-z]+)(?:_[xy]|\.\d)?", re.IGNORECASE)
_SUMMARY_ROW = re.compile(
    r"(grand |sub)?totals?|sum|mean|average|avg|median|sd|std|stdev|min|max", re.IGNORECASE
)
_FEW_REGIONS = 10
_WIDE_TABLE = 30  # Columns; anything narrower in a folder was not meant as thickness.


def read_thickness_table(path: Path, found: Found, *, in_folder: bool) -> None:
    """Add a table's thickness. One that holds none is an error, unless it lay in a folder."""

    def score(cells: Sequence[str]) -> int:
        names = [cell for cell in cells if re.search(r"[^\W\d]{2}", cell)]
        return count_regions(names, found.own, _hemisphere(names))

    tables: list[Table] = []
    refusals: list[tuple[str, Atlas | None]] = []
    try:
        tables = read_tables(path, score, may_be_transposed=True)
    except NoHeaderError as error:
        if in_folder and len(error.names) < _WIDE_TABLE:
            return
        unknown = why_unmatched(str(path), Matching(), error.names)
        refusals.append((str(error) if error.is_data else unknown, None))
    except InputError as error:
        refusals.append((str(error), None))
    n_before = len(found.blocks)
    for table in tables:
        matching = match_regions(tuple(table.header), found.own, _hemisphere(table.header))
        if measure := _other_measure(table, matching):
            refusals.append((other_measure(table.source, measure), None))
        elif matching.matches:
            _check_parcellation(table, matching)
            found.blocks += _blocks(path, table, matching, found)
            found.skipped += [
                (f"{table.source}: {problem}", atlas)
                for atlas, problem in matching.problems.items()
            ]
        elif not in_folder or len(matching.regional) >= _FEW_REGIONS:
            nearest = next(iter(matching.problems), None)
            is_larger = nearest is not None and len(matching.regional) > len(nearest) + _FEW_REGIONS
            message = why_unmatched(table.source, matching, table.header)
            if len(matching.regional) == 1:  # A row of a long table was taken for the header.
                message = f"{table.source} needs one row per scan, and one column per region."
            refusals.append((message, None if is_larger else nearest))
    if refusals and not in_folder and len(found.blocks) == n_before:
        raise InputError(refusals[0][0])
    found.skipped += refusals


def _corners(header: Sequence[str]) -> dict[int, re.Match[str]]:
    """FreeSurfer's id columns. R spells regions with dots too, so the middle must be an atlas."""
    return {
        at: corner
        for at, name in enumerate(header)
        if (corner := _CORNER.fullmatch(name.strip()))
        and re.search("aparc|schaefer", corner[2], re.IGNORECASE)
        and not count_regions([name], None)
    }


def _hemisphere(header: Sequence[str]) -> str | None:
    sides = {corner[1].lower() for corner in _corners(header).values()}
    return sides.pop() if len(sides) == 1 else None


def _other_measure(table: Table, matching: Matching) -> str | None:
    """The measure, if not thickness, that the columns, first cell, name or title states."""
    corners = _corners(table.header).values()
    # FreeSurfer's gyrification is exported with --parc aparc.pial_lgi --meas thickness.
    if disguised := lookalike_in(" ".join(corner[2] for corner in corners)):
        return disguised
    if matching.measures:
        return None
    stated = [measure_of([corner[3].lower()]) for corner in corners]
    about = f"{table.name} {table.title}"
    if not stated and "thick" not in about.casefold() and (named := lookalike_in(about)):
        return named
    entity = re.search(r"meas(?:ure)?-([a-z]+)", table.name, re.IGNORECASE)
    words = words_of(entity[1] if entity else re.sub(r"[ _(-]+(copy|\d+)\)?$", "", table.name))
    ending = words[-2:] if words[-2:] == ["std", "thickness"] else words[-1:]
    # A file's name may end in a place, such as SD for San Diego.
    measure = stated[0] if stated else measure_of([word for word in ending if word != "sd"])
    return None if measure == "thickness" else measure


def _check_parcellation(table: Table, matching: Matching) -> None:
    stated = {corner[2].casefold() for corner in _corners(table.header).values()}
    sizes = {len(match.atlas) for match in matching.matches}
    if stated and all("dkt" in name for name in stated) and 68 in sizes:
        raise InputError(
            f"{table.source} says that it is DKT, but has Desikan-Killiany's bankssts, frontalpole "
            "and temporalpole. The two have different borders; remove those columns."
        )
    if stated == {"aparc"} and 62 in sizes:
        raise InputError(
            f"{table.source} says that it is Desikan-Killiany, but lacks bankssts, frontalpole and "
            "temporalpole. That does not make it DKT, which has other borders. Export them too."
        )


def _blocks(path: Path, table: Table, matching: Matching, found: Found) -> list[Block]:
    columns = sorted({int(column) for match in matching.matches for column in match.columns})
    corners = _corners(table.header)
    others = [at for at in range(len(table.header)) if at not in matching.regional or at in corners]
    others = sorted({*others, *(at for at, name in enumerate(table.header) if not name)})
    is_one_run = columns[-1] - columns[0] == len(columns) - 1
    pick = itemgetter(slice(columns[0], columns[-1] + 1)) if is_one_run else itemgetter(*columns)
    rows, texts, lines, faults = [], [], [], {}
    decimal_commas = table.separator == ";"
    for number, row in enumerate(table.rows):
        cells = table.padded(row)
        regional = pick(cells)
        values, unreadable = as_millimetres(regional)
        if misfit := table.misfit(row):
            faults[number], values = misfit, np.full(len(columns), np.nan)
        elif unreadable:
            name, cell = table.header[columns[unreadable[0]]], regional[unreadable[0]]
            faults[number] = f"line {row.line}: {name} is not a number: {cell[:40]!r}"
        decimal_commas = decimal_commas or "," in regional[0]
        rows.append(values)
        texts.append([cells[at] for at in others])
        lines.append(row.line)
    matrix = np.array(rows)
    del rows

    names = [table.header[at] for at in others]
    cells_of = [[row[at] for row in texts] for at in range(len(names))]
    found.roles_named |= named_roles(names, found.columns)
    roles = role_candidates(names, found.columns)
    id_columns = [others.index(at) for at in corners]
    id_at = id_column(names, cells_of, roles, corners=id_columns)
    ids: list[str | None] = [f"row-{number + 1}" for number in range(len(lines))]
    if id_at is not None:
        ids = [as_label(cell) for cell in cells_of[id_at]]
    else:
        found.notices.add(
            f"{table.source} has no id column, so each row counts as another person. "
            "Name one with --column participant_id=NAME."
        )
    for number, label in enumerate(ids):
        if label is None:
            faults[number] = f"line {lines[number]} has no id"
        elif _SUMMARY_ROW.fullmatch(label.rstrip(":")):
            faults[number], matrix[number] = "a summary row, not a scan", np.nan
    _check_same_people(table, lines, [cells_of[at] for at in id_columns])
    scans = scan_names([label or f"line-{line}" for label, line in zip(ids, lines, strict=True)])

    keep = [at for at, name in enumerate(names) if name and at != id_at and at not in id_columns]
    roles = without_ids(roles, id_at, keep)
    # In a row that has slipped, the covariates are as wrong as the thickness.
    sound = [n for n in range(len(lines)) if n not in faults or not np.isnan(matrix[n]).all()]
    frame = covariate_frame(
        [names[at] for at in keep],
        [[cells_of[at][number] for number in sound] for at in keep],
        roles,
        decimal_commas,
        pd.Index(sound),
    )
    unit = sidecar_age_unit(path, frame.columns[roles["age"][0]]) if "age" in roles else None
    covariates = tidy(frame, roles, table.source, found.notices, unit).reindex(range(len(lines)))
    return [
        Block(
            table.source,
            match.atlas,
            match.hemispheres,
            list(scans),
            _arranged(matrix, columns, match, table.source, scans),
            covariates,
            faults,
            id_at is not None,
        )
        for match in matching.matches
    ]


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
