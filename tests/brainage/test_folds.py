"""Whatever is exported of a person comes from a network that saw nothing of them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor

import neurovnn as nv

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
GAPS = ["predicted_age", "corrected_gap", "atrophy_gap"]


def test_predict_and_compare_give_the_held_out_results(trained, simulate):
    cohort = simulate(300, 0)
    np.testing.assert_allclose(trained.predict(cohort)[GAPS], trained.out_of_fold_[GAPS], atol=1e-4)
    cohort.participants["group"] = ["control", "patient"] * 150
    compared = nv.compare_groups(trained, cohort).scans
    np.testing.assert_allclose(compared[GAPS], trained.out_of_fold_[GAPS], atol=1e-4)


def test_anyone_else_gets_the_folds_mean(trained, simulate):
    cohort = simulate(40, 1)
    scans = cohort.thickness.to_numpy()
    folds = [each.regressor.predict(scans) for each in trained.fitted.networks[1:]]
    np.testing.assert_allclose(trained.predict(cohort)["predicted_age"], np.mean(folds, axis=0))
    np.testing.assert_allclose(trained.regressor_.predict(scans), np.mean(folds, axis=0))


def test_a_rescan_and_a_renamed_copy_are_known_again(simulate):
    cohort = simulate(80, 0, "desikan", n_sessions=2)
    is_first = cohort.participants["session"] == "ses-1"
    first, later = cohort.subset(is_first), cohort.subset(~is_first)
    model = nv.BrainAgeModel(KNeighborsRegressor(1), atrophy=False).fit(first)
    noise = np.random.default_rng(0).normal(0, 0.01, first.thickness.shape)
    copies = nv.Cohort((first.thickness + noise).reset_index(drop=True))
    # A network that had seen the person would return their very age.
    for scans in (later, copies):
        errors = model.predict(scans)["predicted_age"].to_numpy() - first.participants["age"]
        assert (errors == 0).mean() < 0.05


def test_without_the_folds_file_the_training_set_is_told(trained, simulate, tmp_path, recwarn):
    trained.save(tmp_path / "m")
    nv.load_model(tmp_path / "m").predict(simulate(300, 1))
    assert not [each for each in recwarn if each.category is nv.TrainingScansWarning]
    with pytest.warns(nv.TrainingScansWarning, match="look like the training set"):
        nv.load_model(tmp_path / "m").predict(simulate(300, 0).subset(np.arange(300) < 200))


def test_families_and_near_copies_share_a_fold(simulate):
    cohort = simulate(90, 0, "desikan")
    noise = np.random.default_rng(0).normal(0.02, 0.02, (20, 68))
    cohort.thickness.iloc[70:] = cohort.thickness.iloc[50:70].to_numpy() + noise
    cohort.participants["family"] = [*np.arange(50) // 2, *[np.nan] * 40]
    with pytest.warns(nv.DataWarning, match="near copies"):
        folds = nv.BrainAgeModel(Ridge(), atrophy=False).fit(cohort).folds_["fold"].to_numpy()
    assert list(folds[:50:2]) == list(folds[1:50:2])
    assert list(folds[50:70]) == list(folds[70:])


def test_the_order_of_rows_has_no_say(simulate, small_vnn):
    cohort, new = simulate(80, 0, "desikan"), simulate(10, 1, "desikan")
    shuffled = nv.Cohort(cohort.thickness.sample(frac=1, random_state=0), cohort.participants)
    first, second = (nv.BrainAgeModel(small_vnn, n_folds=2).fit(c) for c in (cohort, shuffled))
    pd.testing.assert_frame_equal(first.predict(new), second.predict(new))
    assert second.out_of_fold_.index.equals(shuffled.thickness.index)


def test_a_fit_takes_its_own_sites_out_of_the_gaps(simulate):
    def with_offsets(cohort):
        is_thin = (cohort.participants["site"] == "site1").to_numpy()
        return cohort.with_parts(cohort.thickness - 0.2 * is_thin[:, None])

    model = nv.BrainAgeModel(nv.PCARegressor(n_components=2)).fit(with_offsets(simulate(300, 0)))
    table = model.predict(with_offsets(simulate(300, 1)))
    gaps = table[["gap", "corrected_gap", "atrophy_gap"]]
    shares = gaps.groupby(table["site"]).transform("mean").var() / gaps.var()
    assert shares["gap"] > 0.05 > max(shares["corrected_gap"], shares["atrophy_gap"])


@pytest.mark.parametrize("ages", [(20, 86), (60, 86), (20, 35)])
def test_a_tenth_of_a_millimetre_is_ten_atrophy_years(simulate, ages):
    def of_those_ages(cohort):
        return cohort.subset(cohort.participants["age"].between(*ages))

    model = nv.BrainAgeModel(Ridge(), n_folds=2).fit(of_those_ages(simulate(400, 0, "desikan")))
    new = of_those_ages(simulate(200, 1, "desikan"))
    gaps = [model.predict(new.with_parts(new.thickness - mm))["atrophy_gap"] for mm in (0, 0.1)]
    assert (gaps[1] - gaps[0]).mean() == pytest.approx(10, rel=0.1)
