import json
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neurovnn as nv
from neurovnn.evaluation._baselines import make_baseline


def values(result, metric, column="value"):
    return result.summary.query("metric == @metric").set_index("model")[column]


def quick(cohort, regressor=None, **options):
    options = {"baselines": (), "n_bootstrap": 100} | options
    return nv.evaluate(cohort, Ridge(0.1) if regressor is None else regressor, **options)


def noise(n_people, n_scans=1):
    """Thickness that says nothing of age, though it tells people apart."""
    rng, regions = np.random.default_rng(0), nv.load_atlas("desikan").regions
    lasting = np.repeat(rng.normal(2.5, 0.2, (n_people, len(regions))), n_scans, axis=0)
    people = {
        "participant_id": np.repeat([f"p{at}" for at in range(n_people)], n_scans),
        "age": np.repeat(rng.uniform(20, 80, n_people), n_scans),
        "site": rng.choice(list("abc"), n_people * n_scans),
    }
    scans = pd.DataFrame(lasting + rng.normal(0, 0.01, lasting.shape), columns=regions)
    return nv.Cohort(scans, pd.DataFrame(people))


class Spy(RegressorMixin, BaseEstimator):
    trained_on: ClassVar[list] = []

    def fit(self, X, y, groups=None):
        self.trained_on.append((X, groups))
        return self

    def predict(self, X):
        return X.sum(axis=1)


@pytest.fixture(scope="module")
def cohort(simulate):
    return simulate(120, 0, "desikan")


def test_the_network_and_the_baselines_learn_age_on_the_same_folds(cohort, small_vnn):
    result = nv.evaluate(cohort, small_vnn, n_folds=3)
    mae = values(result, "mae")
    assert list(mae.index) == [
        "VNNRegressor",
        "median_age",
        "site_median_age",
        "ridge",
        "pca",
        "svr",
        "mean_thickness",
    ]
    assert (mae.drop(["median_age", "site_median_age"]) < 0.8 * mae["median_age"]).all()
    assert values(result, "mae_difference", "lower")["median_age"] > 0
    folds = result.predictions.pivot(index="scan", columns="model", values="fold")
    assert len(folds) == len(cohort) and (folds.nunique(axis=1) == 1).all()
    assert "120 simulated scans of 120 people" in repr(result)


def test_metrics_are_each_repeats_averaged(cohort):
    result = quick(cohort, n_repeats=3, baselines=["median_age"])
    by_repeat = []
    for _, rows in result.predictions.query("model == 'Ridge'").groupby("repeat"):
        age, predicted = rows["age"], rows["predicted_age"]
        by_repeat.append(
            {
                "mae": metrics.mean_absolute_error(age, predicted),
                "rmse": metrics.root_mean_squared_error(age, predicted),
                "r": stats.pearsonr(age, predicted).statistic,
                "r2": metrics.r2_score(age, predicted),
                "gap_age_slope": stats.linregress(age, predicted - age).slope,
            }
        )
    expected = pd.DataFrame(by_repeat)
    assert expected["mae"].nunique() == 3
    for metric in expected:
        assert values(result, metric)["Ridge"] == pytest.approx(expected[metric].mean())
    difference = values(result, "mae").diff().iloc[1]
    assert values(result, "mae_difference").to_dict() == {"median_age": pytest.approx(difference)}


def test_intervals_count_people_and_not_their_scans_or_repeats():
    result = quick(noise(150, n_scans=4), Ridge(1e3), n_repeats=3, n_bootstrap=2000)
    errors = result.predictions["gap"].abs().groupby(result.predictions["participant_id"]).mean()
    width = values(result, "mae", "upper") - values(result, "mae", "lower")
    assert width["Ridge"] == pytest.approx(2 * 1.96 * errors.sem(), rel=0.07)


def test_pure_noise_does_not_look_accurate(small_vnn):
    result = nv.evaluate(noise(150), small_vnn, n_folds=3)
    mae = values(result, "mae")
    assert (mae > 0.97 * mae["median_age"]).all()
    assert (values(result, "r2") < 0.03).all()
    assert (values(result, "r", "lower") < 0).all()
    assert np.allclose(values(result, "gap_age_slope"), -1, atol=0.1)


