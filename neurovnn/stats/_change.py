"""Change within a person: each later scan against their first, and against controls' change."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from neurovnn._messages import counted, some, warn
from neurovnn.brainage import (
    OK,
    BrainAgeModel,
    FoldsLike,
    Scores,
    known_gaps,
    measured_alike,
    score_held_out,
)
from neurovnn.cohort import Cohort, Label, clusters, fingerprints, group_labels, in_group
from neurovnn.exceptions import ComparisonWarning, DataWarning, InputError, NeuroVNNWarning
from neurovnn.people import diagnosis_columns
from neurovnn.stats._inputs import checked_inputs
from neurovnn.stats._usual_change import FEWEST_CONTROLS, change_z, why_no_z
from neurovnn.stats._values import EVERYONE, UNKNOWN, groups_of
from neurovnn.stats._visits import Visits

CHANGE_LIMIT = float(stats.norm.isf(0.05))
_COPY = "this scan has the very same thickness as the first"
_MOVED = (
    f"the scanner or pipeline changed: a z-score needs {FEWEST_CONTROLS} other controls who made "
    "the same move over such an interval"
)
_ONLY_Z = (
    "the scanner or pipeline changed, so there is only a z-score, against controls who made the "
    "same move"
)


def change_columns(gap: str) -> tuple[str, str]:
    """The names of a gap's change and of its z-score."""
    return f"{gap}_change", known_gaps()[gap].centile.replace("centile", "change_z")


@dataclass(frozen=True)
class Change:
    """`scans` is the table of `change_scores`, and `groups` has each row's group."""

    scans: pd.DataFrame
    groups: np.ndarray
    controls: str | None

    @property
    def gaps(self) -> list[str]:
        """Those in which some change is given."""
        return [gap for gap in known_gaps() if self.scans[change_columns(gap)[0]].count()]

    def summary(self) -> pd.DataFrame:
        """For each gap and group, people's last scans that have a change or a z-score."""
        rows = []
        for gap in known_gaps():
            change, z = change_columns(gap)
            table = self.scans.assign(group=self.groups).dropna(subset=[change, z], how="all")
            last = table.drop_duplicates("participant_id", keep="last")
            for group, own in last.groupby("group"):
                means = len(own), own["years"].mean(), own[change].mean(), own[z].count()
                beyond = (own[z] > CHANGE_LIMIT).sum(), (own[z] < -CHANGE_LIMIT).sum()
                rows.append((gap, group, *means, *beyond))
        columns = "marker group n_people mean_years mean_change n_scored n_above n_below"
        return pd.DataFrame(rows, columns=columns.split())


def change_scores(
    model: BrainAgeModel,
    cohort: Cohort,
    controls: Label | None = None,
    folds: FoldsLike | None = None,
) -> pd.DataFrame:
    """Set each later scan against the person's first, and that change against controls' change.

    A z-score allows for measurement noise, the interval and regression to the mean. Each control
    is scored without their own change or their family's. Where ages are whole years, the interval
    comes from a column of dates or of times since the first visit, if there is one.

    Parameters
    ----------
    model : BrainAgeModel
    cohort : Cohort
        Some people must have several scans.
    controls : str, optional
        The controls' label, unless its name says so. With no groups, everyone is a control.
        Sites that the model does not know are calibrated on a named group.
    folds : path or DataFrame, optional
        As in `compare_groups`.

    Returns
    -------
    DataFrame
        A row for each later scan, on the cohort's index: `participant_id`, `session`, `years`
        since the first scan, `corrected_gap_change` and `atrophy_gap_change` in years,
        `gap_change_z`, `atrophy_change_z` and `status`. Positive is faster ageing. A number that
        would be wrong is NaN, and `status` then says why.

    Examples
    --------
    >>> import neurovnn as nv
    >>> from sklearn.linear_model import Ridge
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0, n_sessions=2, patient_share=0)
    >>> model = nv.BrainAgeModel(Ridge(), n_folds=2).fit(cohort)
    >>> nv.change_scores(model, cohort).shape
    (80, 8)
    """
    return cohort_change(model, cohort, controls, folds).scans


