"""Which time each column of ages is of, and from those, each scan's age."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._ages import PER_YEAR, ages_in, are_bands
from neurovnn.people._cells import as_number, decoded, name_key, name_words
from neurovnn.people._ids import (
    LONGITUDINAL,
    before_realignment,
    by_number,
    is_cat12_average,
    is_later,
    person_of,
    session_key,
)
from neurovnn.people._inputs import Statements, Table
from neurovnn.people._merge import Conflicts, first_known
from neurovnn.people._names import UNITS, Roles, age_kind
from neurovnn.people._sheet import BY_NAME, STATED, Choice, Scans, Sheet
from neurovnn.people._words import meaning, means, pattern

BASELINE_AGE = "age_at_baseline"
_OF_ROW, _OF_PERSON, _AT_BASELINE, _ELAPSED = "row", "person", "baseline", "elapsed"
_UNIT = re.compile(rf"(?=\w\w){pattern(*UNITS)}")
_SAME_AGE_WITHIN = 1  # One column may hold whole years.
_LONGEST_FOLLOW_UP, _LONGEST_STUDY = 25, 60


def choose_ages(
    table: Table,
    roles: Roles,
    said: Statements,
    people: Sequence[str],
    visits: Sequence[str | None],
    scans: Scans,
    notices: Notices,
) -> list[Choice]:
    """The columns that bear on age. `people` and `visits` say whose each row is, and of when."""
    names, proposed, is_stated = table.cells.columns, roles.get("age", []), "age" in said.columns
    mentions = [] if is_stated else [at for at, n in enumerate(names) if _mentions_age(n)]
    banded = [at for at in dict.fromkeys(proposed + mentions) if are_bands(table, at)]
    exact = [at for at in proposed if at not in banded]
    kinds = {at: age_kind(name_key(names[at])) for at in exact}
    if any(visits):  # A plain age is then often the baseline's.
        exact.sort(key=lambda at: kinds[at] in ("unsaid", "at baseline"))

    def choice(at: int, when: str, reason: str, usual: str = "years") -> Choice:
        ages, unit = ages_in(table, at, notices, usual)
        return Choice("age", table.source, names[at], reason, unit, ages, when=when)

    reason = STATED if is_stated else BY_NAME
    main = [replace(choice(at, _OF_ROW, reason), at=at) for at in exact[:1]]
    for at in exact[1:]:
        if kinds[at] == kinds[exact[0]]:
            _check_agreement(table, main[0], at)
    if is_stated and main:
        return main

    unit = main[0].decoding if main and table.said_of(main[0].column) else "years"
    free = [at for at in mentions if at not in banded and at not in exact[:1]]
    by_session = [
        replace(choice(at, _OF_ROW, f"it names the session {key}", unit), session=key)
        for key, at in _session_columns(table, free, main, scans, notices).items()
    ]
    elapsed = [] if is_stated else elapsed_column(table, people, visits)
    if main:
        baselines = [at for at in exact[1:] if kinds[at] == "at baseline"]
        when, reason = _time_of(table, main[0], elapsed, baselines, people, visits, notices)
        if when == _OF_ROW and _varies(main[0], people).any():
            by_session = []
        elif when == _OF_ROW and by_session:
            when, reason = _OF_PERSON, "for sessions without a column of their own"
        main = [replace(main[0], when=when, reason=reason)]
        plain = [at for at in exact[1:] if kinds[at] == "unsaid"]
        if plain and any(visits) and when == _OF_ROW and _are_alike(table, main[0], plain[0]):
            main.append(choice(plain[0], _OF_PERSON, "for a first visit without its own"))
    elif banded and not by_session:
        notices.add(
            f"{table.source}: {names[banded[0]]} holds ranges of ages, or codes for them, so it is "
            "not used. Give exact ages."
        )
    return main + by_session + elapsed


def _mentions_age(name: object) -> bool:
    return "age" in str(name).casefold() and "age" in _words(name)


def _words(name: object) -> list[str]:
    return name_words(re.sub(r"(?i)^age(?=[a-z]+\d|band|range|group|bin|cat)", "age_", str(name)))


def _quietly(table: Table, at: int) -> pd.Series:
    try:
        return ages_in(table, at, Notices())[0]
    except InputError:
        return pd.Series(np.nan, table.cells.index)


def _are_alike(table: Table, main: Choice, at: int) -> bool:
    return bool((_quietly(table, at) - main.values).abs().min() < _SAME_AGE_WITHIN)


def _check_agreement(table: Table, main: Choice, at: int) -> None:
    if (_quietly(table, at) - main.values).abs().median() >= _SAME_AGE_WITHIN:
        raise InputError(
            f"{table.source} has two different columns of ages, {main.column} and "
            f"{table.cells.columns[at]}. Keep one, or choose with --column age=NAME."
        )


def _varies(ages: Choice, people: Sequence[str]) -> pd.Series:
    return ages.values.groupby(np.asarray(people)).nunique() > 1


def _time_of(
    table: Table,
    main: Choice,
    elapsed: list[Choice],
    baselines: list[int],
    people: Sequence[str],
    visits: Sequence[str | None],
    notices: Notices,
) -> tuple[str, str]:
    """Whether a table's main age is each row's own, the person's only one, or the baseline's."""
    if age_kind(name_key(main.column)) == "at baseline":
        return _AT_BASELINE, "its name says that it is the age at baseline"
    if not elapsed and not any(visits):
        return _OF_ROW, BY_NAME
    times = elapsed[0].values if elapsed else pd.Series(visits, table.cells.index)
    both = pd.DataFrame({"age": main.values, "time": times})
    counts = both.where(both.notna().all(axis=1), axis=0).groupby(np.asarray(people)).nunique()
    stands_still = counts["age"][counts["time"] > 1] == 1
    if not elapsed:
        is_one = len(stands_still) > 1 and stands_still.all()
        return (_OF_PERSON, "it is the same at every visit") if is_one else (_OF_ROW, BY_NAME)
    if len(stands_still):
        is_baseline = stands_still.mean() >= 0.9
    elif baselines:
        is_baseline = _quietly(table, baselines[0]).equals(main.values)
    elif not (is_baseline := means("beside a baseline age", name_key(elapsed[0].column))) and (
        both["time"].gt(0).any()
    ):
        notices.add(
            f"{table.source}: the age was taken as that at the scan. If it is the age at baseline, "
            f"name its column {BASELINE_AGE}, and {elapsed[0].column} will be added to it."
        )
    return (_AT_BASELINE, "it stays the same as time passes") if is_baseline else (_OF_ROW, BY_NAME)


def elapsed_column(
    table: Table, people: Sequence[str], visits: Sequence[str | None]
) -> list[Choice]:
    """The column that holds each visit's time since the first, if there is one."""
    found = []
    for at, name in enumerate(table.cells.columns):
        words = name_words(name)
        if len(units := list(filter(_UNIT.fullmatch, words))) != 1:
            continue
        rest = "".join(word for word in words if word not in units)
        if not (kind := meaning(rest, "since baseline", "some time")):
            continue
        unit = str(meaning(units[0], *UNITS))
        years = decoded(table.column(at), as_number).astype(float) / PER_YEAR[unit]
        years = years.mask(years.abs() > _LONGEST_STUDY)  # 999 is a code.
        spans = pd.DataFrame({"years": years, "visit": visits}).groupby(np.asarray(people))
        starts = spans["years"].min()[spans["years"].nunique() > 1]
        if kind == "since baseline":  # One number on all of a person's visits is an outcome.
            fits = years.count() and (len(starts) or spans["visit"].nunique().max() < 2)
        else:  # Years of education or of follow-up do not start at zero, and then grow.
            fits = len(starts) and (starts == 0).mean() >= 0.5
        if fits:
            reason = "it is the time since the baseline"
            choice = Choice("age", table.source, name, reason, unit, years, when=_ELAPSED)
            found.append(((kind != "since baseline", -years.nunique(), at), choice))
    return [min(found)[1]] if found else []


