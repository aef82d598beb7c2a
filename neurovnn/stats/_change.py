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
    scored_alike,
)
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    clusters,
    evident_control_label,
    find_control_label,
    fingerprints,
    group_labels,
    in_group,
    pool_controls,
)
from neurovnn.exceptions import ComparisonWarning, DataWarning, InputError, NeuroVNNWarning
from neurovnn.people import diagnosis_columns, pipelines_in, scan_times, visit_order
from neurovnn.stats._design import EVERYONE, labels_of
from neurovnn.stats._groups import check_model
from neurovnn.stats._usual_change import FEWEST_CONTROLS, change_z

CHANGE_LIMIT = float(stats.norm.isf(0.05))
# So many controls must have an interval about as long as a scan's, and so many one about as short.
_FEWEST_ALIKE, _ALIKE_RATIO, _ALIKE_YEARS = 3, 1.5, 0.5
_WHOLE_YEARS_APART = 1.05

_NO_AGE = "this scan or the first has no age"
_NO_INTERVAL = "one age stands for both scans: give each its own age, or a scan_date column"
_DISAGREES = "the ages and the dates or times give different intervals: mend one of them"
_COPY = "this scan has the very same thickness as the first"
_MOVED = (
    f"the scanner or pipeline changed: a z-score needs {FEWEST_CONTROLS} other controls who made "
    "the same move over such an interval"
)
_ONLY_Z = (
    "the scanner or pipeline changed, so there is only a z-score, against controls who made the "
    "same move"
)
_FEW = f"no z-score: it needs {FEWEST_CONTROLS} unrelated controls who were rescanned"
_UNLIKE = "no z-score: too few controls were rescanned after such an interval"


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
    check_model(model)
    check_cohort("cohort", cohort)
    cohort, controls = pool_controls(cohort, controls)
    people = cohort.participants
    if people["participant_id"].is_unique:
        raise InputError(
            "Nobody has more than one scan. Give every visit's scans, under one participant_id for "
            "each person, and name the visits with --label PATH:session=LABEL if the files do not."
        )
    if controls is None and len(group_labels(people)) == 1:  # A lone group may well be patients.
        label = evident_control_label(people)
    else:
        label = find_control_label(people, controls)
    return change_of(score_held_out(model, cohort, folds, label), label)


def own_change(
    model: BrainAgeModel,
    person: Scores,
    cohort: Cohort,
    controls: Label | None,
    folds: FoldsLike | None,
) -> Change:
    """One person's rows of `cohort_change`, without the warnings, which name other people."""
    people, ids = cohort.participants, cohort.participants["participant_id"]
    label = (
        evident_control_label(people) if controls is None else find_control_label(people, controls)
    )
    name = person.cohort.participants["participant_id"].iloc[0]
    needed = (ids == name) | (ids.duplicated(keep=False) & in_group(people, label))
    peers = cohort.subset(measured_alike(person.fitted, cohort, needed.to_numpy()))
    with warnings.catch_warnings(action="ignore", category=NeuroVNNWarning):
        change = change_of(score_held_out(model, peers, folds, label), label)
    rows = (change.scans["participant_id"] == name).to_numpy()
    return Change(change.scans[rows], change.groups[rows], label)


def change_of(scores: Scores, controls: str | None) -> Change:
    """`controls` is a label. Without one, only a cohort with no diagnoses has controls."""
    cohort, people = scores.cohort, scores.cohort.participants
    visits = _visits(people)
    first, years = visits["first"].to_numpy(), visits["years"].to_numpy()
    scanners = pipelines_in(people).assign(site=labels_of(people, "site"))
    scanner = scanners.groupby(list(scanners.columns), dropna=False).ngroup().to_numpy()
    moved, own = scanner != scanner[first], np.arange(len(people))
    ages = np.where(np.isnan(years), scores.ages, scores.ages[first] + years)
    scores = scored_alike(scores, ages, np.where(moved, own, first))

    digests = np.array(fingerprints(cohort))
    faults = [
        (scores.status != OK, scores.status),
        (scores.status[first] != OK, "the first scan has no numbers: " + scores.status[first]),
        (visits["fault"].to_numpy() != "", visits["fault"].to_numpy()),
        (digests == digests[first], _COPY),
    ]
    status = np.select([rows for rows, _ in faults], [why for _, why in faults], OK).astype(object)
    has_change = status == OK
    is_control = _are_controls(cohort, controls) & ~scores.outliers & ~scores.outliers[first]
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # Loading told of copies.
        families = clusters(people, cohort.thickness.to_numpy())

    table = pd.DataFrame({"participant_id": people["participant_id"]})
    table = table.assign(session=people.get("session"), years=years)
    columns = {gap: change_columns(gap) for gap in known_gaps()}
    values = {
        name: np.full(len(people), np.nan)
        for names in zip(*columns.values(), strict=True)
        for name in names
    }
    for gap, gaps in scores.gaps.items():
        values[columns[gap][0]] = np.where(has_change & ~moved, gaps - gaps[first], np.nan)
    # Those who stayed at a scanner are scored together, and so are those who made each move.
    moves = np.where(moved, scanner[first] * len(people) + scanner, -1)
    for move in np.unique(moves[has_change]):
        rows = np.flatnonzero(has_change & (moves == move))
        ids = pd.Series(people["participant_id"].to_numpy()[rows])
        weights = is_control[rows] / pd.Series(is_control[rows]).groupby(ids).transform("sum").clip(
            1
        )
        why = _why_no_z(years[rows], weights.to_numpy(), families[rows])
        status[rows] = why if move < 0 else np.where(why == OK, _ONLY_Z, _MOVED)
        for gap, gaps in scores.gaps.items() if (why == OK).any() else ():
            start = gaps[first[rows]]
            z = change_z(start, gaps[rows] - start, years[rows], weights.to_numpy(), families[rows])
            values[columns[gap][1]][rows] = np.where(why == OK, z, np.nan)

    later = visits.index[visits["first"] != visits.index].to_numpy()
    later = later[np.argsort(visits["rank"].to_numpy()[later])]
    table = table.assign(**values, status=status).iloc[later]
    for reason, scans in table.index.groupby(table["status"].to_numpy()).items():
        if reason != OK:
            which = f"{counted(len(scans), 'later scan')} ({some(scans, 3)})"
            warn(
                f"Change is withheld, wholly or in part, for {which}: {reason}.", ComparisonWarning
            )
    if not group_labels(people):
        return Change(table, np.full(len(later), EVERYONE), EVERYONE)
    return Change(table, np.asarray(labels_of(people, "group"))[later], controls)


