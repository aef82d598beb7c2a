import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import neurovnn as nv
from neurovnn.cli import main
from neurovnn.cohort import nodes
from neurovnn.evaluation import case_study
from neurovnn.models import MODELS, make_regressor

pytestmark = [
    pytest.mark.filterwarnings(f"ignore::neurovnn.exceptions.{name}Warning")
    for name in ("NoSignal", "AgeTrend", "AgeRange", "NotCalibrated", "Outlier")
]
LEAST = {"epochs": 1, "n_members": 1, "n_rounds": 1, "widths": (4, 4), "taps": 2, "random_state": 0}
MONOTONE = nv.MonotoneVNNRegressor(epochs=1, n_members=1, random_state=0)


def tiny(name):
    regressor = make_regressor(name, {})
    return regressor.set_params(**{k: v for k, v in LEAST.items() if k in regressor.get_params()})


@pytest.fixture(scope="module")
def cohort(simulate):
    return simulate(120, 0, "desikan", n_sites=1)


@pytest.fixture(scope="module")
def model(cohort):
    return nv.BrainAgeModel(tiny("vnn"), MONOTONE, volumes=True, n_folds=2).fit(cohort)


@pytest.mark.parametrize("name", MODELS)
def test_every_regressor_fits_saves_and_loads(name, cohort, simulate, tmp_path):
    atrophy = name == "vnn" and MONOTONE
    fitted = nv.BrainAgeModel(tiny(name), atrophy, volumes=True, n_folds=2).fit(cohort)
    fitted.save(tmp_path / "m.safetensors", folds=True)
    loaded, new = nv.load_model(tmp_path / "m.safetensors"), simulate(4, 1, "desikan", n_sites=1)
    pd.testing.assert_frame_equal(loaded.predict(new), fitted.predict(new), atol=1e-3)
    smaller = new.volumes.assign(**{"Left-Hippocampus": 0.9 * new.volumes["Left-Hippocampus"]})
    scans = [loaded.fitted.nodes(each) for each in (new, new.with_parts(volumes=smaller))]
    change = pd.Series(loaded.regressor_.predict(scans[1]) - loaded.regressor_.predict(scans[0]))
    assert loaded.regressor_.n_features_in_ == 68 + 19 and change.abs().max() > 0


def test_evaluate_matches_scikit_learn_and_keeps_mean_thickness_cortical(cohort):
    options = {"baselines": ["mean_thickness"], "n_folds": 3, "n_bootstrap": 100}
    both, alone = (nv.evaluate(cohort, Ridge(), volumes=v, **options) for v in (True, False))
    own = both.predictions.query("model == 'Ridge'")
    folds = PredefinedSplit(own["fold"])
    expected = cross_val_predict(Ridge(), nodes(cohort, True), own["age"], cv=folds)
    np.testing.assert_allclose(own["predicted_age"], expected)
    pd.testing.assert_frame_equal(
        *(each.predictions.query("model == 'mean_thickness'") for each in (both, alone))
    )
    assert "with volumes" in repr(both) and "volumes" not in repr(alone)


def test_a_search_does_not_resume_with_other_inputs(cohort, tmp_path):
    options = {"n_trials": 1, "n_folds": 2, "trials_file": tmp_path / "trials.json"}
    nv.tune(cohort, tiny("vnn"), volumes=True, **options)
    with pytest.raises(nv.InputError, match="with other volumes"):
        nv.tune(cohort, tiny("vnn"), **options)


def test_studies_count_a_scan_that_predict_would_withhold(cohort, simulate):
    other = simulate(120, 0, "schaefer100", n_sites=1)
    options = {"sources": ["desikan"], "atrophy": MONOTONE, "volumes": True}
    study = nv.transfer_study([cohort, other], tiny("vnn"), **options)
    own = study.scores.query("model != 'ridge'").select_dtypes("number")
    assert np.isfinite(own).all(axis=None) and study.maps["region"].nunique() == 168
    people = cohort.participants.copy()
    people.loc[study.predictions["scan"].iloc[0], "age"] = 8
    pair = [each.with_parts(participants=people) for each in (cohort, other)]
    again = nv.transfer_study(pair, Ridge(), **options | {"atrophy": False}).predictions
    assert (again["age"] == 8).any() and again["corrected_gap"].notna().all()
    assert len(case_study([cohort, other], tiny("published"), volumes=True).predictions) == 12


def test_stability_takes_a_model_and_a_cohort(model, cohort):
    options = {"sizes": (10, 120), "n_draws": 1}
    expected = nv.check_stability(model.regressor_, nodes(cohort, True), **options)
    pd.testing.assert_frame_equal(nv.check_stability(model, cohort, **options), expected)
    found = nv.check_stability(model.regressor_, cohort, volumes=True, **options)
    pd.testing.assert_frame_equal(found, expected)
    assert expected["change"][0] > expected["change"][1]


def test_plots_of_a_graph_with_structures(model, cohort):
    pnn = nv.BrainAgeModel(tiny("pnn"), False, volumes=True, n_folds=2).fit(cohort)
    labels = nv.plot_precision(pnn).axes[0].get_xticklabels()
    assert [each.get_text() for each in labels] == ["Left", "Right", "Volumes"]
    texts = nv.plot_eigenvectors(model, n_eigenvectors=1).findobj(lambda a: hasattr(a, "get_text"))
    assert any("% in volumes" in each.get_text() for each in texts)


def test_commands_name_the_flag_and_count_what_they_withhold(model, cohort, tmp_path, capsys):
    data, plain, path = (str(tmp_path / name) for name in ("d.csv", "p.csv", "m.safetensors"))
    cohort.participants.join(cohort.thickness).to_csv(plain, index=False)
    cohort.participants.join(cohort.thickness).join(cohort.volumes).to_csv(data, index=False)
    flags = ["--model=pca", "--baselines=median_age", "--folds=2"]
    for given, told in [([data], True), ([data, "--volumes"], False), ([plain], False)]:
        assert main(["evaluate", *given, *flags]) == 0
        assert capsys.readouterr().err.count("Add --volumes") == told
    assert main(["evaluate", plain, "--volumes", *flags]) == 2
    model.save(path, folds=True)
    assert main(["predict", path, plain, f"--out={tmp_path}/a.csv"]) == 3
    assert "120 scans: the model reads volumes" in capsys.readouterr().out
    assert main(["predict", path, data, "--controls=control", f"--out={tmp_path}/b.csv"]) == 0
    assert pd.read_csv(tmp_path / "b.csv")["atrophy_gap"].notna().all()
