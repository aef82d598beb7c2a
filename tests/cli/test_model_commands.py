import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import neurovnn as nv
from neurovnn.cli import main

QUICK = ["--set", "widths=8,8", "--set", "epochs=8", "--set", "n_members=1"]


def run(*arguments):
    return main([str(each) for each in arguments])


def write(cohort, path):
    cohort.participants.join(cohort.thickness).to_csv(path, index=False)
    return path


@pytest.fixture
def model(trained, tmp_path):
    trained.save(tmp_path / "model.safetensors", folds=True)
    return tmp_path / "model.safetensors"


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.AgeRangeWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.TrainingScansWarning")
def test_fit_then_predict_gives_what_python_does(simulate, tmp_path, capsys):
    cohort, out = simulate(80, 0, patient_share=0.25), tmp_path / "m.safetensors"
    data = write(cohort, tmp_path / "data.csv")
    assert run("fit", data, "--controls", "control", "--out", out, *QUICK) == 0
    assert "60 simulated scans" in capsys.readouterr().out
    assert len(pd.read_csv(tmp_path / "m.folds.csv")) == 60
    assert run("predict", out, data, "--out", tmp_path / "p.csv") == 0
    regressor = nv.VNNRegressor((8, 8), epochs=8, n_members=1, random_state=0)
    expected = nv.BrainAgeModel(regressor).fit(nv.load_cohort(data), "control").predict(cohort)
    found = pd.read_csv(tmp_path / "p.csv")
    assert list(found) == ["scan", *expected]
    np.testing.assert_allclose(found["corrected_gap"], expected["corrected_gap"], atol=1e-6)


def test_fit_takes_cohorts_on_two_atlases(simulate, tmp_path):
    first, second = (simulate(80, 0, atlas) for atlas in ("desikan", "schaefer100"))
    half = np.arange(80) < 40
    paths = [write(first.subset(half), tmp_path / "a.csv")]
    paths += [write(second.subset(~half), tmp_path / "b.csv")]
    assert run("fit", *paths, "--out", tmp_path / "m.safetensors", *QUICK) == 0
    training = nv.load_model(tmp_path / "m.safetensors").info()["training"]
    assert (training["atlases"], training["n_scans"]) == (["desikan", "schaefer100"], 80)


def test_an_excluded_scan_keeps_its_row(model, simulate, tmp_path):
    cohort = simulate(6, 1)
    cohort.thickness.iloc[2, :30] = 0
    assert (
        run("predict", model, write(cohort, tmp_path / "d.csv"), "--out", tmp_path / "p.csv") == 0
    )
    table = pd.read_csv(tmp_path / "p.csv", index_col="scan")
    left_out = table.loc[cohort.thickness.index[2]]
    assert len(table) == 6 and (table["status"] == "ok").sum() == 5
    assert "30" in left_out["status"] and np.isnan(left_out["predicted_age"])


def test_age_is_for_one_person(model, simulate, tmp_path, capsys):
    thickness, out = simulate(2, 1).thickness, tmp_path / "p.csv"
    thickness.to_csv(tmp_path / "two.csv")
    thickness[:1].to_csv(tmp_path / "one.csv")
    assert run("predict", model, tmp_path / "two.csv", "--age", 50, "--out", out) == 2
    assert "one person" in capsys.readouterr().err and not out.exists()
    assert run("predict", model, tmp_path / "one.csv", "--age", 50, "--out", out) == 0
    row = pd.read_csv(out).iloc[0]
    assert row["gap"] == pytest.approx(row["predicted_age"] - 50)


def test_output_is_replaced_only_with_force(model, simulate, tmp_path):
    data, out = write(simulate(6, 1), tmp_path / "d.csv"), tmp_path / "p.csv"
    out.write_text("mine")
    assert run("predict", model, data, "--out", out) == 2
    assert out.read_text() == "mine"
    assert run("predict", model, data, "--out", out, "--force") == 0
    assert len(pd.read_csv(out)) == 6


def test_transfer_calibrate_and_info(model, simulate, tmp_path, capsys):
    moved, local = tmp_path / "moved.safetensors", tmp_path / "local.safetensors"
    cohort = simulate(40, 1, "desikan", n_sites=1)
    pairs = write(simulate(40, 1, n_sites=1), tmp_path / "pairs.csv")
    data = write(cohort, tmp_path / "d.csv")
    assert run("transfer", model, data, "--paired", pairs, "--out", moved) == 0
    assert run("calibrate", moved, data, "--out", local) == 0
    assert abs(nv.load_model(local).predict(cohort)["corrected_gap"].mean()) < 1
    assert "Calibrated to site1 on 40 controls." in capsys.readouterr().out
    assert run("info", local, "--json") == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["atlas"], facts["transfer"]["method"]) == ("desikan", "paired")
    assert (facts["format_version"], facts["calibration"]) == (3, {"site1": 40})
    assert run("info", local) == 0
    assert "Trained on 300 simulated scans" in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments,message",
    [
        (["transfer", "{model}", "--out", "{out}"], "Name the target atlas"),
        (["predict", "{data}", "{data}", "--out", "{out}"], "not a neurovnn model"),
        (["fit", "{data}", "--out", "{out}"], "Too few controls"),
        (["fit", "{data}", "--out", "{out}", "--set", "width=3"], "width"),
    ],
)
def test_refusals(arguments, message, model, simulate, tmp_path, capsys):
    names = {"model": model, "data": write(simulate(6, 1), tmp_path / "d"), "out": tmp_path / "o"}
    assert run(*(each.format(**names) for each in arguments)) == 2
    assert message in capsys.readouterr().err and not names["out"].exists()


@pytest.mark.filterwarnings("ignore:Conflicting values:neurovnn.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore:No usable age:neurovnn.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore:No row in the participants:neurovnn.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore:No scan was found:neurovnn.exceptions.DataWarning")
def test_four_fifths_of_ixi_beat_ridge_on_the_rest(real_data, tmp_path):
    thickness, people = (real_data / f"ixi/IXI_{n}.csv" for n in ("aparc_thickness", "age_gender"))
    cohort = nv.load_cohort(thickness, participants=people)
    ages = cohort.participants["age"].dropna()
    test = ages.sample(frac=0.2, random_state=0).index
    train = ages.drop(test)
    train.to_csv(tmp_path / "train.csv")
    model, out = tmp_path / "m.safetensors", tmp_path / "p.csv"
    assert run("fit", thickness, "--participants", tmp_path / "train.csv", "--out", model) == 0
    assert run("predict", model, thickness, "--participants", people, "--out", out) == 0
    table = pd.read_csv(out, index_col="scan")
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-1, 4, 21)))
    ridge.fit(cohort.thickness.loc[train.index], train)
    baseline = np.abs(ridge.predict(cohort.thickness.loc[test]) - ages[test]).mean()
    assert len(table) == 576
    assert table.loc[test, "gap"].abs().mean() < baseline
