"""Which column of a thickness table holds the ids, and what marks a column as ids or a counter."""

import re
from collections.abc import Sequence

from neurovnn.cohort import as_label, name_key, name_words, person_of, scan_names

Roles = dict[str, list[int]]

_COUNTER_NAME = re.compile(
    r"|record(id|no|number)?|redcapid|row(id|no|num|number|names?)?|"
    r"idx|index|no|nr|num|number|n|obs|v1|x1|counter|order|serial|sno|lfdnr|entry"
)
_ID_NAME = re.compile(
    r"(mri?|scan|imag(e|ing)|img|t1w?|bids|fs|freesurfer|subj(ect)?|participant|patient|person|"
    r"study|anon)(id|code|number|num|no|nr|name|label|folder|file)|mri|pseudonym|code|guid"
)
_IMAGE_ID_NAME = re.compile(r"(mri?|imag(e|ing)|img|t1w?)(u?id|code)")
# Other people's ids, and those of things.
_NOT_OF_THE_SCAN = re.compile(
    r"twin|sib|mother|father|parent|spouse|partner|match|pair|fam|household|duplicate|\bold|"
    r"previous|former|rater|batch|scanner|site|\brun|acq|protocol|project"
)


def ids_in(cells: Sequence[str]) -> list[str]:
    """A column's cells as ids, without folders or extensions. A missing id is empty."""
    return scan_names([as_label(cell) or "" for cell in cells])


def is_counter_name(name: object) -> bool:
    return _COUNTER_NAME.fullmatch(name_key(name)) is not None


def is_of_others(name: str) -> bool:
    return _NOT_OF_THE_SCAN.search(" ".join(name_words(name))) is not None


def is_id_name(name: str) -> bool:
    is_like = name_words(name)[-1:] == ["id"] or _ID_NAME.fullmatch(name_key(name))
    return bool(is_like) and not is_of_others(name) and not is_counter_name(name)


def labels_in(cells: Sequence[str]) -> list[str]:
    return [label for label in map(as_label, cells) if label]


def are_plain_numbers(labels: Sequence[str]) -> bool:
    return all(re.fullmatch(r"0|[1-9]\d{0,14}", label) for label in labels)


def are_codes(cells: Sequence[str]) -> bool:
    """Whether the cells begin with a letter and hold a digit, as ids do and dates do not."""
    return any(cells) and all(re.fullmatch(r"|[^\W\d]\S*\d\S*", cell) for cell in cells)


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
    if kept := [at for at in roles.get("participant_id", []) if at not in positions]:
        roles["participant_id"] = kept
    else:
        roles.pop("participant_id", None)


def id_column(
    names: list[str], cells: list[list[str]], roles: Roles, *, corners: Sequence[int] = ()
) -> int | None:
    """The position of the ids among a thickness table's columns, if it has any.

    The table defines the scans, so it is judged by its own look, and by FreeSurfer's `corners`.
    `roles` is corrected: a `scan` column that only counts visits becomes the session, and a
    counter names no people.
    """
    at = _first_choice(names, cells, roles, corners)
    if at is not None and (at in corners or (has_role(at, roles) and name_key(names[at]) != "id")):
        return at
    labels = [] if at is None else labels_in(cells[at])
    if at is not None and not is_counter(names[at], labels):
        return at
    for other, name in enumerate(names):
        is_free = other != at and (not has_role(other, roles) or other in _people(roles))
        # R writes its row numbers just before the study's own first column.
        is_next = at is not None and not names[at] and other == at + 1
        is_code = is_next and are_codes(cells[other]) and len(set(cells[other])) == len(labels)
        if is_free and (is_code or is_id_name(name)) and _looks_like_ids(cells[other], False):
            if at is not None:
                forget_people(roles, [at])
                tells_whose = any(map(_is_bids, cells[other]))
                if len(set(labels)) < len(labels) and not tells_whose:
                    roles.setdefault("participant_id", [at])
            return other
    return at


def _people(roles: Roles) -> list[int]:
    return roles.get("participant_id", [])


def _is_bids(name: str) -> bool:
    return person_of(name).startswith("sub-")


def _first_choice(
    names: list[str], cells: list[list[str]], roles: Roles, corners: Sequence[int]
) -> int | None:
    of_scans, of_people = [*roles.get("scan", []), *corners], _people(roles)
    if of_scans:
        if not of_people or len(set(cells[of_scans[0]])) >= len(set(cells[of_people[0]])):
            return of_scans[0]
        roles.setdefault("session", of_scans[:1])
    for at, name in enumerate(names):
        may_be_index = (not name or (at == 0 and not of_people)) and not has_role(at, roles)
        if may_be_index and _looks_like_ids(cells[at], bool(of_people)):
            return at
    if "session" in roles:
        return next(iter(of_people), None)
    # With no session to tell rows apart, the column that repeats least must do so.
    of_images = [
        at
        for at, name in enumerate(names)
        if of_people and _IMAGE_ID_NAME.fullmatch(name_key(name)) and all(map(as_label, cells[at]))
    ]
    return max(of_people + of_images, key=lambda at: len(set(cells[at])), default=None)


def _looks_like_ids(cells: list[str], has_named_ids: bool) -> bool:
    """pandas numbers rows from 0. R numbers them from 1, but so do some studies their people."""
    labels = labels_in(cells)
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", label) for label in labels)
    is_row_numbers = counts_from(labels, 0) or (has_named_ids and all(map(str.isdecimal, labels)))
    return bool(labels) and not has_fractions and not is_row_numbers