def _session_columns(
    table: Table, free: list[int], main: list[Choice], scans: Scans, notices: Notices
) -> dict[str, int]:
    """For each of the scans' sessions, the column such as age_ses02 that is named after it."""
    columns: dict[str, int] = {}
    for at in free:
        # age2 is often a term for a regression, centred or not.
        ages = _quietly(table, at)
        apart = (ages - main[0].values).abs().median() if main and ages.count() else 0
        in_years = not table.said_of(main[0].column) if main else True
        if (ages.count() or not in_years) and not (in_years and apart > _LONGEST_FOLLOW_UP):
            for key in _sessions_in(table.cells.columns[at]):
                columns.setdefault(key, at)
    sessions = set(filter(None, scans.keys))
    theirs, ours = by_number(columns), by_number(sessions)
    # age_t1 is session 1 only if both count from the same number.
    if (0 in theirs) == (0 in ours) or any("instance" in key for key in columns):
        columns = {ours[n]: columns[theirs[n]] for n in ours.keys() & theirs.keys()} | columns
    if main and age_kind(name_key(main[0].column)) == "at baseline" and "followup" in columns:
        columns.setdefault("baseline", main[0].at or 0)
    if (
        {"baseline", "followup"} <= columns.keys()
        and not theirs
        and ours.keys() in ({0, 1}, {1, 2})
    ):
        columns |= {ours[min(ours)]: columns["baseline"], ours[max(ours)]: columns["followup"]}
    found = {key: columns[key] for key in sorted(sessions & columns.keys())}
    unused = [name for at in free if _names_a_session(name := table.cells.columns[at])]
    if unused and not found and not (main and sessions):
        cause = "the scans have no session. State it with --label PATH:session=LABEL"
        if sessions:
            cause = (
                f"the scans' sessions are {some(sorted(sessions))}. Name the columns after those"
            )
        notices.add(
            f"The ages by session in {some(unused)} were not used, because {cause}, or choose one "
            "with --column age=NAME."
        )
    return found


