"""What the user is told about data that loaded."""

from neurovnn._messages._checks import warn
from neurovnn.exceptions import DataWarning, NeuroVNNWarning


class Notices:
    """Warnings held back until loading succeeds, so that a refusal is a single message."""

    def __init__(self, earlier: "Notices | None" = None) -> None:
        self._pending: dict[str, type[NeuroVNNWarning]] = dict(earlier._pending) if earlier else {}

    def add(self, text: str, category: type[NeuroVNNWarning] = DataWarning) -> None:
        self._pending[text] = category

    @property
    def texts(self) -> list[str]:
        return list(self._pending)

    def extend(self, other: "Notices") -> None:
        self._pending.update(other._pending)

    def give(self) -> None:
        for text, category in self._pending.items():
            warn(text, category)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
