import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.neighbors import KNeighborsRegressor

import neurovnn as nv

COLUMNS = (
    "participant_id age predicted_age lower upper gap corrected_gap n_imputed calibrated status"
)


def edited(cohort, thickness=None, **columns):
    thickness = cohort.thickness if thickness is None else thickness
    with warnings.catch_warnings(action="ignore"):
        return nv.Cohort(thickness, cohort.participants.assign(**columns))


def test_predicts_unseen_people_without_a_warning(trained, simulate):
    cohort = simulate(200, 1)
    cohort = cohort.subset(cohort.participants["age"].between(21, 85))
    with warnings.catch_warnings(action="error"):
        table = trained.predict(cohort)
    assert list(table)[:10] == COLUMNS.split()
    assert table.index.equals(cohort.thickness.index)
    assert table["gap"].abs().mean() < 0.8 * (table["age"] - 53).abs().mean()
    assert 0.84 < table["age"].between(table["lower"], table["upper"]).mean() < 0.96
    assert table["gap"].corr(table["age"]) < -0.4
    assert abs(table["corrected_gap"].corr(table["age"])) < 0.2


def test_prediction_ignores_the_stated_age_and_the_other_rows(trained, simulate):
    cohort, columns = simulate(30, 1), ["predicted_age", "lower", "upper"]
    whole = trained.predict(cohort)[columns]
    alone = trained.predict(edited(cohort, age=np.nan).subset(np.arange(30) == 7))
    np.testing.assert_allclose(alone[columns], whole.iloc[[7]], rtol=1e-12)
    assert alone[["gap", "corrected_gap"]].isna().all(axis=None)


@pytest.mark.parametrize("correction", ["linear", "quadratic", "cole"])
def test_correction_matches_statsmodels_and_splits_exactly(correction, simulate, small_vnn):
    model = nv.BrainAgeModel(small_vnn, correction=correction, n_folds=2)
    seen, cohort = model.fit(simulate(200, 0, n_sites=1)).out_of_fold_, simulate(40, 1, n_sites=1)
    table, terms = model.predict(cohort), 3 if correction == "quadratic" else 2
    line = sm.OLS(seen["predicted_age"].to_numpy(), np.vander(seen["age"], terms)).fit()
    expected = table["predicted_age"] - line.predict(np.vander(table["age"], terms))
    expected /= line.params[0] if correction == "cole" else 1
    np.testing.assert_allclose(table["corrected_gap"], expected, atol=1e-6)
    np.testing.assert_allclose(model.contributions(cohort).mean(axis=1), table["predicted_age"])
    np.testing.assert_allclose(model.regional_gaps(cohort).mean(axis=1), expected, atol=1e-6)


def test_unseen_controls_have_no_regional_gap(trained, simulate):
    gaps = trained.regional_gaps(simulate(300, 1))
    assert (gaps.mean().abs() / gaps.std().clip(lower=gaps.std().median())).max() < 0.35


def test_rescans_stay_in_one_fold(simulate):
    memoriser = nv.BrainAgeModel(KNeighborsRegressor(1)).fit(simulate(80, 0, n_sessions=2))
    seen = memoriser.out_of_fold_
    assert (seen.groupby("participant_id")["fold"].nunique() == 1).all()
    assert seen["gap"].abs().mean() > 8  # A leak would find the rescan, one year away.
    assert memoriser.info()["training"]["n_people"] == 80


def test_noise_is_reported_as_noise(simulate):
    cohort = simulate(200, 0)
    shuffled = edited(cohort, age=np.random.default_rng(0).permutation(cohort.participants["age"]))
    with pytest.warns(nv.NoSignalWarning, match="median age"):
        model = nv.BrainAgeModel(Ridge(100)).fit(shuffled)
    seen = model.out_of_fold_
    assert (seen["age"] + seen["corrected_gap"]).corr(seen["age"]) > 0.98
    assert abs(model.info()["training"]["r"]) < 0.25
    with pytest.raises(nv.InputError, match="no age signal"):
        nv.BrainAgeModel(Ridge(1e6), correction="cole").fit(shuffled)


class FirstRegion(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X):
        return 100 * (X[:, 0] - 2)


