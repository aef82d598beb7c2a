"""What becomes of a command's files and status when its output is awkward."""

import errno
import io
import os
import stat
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv
from neurovnn.cli import main

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX pipes, links and modes")
FIT = ["fit", "data/scans.csv", "--model=pca", "--out=new.safetensors"]


@pytest.fixture(autouse=True)
def study(trained, simulate, tmp_path, monkeypatch):
    """A model, and a data folder in which one age is missing."""
    monkeypatch.chdir(tmp_path)
    trained.save("m.safetensors", folds=True)
    cohort = simulate(40, 1)
    table = cohort.participants.join(cohort.thickness)
    table.loc[table.index[0], "age"] = np.nan
    Path("data").mkdir()
    table.to_csv("data/scans.csv", index=False)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@posix_only
@pytest.mark.parametrize(
    ("arguments", "status"), [(FIT, 0), (["table", "data"], 0), (["table", "absent.csv"], 2)]
)
def test_a_pipe_that_nobody_reads_changes_neither_files_nor_status(arguments, status):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "neurovnn", *arguments]
    result = subprocess.run(command, stdout=writer, stderr=writer)
    os.close(writer)
    assert result.returncode == status
    assert Path("new.safetensors").exists() == (arguments == FIT)


def test_warnings_stay_out_of_the_table_when_stderr_is_closed(capsys):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        assert main(FIT) == 0
    assert "warning" not in capsys.readouterr().out


def test_a_table_lost_to_a_full_disk_is_a_failure(capsys):
    class Full(io.StringIO):
        def write(self, text):
            raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stdout", Full())
        assert main(["table", "data"]) == 2
    assert "No space left" in capsys.readouterr().err


@pytest.mark.parametrize("action", ["error", "ignore"])
def test_warnings_are_printed_whatever_the_callers_filter(action, capsys):
    with warnings.catch_warnings(action=action, category=nv.NeuroVNNWarning):
        assert main(FIT) == 0
    assert "no usable age" in capsys.readouterr().err


@posix_only
@pytest.mark.parametrize(
    "command",
    [
        "predict m.safetensors data/scans.csv --out data/../data/scans.csv",
        "predict m.safetensors data --out data/scans.csv",
        "predict m.safetensors data --out link.csv",
        "predict m.safetensors links --out data/scans.csv",
        "predict m.safetensors data --out m.safetensors",
        "predict m.safetensors data --out m.folds.csv",
        "predict m.safetensors data --participants p.tsv --out p.tsv",
        "predict m.safetensors data --participants p.tsv --out p.json",
        "predict m.safetensors data --sessions p.tsv --out p.tsv",
        "predict m.safetensors data --atlas lh.annot,rh.annot --out rh.annot",
        "predict m.safetensors own.toml --out data/scans.csv",
        "predict m.safetensors own.toml --out own.toml",
        "calibrate m.safetensors data --out m.safetensors",
        "calibrate m.safetensors data --out m",
        "transfer m.safetensors --to lh.annot,rh.annot --out rh.annot",
        "transfer m.safetensors data --paired p.tsv --out p.tsv",
        "fit data --participants x.folds.csv --out x.safetensors",
        "fit data --settings p.json --out p.json",
        "tune data --settings p.json --out p.json",
        "tune data --settings x.trials.json --out x.json",
        "fit data --out data/scans.csv",
        "tune data --out data/scans.csv",
        "evaluate out --model pca --baselines median_age --out out/",
        "report m.safetensors r_files/scans.csv --out r.html",
    ],
)
def test_force_never_overwrites_the_commands_own_input(command, capsys):
    tables = "p.tsv x.folds.csv x.trials.json out/predictions.csv r_files/scans.csv"
    for path in map(Path, [*tables.split(), "p.json", "rh.annot"]):
        path.parent.mkdir(exist_ok=True)
        path.write_text("{}" if path.name == "p.json" else Path("data/scans.csv").read_text())
    Path("own.toml").write_text('files = [{path = "data/scans.csv"}]')
    Path("link.csv").symlink_to("data/scans.csv")
    Path("links").mkdir()
    Path("links/to_data").symlink_to("../data")
    before = snapshot()
    assert main([*command.split(), "--force"]) == 2
    assert "own input" in capsys.readouterr().err
    assert snapshot() == before


@pytest.mark.parametrize(
    "command",
    [
        "predict m.safetensors data --out data/gaps.csv",
        "fit data --model pca --out data/new.safetensors",
        "evaluate data --model pca --baselines median_age --out data",
    ],
)
def test_an_earlier_result_in_the_data_folder_can_be_replaced(command):
    assert [main([*command.split(), "--force"]) for _ in range(2)] == [0, 0]


def test_thickness_is_spared_whatever_its_header(trained, capsys):
    wide = pd.read_csv("data/scans.csv", index_col="participant_id")[list(trained.atlas.regions)]
    long = wide.rename_axis(columns="region").stack().reset_index(name="value")
    long.insert(2, "metric", "thickness")
    long.to_csv("data/scans.csv", index=False)
    before = snapshot()
    assert main(["predict", "m.safetensors", "data", "--out=data/scans.csv", "--force"]) == 2
    assert "own input" in capsys.readouterr().err and snapshot() == before


def test_python_spares_the_data_but_saves_a_model_over_its_own_file():
    Path("r_files").mkdir()
    Path("data/scans.csv").replace("r_files/settings.csv")
    with warnings.catch_warnings(action="ignore"):
        model, cohort = nv.load_model("m.safetensors"), nv.load_cohort("r_files")
        model.save("m.safetensors", overwrite=True, folds=True)
        before, person = snapshot(), cohort.participants["participant_id"].iloc[1]
        with pytest.raises(nv.InputError, match="own input"):
            nv.write_report(model, cohort, "r.html", participant=person, overwrite=True)
    assert snapshot() == before


def test_a_comparison_in_the_data_folder_removes_nothing_and_is_not_read(simulate, capsys):
    cohort = simulate(80, 2, patient_share=0.4)
    Path("data/scans.csv").unlink()
    cohort.participants.join(cohort.thickness).to_csv("data/thick.csv", index=False)
    Path("data/trend.csv").write_text("mine")
    printed = []
    for _ in range(2):
        assert main(["compare", "m.safetensors", "data", "--out=data", "--force"]) == 0
        printed.append(capsys.readouterr())
    assert printed[0] == printed[1] and Path("data/trend.csv").read_text() == "mine"


@pytest.mark.parametrize("command", ["predict m.safetensors", "fit", "tune", "report reference"])
def test_a_trailing_slash_never_becomes_a_file(command, capsys):
    assert main([*command.split(), "data", "--out", "new/"]) == 2
    assert "names a folder" in capsys.readouterr().err and not Path("new").exists()


@posix_only
def test_a_new_model_has_the_mode_of_any_new_file():
    assert main(FIT) == 0
    paths = ["data/scans.csv", "new.safetensors", "new.folds.csv"]
    assert len({stat.S_IMODE(Path(each).stat().st_mode) for each in paths}) == 1


def test_the_demo_keeps_what_is_in_its_folder(tmp_path, capsys):
    (folder := tmp_path / "study").mkdir()
    (table := folder / "participants.tsv").write_text("mine")
    assert main(["demo", "--data-only", f"--out={folder}"]) != 0
    assert "exists" in capsys.readouterr().err
    assert list(folder.iterdir()) == [table] and table.read_text() == "mine"
