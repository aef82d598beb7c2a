import hashlib
import json
import re
import shlex
import shutil
import warnings
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lxml import html
from matplotlib.figure import Figure
from matplotlib.image import imread
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.atlas import region_words
from neurovnn.cli import main
from neurovnn.report._blocks import Chart, Section, Table

SCRIPT = "</script><script>window.injected=1</script>"
IMAGE = '<img src=x onerror="window.injected=1">'

new_sites = pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning")
small_group = pytest.mark.filterwarnings(
    "ignore:The group 'patient' has only:neurovnn.ComparisonWarning"
)


def text_of(path):
    page = html.parse(path).getroot()
    for element in page.xpath("//script | //style"):
        element.drop_tree()
    return " ".join(page.text_content().split())


def table_of(path, name):
    return pd.read_csv(path.with_name(f"{path.stem}_files") / f"{name}.csv")


@pytest.fixture(scope="module")
def awkward():
    cohort = nv.simulate_cohort(45, random_state=1, patient_share=0.4, n_sessions=2)
    names = {cohort.thickness.index[0]: "=1+1", cohort.thickness.index[2]: IMAGE}
    thickness, people = cohort.thickness.rename(names), cohort.participants.rename(names)
    thickness.loc[IMAGE] = np.nan
    people["group"] = people["group"].replace("patient", SCRIPT)
    people["site"] = people["site"].replace({"site1": "=1+1", "site2": r"$\bad^$"})
    with pytest.warns(nv.DataWarning, match="Excluded 1 of 90"):
        cohort = nv.Cohort(thickness, people.assign(mmse=np.random.default_rng(0).normal(size=90)))
    cohort.unscanned = ["sub-absent"]
    return cohort


@pytest.fixture(scope="module")
def page(trained, awkward, tmp_path_factory):
    figure = Figure()
    figure.subplots().loglog([1, 100], [1, 100])
    blocks = ["<b>text</b>", Table("extra", "A table.", pd.DataFrame({"r": [0.987]}))]
    extra = Section("Transfer", [*blocks, Chart("extra", "A chart.", figure)])
    path = tmp_path_factory.mktemp("report") / "my report #1.html"
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        nv.write_report(trained, awkward, path, scores="mmse", _sections=[extra])
    return path


@pytest.fixture(scope="module")
def ridge(simulate):
    return nv.BrainAgeModel(Ridge(3)).fit(simulate(100, 0))


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_the_page_and_its_files_hold_the_statistics(page, trained, awkward):
    result, text = nv.compare_groups(trained, awkward, scores="mmse"), text_of(page)
    for name in (
        "markers",
        "by_region",
        "by_system",
        "yearly_change",
        "retest",
        "score_associations",
    ):
        expected = getattr(result, name).select_dtypes("number").astype(float)
        np.testing.assert_allclose(table_of(page, name)[expected.columns], expected)
    summary = " ".join(html.parse(page).find(".//section").text_content().split()).replace("−", "-")
    for row in result.markers.itertuples():
        assert f"{row.d:.2f} ({row.d_lower:.2f} to {row.d_upper:.2f})" in summary
        assert f"{row.auc:.2f} ({row.auc_lower:.2f} to {row.auc_upper:.2f})" in summary
    row = result.markers.iloc[0]
    assert f"({row.d_gain:+.2f}, 95 % CI {row.d_gain_lower:.2f} to" in summary
    assert text.replace("−", "-").count(f"{row.difference:.2f} ({row.difference_lower:.2f}") == 1
    assert "left it out" in summary and trained.info()["training"]["id"] in text
    assert "scoring network" not in text and "17Networks" not in text
    assert f"off by {table_of(page, 'accuracy')['mae'][1]:.1f} years" in summary
    assert "with no scan: 1 participant" in summary and "with no scan: sub-absent" in text
    for phrase in ("monotone variant", "Norms for each region", "cubic spline", "DeLong"):
        assert phrase in text
    assert "Permutation tests" not in text and "matched" not in text
    assert awkward.excluded["reason"][0] in text
    for phrase in ("Research use only", "random effect", "widths=[8, 8]", "Sihag", "0.99"):
        assert phrase in text
    assert "accelerat" not in text.lower()


def test_everything_is_marked_as_simulated(page):
    assert "simulated" in html.parse(page).findtext(".//title")
    folder = page.with_name(f"{page.stem}_files")
    pictures, tables = list(folder.glob("*.svg")), list(folder.glob("*.csv"))
    assert len(pictures) >= 5 and len(tables) >= 10
    assert all(picture.with_suffix(".png").is_file() for picture in pictures)
    assert all("Simulated data" in file.read_text("utf-8") for file in pictures + tables)


