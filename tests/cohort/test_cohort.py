import pickle

import numpy as np
import pandas as pd
import pytest
from input_files import assert_thickness, notices, people, reasons, thickness

from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import DataWarning, InputError

pytestmark = pytest.mark.filterwarnings("error")


def test_index_order_and_extra_columns_are_kept_and_inputs_untouched():
    table = thickness(ids=[40, 10, 30, 20])
    table.iloc[0, 0] = 0.0
    given = people([20, 30, 10, 40]).assign(score=[1, 2, 3, 4], group=[1.0, 2.0, np.nan, 1.0])
    with pytest.warns(DataWarning, match="Kept 1 scan"):
        cohort = Cohort(table, given)
    assert table.iloc[0, 0] == 0
    assert np.isnan(cohort.thickness.iloc[0, 0])
    assert list(cohort.participants.index) == [40, 10, 30, 20]
    assert list(cohort.participants["participant_id"]) == ["40", "10", "30", "20"]
    assert list(cohort.participants["score"]) == [4, 3, 2, 1]
    assert list(cohort.participants["group"].fillna("none")) == ["1", "none", "2", "1"]


def test_a_persons_scans_share_an_id():
    scans = ["sub-1_ses-a_T1w", "sub-1_ses-b_T1w", "sub-10_T1w", "sub-A_001"]
    found = Cohort(thickness(ids=scans)).participants
    assert list(found["participant_id"]) == ["sub-1", "sub-1", "sub-10", "sub-A_001"]
    assert list(found["session"].fillna("")) == ["ses-a", "ses-b", "", ""]
    assert found["age"].isna().all()
    index = pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["subject", "visit"])
    found = Cohort(thickness().set_axis(index)).participants
    assert list(found["participant_id"] + found["session"]) == ["a1", "a2", "b1", "b2"]


def test_five_per_cent_may_be_missing_and_no_more():
    table = thickness("schaefer100")
    table.iloc[0, :5] = [0, 0.49, np.nan, -9999, 0.005]
    table.iloc[1, :6] = 0
    with pytest.warns(DataWarning):
        cohort = Cohort(table, people())
    assert list(cohort.thickness.isna().sum(axis=1)) == [5, 0, 0]
    assert reasons(cohort) == {"sub-2": "6 of 100 regions are missing, more than 5 %"}
    assert cohort.excluded_participants.loc["sub-2", "age"] == 61
    assert "-9999" in notices(cohort)


@pytest.mark.parametrize(
    ("cells", "value", "reason"),
    [
        (3, -0.1, "lh_cuneus is -0.1 mm"),
        (3, 10.5, "lh_cuneus is 10.5 mm"),
        (3, np.inf, "lh_cuneus is inf mm"),
        (slice(None), 2500, "impossible"),
        (slice(None), 7, "the mean is 7.00 mm"),
        (slice(None), np.nan, "68 of 68"),
    ],
)
def test_one_absurd_scan_of_two_is_excluded(cells, value, reason):
    table = thickness().iloc[:2].copy()
    table.iloc[0, cells] = value
    with pytest.warns(DataWarning, match="Excluded 1 of 2"):
        cohort = Cohort(table)
    assert reason in reasons(cohort)["sub-1"]
    assert_thickness(cohort, table.iloc[1:])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table * 1000, "millimetres"),
        (lambda table: table / 10, "millimetres"),
        (lambda table: (table - 2.5) / 0.3, "millimetres"),
        (lambda table: table * np.geomspace(0.4, 3, 68), "as volumes"),
        (lambda table: table * 0, "all zero"),
        (lambda table: table * np.nan, "no scan can be used"),
        (lambda table: table.iloc[:0], "no rows"),
        (lambda table: table.iloc[:, 34:], "only the right hemisphere"),
        (lambda table: table.iloc[[0, 0]], "repeats sub-1"),
        (lambda table: table.to_numpy(), "must be a pandas DataFrame"),
        (lambda table: table.set_axis(range(68), axis=1), "names no regions"),
        (lambda table: table.join(thickness("destrieux")), "several atlases"),
        (lambda table: thickness("dkt").reindex(columns=table.columns, fill_value=0), "is DKT"),
    ],
)
def test_refusals(change, cause):
    with pytest.raises(InputError, match=cause):
        Cohort(change(thickness()))


def test_participants_must_share_the_index():
    with pytest.raises(InputError, match="share an index"):
        Cohort(thickness(), people().reset_index())


def test_subset_aligns_a_series_and_is_quiet():
    table = thickness()
    table.iloc[1] = np.nan
    with pytest.warns(DataWarning):
        cohort = Cohort(table, people().assign(simulated=True))
    part = cohort.subset((cohort.participants["age"] > 30).iloc[::-1])
    assert_thickness(part, table.iloc[2:])
    assert list(part.participants["age"]) == [47.25, 33]
    assert (len(part.excluded), len(cohort.excluded), len(cohort)) == (0, 1, 3)
    assert part.simulated
    assert len(cohort.subset([False] * 3)) == 0


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        ([True, False], "one value per scan"),
        ([0, 1, 2, 3], "true or false"),
        (pd.array([True, None, True, False]), "missing values"),
        (pd.Series([True] * 4), "another index"),
    ],
)
def test_subset_refuses_a_doubtful_mask(mask, cause):
    with pytest.raises(InputError, match=cause):
        Cohort(thickness()).subset(mask)


def test_pickle():
    cohort = pickle.loads(pickle.dumps(Cohort(thickness(), people())))
    assert_thickness(cohort, thickness())
    assert repr(cohort) == "<Cohort: 4 scans of 4 participants on desikan, 0 excluded>"
