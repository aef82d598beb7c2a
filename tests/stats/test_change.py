import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import neurovnn as nv
from neurovnn.cli import main
from neurovnn.stats._usual_change import change_z

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
NUMBERS = ["corrected_gap_change", "atrophy_gap_change", "gap_change_z", "atrophy_change_z"]


def changed(cohort, thickness=None, **columns):
    return cohort.with_parts(thickness, cohort.participants.assign(**columns))


@pytest.fixture(scope="module")
def everyone(simulate):
    return changed(simulate(200, 0, "desikan", n_sessions=2), site="A", group="control")


@pytest.fixture(scope="module")
def model(everyone):
    return nv.BrainAgeModel(nv.PCARegressor(), n_folds=2).fit(
        everyone.subset(np.arange(400) >= 120)
    )


@pytest.fixture(scope="module")
def cohort(everyone):
    """Sixty people, each with a first scan and then a later one."""
    return everyone.subset(np.arange(400) < 120)


LATER, PERSON = np.arange(120) % 2 == 1, np.arange(120) // 2


def test_z_is_the_externally_studentised_residual_at_one_interval():
    first, noise = np.random.default_rng(0).normal(size=(2, 25))
    change = noise - 0.4 * first
    t = sm.OLS(change, sm.add_constant(first)).fit().get_influence().resid_studentized_external
    z = change_z(first, change, np.ones(25), np.ones(25), np.arange(25))
    np.testing.assert_allclose(z, stats.norm.ppf(stats.t.cdf(t, 22)), atol=2e-3)


def test_a_tenth_are_flagged_at_any_interval_and_any_start():
    rng = np.random.default_rng(0)
    years, (trait, before, after, rate) = rng.choice([0.2, 4], 4000), rng.normal(size=(4, 4000))
    first, change = 2 * trait + before, after - before + years * (0.3 + 0.6 * rate)
    z = change_z(first, change, years, np.ones(4000), np.arange(4000))
    for rows in (years < 1, years > 1, first > 1, first < -1):
        assert np.mean(abs(z[rows]) > 1.645) == pytest.approx(0.1, abs=0.025)
        assert abs(z[rows].mean()) < 0.08