@pytest.mark.parametrize("scheme", ["kfold", "site"])
@pytest.mark.filterwarnings("ignore:Scanned at several sites:neurovnn.exceptions.DataWarning")
def test_rescans_do_not_leak(scheme):
    cohort, memoriser = noise(100, n_scans=2), KNeighborsRegressor(1)
    assert values(quick(cohort, memoriser, scheme=scheme), "mae").item() > 15
    strangers = cohort.participants.assign(participant_id=[f"s{at}" for at in range(200)])
    with pytest.warns(nv.DataWarning, match="near copies"):
        copied = quick(nv.Cohort(cohort.thickness, strangers), memoriser, scheme=scheme)
    assert values(copied, "mae").item() > 15


def test_a_family_shares_a_fold_and_the_inner_folds_know_it(cohort):
    people = cohort.participants.assign(family=[f"f{at // 3}" for at in range(120)])
    Spy.trained_on.clear()
    folds = quick(nv.Cohort(cohort.thickness, people), Spy()).predictions["fold"]
    assert (folds.groupby(people["family"].to_numpy()).nunique() == 1).all()
    assert [len(set(groups)) for _, groups in Spy.trained_on] == [32] * 5


def test_the_order_of_rows_changes_nothing(cohort, small_vnn):
    shuffled = cohort.with_parts(cohort.thickness.sample(frac=1, random_state=0))
    first, second = (quick(each, small_vnn, n_folds=2) for each in (cohort, shuffled))
    pd.testing.assert_frame_equal(first.summary, second.summary, check_exact=True)
    assert list(second.predictions["scan"]) == list(shuffled.thickness.index)


def test_a_model_that_only_knows_the_site_is_shown_up():
    cohort, sites = noise(200), np.arange(200) % 10
    rng = np.random.default_rng(1)
    people = cohort.participants.assign(
        site=[f"s{at}" for at in sites], age=20 + 6 * sites + rng.uniform(-2, 2, 200)
    )
    cohort = nv.Cohort(cohort.thickness + rng.normal(0, 0.2, (10, 68))[sites], people)
    result = quick(cohort, KNeighborsRegressor(), baselines=["median_age", "site_median_age"])
    mixed, unseen = values(result, "mae"), values(result, "unseen_site_mae")
    assert mixed["site_median_age"] == pytest.approx(1, abs=0.15)
    assert mixed["KNeighborsRegressor"] < 2 and unseen["KNeighborsRegressor"] > 10
    assert unseen["site_median_age"] == unseen["median_age"]
    assert len(result.predictions) == 600 and "sites left out" in repr(result)


@pytest.mark.filterwarnings("ignore:Kept .* regions missing:neurovnn.exceptions.DataWarning")
def test_imputation_does_not_see_the_test_scans(cohort):
    holed = cohort.thickness.mask(np.random.default_rng(0).random(cohort.thickness.shape) < 0.01)
    Spy.trained_on.clear()
    rows = quick(nv.Cohort(holed, cohort.participants), Spy()).predictions.query("fold == 0")
    holed.loc[rows["scan"]] += 0.3
    quick(nv.Cohort(holed, cohort.participants), Spy())
    (before, people), (after, _) = Spy.trained_on[0], Spy.trained_on[5]
    assert np.isfinite(before).all() and np.array_equal(before, after)
    assert set(people) == set(cohort.participants["participant_id"]) - set(rows["participant_id"])


def test_leaving_sites_out_agrees_with_scikit_learn(cohort):
    result, people = quick(cohort, scheme="site"), cohort.participants
    expected = cross_val_predict(
        Ridge(0.1), cohort.thickness, people["age"], groups=people["site"], cv=LeaveOneGroupOut()
    )
    np.testing.assert_allclose(result.predictions["predicted_age"], expected)
    gaps = (expected - people["age"]).groupby(people["site"])
    np.testing.assert_allclose(result.sites["mean_gap"], gaps.mean())
    np.testing.assert_allclose(result.sites["mae"], gaps.agg(lambda gap: gap.abs().mean()))


def test_predictions_are_the_brain_age_models_own_out_of_fold(cohort):
    expected = nv.BrainAgeModel(Ridge(0.1)).fit(cohort).out_of_fold_["predicted_age"]
    np.testing.assert_allclose(quick(cohort).predictions["predicted_age"], expected)


def test_the_ridge_baseline_is_ridgecv_on_standardised_scans(cohort):
    scans, ages = cohort.thickness.to_numpy(), cohort.participants["age"]
    expected = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 6, 33))).fit(scans, ages)
    ridge = make_baseline("ridge").fit(scans, ages)
    np.testing.assert_allclose(ridge.predict(scans), expected.predict(scans))


