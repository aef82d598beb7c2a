"""Which time each column of ages is of, and from those, each scan's age."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._ages import PER_YEAR, ages_in, are_bands
from neurovnn.people._cells import as_number, decoded, name_words
from neurovnn.people._ids import (
    LONGITUDINAL,
    Scans,
    before_realignment,
    by_number,
    is_cat12_average,
    is_later,
    person_of,
    session_key,
)
from neurovnn.people._merge import Conflicts, first_known
from neurovnn.people._reading import BY_NAME
from neurovnn.people._sheet import Column, Sheet
from neurovnn.people._words import UNITS, age_kind, meaning, means, pattern

BASELINE_AGE = "age_at_baseline"
_OF_ROW, _OF_PERSON, _AT_BASELINE, _ELAPSED = "row", "person", "baseline", "elapsed"
_UNIT = re.compile(rf"(?=\w\w){pattern(*UNITS)}")
_SAME_AGE_WITHIN = 1  # One column may hold whole years.
_LONGEST_FOLLOW_UP, _LONGEST_STUDY = 25, 60


def choose_ages(sheet: Sheet, scans: Scans) -> None:
    """Choose the columns that bear on age, once the rows' people and sessions are known."""
    is_stated, has_visits = "age" in sheet.said.columns, any(sheet.sessions)
    mentions = [each for each in sheet.columns if not is_stated and _mentions_age(each.name)]
    banded = list(filter(are_bands, dict.fromkeys(sheet.roles["age"] + mentions)))
    kinds = {each: age_kind(each.name) for each in sheet.roles["age"] if each not in banded}
    # Beside sessions, a plain age is often the baseline's.
    exact = sorted(kinds, key=lambda each: has_visits and kinds[each] in ("unsaid", "at baseline"))
    main, others = next(iter(exact), None), exact[1:]
    free = [each for each in mentions if each not in banded and each is not main]
    by_session = _session_columns(sheet, free, main, scans)
    elapsed = None if is_stated else elapsed_years(sheet.cells, sheet.people, sheet.sessions)

    def take(column: Column, reason: str, unit: str = "years") -> pd.Series:
        ages, unit = ages_in(column, sheet.notices, unit)
        sheet.choose("age", column.name, reason, decoding=unit)
        return ages

    unit = "years"
    if main:
        # R and pandas add .1 to a name that is repeated, which is then no session's number.
        repeats = [each for each in free if each.name == f"{main.name}.1"]
        for other in repeats + [each for each in others if kinds[each] == kinds[main]]:
            if _apart(main, other).median() >= _SAME_AGE_WITHIN:
                raise InputError(
                    f"{sheet.source} has two different columns of ages, {main.name} and "
                    f"{other.name}. Keep one, or choose with --column age=NAME."
                )
        when, reason = (_OF_ROW, sheet.reason("age")) if is_stated else _time_of(exact, elapsed)
        if when == _OF_ROW and by_session:
            if _quietly(main).groupby(np.asarray(sheet.people)).nunique().max() > 1:
                by_session = {}
            else:
                when, reason = _OF_PERSON, "for sessions without a column of their own"
        sheet.ages[when], main.is_used = take(main, reason), True
        unit = sheet.choices[-1].decoding if main.entry else unit
        for plain in [each for each in others if kinds[each] == "unsaid"][:1]:
            if has_visits and when == _OF_ROW and _apart(main, plain).min() < _SAME_AGE_WITHIN:
                sheet.ages[_OF_PERSON] = take(plain, "for a first visit without its own")
    elif banded and not by_session:
        sheet.tell(
            f"{banded[0].name} holds ranges of ages, or codes for them, so it is not used. Give "
            "exact ages."
        )
    for key, column in by_session.items():
        sheet.session_ages[key] = take(column, f"it names the session {key}", unit)
    if _AT_BASELINE in sheet.ages:
        sheet.ages[BASELINE_AGE] = sheet.ages[_AT_BASELINE]
    if elapsed is not None:
        name = elapsed.name
        sheet.choose("age", name, "it is the time since the baseline", decoding=_unit_in(name))
        _add_elapsed(sheet, elapsed)


def _mentions_age(name: object) -> bool:
    return "age" in str(name).casefold() and "age" in _words(name)


def _words(name: object) -> list[str]:
    return name_words(re.sub(r"(?i)^age(?=[a-z]+\d|band|range|group|bin|cat)", "age_", str(name)))


def _quietly(column: Column) -> pd.Series:
    try:
        return ages_in(column, Notices())[0]
    except InputError:
        return pd.Series(np.nan, column.cells.index)


