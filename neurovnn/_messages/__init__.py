"""Checks of arguments, warnings, progress and atomic writes."""

from neurovnn._messages._checks import (
    check_choice,
    check_count,
    check_number,
    import_extra,
    some,
    warn,
)
from neurovnn._messages._files import (
    PathLike,
    atomic_file,
    check_writable,
    csv_text,
    staged,
    write_csv,
)
from neurovnn._messages._notices import Notices, counted
from neurovnn._messages._progress import announce, show_progress, track

__all__ = [
    "Notices",
    "PathLike",
    "announce",
    "atomic_file",
    "check_choice",
    "check_count",
    "check_number",
    "check_writable",
    "counted",
    "csv_text",
    "import_extra",
    "show_progress",
    "some",
    "staged",
    "track",
    "warn",
    "write_csv",
]
