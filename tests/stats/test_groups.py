from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, stats
from sklearn.linear_model import Ridge
from statsmodels.stats.multitest import multipletests

import neurovnn as nv
from neurovnn.stats._linear import corrected, partial_effect

COVARIATES = "age + I(age**2) + sex + site"
GROUP = "C(group, Treatment('control'))"

ageing_past_the_range = pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
new_sites = pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning")
missing_ages = pytest.mark.filterwarnings("ignore:No usable age:neurovnn.DataWarning")
confounded = pytest.mark.filterwarnings("ignore:.*largely confounded:neurovnn.ComparisonWarning")


def changed(cohort, **columns):
    return nv.Cohort(cohort.thickness, cohort.participants.assign(**columns))


def strangers(n, seed, **options):
    """People whose ids are not the training set's."""
    cohort = nv.simulate_cohort(n, random_state=seed, **({"patient_share": 0.4} | options))
    return changed(cohort, participant_id=cohort.participants["participant_id"] + "x")


@pytest.fixture(scope="module")
def study():
    return strangers(120, 1)


@pytest.fixture(scope="module")
def followed():
    cohort = strangers(60, 2, n_sessions=3)
    return cohort.subset(np.random.default_rng(0).random(len(cohort)) < 0.75)


def test_contrasts_match_statsmodels(ridge, study):
    groups = study.participants["group"].mask(np.arange(120) % 5 == 0, "other")
    education = np.random.default_rng(0).normal(14, 3, 120)
    result = nv.compare_groups(
        ridge, changed(study, group=groups, education=education), covariates="education"
    )
    model = smf.ols(f"corrected_gap ~ {GROUP} + {COVARIATES} + education", result.scans)
    classical, robust = model.fit(), model.fit(cov_type="HC3")
    table, terms = result.contrasts, [f"{GROUP}[T.{name}]" for name in ("other", "patient")]
    assert list(table["group"]) == ["other", "patient"]
    np.testing.assert_allclose(table["difference"], classical.params[terms])
    np.testing.assert_allclose(table["se"], np.maximum(classical.bse, robust.bse)[terms])
    np.testing.assert_allclose(table["cohen_d"], classical.params[terms] / classical.scale**0.5)
    limits = stats.t.interval(0.95, table["df"], table["difference"], table["se"])
    np.testing.assert_allclose(table[["lower", "upper"]].T, limits)
    np.testing.assert_allclose(table["p_corrected"], multipletests(table["p"], method="holm")[1])
    assert table["lower"][1] > 0
    assert result.regions.empty and result.regional_gaps.empty and result.change.empty
    assert repr(result).startswith("Simulated data")


def test_a_small_variable_group_is_not_found_to_differ_too_often():
    rng, patient = np.random.default_rng(0), np.arange(200) < 6
    values = rng.normal(0, np.where(patient, 3, 1)[:, None], (200, 4000))
    effect = partial_effect(values, patient * 1.0, np.ones((200, 1)))
    assert 0.02 < (effect.table("difference")["p"] < 0.05).mean() < 0.06
    assert (effect.f_p < 0.05).mean() > 0.3


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_an_unbalanced_site_effect_is_not_a_group_effect(ridge):
    cohort = strangers(300, 3, patient_share=0)
    thin = (cohort.participants["site"] == "site1").to_numpy()
    is_patient = np.random.default_rng(0).random(300) < np.where(thin, 0.8, 0.2)
    cohort = changed(cohort, group=np.where(is_patient, "patient", "control"))
    cohort.thickness -= 0.4 * thin[:, None]
    result = nv.compare_groups(ridge, cohort)
    assert cohort.thickness.mean(axis=1).groupby(is_patient).mean().diff().iloc[1] < -0.15
    assert result.contrasts["lower"][0] < 0 < result.contrasts["upper"][0]


