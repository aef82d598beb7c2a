"""The warnings that a page repeats."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from neurovnn._messages import warn
from neurovnn.exceptions import NeuroVNNWarning
from neurovnn.report._blocks import Section


def warnings_section(cautions: Iterable[str], doubts: Sequence[str] = ()) -> Section:
    """`doubts` stand at the top of the page."""
    if not (texts := list(dict.fromkeys(cautions))):
        return Section("Warnings", ["None."])
    which = f"{len(texts)} warnings" if len(texts) > 1 else "warning"
    return Section("Warnings", [texts], " ".join([*doubts, f"Read the {which}."]))


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """Collect the package's warnings for the page, even those that the caller has silenced."""
    noted: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NeuroVNNWarning)
        yield noted
    for each in caught:
        if issubclass(each.category, NeuroVNNWarning):
            noted.append(str(each.message))
            warn(str(each.message), each.category)
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
