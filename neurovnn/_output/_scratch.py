"""The hidden folder in which files are written before they take their places."""

import os
import platform
import re
import secrets
import shutil
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".neurovnn-"
_NAME = re.compile(re.escape(_PREFIX) + r"(?P<host>\w*)-(?P<pid>\d+)-[0-9a-f]{8}")
_HOST = re.sub(r"\W", "_", platform.node())
_LONGEST_WRITE_SECONDS = 24 * 3600
_KILLS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """Yield an empty folder in `parent`, after clearing those that killed processes left there."""
    for each in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Another process may be clearing it too.
            if _is_abandoned(each):
                shutil.rmtree(each)
    scratch = parent / f"{_PREFIX}{_HOST}-{os.getpid()}-{secrets.token_hex(4)}"
    with _tidying_before_a_kill():
        try:
            # Not mkdtemp: on Windows, files would keep its private permissions after the move.
            scratch.mkdir()
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _is_abandoned(folder: Path) -> bool:
    owner = _NAME.fullmatch(folder.name)
    if owner is None:
        return False
    if owner["host"] == _HOST:
        import psutil

        return not psutil.pid_exists(int(owner["pid"]))
    # Another node of a cluster may be writing to the same folder.
    return time.time() - folder.stat().st_mtime > _LONGEST_WRITE_SECONDS


@contextmanager
def _tidying_before_a_kill() -> Iterator[None]:
    """Let SIGTERM and SIGHUP unwind the block as Ctrl-C does, and then end the process."""
    received: list[int] = []

    def unwind(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            raise SystemExit(128 + number)

    # Only the main thread may set handlers. A program's own, and nohup's, are left alone.
    is_main = threading.current_thread() is threading.main_thread()
    fatal = [each for each in _KILLS if is_main and signal.getsignal(each) == signal.SIG_DFL]
    try:
        for each in fatal:
            signal.signal(each, unwind)
        yield
    finally:
        for each in fatal:
            signal.signal(each, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
