import json
import warnings
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.evaluation import Settings, check_not_tuned_on, read_settings, tune

RELEASE_1 = Path(__file__).parents[1] / "format1"
TINY = nv.VNNRegressor(epochs=2, n_members=1, noise=0.1)


@pytest.fixture(scope="module")
def cohort(simulate):
    return simulate(100, 0, "desikan")


@pytest.fixture(scope="module")
def tuning(cohort):
    return tune(cohort, TINY, n_trials=3, n_folds=2)


def test_the_best_regressor_scores_as_its_trial_did(cohort, tuning):
    result = nv.evaluate(cohort, tuning.best_regressor, n_folds=2, baselines=["median_age"])
    mae = result.summary.query("metric == 'mae'")["value"]
    assert list(mae) == pytest.approx([tuning.trials["mae"].min(), tuning.median_age_mae])
    assert f"best        {mae.iloc[0]:5.2f}" in repr(tuning)
    assert TINY.random_state is None


def test_saved_settings_give_the_best_regressor_and_know_their_scans(cohort, tuning, tmp_path):
    tuning.save(tmp_path / "best.json")
    rebuilt = read_settings(tmp_path / "best.json").build()
    assert rebuilt.get_params() == tuning.best_regressor.get_params()
    with pytest.raises(nv.InputError, match="tuned on 100 of these 100"):
        check_not_tuned_on(tmp_path / "best.json", cohort)
    with pytest.raises(nv.InputError, match="exists"):
        tuning.save(tmp_path / "best.json")


def test_a_search_resumes_from_its_file(cohort, tuning, tmp_path, capsys):
    path = tmp_path / "trials.json"
    tune(cohort, TINY, n_trials=2, n_folds=2, trials_file=path)
    resumed = tune(cohort, TINY, n_trials=3, n_folds=2, trials_file=path)
    pd.testing.assert_frame_equal(resumed.trials, tuning.trials)
    assert capsys.readouterr().out == ""
    path.write_text(path.read_text()[:100])
    with pytest.raises(nv.InputError, match="is damaged"):
        tune(cohort, TINY, n_trials=3, n_folds=2, trials_file=path)


def test_release_1s_trials_file_cannot_clear_any_scans(cohort):
    with pytest.warns(nv.TrainingScansWarning, match="may have been tuned on.*may be optimistic"):
        check_not_tuned_on(RELEASE_1 / "tuned.json", cohort)


def test_settings_without_trials_bring_no_warning(cohort, tmp_path):
    (tmp_path / "own.json").write_text(json.dumps({"taps": 3}))
    with warnings.catch_warnings(record=True, action="always") as given:
        check_not_tuned_on(tmp_path / "own.json", cohort)
    assert given == []
    assert read_settings(tmp_path / "own.json", "pnn") == Settings("pnn", {"taps": 3})


@pytest.mark.parametrize("model", ["vnn", "published", "pnn", "sparse", "fair", "robust"])
def test_settings_describe_each_network(model):
    regressor = Settings(model, {"epochs": 7}).build(3)
    rebuilt = Settings.of(regressor).build()
    assert (type(rebuilt), rebuilt.get_params()) == (type(regressor), regressor.get_params())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"regressor": Ridge()}, "no widths"),
        ({"regressor": nv.BrainAgeModel()}, "takes a regressor"),
        ({"fixed": "width"}, "fixed setting must be one of"),
        ({"fixed": ["widths", "taps", "learning_rate"]}, "nothing is left"),
        ({"n_trials": 0}, "n_trials"),
        ({"n_folds": 1}, "n_folds"),
    ],
)
def test_bad_options_are_named(cohort, options, message):
    with pytest.raises(nv.InputError, match=message):
        tune(cohort, **options)


def test_a_search_is_not_resumed_on_another_device(simulate, tmp_path):
    path, cohort = tmp_path / "trials.json", simulate(60, 0, "desikan")
    options = {"n_trials": 1, "n_folds": 2, "trials_file": path}
    network = nv.VNNRegressor(epochs=1, n_members=1, device="cpu")
    nv.tune(cohort, network, **options)
    with pytest.raises(nv.InputError, match="other device"):
        nv.tune(cohort, network.set_params(device="cuda"), **options)
