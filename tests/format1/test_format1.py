"""Files as release 0.1.0 saved them, trained on simulated data. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv
from neurovnn.cli import main

HERE = Path(__file__).parent
STUDY = HERE / "simulated_study.csv"
SCANS = pd.read_csv(HERE / "simulated_scans.csv", index_col="scan")
EXPECTED = pd.read_csv(HERE / "expected.csv", index_col=["model", "scan"])

# The models are tiny, and the four scans are from elsewhere.
pytestmark = [
    pytest.mark.filterwarnings("ignore:Kept 1 scan with"),
    pytest.mark.filterwarnings("ignore::neurovnn.NoSignalWarning"),
    pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning"),
    pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning"),
    pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning"),
    pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning"),
]


def scans_for(model):
    return nv.Cohort(SCANS[list(model.atlas.regions)], SCANS[["age", "site"]], model.atlas)


@pytest.mark.parametrize("name", EXPECTED.index.unique("model"))
def test_a_format_1_file_gives_the_same_results(name, tmp_path):
    opened, expected = nv.load_model(HERE / f"{name}.safetensors"), EXPECTED.loc[name]
    assert opened.info()["format_version"] == 1
    opened.save(tmp_path / "again.safetensors")
    for model in (opened, nv.load_model(tmp_path / "again.safetensors")):
        found = model.predict(scans_for(model)).assign(first_regional_gap=np.nan)
        if expected["first_regional_gap"].notna().all():
            found["first_regional_gap"] = model.regional_gaps(scans_for(model)).iloc[:, 0]
        np.testing.assert_allclose(found[expected.columns], expected, atol=1e-6)


def test_what_format_1_lacks_is_nan_or_an_error_that_says_to_refit():
    model = nv.load_model(HERE / "vnn.safetensors")
    table = model.predict(scans_for(model))
    assert table[["atrophy_gap", "gap_centile", "atrophy_centile"]].isna().all(axis=None)
    for method in (model.regional_atrophy, model.deviations):
        with pytest.raises(nv.InputError, match="Refit"):
            method(scans_for(model))
    assert (model.correction, model.atrophy) == ("linear", True)


def test_the_reference_model_of_both_releases_predicts_the_same_ages():
    model = nv.load_model(HERE.parent / "format2/reference.safetensors")
    expected = pd.read_csv(HERE / "reference.expected.csv")
    found = model.predict(scans_for(model))["predicted_age"]
    np.testing.assert_allclose(found, expected["predicted_age"], atol=1e-6)


def test_a_folds_file_sends_each_scan_to_the_same_network():
    expected = pd.read_csv(HERE / "with_folds.expected.csv", index_col="scan")
    model = nv.load_model(HERE / "with_folds.safetensors")
    result = nv.compare_groups(model, nv.load_cohort(STUDY), "control")
    np.testing.assert_allclose(result.scans[expected.columns], expected, atol=1e-6)
    assert result.contrasts["difference"].item() == pytest.approx(17.531856, abs=1e-5)


@pytest.mark.filterwarnings("default::neurovnn.TrainingScansWarning")
def test_a_settings_file_sets_up_the_same_network(tmp_path, capsys):
    given = [str(STUDY), "--controls", "control", "--settings", str(HERE / "tuned.json")]
    assert main(["fit", *given, "--out", str(tmp_path / "model.safetensors")]) == 0
    settings = nv.load_model(tmp_path / "model.safetensors").info()["regressor_settings"]
    chosen = json.loads((HERE / "tuned.json").read_text())
    expected = json.loads((HERE / "tuned.expected.json").read_text())
    assert chosen.pop("model") == "vnn"
    assert {name: settings[name] for name in chosen} == {name: expected[name] for name in chosen}

    assert main(["evaluate", *given, "--baselines", "median_age"]) == 0
    assert "optimistic" in capsys.readouterr().err
