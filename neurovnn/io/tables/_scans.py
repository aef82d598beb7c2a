"""The scans that a table's ids may stand for, and the rows that each scan finds."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from neurovnn.cohort import (
    LONGITUDINAL,
    before_realignment,
    is_cat12_average,
    name_key,
    pair_loosely,
    person_of,
)
from neurovnn.io.tables._ids import is_counter_name


@dataclass
class Scans:
    """What the thickness files say of each scan."""

    ids: list[str]
    people: list[str]
    sessions: list[str | None]
    pattern: re.Pattern[str] | None = None
    """The user's pattern, whose first group is a person's id."""
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a thickness table's counter, by its `name_key`: the scan or person behind each number."""

    @staticmethod
    def may_be_alias(column: object) -> bool:
        return is_counter_name(column) or name_key(column) == "id"

    def person_of(self, name: str) -> str:
        found = self.pattern and self.pattern.search(name)
        return found[1] if found and found[1] else person_of(name)


def rows_by_scan(ids: Sequence[str], scans: Scans) -> tuple[list[list[int]], dict[str, str]]:
    """The rows that bear each scan's own id or else its person's, and the ids paired loosely."""
    by_id, by_person = defaultdict(list), defaultdict(list)
    for row, name in enumerate(ids):
        by_person[person := scans.person_of(name)].append(row)
        if name != person:
            by_id[name].append(row)
    loose: dict[str, str] = {}
    if not by_person.keys() >= set(scans.people):
        loose = _pair(scans, by_person.keys() - {""})
    rows = []
    for scan, person in zip(scans.ids, scans.people, strict=True):
        visit = scan.partition(LONGITUDINAL)[0]
        # "rsub-01_T1w" can only be CAT12's, but "r01" must first prove not to be an id.
        plain = before_realignment(scan)
        if person not in loose and scans.person_of(plain) != person:
            plain = scan
        names = (scan, visit, plain, person, loose.get(person), loose.get(scan))
        of_person = next((by_person[name] for name in names if name and name in by_person), [])
        rows.append(by_id.get(scan) or by_id.get(visit) or by_id.get(plain) or of_person)
    return rows, loose


def _pair(scans: Scans, theirs: set[str]) -> dict[str, str]:
    ours = {*scans.people, *scans.ids}
    loose = pair_loosely(ours, theirs)
    plain = {before_realignment(name): name for name in ours if not is_cat12_average(name)}
    if loose or ours & theirs or any(name == written for name, written in plain.items()):
        return loose
    pairs = {name: name for name in plain.keys() & theirs} | pair_loosely(plain.keys(), theirs)
    return {plain[name]: other for name, other in pairs.items()}


def n_known(ids: Sequence[str], scans: Scans) -> int:
    return sum(map(bool, rows_by_scan(ids, scans)[0]))
