"""The gap is flat at every age, also at a new site, or the user is told."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.brainage import Scores

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")


class FirstRegion(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return 100 * (X[:, 0] - 2)


def predicted_as(cohort, curve, noise, seed):
    """The cohort that `FirstRegion` reads as `curve` of age, plus noise."""
    cohort, ages = cohort.with_parts(), cohort.participants["age"].to_numpy()
    errors = np.random.default_rng(seed).normal(0, noise, len(ages))
    cohort.thickness.iloc[:, 0] = 2 + (curve(ages) + errors) / 100
    return cohort


def levelling(ages):
    return 70 - 55 * np.exp(-(ages - 20) / 20)


def test_the_spline_flattens_what_a_line_cannot(simulate):
    known, new = (predicted_as(simulate(1000, s, "desikan"), levelling, 5, s) for s in (0, 1))
    table = nv.BrainAgeModel(FirstRegion(), False).fit(known).predict(new)
    truth = table["predicted_age"] - levelling(table["age"])
    assert (table["corrected_gap"] - truth).abs().mean() < 0.5
    with pytest.warns(nv.AgeTrendWarning, match="along a curve.*spline"):
        straight = nv.BrainAgeModel(FirstRegion(), False, correction="linear").fit(known)
    with pytest.warns(nv.AgeTrendWarning, match="still follows their age"):
        straight.predict(new)


def test_intervals_reach_the_rare_ages_and_mark_them(simulate):
    def thinning_out(seed):
        cohort = simulate(3000, seed, "desikan")
        kept = np.random.default_rng(seed).random(3000) < np.interp(
            cohort.participants["age"], [65, 80], [1, 0.15]
        )
        return predicted_as(cohort.subset(kept), lambda ages: 20 + 0.6 * ages, 6, seed)

    model = nv.BrainAgeModel(FirstRegion(), False).fit(thinning_out(0))
    table = model.predict(thinning_out(1))
    assert 0.87 < table["age"].between(table["lower"], table["upper"]).mean() < 0.94
    everyone = predicted_as(simulate(1000, 2, "desikan"), lambda ages: 20 + 0.6 * ages, 6, 2)
    table = model.predict(everyone)
    oldest = table[table["age"].between(80, 84)]
    assert (oldest["age"] <= oldest["upper"]).mean() > 0.65
    assert not table.loc[table["age"] > 86, "interval_trusted"].any()
    assert table.loc[table["age"].between(30, 59), "interval_trusted"].mean() > 0.98


@pytest.fixture(scope="module")
def ridge(simulate):
    return nv.BrainAgeModel(Ridge(10)).fit(simulate(600, 0, "desikan", n_sites=1))


@pytest.fixture(scope="module")
def muted(simulate):
    """A scanner that shows half of every difference between people, age's too."""
    cohort = simulate(700, 1, "desikan", n_sites=1)
    thickness = (cohort.thickness + cohort.thickness.mean()) / 2 - 0.2
    return nv.Cohort(
        thickness, cohort.participants.assign(site="new", participant_id=lambda t: t.index + "x")
    )


def test_calibration_learns_the_slope_and_the_spread(ridge, muted):
    before = Scores(ridge.fitted, muted).table()
    assert before["corrected_gap"].corr(before["age"]) < -0.7
    assert not before["interval_trusted"].any()
    local = np.arange(700) < 200
    model, others = ridge.calibrate(muted.subset(local)), muted.subset(~local)
    table, z = model.predict(others), model.deviations(others)
    assert (table[["corrected_gap", "atrophy_gap"]].corrwith(table["age"]).abs() < 0.2).all()
    assert (~table["gap_centile"].between(5, 95)).mean() == pytest.approx(0.1, abs=0.05)
    assert z.to_numpy().std() == pytest.approx(1, abs=0.15)
    assert abs(z.mean(axis=1).corr(table["age"])) < 0.2


@pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning")
def test_controls_of_one_age_leave_the_slope_alone_and_it_is_warned_of(ridge, muted):
    local = muted.participants["age"].between(50, 53)
    model = ridge.calibrate(muted.subset(local))
    with pytest.warns(nv.AgeTrendWarning, match="r = -0"):
        table = model.predict(muted.subset(~local))
    slopes = [
        np.polyfit(t["age"], t["corrected_gap"] - t["predicted_age"], 1)[0]
        for t in (table, Scores(ridge.fitted, muted.subset(~local)).table())
    ]
    assert slopes[0] == pytest.approx(slopes[1], abs=0.01)


@pytest.mark.filterwarnings("ignore:No numbers for")
def test_a_model_remembers_its_pipeline(simulate, tmp_path):
    def measured(seed, version):
        cohort = simulate(80, seed, "desikan", n_sites=1)
        cohort.participants["cat12_version"] = pd.Series(version, cohort.participants.index)
        return cohort

    nv.BrainAgeModel(nv.PCARegressor()).fit(measured(0, "12.6")).save(tmp_path / "m", folds=True)
    model = nv.load_model(tmp_path / "m")
    assert model.info()["training"]["pipelines"] == ["CAT12 12.6"]
    with pytest.warns(nv.CAT12VersionWarning, match=r"12\.6.*12\.9"):
        assert model.predict(measured(1, "12.9"))["predicted_age"].isna().all()
    model = model.calibrate(measured(1, "12.9"))
    assert model.predict(measured(2, "12.8"))["calibrated"].all()
    assert not model.predict(measured(2, "12.6"))["calibrated"].any()