def test_planted_thinning_is_found_and_a_twin_does_not_hide_it(model, cohort):
    twins = changed(cohort, family=(PERSON // 2).astype(str))
    tables = [
        nv.change_scores(model, changed(twins, cohort.thickness.sub(0.2 * (LATER & thin), axis=0)))
        for thin in (PERSON < 1, PERSON < 2)
    ]
    assert list(tables[0]) == ["participant_id", "session", "years", *NUMBERS, "status"]
    z = [table["atrophy_change_z"] for table in tables]
    assert z[0].iloc[0] > 3 and z[1].iloc[0] == pytest.approx(z[0].iloc[0])
    assert z[1].iloc[2:].std() < z[0].iloc[2:].std()


def test_both_scans_get_one_calibration(model, cohort):
    thickness = cohort.thickness.copy()
    thickness[LATER] = thickness[~LATER].to_numpy() + 0.001
    ages = np.repeat(cohort.participants["age"][~LATER], 2).to_numpy() + 0.01 * LATER
    still = changed(cohort, thickness - 0.1, site="B", age=ages)
    table = nv.change_scores(model.calibrate(still.subset(~LATER & (PERSON < 8))), still)
    assert table[NUMBERS[:2]].std().max() < 0.06


@pytest.mark.parametrize("form", ["%Y-%m-%dT10:00:00", "%d/%m/%Y", "%m/%d/%Y", "days"])
def test_dates_or_times_give_the_interval(model, cohort, form):
    days = LATER * (100 + 3 * PERSON)
    dates = pd.Timestamp(2020, 1, 5) + pd.to_timedelta(days, "D")
    clock = {"days_since_baseline": days} if form == "days" else {"scan_date": dates.strftime(form)}
    start = np.repeat(cohort.participants["age"][~LATER] // 1, 2).to_numpy()
    whole = changed(cohort, age=(start + 0.6 + days / 365.25) // 1, **clock)
    table = nv.change_scores(model, whole.with_parts(whole.thickness[::-1]))
    exact = nv.change_scores(model, changed(cohort, age=start + days / 365.25))
    pd.testing.assert_frame_equal(table, exact, atol=2e-3)


@pytest.mark.parametrize("birthdays", [True, False])
def test_a_groups_yearly_change_takes_its_intervals_from_the_dates_too(model, cohort, birthdays):
    days, is_ill = LATER * (100 + 5 * PERSON), PERSON % 2
    start = np.repeat(cohort.participants["age"][~LATER] // 1, 2).to_numpy()
    thickness = cohort.thickness.copy()
    thickness[LATER] = thickness[~LATER].to_numpy() + np.random.default_rng(0).normal(0, 0.01, 68)
    thickness = thickness.sub(0.05 * is_ill * days / 365.25, axis=0)
    exact = changed(
        cohort, thickness, age=start + days / 365.25, group=np.where(is_ill, "ill", "control")
    )
    ages = (start + birthdays * (0.6 + days / 365.25)) // 1
    whole = changed(exact, age=ages, scan_date=np.datetime64("2020-01-05") + days)
    found, expected = (nv.compare_groups(model, each).yearly_change for each in (whole, exact))
    for name in ("n_people", "years_followed", "yearly_change"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-3)
    row = found.set_index(["marker", "group"]).loc["mean_thickness", "ill"]
    assert row["difference"] == pytest.approx(-0.05, abs=0.002)


def test_ages_that_disagree_with_the_dates_give_no_yearly_change(model, cohort):
    start = np.repeat(cohort.participants["age"][~LATER] // 1, 2).to_numpy()
    days, groups = LATER * np.where(PERSON == 0, 1500, 365), np.where(PERSON % 2, "ill", "control")
    dated = changed(cohort, age=start + LATER, days_since_baseline=days, group=groups)
    with pytest.warns(nv.SessionAgeWarning, match="give different intervals"):
        assert list(nv.compare_groups(model, dated).change["n_people"]) == [29, 30]


def test_an_unknown_interval_is_withheld(model, cohort):
    ages = np.repeat(cohort.participants["age"][~LATER], 2).to_numpy()
    table = nv.change_scores(model, changed(cohort, age=ages))
    assert table[["years", *NUMBERS]].isna().all().all() and "scan_date" in table["status"].iloc[0]


@pytest.mark.parametrize("n_moved", [3, 30])
def test_a_new_scanner_is_not_ageing(model, cohort, n_moved):
    moved = LATER & (n_moved > PERSON)
    thickness = cohort.thickness.sub(0.1 * moved, axis=0)
    groups = np.where(PERSON < 3, "patient", "control")
    table = nv.change_scores(
        model, changed(cohort, thickness, site=np.where(moved, "B", "A"), group=groups)
    )
    movers = table[:n_moved]
    assert (
        movers["status"].str.contains("scanner").all() and (table["status"][n_moved:] == "ok").all()
    )
    assert movers[NUMBERS[:2]].isna().all().all()
    z = movers["atrophy_change_z"]
    assert z.isna().all() if n_moved == 3 else z.notna().all() and abs(z[:3].mean()) < 1.5


def test_without_controls_like_them_people_get_changes_but_no_z(model, cohort):
    ages = cohort.participants["age"] + 6 * (LATER & (PERSON == 0))
    cases = {
        "10 unrelated controls": changed(cohort, group=np.where(PERSON > 53, "control", "ill")),
        "needs 10": changed(cohort, group="ill"),
        "such an interval": changed(cohort, age=ages),
    }
    for reason, each in cases.items():
        row = nv.change_scores(model, each).iloc[0]
        assert reason in row["status"] and list(row[NUMBERS].isna()) == [False, False, True, True]
    with pytest.raises(nv.InputError, match="Nobody has more than one scan"):
        nv.change_scores(model, cohort.subset(LATER))


def test_the_command_and_both_pages_give_the_same_scores(model, cohort, tmp_path):
    expected, out = nv.change_scores(model, cohort), tmp_path / "change.csv"
    model.save(file := tmp_path / "m.safetensors", folds=True)
    cohort.participants.join(cohort.thickness).to_csv(data := tmp_path / "d.csv", index=False)
    assert main(["change", str(file), str(data), "--out", str(out)]) == 0
    nv.write_report(model, cohort, tmp_path / "all.html")
    name = expected["participant_id"].iloc[0]
    nv.write_report(model, cohort, tmp_path / "one.html", participant=name)
    for path, count in {
        out: 60,
        "all_files/change_scores.csv": 60,
        "one_files/change_scores.csv": 1,
    }.items():
        table = pd.read_csv(tmp_path / path)
        np.testing.assert_allclose(table[NUMBERS], expected[NUMBERS][:count], atol=1e-2)
    assert len(list(tmp_path.glob("*_files/trajectories.svg"))) == 2
