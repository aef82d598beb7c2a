"""Checks of arguments, warnings and progress."""

from neurovnn._messages._checks import (
    PathLike,
    check_choice,
    check_count,
    check_number,
    import_extra,
    some,
    warn,
)
from neurovnn._messages._notices import Notices, counted
from neurovnn._messages._progress import announce, show_progress, track