def test_training_controls_are_scored_out_of_fold(tmp_path, small_vnn):
    cohort = nv.simulate_cohort(100, random_state=4)
    model = nv.BrainAgeModel(small_vnn).fit(cohort, "control")
    model.save(tmp_path / "model.safetensors")
    loaded, expected = nv.load_model(tmp_path / "model.safetensors"), model.out_of_fold_
    with pytest.warns(nv.TrainingScansWarning, match="absent"):
        nv.compare_groups(loaded, cohort)
    result = nv.compare_groups(loaded, cohort, "control", model.folds_)
    found = result.scans.loc[expected.index]
    np.testing.assert_allclose(found["corrected_gap"], expected["corrected_gap"], atol=1e-8)
    assert list(result.scans.query("group == 'patient'")["fold"].value_counts()) == [4] * 5
    assert result.adjusted_for == ["age", "sex", "site"]


def test_scores_are_related_to_the_gap_within_groups(ridge, study):
    rng, is_patient = np.random.default_rng(0), study.participants["group"] == "patient"
    gaps = ridge.predict(study)["corrected_gap"]
    cohort = changed(
        study,
        severity=(gaps + rng.normal(0, 5, 120)).where(is_patient),
        by_group=20 * is_patient + rng.normal(size=120),
    )
    result = nv.compare_groups(ridge, cohort, scores=["severity", "by_group"])
    table = result.score_associations.query("marker == 'corrected_gap' and scope == 'within group'")
    table = table.set_index(["score", "group"])
    row, patients = table.loc["severity", "patient"], result.scans[is_patient]
    fit = smf.ols(f"corrected_gap ~ severity + {COVARIATES}", patients).fit()
    rests = [
        smf.ols(f"{name} ~ {COVARIATES}", patients).fit().resid
        for name in ("corrected_gap", "severity")
    ]
    assert row["slope"] == pytest.approx(fit.params["severity"])
    assert row["partial_r"] == pytest.approx(stats.pearsonr(*rests).statistic)
    assert len(table) == 3 and row["p_corrected"] < 0.05
    assert (table.loc["by_group", "p_corrected"] > 0.05).all()


@ageing_past_the_range
def test_rescans_match_a_mixed_model(ridge, followed):
    result = nv.compare_groups(ridge, followed)
    scans = result.scans.assign(age=result.scans.groupby("participant_id")["age"].transform("mean"))
    scans["time"] = result.scans["age"] - scans["age"]
    formula = f"corrected_gap ~ group + group:time + {COVARIATES}"
    fit = smf.mixedlm(formula, scans, groups="participant_id").fit()
    between = fit.cov_re.iloc[0, 0]
    assert result.contrasts["difference"][0] == pytest.approx(fit.params["group[T.patient]"], 1e-4)
    assert result.contrasts["se"][0] == pytest.approx(fit.bse["group[T.patient]"], 0.15)
    slopes = fit.params[["group[control]:time", "group[patient]:time"]]
    np.testing.assert_allclose(result.change["yearly_change"], slopes, atol=1e-6)
    assert result.reliability["icc"][0] == pytest.approx(between / (between + fit.scale), 1e-3)
    assert result.reliability["lower"][0] < result.reliability["icc"][0]
    assert result.reliability["upper"][0] > result.reliability["icc"][0]


@ageing_past_the_range
def test_the_atrophy_gap_has_its_own_mixed_model(ridge, followed):
    result = nv.compare_groups(ridge, followed)
    scans = result.scans.assign(age=result.scans.groupby("participant_id")["age"].transform("mean"))
    scans["time"] = result.scans["age"] - scans["age"]
    formula = f"atrophy_gap ~ group + group:time + {COVARIATES}"
    fit = smf.mixedlm(formula, scans, groups="participant_id").fit()
    difference = result.atrophy_contrasts["difference"][0]
    assert difference == pytest.approx(fit.params["group[T.patient]"], 1e-4)
    assert result.atrophy_reliability["within_sd"][0] == pytest.approx(fit.scale**0.5, 1e-3)
    assert result.atrophy_change["yearly_change"][1] == pytest.approx(
        fit.params["group[patient]:time"]
    )


