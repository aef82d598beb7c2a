"""Reading participants and sessions tables, and their BIDS sidecars."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from neurovnn import people
from neurovnn._messages import Notices, some
from neurovnn.atlas import Atlas, match_regions
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io._folder import walk
from neurovnn.io.tables._header import MANY, NoHeaderError
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._table import Table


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
    def score(cells: tuple[str, ...]) -> int:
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
        regional = match_regions(table.header, own).regional
        kept = [at for at in range(len(table.header)) if at not in regional or len(regional) < MANY]
        found.append(table.facts(kept, kind="participants", sidecar=sidecar_of(path)))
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


def sidecar_of(path: Path) -> dict[str, Any]:
    """The .json file of the same name. A sessions table also inherits the data set's."""
    files = [path.with_name(Path(path.name.removesuffix(".gz")).stem + ".json")]
    if path.name.endswith("_sessions.tsv"):
        files.insert(0, path.absolute().parent.parent / "sessions.json")
    entries: dict[str, Any] = {}
    for file in (file for file in files if (file.is_file() or file.is_symlink()) and file != path):
        text = _bytes.read_text(file)
        try:
            entries.update(json.loads(text).items())
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{file}, which may give units and codes, is not a JSON object ({error})."
            ) from error
    return entries
