"""The files that were read, which no output may replace.

A command keeps its own list. In Python the list lasts as long as the process, and holds data
files only, so a model can be saved over the file that it came from.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from neurovnn.exceptions import InputError

_Identity = tuple[int, ...] | None
_lists: list[Counter[_Identity]] = [Counter()]


def note_input(path: Path) -> None:
    """Call this wherever a user's file is opened."""
    _lists[-1][_identity(path)] += 1


def withdraw_input(path: Path) -> None:
    """Undo one `note_input`, for a file that a search of its folder opened and had no use for."""
    _lists[-1][_identity(path)] -= 1


@contextmanager
def separate_inputs() -> Iterator[None]:
    _lists.append(Counter())
    try:
        yield
    finally:
        _lists.pop()


def refuse_inputs(outputs: Iterable[Path]) -> None:
    for path in outputs:
        if (identity := _identity(path)) and _lists[-1][identity] > 0:
            raise InputError(
                f"{path} is among this run's own input, so it is not overwritten, even with "
                "--force (overwrite=True in Python). Choose another place for the output."
            )


def _identity(path: Path) -> _Identity:
    """The same for every spelling of a file and every link to it, but not for a reused inode."""
    try:
        status = path.expanduser().stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
