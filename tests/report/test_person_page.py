import numpy as np
import pandas as pd
import pytest
from lxml import html
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.atlas import region_words
from neurovnn.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")


def changed(cohort, thickness=None, **columns):
    return cohort.with_parts(thickness, cohort.participants.assign(**columns))


def page_of(model, cohort, folder, row=0):
    name = cohort.participants["participant_id"].iloc[row]
    path = nv.write_report(model, cohort, folder / "p.html", participant=name, overwrite=True)
    text = html.parse(path).find(".//body").text_content()
    return " ".join(text.split()), pd.read_csv(folder / "p_files/scans.csv").iloc[0]


@pytest.fixture(scope="module")
def model(simulate):
    return nv.BrainAgeModel(Ridge(10), n_folds=2).fit(
        changed(simulate(200, 0, "desikan"), site="A")
    )


@pytest.fixture(scope="module")
def others(simulate):
    cohort = simulate(240, 0, "desikan")
    return cohort.subset(np.arange(240) >= 200)


def test_the_site_is_calibrated_as_for_the_whole_cohort(model, others, tmp_path):
    sites = np.repeat(["B", "C"], 20)
    cohort = changed(others, others.thickness - 0.08, site=sites, group="control")
    expected = model.predict(cohort, controls="control").iloc[25]
    text, row = page_of(model, cohort, tmp_path, 25)
    assert row["calibrated"] and row["interval_trusted"] == expected["interval_trusted"]
    assert ("not marked as trusted" in text) != row["interval_trusted"]
    assert "at 1 site on 20 local controls" in text
    for name in ("corrected_gap", "atrophy_gap", "atrophy_centile"):
        assert row[name] == pytest.approx(expected[name], abs=1e-3)
    dot = nv.plot_centiles(model, cohort, row["participant_id"]).axes[0].lines[1]
    assert dot.get_ydata()[0] == pytest.approx(expected["atrophy_gap"], abs=1e-3)


def test_only_a_planted_region_is_marked(model, others, tmp_path):
    cohort, region = changed(others, site="B", group="patient"), others.atlas.regions[5]
    text, _ = page_of(model, cohort, tmp_path)
    assert "No single region stands out from the usual spread of controls and of scanners" in text
    assert not list(tmp_path.glob("p_files/atrophy_map*"))
    thickness = others.thickness.copy()
    thickness[region] -= 1.1
    text, _ = page_of(model, changed(others, thickness, site="A", group="patient"), tmp_path)
    assert f"1 region, the {region_words(region)} (" in text and "SDs thinner" in text
    assert (tmp_path / "p_files/atrophy_map.png").is_file()


def test_a_withheld_scan_shows_its_thickness_and_what_to_do(tmp_path, others):
    model, cohort = nv.load_model("reference"), changed(others, pipeline="ANTs", group="patient")
    text, row = page_of(model, cohort, tmp_path)
    assert "calibrate it on 20 or more controls" in text and np.isnan(row["predicted_age"])
    assert f"{cohort.thickness.iloc[0].mean():.2f}" in text
    assert [file.stem for file in tmp_path.glob("p_files/*.png")] == ["thickness"]
    with pytest.raises(nv.InputError, match="20 or more controls"):
        nv.plot_thickness_norm(model, cohort, row["participant_id"])


def test_a_copy_without_a_site_is_warned_of_and_its_owner_not_named(model, others, tmp_path):
    thickness = others.thickness.copy()
    thickness.iloc[0] = thickness.iloc[7] + 0.002
    cohort = others.with_parts(thickness, others.participants.drop(columns="site", errors="ignore"))
    text, _ = page_of(model, cohort, tmp_path)
    assert "is a copy" in text and "names no site" in text
    assert cohort.participants["participant_id"].iloc[7] not in text


def test_the_record_names_nobody_else(others, tmp_path):
    ids, files = ["sub-own", "sub-other", "sub-third"], []
    for at, name in enumerate(ids):
        table = others.thickness.iloc[[at]].assign(participant_id=name, session="1")
        table.to_csv(scan := tmp_path / f"{name}.csv", index=False)
        (visits := tmp_path / f"{name}_sessions.csv").write_text(
            f"participant_id,session,age\n{name},1,50\n"
        )
        files += [str(scan), "--sessions", str(visits), "--label", f"{scan}:site=B"]
    flags = ["--where", "participant_id=sub-own,sub-other", "--participant", "sub-own"]
    assert main(["report", "reference", *files, *flags, "--out", str(tmp_path / "p.html")]) == 0
    for file in (tmp_path / "p.html", *tmp_path.glob("p_files/*.[cs][sv][vg]")):
        assert not any(name in file.read_text("utf-8") for name in ids[1:]), file.name
