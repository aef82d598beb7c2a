"""The session, site or group that the user states for a path."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from neurovnn._messages import PathLike, some
from neurovnn.exceptions import InputError
from neurovnn.people import Table, as_label

Labels = Mapping[PathLike, Mapping[str, str | int]]


class PathLabels:
    """Labels by absolute path, for the files at or below it."""

    def __init__(self, labels: Labels | None) -> None:
        self._stated: dict[Path, dict[str, str]] = {}
        example = 'labels must look like {"visit2.csv": {"session": "02"}}'
        if labels is not None and not isinstance(labels, Mapping):
            raise InputError(f"{example}; got {labels!r}.")
        for path, own in (labels or {}).items():
            if not isinstance(path, str | os.PathLike) or not isinstance(own, Mapping):
                raise InputError(f"{example}; got {path!r}: {own!r}.")
            for role, label in own.items():
                text = as_label(label) if isinstance(label, str | int) else None
                if role not in ("session", "site", "group") or text is None:
                    raise InputError(
                        "A path can be given a session, site or group, each as one word or "
                        f"number; got {role}={label!r} for {path}."
                    )
                self.add(path, {role: text})
        self._unused = dict(self._stated)

    def add(self, path: PathLike, labels: Mapping[str, str]) -> None:
        """Later labels, a manifest's, yield to the user's, and their files need not all be read."""
        if labels:
            self._stated[_absolute(path)] = {**labels, **self._stated.get(_absolute(path), {})}

    def of(self, *places: str) -> dict[str, str]:
        """What holds for a file. A folder's labels yield to those of a path inside it."""
        labels: dict[str, str] = {}
        for place in places if self._stated else ():
            own = _absolute(place.partition(", sheet ")[0])
            for path in [*reversed(own.parents), own]:
                labels |= self._stated.get(path, {})
                self._unused.pop(path, None)
        return labels

    def on(self, table: Table, **defaults: str) -> Table:
        return replace(table, labels=[defaults | self.of(table.source)] * len(table.cells))

    def check_all_used(self) -> None:
        if self._unused:
            raise InputError(
                f"Labels were given for {some(self._unused, 3)}, but nothing was read from there. "
                "Give each path among the data too."
            )


def _absolute(path: PathLike) -> Path:
    return Path(os.path.normpath(Path(path).expanduser().absolute()))
