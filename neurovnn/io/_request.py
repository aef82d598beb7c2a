"""The user's options for loading, and whether each found a use."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neurovnn.atlas import Atlas
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io.tables import Scans, Sheet, UnrelatedTableError, read_sheets


@dataclass
class Request:
    """The user's options, which hold for every source, and what has come of them so far."""

    tables: list[tuple[Path, bool]]
    columns: dict[str, str]
    min_quality: float | None
    one_per_atlas: bool
    roles_named: set[str] = field(default_factory=set)
    tables_used: set[Path] = field(default_factory=set)
    unrelated: dict[Path, InputError] = field(default_factory=dict)
    versions: dict[Atlas, dict[str, str]] = field(default_factory=dict)

    def sheets(self, scans: Scans, found: Found) -> list[Sheet]:
        """The user's tables, each of which may be about one source only."""
        sheets = []
        for path, is_sessions in self.tables:
            try:
                sheets += read_sheets(path, scans, found, is_sessions=is_sessions)
                self.tables_used.add(path)
            except UnrelatedTableError as error:
                self.unrelated.setdefault(path, error)
        return sheets

    def check_all_used(self) -> None:
        for path, error in self.unrelated.items():
            if path not in self.tables_used:
                raise error
        check_named(self.columns, self.roles_named)


def check_named(columns: Mapping[str, str], roles_named: set[str], place: str = "") -> None:
    for role, name in columns.items():
        if role not in roles_named:
            raise InputError(
                f"{place}No table has the column {name!r}, which was named as the {role}."
            )
