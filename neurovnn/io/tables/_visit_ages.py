"""Each scan's age once the tables are joined: the visit's where they give it, else a warning."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.cohort import (
    BASELINE_AGE,
    LONGITUDINAL,
    add_elapsed,
    ages_by_session,
    before_realignment,
    elapsed_years,
    is_cat12_average,
    is_later,
    names_a_session,
    person_of,
    session_key,
)
from neurovnn.io.tables._scans import Scans

_SOURCE = "The tables"


@dataclass
class AgeOrigins:
    """Where the join found each scan's age."""

    is_own: np.ndarray
    """Whether it was said of the scan or its session, and not only of the person."""
    is_expected: np.ndarray
    """Whether a table has ages by session for the scan's person."""
    sessions: dict[str, set[str | None]]
    """Each person's sessions, with those that have no scan."""
    is_elapsed_added: bool = False


def settle_ages(
    table: pd.DataFrame, scans: Scans, origins: AgeOrigins, notices: Notices
) -> pd.DataFrame:
    """Correct the joined table's ages for the time between visits."""
    keys = [session_key(session) for session in scans.sessions]
    is_own, is_expected = origins.is_own.copy(), origins.is_expected.copy()
    by_session = ages_by_session(table, keys)
    if by_session.shape[1]:
        ages = table.get("age", pd.Series(np.nan, table.index)).astype(float)
        # Ages that already differ between a person's visits are the visits' own.
        is_settled = is_own & (ages.groupby(scans.people).transform("nunique") > 1).to_numpy()
        for key, column in by_session.items():
            is_there = np.array([each == key for each in keys])
            is_given = is_there & column.notna().to_numpy() & ~is_settled
            ages, is_own, is_expected = (
                ages.mask(is_given, column),
                is_own | is_given,
                is_expected | is_there,
            )
        table = table.assign(age=ages)
    elif unused := [name for name in table if names_a_session(name) and not any(keys)]:
        notices.add(
            f"The ages by session in {some(unused)} were not used, because the scans have no "
            "session. State it with --label PATH:session=LABEL, or choose with --column age=NAME."
        )
    elif "age" not in table and (unused := list(filter(names_a_session, table))):
        notices.add(
            f"The ages by session in {some(unused)} were not used, because the scans' sessions are "
            f"{some(dict.fromkeys(filter(None, scans.sessions)))}. Name the columns after those."
        )
    if "age" not in table:
        return table

    stated = table.get("participant_id", scans.people)
    people = [
        own if isinstance(own, str) else other
        for own, other in zip(stated, scans.people, strict=True)
    ]
    years = elapsed_years(table, people)
    if years is not None and not origins.is_elapsed_added:
        is_timed = ~is_own & (years.notna() & table["age"].notna()).to_numpy()
        if (years[is_timed] != 0).any():
            notices.add(f"{_SOURCE}: each visit's age is the age at baseline plus {years.name}.")
            baseline = table.get(BASELINE_AGE, table["age"].where(is_timed))
            ages = table["age"] + years.where(is_timed, 0)
            table = table.assign(age=ages, **{BASELINE_AGE: baseline})
        elif is_own.any():
            table = add_elapsed(table, people, _SOURCE, notices)
        is_own |= is_timed

    everyones = {key for own in origins.sessions.values() for key in own if key}
    pairs = zip(keys, scans.people, strict=True)
    later = np.array([is_later(key, origins.sessions[person], everyones) for key, person in pairs])
    if (is_wrong := later & is_expected & ~is_own).any():
        table = table.assign(age=table["age"].mask(is_wrong))
    if BASELINE_AGE in table and years is None:
        is_baseline = (table[BASELINE_AGE] == table["age"]).to_numpy()
        is_own &= ~(later & is_baseline)
        notices.add_listing(
            [scans.ids[at] for at in np.flatnonzero(is_baseline) if keys[at] is None],
            "The age at baseline was taken for {count} without a session: {names}. If scanning "
            "came later, give the age at the scan; if not, confirm by naming the column age.",
        )
    is_doubted = ~is_own
    if (
        years is None
        and by_session.columns.isin(["baseline"]).all()
        and _never_age(table["age"], people, keys)
    ):
        is_doubted[:] = True
    doubted = np.flatnonzero(is_doubted & table["age"].notna()).tolist()
    _note_shared_ages(
        doubted, scans, list(zip(people, table["age"], strict=True)), later & ~is_own, notices
    )
    return table


def _never_age(ages: pd.Series, people: list[str], keys: list[str | None]) -> bool:
    """Whether one age stands on all of a person's rows, for everyone who came back."""
    if not any(keys):
        return False
    counts = pd.DataFrame({"age": ages, "key": keys}).dropna()
    counts = counts.groupby(np.asarray(people)[counts.index]).nunique()
    returned = counts["age"][counts["key"] > 1]
    return len(returned) > 1 and bool((returned == 1).all())


def _note_shared_ages(
    positions: list[int],
    scans: Scans,
    aged: list[tuple[str, float]],
    later: np.ndarray,
    notices: Notices,
) -> None:
    visits = defaultdict(set)
    for at in positions:
        name = scans.ids[at].partition(LONGITUDINAL)[0]
        is_template = name == aged[at][0] or is_cat12_average(name)
        if scans.sessions[at] or not is_template:
            visit = session_key(scans.sessions[at]) or person_of(before_realignment(name))
            visits[aged[at]].add(visit)
    remedy = "give an age per session with --sessions."
    notices.add_listing(
        {scans.ids[at]: aged[at][0] for at in positions if len(visits[aged[at]]) > 1},
        f"One age stands for several sessions of {{names}}. If time passed between them, {remedy}",
    )
    notices.add_listing(
        [scans.ids[at] for at in positions if later[at] and len(visits[aged[at]]) == 1],
        "The person's one age was taken for {count} from a later session: {names}. If it is the "
        f"age at baseline, {remedy}",
    )