def _apart(first: Column, second: Column) -> pd.Series:
    return (_quietly(first) - _quietly(second)).abs()


def _time_of(columns: list[Column], elapsed: pd.Series | None) -> tuple[str, str]:
    """Whether the best column has each row's age, the person's only one, or the baseline's."""
    main, sheet = columns[0], columns[0].sheet
    if age_kind(main.name) == "at baseline":
        return _AT_BASELINE, "its name says that it is the age at baseline"
    if elapsed is None and not any(sheet.sessions):
        return _OF_ROW, BY_NAME
    ages = _quietly(main)
    both = pd.DataFrame({"age": ages, "time": sheet.sessions if elapsed is None else elapsed})
    counts = both.assign(person=sheet.people).dropna().groupby("person").nunique()
    stands_still = counts["age"][counts["time"] > 1] == 1
    if elapsed is None:
        is_one = len(stands_still) > 1 and stands_still.all()
        return (_OF_PERSON, "it is the same at every visit") if is_one else (_OF_ROW, BY_NAME)
    if len(stands_still):
        is_baseline = stands_still.mean() >= 0.9
    elif baselines := [each for each in columns if age_kind(each.name) == "at baseline"]:
        is_baseline = _quietly(baselines[0]).equals(ages)
    elif not (is_baseline := means("beside a baseline age", elapsed.name)) and elapsed.max() > 0:
        sheet.tell(
            "the age was taken as that at the scan. If it is the age at baseline, name its column "
            f"{BASELINE_AGE}, and {elapsed.name} will be added to it."
        )
    return (_AT_BASELINE, "it stays the same as time passes") if is_baseline else (_OF_ROW, BY_NAME)


def elapsed_years(
    table: pd.DataFrame, people: Sequence[str], visits: Sequence[str | None]
) -> pd.Series | None:
    """The column that holds each visit's time since the first, if there is one."""
    found = []
    for at, name in enumerate(table.columns):
        if not (unit := _unit_in(name)):
            continue
        rest = "".join(word for word in name_words(name) if not _UNIT.fullmatch(word))
        if not (kind := meaning(rest, "since baseline", "some time")):
            continue
        years = decoded(table.iloc[:, at], as_number).astype(float) / PER_YEAR[unit]
        years = years.mask(years.abs() > _LONGEST_STUDY).rename(name)  # 999 is a code.
        spans = pd.DataFrame({"years": years, "visit": visits}).groupby(np.asarray(people))
        starts = spans["years"].min()[spans["years"].nunique() > 1]
        if kind == "since baseline":  # One number on all of a person's visits is an outcome.
            fits = years.count() and (len(starts) or spans["visit"].nunique().max() < 2)
        else:  # Years of education or of follow-up do not start at zero, and then grow.
            fits = len(starts) and (starts == 0).mean() >= 0.5
        if fits:
            found.append((kind != "since baseline", -years.nunique(), at, years))
    return min(found)[-1] if found else None


def _unit_in(name: object) -> str | None:
    units = list(filter(_UNIT.fullmatch, name_words(name)))
    return meaning(units[0], *UNITS) if len(units) == 1 else None


def _add_elapsed(sheet: Sheet, years: pd.Series) -> None:
    """Add the time since baseline to the table's own ages, or else keep it for another's."""
    if not (found := sheet.ages):
        found[_ELAPSED] = years
        return
    people, ages = pd.Series(sheet.people), found.get(_OF_ROW, years * np.nan)
    start = found.get(_AT_BASELINE, found.get(_OF_PERSON, ages - years))
    start = start.fillna(start.groupby(people).transform("first"))
    if (ages.isna() & (start + years).notna() & years.ne(0)).any():
        sheet.tell(f"each visit's age is the age at baseline plus {years.name}.")
        found[BASELINE_AGE] = start
    if _AT_BASELINE in found:  # Without a time, only a person's one row can be the baseline.
        found[_AT_BASELINE] = start.where(years.isna() & ~people.duplicated(keep=False))
    found[_OF_ROW] = ages.fillna(start + years)


