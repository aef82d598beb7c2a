import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

import neurovnn as nv
from neurovnn.brainage import Scores
from neurovnn.brainage._pipelines import _PENALTIES, fit_blend

pytestmark = [
    pytest.mark.filterwarnings(f"ignore::neurovnn.{name}Warning")
    for name in ("AgeTrend", "AgeRange", "Outlier")
]


def at_site(cohort, name, seed):
    """The same people on a scanner that reads thinner, unevenly."""
    offsets = np.random.default_rng(seed).normal(-0.2, 0.05, len(cohort.atlas))
    people = cohort.participants.assign(site=name)
    return nv.Cohort(cohort.thickness + offsets, people if name else people.drop(columns="site"))


@pytest.fixture(scope="module")
def sites(simulate):
    cohort = simulate(240, 1, n_sites=1)
    first = np.arange(240) < 120
    a, b = at_site(cohort.subset(first), "A", 1), at_site(cohort.subset(~first), "B", 2)
    parts = [pd.concat([a.thickness, b.thickness]), pd.concat([a.participants, b.participants])]
    return nv.Cohort(*parts), np.arange(240) % 120 < 40


def test_local_controls_centre_the_others(trained, sites):
    cohort, local = sites
    with pytest.warns(nv.NotCalibratedWarning):
        before = trained.predict(cohort.subset(~local))
    model = trained.calibrate(cohort.subset(local))
    after = model.predict(cohort.subset(~local))
    assert before["corrected_gap"].mean() > 5
    assert abs(after["corrected_gap"].mean()) < 2.5
    assert after["age"].between(after["lower"], after["upper"]).mean() > 0.82
    assert after["calibrated"].all()
    assert not before["calibrated"].any()


def test_gaps_split_exactly_at_each_site(trained, sites):
    controls = sites[0].subset(sites[1])
    scores = Scores(trained.calibrate(controls).fitted, controls)
    table = scores.table()
    np.testing.assert_allclose(
        scores.regional_gaps().mean(axis=1), table["corrected_gap"], atol=1e-6
    )
    np.testing.assert_allclose(scores.contributions().mean(axis=1), table["predicted_age"])
    np.testing.assert_allclose(scores.regional_atrophy().mean(axis=1), table["atrophy_gap"])


def test_old_controls_do_not_make_a_site_young(trained, simulate):
    cohort = simulate(400, 1)
    old = cohort.participants["age"] > 65
    shifted = at_site(cohort, "A", 1)
    predicted = trained.calibrate(shifted.subset(old)).predict(shifted)["predicted_age"]
    assert abs((predicted - trained.predict(cohort)["predicted_age"]).mean()) < 3


def test_no_control_is_scored_by_a_calibration_that_it_helped_to_make(trained, simulate, tmp_path):
    controls = at_site(simulate(5, 3, n_sites=1), "A", 1)
    trained.calibrate(controls).save(tmp_path / "m")
    together = nv.load_model(tmp_path / "m").predict(controls)
    pd.testing.assert_frame_equal(trained.predict(controls, controls=controls), together, atol=1e-4)
    for row in (0, 3):
        is_own = np.arange(5) == row
        alone = trained.calibrate(controls.subset(~is_own)).predict(controls.subset(is_own))
        pd.testing.assert_frame_equal(alone, together[is_own], atol=1e-4)


def test_each_control_removes_more_of_the_scanner_and_of_the_doubt(trained, simulate):
    cohort = simulate(60, 4, n_sites=1)
    cohort = at_site(cohort, "A", 1).with_parts(cohort.thickness - 0.15)
    others, levels, widths = cohort.subset(np.arange(60) >= 30), [], []
    for count in (0, 1, 5, 30):
        model = trained.calibrate(cohort.subset(np.arange(60) < count)) if count else trained
        scores = Scores(model.fitted, others)
        levels.append(abs(scores.atrophy_gaps.mean()))
        widths.append(scores.thickness_norm()[1].mean(axis=None))
    assert levels[0] > 10 and levels[2] < levels[0] / 2 and levels[3] < 3
    assert widths == sorted(widths, reverse=True)