def cohort_change(
    model: BrainAgeModel, cohort: Cohort, controls: Label | None, folds: FoldsLike | None
) -> Change:
    cohort, label = checked_inputs(model, cohort, controls)
    if cohort.participants["participant_id"].is_unique:
        raise InputError(
            "Nobody has more than one scan. Give every visit's scans, under one participant_id for "
            "each person, and name the visits with --label PATH:session=LABEL if the files do not."
        )
    return change_of(score_held_out(model, cohort, folds, label), label)


def own_change(
    model: BrainAgeModel, person: Scores, cohort: Cohort, label: str | None, folds: FoldsLike | None
) -> Change:
    """One person's rows of `cohort_change`, without the warnings, which name other people."""
    people, ids = cohort.participants, cohort.participants["participant_id"]
    name = person.cohort.participants["participant_id"].iloc[0]
    needed = (ids == name) | (ids.duplicated(keep=False) & in_group(people, label))
    peers = cohort.subset(measured_alike(person.fitted, cohort, needed.to_numpy()))
    with warnings.catch_warnings(action="ignore", category=NeuroVNNWarning):
        change = change_of(score_held_out(model, peers, folds, label), label)
    rows = (change.scans["participant_id"] == name).to_numpy()
    return Change(change.scans[rows], change.groups[rows], label)


def change_of(scores: Scores, controls: str | None) -> Change:
    """`controls` is a label. Without one, only a cohort with no diagnoses has controls."""
    cohort, people, visits = scores.cohort, scores.cohort.participants, Visits(scores)
    scores, first, years = visits.scores, visits.first, visits.years
    digests, ids = np.array(fingerprints(cohort)), people["participant_id"].to_numpy()
    status = np.select(
        [scores.status != OK, scores.status[first] != OK, visits.fault != ""],
        [scores.status, "the first scan has no numbers: " + scores.status[first], visits.fault],
        np.where(digests == digests[first], _COPY, OK),
    ).astype(object)
    has_change = status == OK
    is_control = _are_controls(cohort, controls) & ~scores.outliers & ~scores.outliers[first]
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # Loading told of copies.
        families = clusters(people, cohort.thickness.to_numpy())

    changes, z = ({gap: np.full(len(people), np.nan) for gap in known_gaps()} for _ in range(2))
    for gap, gaps in scores.gaps.items():
        changes[gap] = np.where(has_change & ~visits.moved, gaps - gaps[first], np.nan)
    # Those who stayed at a scanner are scored together, and so are those who made each move.
    moves = np.where(visits.moved, visits.scanner[first] * len(people) + visits.scanner, -1)
    for move in np.unique(moves[has_change]):
        rows = np.flatnonzero(has_change & (moves == move))
        counts = pd.Series(is_control[rows]).groupby(ids[rows]).transform("sum").to_numpy()
        peers = years[rows], is_control[rows] / counts.clip(1), families[rows]
        why = why_no_z(*peers)
        status[rows] = why if move < 0 else np.where(why == OK, _ONLY_Z, _MOVED)
        for gap, gaps in scores.gaps.items() if (why == OK).any() else ():
            start = gaps[first[rows]]
            z[gap][rows] = np.where(why == OK, change_z(start, gaps[rows] - start, *peers), np.nan)

    later = visits.order[first[visits.order] != visits.order]
    table = people[["participant_id"]].assign(
        session=people.get("session"),
        years=years,
        **{change_columns(gap)[0]: values for gap, values in changes.items()},
        **{change_columns(gap)[1]: values for gap, values in z.items()},
        status=status,
    )
    for reason, scans in table.index[later].groupby(status[later]).items():
        if reason != OK:
            which = f"{counted(len(scans), 'later scan')} ({some(scans, 3)})"
            warn(
                f"Change is withheld, wholly or in part, for {which}: {reason}.", ComparisonWarning
            )
    label = controls if group_labels(people) else EVERYONE
    return Change(table.iloc[later], groups_of(people, UNKNOWN)[later], label)


def _are_controls(cohort: Cohort, label: str | None) -> np.ndarray:
    people = cohort.participants
    may_be_ill = label is None and bool(
        group_labels(people) or (not cohort.decisions.all_are_healthy and diagnosis_columns(people))
    )
    return in_group(people, label) & (not may_be_ill)
