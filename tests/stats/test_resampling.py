"""Permutation tests and the spin test."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import neurovnn as nv
from neurovnn.atlas import averaging_matrix, region_centres, sphere_coordinates
from neurovnn.brainage import Scores
from neurovnn.stats import Plan, spin_test
from neurovnn.stats._design import Comparison, Design
from neurovnn.stats._permutation import arrangements, exchange_blocks, permutation_p
from neurovnn.stats._scored import ScoreTables


def comparison_of(model, cohort, folds=None):
    tables = ScoreTables(Scores(model.fitted, cohort, folds), Plan(n_permutations=4000))
    return Comparison(Design(tables, np.ones(len(cohort), dtype=bool), {}), "patient", "control")


def test_permutation_p_is_scipys_when_nothing_is_adjusted_for(ridge, simulate):
    cohort, is_patient = simulate(24, 0), np.arange(24) < 12
    people = cohort.participants[["participant_id"]].assign(
        age=50.0, group=np.where(is_patient, "patient", "control")
    )
    values = np.random.default_rng(0).normal(size=(24, 5)) + 0.7 * is_patient[:, None]
    comparison = comparison_of(ridge, nv.Cohort(cohort.thickness, people))
    own, family = permutation_p(comparison, pd.DataFrame(values), "corrected_gap")
    expected = stats.permutation_test(
        (values[is_patient], values[~is_patient]),
        lambda a, b, axis: np.abs(stats.ttest_ind(a, b, axis=axis).statistic),
        alternative="greater",
        random_state=0,
    )
    np.testing.assert_allclose(own, expected.pvalue, atol=0.03)
    largest = expected.null_distribution.max(axis=1, keepdims=True)
    np.testing.assert_allclose(family, (largest >= expected.statistic).mean(axis=0), atol=0.03)


def test_whole_people_are_exchanged_within_site_and_fold(ridge):
    cohort = nv.simulate_cohort(60, random_state=0, patient_share=0.5, n_sessions=2)
    people = cohort.participants.reset_index(drop=True)
    people["fold"] = pd.factorize(people["participant_id"])[0] // 7 % 2
    blocks = exchange_blocks(comparison_of(ridge, cohort, people["fold"].to_numpy()))
    expected = people.drop_duplicates("participant_id").groupby(["site", "fold"]).ngroup()
    assert len(blocks) == 60
    assert (pd.factorize(blocks)[0] == pd.factorize(expected)[0]).all()


@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
def test_the_largest_statistic_finds_the_thinned_regions(ridge, staged):
    cohort = staged(lambda p: 0 * p["stage"])
    cohort.thickness.loc[cohort.participants["stage"] == 2, cohort.atlas.regions[:10]] -= 0.3
    result = nv.compare_groups(ridge, cohort, p_correction="permutation", n_permutations=199)
    found = result.atrophy_regions.query("significant")
    assert set(found["group"]) == {"late"} and set(cohort.atlas.regions[:10]) <= set(
        found["region"]
    )
    assert len(found) < 25 and (found["p_corrected"] == found["p_max"]).all()
    assert result.atrophy_contrasts["p_permutation"].between(0.005, 1).all()


def front(atlas):
    return pd.Series(region_centres(atlas)[:, 1], nv.load_atlas(atlas).regions)


def test_a_spin_tests_correlation_is_scipys_in_any_order_of_regions():
    first = front("desikan").mask(np.arange(68) == 3)
    second = (first + np.random.default_rng(0).normal(0, 40, 68)).round(-1)
    for method, reference in (("pearson", stats.pearsonr), ("spearman", stats.spearmanr)):
        test = spin_test(first, second[::-1], n_spins=19, method=method)
        assert test.r == pytest.approx(reference(first.dropna(), second.dropna()).statistic)
        assert test.n_regions == 67


def test_rotating_a_gradient_gives_the_closed_form_null():
    """The cosine between a fixed direction and a random one is uniform."""
    gradient = averaging_matrix("schaefer200") @ sphere_coordinates()[:, 1]
    test = spin_test(gradient, gradient, "schaefer200", n_spins=400)
    assert stats.kstest(test.null, stats.uniform(-1, 2).cdf).pvalue > 0.01
    assert test.p == 1 / 401


def test_maps_on_two_atlases_are_compared_on_the_coarser():
    test = spin_test(front("desikan"), -front("schaefer200"), n_spins=99)
    assert test.r < -0.98 and test.p == 0.01 and test.n_regions == 68


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (np.arange(68), "give its atlas"),
        (front("desikan") * 0, "same everywhere"),
        (front("desikan").to_frame(), "one value for each region"),
        (front("desikan").mask(np.arange(68) > 4), "too few"),
        (front("desikan").replace(front("desikan").iloc[0], np.inf), "must hold numbers"),
    ],
)
def test_maps_that_cannot_be_spun_are_refused(other, message):
    with pytest.raises(nv.InputError, match=message):
        spin_test(front("desikan"), other, n_spins=19)


def test_permutations_keep_families_together_in_any_order_of_rows():
    ids, blocks = np.array([f"p{at:02}" for at in range(20)]), np.arange(20) // 10
    families = np.r_[np.arange(16) // 2, 8:12]
    rows = np.random.default_rng(0).permutation(20)
    orders = list(arrangements(ids, blocks, families, 20, 0))
    shuffled = arrangements(ids[rows], blocks[rows], families[rows], 20, 0)
    for order, other in zip(orders, shuffled, strict=True):
        assert sorted(order) == list(range(20)) and (blocks[order] == blocks).all()
        assert (families[order[:16:2]] == families[order[1:16:2]]).all()
        assert (ids[order][rows] == ids[rows][other]).all()
    assert len({tuple(order) for order in orders}) == 20
