import numpy as np
import pandas as pd
import pytest

import neurovnn as nv
from neurovnn.cli import main
from neurovnn.cli._compare import read_map
from neurovnn.stats import spin_test


@pytest.fixture(scope="module")
def files(tmp_path_factory, trained):
    folder = tmp_path_factory.mktemp("compare")
    cohort = nv.simulate_cohort(120, random_state=5, patient_share=0.4)
    people = cohort.participants.assign(participant_id=lambda p: p["participant_id"] + "x")
    people.join(cohort.thickness).to_csv(folder / "scans.csv", index=False)
    trained.save(folder / "model.safetensors", folds=True)
    cohort.thickness.mean().rename("mm").rename_axis("region").to_csv(folder / "map.csv")
    return folder


def run(files, out, *flags):
    model, scans = str(files / "model.safetensors"), str(files / "scans.csv")
    return main(["compare", model, scans, f"--out={out}", *flags])


def test_compare_writes_what_python_gives(files, tmp_path, capsys):
    flags = ["--match", "--stage=control", "--stage=patient", "--permutations=99"]
    assert run(files, tmp_path, *flags) == 0
    expected = nv.compare_groups(
        nv.load_model(files / "model.safetensors"),
        nv.load_cohort(files / "scans.csv"),
        match=True,
        stages=["control", "patient"],
        n_permutations=99,
    )
    assert repr(expected).splitlines()[2] in capsys.readouterr().out
    for name in ("markers", "trend", "balance", "atrophy_regions"):
        written = pd.read_csv(tmp_path / f"{name}.csv").drop(columns="simulated")
        pd.testing.assert_frame_equal(written, getattr(expected, name), check_dtype=False)
    assert run(files, tmp_path) == 2
    (tmp_path / "notes.txt").write_text("mine")
    assert run(files, tmp_path, "--force") == 0
    assert (tmp_path / "notes.txt").exists() and not (tmp_path / "matches.csv").exists()


def test_maps_are_spun_by_compare_and_by_spin(files, tmp_path, capsys):
    assert run(files, tmp_path, f"--map={files}/map.csv") == 0
    row = pd.read_csv(tmp_path / "spins.csv").iloc[0]
    effects, other = read_map(tmp_path / "atrophy_regions.csv", None), files / "map.csv"
    assert (row["map"], row["against"]) == ("atrophy", "map")
    assert row["r"] == pytest.approx(np.corrcoef(effects, read_map(other, None))[0, 1])
    assert main(["spin", f"{tmp_path}/atrophy_regions.csv", str(other), "--spins=49"]) == 0
    assert repr(spin_test(effects, read_map(other, None), n_spins=49)) in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("region,a,b\nx,1,2\n", "--map-column"),
        ("region,a\nx,1\nx,2\n", "several rows"),
        ("a,b\n1,2\n", "region names"),
        ("region,a\nx,1\ny,2\n", "each region of one atlas"),
        ("", "empty"),
    ],
)
def test_a_bad_map_is_refused_by_its_cause(files, tmp_path, capsys, text, message):
    (tmp_path / "bad.csv").write_text(text)
    assert main(["spin", f"{tmp_path}/bad.csv", f"{files}/map.csv"]) == 2
    assert message in capsys.readouterr().err