@pytest.mark.filterwarnings("ignore::neurovnn.TrainingScansWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
def test_interval_width_follows_predicted_age(simulate):
    cohort, rng = simulate(2000, 0), np.random.default_rng(0)
    predicted = rng.uniform(20, 70, 2000)
    thickness = cohort.thickness.copy()
    thickness.iloc[:, 0] = 2 + predicted / 100
    cohort = edited(cohort, thickness, age=predicted * (1 + 0.1 * rng.normal(size=2000)))
    table = nv.BrainAgeModel(FirstRegion()).fit(cohort).predict(cohort)
    np.testing.assert_allclose(table["upper"] - table["lower"], 0.329 * predicted, rtol=0.25)


def test_missing_regions_get_their_conditional_mean(trained, simulate):
    cohort = simulate(60, 1)
    thickness = cohort.thickness.copy()
    thickness.iloc[:, [3, 40, 77]] = 0
    whole, filled = trained.predict(cohort), trained.predict(edited(cohort, thickness))
    assert (filled["n_imputed"] == 3).all()
    assert (filled["predicted_age"] - whole["predicted_age"]).abs().mean() < 1.5

    scans, gone = trained.fitted.scaling.scans, np.isin(np.arange(100), [3, 40, 77])
    row = np.where(gone, np.nan, cohort.thickness.iloc[0])
    slope = scans.covariance[gone][:, ~gone] @ np.linalg.inv(scans.covariance[~gone][:, ~gone])
    expected = scans.mean[gone] + slope @ (row - scans.mean)[~gone]
    np.testing.assert_allclose(scans.fill(row[None])[0, gone], expected)


def test_patients_never_train_unnoticed(simulate):
    cohort, model = simulate(100, 0, patient_share=0.3), nv.BrainAgeModel(Ridge())
    with pytest.warns(nv.DataWarning, match="not patient"):
        assert model.fit(cohort).info()["training"]["n_scans"] == 70
    coded = edited(cohort, group=np.where(cohort.participants["group"] == "control", 2, 1))
    with pytest.raises(nv.InputError, match="several groups: 1, 2"):
        model.fit(coded)
    assert model.fit(coded, controls=2).info()["training"]["n_scans"] == 70
    with pytest.raises(nv.InputError, match="No scan is in the group 'HC'"):
        model.fit(cohort, "HC")
    with pytest.raises(nv.InputError, match="'patient', which may be patients"):
        model.fit(edited(cohort, group="patient"))


def test_scans_without_an_age_are_left_out_with_a_warning(simulate):
    cohort = simulate(60, 0)
    ages = cohort.participants["age"].mask(np.arange(60) < 4)
    with pytest.warns(nv.DataWarning, match="no usable age: 4 scans"):
        model = nv.BrainAgeModel(Ridge()).fit(edited(cohort, age=ages))
    assert len(model.out_of_fold_) == 56


@pytest.mark.parametrize(
    ("n", "columns", "cause"),
    [(12, {}, "Too few"), (60, {"age": 40}, "constant"), (60, {"age": np.nan}, "No control has")],
)
def test_refuses_what_cannot_be_fitted(n, columns, cause, simulate):
    with pytest.raises(nv.InputError, match=cause):
        nv.BrainAgeModel().fit(edited(simulate(n, 0), **columns))


@pytest.mark.filterwarnings("ignore::neurovnn.TrainingScansWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
def test_refuses_by_name_what_a_regressor_cannot_do(simulate, tmp_path):
    cohort = simulate(60, 0)
    with pytest.raises(NotFittedError):
        nv.BrainAgeModel().predict(cohort)
    model = nv.BrainAgeModel(RidgeCV()).fit(cohort)
    for call in (
        lambda: model.contributions(cohort),
        lambda: model.regional_gaps(cohort),
        lambda: model.save(tmp_path / "m"),
        lambda: model.transfer(simulate(60, 0, "desikan"), method="published"),
    ):
        with pytest.raises(nv.InputError, match="RidgeCV"):
            call()
    assert not list(tmp_path.iterdir())
    with pytest.raises(nv.InputError, match="must be a Cohort"):
        model.predict(pd.DataFrame())


def test_each_hazard_has_its_own_warning(trained, simulate):
    cohort = simulate(40, 1)
    with pytest.warns(nv.AgeRangeWarning):
        trained.predict(edited(cohort, age=12))
    with pytest.warns(nv.NotCalibratedWarning, match="elsewhere"):
        trained.predict(edited(cohort, site="elsewhere"))
    with pytest.warns(nv.NotCalibratedWarning, match="mean corrected gap"):
        trained.predict(edited(cohort, cohort.thickness - 0.25))
    with pytest.warns(nv.FewControlsWarning):
        nv.BrainAgeModel(Ridge()).fit(cohort)
    with pytest.warns(nv.NotCalibratedWarning), pytest.warns(nv.CoverageWarning, match="age 20-29"):
        trained.coverage(edited(cohort, age=25))
    thickness = cohort.thickness.copy()
    thickness.iloc[5] = thickness.iloc[5].to_numpy()[::-1]
    with pytest.warns(nv.OutlierWarning):
        table = trained.predict(edited(cohort, thickness))
    assert np.flatnonzero(table["outlier"]).tolist() == [5]


@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
@pytest.mark.parametrize("missing", ["age", "site", "group", "sex", "thickness"])
@pytest.mark.filterwarnings("ignore:The model does not know the scanner of these")
@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
def test_missing_values_silence_no_hazard(trained, simulate, missing):
    cohort = simulate(60, 1)
    some_rows = np.arange(60) % 20 == 3

    def holed(thickness, **columns):
        people, thickness = cohort.participants.assign(**columns), thickness.copy()
        if missing == "thickness":
            thickness.iloc[some_rows, 4] = np.nan
            return edited(cohort, thickness, **columns)
        return edited(cohort, thickness, **columns | {missing: people[missing].mask(some_rows)})

    with pytest.warns(nv.NotCalibratedWarning, match="mean corrected gap"):
        trained.predict(holed(cohort.thickness - 0.25))
    with pytest.warns(nv.NotCalibratedWarning, match="another scanner"):
        trained.predict(holed(cohort.thickness + np.resize([0.1, -0.1], 100)))
    with pytest.warns(nv.NotCalibratedWarning, match="elsewhere"):
        trained.predict(holed(cohort.thickness, site="elsewhere"))
    with pytest.warns(nv.AgeRangeWarning):
        trained.predict(holed(cohort.thickness, age=cohort.participants["age"] + 1.5))


@pytest.mark.filterwarnings("ignore::neurovnn.DataWarning")  # IXI's own oddities
@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
def test_beats_ridge_on_held_out_ixi(real_data):
    folder = real_data / "ixi"
    cohort = nv.load_cohort(
        folder / "IXI_aparc_thickness.csv", participants=folder / "IXI_age_gender.csv"
    )
    held_out = np.arange(len(cohort)) % 5 == 0
    errors = [
        nv.BrainAgeModel(regressor, n_folds=2)
        .fit(cohort.subset(~held_out))
        .predict(cohort.subset(held_out))["gap"]
        .abs()
        .mean()
        for regressor in (None, RidgeCV(np.logspace(-2, 2, 9)))
    ]
    assert errors[0] < errors[1]
