"""Writing files so that a failure leaves no partial output and keeps what was there."""

import errno
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_writable(path: PathLike, overwrite: bool, *, folder: bool = False) -> Path:
    """Refuse an output path before any long work starts."""
    path = Path(path).expanduser()
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise InputError(f"{path} is a {found}; the output must be a {wanted}.")
    if path.exists() and not (folder or path.is_file()):
        raise InputError(f"{path} is a device or a pipe; the output must be an ordinary file.")
    occupied = path.exists() and (not folder or any(path.iterdir()))
    if occupied and not overwrite:
        raise InputError(f"{path} exists. Replace it with --force (overwrite=True in Python).")
    nearest = next(parent for parent in path.absolute().parents if parent.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{path} cannot be written: {nearest} is not a writable folder.")
    return path


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are written."""
    nearest = next(p for p in (folder.absolute(), *folder.absolute().parents) if p.exists())
    try:
        with tempfile.TemporaryDirectory(prefix=".neurovnn-", dir=nearest) as scratch:
            new, old = Path(scratch, "new"), Path(scratch, "old")
            new.mkdir()
            old.mkdir()
            yield new
            _move_all(new, folder, old)
    except OSError as error:
        if error.errno in _OUT_OF_SPACE:  # It names no file, or one in the scratch folder.
            error.filename = str(folder.absolute())
        raise


def _move_all(new: Path, folder: Path, old: Path) -> None:
    """Move every file or none: if one move fails, the replaced files come back from `old`."""
    files = sorted(path for path in new.rglob("*") if path.is_file())
    # Each step's undoing is listed before the step, so Ctrl-C cannot fall between them.
    with ExitStack() as undo:
        for number, written in enumerate(files):
            destination = folder / written.relative_to(new)
            for parent in reversed(destination.parents):
                if not parent.exists():
                    undo.callback(_if_possible, parent.rmdir)
                    parent.mkdir(exist_ok=True)
            if not destination.exists():
                undo.callback(_if_possible, destination.unlink)
            elif len(files) > 1 and not destination.is_dir():  # One move alone is atomic.
                undo.callback(_if_possible, partial((old / str(number)).replace, destination))
                destination.replace(old / str(number))
            written.replace(destination)
        undo.pop_all()


def _if_possible(step: Callable[[], object]) -> None:
    with suppress(OSError):
        step()


@contextmanager
def atomic_file(
    path: PathLike, overwrite: bool, *, companions: Sequence[Path] = ()
) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, with any files written beside it."""
    path = check_writable(path, overwrite)
    with staged(path.parent) as scratch:
        yield scratch / path.name
        for written in scratch.iterdir():
            check_writable(path.with_name(written.name), overwrite, folder=written.is_dir())
        for companion in companions if path.exists() else ():
            companion.expanduser().unlink(missing_ok=True)


def csv_text(table: "pd.DataFrame", *, index: bool = True) -> str:
    """Format a table as CSV in which no text cell can be taken for a spreadsheet formula."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    table = table.reset_index(allow_duplicates=True) if index else table.copy()
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].astype(object).map(as_text))
    return table.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def write_csv(table: "pd.DataFrame", path: Path, *, index: bool = True) -> None:
    """Write `csv_text` to a path that `staged` or `atomic_file` gave."""
    path.write_text(csv_text(table, index=index), encoding="utf-8")
