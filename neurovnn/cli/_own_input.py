"""Keeping a command from writing over what it reads."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from neurovnn.exceptions import InputError

_RESULT_START = re.compile(
    rb""" .{8}\{"                                   # a model
        | \s*<!doctype\ html                        # a page
        | \{\s*"(model|trials|package_version)"     # tune's and evaluate's JSON
        | [^\n]*,(predicted_age|fingerprint|metric|mae\w*|ensemble_r|schaefer100)[,\r\n]  # a table
    """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


def refuse_own_input(outputs: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Refuse outputs that are among `inputs`, under any name, or lie in a folder that is.

    An earlier result in a data folder is no input, so that a command can be run again.
    """
    existing = [path for path in map(Path.expanduser, outputs) if path.exists()]
    if not existing:
        return
    named = [path for given in inputs for path in _stands_for(given.expanduser()) if path.exists()]
    _refuse_any(existing, named)
    if unknown := [path for path in existing if path.is_file() and not _is_result(path)]:
        _refuse_any(unknown, (file for path in named for file in _files_below(path)))


def _refuse_any(outputs: list[Path], inputs: Iterable[Path]) -> None:
    by_identity = {_identity(path): path for path in outputs}
    for path in inputs:
        if output := by_identity.get(_identity(path)):
            alias = "" if output == path else f", as {path}"
            raise InputError(
                f"{output} is among this command's own input{alias}, so it is not overwritten, "
                "even with --force. Choose another --out."
            )


def _identity(path: Path) -> tuple[int, int]:
    """The same for every spelling of a file, and every link to it."""
    status = path.stat()
    return status.st_dev, status.st_ino


def _stands_for(given: Path) -> Iterator[Path]:
    """An argument, a table's BIDS sidecar, and the places that a manifest leads to."""
    from neurovnn.io import locate

    yield given
    if given.suffix == ".tsv":
        yield given.with_suffix(".json")
    # Whatever is wrong with a manifest is reported when the data are read.
    with suppress(InputError):
        if cohort := locate(given):
            yield from (Path(cohort.given.partition("=")[0]), cohort.folder or cohort.cache)
            yield from map(cohort.path_of, cohort.manifest.files)
            if isinstance(cohort.manifest.atlas, tuple):
                yield from (cohort.home / annot for annot in cohort.manifest.atlas)


def _files_below(folder: Path) -> Iterator[Path]:
    seen = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (here := _identity(Path(parent))) in seen:  # Links can lead in a circle.
            folders.clear()
            continue
        seen.add(here)
        yield from filter(Path.exists, (Path(parent, name) for name in names))


def _is_result(path: Path) -> bool:
    """Whether a file is of a kind that the commands write, and so is not thickness data."""
    if path.parent.name.endswith("_files") and path.with_name("contents.txt").is_file():
        return True  # a report's table or figure
    with path.open("rb") as file:
        return _RESULT_START.match(file.read(1000)) is not None
