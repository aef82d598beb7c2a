"""Which column of a table holds the ids, and the ids in it."""

import re
from collections.abc import Callable, Sequence

from neurovnn.cohort import as_label, scan_names

Roles = dict[str, list[int]]


def ids_in(cells: Sequence[str]) -> list[str]:
    """A column's cells as ids, without folders or extensions. A missing id is empty."""
    return scan_names([as_label(cell) or "" for cell in cells])


def id_column(
    names: list[str],
    cells: list[list[str]],
    roles: Roles,
    *,
    corners: Sequence[int] = (),
    n_known: Callable[[list[str]], int] | None = None,
) -> int | None:
    """The position of the ids among a table's columns, if it has any.

    A table of covariates is judged by `n_known`, the number of scans that a column's ids find.
    A thickness table defines the scans, so it is judged by its own look, and by FreeSurfer's
    `corners`. Its `scan` column becomes the session in `roles` if it only counts visits.
    """
    of_scans, of_people = [*roles.get("scan", []), *corners], roles.get("participant_id", [])
    if n_known is not None:
        first = next(at for at, column in enumerate(cells) if any(map(str.strip, column)))
        labels = [as_label(cell) or "" for cell in cells[first]]
        is_counter = labels[:2] == ["0", "1"]
        if not _has_role(first, roles) and not _is_row_numbers(
            labels, of_scans + of_people, is_counter
        ):
            of_people = [*of_people, first]
        return _best_matching(cells, of_scans, of_people, n_known)

    if of_scans:
        if not of_people or len(set(cells[of_scans[0]])) >= len(set(cells[of_people[0]])):
            return of_scans[0]
        roles.setdefault("session", of_scans[:1])
    for at, name in enumerate(names):
        may_be_index = not name or (at == 0 and not of_people)
        if not _has_role(at, roles) and may_be_index and _looks_like_ids(cells[at], of_people):
            return at
    if "session" in roles:
        return next(iter(of_people), None)
    # With no session to tell rows apart, the column that repeats least must do so.
    return max(of_people, key=lambda at: len(set(cells[at])), default=None)


def _has_role(at: int, roles: Roles) -> bool:
    return any(at in positions for positions in roles.values())


def _is_row_numbers(labels: list[str], named_ids: list[int], is_counter: bool) -> bool:
    """pandas and R write row numbers first. They are no ids, whatever they happen to match."""
    return (bool(named_ids) or is_counter) and all(label.isdecimal() for label in labels)


def _looks_like_ids(cells: list[str], named_ids: list[int]) -> bool:
    labels = [label for label in map(as_label, cells) if label]
    is_counter = len(labels) > 1 and labels == [str(number) for number in range(len(labels))]
    has_fractions = any(re.fullmatch(r"-?\d*[.,]\d+", label) for label in labels)
    return bool(labels) and not has_fractions and not _is_row_numbers(labels, named_ids, is_counter)


def _best_matching(
    cells: list[list[str]],
    of_scans: list[int],
    of_people: list[int],
    n_known: Callable[[list[str]], int],
) -> int | None:
    candidates = of_scans + of_people
    if len(candidates) < 2:
        return next(iter(candidates), None)
    counts = {at: n_known(ids_in(cells[at])) for at in candidates}
    # A column of lower rank may be mere row numbers, so it is used only where the others fail.
    first_of_people = [at for at in of_people if counts[at]][:1]
    return max(of_scans + first_of_people or candidates, key=counts.__getitem__)
