"""Designs and columns that once led to a confident wrong answer."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.atlas import STRUCTURES
from neurovnn.stats._linear import Projection

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
N, REGION = 120, "lh_entorhinal"
IS_SHAM = np.arange(N) % 2 == 1


@pytest.fixture(scope="module")
def model(simulate):
    return nv.BrainAgeModel(Ridge(3), n_folds=2).fit(simulate(150, 0, "desikan"))


@pytest.fixture(scope="module")
def sham(simulate):
    healthy = simulate(N, 1, "desikan")
    people = healthy.participants.assign(group=np.where(IS_SHAM, "sham", "control"))
    people["participant_id"] += "x"

    def make(thickness=healthy.thickness, volumes=healthy.volumes, **columns):
        return nv.Cohort(thickness, people.assign(**columns), volumes=volumes)

    return make


@pytest.mark.parametrize(
    ("column", "names"),
    [("scanner", ("Prisma", "Trio")), ("pipeline", ("FreeSurfer 6", "FreeSurfer 7"))],
)
def test_groups_that_were_measured_apart_are_refused(model, sham, column, names):
    cohort = sham(sham().thickness - 0.05 * IS_SHAM[:, None], **{column: np.where(IS_SHAM, *names)})
    with pytest.raises(nv.InputError, match="shares no site"):
        nv.compare_groups(model, cohort)


def test_the_robust_error_is_the_jackknife_over_families():
    rng, families = np.random.default_rng(0), np.sort(np.arange(70) % 30)
    x = np.column_stack([families % 2, np.ones(70), rng.normal(size=70)])
    y = 3 * rng.normal(size=30)[families] + rng.normal(size=70)
    fits = [sm.OLS(y[families != f], x[families != f]).fit().params[0] for f in range(31)]
    effect = Projection(x[:, 0], x[:, 1:], None, families).effect(y)
    assert effect.error[0] == pytest.approx(np.linalg.norm(np.subtract(fits, fits[-1])))


def test_sham_groups_of_twins_differ_at_the_nominal_rate():
    rng, families = np.random.default_rng(0), np.arange(80) // 2
    values = rng.normal(size=(40, 4000))[families] + rng.normal(0, 0.6, (80, 4000))
    rates = [
        (
            Projection(families % 2.0, np.ones((80, 1)), None, given).effect(values).table("")["p"]
            < 0.05
        ).mean()
        for given in (None, families)
    ]
    assert rates[0] > 0.1 and 0.03 < rates[1] < 0.06


def test_relatives_widen_every_interval(model, sham):
    first = np.arange(N) // 4 * 4 + IS_SHAM
    cohort, noise = sham(), np.random.default_rng(0).normal(0, 0.07, (N, 68))
    alike = cohort.participants[["age", "sex", "site"]].iloc[first].to_dict("list")
    twins = cohort.thickness.iloc[first].set_axis(cohort.thickness.index) + noise
    apart, together = (
        nv.compare_groups(model, sham(twins, **alike, **f)) for f in ({}, {"family_id": first})
    )
    np.testing.assert_allclose(
        together.markers["difference"], apart.markers["difference"], atol=0.3
    )
    assert (together.markers["se"] > 1.2 * apart.markers["se"]).all()
    assert (
        together.by_region.eval("upper - lower") / apart.by_region.eval("upper - lower")
    ).median() > 1.1


def test_a_scan_under_two_ids_counts_once(model, sham):
    cohort = sham()
    copied = cohort.participants[:30].assign(participant_id=lambda p: p["participant_id"] + "2")
    parts = (cohort.thickness, cohort.thickness[:30]), (cohort.participants, copied)
    result = nv.compare_groups(model, nv.Cohort(*(pd.concat(p, ignore_index=True) for p in parts)))
    assert result.excluded["reason"].str.startswith("a copy of").sum() == 30
    pd.testing.assert_frame_equal(result.markers, nv.compare_groups(model, cohort).markers)


@pytest.mark.parametrize("code", [-999, 99, -9])
def test_codes_for_missing_are_not_scores(model, sham, code):
    score = (25 - model.predict(sham())["atrophy_gap"] / 3).round()
    lost = np.arange(N) < 6
    with pytest.warns(nv.DataWarning, match=f"{code} was read as a code"):
        coded = nv.compare_groups(model, sham(mmse=score.mask(lost, code)), scores="mmse")
    blank = nv.compare_groups(model, sham(mmse=score.mask(lost)), scores="mmse")
    pd.testing.assert_frame_equal(coded.score_associations, blank.score_associations)


def test_one_code_does_not_hide_another(model, sham):
    score = np.r_[88, 95, 96, 97, 98, 8888, -1, 20 + np.arange(N - 7) % 11]
    result = nv.compare_groups(model, sham(mmse=score), covariates="mmse")
    assert list(result.excluded["scan"]) == list(sham().thickness.index[:7])


def test_99_among_values_like_it_is_a_value(model, sham):
    result = nv.compare_groups(model, sham(iq=70 + np.arange(N) // 2), covariates="iq")
    assert result.excluded.empty and (result.scans["iq"] == 99).sum() == 2


@pytest.mark.parametrize(
    "pattern", ["1,4{:02}", "14{:02} mL", "2021-03-{:02}", "{:02} March 2021", "Mar-{:02}"]
)
def test_a_measurement_written_as_text_is_refused(model, sham, pattern):
    cohort = sham(extra=[pattern.format(1 + at % 28) for at in range(N)])
    with pytest.raises(nv.InputError, match="extra must hold numbers"):
        nv.compare_groups(model, cohort, covariates="extra")


def test_dates_are_a_straight_line_and_few_numbered_labels_are_categories(model, sham):
    days, coil = np.random.default_rng(0).integers(0, 900, N), ["8ch", "32ch", "64ch"] * (N // 3)
    cohort = sham(day=days, coil=coil)
    cohort.participants["when"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")
    result = nv.compare_groups(model, cohort, covariates=["when", "coil"])
    formula = "corrected_gap ~ group + age + I(age**2) + sex + site + day + coil"
    fit = smf.ols(formula, result.scans.assign(day=days)).fit()
    assert result.markers["difference"][0] == pytest.approx(fit.params["group[T.sham]"])


def test_a_region_is_tested_only_in_the_scans_that_have_it(model, sham):
    thickness, some = sham().thickness - 0.15 * IS_SHAM[:, None], np.arange(N) < 40
    thickness.loc[IS_SHAM, REGION] = thickness.loc[some, "rh_insula"] = np.nan
    result = nv.compare_groups(model, sham(thickness), n_permutations=99)
    tests = result.by_region.set_index(["region", "marker"]).sort_index()
    assert tests.loc[REGION, ["d", "p", "p_max"]].isna().all(axis=None)
    assert tests["p"].notna().sum() == 2 * 67 and not tests.loc[REGION, "significant"].any()
    people = result.scans.assign(y=thickness["rh_insula"])[~some]
    fit = smf.ols("y ~ group + age + I(age**2) + sex + site", people).fit()
    row = tests.loc["rh_insula", "mean_thickness"]
    assert row["n_people"] == 40 and row["p_max"] <= 1
    assert row["difference"] == pytest.approx(fit.params["group[T.sham]"])


def test_controls_are_the_first_stage_and_a_skipped_group_is_left_out(model, sham):
    groups = np.array(["0", "0.5", "1"])[np.arange(N) % 3]
    groups[:2] = "2"
    cohort = sham(group=groups)
    found = nv.compare_groups(model, cohort, "0", stages=["0.5", "1"])
    assert set(found.trend["stages"]) == {"0 < 0.5 < 1"} and found.trend["n_people"][0] == N - 2
    assert found.excluded["reason"].str.contains("too small").tolist() == [True, True]
    assert "group 1 against group 0" in repr(found)


def test_the_interval_of_a_gain_in_d_holds_the_truth():
    rng, is_ill = np.random.default_rng(0), np.arange(80) < 30
    projection, inside = Projection(is_ill * 1.0, np.ones((80, 1))), []
    for _ in range(1000):
        values = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 80) + np.outer(
            is_ill, [1.2, 0.7]
        )
        effect = projection.effect(values)
        error = np.linalg.norm(
            projection.d_errors(values[:, 0]) - projection.d_errors(values[:, 1])
        )
        inside.append(abs(effect.cohen_d @ [1, -1] - 0.5) < stats.t.isf(0.025, effect.df) * error)
    assert 0.93 < np.mean(inside) < 0.975


def test_a_smaller_hippocampus_is_found_by_a_model_with_volumes(sham, simulate):
    model = nv.BrainAgeModel(nv.VNNRegressor(widths=(4,), epochs=5), n_folds=2, volumes=True)
    volumes = sham().volumes.copy()
    volumes.loc[IS_SHAM, ["Left-Hippocampus", "Right-Hippocampus"]] *= 0.85
    volumes.iloc[:3] = np.nan
    result = nv.compare_groups(model.fit(simulate(150, 0, "desikan")), sham(volumes=volumes))
    assert result.excluded["reason"].str.contains("this scan has none").tolist() == [True] * 3
    markers, regions = result.markers.set_index("marker"), result.atrophy_regions
    assert set(regions["region"][-19:]) == set(STRUCTURES)
    assert regions.nlargest(2, "cohen_d")["region"].str.endswith("Hippocampus").all()
    np.testing.assert_allclose(markers["d_gain"], markers["d"] - markers["d"]["mean_thickness"])
    assert markers["d_gain_lower"]["hippocampal_volume"] > 0.5
    shares = result.by_system.groupby("marker")["share"].sum()
    np.testing.assert_allclose(shares, markers["difference"][shares.index], atol=1e-4)
