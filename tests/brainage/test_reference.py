"""The bundled models, on real scanners and a real pipeline that they never saw."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.brainage import NO_FOLD, score_held_out

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
NUMBERS = ["predicted_age", "lower", "upper", "gap", "corrected_gap", "atrophy_gap", "gap_centile"]


@pytest.fixture(scope="module")
def reference():
    return nv.load_model("reference")


@pytest.fixture(scope="module")
def nki(real_data):
    return nv.load_cohort(real_data / "nki/nki_ants.csv")


def outside(table):
    return [(~table[name].between(5, 95)).mean() for name in ("gap_centile", "atrophy_centile")]


def test_intervals_and_centiles_hold_at_unknown_scanners(reference, real_data):
    cohort = nv.load_cohort(real_data / "fcon1000/fcon1000.csv")
    table = reference.predict(cohort.subset(cohort.participants["site"] != "NewYork_a_ADHD"))
    assert 0.86 < table["age"].between(table["lower"], table["upper"]).mean() < 0.95
    assert max(outside(table)) < 0.14 and table["predicted_age"].between(3, 122).all()
    assert table["gap"].abs().groupby(table["age"] // 20).mean().mean() < 12


def test_public_scans_are_scored_by_a_network_that_never_saw_their_site(reference, real_data):
    cohort = nv.load_cohort(real_data / "openneuro/openneuro.csv")
    cohort = cohort.subset(cohort.participants["site"].isin(["ds000208", "ds002366"]))
    nameless = cohort.with_parts(participants=cohort.participants.drop(columns="site"))
    folds = pd.Series(score_held_out(reference, nameless).folds)
    assert (folds != NO_FOLD).all()
    assert (folds.groupby(cohort.participants["site"].to_numpy()).nunique() == 1).all()


def test_another_pipeline_gets_no_number_without_controls(reference, nki):
    table = reference.predict(nki)
    assert table[NUMBERS].isna().all(axis=None) and not table["interval_trusted"].any()
    assert table["status"].str.contains("20").all()
    assert reference.regional_atrophy(nki).isna().all(axis=None)
    with pytest.raises(nv.InputError, match="takes 20 people, and there are 12"):
        reference.calibrate(nki.subset(np.arange(len(nki)) < 12))
    unnamed = nki.with_parts(participants=nki.participants.drop(columns="pipeline"))
    assert reference.predict(unnamed)["predicted_age"].isna().mean() > 0.7


def test_fifty_controls_teach_it_another_pipeline(reference, nki, tmp_path):
    local = np.random.default_rng(0).permutation(len(nki)) < 50
    reference.calibrate(nki.subset(local)).save(tmp_path / "m")
    model, others = nv.load_model(tmp_path / "m"), nki.subset(~local)
    table, thinner = (model.predict(others.with_parts(others.thickness * k)) for k in (1, 0.95))
    assert table["outlier"].mean() < 0.05 and max(outside(table)) < 0.18
    assert table["gap"].abs().mean() < 0.65 * (table["age"] - table["age"].median()).abs().mean()
    gaps = ["corrected_gap", "atrophy_gap"]
    assert ((thinner[gaps] - table[gaps]).mean() > 2).all()
    np.testing.assert_allclose(model.contributions(others).mean(axis=1), table["predicted_age"])


def test_gaps_are_withheld_well_outside_the_training_ages(simulate):
    cohort = simulate(100, 0, "desikan", n_sites=1)
    model = nv.BrainAgeModel(Ridge(), False, n_folds=2).fit(cohort)
    new = simulate(3, 1, "desikan", n_sites=1)
    new.participants["age"] = [5.0, 50.0, 105.0]
    table = model.predict(new)
    assert table["corrected_gap"].notna().tolist() == [False, True, False]
    assert table["predicted_age"].notna().all() and "no gaps at this age" in table["status"].iloc[0]


def test_a_sick_scan_is_withheld_only_where_the_scanner_is_unknown(trained, simulate):
    cohort = simulate(2, 1, n_sites=1)
    odd = cohort.with_parts(cohort.thickness + np.resize([0.6, -0.6], 100))
    at_home = trained.predict(odd)
    elsewhere = trained.predict(odd.with_parts(participants=odd.participants.assign(site="new")))
    assert at_home["outlier"].all() and at_home[NUMBERS].notna().all(axis=None)
    assert elsewhere[NUMBERS].isna().all(axis=None)


def test_controls_mend_a_scanner_that_misreads_age(reference):
    cohort = nv.simulate_cohort(260, "desikan", 0, n_sites=1, patient_share=0)
    ages = np.random.default_rng(0).uniform(20, 40, len(cohort))
    slope = -0.02 * (ages - 30) + 0.005 * (cohort.participants["age"].to_numpy() - 30)
    people = cohort.participants.assign(age=ages, group=["control"] * 60 + ["other"] * 200)
    cohort = cohort.with_parts(cohort.thickness.add(slope, axis=0), people)
    before, after = (
        np.polyfit(ages[60:], table["atrophy_gap"][60:].fillna(0), 1)[0]
        for table in (reference.predict(cohort), reference.predict(cohort, "control"))
    )
    assert before > 1 and abs(after) < 0.35 * before


def test_trust_follows_the_intervals_that_a_new_site_gets(reference, real_data):
    cohort = nv.load_cohort(real_data / "fcon1000/fcon1000.csv")
    cohort = cohort.subset(cohort.participants["site"].isin(["ICBM", "NewYork_a"]))
    table = reference.calibrate(cohort).predict(cohort)
    table = table[(table["age"] // 10).isin([3, 7]) & ~table["outlier"]]
    assert table["age"].between(table["lower"], table["upper"]).mean() > 0.85
    assert len(table) > 20 and table["interval_trusted"].all()


@pytest.mark.filterwarnings("error::neurovnn.OutlierWarning")
def test_another_pipeline_is_not_blamed_on_segmentation(reference, nki):
    assert reference.predict(nki)["outlier"].any()


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_sites_only_control_has_a_limit_for_outliers(reference):
    alone = nv.simulate_cohort(1, "desikan", random_state=0, n_sites=1, patient_share=0)
    table = reference.calibrate(alone).predict(alone)  # Scored by a calibration of nobody.
    assert table["calibrated"].all() and not table["outlier"].any()