def test_rescans_do_not_talk_the_ridge_baseline_out_of_its_penalty():
    cohort = noise(50, n_scans=2)
    scans, people = cohort.thickness.to_numpy(), cohort.participants
    careful = make_baseline("ridge").fit(scans, people["age"], people["participant_id"])
    assert careful.alpha_ > 50 * make_baseline("ridge").fit(scans, people["age"]).alpha_


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.FewControlsWarning")
def test_only_controls_with_an_age_are_evaluated(simulate):
    cohort = simulate(60, 1, "desikan", patient_share=0.25)
    controls = cohort.participants.index[cohort.participants["group"] == "control"]
    cohort.participants.loc[controls[0], "age"] = np.nan
    with pytest.warns(nv.DataWarning, match="no usable age"):
        result = quick(cohort, controls="control")
    assert list(result.predictions["scan"]) == list(controls[1:])


def test_saving_a_cohort_without_sites(cohort, tmp_path):
    result = quick(nv.Cohort(cohort.thickness, cohort.participants[["age"]]))
    result.save(tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "summary.csv"), result.summary)
    assert pd.read_csv(tmp_path / "sites.csv").empty
    assert json.loads((tmp_path / "evaluation.json").read_text())["n_people"] == 120
    with pytest.raises(nv.InputError, match="exists"):
        result.save(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scheme": "loo"}, "scheme must be one of"),
        ({"n_folds": 1}, "n_folds"),
        ({"n_folds": 500}, "Too few controls"),
        ({"scheme": "site", "n_repeats": 2}, "no repeats"),
        ({"baselines": ["lasso"]}, "baseline must be one of"),
        ({"n_jobs": 0}, "number of processes"),
        ({"regressor": nv.BrainAgeModel()}, "takes a regressor"),
        ({"regressor": Ridge}, "must be an estimator"),
    ],
)
def test_bad_options_are_named(cohort, options, message):
    with pytest.raises(nv.InputError, match=message):
        quick(cohort, **options)


@pytest.mark.parametrize(("n_away", "message"), [(0, "two or more sites"), (3, "only 3 are left")])
def test_sites_that_cannot_be_left_out(cohort, n_away, message):
    people = cohort.participants.assign(site=np.where(np.arange(120) < n_away, "away", "home"))
    with pytest.raises(nv.InputError, match=message):
        quick(nv.Cohort(cohort.thickness, people), scheme="site")


def test_fits_take_one_thread_and_give_the_others_back(cohort):
    class Counting(Spy):
        def predict(self, X):
            return np.full(len(X), torch.get_num_threads())

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        assert set(quick(cohort, Counting()).predictions["predicted_age"]) == {1}
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)


def test_named_models_share_folds_and_have_paired_differences(simulate):
    cohort = simulate(80, 0, "desikan")
    models = {"weak": Ridge(1000), "strong": Ridge(1)}
    result = nv.evaluate(cohort, models, baselines=["mean_thickness"])
    alone = nv.evaluate(cohort, Ridge(1), baselines=[]).predictions
    rows = dict(list(result.predictions.groupby("model")))
    np.testing.assert_allclose(rows["strong"]["predicted_age"], alone["predicted_age"])

    means, ages = cohort.thickness.mean(axis=1).to_numpy(), alone["age"].to_numpy()
    test = (alone["fold"] == 0).to_numpy()
    line = np.polyval(np.polyfit(means[~test], ages[~test], 1), means[test])
    np.testing.assert_allclose(rows["mean_thickness"]["predicted_age"][test], line)

    row = result.differences.set_index(["model", "reference"]).loc["mean_thickness", "strong"]
    paired = np.subtract(*(rows[m]["gap"].abs().to_numpy() for m in ("mean_thickness", "strong")))
    limits = stats.bootstrap(
        [paired], np.mean, method="percentile", random_state=0
    ).confidence_interval
    assert row["mae_difference"] == pytest.approx(paired.mean())
    np.testing.assert_allclose(row[["lower", "upper"]], limits, atol=0.3 * stats.sem(paired))


@pytest.mark.parametrize("models", [{}, [Ridge()], {1: Ridge()}, {"a": Ridge}])
def test_models_must_be_named_regressors(simulate, models):
    with pytest.raises(nv.InputError, match="regressor"):
        nv.evaluate(simulate(40, 0, "desikan"), models)