def _are_controls(cohort: Cohort, label: str | None) -> np.ndarray:
    people = cohort.participants
    may_be_ill = label is None and bool(
        group_labels(people) or (not cohort.decisions.all_are_healthy and diagnosis_columns(people))
    )
    return in_group(people, label) & (not may_be_ill)


def _visits(people: pd.DataFrame) -> pd.DataFrame:
    """By position: the person's `first` scan, the `years` since or their `fault`, and a `rank`."""
    times = scan_times(people).to_numpy()
    table = people[["participant_id", "age"]].reset_index(drop=True).assign(time=times)
    table["visit"] = [visit_order(each) for each in people.get("session", [None] * len(people))]
    table["name"] = [visit_order(str(each)) for each in people.index]
    person = table.groupby("participant_id")
    stands_still = person["age"].transform("nunique") < 2
    is_whole = (table["age"].fillna(0) % 1 == 0).groupby(table["participant_id"]).transform("all")
    by_clock = (is_whole | stands_still) & (person["time"].transform("count") > 1)
    by_clock &= person["time"].transform("count") >= person["age"].transform("count")
    # A date that is the same at different ages is the person's, not the visit's.
    by_clock &= stands_still | (person["time"].transform("nunique") > 1)
    table["time"] = table["time"].where(by_clock, table["age"])
    table["order"] = table["time"].where(person["time"].transform("count") > 1)
    ordered = table.sort_values(["participant_id", "order", "visit", "name"]).reset_index()
    leads = ordered.groupby("participant_id")["index"].transform("first")
    table["first"] = first = leads.set_axis(ordered["index"]).sort_index().to_numpy()
    table["rank"] = np.argsort(ordered["index"].to_numpy())

    years, older = (table[name] - table[name].to_numpy()[first] for name in ("time", "age"))
    # Where hardly anybody grows older, the age is the first visit's, and tells no interval.
    is_later = (first != table.index) & ~by_clock & older.notna()
    is_copied = stands_still & ~by_clock & (stands_still[is_later].mean() >= 0.9)
    faults = [
        years.isna() | np.isnan(table["age"].to_numpy()[first]),
        is_copied,
        ~stands_still & ((years - older).abs() > _WHOLE_YEARS_APART),
    ]
    fault = np.select(faults, [_NO_AGE, _NO_INTERVAL, _DISAGREES], "")
    return table.assign(years=years.where(fault == ""), fault=fault.astype(object))


def _why_no_z(years: np.ndarray, weights: np.ndarray, families: np.ndarray) -> np.ndarray:
    spans = pd.Series(years[weights > 0]).groupby(families[weights > 0]).agg(["min", "max"])
    own = spans.reindex(families)
    least, most = (years - _ALIKE_YEARS) / _ALIKE_RATIO, years * _ALIKE_RATIO + _ALIKE_YEARS
    longer = len(spans) - np.searchsorted(np.sort(spans["max"]), least) - (own["max"] >= least)
    shorter = np.searchsorted(np.sort(spans["min"]), most, "right") - (own["min"] <= most)
    faults = [
        len(spans) - own["min"].notna() < FEWEST_CONTROLS,
        np.minimum(longer, shorter) < _FEWEST_ALIKE,
    ]
    return np.select(faults, [_FEW, _UNLIKE], OK).astype(object)
