"""A file's columns of covariates, and what its sidecar says of them."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn.cohort import name_key, typed_column, unit_in_name, unit_in_prose
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes

# No leading zeros and no long runs of digits, which mark codes.
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|NA|n/a|)\0)*+")
_GAPS = ("", "NA", "n/a")


def sidecar_age_unit(path: Path, column: str) -> str | None:
    """The Units in a BIDS sidecar, or its prose. A sessions table may inherit the data set's."""
    sidecars = [path.with_name(Path(path.name.removesuffix(".gz")).stem + ".json")]
    if path.name.endswith("_sessions.tsv"):
        sidecars.append(path.absolute().parent.parent / "sessions.json")
    for sidecar in filter(Path.is_file, sidecars):
        text = _bytes.decode(_bytes.read_bytes(sidecar, _bytes.MAX_SCAN_FILE_BYTES), sidecar)
        try:
            entries = {name_key(name): entry for name, entry in json.loads(text).items()}
        except (ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"{sidecar}, which may give the unit of age, is not a JSON object ({error})."
            ) from error
        entry = entries.get(name_key(column))
        entry = entry if isinstance(entry, dict) else {"description": entry}
        said = {name.casefold(): str(value) for name, value in entry.items() if value}
        if stated := said.get("units") or said.get("unit"):
            return stated
        prose = " ".join(said.get(name, "") for name in ("description", "longname"))
        if not unit_in_name(column) and (unit := unit_in_prose(prose)):
            return unit
    return None


def named_roles(header: Sequence[str], columns: Mapping[str, str]) -> set[str]:
    """The roles whose column, as the user named it, is in this header."""
    keys = set(map(name_key, header))
    return {role for role, name in columns.items() if name and name_key(name) in keys}


def without_ids(
    roles: Mapping[str, Sequence[int]], id_at: int | None, keep: Sequence[int]
) -> dict[str, list[int]]:
    """The roles that the id column leaves to fill, by position among the columns in `keep`."""
    return {
        role: kept
        for role, positions in roles.items()
        if role != "scan" and positions[0] != id_at
        if (kept := [keep.index(at) for at in positions if at in keep])
    }


def covariate_frame(
    names: Sequence[str],
    cells: Sequence[Sequence[str]],
    roles: Mapping[str, Sequence[int]],
    decimal_commas: bool,
    index: pd.Index,
) -> pd.DataFrame:
    """Columns of text for `tidy`. Those that fill a role stay text, to keep their leading zeros."""
    chosen = {positions[0] for positions in roles.values()}
    repeats = {at for role in roles.values() for at in role[1:] if cells[at] == cells[role[0]]}
    as_text = chosen | repeats
    plain = {  # These are converted in bulk, because a biobank has thousands.
        at: np.array([np.nan if cell in _GAPS else float(cell) for cell in column])
        for at, column in enumerate(cells)
        if at not in as_text and _PLAIN_NUMBERS.fullmatch("\0".join([*column, ""]))
    }
    frame = pd.DataFrame(
        {
            at: pd.Series(column, dtype=object)
            if at in as_text
            else typed_column(column, decimal_commas)
            for at, column in enumerate(cells)
            if at not in plain
        },
        index=range(len(index)),
    )
    if plain:
        numbers = pd.DataFrame(np.array(list(plain.values())).T, columns=list(plain))
        frame = pd.concat([frame, numbers], axis=1)[list(range(len(cells)))]
    return frame.set_axis(index).set_axis(list(names), axis=1)
