"""Which column of a participants table finds the scans: each is tried, and they must agree."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from neurovnn._messages import Notices, some
from neurovnn.cohort import ID_ROLES, as_label, as_number, name_key
from neurovnn.exceptions import InputError
from neurovnn.io.tables._ids import (
    Roles,
    are_codes,
    are_plain_numbers,
    counts_from,
    forget_people,
    has_role,
    ids_in,
    is_counter,
    is_counter_name,
    is_id_name,
    is_of_others,
    labels_in,
)
from neurovnn.io.tables._scans import Scans, rows_by_scan

_REMEDY = "Name the column that holds the scans' ids with --column participant_id=NAME."


@dataclass
class _Reading:
    """One column taken as the ids."""

    at: int
    name: str
    ids: list[str]
    rows: list[list[int]]
    is_loose: bool
    is_numbers: bool
    is_counter: bool
    is_known: bool
    """Whether its name is one that ids have."""

    def __post_init__(self) -> None:
        self.count = sum(map(bool, self.rows))
        self.rows_per_scan = sum(map(len, self.rows)) / max(self.count, 1)
        self.title = self.name or "the unnamed column"

    def first_quarrel(self, other: "_Reading") -> int | None:
        """A scan for which the two find different rows."""
        pairs = enumerate(zip(self.rows, other.rows, strict=True))
        return next((scan for scan, (a, b) in pairs if a and b and set(a).isdisjoint(b)), None)


def key_column(
    source: str,
    names: list[str],
    cells: list[list[str]],
    roles: Roles,
    named: Collection[str],
    scans: Scans,
    notices: Notices,
) -> tuple[int, list[str]]:
    """The column by which the scans are found, and its ids. `named` holds the user's roles."""
    known = [at for role in ID_ROLES for at in roles.get(role, [])]
    chosen = [at for role in ID_ROLES if role in named for at in roles.get(role, [])]
    positions = known if chosen else known + _other_candidates(names, cells, roles, scans)
    tried = [_read(at, names[at], ids_in(cells[at]), at in known, scans) for at in positions]
    if not tried:
        raise InputError(
            f"{source} has no id column among {some(filter(None, names))}. "
            "Name it with --column participant_id=NAME."
        )
    readings = [each for each in tried if each.count]
    if not chosen and all(each.is_numbers for each in readings):
        for each in tried:  # The thickness table has the same counter, and says what it counts.
            counter = "id" if each.is_known and not readings else name_key(each.name)
            if alias := each.is_numbers and scans.aliases.get(counter):
                if counter != name_key(each.name):
                    notices.add(
                        f"{source}: {each.title} was joined to the thickness table's column id, "
                        "which counts 1, 2, 3. Check that those are not mere row numbers."
                    )
                return each.at, [
                    alias.get(name, name and f"{each.name} {name}") for name in each.ids
                ]
    if not readings:
        shown = next((each for each in tried if not each.is_counter), tried[0])
        return shown.at, shown.ids
    if stated := [each for each in readings if each.at in chosen]:
        readings = [each for each in readings if each.first_quarrel(stated[0]) is None]
    else:
        readings = _without_counters(source, readings, tried, scans)
    best = _best(readings, has_sessions="session" in roles)
    _check_agreement(source, best, readings, scans)
    if not chosen and best.is_counter and is_counter_name(best.name):
        _check_agreement(source, best, _like_numbered(best, names, cells, roles, scans), scans)
    counters = [each.at for each in tried if each.is_counter and each.at not in chosen]
    forget_people(roles, [at for at in counters if at != best.at])
    return best.at, best.ids


def _other_candidates(
    names: list[str], cells: list[list[str]], roles: Roles, scans: Scans
) -> list[int]:
    """Columns of varied text, and numbers under a name that ids may have. Scores are no ids."""
    first = next(at for at, column in enumerate(cells) if any(map(str.strip, column)))
    fewest = min(len(set(scans.people)), len(cells[0])) / 2
    found = []
    for at, (name, column) in enumerate(zip(names, cells, strict=True)):
        label = next(filter(None, map(as_label, column)), None)
        if label is None or has_role(at, roles):
            continue
        if not name and counts_from(labels_in(column), 0):
            continue
        is_first = at == first and not (name and roles.keys() & set(ID_ROLES))
        is_like_ids = is_id_name(name) or name_key(name).startswith("record")
        is_varied_text = as_number(label) is None and len(set(column)) >= fewest
        if is_first or is_like_ids or (is_varied_text and not is_of_others(name)):
            found.append(at)
    return found