@ageing_past_the_range
def test_a_mixed_model_that_did_not_converge_gives_no_reliability(ridge, followed, monkeypatch):
    assert len(nv.compare_groups(ridge, followed).reliability) == 1
    # The real optimiser, stopped after its first step.
    stopped = partial(optimize.minimize_scalar, options={"maxiter": 1})
    monkeypatch.setattr(optimize, "minimize_scalar", stopped)
    with pytest.warns(nv.ComparisonWarning, match="did not converge"):
        result = nv.compare_groups(ridge, followed)
    assert result.reliability.empty
    people = result.scans.groupby(["participant_id", "group", "sex", "site"])
    means = people[["corrected_gap", "age"]].mean().reset_index()
    fit = smf.ols(f"corrected_gap ~ group + {COVARIATES}", means).fit()
    assert result.contrasts["difference"][0] == pytest.approx(fit.params["group[T.patient]"])


@ageing_past_the_range
def test_a_planted_yearly_change_is_found(ridge):
    cohort = strangers(80, 5, n_sessions=3)
    people, weights = cohort.participants, ridge.regressor_.coef_
    years = (people["group"] == "patient") * people.groupby("participant_id").cumcount()
    cohort.thickness += np.outer(4 * years, weights / (weights @ weights))
    patients = nv.compare_groups(ridge, cohort).change.set_index("group").loc["patient"]
    assert 2 < patients["difference_lower"] < 4 < patients["difference_upper"] < 6
    assert patients["years_followed"] == pytest.approx(2)


@pytest.mark.filterwarnings("ignore::neurovnn.SessionAgeWarning")
def test_copies_of_a_scan_add_no_certainty(ridge, study):
    thickness, people = (
        pd.concat([t] * 4, ignore_index=True) for t in (study.thickness, study.participants)
    )
    with pytest.warns(nv.ComparisonWarning, match="copies"):
        result = nv.compare_groups(ridge, nv.Cohort(thickness, people))
    pd.testing.assert_frame_equal(result.contrasts, nv.compare_groups(ridge, study).contrasts)


@pytest.mark.filterwarnings("ignore:.*[Oo]ne age:neurovnn.DataWarning")
@pytest.mark.parametrize("named_sessions", [True, False])
def test_sessions_of_one_age_give_no_yearly_change(ridge, followed, named_sessions):
    people = followed.participants.reset_index(drop=True)
    people["age"] = people.groupby("participant_id")["age"].transform("first")
    people = people if named_sessions else people.drop(columns="session")
    with pytest.warns(nv.SessionAgeWarning):
        result = nv.compare_groups(
            ridge, nv.Cohort(followed.thickness.reset_index(drop=True), people)
        )
    assert result.change.empty and result.reliability["icc"][0] > 0.5


@new_sites
@ageing_past_the_range
def test_a_change_of_scanner_is_not_change_over_time(ridge):
    cohort = strangers(40, 6, n_sessions=3)
    moved = (cohort.participants["session"] == "ses-3").to_numpy()
    upgraded = changed(cohort, site=np.where(moved, "new", "old"))
    upgraded.thickness -= 0.3 * moved[:, None]
    with pytest.warns(nv.ComparisonWarning, match="more than one site"):
        found = nv.compare_groups(ridge, upgraded).change
    expected = nv.compare_groups(ridge, upgraded.subset(~moved)).change
    np.testing.assert_allclose(found["yearly_change"], expected["yearly_change"], atol=0.1)


@missing_ages
def test_scans_left_out_are_listed_and_change_nothing(ridge, study):
    row, people = np.arange(120), study.participants
    cohort = changed(study, age=people["age"].mask(row == 0), group=people["group"].mask(row == 1))
    with pytest.warns(nv.DataWarning, match="Left out of the statistics"):
        result = nv.compare_groups(ridge, cohort)
    assert list(result.excluded["reason"]) == ["no age", "no group"]
    expected = nv.compare_groups(ridge, study.subset(row > 1)).contrasts
    pd.testing.assert_frame_equal(result.contrasts, expected)


