"""Which column holds a table's ids.

A thickness table defines the scans, so it is judged by its own look. In any other table each
column is tried against the scans, and those that find them must agree.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence

from neurovnn._messages import some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import as_label, as_number, name_key, name_words
from neurovnn.people._ids import Scans, ids_in, is_bids
from neurovnn.people._sheet import Column, Sheet
from neurovnn.people._words import ID_ROLES, has_word, means


def counts_from(labels: Sequence[str], start: int) -> bool:
    return len(labels) > 1 and list(labels) == [str(start + row) for row in range(len(labels))]


def _is_id_name(name: str) -> bool:
    is_like = name_words(name)[-1:] == ["id"] or means("other id", name)
    return is_like and not has_word("someone else", name) and not means("counter", name)


def _are_numbers(labels: Sequence[str]) -> bool:
    return all(re.fullmatch(r"0|[1-9]\d{0,14}", label) for label in labels)


def _are_codes(labels: Sequence[str]) -> bool:
    """Whether the cells begin with a letter and hold a digit, as ids do and dates do not."""
    return any(labels) and all(re.fullmatch(r"|[^\W\d]\S*\d\S*", label) for label in labels)


def _is_counter(name: str, labels: Sequence[str]) -> bool:
    """Whether a column holds numbers that R, pandas or REDCap dealt out, and not the study."""
    if name_key(name) == "id" and _are_numbers(labels):
        return any(counts_from(sorted(labels, key=int), start) for start in (0, 1))
    return means("counter", name) and _are_numbers(labels)


def _forget_people(sheet: Sheet, columns: Collection[Column]) -> None:
    """Let these columns no longer say whose scan a row is."""
    sheet.roles["participant_id"] = [c for c in sheet.roles["participant_id"] if c not in columns]


def id_column(sheet: Sheet) -> Column | None:
    """A thickness table's ids, if it has any. A counter yields to the study's own."""
    first, of_people = _first_choice(sheet), sheet.roles["participant_id"]
    if first and (
        first.at in sheet.table.id_columns
        or (first.has_role and (sheet.is_stated(*ID_ROLES) or name_key(first.name) != "id"))
        or not _is_counter(first.name, first.labels)
    ):
        return first
    numbers = first.labels if first else []
    for other in sheet.columns:
        # R writes its row numbers just before the study's own first column.
        is_next = first is not None and not first.name and other.at == first.at + 1
        if other is first or not (is_next or _is_id_name(other.name)):
            continue
        own = other.labels
        is_like = _is_id_name(other.name) or (_are_codes(own) and len(set(own)) == len(numbers))
        if is_like and (other in of_people or not other.has_role) and _look_like_ids(own):
            if first:
                _forget_people(sheet, [first])
                if len(set(numbers)) < len(numbers) and not any(map(is_bids, own)):
                    sheet.roles["participant_id"] = sheet.roles["participant_id"] or [first]
            return other
    return first


def _first_choice(sheet: Sheet) -> Column | None:
    roles, of_people = sheet.roles, sheet.roles["participant_id"]
    if of_scans := [*roles["scan"], *(sheet.columns[at] for at in sheet.table.id_columns)]:
        if not of_people or of_scans[0].cells.nunique() >= of_people[0].cells.nunique():
            return of_scans[0]
        roles["session"] = roles["session"] or of_scans[:1]  # It only counts visits.
    for column in sheet.columns:
        if (not column.name or (column.at == 0 and not of_people)) and not column.has_role:
            labels = column.labels
            # A table of one scan is named by its path, sooner than by a remark.
            is_remark = column.name and sheet.table.scan_paths and not re.search(r"\d", str(labels))
            is_row_numbers = of_people and all(map(str.isdecimal, labels))
            if _look_like_ids(labels) and not is_remark and not is_row_numbers:
                return column
    if not of_people or not all(means("doubtful session", each.name) for each in roles["session"]):
        return next(iter(of_people), None)
    # With no session to tell rows apart, the column that repeats least must do so.
    of_images = [
        each
        for each in sheet.columns
        if means("image id", each.name) and all(map(as_label, each.cells))
    ]
    return max(of_people + of_images, key=lambda each: each.cells.nunique())


def _look_like_ids(labels: list[str]) -> bool:
    """pandas numbers rows from 0. R numbers them from 1, but so do some studies their people."""
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", label) for label in labels)
    return bool(labels) and not has_fractions and not counts_from(labels, 0)


class Key:
    """One column taken as the ids, and the rows that each scan then finds."""

    def __init__(self, column: Column, ids: list[str], scans: Scans) -> None:
        self.column, self.name, self.ids = column, column.name, ids
        self.title = column.name or "the unnamed column"
        self.rows, self.loose = scans.rows_among(ids)
        self.count = sum(map(bool, self.rows))
        self.rows_per_scan = sum(map(len, self.rows)) / max(self.count, 1)
        self.is_loose = any(person in self.loose for person in scans.people)
        # A footer, such as a total, does not turn a column of numbers into text.
        found = self.count and _are_numbers([ids[row] for own in self.rows for row in own])
        labels = list(filter(str.isdecimal if found else None, ids))
        self.is_numbers, self.is_counter = _are_numbers(labels), _is_counter(self.name, labels)

    def first_quarrel(self, other: "Key") -> int | None:
        """A scan for which the two find different rows."""
        pairs = enumerate(zip(self.rows, other.rows, strict=True))
        return next((scan for scan, (a, b) in pairs if a and b and set(a).isdisjoint(b)), None)


def choose_key(sheet: Sheet, scans: Scans) -> Key:
    """The column by which a participants table finds the scans. It may find none."""
    known = [column for role in ID_ROLES for column in sheet.roles[role]]
    stated = [each for role in ID_ROLES if sheet.is_stated(role) for each in sheet.roles[role]]
    columns = known if stated else known + _other_candidates(sheet, scans)
    if not (tried := [Key(each, ids_in(each.cells), scans) for each in columns]):
        raise InputError(
            f"{sheet.source} has no id column among {some(filter(None, sheet.cells.columns))}. "
            "Name it with --column participant_id=NAME."
        )
    keys = [each for each in tried if each.count]
    if all(each.is_numbers for each in keys):
        for each in tried:  # The thickness table has the same counter, and says what it counts.
            if alias := each.is_numbers and each.name and scans.aliases.get(name_key(each.name)):
                _forget_people(sheet, [each.column])
                ids = [alias.get(name, name and f"{each.name} {name}") for name in each.ids]
                return Key(each.column, ids, scans)
    if not keys:
        return min(tried, key=lambda each: each.is_counter)
    if said := [each for each in keys if each.column in stated]:
        keys = [each for each in keys if each.first_quarrel(said[0]) is None]
    else:
        keys = _without_counters(sheet, keys, tried, scans)
    # Where no session tells a person's rows apart, a column that names the scan is better.
    best = min(
        _strong(keys),
        key=lambda k: (
            not sheet.roles["session"] and k.rows_per_scan > 1.5,
            -k.count,
            k.rows_per_scan,
        ),
    )
    for other in keys:
        is_serious = other.count * 2 >= best.count or (best.is_numbers and not other.is_numbers)
        if is_serious and (scan := best.first_quarrel(other)) is not None:
            raise InputError(
                f"{sheet.source}: both {best.title} and {other.title} match the scans' ids, but "
                f"they disagree: {scans.ids[scan]} is row {best.rows[scan][0] + 1} by the one and "
                f"row {other.rows[scan][0] + 1} by the other. Name the column that holds the "
                "scans' ids with --column participant_id=NAME."
            )
    _forget_people(sheet, [k.column for k in tried if k.is_counter and k.column not in stated])
    return best


def _strong(keys: list[Key]) -> list[Key]:
    most = max(each.count for each in keys)
    return [each for each in keys if each.count * 2 >= most]


def _other_candidates(sheet: Sheet, scans: Scans) -> list[Column]:
    """Columns of varied text, and numbers under a name that ids may have. Scores are no ids."""
    fewest, found, is_first = min(len(set(scans.people)), len(sheet.cells)) / 2, [], True
    has_ids = any(sheet.roles[role] for role in ID_ROLES)
    for column, cells in zip(sheet.columns, sheet.cells.to_numpy(dtype=object).T, strict=True):
        name, label = column.name, next(filter(None, map(as_label, cells)), None)
        if label and not column.has_role and (name or not counts_from(column.labels, 0)):
            is_like_ids = _is_id_name(name) or name_key(name).startswith("record")
            is_text = as_number(label) is None and not has_word("someone else", name)
            is_leading = is_first and not (name and has_ids)
            if is_leading or is_like_ids or (is_text and len(set(cells)) >= fewest):
                found.append(column)
        is_first = is_first and not label
    return found


def _without_counters(sheet: Sheet, keys: list[Key], tried: list[Key], scans: Scans) -> list[Key]:
    """Numbers match scans by accident, so they yield to any column that does better."""
    if spelt := [each for each in _strong(keys) if not each.is_numbers]:
        return spelt + [each for each in keys if each.is_numbers and not each.is_loose]
    real = [each for each in keys if not each.is_counter]
    if known := [each for each in real if each.column.has_role]:
        return [each for each in real if not _is_category(each, known[0])]
    if real:
        return [each for each in keys if each.name or not each.is_counter]
    rivals = [k.name for k in tried if not k.count and (_is_id_name(k.name) or _are_codes(k.ids))]
    # A study may well number its people in a column named id.
    if (named := [k for k in keys if k.column.has_role]) and not (rivals and named[0].is_loose):
        return named
    unmatched = f", while {some(rivals)} matches none" if rivals else ""
    confirm = f"say so with --column participant_id={keys[0].name}"
    raise InputError(
        f"{sheet.source} has no id in common with the thickness data, except for {keys[0].title}, "
        f"which may only count the rows{unmatched}. The scans are {some(scans.ids, 3)}. If it is "
        f"the id, {confirm if keys[0].name else 'head it participant_id'}. If a scan's name holds "
        "more than its id, give --id-pattern."
    )


def _is_category(key: Key, ids: Key) -> bool:
    """Whether numbers such as a cohort_id are shared by people whom `ids` tells apart."""
    is_coarser = key.rows_per_scan > ids.rows_per_scan and key.count < ids.count
    return key.is_numbers and not key.column.has_role and is_coarser


def aliases_in(sheets: Sequence[Sheet]) -> dict[str, dict[str, str]]:
    """The scan or person behind each number of the thickness tables' counters, by their names."""
    counters: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for sheet in sheets:
        for column in sheet.columns:
            if (key := name_key(column.name)) and (key == "id" or means("counter", key)):
                for cell, scan, person in zip(column.cells, sheet.ids, sheet.people, strict=True):
                    counters[key][as_label(cell) or "no number"][scan] = person
    return {
        key: {n: min(own) if len(own) == 1 else min(own.values()) for n, own in numbers.items()}
        for key, numbers in counters.items()
        # A number that two people share counts the rows of each file.
        if all(len(set(own.values())) == 1 for own in numbers.values())
    }
