"""The command tree, and how errors and warnings reach the terminal.

Commands reach the library through its lazy packages, so that `--help` is quick.
"""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

from cyclopts import App, CycloptsError, Parameter

from neurovnn._messages import show_progress
from neurovnn._output import separate_inputs
from neurovnn._version import __version__
from neurovnn.cli._compare import compare, spin
from neurovnn.cli._demo import demo
from neurovnn.cli._evaluate import evaluate, tune
from neurovnn.cli._fetch import fetch
from neurovnn.cli._info import info
from neurovnn.cli._models import calibrate, fit, transfer
from neurovnn.cli._report import report
from neurovnn.cli._scans import change, predict, table
from neurovnn.cli._streams import unbreakable_streams
from neurovnn.cli._study import case_study, transfer_study
from neurovnn.exceptions import InputError, NeuroVNNWarning

app = App(
    name="neurovnn",
    help="Brain age from regional cortical thickness. For research use only.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
)
_commands: list[Callable[..., Any]] = [demo, table, fit, predict, calibrate, transfer, report]
_commands += [compare, change, spin, info, evaluate, tune, transfer_study, case_study, fetch]
for order, command in enumerate(_commands):
    app.command(command, sort_key=order)


def _print_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    with unbreakable_streams() as stdout:
        try:
            with warnings.catch_warnings(), show_progress(), separate_inputs():
                warnings.simplefilter("default", NeuroVNNWarning)
                warnings.showwarning = _print_warning
                status = app(arguments, exit_on_error=False, print_error=False)
            stdout.check_delivered()
        except (InputError, CycloptsError, OSError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 130
    return status or 0
