"""Slips with ids, sites and groups that would give a wrong number with no sign of it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.brainage._folds import training_fold
from neurovnn.brainage._held_out import score_held_out


def renumbered(cohort, **columns):
    people = cohort.participants.drop(columns="participant_id").assign(**columns)
    return nv.Cohort(cohort.thickness.reset_index(drop=True), people.reset_index(drop=True))


def without(cohort, *columns):
    return nv.Cohort(cohort.thickness, cohort.participants.drop(columns=list(columns)))


@pytest.fixture(scope="module")
def ridge(simulate):
    return nv.BrainAgeModel(Ridge(10)).fit(simulate(600, 0, n_sites=1))


def test_young_controls_do_not_shift_older_peoples_intervals(ridge, simulate):
    local = simulate(900, 1, n_sites=1)
    young = local.participants["age"] < 30
    model = ridge.calibrate(controls=local.subset(young))
    for people in (young, ~young):
        assert model.coverage(local.subset(people))["coverage"][0] > 0.8


def test_a_calibration_is_never_lost(ridge, simulate):
    named = simulate(30, 1, n_sites=1)
    both = ridge.calibrate(named).calibrate(without(named, "site"))
    assert both.info()["calibration"] == {"site1": 30, "": 30}


@pytest.mark.parametrize("way", ["geometry", "reference", "calibrated"])
@pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning")
def test_outliers_are_marked_after_a_transfer(ridge, simulate, way):
    reference, cohort = (simulate(40, seed, "schaefer400", n_sites=1) for seed in (1, 2))
    model = ridge.transfer(reference if way == "reference" else "schaefer400")
    model = model.calibrate(reference) if way == "calibrated" else model
    cohort.thickness.iloc[:3] += np.random.default_rng(0).normal(0, 0.3, (3, 400))
    with pytest.warns(nv.OutlierWarning, match="3 scans"):
        table = model.predict(cohort)
    assert np.flatnonzero(table["outlier"]).tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
def test_patients_under_an_unusual_heading_are_noticed(simulate):
    cohort = simulate(60, 0, patient_share=0.3)
    people = cohort.participants.rename(columns={"group": "status"})
    with pytest.warns(nv.DataWarning, match="Only the group 'control'"):
        model = nv.BrainAgeModel(Ridge()).fit(nv.Cohort(cohort.thickness, people))
    assert len(model.folds_) == 42


@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
def test_training_scans_are_held_out_under_other_ids(simulate):
    cohort = simulate(100, 0, patient_share=0.3)
    healthy = (cohort.participants["group"] == "control").to_numpy()
    model = nv.BrainAgeModel(Ridge()).fit(renumbered(cohort.subset(healthy)))
    for same_scans in (cohort, renumbered(cohort)):
        predicted = score_held_out(model, same_scans).predicted[healthy]
        np.testing.assert_allclose(predicted, model.out_of_fold_["predicted_age"])


def test_training_people_are_noticed_without_ages_and_at_follow_up(ridge, simulate):
    trained_on = simulate(600, 0, n_sites=1).subset(np.arange(600) < 20)
    people = trained_on.participants
    later = nv.Cohort(trained_on.thickness - 0.01, people.assign(age=people["age"] + 3))
    for cohort in (without(trained_on, "age"), later):
        assert list(training_fold(ridge.fitted, cohort, ridge.folds_)) == list(
            ridge.folds_["fold"][:20]
        )
    strangers = simulate(20, 1, n_sites=1)  # under the same ids
    assert set(training_fold(ridge.fitted, strangers, ridge.folds_)) == {-1}


def test_scans_paired_by_position_are_refused(ridge, simulate):
    coarse, fine = (simulate(40, 1, atlas) for atlas in ("schaefer100", "schaefer200"))
    shuffled = nv.Cohort(coarse.thickness[::-1].reset_index(drop=True))
    with pytest.raises(nv.InputError, match="not pairs"):
        ridge.transfer(renumbered(fine), paired=shuffled)


@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.NoSignalWarning")
def test_two_studies_with_the_same_ids_are_noticed(simulate):
    with pytest.warns(nv.DataWarning, match="taken for one person"):
        nv.BrainAgeModel(Ridge()).fit([simulate(30, 0), simulate(30, 1, "desikan")])


@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.NoSignalWarning")
def test_info_tells_what_was_done(simulate, small_vnn):
    model = nv.BrainAgeModel(small_vnn, n_folds=2).fit(simulate(30, 0)).set_params(n_folds=9)
    moved = model.transfer(simulate(30, 0, "desikan"), method="published").transfer("destrieux")
    assert moved.info()["settings"]["n_folds"] == 2
    assert moved.info()["transfer"]["after"]["source"] == "schaefer100"


def test_an_index_named_like_a_column_is_harmless(ridge, simulate):
    cohort = simulate(30, 1, n_sites=1)
    index = pd.MultiIndex.from_frame(cohort.participants[["site", "participant_id"]])
    other = nv.Cohort(cohort.thickness.set_axis(index), cohort.participants.set_axis(index))
    pd.testing.assert_frame_equal(ridge.coverage(other), ridge.coverage(cohort))


@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
def test_the_reference_model_warns_until_it_is_calibrated(simulate, tmp_path):
    cohort = simulate(80, 0, "desikan", n_sites=1, patient_share=0.4)
    reference = nv.load_model("reference")
    assert "CC BY-SA 3.0" in reference.info()["training"]["credit"]
    with pytest.warns(nv.NotCalibratedWarning, match="does not know the scanner"):
        reference.predict(cohort)
    reference.calibrate(cohort, "control").save(tmp_path / "ours.safetensors", folds=True)
    assert (tmp_path / "ours.safetensors").stat().st_size < 2e6
    with warnings.catch_warnings():
        warnings.simplefilter("error", nv.NotCalibratedWarning)
        warnings.simplefilter("error", nv.TrainingScansWarning)
        nv.compare_groups(nv.load_model(tmp_path / "ours.safetensors"), cohort)