def _sessions_in(name: object) -> Iterator[str]:
    """The `session_key`s that the name of a column of ages may hold, the most literal first."""
    words = [word for word in _words(name) if word != "age"]
    units = [at for at, word in enumerate(words) if _UNIT.fullmatch(word)]
    plain = [word for at, word in enumerate(words) if at not in units[-1:]]
    for kinds in ((), ("at visit",), ("filler", "at scan", "at interview"), ("filler", "at visit")):
        for each in (words, plain):
            if kept := [word for word in each if not meaning(word, *kinds)]:
                yield str(session_key("".join(kept)))


def _names_a_session(name: object) -> bool:
    keys = list(_sessions_in(name))
    is_counted = bool(by_number(keys)) and len(name_words(name)) > 2
    return is_counted or any(means("later visit", key) for key in keys)


def ages_of(
    sheets: Sequence[Sheet], scans: Scans, people: list[str], conflicts: Conflicts, notices: Notices
) -> dict[str, pd.Series]:
    """Each scan's age: its visit's, or the baseline's plus the time since, or else the person's."""
    said: dict[str, list[pd.Series]] = defaultdict(list)
    n_scans, keys = len(people), np.array(scans.keys, dtype=object)
    has_visit_ages = np.zeros(n_scans, dtype=bool)
    for sheet in sheets:
        columns = {each.when: each for each in sheet.choices if each.when and not each.session}
        if rows := _row_ages(sheet, columns, notices):
            for when, ages in rows.items():
                if when in (_OF_ROW, _ELAPSED):
                    said[when].append(sheet.by_scan(ages, sheet.is_of_visit))
                    has_visit_ages[[*sheet.visits, *sheet.scans[sheet.is_of_visit]]] = True
                if when != _ELAPSED:
                    pairs = ~sheet.is_of_visit if when == _OF_ROW else slice(None)
                    said[_OF_PERSON if when == _OF_ROW else when].append(sheet.by_scan(ages, pairs))
        for each in sheet.choices:
            if each.session:
                said[_OF_ROW].append(sheet.by_scan(each.values, keys[sheet.scans] == each.session))
                has_visit_ages[sheet.scans] = True
    if not said.keys() - {_ELAPSED}:
        return {}

    def known(*tiers: list[pd.Series], name: str = "age") -> pd.Series:
        return first_known(tiers, n_scans, name, conflicts).astype(float)

    one_age = [said[_OF_PERSON], said[_AT_BASELINE]]
    start = first_known(one_age[::-1], n_scans, "age", {}).astype(float)
    timed = (start + known(said[_ELAPSED], name="the time since baseline")).dropna()
    own = first_known([said[_OF_ROW], [timed]], n_scans, "age", {}).notna().to_numpy()
    ages = known(said[_OF_ROW], [timed], *one_age)
    baseline = known(said[BASELINE_AGE], [start[timed.index]], name=BASELINE_AGE)
    if len(timed) and not np.allclose(timed, start[timed.index]):
        names = (each.column for sheet in sheets for each in sheet.choices if each.when == _ELAPSED)
        notices.add(f"Each visit's age is the age at baseline plus {some(dict.fromkeys(names))}.")
    later = _later_visits(sheets, scans)
    ages = ages.mask(later & ~own & (has_visit_ages | (ages == baseline)))
    borrowed = np.flatnonzero(~own & ages.notna())
    _note_borrowed(borrowed.tolist(), scans, people, later, (ages == baseline).to_numpy(), notices)
    return {"age": ages} | ({BASELINE_AGE: baseline} if baseline.count() else {})


