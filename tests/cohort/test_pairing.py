"""Whatever is done to a cohort's frames, a scan keeps its own age and its own regions."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from input_files import IDS, assert_thickness, people, thickness

from neurovnn.cohort import Cohort, check_cohort, fingerprints, select_controls
from neurovnn.exceptions import DataWarning, InputError

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # pandas 3.1 deprecates it.

TABLE, AGES = thickness(), list(people()["age"])
USES = [
    len,
    fingerprints,
    lambda cohort: check_cohort("cohort", cohort),
    lambda cohort: select_controls(cohort, None, "the test"),
    lambda cohort: cohort.subset([True] * 4),
    lambda cohort: cohort.with_parts(),
]


@pytest.fixture
def cohort():
    return Cohort(TABLE, people())


@pytest.fixture
def numbered():
    return Cohort(TABLE.reset_index(drop=True), people().reset_index())


def assert_paired(cohort, rows=(0, 1, 2, 3)):
    assert list(cohort.participants["age"]) == [AGES[row] for row in rows]
    np.testing.assert_array_equal(cohort.thickness, TABLE.iloc[list(rows)])
    assert cohort.participants.index.equals(cohort.thickness.index)
    assert len(cohort) == len(rows)


def assert_refused(cohort, cause):
    for use in USES:
        with pytest.raises(InputError, match=cause):
            use(cohort)


def test_reordered_participants_return_to_their_scans(cohort):
    cohort.participants = cohort.participants.iloc[::-1]
    assert_paired(cohort)
    cohort.participants.sort_values("age", inplace=True)
    assert_paired(cohort)


def test_participants_follow_reordered_scans(cohort):
    cohort.thickness = cohort.thickness.iloc[::-1]
    assert_paired(cohort, [3, 2, 1, 0])
    held = cohort.thickness
    held.sort_index(inplace=True)
    assert_paired(cohort, [0, 2, 3, 1])


def test_regions_return_to_the_atlas_order(cohort):
    cohort.thickness = cohort.thickness.iloc[:, ::-1].add_suffix("_thickness")
    assert_thickness(cohort, TABLE)
    cohort.thickness.sort_index(axis=1, ascending=False, inplace=True)
    assert_thickness(cohort, TABLE)


def test_edits_stay(cohort):
    cohort.participants["iq"] = pd.Series([4, 3, 2, 1], IDS[::-1])
    cohort.participants.loc["sub-2", ["age", "participant_id"]] = [62, "sub-1"]
    cohort.thickness.loc["sub-2", "lh_cuneus"] = 3.5
    cohort.participants.sort_values("iq", ascending=False, inplace=True)
    assert list(cohort.participants["iq"]) == [1, 2, 3, 4]
    assert list(cohort.participants.loc["sub-2", ["age", "participant_id"]]) == [62, "sub-1"]
    assert cohort.thickness.loc["sub-2", "lh_cuneus"] == 3.5


@pytest.mark.parametrize("names", [("thickness", "participants"), ("participants", "thickness")])
@pytest.mark.parametrize(
    ("change", "rows"),
    [
        (lambda frame: frame[np.array([True, False, True, True])], [0, 2, 3]),
        (lambda frame: frame.rename(index=str.upper), [0, 1, 2, 3]),
        (lambda frame: frame.reset_index(drop=True), [0, 1, 2, 3]),
        (lambda frame: frame.iloc[::-1].reset_index(drop=True), [3, 2, 1, 0]),
    ],
)
def test_both_frames_changed_one_after_the_other(cohort, names, change, rows):
    for name in names:
        setattr(cohort, name, change(getattr(cohort, name)))
    assert_paired(cohort, rows)


def test_one_frame_made_to_fit_the_other(cohort):
    cohort.participants = cohort.participants.query("age > 30")
    cohort.thickness = cohort.thickness.loc[cohort.participants.index]
    cohort.participants.index = ["a", "b", "c"]
    cohort.thickness.index = cohort.participants.index
    assert_paired(cohort, [1, 2, 3])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c.participants.drop("sub-2", inplace=True), "participants has no row for sub-2"),
        (lambda c: c.thickness.drop("sub-2", inplace=True), "thickness has no row for sub-2"),
        (lambda c: c.participants.reset_index(drop=True, inplace=True), "share an index"),
        (lambda c: c.participants.rename({"sub-2": "sub-1"}, inplace=True), "repeats sub-1"),
        (lambda c: c.participants.drop(columns="age", inplace=True), "lost its column age"),
        (lambda c: c.thickness.drop(columns="lh_cuneus", inplace=True), "lacks lh_cuneus"),
        (lambda c: c.thickness.insert(0, "mean", 2.5), "has mean too many"),
        (lambda c: setattr(c, "participants", people(list("abcd"))), "no row for a, b"),
    ],
)
def test_frames_that_differ_are_refused(cohort, change, cause):
    change(cohort)
    assert_refused(cohort, cause)
    assert_refused(pickle.loads(pickle.dumps(cohort)), cause)


@pytest.mark.parametrize(("name", "by"), [("participants", "age"), ("thickness", "lh_cuneus")])
def test_rows_sorted_and_numbered_afresh_are_refused(numbered, name, by):
    getattr(numbered, name).sort_values(by, ignore_index=True, inplace=True)
    assert_refused(numbered, "another scan's row")
    with pytest.raises(InputError, match="another scan's row"):
        getattr(numbered, name)


def test_a_persons_visits_cannot_change_places():
    visits = pd.DataFrame({"participant_id": "a", "session": list("wxyz"), "age": AGES})
    cohort = Cohort(TABLE.reset_index(drop=True), visits)
    cohort.participants = cohort.participants.sort_values("age", ignore_index=True)
    assert_refused(cohort, "another scan's row")


def test_ages_may_be_shuffled_on_purpose(cohort):
    cohort.participants = cohort.participants.assign(age=AGES[::-1])
    assert list(cohort.participants["age"]) == AGES[::-1]


def test_with_parts_aligns_and_checks(cohort, numbered):
    assert_paired(cohort.with_parts(participants=cohort.participants.iloc[::-1]))
    assert_paired(cohort.with_parts(TABLE.iloc[::-1, ::-1]), [3, 2, 1, 0])
    with pytest.raises(InputError, match="thickness has no row for sub-1"):
        cohort.with_parts(TABLE.iloc[1:])
    with pytest.raises(InputError, match="each region of desikan"):
        cohort.with_parts(thickness("destrieux"))
    with pytest.raises(InputError, match="another scan's row"):
        numbered.with_parts(TABLE.iloc[::-1].reset_index(drop=True))


def test_assigned_participants_are_tidied_but_keep_their_columns():
    cohort = Cohort(TABLE, people().assign(subject=list("abba")))
    given = pd.DataFrame({"age": ["30", "40,5", 50, -9999], "sex": list("FMfm"), "dx": 1}, IDS)
    cohort.participants = given
    np.testing.assert_array_equal(cohort.participants["age"], [30, 40.5, 50, np.nan])
    assert list(cohort.participants["sex"]) == ["female", "male"] * 2
    assert list(cohort.participants["participant_id"]) == list("abba")
    assert list(cohort.participants) == ["age", "sex", "dx", "participant_id"]
    assert given["age"].iloc[0] == "30"


@pytest.mark.parametrize(
    ("name", "table", "cause"),
    [
        ("participants", people().iloc[[0, 0, 1, 2]], "repeats sub-1"),
        ("participants", people().assign(age=900), "cannot be ages"),
        ("thickness", TABLE.to_numpy(), "must be a pandas DataFrame"),
        ("thickness", TABLE * 1000, "millimetres"),
        ("thickness", TABLE.assign(lh_cuneus="failed"), "not a number"),
    ],
)
def test_a_refused_assignment_changes_nothing(cohort, name, table, cause):
    with pytest.raises(InputError, match=cause):
        setattr(cohort, name, table)
    assert_paired(cohort)


def test_assigned_thickness_is_screened(cohort):
    with pytest.warns(DataWarning, match=r"1 scan that .* sub-2 \(impossible"):
        cohort.thickness = TABLE.assign(lh_cuneus=[0, 25, 2, 2])
    np.testing.assert_array_equal(cohort.thickness["lh_cuneus"], [np.nan, 25, 2, 2])


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda cohort: pickle.loads(pickle.dumps(cohort))]
)
def test_copies_are_guarded_and_apart(cohort, duplicate):
    cohort.participants.sort_values("age", inplace=True)
    other = duplicate(cohort)
    other.thickness = other.thickness.iloc[::-1]
    assert_paired(other, [3, 2, 1, 0])
    assert_paired(cohort)
