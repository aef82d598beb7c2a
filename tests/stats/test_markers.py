import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import neurovnn as nv
from neurovnn.stats._linear import Projection

COVARIATES = "age + I(age**2) + sex + site"
SIGNS = {"corrected_gap": 1, "atrophy_gap": 1, "mean_thickness": -1}


@pytest.fixture(scope="module")
def study(staged):
    return staged(score=lambda p: 3 * p["stage"] + np.random.default_rng(0).normal(size=len(p)))


@pytest.fixture(scope="module")
def result(ridge, study):
    return nv.compare_groups(ridge, study, scores="score", stages=["control", "MILD", "late"])


@pytest.fixture(scope="module")
def scans(result, study):
    stages = study.participants["stage"]
    return result.scans.assign(mean_thickness=study.thickness.mean(axis=1), stage=stages)


def fit(formula, scans):
    return smf.ols(f"{formula} + {COVARIATES}", scans).fit()


@pytest.mark.parametrize("marker", SIGNS)
def test_markers_match_statsmodels_and_scikit_learn(result, scans, marker):
    row = result.markers.set_index(["group", "marker"]).loc["late", marker]
    model = fit(f"{marker} ~ group", scans)
    difference = model.params["group[T.late]"]
    assert row["difference"] == pytest.approx(difference)
    assert row["d"] == pytest.approx(SIGNS[marker] * difference / model.scale**0.5)
    pair = scans["group"] != "mild"
    is_late = scans["group"][pair] == "late"
    spread = ((len(scans) - 3) / model.df_resid) ** 0.5
    adjusted = spread * model.resid[pair] + difference * is_late
    own = result.adjusted.query("comparison == 'late'")[marker]
    np.testing.assert_allclose(own, adjusted, atol=1e-8)
    assert row["auc"] == pytest.approx(roc_auc_score(is_late, SIGNS[marker] * adjusted))
    for name, null in (("d", 0), ("auc", 0.5)):
        assert null < row[f"{name}_lower"] < row[name] < row[f"{name}_upper"]


def test_many_small_sites_do_not_flatter_the_auc():
    rng, is_ill, found = np.random.default_rng(0), np.arange(90) < 45, []
    for _ in range(200):
        projection = Projection(is_ill * 1.0, np.eye(30)[rng.permutation(90) % 30])
        values = projection.adjusted(is_ill + rng.normal(size=90), n_groups=2)
        found.append((values[is_ill, None] > values[~is_ill]).mean())
    assert np.mean(found) == pytest.approx(stats.norm.cdf(0.5**0.5), abs=0.015)


def test_the_aucs_interval_is_the_bootstraps(result):
    people = result.adjusted.query("comparison == 'mild'")
    sides = [people["atrophy_gap"][people["group"] == group] for group in ("mild", "control")]
    drawn = stats.bootstrap(
        sides,
        lambda a, b: (a[:, None] > b).mean(),
        n_resamples=2000,
        method="percentile",
        random_state=0,
    )
    row = result.markers.set_index(["group", "marker"]).loc["mild", "atrophy_gap"]
    np.testing.assert_allclose(
        row[["auc_lower", "auc_upper"]], drawn.confidence_interval, atol=0.02
    )


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")  # No scanner gives such scans.
def test_groups_that_do_not_overlap_still_have_an_interval(ridge, staged):
    markers = nv.compare_groups(ridge, staged(lambda p: 0.75 * (p["stage"] > 0))).markers
    row = markers.iloc[-1]
    assert row["auc"] == row["auc_upper"] == 1 and 0.9 < row["auc_lower"] < 1


def test_the_atrophy_map_matches_statsmodels_and_adds_up(result, scans):
    table = result.atrophy_regions.query("group == 'late'")
    model = fit("y ~ group", scans.assign(y=result.regional_atrophy.iloc[:, 7]))
    assert table["difference"].iloc[7] == pytest.approx(model.params["group[T.late]"])
    np.testing.assert_allclose(table["p_corrected"], np.minimum(200 * table["p"], 1))
    whole = result.atrophy_contrasts.set_index("group")["difference"]["late"]
    assert table["difference"].mean() == pytest.approx(whole)
    assert result.atrophy_systems.query("group == 'late'")["share"].sum() == pytest.approx(whole)


