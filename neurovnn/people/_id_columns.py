"""Which column of a thickness table holds the ids, and what marks a column as ids or a counter."""

import re
from collections.abc import Sequence

from neurovnn.people._cells import as_label, labels_in, name_key, name_words
from neurovnn.people._ids import is_bids
from neurovnn.people._inputs import Table
from neurovnn.people._names import Roles
from neurovnn.people._words import means


def is_counter_name(name: object) -> bool:
    return means("counter", name_key(name))


def is_of_others(name: str) -> bool:
    return any(means("someone else", word) for word in name_words(name))


def is_id_name(name: str) -> bool:
    is_like = name_words(name)[-1:] == ["id"] or means("other id", name_key(name))
    return is_like and not is_of_others(name) and not is_counter_name(name)


def are_plain_numbers(labels: Sequence[str]) -> bool:
    return all(re.fullmatch(r"0|[1-9]\d{0,14}", label) for label in labels)


def are_codes(labels: Sequence[str]) -> bool:
    """Whether the cells begin with a letter and hold a digit, as ids do and dates do not."""
    return any(labels) and all(re.fullmatch(r"|[^\W\d]\S*\d\S*", label) for label in labels)


def counts_from(labels: Sequence[str], start: int) -> bool:
    return len(labels) > 1 and list(labels) == [str(start + row) for row in range(len(labels))]


def is_counter(name: str, labels: Sequence[str]) -> bool:
    """Whether a column holds numbers that R, pandas or REDCap dealt out, and not the study."""
    if not are_plain_numbers(labels):
        return False
    if name_key(name) == "id":
        return any(counts_from(sorted(labels, key=int), start) for start in (0, 1))
    return is_counter_name(name)


def has_role(at: int, roles: Roles) -> bool:
    return any(at in positions for positions in roles.values())


def forget_people(roles: Roles, positions: Sequence[int]) -> None:
    """Let these columns no longer say whose scan a row is."""
    roles["participant_id"] = [at for at in roles.get("participant_id", []) if at not in positions]


def id_column(table: Table, roles: Roles, stated: bool) -> int | None:
    """The position of the ids among a thickness table's columns, if it has any.

    The table defines the scans, so it is judged by its own look. `roles` is corrected: a `scan`
    column that only counts visits becomes the session, and a counter names no people.
    """
    names, at = table.cells.columns, _first_choice(table, roles)
    if at is not None and (
        at in table.id_columns or (has_role(at, roles) and (stated or name_key(names[at]) != "id"))
    ):
        return at
    labels = [] if at is None else labels_in(table.column(at))
    if at is not None and not is_counter(names[at], labels):
        return at
    for other, name in enumerate(names):
        is_free = not has_role(other, roles) or other in roles.get("participant_id", [])
        # R writes its row numbers just before the study's own first column.
        is_next = at is not None and not names[at] and other == at + 1
        if other == at or not is_free or not (is_next or is_id_name(name)):
            continue
        own = labels_in(table.column(other))
        is_code = is_next and are_codes(own) and len(set(own)) == len(labels)
        if (is_code or is_id_name(name)) and _look_like_ids(own, False):
            if at is not None:
                forget_people(roles, [at])
                if len(set(labels)) < len(labels) and not any(map(is_bids, own)):
                    roles["participant_id"] = roles["participant_id"] or [at]
            return other
    return at


def _first_choice(table: Table, roles: Roles) -> int | None:
    def n_values(at: int) -> int:
        return table.column(at).nunique()

    of_scans, of_people = (
        [*roles.get("scan", []), *table.id_columns],
        roles.get("participant_id", []),
    )
    if of_scans:
        if not of_people or n_values(of_scans[0]) >= n_values(of_people[0]):
            return of_scans[0]
        roles.setdefault("session", of_scans[:1])
    for at, name in enumerate(table.cells.columns):
        is_first = at == 0 and not of_people
        if (not name or is_first) and not has_role(at, roles):
            labels = labels_in(table.column(at))
            # A table of one scan is named by its path, sooner than by a remark.
            is_remark = name and table.scan_paths and not re.search(r"\d", "".join(labels))
            if not is_remark and _look_like_ids(labels, bool(of_people)):
                return at
    if not of_people:
        return None
    sessions = (name_key(table.cells.columns[at]) for at in roles.get("session", ()))
    if not all(means("doubtful session", key) for key in sessions):
        return of_people[0]
    # With no session to tell rows apart, the column that repeats least must do so.
    of_images = [
        at
        for at, name in enumerate(table.cells.columns)
        if means("image id", name_key(name)) and all(map(as_label, table.column(at)))
    ]
    return max(of_people + of_images, key=n_values)


def _look_like_ids(labels: list[str], has_named_ids: bool) -> bool:
    """pandas numbers rows from 0. R numbers them from 1, but so do some studies their people."""
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", label) for label in labels)
    is_row_numbers = counts_from(labels, 0) or (has_named_ids and all(map(str.isdecimal, labels)))
    return bool(labels) and not has_fractions and not is_row_numbers