def test_older_patients_are_compared_on_the_common_ages(trained, simulate, tmp_path):
    cohort = simulate(300, 2, patient_share=0.5)
    people = cohort.participants
    cohort = cohort.subset((people["group"] == "control") | (people["age"] > 55))
    options = {"n_permutations": 99, "stages": ["control", "patient"]}
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        path = nv.write_report(trained, cohort, tmp_path / "r.html", **options)
    assert len(list(tmp_path.glob("r_files/*.*"))) <= 25
    text = text_of(path).replace("−", "-")
    common, everyone = (table_of(path, f"{each}markers") for each in ("", "all_ages_"))
    assert "on their common ages of 5" in text
    assert f"{common['difference'][0]:.2f} ({common['difference_lower'][0]:.2f} to" in text
    assert common["n_controls"][0] < everyone["n_controls"][0]
    found = table_of(path, "by_region").query("significant and marker == 'atrophy_gap'")
    assert f"Of 100 regions, {len(found)} differ" in text
    assert f"largest in the {region_words(found['region'][found['d'].abs().idxmax()])}" in text
    assert "residuals 99 times" in text and "rank in control < patient" in text


def test_labels_stay_text(page):
    assert all(label in text_of(page) for label in (SCRIPT, IMAGE, "<b>text</b>"))
    scans = table_of(page, "scans")
    assert scans["scan"][0] == "'=1+1" and "'=1+1" in set(scans["site"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs the chromium program")
def test_in_a_browser_with_no_network(page, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    alone = tmp_path / "alone.html"  # away from its folder of files
    shutil.copy(page, alone)
    faults, requests = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        tab = browser.new_context(offline=True, viewport={"width": 420, "height": 500}).new_page()
        tab.set_default_timeout(120_000)
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
        tab.on("request", lambda request: requests.append(request.url))
        tab.goto(alone.as_uri())
        cortex = tab.wait_for_selector("#cortex.drawn")
        cortex.scroll_into_view_if_needed()
        box = cortex.bounding_box()
        tab.mouse.move(box["x"] + 40, box["y"] + 200)
        tab.mouse.down()
        # Start gently: after one jump from rest, the camera ends at an arbitrary angle.
        tab.mouse.move(box["x"] + 41, box["y"] + 200)
        tab.mouse.move(box["x"] + 240, box["y"] + 200)
        tab.mouse.up()
        tab.wait_for_function("document.getElementById('cortex').layout.scene.camera.eye.x > -1.4")
        pixels = imread(BytesIO(tab.screenshot(clip=box | {"width": box["width"] / 2})))
        assert (np.ptp(pixels[..., :3], axis=-1) > 0.05).mean() > 0.05  # a coloured cortex
        tab.select_option("#cortex-side", "right")
        assert tab.evaluate("document.getElementById('cortex').data[0].visible") is False
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("window.injected") is None
        assert tab.locator("#cortex-map").inner_text() == f"{SCRIPT} against control"
        tab.goto(page.as_uri())
        links = tab.evaluate("[...document.querySelectorAll('a.file')].map(link => link.href)")
    files = page.with_name(f"{page.stem}_files").glob("*.[cps]??")
    assert set(links) == {file.as_uri() for file in files}
    assert not faults
    assert all(url.startswith(("file:", "data:", "blob:")) for url in requests)


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_a_region_that_nobody_has_does_not_break_the_rotatable_map(trained, simulate, tmp_path):
    cohort = simulate(60, 1, patient_share=0.5)
    cohort.thickness.iloc[:, 3] = np.nan
    page = html.parse(nv.write_report(trained, cohort, tmp_path / "r.html"))
    data = json.loads(page.findtext(".//script[@id='cortex-data']"), parse_constant=pytest.fail)
    assert [at for at, value in enumerate(data["maps"][0]) if value is None] == [3]
    assert data["regions"][3] == region_words(cohort.atlas.regions[3])


@new_sites
def test_no_groups_and_no_regions(ridge, simulate, tmp_path):
    cohort = simulate(30, 1)
    cohort = nv.Cohort(cohort.thickness, cohort.participants[["age"]])
    path = nv.write_report(ridge, cohort, tmp_path / "r.html")
    text = text_of(path)
    assert "No groups were compared" in text and not list(tmp_path.glob("r_files/*map*"))
    assert "Model trained on simulated data" in text
    assert table_of(path, "accuracy")["mae"][1] == pytest.approx(
        table_of(path, "scans")["gap"].abs().mean()
    )


@pytest.mark.filterwarnings("ignore:Left out of the statistics:neurovnn.DataWarning")
@new_sites
def test_no_ages(trained, simulate, tmp_path):
    cohort = nv.Cohort(simulate(4, 1).thickness.rename(lambda scan: f"{scan}x"))
    path = nv.write_report(trained, cohort, tmp_path / "r.html")
    assert list(table_of(path, "excluded")["reason"]) == ["no age"] * 4
    expected = trained.predict(cohort)["predicted_age"]
    np.testing.assert_allclose(table_of(path, "scans")["predicted_age"], expected)
    assert f"{expected.iloc[0]:.2f}" in text_of(path)


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
@pytest.mark.parametrize("n_foreign", [8, 30])
def test_withheld_scans_are_left_out_with_their_reason(simulate, tmp_path, n_foreign):
    def measured(cohort, pipeline):
        return nv.Cohort(cohort.thickness, cohort.participants.assign(pipeline=pipeline, site="A"))

    model = nv.BrainAgeModel(Ridge(3), n_folds=2).fit(measured(simulate(80, 0), "FreeSurfer"))
    pipelines = np.where(np.arange(30) < n_foreign, "ANTs", "FreeSurfer")
    cohort = measured(simulate(30, 1, patient_share=0.5), pipelines)
    text = text_of(path := nv.write_report(model, cohort, tmp_path / "r.html"))
    assert table_of(path, "excluded")["reason"].str.contains("pipeline").sum() == n_foreign
    assert f"{n_foreign} have their gaps withheld" in text and not re.search(r"\bnan\b", text)
    assert bool(list(tmp_path.glob("r_files/*.svg"))) == (n_foreign < 30)


@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
def test_patients_alone_are_not_taken_for_controls(ridge, simulate, tmp_path):
    path = nv.write_report(ridge, simulate(30, 1, patient_share=1), tmp_path / "r.html")
    assert len(table_of(path, "accuracy")) == 1
    assert "too few controls here" in text_of(path)


@small_group
@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.NoSignalWarning")
def test_an_atlas_without_borders_gets_tables_but_no_maps(small_vnn, tmp_path):
    cohort = nv.simulate_cohort(50, "desikan", 0)
    atlas = nv.Atlas("names only", nv.load_atlas("dkt").regions[2:], None)
    cohort = nv.Cohort(cohort.thickness[atlas.regions], cohort.participants, atlas)
    model = nv.BrainAgeModel(small_vnn, n_folds=2).fit(cohort, "control")
    path = nv.write_report(model, cohort, tmp_path / "r.html")
    assert "No maps" in text_of(path) and len(table_of(path, "regions")) == 60


@small_group
@pytest.mark.filterwarnings("ignore::neurovnn.CoverageWarning")
@new_sites
def test_replacing_a_report_leaves_no_stale_table(ridge, tmp_path):
    cohort, path = nv.simulate_cohort(40, random_state=1), tmp_path / "r.html"
    nv.write_report(ridge, cohort, path)
    contrasts, notes = tmp_path / "r_files/markers.csv", tmp_path / "r_files/notes.csv"
    notes.write_text("mine")
    with pytest.raises(nv.InputError, match="exists"):
        nv.write_report(ridge, cohort, path)
    assert contrasts.is_file()
    cohort.participants["site"] = cohort.participants["group"]
    with pytest.warns(nv.ComparisonWarning, match="shares no site"):
        nv.write_report(ridge, cohort, path, overwrite=True)
    assert "shares no site" in text_of(path)
    assert notes.is_file() and not contrasts.exists()


@pytest.fixture(scope="module")
def command(trained, simulate, tmp_path_factory):
    folder, cohort = tmp_path_factory.mktemp("inputs"), simulate(300, 0)
    trained.save(folder / "model.safetensors", folds=True)
    (folder / "model.folds.csv").rename(folder / "moved.csv")
    cohort.participants.join(cohort.thickness)[:20].to_csv(folder / "data.csv", index=False)
    files = [folder / "model.safetensors", folder / "data.csv", "--folds", folder / "moved.csv"]
    return ["report", *map(str, files)]


def test_one_persons_page_names_nobody_else(command, trained, tmp_path, capsys):
    path = tmp_path / "one.html"
    assert main([*command, "--participant", "sim0007", "--out", str(path)]) == 0
    assert "simulated" in capsys.readouterr().out
    expected = trained.out_of_fold_.loc["sub-sim0007"]
    assert f"predicted age {expected['predicted_age']:.1f} years" in text_of(path)
    assert "not calibrated" not in text_of(path)
    gaps = table_of(path, "regional_gaps")[trained.atlas.regions]
    assert gaps.mean(axis=1)[0] == pytest.approx(expected["corrected_gap"], abs=1e-3)
    for file in (path, *tmp_path.glob("one_files/*.csv")):
        assert "sub-sim" not in file.read_text("utf-8").replace("sub-sim0007", "")
    shown = re.search(r"atrophy gap is \S+ years \(centile [<>]? ?(\d+)\)", text_of(path))
    assert int(shown[1]) == pytest.approx(table_of(path, "scans")["atrophy_centile"][0], abs=1)
    assert table_of(path, "scans")["fold"][0] == expected["fold"]

    inputs = table_of(path, "inputs").set_index("input")["sha256"]
    assert inputs[command[2]] == hashlib.sha256(Path(command[2]).read_bytes()).hexdigest()
    first, recorded = text_of(path), shlex.split(html.parse(path).findtext(".//pre"))
    shutil.rmtree(tmp_path / "one_files")
    path.unlink()
    assert main(recorded[1:]) == 0 and text_of(path) == first


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_an_odd_scan_has_warnings_and_its_negative_values_show(trained, simulate, tmp_path):
    cohort = simulate(2, 9)
    thickness, region = cohort.thickness + 0.6, cohort.atlas.regions[7]
    thickness[region] += 1
    thickness.iloc[0, 0] = np.nan
    person = nv.Cohort(thickness, cohort.participants.assign(age=[80, 97]))
    name = person.participants["participant_id"].iloc[0]
    path = nv.write_report(trained, person, tmp_path / "r.html", participant=name)
    text, page = text_of(path), html.parse(path)
    for phrase in ("not marked as trusted", "lacks 1 region", "Read the", "SDs thicker"):
        assert phrase in text
    assert person.thickness.index[1] not in text
    assert page.findtext(".//figure[@id='deviations-table']//td") == region_words(region)
    assert table_of(path, "regional_atrophy")[region][0] < 0
    assert "may be faulty" in page.find(".//header").text_content()


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_a_lone_person_is_led_to_a_page_that_opens_with_its_doubt(tmp_path, capsys):
    cohort = nv.simulate_cohort(20, "desikan", random_state=0)
    cohort.thickness[:1].to_csv(tmp_path / "one.csv", index_label="participant_id")
    words = ["report", "reference", str(tmp_path / "one.csv"), "--age", "50", "--out"]
    assert main([*words, str(tmp_path / "cohort.html")]) == 0
    advice = re.search(r"add (--participant .*)\.", capsys.readouterr().out)[1]
    assert main([*words, str(tmp_path / "own.html"), *shlex.split(advice)]) == 0
    assert "not calibrated" in html.parse(tmp_path / "own.html").find(".//header").text_content()


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
@pytest.mark.parametrize("cause", ["is from neurovnn 0.1", "was fitted with atrophy=False"])
def test_a_model_without_the_atrophy_network(simulate, tmp_path, cause):
    if "0.1" in cause:
        model = nv.load_model(next(Path(__file__).parents[1].glob("format1/**/vnn.safetensors")))
    else:
        model = nv.BrainAgeModel(Ridge(3), atrophy=False, n_folds=2).fit(simulate(60, 0))
    cohort = simulate(50, 1, model.atlas, patient_share=0.5)
    for name, options in {"all": {}, "one": {"participant": "sim0001"}}.items():
        text = text_of(nv.write_report(model, cohort, tmp_path / f"{name}.html", **options))
        assert cause in text and "monotone" not in text and "nan" not in text.lower().split()
        assert not list(tmp_path.glob(f"{name}_files/atrophy*"))
    assert (tmp_path / "one_files/centiles.svg").is_file() == ("0.1" not in cause)


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("r.html", ["--participant", "nobody"], "No participant has the id"),
        ("r.html", ["--controls", "well"], "No scan is in the group"),
        ("r.html", ["--score", "mmse"], "not a column"),
        ("r.pdf", [], "must end in .html"),
    ],
)
def test_bad_input_leaves_nothing(command, tmp_path, capsys, name, flags, message):
    assert main([*command, *flags, "--out", str(tmp_path / name)]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("keys", [["participant_id"], ["participant_id", "session"]])
@small_group
def test_an_index_named_as_a_column_changes_nothing(ridge, tmp_path, keys):
    cohort = nv.simulate_cohort(30, random_state=1, n_sessions=len(keys))
    people = cohort.participants.set_index(keys)
    indexed = nv.Cohort(cohort.thickness.set_axis(people.index), people)
    result = nv.compare_groups(ridge, indexed)
    pd.testing.assert_index_equal(result.scans.index, people.index)
    pd.testing.assert_frame_equal(result.contrasts, nv.compare_groups(ridge, cohort).contrasts)
    path = nv.write_report(ridge, indexed, tmp_path / "r.html")
    np.testing.assert_allclose(table_of(path, "markers")["p"], result.markers["p"])


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_the_references_page_describes_the_intervals_that_it_gives(simulate, tmp_path):
    cohort = simulate(12, 0, "desikan", n_sites=1)
    patients = cohort.with_parts(participants=cohort.participants.assign(group="patient"))
    text = text_of(nv.write_report(nv.load_model("reference"), patients, tmp_path / "r.html"))
    assert "would lie between centiles 5 and 95" in text and "each site's scans in one fold" in text
    assert "conformal" not in text and "hold the true age" not in text
