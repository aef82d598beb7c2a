"""Thinner cortex never reads younger, and the atrophy map finds planted thinning."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import neurovnn as nv
from neurovnn.brainage import Scores
from neurovnn.cohort._simulate import planted_thinning

WAYS = "spline linear quadratic cole saved calibrated geometry reference paired published two"
QUICK = nv.VNNRegressor(widths=(4,), n_members=1, epochs=15, random_state=0)
# An untamed network: two layers, long filters and a wide reach must be as monotone as the default.
WILD = nv.MonotoneVNNRegressor(widths=(4, 3), taps=(2, 4), reach=2, noise=0.5, random_state=0)


@pytest.fixture(scope="module")
def models(simulate, tmp_path_factory):
    home, other = (simulate(100, 0, atlas) for atlas in ("desikan", "schaefer100"))
    local = simulate(40, 1, "schaefer100", n_sites=1)
    found = {
        kind: nv.BrainAgeModel(QUICK, WILD, correction=kind, n_folds=2).fit(home)
        for kind in ("spline", "linear", "quadratic", "cole")
    }
    model = found["spline"]
    found["geometry"] = model.transfer("schaefer100")
    found["reference"] = model.transfer(other)
    found["paired"] = model.transfer(other, home)
    found["published"] = model.transfer(other, method="published")
    found["calibrated"] = found["paired"].calibrate(local.with_parts(local.thickness * 0.9))
    path = tmp_path_factory.mktemp("atrophy") / "m"
    found["calibrated"].save(path)
    found["saved"] = nv.load_model(path)
    first = np.arange(100) < 50
    both = nv.BrainAgeModel(QUICK, WILD, n_folds=2).fit([home.subset(first), other.subset(~first)])
    return found | {"two": both.transfer("schaefer100")}


@pytest.mark.filterwarnings("ignore::neurovnn.TrainingScansWarning")
@pytest.mark.parametrize("way", WAYS.split())
@settings(max_examples=5, deadline=None, derandomize=True)
@given(seed=st.integers(0, 2**32), size=st.floats(1e-3, 1), n_missing=st.integers(0, 3))
def test_thinning_never_lowers_any_regions_value(models, simulate, way, seed, size, n_missing):
    """Row 0 is a scan, each next row is thinner in one region, and the last rows in many."""
    model, rng = models[way], np.random.default_rng(seed)
    n_regions = len(model.atlas)
    cohort = simulate(n_regions + 6, 0, model.atlas, n_sites=1)
    scan = cohort.thickness.iloc[seed % 50].to_numpy() + rng.normal(0, 0.2, n_regions)
    scan[rng.choice(n_regions, n_missing)] = np.nan
    losses = np.vstack([np.zeros(n_regions), np.eye(n_regions), rng.random((5, n_regions))])
    cohort.thickness.iloc[:] = scan - size * losses
    cohort.participants["age"] = rng.uniform(22, 80)

    scores = Scores(model.fitted, cohort)
    scores.no_age = np.full(len(cohort), "")  # However odd the scan, look at its numbers.
    regional, table = scores.regional_atrophy().to_numpy()[:, ~np.isnan(scan)], scores.table()
    assert (regional[1:] >= regional[0] - 1e-9).all()
    assert (table["atrophy_gap"].iloc[-5:] > table["atrophy_gap"].iloc[0]).all()
    assert (table["atrophy_centile"] >= table["atrophy_centile"].iloc[0] - 1e-9).all()
    np.testing.assert_allclose(regional.mean(axis=1), table["atrophy_gap"])


@pytest.mark.parametrize("way", ["geometry", "reference", "paired", "published"])
def test_a_transfer_keeps_the_gap_and_the_z_scores(models, simulate, way):
    before, after = (
        Scores(models[name].fitted, simulate(150, 2, models[name].atlas))
        for name in ("spline", way)
    )
    assert np.corrcoef(before.atrophy_gaps, after.atrophy_gaps)[0, 1] > 0.95
    assert abs(np.mean(before.atrophy_gaps - after.atrophy_gaps)) < 0.2 * before.atrophy_gaps.std()
    z = after.deviations()
    assert abs(z.mean(axis=None)) < 0.2 and 0.8 < z.to_numpy().std() < 1.25
    assert abs(z.mean(axis=1).corr(after.cohort.participants["age"])) < 0.3


def test_the_atrophy_map_finds_simulated_patients_where_the_old_one_fails(simulate):
    network = nv.VNNRegressor(n_members=1, random_state=0)
    model = nv.BrainAgeModel(network, n_folds=2).fit(simulate(400, 0))
    ill, well = (
        Scores(model.fitted, simulate(60, 1, patient_share=1, patient_effect=mm))
        for mm in (0.15, 0)
    )
    thinned = planted_thinning("schaefer100") > 0.075
    assert roc_auc_score(thinned, (ill.regional_atrophy() - well.regional_atrophy()).mean()) > 0.95
    assert roc_auc_score(thinned, (ill.regional_gaps() - well.regional_gaps()).mean()) < 0.8
    assert roc_auc_score(thinned, (well.deviations() - ill.deviations()).mean()) > 0.95
    assert (ill.atrophy_gaps > well.atrophy_gaps).all()


@pytest.mark.filterwarnings("ignore::neurovnn.DataWarning")  # IXI's own oddities
def test_thinning_planted_in_unseen_ixi_people_is_found(real_data):
    folder = real_data / "ixi"
    cohort = nv.load_cohort(
        folder / "IXI_aparc_thickness.csv", participants=folder / "IXI_age_gender.csv"
    )
    cohort = cohort.subset(cohort.participants["age"].notna())
    unseen = np.arange(len(cohort)) % 3 == 0
    fitted, people = (
        nv.BrainAgeModel(Ridge()).fit(cohort.subset(~unseen)).fitted,
        cohort.subset(unseen),
    )
    names = "entorhinal|parahip|fusiform|temporalpole|(inferior|middle)temporal|inferiorpar|precun"
    thinned = people.thickness.columns.str.extract(f"({names})")[0].notna().to_numpy()
    patients = people.with_parts(people.thickness - 0.7 * thinned * people.thickness.std())
    ill, well = Scores(fitted, patients), Scores(fitted, people)
    assert roc_auc_score(thinned, (ill.regional_atrophy() - well.regional_atrophy()).mean()) > 0.95

    ages, means = well.ages, people.thickness.mean(axis=1)
    spread = (means - np.polyval(np.polyfit(ages, means, 2), ages)).std()
    simple_d = (means - patients.thickness.mean(axis=1)).mean() / spread
    assert (ill.atrophy_gaps - well.atrophy_gaps).mean() / well.atrophy_gaps.std() > simple_d


def test_columns_and_centiles(trained, simulate):
    cohort = simulate(500, 1)
    cohort = cohort.subset(cohort.participants["age"].between(21, 85))
    table, z = trained.predict(cohort), trained.deviations(cohort)
    new = "atrophy_gap gap_centile atrophy_centile group sex site interval_trusted"
    assert list(table)[11:] == new.split()
    for gap, centile in (("corrected_gap", "gap_centile"), ("atrophy_gap", "atrophy_centile")):
        assert spearmanr(table[gap], table[centile])[0] > 0.95
        assert 0.04 < (~table[centile].between(5, 95)).mean() < 0.16
    assert 0.08 < (z.abs() > 1.645).mean(axis=None) < 0.125


@pytest.mark.filterwarnings("ignore::neurovnn.DataWarning")  # of the missing values
def test_a_missing_age_or_region_is_missing_in_the_results(trained, simulate):
    cohort = simulate(4, 1)
    cohort.participants.iloc[0, cohort.participants.columns.get_loc("age")] = np.nan
    cohort.thickness.iloc[1, 7] = np.nan
    scores = Scores(trained.fitted, cohort)
    assert scores.deviations().isna().sum(axis=1).tolist() == [100, 1, 0, 0]
    assert scores.regional_atrophy().isna().sum(axis=1).tolist() == [100, 0, 0, 0]
    assert scores.table()["atrophy_centile"].isna().tolist() == [True, False, False, False]


def test_a_region_that_never_varied_is_named_and_has_no_deviation(simulate):
    controls, others = simulate(100, 0).with_parts(), simulate(5, 1)
    controls.thickness.iloc[:, 7] = 2.6
    region = controls.thickness.columns[7]
    with pytest.warns(nv.DataWarning, match=f"same thickness in .?{region}"):
        model = nv.BrainAgeModel(nv.PCARegressor(), atrophy=False).fit(controls)
    for cohort in (others, controls):
        z = Scores(model.fitted, cohort).deviations()
        assert z[region].isna().all() and z.drop(columns=region).notna().all(axis=None)


def test_without_atrophy_there_are_still_norms(simulate, tmp_path):
    nv.BrainAgeModel(nv.PCARegressor(), atrophy=False).fit(simulate(100, 0)).save(tmp_path / "m")
    model, cohort = nv.load_model(tmp_path / "m"), simulate(3, 1)
    table = model.predict(cohort)
    assert table["atrophy_gap"].isna().all() and table["gap_centile"].notna().all()
    assert model.atrophy is False and model.deviations(cohort).shape == (3, 100)
    with pytest.raises(nv.InputError, match=r"atrophy=False.*Refit"):
        model.regional_atrophy(cohort)
    with pytest.raises(nv.InputError, match="atrophy must be"):
        nv.BrainAgeModel(atrophy="yes").fit(cohort)


@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
def test_centiles_allow_for_a_training_site_and_an_unknown_sex_is_warned_of(simulate):
    def two_scanners(seed):
        cohort = simulate(400, seed, "desikan", n_sites=2)
        return cohort.with_parts(
            cohort.thickness.add(0.2 * (cohort.participants["site"] == "site1"), axis=0)
        )

    model, new = nv.BrainAgeModel(Ridge(), n_folds=2).fit(two_scanners(0)), two_scanners(1)
    medians = (
        Scores(model.fitted, new)
        .table()
        .groupby("site")[["atrophy_gap", "atrophy_centile"]]
        .median()
    )
    assert np.ptp(medians["atrophy_gap"]) < 3 and medians["atrophy_centile"].between(38, 62).all()
    new.participants["sex"] = "other"
    with pytest.warns(nv.DataWarning, match="know the sexes female, male, not other"):
        Scores(model.fitted, new).deviations()


def test_filled_in_values_do_not_bend_the_norms(simulate):
    def holed(seed, offset, share):
        cohort = simulate(300, seed, "desikan", n_sites=1)
        cohort.thickness["lh_entorhinal"] += np.where(np.arange(300) < 300 * share, np.nan, offset)
        return cohort

    model = nv.BrainAgeModel(Ridge(), False, n_folds=2).fit(holed(0, 0, 0.5))
    z = Scores(model.fitted, holed(1, 0, 0)).deviations()["lh_entorhinal"]
    assert z.std() == pytest.approx(1, abs=0.2)
    with warnings.catch_warnings(action="ignore", category=nv.AgeRangeWarning):
        model = model.calibrate(holed(2, 0.3, 0.7))
    z = Scores(model.fitted, holed(1, 0.3, 0)).deviations()["lh_entorhinal"]
    assert abs(z.mean()) < 0.3 and z.std() == pytest.approx(1, abs=0.2)
