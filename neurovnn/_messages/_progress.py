"""Progress on stderr. The library is quiet unless the command line turns it on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.progress import Progress

_Item = TypeVar("_Item")
_display: "ContextVar[Progress | None]" = ContextVar("progress", default=None)


@contextmanager
def show_progress() -> Iterator[None]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    display = Progress(
        console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    )
    token = _display.set(display)
    try:
        with nullcontext() if display.disable else display:
            yield
    finally:
        _display.reset(token)


def announce(text: str) -> None:
    """Print a line about the work ahead, if progress is being shown."""
    if _display.get() is not None:
        print(text, flush=True)


def track(items: Iterable[_Item], description: str, total: int) -> Iterator[_Item]:
    """Iterate, with a bar on a terminal, or a line every half minute in a log."""
    display = _display.get()
    if display is None:
        yield from items
        return
    task = display.add_task(description, total=total)
    logged = display.get_time()
    try:
        for done, item in enumerate(items, start=1):
            yield item
            display.advance(task)
            if display.disable and display.get_time() - logged > 30:
                display.console.print(f"{description}: {done} of {total}", markup=False)
                logged = display.get_time()
    finally:
        display.remove_task(task)