def _row_ages(sheet: Sheet, columns: dict[str, Choice], notices: Notices) -> dict[str, pd.Series]:
    """A table's ages by the time that they are of, with its own time since baseline added."""
    found = {when: each.values for when, each in columns.items()}
    if _AT_BASELINE in found:
        found[BASELINE_AGE] = found[_AT_BASELINE]
    if _ELAPSED not in found or len(found) == 1:
        return found
    years, people = found.pop(_ELAPSED), pd.Series(sheet.people, sheet.facts.index)
    ages = found.get(_OF_ROW, years * np.nan)
    start = found.get(_AT_BASELINE, found.get(_OF_PERSON, ages - years))
    start = start.fillna(start.groupby(people).transform("first"))
    if (ages.isna() & (start + years).notna() & years.ne(0)).any():
        name = columns[_ELAPSED].column
        notices.add(f"{sheet.table.source}: each visit's age is the age at baseline plus {name}.")
        found[BASELINE_AGE] = start
    if _AT_BASELINE in found:  # Without a time, only a person's one row can be the baseline.
        found[_AT_BASELINE] = start.where(years.isna() & ~people.duplicated(keep=False))
    return found | {_OF_ROW: ages.fillna(start + years)}


def _later_visits(sheets: Sequence[Sheet], scans: Scans) -> np.ndarray:
    if not any(scans.keys):
        return np.zeros(len(scans.ids), dtype=bool)
    visits: dict[str, set[str | None]] = defaultdict(set)
    for person, key in zip(scans.people, scans.keys, strict=True):
        visits[person].add(key)
    for sheet in sheets:
        for scan, listed in sheet.visits.items():
            visits[scans.people[scan]] |= listed
    everyones = {key for own in visits.values() for key in own if key}
    pairs = zip(scans.keys, scans.people, strict=True)
    return np.array([is_later(key, visits[person], everyones) for key, person in pairs])


def _note_borrowed(
    positions: list[int],
    scans: Scans,
    people: list[str],
    later: np.ndarray,
    is_baseline: np.ndarray,
    notices: Notices,
) -> None:
    """Tell of the scans that got their person's only age, if it may be another visit's."""
    visits = defaultdict(set)
    for at in positions:
        name = scans.ids[at].partition(LONGITUDINAL)[0]
        if scans.keys[at] or not (name == people[at] or is_cat12_average(name)):
            visits[people[at]].add(scans.keys[at] or person_of(before_realignment(name)))
    remedy = "give an age per session with --sessions."
    notices.add_listing(
        [scans.names[at] for at in positions if is_baseline[at] and not scans.keys[at]],
        "The age at baseline was taken for {count} without a session: {names}. If scanning came "
        "later, give the age at the scan; if not, confirm it with --column age=NAME.",
    )
    notices.add_listing(
        {scans.names[at]: people[at] for at in positions if len(visits[people[at]]) > 1},
        f"One age stands for several sessions of {{names}}. If time passed between them, {remedy}",
    )
    notices.add_listing(
        [scans.names[at] for at in positions if later[at] and len(visits[people[at]]) == 1],
        "The person's one age was taken for {count} from a later session: {names}. If it is the "
        f"age at baseline, {remedy}",
    )
