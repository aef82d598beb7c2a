"""Reading participants and sessions tables."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from neurovnn import people
from neurovnn._messages import Notices, some
from neurovnn.atlas import Atlas, match_regions
from neurovnn.exceptions import InputError
from neurovnn.io._walk import walk
from neurovnn.io.tables._header import NoHeaderError
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._sidecar import sidecar_of
from neurovnn.io.tables._table import Table

_FEW_REGIONS = 10


def read_facts(
    path: Path,
    columns: Mapping[str, str],
    own: Atlas | None,
    notices: Notices,
    *,
    is_sessions: bool,
) -> list[people.Table]:
    """A file's tables, or the participants and sessions tables of a BIDS folder."""
    if not path.exists() and not path.is_symlink():
        raise InputError(f"{path} does not exist.")
    files = {path: is_sessions}
    if path.is_dir():
        below = walk(path) if is_sessions else sorted(path.glob("sub-*/*"))
        files = {f: True for f in [*path.glob("*"), *below] if f.name.endswith("sessions.tsv")}
        if not is_sessions and (not files or list(path.glob("participants.tsv"))):
            files = {path / "participants.tsv": False, **files}
        if not files:
            raise InputError(f"{path} holds no *sessions.tsv file.")
    tables, of_one_person = [], defaultdict(list)
    for file, of_sessions in files.items():
        for table in _tables_in(file, columns, own, notices):
            table = replace(table, path=str(path), kind="sessions" if of_sessions else table.kind)
            person = people.person_of(file.name)
            has_ids = people.propose(table.cells.columns, columns).keys() & set(people.ID_ROLES)
            if has_ids or "sub-" not in person or person == file.name:
                tables.append(table)
            else:  # BIDS has a sessions table for each person, which only its name says.
                layout = (*table.cells.columns, json.dumps(table.sidecar))
                of_one_person[layout].append((table, person))
    for alike in of_one_person.values():
        cells = pd.concat([table.cells for table, _ in alike], ignore_index=True)
        cells["participant_id"] = [person for table, person in alike for _ in table.cells.index]
        source = alike[0][0].source + " and the others" * (len(alike) > 1)
        tables.append(replace(alike[0][0], source=source, cells=cells))
    return tables


def _tables_in(
    path: Path, columns: Mapping[str, str], own: Atlas | None, notices: Notices
) -> list[people.Table]:
    def score(cells: Sequence[str]) -> int:
        names = [c for c in set(cells) if c.strip("0123456789.,-") or c in columns.values()]
        return len(people.propose(names, columns))

    try:
        tables = read_tables(path, score)
    except NoHeaderError as error:
        raise InputError(
            f"{path} has no header with a known column such as participant_id or age; it has "
            f"{some(error.names, 4)}. Add a header, or name the columns with --column ROLE=NAME."
            + error.limit
        ) from error
    found = []
    for table in tables:
        _check_lengths(table, notices)
        regional = match_regions(tuple(table.header), own).regional
        skipped = regional if len(regional) >= _FEW_REGIONS else set()
        cells = table.frame([at for at in range(len(table.header)) if at not in skipped])
        has_commas = table.separator == ";"
        found.append(
            people.Table(table.source, cells, "participants", True, has_commas, sidecar_of(path))
        )
    return found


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