def _like_numbered(
    counter: _Reading, names: list[str], cells: list[list[str]], roles: Roles, scans: Scans
) -> list[_Reading]:
    """Columns of distinct numbers, under any name, that find as many scans as a counter does."""
    found = []
    for at, column in enumerate(cells):
        is_varied = not has_role(at, roles) and len(set(column)) >= len(set(counter.ids)) * 0.9
        if is_varied and are_plain_numbers(labels_in(column)):
            found.append(_read(at, names[at], ids_in(column), False, scans))
    return [each for each in found if each.name and each.count >= counter.count * 0.9]


def _read(at: int, name: str, ids: list[str], is_known: bool, scans: Scans) -> _Reading:
    rows, loose = rows_by_scan(ids, scans)
    # A footer, such as a total, does not turn a column of numbers into text.
    found = [ids[row] for own in rows for row in own]
    labels = list(filter(str.isdecimal if found and are_plain_numbers(found) else None, ids))
    is_loose = any(person in loose for person in scans.people)
    numbers, counter = are_plain_numbers(labels), is_counter(name, labels)
    return _Reading(at, name, ids, rows, is_loose, numbers, counter, is_known)


def _without_counters(
    source: str, readings: list[_Reading], tried: list[_Reading], scans: Scans
) -> list[_Reading]:
    """Numbers match scans by accident, so they yield to any column that does better."""
    most = max(each.count for each in readings)
    if spelt := [each for each in readings if not each.is_numbers and each.count * 2 >= most]:
        return spelt + [each for each in readings if each.is_numbers and not each.is_loose]
    real = [each for each in readings if not each.is_counter]
    if known := [each for each in real if each.is_known]:
        return [each for each in real if not _is_category(each, known[0])]
    readings = [each for each in readings if each.name or not each.is_counter] or readings
    if real or len(readings) > 1:
        return readings
    (only,) = readings
    numbers = {int(name) for name in only.ids if name.isdecimal()}
    is_dealt_out = max(numbers, default=0) <= 2 * len(numbers)
    rivals = [
        each.name
        for each in tried
        if not each.count and (_may_be_ids(each) or (is_dealt_out and are_codes(each.ids)))
    ]
    # With nothing else that could be the id, a study goes by REDCap's.
    is_row_number = is_dealt_out and not re.match("record|redcap|id$", name_key(only.name))
    if (rivals and (only.is_loose or not only.name)) or (is_row_number and only.is_loose):
        unmatched = f", while {some(rivals)} matches none" if rivals else ""
        raise InputError(
            f"{source} has no id in common with the thickness data, except for {only.title}, which "
            f"seems only to count the rows{unmatched}. The scans are {some(scans.ids, 3)}. "
            f"{_REMEDY} If a scan's name holds more than its id, give --id-pattern."
        )
    return readings


def _is_category(reading: _Reading, ids: _Reading) -> bool:
    """Whether numbers such as a cohort_id are shared by people whom `ids` tells apart."""
    is_coarser = reading.rows_per_scan > ids.rows_per_scan and reading.count < ids.count
    return reading.is_numbers and not reading.is_known and is_coarser


def _may_be_ids(reading: _Reading) -> bool:
    return (reading.is_known or is_id_name(reading.name)) and not is_counter_name(reading.name)


def _best(readings: list[_Reading], *, has_sessions: bool) -> _Reading:
    most = max(each.count for each in readings)
    if has_sessions:
        return min(readings, key=lambda each: (-each.count, each.rows_per_scan))
    # Nothing else tells a person's rows apart, so a column that names the scan is better.
    able = [each for each in readings if each.count * 2 >= most]
    return min(able, key=lambda each: (each.rows_per_scan > 1.5, -each.count, each.rows_per_scan))


def _check_agreement(source: str, best: _Reading, readings: list[_Reading], scans: Scans) -> None:
    for other in readings:
        is_serious = other.count * 2 >= best.count or (best.is_numbers and not other.is_numbers)
        if is_serious and (scan := best.first_quarrel(other)) is not None:
            raise InputError(
                f"{source}: both {best.title} and {other.title} match the scans' ids, but they "
                f"disagree: {scans.ids[scan]} is row {best.rows[scan][0] + 1} by the one and row "
                f"{other.rows[scan][0] + 1} by the other. {_REMEDY}"
            )
