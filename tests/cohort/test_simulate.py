import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_predict

from neurovnn.atlas import Atlas, load_atlas
from neurovnn.atlas._geometry import overlap
from neurovnn.cohort._simulate import planted_thinning, simulate_cohort
from neurovnn.exceptions import InputError


def test_a_seed_fixes_the_cohort():
    first, again, other = (simulate_cohort(30, random_state=seed) for seed in (0, 0, 1))
    pd.testing.assert_frame_equal(first.thickness, again.thickness)
    assert not np.allclose(first.thickness, other.thickness)
    people = first.participants
    assert first.simulated
    assert people["participant_id"].iloc[0] == "sub-sim0001"
    assert people["age"].between(20, 86).all()
    assert people["group"].value_counts().to_dict() == {"control": 24, "patient": 6}
    assert people["site"].value_counts().tolist() == [10, 10, 10]


def test_atlases_see_the_same_people_with_their_own_noise():
    destrieux = load_atlas("destrieux")
    mine = Atlas("mine", [f"{region}_x" for region in destrieux.regions], destrieux.labels)
    coarse, fine = (simulate_cohort(200, atlas, random_state=3) for atlas in ("desikan", mine))
    pd.testing.assert_frame_equal(coarse.participants, fine.participants)
    pooled = pd.DataFrame(
        fine.thickness.to_numpy() @ overlap(mine, "desikan"),
        coarse.thickness.index,
        coarse.thickness.columns,
    )
    assert 0.9 < coarse.thickness.corrwith(pooled).median() < 0.98


@pytest.mark.parametrize("atlas", ["desikan", "schaefer100", "schaefer400"])
def test_age_is_about_as_hard_to_predict_as_in_real_adults(atlas):
    cohort = simulate_cohort(600, atlas, random_state=0)
    thickness, age = cohort.thickness.to_numpy(), cohort.participants["age"]
    predicted = cross_val_predict(RidgeCV(np.logspace(-2, 2, 9)), thickness, age)
    assert 0.7 < np.corrcoef(predicted, age)[0, 1] < 0.85
    eigenvalues = np.linalg.eigvalsh(np.cov(thickness.T))
    assert 0.35 < eigenvalues[-1] / eigenvalues.sum() < 0.6
    assert 0.15 < np.median(thickness.std(axis=0)) < 0.26


def test_patients_are_thinner_by_the_planted_amount_and_only_there():
    ill, well = (simulate_cohort(500, "desikan", 0, patient_effect=mm) for mm in (0.15, 0))
    loss = (well.thickness - ill.thickness).groupby(ill.participants["group"]).mean()
    planted = planted_thinning("desikan")
    assert (planted > 0).sum() == 16
    assert planted["rh_entorhinal"] == pytest.approx(0.15)
    np.testing.assert_allclose(loss.loc["patient"], planted, rtol=0.1)
    assert (loss.loc["control"] == 0).all()


def test_sites_keep_their_effect_under_another_seed():
    def site_difference(seed):
        cohort = simulate_cohort(3000, "desikan", seed, n_sites=2)
        return cohort.thickness.groupby(cohort.participants["site"]).mean().diff().iloc[1]

    assert site_difference(0).corr(site_difference(1)) > 0.8


def test_sessions_are_rescans_a_year_apart():
    cohort = simulate_cohort(100, random_state=0, n_sessions=2)
    ages = cohort.participants.groupby("participant_id")["age"]
    np.testing.assert_allclose(ages.diff().dropna(), np.ones(100))
    means = cohort.thickness.mean(axis=1).to_numpy()
    assert 0.9 < np.corrcoef(means[::2], means[1::2])[0, 1] < 0.999


@pytest.mark.parametrize(
    "options",
    [
        {"n_participants": 0},
        {"n_sites": 0},
        {"n_sessions": 1.5},
        {"patient_share": 20},
        {"patient_effect": -1},
        {"random_state": -1},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        simulate_cohort(**{"n_participants": 5} | options)
