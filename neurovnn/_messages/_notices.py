"""What the user is told about data that loaded."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from functools import partial
from typing import Any

from neurovnn._messages._checks import some, warn
from neurovnn.exceptions import DataWarning, NeuroVNNWarning

Wording = Callable[[list[Any]], str]
"""From a detail for each scan to a notice's text, which is empty if there is nothing to say."""


class _AboutScans(str):
    """A notice's text that can be worded again for fewer scans."""

    wording: Wording
    details: dict[Hashable, Any]

    def without(self, scans: Collection[Hashable]) -> str:
        return _worded(self.wording, {k: v for k, v in self.details.items() if k not in scans})


def _worded(wording: Wording, details: Mapping[Any, Any]) -> str:
    text = _AboutScans(wording(list(details.values())) if details else "")
    text.wording, text.details = wording, dict(details)
    return text


def _listing(template: str, limit: int, names: list[str]) -> str:
    text = template.replace("{count}", counted(len(names), "scan"))
    return text.replace("{names}", some(dict.fromkeys(names), limit))


class Notices(dict[str, type[NeuroVNNWarning]]):
    """Warnings held back until loading succeeds, so that a refusal is a single message."""

    def add(self, text: str, category: type[NeuroVNNWarning] = DataWarning) -> None:
        self[text] = category

    def add_about(
        self,
        details: Mapping[Any, Any],
        wording: Wording,
        category: type[NeuroVNNWarning] = DataWarning,
    ) -> None:
        """Add a notice made from a detail per scan. `wording` is pickled, so it is no lambda."""
        if text := _worded(wording, details):
            self.add(text, category)

    def add_listing(
        self, scans: Iterable[Hashable] | Mapping[Any, str], template: str, limit: int = 5
    ) -> None:
        """Add a notice with the scans' {count} and {names}, unless there are none.

        A mapping gives the words that stand for each scan in the list.
        """
        names = scans if isinstance(scans, Mapping) else {scan: str(scan) for scan in scans}
        self.add_about(names, partial(_listing, template, limit))

    @staticmethod
    def without(texts: Iterable[str], scans: Collection[Hashable]) -> list[str]:
        """What is left to say once these scans are gone."""
        left = (text.without(scans) if isinstance(text, _AboutScans) else text for text in texts)
        return list(filter(None, left))

    def forget(self, scans: Collection[Hashable]) -> None:
        """Say no more of these scans."""
        left = {new: kind for text, kind in self.items() for new in self.without([text], scans)}
        self.clear()
        self.update(left)

    def rename(self, names: Mapping[Any, Hashable]) -> None:
        """Tie the notices to the scans' new names."""
        for text in self:
            if isinstance(text, _AboutScans):
                text.details = {names.get(scan, scan): each for scan, each in text.details.items()}

    @property
    def texts(self) -> list[str]:
        return list(self)

    def give(self) -> None:
        for text, category in self.items():
            warn(str(text), category)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
