"""Which column of a participants table finds the scans: each is tried, and they must agree."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from neurovnn._messages import some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import as_label, as_number, labels_in, name_key
from neurovnn.people._id_columns import (
    are_codes,
    are_plain_numbers,
    counts_from,
    forget_people,
    has_role,
    is_counter,
    is_id_name,
    is_of_others,
)
from neurovnn.people._ids import (
    LONGITUDINAL,
    before_realignment,
    ids_in,
    is_cat12_average,
    pair_loosely,
)
from neurovnn.people._inputs import ID_ROLES, Table
from neurovnn.people._names import Roles
from neurovnn.people._sheet import Scans

_REMEDY = "Name the column that holds the scans' ids with --column participant_id=NAME."


class Key:
    """One column taken as the ids, and the rows that each scan then finds."""

    def __init__(self, at: int, name: str, ids: list[str], scans: Scans, is_known: bool) -> None:
        self.at, self.name, self.ids, self.is_known = at, name, ids, is_known
        self.title = name or "the unnamed column"
        self.rows, self.loose = _rows_by_scan(ids, scans)
        self.count = sum(map(bool, self.rows))
        self.rows_per_scan = sum(map(len, self.rows)) / max(self.count, 1)
        self.is_loose = any(person in self.loose for person in scans.people)
        # A footer, such as a total, does not turn a column of numbers into text.
        found = self.count and are_plain_numbers([ids[row] for own in self.rows for row in own])
        labels = list(filter(str.isdecimal if found else None, ids))
        self.is_numbers, self.is_counter = are_plain_numbers(labels), is_counter(name, labels)

    def first_quarrel(self, other: "Key") -> int | None:
        """A scan for which the two find different rows."""
        pairs = enumerate(zip(self.rows, other.rows, strict=True))
        return next((scan for scan, (a, b) in pairs if a and b and set(a).isdisjoint(b)), None)


def _rows_by_scan(ids: Sequence[str], scans: Scans) -> tuple[list[list[int]], dict[str, str]]:
    """The rows that bear each scan's own id or else its person's, and the ids paired loosely."""
    by_id, by_person = defaultdict(list), defaultdict(list)
    for row, name in enumerate(ids):
        by_person[person := scans.person_of(name)].append(row)
        if name != person:
            by_id[name].append(row)
    loose = {} if by_person.keys() >= set(scans.people) else _pair(scans, by_person.keys() - {""})
    rows = []
    for scan, person in zip(scans.ids, scans.people, strict=True):
        if not by_id and scan not in by_person and person in by_person and "." not in scan:
            rows.append(by_person[person])  # The usual table, with a row for each person.
            continue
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


def choose_key(table: Table, roles: Roles, columns: Mapping[str, str], scans: Scans) -> Key:
    """The column by which the scans are found. It may find none."""
    names = table.cells.columns
    known = [at for role in ID_ROLES for at in roles.get(role, [])]
    stated = {name_key(columns[role]) for role in ID_ROLES if columns.get(role)}
    chosen = [at for at in known if name_key(names[at]) in stated]
    tried = [
        Key(at, names[at], ids_in(table.column(at)), scans, at in known)
        for at in known + ([] if chosen else _other_candidates(table, roles, scans))
    ]
    if not tried:
        raise InputError(
            f"{table.source} has no id column among {some(filter(None, names))}. "
            "Name it with --column participant_id=NAME."
        )
    keys = [each for each in tried if each.count]
    if all(each.is_numbers for each in keys):
        for each in tried:  # The thickness table has the same counter, and says what it counts.
            if alias := each.is_numbers and each.name and scans.aliases.get(name_key(each.name)):
                ids = [alias.get(name, name and f"{each.name} {name}") for name in each.ids]
                forget_people(roles, [each.at])
                return Key(each.at, each.name, ids, scans, True)
    if not keys:
        return next((each for each in tried if not each.is_counter), tried[0])
    if said := [each for each in keys if each.at in chosen]:
        keys = [each for each in keys if each.first_quarrel(said[0]) is None]
    else:
        keys = _without_counters(table.source, keys, tried, scans)
    most = max(each.count for each in keys)
    # Where no session tells a person's rows apart, a column that names the scan is better.
    best = min(
        (each for each in keys if each.count * 2 >= most),
        key=lambda k: ("session" not in roles and k.rows_per_scan > 1.5, -k.count, k.rows_per_scan),
    )
    _check_agreement(table.source, best, keys, scans)
    forget_people(roles, [each.at for each in tried if each.is_counter and each.at not in chosen])
    return best


def _other_candidates(table: Table, roles: Roles, scans: Scans) -> list[int]:
    """Columns of varied text, and numbers under a name that ids may have. Scores are no ids."""
    cells = table.cells.to_numpy(dtype=object).T
    first = next((at for at, column in enumerate(cells) if any(map(str.strip, column))), None)
    fewest = min(len(set(scans.people)), len(table.cells)) / 2
    found = []
    for at, (name, column) in enumerate(zip(table.cells.columns, cells, strict=True)):
        label = next(filter(None, map(as_label, column)), None)
        if label is None or has_role(at, roles) or (not name and counts_from(labels_in(column), 0)):
            continue
        is_first = at == first and not (name and roles.keys() & set(ID_ROLES))
        is_like_ids = is_id_name(name) or name_key(name).startswith("record")
        is_varied_text = as_number(label) is None and len(set(column)) >= fewest
        if is_first or is_like_ids or (is_varied_text and not is_of_others(name)):
            found.append(at)
    return found


def _without_counters(source: str, keys: list[Key], tried: list[Key], scans: Scans) -> list[Key]:
    """Numbers match scans by accident, so they yield to any column that does better."""
    most = max(each.count for each in keys)
    if spelt := [each for each in keys if not each.is_numbers and each.count * 2 >= most]:
        return spelt + [each for each in keys if each.is_numbers and not each.is_loose]
    real = [each for each in keys if not each.is_counter]
    if known := [each for each in real if each.is_known]:
        return [each for each in real if not _is_category(each, known[0])]
    if real:
        return [each for each in keys if each.name or not each.is_counter]
    rivals = [
        each.name
        for each in tried
        if not each.count and (is_id_name(each.name) or are_codes(each.ids))
    ]
    # A study may well number its people in a column named id.
    if (named := [each for each in keys if each.is_known]) and not (rivals and named[0].is_loose):
        return named
    unmatched = f", while {some(rivals)} matches none" if rivals else ""
    confirm = f"If it is the id, say so with --column participant_id={keys[0].name}"
    raise InputError(
        f"{source} has no id in common with the thickness data, except for {keys[0].title}, which "
        f"may only count the rows{unmatched}. The scans are {some(scans.ids, 3)}. "
        f"{confirm if keys[0].name else 'If it is the id, head it participant_id'}. If a scan's "
        "name holds more than its id, give --id-pattern."
    )


def _is_category(key: Key, ids: Key) -> bool:
    """Whether numbers such as a cohort_id are shared by people whom `ids` tells apart."""
    is_coarser = key.rows_per_scan > ids.rows_per_scan and key.count < ids.count
    return key.is_numbers and not key.is_known and is_coarser


def _check_agreement(source: str, best: Key, keys: list[Key], scans: Scans) -> None:
    for other in keys:
        is_serious = other.count * 2 >= best.count or (best.is_numbers and not other.is_numbers)
        if is_serious and (scan := best.first_quarrel(other)) is not None:
            raise InputError(
                f"{source}: both {best.title} and {other.title} match the scans' ids, but they "
                f"disagree: {scans.ids[scan]} is row {best.rows[scan][0] + 1} by the one and row "
                f"{other.rows[scan][0] + 1} by the other. {_REMEDY}"
            )
