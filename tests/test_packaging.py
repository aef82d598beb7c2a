import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[1]


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_a_wheel_made_from_the_sdist_runs_the_demo_and_the_reference_model(tmp_path):
    python("-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    # An editable install would supply whatever the wheel lacks, so compare the files too.
    for file in (ROOT / "neurovnn").rglob("*.*"):
        if "__pycache__" not in file.parts and not file.name.startswith("."):
            assert (site / file.relative_to(ROOT)).is_file()

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in python("-c", "import neurovnn; print(neurovnn)", **outside).stdout
    assert "simulated" in python("-m", "neurovnn", "demo", "--out", "demo", **outside).stdout
    page = (tmp_path / "demo/report.html").read_text("utf-8")
    assert "Simulated data" in page and "schaefer400" in page
    scores = pd.read_csv(tmp_path / "demo/report_files/transfer.csv")
    assert scores["r"].min() > 0.9
    own = pd.read_csv(tmp_path / "demo/predictions.csv")
    assert own["predicted_age"].corr(own["age"]) > 0.65

    data = ["demo/derivatives", "--participants", "demo/participants.tsv"]
    command = ["predict", "reference", *data, "--atlas", "schaefer200", "--out", "gaps.csv"]
    python("-m", "neurovnn", *command, "--controls", "control", "--volumes", **outside)
    reference = pd.read_csv(tmp_path / "gaps.csv")
    assert reference["predicted_age"].corr(reference["age"]) > 0.4


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    script = "import sys, neurovnn.cli as c; c.main(); print(*sys.modules)"
    modules = python("-c", script, *arguments).stdout.splitlines()[-1].split()
    assert not {"torch", "numpy", "pandas", "sklearn", "matplotlib"} & set(modules)


def test_a_surface_plot_does_not_wait_for_torch():
    script = "import sys, neurovnn; neurovnn.plot_surface; print(*sys.modules)"
    assert "torch" not in python("-c", script).stdout.split()
