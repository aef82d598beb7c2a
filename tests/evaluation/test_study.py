import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from statsmodels.stats.weightstats import DescrStatsW

import neurovnn as nv
from neurovnn.atlas._geometry import vertex_areas
from neurovnn.cli import main
from neurovnn.evaluation._agreement import (
    agreement_text,
    coarse_correlation,
    concordance,
    surface_correlation,
)
from neurovnn.evaluation._same_scans import shared_controls, split_people
from neurovnn.io.formats._cat12_writer import write_cat12_dataset
from neurovnn.report import transfer_section

ATLASES = ["schaefer100", "desikan"]
SCHAEFER = ["schaefer100", "schaefer200", "schaefer400"]


@pytest.fixture(scope="module")
def cohorts(simulate):
    return [simulate(240, 0, atlas, patient_share=0.1) for atlas in ATLASES]


@pytest.fixture(scope="module")
def study(cohorts, small_vnn):
    reversed_rows = nv.Cohort(cohorts[1].thickness[::-1], cohorts[1].participants[::-1])
    return nv.transfer_study([cohorts[0], reversed_rows], small_vnn, controls="control")


def test_the_tables_follow_from_unseen_controls_predictions(study, cohorts):
    rows = study.predictions.query("model == 'VNNRegressor' and source == 'desikan'")
    wide = rows.pivot(index="scan", columns="target", values="predicted_age")
    people = cohorts[0].participants.loc[wide.index]
    assert len(people) == 54 and set(people["group"]) == {"control"}
    np.testing.assert_allclose(study.table("r").loc["desikan"], wide.corr()["desikan"][ATLASES])
    errors = wide.sub(people["age"], axis=0).abs().mean()
    np.testing.assert_allclose(study.table("mae").loc["desikan"], errors[ATLASES])
    assert study.table("mae").to_numpy().max() < study.settings["median_age_mae"]
    assert study.table("r").to_numpy().min() > 0.9
    assert study.table("r", baseline=True).to_numpy().min() > 0.8
    for metric in ("concordance", "gap_concordance", "map_r", "gap_map_r", "mae_ratio"):
        np.testing.assert_allclose(np.diag(study.table(metric)), 1)
    assert "simulated" in repr(study)


def test_atrophy_maps_agree_better_in_the_coarser_regions(study):
    by_vertex, coarse = (study.table(f"atrophy_map_{end}").to_numpy() for end in ("r", "coarse_r"))
    np.testing.assert_allclose([np.diag(by_vertex), np.diag(coarse)], 1)
    moved = ~np.eye(2, dtype=bool)
    assert (by_vertex[moved] > 0.2).all() and (by_vertex[moved] < coarse[moved]).all()
    assert (by_vertex[moved] < study.table("atrophy_map_best_r").to_numpy()[moved]).all()
    assert study.table("atrophy_concordance").to_numpy().min() > 0.9
    assert study.table("atrophy_map_r", baseline=True).isna().all(axis=None)


def test_the_page_leads_with_the_weakest_result_and_never_rounds_to_one(study):
    weakest, table = transfer_section(study).blocks[1:3]
    moved = study.scores.query("source != target and model != 'ridge'")
    least = moved[["atrophy_map_r", "gap_map_r", "map_r", "gap_concordance"]].min(axis=None)
    assert f": {least:.3f}" in weakest[0]
    assert "1.000" not in table.shown.to_string()
    assert list(map(agreement_text, [0.995, 0.9997, 1.0])) == ["0.995", "> 0.999", "1.000"]


def test_plots_show_the_studys_numbers(study):
    panels = nv.plot_transfer(study).axes
    assert [axes.get_ylabel() for axes in panels] == ["Moved to desikan", "Moved to schaefer100"]
    points = panels[0].collections[0].get_offsets()
    assert np.corrcoef(points.T)[0, 1] == pytest.approx(study.table("r").iloc[0, 1])
    with pytest.raises(nv.InputError, match="source"):
        nv.plot_transfer_maps(study, "dkt")


def test_a_regressor_without_regions_has_no_maps(cohorts):
    study = nv.transfer_study(
        cohorts, Ridge(), method="geometry", sources="desikan", controls="control"
    )
    assert study.table("r").shape == (1, 2) and study.scores["map_r"].isna().all()
    with pytest.raises(nv.InputError, match="no regional output"):
        nv.plot_transfer_maps(study)


def test_concordance_has_its_closed_form():
    values = pd.Series([-1.0, 1.0])
    assert concordance(values, values + 2) == pytest.approx(2 / (2 + 4))
    assert concordance(values, 2 * values) == pytest.approx(4 / 5)


