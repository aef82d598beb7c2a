"""The session, site or group that the user states for a path."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neurovnn._messages import PathLike, some
from neurovnn.exceptions import InputError
from neurovnn.people import as_label

Labels = Mapping[PathLike, Mapping[str, str | int]]
_ROLES = ("session", "site", "group")


@dataclass
class PathLabels:
    """Labels by absolute path, for the files at or below it."""

    stated: dict[str, dict[str, str]] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    def add(self, path: PathLike, labels: Mapping[str, str], *, is_the_users: bool = True) -> None:
        """A manifest's labels yield to the user's, and its files need not all be read."""
        if labels:
            place = _absolute(path)
            self.stated[place] = {**labels, **self.stated.get(place, {})}
            if not is_the_users:
                self.used.add(place)

    def of(self, *places: str) -> dict[str, str]:
        """What holds for a file. A folder's labels yield to those of a path inside it."""
        labels: dict[str, str] = {}
        for place in places if self.stated else ():
            own = Path(_absolute(place.partition(", sheet ")[0]))
            for path in map(str, [*reversed(own.parents), own]):
                if path in self.stated:
                    labels |= self.stated[path]
                    self.used.add(path)
        return labels

    def check_all_used(self) -> None:
        if unused := [path for path in self.stated if path not in self.used]:
            raise InputError(
                f"Labels were given for {some(unused, 3)}, but nothing was read from there. Give "
                "each path among the data too."
            )


def _absolute(path: PathLike) -> str:
    return os.path.normpath(Path(path).expanduser().absolute())


def check_labels(labels: Labels | None) -> PathLabels:
    checked = PathLabels()
    example = 'labels must look like {"visit2.csv": {"session": "02"}}'
    if labels is not None and not isinstance(labels, Mapping):
        raise InputError(f"{example}; got {labels!r}.")
    for path, own in (labels or {}).items():
        if not isinstance(path, str | os.PathLike) or not isinstance(own, Mapping):
            raise InputError(f"{example}; got {path!r}: {own!r}.")
        for role, label in own.items():
            text = as_label(label) if isinstance(label, str | int) else None
            if role not in _ROLES or text is None:
                raise InputError(
                    f"A path can be given a session, site or group, each as one word or number; "
                    f"got {role}={label!r} for {path}."
                )
            checked.add(path, {role: text})
    return checked
