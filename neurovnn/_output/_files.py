"""Writing files so that a failure leaves no partial output and keeps what was there."""

import errno
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from uuid import uuid4

from neurovnn._messages import PathLike
from neurovnn._output._inputs import refuse_inputs
from neurovnn._output._record import RECORD, earlier_results, record_results
from neurovnn._output._scratch import scratch_folder
from neurovnn.exceptions import InputError

_OUT_OF_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_writable(path: PathLike, overwrite: bool, *, folder: bool = False) -> Path:
    """Refuse an output path before any long work starts."""
    if not folder and os.fspath(path).endswith(("/", "/.", os.sep)):
        raise InputError(f"{path} names a folder; the output must be a file. Add the file's name.")
    path = Path(path).expanduser()
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise InputError(f"{path} is a {found}; the output must be a {wanted}.")
    if path.exists() and not (folder or path.is_file()):
        raise InputError(f"{path} is a device or a pipe; the output must be an ordinary file.")
    refuse_inputs([] if folder else [path])
    occupied = path.exists() and (not folder or any(each.name != RECORD for each in path.iterdir()))
    if occupied and not overwrite:
        raise InputError(f"{path} exists. Replace it with --force (overwrite=True in Python).")
    nearest = _nearest_existing(_real(path) if folder else _real(path).parent)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"{path} cannot be written: {nearest} is not a writable folder.")
    return path


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` once all of them are written."""
    with _scratch_for(folder) as scratch:
        yield scratch
        _move_in(scratch, folder)


@contextmanager
def results_folder(folder: PathLike, kind: str, overwrite: bool) -> Iterator[Path]:
    """Like `staged`, but what an earlier run of this `kind` recorded as its own also goes."""
    folder = check_writable(folder, overwrite, folder=True)
    with _scratch_for(folder) as scratch:
        yield scratch
        outdated = earlier_results(folder, kind)
        refuse_inputs([*outdated, *(folder / file.name for file in scratch.iterdir())])
        record_results(scratch, folder, kind)
        _move_in(scratch, folder, outdated=outdated)


@contextmanager
def atomic_file(
    path: PathLike, overwrite: bool, *, companions: Sequence[Path] = ()
) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` on success, with any files written beside it.

    `companions` are side files that belong to the file now at `path`. They go when it is replaced,
    whether or not new ones are written. The new file never stands beside an old side file.
    """
    path = check_writable(path, overwrite)
    outdated = [check_writable(each, overwrite) for each in companions]
    if path.is_symlink():  # The file that it leads to has side files under its own name.
        real = _real(path)
        beside = [each.name for each in outdated if each.parent == path.parent]
        outdated += [real.with_name(name.replace(path.stem, real.stem, 1)) for name in beside]
    with _scratch_for(path.parent) as scratch:
        yield scratch / path.name
        for written in scratch.iterdir():
            check_writable(path.with_name(written.name), overwrite, folder=written.is_dir())
        refuse_inputs(path.parent / file.relative_to(scratch) for file in scratch.rglob("*"))
        _move_in(scratch, path.parent, main=scratch / path.name, outdated=outdated)


@contextmanager
def _scratch_for(folder: Path) -> Iterator[Path]:
    try:
        with scratch_folder(_nearest_existing(_real(folder))) as scratch:
            yield scratch
    except OSError as error:
        if error.errno in _OUT_OF_SPACE:  # It names no file, or one in the scratch folder.
            error.filename = str(folder.absolute())
        raise


def _move_in(
    scratch: Path, folder: Path, main: Path | None = None, outdated: Sequence[Path] = ()
) -> None:
    """Move every file of `scratch` into `folder` or, if one move fails, none.

    Old files leave, then `main` is replaced in one step, then the other new files arrive. So even
    a kill that allows no tidying leaves no mixture of old and new, and `main` is never missing.
    """
    files = [path for path in scratch.rglob("*") if path.is_file()]
    files.sort(key=lambda path: (path != main, path))
    places = {file: _real(folder / file.relative_to(scratch)) for file in files}
    leaving = [place for file, place in places.items() if file != main]
    leaving += [path for path in outdated if _real(path) not in places.values()]

    # Each step's undoing is listed before the step, so Ctrl-C cannot fall between them.
    with ExitStack() as scratches, ExitStack() as undo:

        @cache
        def scratch_in(parent: Path) -> Path:
            return scratches.enter_context(scratch_folder(parent))

        def spare_name(place: Path) -> Path:
            """A hidden name on the same disk as `place`, which a link may have put on another."""
            return scratch_in(_nearest_existing(place.parent)) / uuid4().hex

        ready = {file: Path(shutil.move(file, spare_name(places[file]))) for file in files}
        for file, place in places.items():
            if place.is_file():  # Keep its group and mode, as far as the user and the disk allow.
                if (group := place.stat().st_gid) != ready[file].stat().st_gid:
                    _if_possible(shutil.chown, ready[file], None, group)
                _if_possible(shutil.copymode, place, ready[file])
        for place in filter(Path.is_file, leaving):
            old = spare_name(place)
            undo.callback(_if_possible, old.replace, place)
            place.replace(old)
        for file, place in places.items():
            for parent in reversed(place.parents):
                if not parent.exists():
                    undo.callback(_if_possible, parent.rmdir)
                    parent.mkdir(exist_ok=True)
            if not place.exists():
                undo.callback(_if_possible, place.unlink)
            elif leaving and place.is_file():  # One move alone needs no way back.
                old = Path(shutil.copy2(place, spare_name(place)))
                undo.callback(_if_possible, old.replace, place)
            ready[file].replace(place)
        undo.pop_all()


def _real(path: Path) -> Path:
    """Where `path` leads. Writing there keeps a link a link."""
    return Path(os.path.realpath(path))


def _nearest_existing(path: Path) -> Path:
    return next(each for each in (path, *path.absolute().parents) if each.exists())


def _if_possible(step: Callable[..., object], *arguments: object) -> None:
    with suppress(OSError):
        step(*arguments)