def test_surface_correlation_is_that_of_the_vertices():
    atlases = [nv.load_atlas(name) for name in ATLASES]
    maps = [np.random.default_rng(len(atlas)).normal(size=len(atlas)) for atlas in atlases]
    labels = np.stack([atlas.vertex_labels() for atlas in atlases])
    both = (labels >= 0).all(axis=0)
    vertices = np.column_stack([each[at[both]] for each, at in zip(maps, labels, strict=True)])
    expected = DescrStatsW(vertices, weights=vertex_areas()[both]).corrcoef[0, 1]
    assert surface_correlation(*maps, *atlases) == pytest.approx(expected)
    table = pd.DataFrame(vertices).assign(area=vertex_areas()[both], region=labels[1, both])
    sums = table.assign(fine=table[0] * table["area"]).groupby("region").sum()
    regions = np.column_stack([sums["fine"] / sums["area"], maps[1][sums.index]])
    expected = DescrStatsW(regions, weights=sums["area"]).corrcoef[0, 1]
    assert coarse_correlation(*maps, *atlases) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.FewControlsWarning")
def test_rescans_stay_on_one_side(simulate):
    cohorts = [simulate(40, 0, atlas, n_sessions=2) for atlas in ATLASES]
    training, test = split_people(shared_controls(cohorts, None), 0.25, 0)
    ids = [set(side[1].participants["participant_id"]) for side in (training, test)]
    assert (len(ids[0]), len(ids[1]), len(test[1])) == (30, 10, 20) and not ids[0] & ids[1]


def test_refusals(cohorts, simulate):
    for arguments, options, message in [
        (cohorts[0], {}, "two or more"),
        ([cohorts[0]] * 2, {}, "atlas of its own"),
        ([cohorts[0], simulate(240, 1, "desikan")], {}, "different ages"),
        (cohorts, {"sources": ["destrieux"]}, "sources must be among"),
        (cohorts, {"test_share": 0.001}, "at least 5"),
    ]:
        with pytest.raises(nv.InputError, match=message):
            nv.transfer_study(arguments, controls="control", **options)


@pytest.fixture(scope="module")
def four_cohorts(simulate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohorts")
    everyone = [simulate(100, 0, atlas) for atlas in SCHAEFER]
    for at, name in enumerate(["camcan", "dlbs", "ixi-cat12", "enki"]):
        write_cat12_dataset([c.subset(np.arange(100) % 4 == at) for c in everyone], folder / name)
    return folder


def test_the_case_study_runs_on_the_four_manifests(four_cohorts, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("NEUROVNN_DATA", str(four_cohorts))
    assert main(["case-study", "--epochs", "3", "--out", str(tmp_path / "out")]) == 0
    assert "90 simulated scans at schaefer100, and tested on 10" in capsys.readouterr().out
    accuracy, agreement, predictions = (
        pd.read_csv(tmp_path / f"out/{name}.csv")
        for name in ("accuracy", "agreement", "predictions")
    )
    errors = predictions[SCHAEFER].sub(predictions["age"], axis=0).abs().mean()
    np.testing.assert_allclose(accuracy.query("model == 'ensemble'")["mae"], errors)
    assert {"ridge", "median_age"} < set(accuracy["model"])
    r = predictions["schaefer100"].corr(predictions["schaefer400"])
    assert agreement["ensemble_r"][1] == pytest.approx(r)


def test_the_study_command_writes_its_page(four_cohorts, tmp_path, capsys):
    data = [f"{name}={four_cohorts / name}" for name in ("camcan", "dlbs")]
    atlases = ["--on", "schaefer100", "--on", "schaefer200", "--train-on", "schaefer200"]
    out = ["--set", "epochs=2", "--out", str(tmp_path / "study.html")]
    assert main(["transfer-study", *data, *atlases, *out]) == 0
    scores = pd.read_csv(tmp_path / "study_files/transfer.csv")
    assert list(scores["target"]) == ["schaefer100", "schaefer200"] * 2
    assert f"{scores['mae'][0]:.3f}" in capsys.readouterr().out
    assert (tmp_path / "study_files/transfer_maps_1.png").is_file()
    page = (tmp_path / "study.html").read_text("utf-8")
    assert "--train-on schaefer200" in page and "<h2>Warnings</h2>" in page
    assert "seed,0" in (tmp_path / "study_files/settings.csv").read_text("utf-8")
    assert "reason" in pd.read_csv(tmp_path / "study_files/excluded.csv")


def test_the_study_commands_source_says_what_is_read(four_cohorts, capsys):
    data = [f"{name}={four_cohorts / name}" for name in ("camcan", "dlbs")]
    command = ["transfer-study", *data, "--set", "epochs=1"]
    command += ["--on", "schaefer100", "--on", "schaefer200", "--train-on", "schaefer200"]
    assert main([*command, "--source", "surfaces"]) == 2  # The folder has only tables.
    assert "surface" in capsys.readouterr().err
    assert main([*command, "--source", "tables"]) == 0