@pytest.mark.parametrize("marker", SIGNS)
def test_trend_pairs_and_interactions_match_statsmodels(result, scans, marker):
    trend = result.trend.set_index("marker").loc[marker]
    assert trend["slope"] == pytest.approx(fit(f"{marker} ~ stage", scans).params["stage"])
    assert trend["stages"] == "control < mild < late" and trend["p"] < 0.001
    pair = result.pairs.set_index(["group", "reference", "marker"]).loc["late", "mild", marker]
    test = fit(f"{marker} ~ group", scans).t_test("group[T.late] = group[T.mild]")
    assert pair["difference"] == pytest.approx(test.effect[0])
    found = result.interactions.query("group == 'late' and marker == @marker").set_index("term")
    for term in ("age", "sex"):
        model = fit(f"{marker} ~ group * {term}", scans.query("group != 'mild'"))
        assert found["estimate"][term] == pytest.approx(model.params.filter(like=":").item())


def test_a_planted_interaction_is_found(ridge, staged):
    cohort = staged(lambda p: 0.25 * ((p["stage"] == 2) & (p["sex"] == "male")))
    found = nv.compare_groups(ridge, cohort).interactions.query("p_corrected < 0.01")
    assert set(zip(found["group"], found["contrast"], strict=True)) == {("late", "male - female")}


def test_pooled_associations_are_labelled_and_differ_from_those_within(result, scans):
    table = result.score_associations.query("marker == 'atrophy_gap'").set_index("scope")
    for scope, terms in (("pooled", "score"), ("pooled, adjusted for group", "score + group")):
        expected = fit(f"atrophy_gap ~ {terms}", scans).params["score"]
        assert table["slope"][scope] == pytest.approx(expected)
    assert table["p"]["pooled"] < 0.001 and table["p_corrected"].drop("pooled").min() > 0.05
    assert list(table.loc["within group", "group"]) == ["control", "late", "mild"]


def test_a_model_without_the_atrophy_network_gives_the_rest(simulate, study, result, tmp_path):
    model = nv.BrainAgeModel(Ridge(3), atrophy=False, n_folds=2).fit(simulate(200, 0))
    plain = nv.compare_groups(model, study)
    expected = result.markers.query("marker != 'atrophy_gap'").reset_index(drop=True)
    pd.testing.assert_frame_equal(plain.markers, expected)
    plain.save(tmp_path)
    assert not list(tmp_path.glob("*atrophy*")) and "Atrophy" not in repr(plain)


@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
def test_a_calibrations_error_enters_means_but_not_a_linear_models_differences(
    ridge, study, simulate
):
    local = simulate(36, 12)
    people = local.participants
    errors = (people["site"] == "site1") * (0.1 + 0.003 * (people["age"] - 50))
    off = nv.Cohort(local.thickness.add(errors, axis=0), people)
    right, wrong = (nv.compare_groups(ridge.calibrate(each), study) for each in (local, off))
    moved = (right.contrasts["difference"] - wrong.contrasts["difference"]).abs()
    assert (moved < 0.1 * right.contrasts["se"]).all() and "age by site" in right.adjusted_for
    row, spread = right.mean_gaps.iloc[0], right.summary["sd_corrected_gap"][0]
    assert abs(row["mean"] - wrong.mean_gaps["mean"][0]) > 0.5
    assert row["calibration_se"] == pytest.approx(spread / 6, rel=0.4)
    assert row["upper"] - row["mean"] > 1.96 * np.hypot(row["calibration_se"], spread / 120**0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stages": "mild"}, "two or more"),
        ({"stages": ["mild", "mild"]}, "named once"),
        ({"stages": ["mild", "early"]}, "No scan is in the group"),
        ({"caliper": 2}, "for matching"),
        ({"match": True, "caliper": 0}, "have a match"),
        ({"n_permutations": 10}, "at least 99"),
        ({"ages": "some"}, "must be one of"),
        ({"maps": {"short": np.arange(5)}}, "5 values"),
    ],
)
def test_bad_options_are_refused(ridge, staged, options, message):
    cohort = staged(age=lambda p: p["age"] + p["stage"] / 1000)
    with pytest.raises(nv.InputError, match=message):
        nv.compare_groups(ridge, cohort, **options)
