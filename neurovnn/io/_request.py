"""The user's options for loading, and whether each found a use."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from neurovnn.atlas import Atlas
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io._labels import PathLabels
from neurovnn.io.tables import Scans, Sheet, UnrelatedTableError, read_sheets


@dataclass
class Request:
    """The user's options, which hold for every source, and what has come of them so far."""

    tables: list[tuple[Path, bool]]
    columns: dict[str, str]
    min_quality: float | None
    min_euler: float | None
    where: dict[str, list[str | None]]
    labels: PathLabels
    one_per_atlas: bool
    roles_named: set[str] = field(default_factory=set)
    tables_used: set[Path] = field(default_factory=set)
    unrelated: dict[Path, InputError] = field(default_factory=dict)
    versions: dict[Atlas, dict[str, str]] = field(default_factory=dict)
    values_seen: dict[str, dict[Hashable, str]] = field(default_factory=lambda: defaultdict(dict))
    has_scan: dict[tuple[str, str], bool] = field(default_factory=dict)
    """For each table and person in it, whether any source has a scan of them."""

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

    def unscanned(self) -> list[str]:
        scanned = {person for (_, person), has_scan in self.has_scan.items() if has_scan}
        return list(dict.fromkeys(person for _, person in self.has_scan if person not in scanned))

    def check_all_used(self) -> None:
        for path, error in self.unrelated.items():
            if path not in self.tables_used:
                raise error
        check_named(self.columns, self.roles_named)
        self.labels.check_all_used()


def check_named(columns: Mapping[str, str], roles_named: set[str], place: str = "") -> None:
    for role, name in columns.items():
        if name and role not in roles_named:
            raise InputError(
                f"{place}No table has the column {name!r}, which was named as the {role}."
            )