def test_one_model_serves_training_calibrated_and_unknown_sites(trained, sites, simulate):
    several, cohort = trained.calibrate(sites[0]), simulate(25, 2)
    pd.testing.assert_frame_equal(several.predict(cohort), trained.predict(cohort))
    with pytest.warns(nv.NotCalibratedWarning, match="scanner at C"):
        unknown = several.predict(at_site(cohort, "C", 3))
    assert not unknown[["calibrated", "interval_trusted"]].any(axis=None)
    assert list(several.calibrate(at_site(cohort, "C", 3)).info()["calibration"]) == list("ABC")

    single = trained.calibrate(at_site(cohort, "C", 3))
    assert single.predict(at_site(cohort, None, 3))["calibrated"].all()
    nameless = trained.calibrate(at_site(cohort, None, 3))
    pd.testing.assert_frame_equal(nameless.predict(cohort), trained.predict(cohort))


def test_controls_are_counted_as_people_and_exclude_patients(trained, simulate):
    model = trained.calibrate(simulate(8, 2, n_sites=1, n_sessions=4))
    assert model.info()["calibration"] == {"site1": 8}
    with pytest.warns(nv.DataWarning, match="not patient"):
        model = trained.calibrate(simulate(50, 2, n_sites=1, patient_share=0.4))
    assert model.info()["calibration"] == {"site1": 30}


def test_controls_may_be_given_apart_from_scans_that_have_no_group(trained, simulate):
    cohort = at_site(simulate(20, 2, n_sites=1), "A", 1)
    controls = nv.Cohort(cohort.thickness, cohort.participants.assign(group="control"))
    scans = nv.Cohort(cohort.thickness, cohort.participants[["participant_id", "age", "site"]])
    assert trained.predict(scans, controls=controls)["calibrated"].all()


def test_a_nameless_training_site_keeps_its_numbers_beside_a_calibrated_one(simulate):
    home = at_site(simulate(80, 2, n_sites=1), None, 1)
    model = nv.BrainAgeModel(nv.PCARegressor(), atrophy=False, n_folds=2).fit(home)
    both = model.calibrate(at_site(simulate(20, 3, n_sites=1), "B", 2))
    pd.testing.assert_frame_equal(both.predict(home), model.predict(home))


def test_too_few_controls_of_an_unnamed_pipeline_withhold_their_whole_site(trained, simulate):
    cohort = simulate(20, 2, n_sites=1)
    is_odd, people = np.arange(20) < 4, cohort.participants.assign(site="A")
    stripes = np.outer(is_odd, np.resize([0.6, -0.6], len(cohort.atlas)))
    cohort = nv.Cohort(cohort.thickness + stripes, people)
    with pytest.warns(nv.NotCalibratedWarning):
        alone = trained.predict(cohort)
        told = trained.predict(cohort, controls=cohort.subset(np.arange(20) < 8))
    assert (alone["status"][~is_odd] == "ok").all()
    assert told["predicted_age"].isna().all()
    assert told["status"].str.contains("20 or more controls").all()


def test_a_blend_leaves_out_whole_people():
    rng = np.random.default_rng(0)
    person = np.repeat(np.arange(20), 2)
    scans = rng.normal(size=(20, 30))[person] + rng.normal(0, 0.05, (40, 30))
    ages = 50 + 8 * scans[:, :10].sum(axis=1) + rng.normal(0, 5, 20)[person]
    blend, flattery = fit_blend(scans, np.zeros(40), ages, np.full(40, 0.5), person, 1.0)
    fitted, scores = blend.regional(scans).mean(axis=1), zscore(scans)

    def left_out(penalty):
        return cross_val_predict(Ridge(2 * penalty), scores, ages, groups=person, cv=GroupKFold(20))

    best = min(map(left_out, _PENALTIES), key=lambda each: np.sum((each - ages) ** 2))
    np.testing.assert_allclose(fitted - flattery, best)
