"""The common age range, and matching."""

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv
from neurovnn.stats import match_controls
from neurovnn.stats._matching import _closest_first
from neurovnn.stats._samples import common_ages

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*years older:neurovnn.ComparisonWarning"),
    pytest.mark.filterwarnings("ignore:.*largely confounded:neurovnn.ComparisonWarning"),
    pytest.mark.filterwarnings("ignore:.*follows age:neurovnn.NeuroVNNWarning"),
]


@pytest.fixture(scope="module")
def older(staged):
    cohort = staged(group=lambda p: np.where(p["stage"] > 0, "patient", "control"))
    return cohort.subset(cohort.participants.eval("stage == 0 or age > 60"))


def test_the_headline_is_on_the_common_ages_when_they_barely_overlap(ridge, older):
    result, ages = nv.compare_groups(ridge, older), older.participants.groupby("group")["age"]
    inside = older.participants["age"].between(ages.min().max(), ages.max().min())
    expected = nv.compare_groups(ridge, older.subset(inside))
    assert expected.all_ages is expected and expected.common_ages is None
    assert result.leading is result.common_ages is result
    for name in ("markers", "atrophy_regions", "pairs"):
        found, wanted = (getattr(r, name).select_dtypes(float) for r in (result, expected))
        pd.testing.assert_frame_equal(found, wanted)
    heading, first = repr(result).splitlines()[1:3]
    assert "common ages" in heading and f"{expected.markers['difference'][0]:+.2f}" in first
    assert result.all_ages.contrasts["n_controls"].item() == 120
    assert [name for name in result.tables() if "ages" in name] == ["all_ages_markers"]
    assert "extrapolated" in repr(nv.compare_groups(ridge, older, ages="all"))


def test_groups_with_no_common_ages_are_compared_only_on_request(ridge, older):
    apart = older.subset(older.participants.eval("stage > 0 or age < 58"))
    with pytest.raises(nv.InputError, match="--ages all"):
        nv.compare_groups(ridge, apart)
    assert "extrapolated" in repr(nv.compare_groups(ridge, apart, ages="all"))


@pytest.mark.filterwarnings("ignore::neurovnn.ComparisonWarning")
def test_a_headline_that_rests_on_few_controls_brings_a_warning(ridge, older):
    people = older.participants
    few = people.query("stage == 0 and 65 < age < 78").index[:5]
    kept = people.eval("stage > 0 or age < 50") | people.index.isin(few)
    with pytest.warns(nv.FewControlsWarning, match="Only 5 controls"):
        nv.compare_groups(ridge, older.subset(kept))


@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
def test_a_sex_given_at_one_visit_holds_at_the_others(ridge):
    cohort = nv.simulate_cohort(80, random_state=3, n_sessions=2, patient_share=0.4)
    people = cohort.participants.assign(participant_id=lambda p: p["participant_id"] + "x")
    once = people.assign(sex=people["sex"].where(people["participant_id"].duplicated()))
    whole, partial = (nv.Cohort(cohort.thickness, each) for each in (people, once))
    pd.testing.assert_frame_equal(match_controls(whole).matches, match_controls(partial).matches)
    found, wanted = (nv.compare_groups(ridge, each) for each in (partial, whole))
    pd.testing.assert_frame_equal(found.interactions, wanted.interactions)


def test_one_stray_person_does_not_extend_the_common_ages():
    controls, patients = np.arange(20.0, 81), np.r_[25, np.linspace(60, 90, 40)]
    assert common_ages(controls, patients) == (60, 80)


def test_matches_are_alike_and_balance_the_groups(ridge, older):
    matched = match_controls(older, caliper=3)
    people = older.participants.set_index("participant_id")
    cases, controls = (people.loc[matched.matches[c]] for c in ("participant_id", "control_id"))
    assert controls.index.is_unique and set(controls["group"]) == {"control"}
    assert (cases[["sex", "site"]].to_numpy() == controls[["sex", "site"]].to_numpy()).all()
    assert np.abs(cases["age"].to_numpy() - controls["age"].to_numpy()).max() <= 3
    age, ages = matched.balance.set_index("variable").loc["age"], people.groupby("group")["age"]
    assert age["smd_before"] == pytest.approx(ages.mean().diff().iloc[1] / ages.var().mean() ** 0.5)
    assert abs(age["smd_after"]) < 0.1 < age["smd_before"]

    result = nv.compare_groups(ridge, older, match=True, caliper=3)
    pd.testing.assert_frame_equal(result.matches, matched.matches, check_dtype=False)
    pd.testing.assert_frame_equal(result.markers, nv.compare_groups(ridge, matched.cohort).markers)


def test_pairs_are_those_of_a_search_through_all_distances():
    rng = np.random.default_rng(0)
    ages, is_member = np.sort(rng.uniform(0, 30, 80)), rng.random(80) < 0.4
    distances = np.where(is_member[:, None] != is_member, np.abs(ages[:, None] - ages), np.inf)
    expected = []
    while distances.min() <= 2:
        pair = np.unravel_index(distances.argmin(), distances.shape)
        expected.append(pair)
        distances[pair, :] = distances[:, pair] = np.inf
    assert list(_closest_first(ages, is_member, 2)) == expected


def test_matching_several_groups_at_once_is_refused(staged):
    with pytest.raises(nv.InputError, match="Name one"):
        match_controls(staged())
    assert set(match_controls(staged(), group="late").matches["group"]) == {"late"}
