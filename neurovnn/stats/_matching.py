"""Matching controls to patients on age, sex and site, and the balance that results."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    find_control_label,
    group_labels,
    pool_controls,
)
from neurovnn.exceptions import InputError
from neurovnn.stats._comparable import reasons_left_out
from neurovnn.stats._plan import check_matching
from neurovnn.stats._values import labels_of, with_persons_sex

MATCHES = "group participant_id control_id age control_age"
BALANCE = (
    "group variable group_before controls_before smd_before group_after controls_after smd_after"
)
WIDEN = "Widen the caliper, or include controls of the same sex, site and age."
_CALIPER_SDS, _LEAST_CALIPER = 0.25, 1.0


@dataclass(frozen=True, eq=False)
class MatchedSample:
    """What `match_controls` found.

    Attributes
    ----------
    cohort : Cohort
        Every scan of the matched people.
    matches : DataFrame
        A row per pair, with both ids and ages.
    balance : DataFrame
        Counts, means and standardised mean differences (`smd`), before and after matching.

    Examples
    --------
    >>> import neurovnn as nv
    >>> matched = nv.match_controls(nv.simulate_cohort(100, "desikan", 0))
    >>> len(matched.cohort) == 2 * len(matched.matches)
    True
    """

    cohort: Cohort
    matches: pd.DataFrame
    balance: pd.DataFrame


def match_controls(
    cohort: Cohort,
    controls: Label | None = None,
    *,
    group: Label | None = None,
    caliper: float | None = None,
    random_state: int | None = 0,
) -> MatchedSample:
    """Give each patient one control of the same sex and site, and of nearly the same age.

    The closest pairs are made first, and nobody is used twice. A person's age is the mean over
    their scans, and their site is that of their first. People of unknown sex or site are matched
    only with each other.

    Parameters
    ----------
    cohort : Cohort
    controls : str, optional
        The controls' label. Without it, a label such as "control" or "HC" is taken.
    group : str, optional
        The patients' label, if there are several groups besides the controls.
    caliper : float, optional
        The most years between a pair. The default is a quarter of the SD of age, or 1 if more.
    random_state : int, optional
        Decides between people of the same age.

    Returns
    -------
    MatchedSample
        With the matched `cohort`, and the DataFrames `matches` and `balance`.

    Examples
    --------
    >>> import neurovnn as nv
    >>> matched = nv.match_controls(nv.simulate_cohort(100, "desikan", 0), caliper=3)
    >>> bool((matched.matches["age"] - matched.matches["control_age"]).abs().max() <= 3)
    True
    """
    check_cohort("cohort", cohort)
    cohort, controls = pool_controls(cohort, controls)
    check_matching(caliper, random_state)
    scans = with_persons_sex(cohort.participants.reset_index(drop=True))
    reference = str(find_control_label(scans, controls))
    labels = group_labels(scans) if group is None else [str(find_control_label(scans, group))]
    if len(others := [label for label in labels if label != reference]) != 1:
        raise InputError(
            f"Matching takes one group besides the controls, and there are {len(others)}"
            + (f": {some(others)}. Name one with group=." if others else ".")
        )
    usable = (reasons_left_out(cohort.participants) == "").to_numpy()
    known = {name: labels_of(scans, name) for name in ("group", "sex", "site")}
    in_time = scans.assign(**known)[usable].sort_values(["age", "site"])
    by_person = in_time.groupby("participant_id", as_index=False)
    people = by_person.agg({"age": "mean"} | dict.fromkeys(known, "first"))
    pairs = nearest_pairs(people, others[0], reference, caliper, random_state)
    if not len(pairs):
        raise InputError(f"Nobody in the group {others[0]!r} has a match. {WIDEN}")
    kept = people.index.isin(pairs.ravel())
    rows = scans["participant_id"].isin(people["participant_id"][kept]).to_numpy()
    balance = balance_table(people, kept, others[0], reference)
    return MatchedSample(cohort.subset(rows & usable), match_table(people, pairs), balance)


def nearest_pairs(
    people: pd.DataFrame, group: str, reference: str, caliper: float | None, seed: int | None
) -> np.ndarray:
    """Positions in `people` of each member and their control, shape (n_pairs, 2)."""
    both = people[people["group"].isin([group, reference])]
    if caliper is None:
        caliper = max(_LEAST_CALIPER, _CALIPER_SDS * both["age"].std())
    # Shuffled from the order of ids, so that the order of rows does not decide ties.
    both = both.sort_values("participant_id").sample(frac=1, random_state=seed)
    pairs = []
    for _, alike in both.sort_values("age", kind="stable").groupby(["sex", "site"]):
        rows, is_member = alike.index, (alike["group"] == group).to_numpy()
        for a, b in _closest_first(alike["age"].to_numpy(), is_member, caliper):
            pairs.append((rows[a], rows[b]) if is_member[a] else (rows[b], rows[a]))
    return np.array(sorted(pairs), dtype=int).reshape(-1, 2)


def _closest_first(
    ages: np.ndarray, is_member: np.ndarray, caliper: float
) -> Iterator[tuple[int, int]]:
    """In order of age the closest pair is always adjacent, so no matrix of distances is needed."""
    free = np.arange(len(ages))
    while len(free) > 1:
        apart = np.where(np.diff(is_member[free]), np.diff(ages[free]), np.inf)
        if apart[at := apart.argmin()] > caliper:
            return
        yield free[at], free[at + 1]
        free = np.delete(free, [at, at + 1])


def match_table(people: pd.DataFrame, pairs: np.ndarray) -> pd.DataFrame:
    members, controls = (people.iloc[side].reset_index(drop=True) for side in pairs.T)
    table = members.assign(control_id=controls["participant_id"], control_age=controls["age"])
    return table[MATCHES.split()]


def balance_table(
    people: pd.DataFrame, kept: np.ndarray, group: str, reference: str
) -> pd.DataFrame:
    """Both differences are in the SD from before, so that a change in them is one of means."""
    sides = [(people["group"] == label).to_numpy() for label in (group, reference)]
    varying = [name for name in ("sex", "site") if people[name].nunique() > 1]
    values = pd.get_dummies(people[["age", *varying]], prefix_sep=": ", dtype=float)
    values = values.loc[:, values[sides[0] | sides[1]].any()]
    spread = np.sqrt(sum(values[side].var() for side in sides) / 2)
    table = pd.DataFrame(index=["people", *values])
    for stage, rows in (("before", True), ("after", kept)):
        members, controls = (values[side & rows] for side in sides)
        table[f"group_{stage}"] = [len(members), *members.mean()]
        table[f"controls_{stage}"] = [len(controls), *controls.mean()]
        table[f"smd_{stage}"] = (members.mean() - controls.mean()) / spread
    return table.reset_index(names="variable").assign(group=group)[BALANCE.split()]
