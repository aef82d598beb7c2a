"""Standard output and error that cannot stop a command, whatever becomes of their readers."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TextIO, cast

# As in `neurovnn table ... | head`. Windows reports a closed pipe as EINVAL.
_NOBODY_READS = (errno.EPIPE, errno.EINVAL, errno.EBADF)


class Unbreakable:
    """A stream that keeps its first error for later, and discards what is written after it."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._keeping_errors():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._keeping_errors():
            self._stream.flush()

    def check_delivered(self) -> None:
        """Raise if text that somebody wanted was lost, as on a full disk."""
        self.flush()
        if self._error is not None and self._error.errno not in _NOBODY_READS:
            raise OSError(f"The output could not be printed in full: {self._error}")

    @contextmanager
    def _keeping_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._error = self._error or error
            # Python flushes once more as it exits, and a failure then would change the status.
            with suppress(OSError), Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())


@contextmanager
def unbreakable_streams() -> Iterator[Unbreakable]:
    """Replace `sys.stdout` and `sys.stderr`, and yield the former."""
    with ExitStack() as stack:

        def guard(stream: TextIO | None) -> Unbreakable:
            if stream is None or stream.closed:  # as after `>&-`
                stream = stack.enter_context(Path(os.devnull).open("w", errors="replace"))
            guarded = Unbreakable(stream)
            stack.callback(guarded.flush)
            return guarded

        if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.closed:
            # Like the files that we write: a locale's encoding cannot hold every id or label.
            with suppress(OSError):
                sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
        stdout, stderr = guard(sys.stdout), guard(sys.stderr)
        with redirect_stdout(cast(TextIO, stdout)), redirect_stderr(cast(TextIO, stderr)):
            yield stdout
