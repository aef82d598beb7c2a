"""Reading participants and sessions tables."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.atlas import match_regions
from neurovnn.cohort import (
    ID_ROLES,
    add_elapsed,
    age_columns,
    is_age_unit,
    names_a_session,
    person_of,
    role_candidates,
    session_of,
    tidy,
    tidy_ages,
    unit_in_name,
)
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io._walk import walk
from neurovnn.io.tables._columns import covariate_frame, named_roles, sidecar_age_unit, without_ids
from neurovnn.io.tables._header import NoHeaderError
from neurovnn.io.tables._ids import Roles
from neurovnn.io.tables._join import Sheet
from neurovnn.io.tables._keys import key_column
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._scans import Scans, n_known
from neurovnn.io.tables._table import Table


class UnrelatedTableError(InputError):
    """A table that lists none of these scans."""


def read_sheets(path: Path, scans: Scans, found: Found, *, is_sessions: bool) -> list[Sheet]:
    """Read a table, or a BIDS folder's, and make sure that it is about these scans."""
    if not (path.exists() or path.is_symlink()):
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        sheets = _sheets_in(path, scans, found)
    elif not is_sessions:
        sheets = _sheets_in(path / "participants.tsv", scans, found)
    elif files := [file for file in walk(path) if file.name.endswith("sessions.tsv")]:
        sheets = [sheet for file in files for sheet in _sheets_in(file, scans, found)]
    else:
        raise InputError(f"{path} holds no *sessions.tsv file.")
    if is_sessions:
        ids = [name for sheet in sheets for name in sheet.ids]
        table = pd.concat([sheet.covariates for sheet in sheets], ignore_index=True)
        if "session" not in table and not any(map(session_of, ids)):
            raise InputError(f"{path} has no session column. Name it with --column session=NAME.")
        sheets = [Sheet(str(path), ids, table)]
    if related := [sheet for sheet in sheets if n_known(sheet.ids, scans)]:
        return [_with_elapsed(sheet, scans, found.notices) for sheet in related]
    theirs = some(sheets[0].ids, 3) or "an empty id column"
    raise UnrelatedTableError(
        f"{path} has no id in common with the thickness data. It has {theirs}; "
        f"the scans are {some(scans.ids, 3)}. Make the ids agree, or name the right column with "
        "--column participant_id=NAME. If a scan's name holds more than its id, give --id-pattern, "
        r"such as '(IXI\d+)'."
    )


def _with_elapsed(sheet: Sheet, scans: Scans, notices: Notices) -> Sheet:
    """Before the join, because rows without a scan also show whether the age stands still."""
    covariates = add_elapsed(sheet.covariates, sheet.people(scans), sheet.source, notices)
    return Sheet(sheet.source, sheet.ids, covariates)


def _sheets_in(path: Path, scans: Scans, found: Found) -> list[Sheet]:
    def score(cells: Sequence[str]) -> int:
        names = [
            cell
            for cell in set(cells)
            if cell.strip("0123456789.,-") or cell in found.columns.values()
        ]
        return len(role_candidates(names, found.columns))

    try:
        tables = read_tables(path, score)
    except NoHeaderError as error:
        raise InputError(
            f"{path} has no header with a known column such as participant_id or age; it has "
            f"{some(error.names, 4)}. Add a header, or name the columns with --column ROLE=NAME."
            + error.limit
        ) from error
    return [_sheet(path, table, scans, found) for table in tables]


def _sheet(path: Path, table: Table, scans: Scans, found: Found) -> Sheet:
    _check_lengths(table, found.notices)
    names, cells, lines = table.header, table.cells.T.tolist(), table.lines.tolist()
    roles = role_candidates(names, found.columns)
    named = named_roles(names, found.columns)
    found.roles_named |= named

    id_at, ids = _ids(path, table, cells, roles, named, scans, found.notices)
    with_id = [row for row, name in enumerate(ids) if name]
    regional = match_regions(tuple(names), found.own).regional
    is_thickness_table = len(regional) >= 10
    keep = [
        at
        for at, name in enumerate(names)
        if name and at != id_at and not (is_thickness_table and at in regional)
    ]
    roles = without_ids(roles, id_at, keep)
    frame = covariate_frame(
        [names[at] for at in keep],
        [[cells[at][row] for row in with_id] for at in keep],
        roles,
        table.separator == ";",
        pd.RangeIndex(len(with_id)),
    )
    nameless, unit = [line for line, name in zip(lines, ids, strict=True) if not name], None
    if "age" in roles:
        age_at = keep[age_columns(frame, roles)[0]]
        unit = sidecar_age_unit(path, names[age_at])
        if not ids[0] and is_age_unit(cells[age_at][0]):  # A row of units under the header.
            nameless, unit = nameless[1:], unit or cells[age_at][0].strip(" []")
    if nameless:
        found.notices.add(f"{table.source}: there is no id on line {some(nameless)}; not used.")
    covariates = tidy(frame, roles, table.source, found.notices, unit)
    covariates = _session_ages_in_years(covariates, path, unit, table.source)
    return Sheet(table.source, [ids[row] for row in with_id], covariates)


def _session_ages_in_years(
    covariates: pd.DataFrame, path: Path, usual_unit: str | None, source: str
) -> pd.DataFrame:
    """Columns such as age_ses02 are in the unit that the sidecar gives them, or the plain age."""
    for name in covariates:
        if names_a_session(name) and not unit_in_name(name):
            unit = sidecar_age_unit(path, name) or usual_unit
            if unit and covariates[name].notna().any():
                place = f"{source}, column {name}"
                covariates[name] = tidy_ages(covariates[name], place, Notices(), unit)
    return covariates


def _ids(
    path: Path,
    table: Table,
    cells: list[list[str]],
    roles: Roles,
    named: set[str],
    scans: Scans,
    notices: Notices,
) -> tuple[int | None, list[str]]:
    """The column by which the scans are found, and its ids."""
    person = person_of(path.name)
    if not roles.keys() & set(ID_ROLES) and person.startswith("sub-") and person != path.name:
        return None, [person] * len(cells[0])  # BIDS has one sessions table per person.
    return key_column(table.source, table.header, cells, roles, named, scans, notices)


def _check_lengths(table: Table, notices: Notices) -> None:
    misfits = table.misfits()
    for row, misfit in misfits.items():
        # Writers may leave off empty cells at the end of a row; between spaces a gap is lost.
        if table.lengths[row] > len(table.header) or table.separator == " ":
            raise InputError(
                f"{table.source}: {misfit}. Quote any cell that holds the separator, and write "
                "n/a for a missing value."
            )
    if short := table.lines[list(misfits)].tolist():
        notices.add(
            f"{table.source} has fewer cells than columns on line {some(short)}. The last columns "
            "count as empty there; check that no earlier cell is lost."
        )