def few_patients(people, count):
    return np.where(np.arange(len(people)) < count, "patient", "control")


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"group": "control"}, {}, "needs two groups"),
        ({"group": lambda p: (p["group"] == "patient") * 1}, {}, "Name the controls"),
        ({}, {"controls": "healthy"}, "No scan is in the group"),
        ({"site": lambda p: p["group"]}, {}, "shares no site"),
        ({"sex": lambda p: p["group"].map({"control": "F", "patient": "M"})}, {}, "for sex"),
        ({"group": lambda p: few_patients(p, 2)}, {}, "too small"),
        ({"group": lambda p: few_patients(p, 118)}, {}, "at least 3 controls"),
        ({"participant_id": "sub-1"}, {}, "more than one group"),
        ({"age": np.nan}, {}, "No scan can be compared: no age"),
        ({}, {"scores": "mmse"}, "not a column"),
        ({}, {"scores": "sex"}, "must hold numbers"),
        ({"iq": ["n.d.", *range(119)]}, {"covariates": "iq"}, "must hold numbers"),
        ({}, {"p_correction": "none"}, "must be one of"),
    ],
)
@new_sites
@missing_ages
@pytest.mark.filterwarnings("ignore:Left out of the statistics:neurovnn.DataWarning")
def test_what_cannot_be_compared_is_refused(ridge, study, columns, options, message):
    with pytest.raises(nv.InputError, match=message):
        nv.compare_groups(ridge, changed(study, **columns), **options)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"group": lambda p: few_patients(p, 5)}, "only 5 people"),
        ({"group": lambda p: p["group"].mask(np.arange(120) < 2, "rare")}, "too small"),
        ({"group": lambda p: p["group"].mask(p["site"] == "site1", "patient")}, "no controls"),
        (
            {
                "group": lambda p: np.where(
                    (p["age"] > 60) ^ (np.arange(120) % 9 == 0), "patient", "control"
                )
            },
            "years older",
        ),
        ({"site": lambda p: p["group"].mask(np.arange(120) < 12, "both")}, "largely confounded"),
    ],
)
@new_sites
@confounded
@pytest.mark.filterwarnings("ignore:.*sites with no controls:neurovnn.ComparisonWarning")
def test_weak_designs_are_warned_of(ridge, study, columns, message):
    with pytest.warns(nv.ComparisonWarning, match=message):
        result = nv.compare_groups(ridge, changed(study, **columns), ages="all")
    assert list(result.contrasts["group"]) == ["patient"]


@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
def test_after_calibration_the_difference_is_given_both_ways(ridge, study):
    before = nv.compare_groups(ridge, study)
    after = nv.compare_groups(ridge.calibrate(study, "control"), study)
    table = after.calibration.set_index("marker").loc["corrected_gap"]
    assert table["difference"] == pytest.approx(after.contrasts["difference"][0])
    assert table["uncalibrated_difference"] == pytest.approx(before.contrasts["difference"][0])
    assert "left it out" in repr(after) and before.calibration.empty


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_a_difference_that_comes_from_a_curved_age_trend_is_removed(ridge, simulate):
    cohort, weights = strangers(200, 9, patient_share=0), ridge.regressor_.coef_
    from_middle = (cohort.participants["age"] - 53).abs()
    cohort = changed(cohort, group=np.where(from_middle > 17, "patient", "control"))
    linear = nv.BrainAgeModel(Ridge(3), correction="linear", atrophy=False).fit(simulate(200, 0))
    cohort.thickness += np.outer(from_middle**2 / 30, weights / (weights @ weights))
    result = nv.compare_groups(linear, cohort, ages="all")
    assert smf.ols("corrected_gap ~ group + age", result.scans).fit().tvalues.iloc[1] > 3
    assert result.age_squared and result.contrasts["lower"][0] < 0 < result.contrasts["upper"][0]


def test_holms_correction_matches_statsmodels():
    p = np.array([0.04, np.nan, 0.001, 0.3, 0.04, 0.9])
    expected = multipletests(p[~np.isnan(p)], method="holm")[1]
    np.testing.assert_allclose(corrected(p, "holm"), np.insert(expected, 1, np.nan))