def _session_columns(
    sheet: Sheet, free: list[Column], main: Column | None, scans: Scans
) -> dict[str, Column]:
    """For each of the scans' sessions, the column such as age_ses02 that is named after it."""
    columns: dict[str, Column] = {}
    for column in free:
        # age2 is often a term for a regression, centred or not.
        is_far = main and _apart(main, column).median() > _LONGEST_FOLLOW_UP
        if (main and main.entry) or (_quietly(column).count() and not is_far):
            for key in _sessions_in(column.name):
                columns.setdefault(key, column)
    sessions = set(filter(None, scans.keys))
    theirs, ours = by_number(columns), by_number(sessions)
    # age_t1 is session 1 only if both count from the same number.
    if (0 in theirs) == (0 in ours) or any("instance" in key for key in columns):
        columns = {ours[n]: columns[theirs[n]] for n in ours.keys() & theirs.keys()} | columns
    if main and age_kind(main.name) == "at baseline" and "followup" in columns:
        columns.setdefault("baseline", main)
    has_both = {"baseline", "followup"} <= columns.keys() and not theirs
    if has_both and ours.keys() in ({0, 1}, {1, 2}):
        columns |= {ours[min(ours)]: columns["baseline"], ours[max(ours)]: columns["followup"]}
    found = {key: columns[key] for key in sorted(sessions & columns.keys())}
    unused = [column.name for column in free if _names_a_session(column.name)]
    if unused and not found and not (main and sessions):
        cause = "the scans have no session. State it with --label PATH:session=LABEL"
        if listed := some(sorted(sessions)):
            cause = f"the scans' sessions are {listed}. Name the columns after those"
        sheet.notices.add(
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
        for when, ages in sheet.ages.items():
            ages, is_of_visit = sheet.by_scan(ages), sheet.is_of_visit
            if when in (_OF_ROW, _ELAPSED):
                has_visit_ages[[*sheet.listed_visits, *sheet.scans[is_of_visit]]] = True
            said[when].append(ages[is_of_visit] if when in (_OF_ROW, _ELAPSED) else ages)
            if when == _OF_ROW:
                said[_OF_PERSON].append(ages[~is_of_visit])
        for key, ages in sheet.session_ages.items():
            said[_OF_ROW].append(sheet.by_scan(ages)[keys[sheet.scans] == key])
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
        names = some(dict.fromkeys(each.name for each in said[_ELAPSED]))
        notices.add(f"Each visit's age is the age at baseline plus {names}.")
    later = _later_visits(sheets, scans)
    ages = ages.mask(later & ~own & (has_visit_ages | (ages == baseline)))
    borrowed = pd.DataFrame({"person": people, "is_later": later, "is_baseline": ages == baseline})
    _note_borrowed(borrowed[~own & ages.notna()], scans, notices)
    return {"age": ages} | ({BASELINE_AGE: baseline} if baseline.count() else {})


def _later_visits(sheets: Sequence[Sheet], scans: Scans) -> np.ndarray:
    if not any(scans.keys):
        return np.zeros(len(scans.ids), dtype=bool)
    visits: dict[str, set[str | None]] = defaultdict(set)
    for person, key in zip(scans.people, scans.keys, strict=True):
        visits[person].add(key)
    for sheet in sheets:
        for scan, listed in sheet.listed_visits.items():
            visits[scans.people[scan]] |= listed
    everyones = {key for own in visits.values() for key in own if key}
    pairs = zip(scans.keys, scans.people, strict=True)
    return np.array([is_later(key, visits[person], everyones) for key, person in pairs])


def _note_borrowed(borrowed: pd.DataFrame, scans: Scans, notices: Notices) -> None:
    """Tell of the scans that got their person's only age, if it may be another visit's."""
    visits, whose = defaultdict(set), borrowed["person"].to_dict()
    for at, person in whose.items():
        name = scans.ids[at].partition(LONGITUDINAL)[0]
        if scans.keys[at] or not (name == person or is_cat12_average(name)):
            visits[person].add(scans.keys[at] or person_of(before_realignment(name)))
    baseline, later = (borrowed.index[borrowed[name]] for name in ("is_baseline", "is_later"))
    remedy = "give an age per session with --sessions."
    notices.add_listing(
        [scans.names[at] for at in baseline if not scans.keys[at]],
        "The age at baseline was taken for {count} without a session: {names}. If scanning came "
        "later, give the age at the scan; if not, confirm it with --column age=NAME.",
    )
    notices.add_listing(
        {scans.names[at]: person for at, person in whose.items() if len(visits[person]) > 1},
        f"One age stands for several sessions of {{names}}. If time passed between them, {remedy}",
    )
    notices.add_listing(
        [scans.names[at] for at in later if len(visits[whose[at]]) == 1],
        "The person's one age was taken for {count} from a later session: {names}. If it is the "
        f"age at baseline, {remedy}",
    )
