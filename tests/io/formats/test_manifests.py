import shutil

import numpy as np
import pandas as pd
import pytest
from input_files import (
    IDS,
    assert_thickness,
    load,
    notices,
    people,
    reasons,
    thickness,
    write,
    write_catrois,
)

from neurovnn.atlas import load_atlas
from neurovnn.cli import main
from neurovnn.cli._data import DataOptions
from neurovnn.cohort._simulate import simulate_cohort
from neurovnn.exceptions import CAT12VersionWarning, InputError
from neurovnn.io import load_cohort
from neurovnn.io.formats._cat12_writer import write_cat12_dataset
from neurovnn.io.formats._manifest import bundled_manifest, bundled_names

OTHERS = list("abcd")
TUTORIAL = ["camcan", "dlbs", "ixi-cat12", "enki"]
FILES = 'files = [{path = "t.csv"}, {path = "p.csv", role = "participants"}]\n'
DOWNLOAD = f'url = "http://127.0.0.1/t.csv", sha256 = "{"0" * 64}"'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NEUROVNN_DATA", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


def lab(folder, keys="", ids=IDS, atlas="desikan", **columns):
    write(folder / "t.csv", thickness(atlas, ids))
    write(folder / "p.csv", people(ids).assign(**columns))
    return write(folder / "lab.toml", FILES + keys)


def test_the_bundled_manifests_are_complete():
    assert set(bundled_names()) == {"ixi", "fcon1000", "abide", "aomic", "qtim", *TUTORIAL}
    for name in bundled_names():
        manifest = bundled_manifest(name)
        assert all([manifest.title, manifest.pipeline, manifest.citation, manifest.terms])
        assert len(manifest.downloads) == (0 if name in TUTORIAL else len(manifest.files))
        assert load_atlas(manifest.atlas).name == manifest.atlas


def test_the_tutorials_cohorts_add_up_to_its_total():
    table = pd.DataFrame([dict(bundled_manifest(name).expected) for name in TUTORIAL])
    assert list(table[["scans", "male", "female"]].sum()) == [2147, 874, 1272]
    assert np.average(table["age_mean"], weights=table["scans"]) == pytest.approx(50.68, abs=0.01)


@pytest.mark.parametrize(
    ("name", "atlas", "files", "table", "groups"),
    [
        ("ixi", None, "*thickness.csv", "IXI_age_gender.csv", {"control": 576}),
        ("fcon1000", None, "*.csv", None, {"control": 1053, "adhd": 25}),
        ("abide", None, "?h.aparc_table_thickness.tsv", "participants.tsv", None),
        ("abide", "destrieux", "?h.aparc.a2009s*", "participants.tsv", None),
        ("aomic", None, "*-aparc_*", "participants.tsv", {"control": 226}),
        ("aomic", "destrieux", "*a2009s*", "participants.tsv", {"control": 226}),
    ],
)
def test_a_public_cohort_equals_its_files(real_data, cache, name, atlas, files, table, groups):
    folder = real_data / name
    (cache / name).mkdir(parents=True)
    for file in bundled_manifest(name).files:
        shutil.copyfile(folder / file.path, cache / name / file.path)
    direct = load(*sorted(folder.glob(files)), participants=table and folder / table)
    cohort = load(name, atlas=atlas)
    assert_thickness(cohort, direct.thickness)
    assert reasons(cohort) == reasons(direct)
    found, expected = cohort.participants, direct.participants
    if name in ("ixi", "fcon1000"):
        expected["sex"] = expected["sex"].map({"1": "male", "2": "female", "0": "female"})
        head_size = found.groupby("sex")["eTIV"].mean()
        assert head_size["male"] > 1.1 * head_size["female"]
    pd.testing.assert_frame_equal(found[expected.columns], expected)
    assert groups is None or found["group"].value_counts().to_dict() == groups
    assert set(found["site"][found["group"] == "adhd"]) <= {"NewYork_a_ADHD"}
    assert_thickness(load(f"{name}={folder}", atlas=atlas), direct.thickness)


def test_columns_codes_and_labels(tmp_path):
    keys = """
        columns = {age = "later", group = "code"}
        codes.group = {1 = "patient", 2 = "control", 9 = ""}
        codes.sex = {male = "O"}
        defaults = {site = "unused", group = "unused"}
    """
    path = lab(tmp_path / "a", keys, later=[1, 2, 3, 4], code=[1.0, 2.0, 9, None], dx=[2, 1, 2, 1])
    found = load(path).participants.fillna("")
    assert list(found["age"]) == [1, 2, 3, 4]
    assert list(found["group"]) == ["patient", "control", "", ""]
    assert list(found["sex"]) == ["female", "other", "other", "female"]
    assert list(found["site"]) == list(people()["site"])
    # The codes describe the manifest's column, not one that the user names instead.
    assert list(load(path, columns={"group": "dx"}).participants["group"]) == list("2121")
    assert load(path, columns={"group": "code"}).participants["group"].iloc[0] == "patient"


def test_groups_by_site(tmp_path):
    path = lab(tmp_path, 'defaults.group = "control"\ngroup_by_site.oslo = "patient"')
    assert list(load(path).participants["group"]) == ["control", "patient"] * 2


@pytest.mark.filterwarnings(
    "ignore:.* is not the cohort that its manifest:neurovnn.exceptions.DataWarning"
)
def test_a_bring_your_own_cohort(tmp_path, cache, capsys):
    simulated = [simulate_cohort(6, atlas=f"schaefer{n}", random_state=0) for n in (100, 400)]
    folder = write_cat12_dataset(simulated, tmp_path / "my=scans")
    with pytest.raises(InputError, match=r"CamCAN data repository.*camcan=FOLDER"):
        load("camcan")
    cohort = load(f"camcan={folder}")
    np.testing.assert_allclose(cohort.thickness, simulated[0].thickness)
    assert "scans is 6, not 652" in notices(cohort)
    assert cohort.simulated
    fine = simulated[1].atlas
    assert DataOptions().load(f"camcan={folder}", prefer=fine).atlas == fine
    assert load(f"camcan={folder}", atlas=fine).atlas == fine

    table = (folder / "participants.tsv").rename(tmp_path / "ages.tsv")
    shutil.copytree(folder, cache / "camcan")
    assert main(["table", "camcan"]) == 2
    assert main(["table", "camcan", "--participants", str(table)]) == 0
    assert len(capsys.readouterr().out.splitlines()) == 7


def test_expected_demographics_are_checked(tmp_path):
    keys = "expected = {scans = 4, male = 2, age_max = 61, age_mean = %s}"
    assert notices(load(lab(tmp_path, keys % 41.69))) == ""
    assert notices(load(lab(tmp_path, keys % 50))).endswith(": age_mean is 41.688, not 50.")


def test_an_existing_path_outranks_a_bundled_name(tmp_path):
    write(tmp_path / "ixi" / "t.csv", thickness())
    assert_thickness(load("ixi"), thickness())
    with pytest.raises(InputError, match=r"does not exist. The bundled cohorts are abide"):
        load("ixy")


def test_each_manifest_keeps_its_own_codes_when_pooled(tmp_path):
    keys = 'codes.group = {1 = "%s", 2 = "%s"}'
    first = lab(tmp_path / "a", keys % ("patient", "control"), group=[1, 1, 1, 2])
    second = lab(tmp_path / "b", keys % ("Control", "patient"), OTHERS, group=[1, 2, 2, 2])
    loose = thickness(ids=["x", "y"]).mul([1, 0], axis=0)
    ages = write(tmp_path / "ages.csv", "id,years\nx,70\ny,71")
    plain = write(tmp_path / "t.csv", loose)
    cohort = load(first, second, plain, participants=ages, columns={"age": "years"})
    assert_thickness(cohort, pd.concat([thickness(), thickness(ids=OTHERS), loose[:1]]))
    assert list(cohort.participants["group"] == "patient") == [1, 1, 1, 0, 0, 1, 1, 1, 0]
    assert cohort.participants["group"].nunique() == 2
    assert list(cohort.participants["age"]) == [*people()["age"], *people()["age"], 70]
    assert list(reasons(cohort)) == ["y"]
    assert list(cohort.excluded_participants["age"]) == [71]
    with pytest.raises(InputError, match="no id in common"):
        load(first, second, participants=ages)


def test_pooled_cohorts_may_not_share_a_scan(tmp_path):
    first, second = lab(tmp_path / "a"), lab(tmp_path / "b")
    with pytest.raises(InputError, match=r"both have sub-1.*id_prefix"):
        load(first, second)
    cohort = load(first, lab(tmp_path / "b", 'id_prefix = "B"'))
    expected = [*IDS, "sub-B1", "sub-B2", "sub-B10", "sub-B11"]
    assert list(cohort.thickness.index) == list(cohort.participants["participant_id"]) == expected


def test_cohorts_on_different_atlases(tmp_path):
    first = lab(tmp_path / "a", 'atlas = "desikan"')
    second = lab(tmp_path / "b", 'atlas = "destrieux"', OTHERS, "destrieux")
    with pytest.raises(InputError, match="several atlases"):
        load(first, second)
    for options in (DataOptions(), DataOptions(atlas="destrieux")):
        assert [c.atlas.name for c in options.load_each(first, second)] == ["desikan", "destrieux"]
    with pytest.raises(InputError, match="no thickness on dkt"):
        DataOptions(atlas="dkt").load_each(first, second)


@pytest.mark.filterwarnings(
    "ignore:Different people have the very same:neurovnn.exceptions.DataWarning"
)
def test_cat12_versions_are_compared_across_manifests(tmp_path):
    for name, ids, revision in (("old", IDS, 1450), ("new", OTHERS, 2577)):
        write_catrois(tmp_path / name, thickness(ids=ids), revision=revision)
        write(tmp_path / f"{name}.toml", f'files = [{{path = "{name}"}}]')
    with pytest.warns(CAT12VersionWarning, match=r"thick_measure 0 \(4 scans"):
        load_cohort("old.toml", "new.toml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("files = [", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ('title = "x"', "files: Field required"),
        ("files = []", "no entry in `files` holds thickness"),
        (FILES + 'atlass = "desikan"', "atlass: no such key"),
        (FILES + 'atlas = "aal"', "atlas must be one of"),
        (FILES + 'atlas = "destrieux"', "those of desikan, not of destrieux"),
        (FILES + 'columns.height = "x"', "role is one of"),
        (FILES + 'columns.age = "x"', "No table has the column 'x'"),
        (FILES + 'codes.group.1 = "x"', "no table has such a column"),
        (FILES + 'group_by_site.Olso = "x"', "names Olso, but the sites are München"),
        (FILES + 'columns = {site = "", group = "sex"}\ngroup_by_site.A = "x"', "are unknown"),
        ('files = [{path = "absent.csv"}]', r"cannot find .*absent\.csv"),
        (f'files = [{{path = "t.csv", sha256 = "{"0" * 64}"}}]', "does not have the checksum"),
        ('files = [{path = "t.csv", url = "http://127.0.0.1/t.csv"}]', "needs its sha256"),
        (f'files = [{{path = "t.csv", {DOWNLOAD}}}]', "needs its `terms`"),
        (f'files = [{{path = "t.csv", {DOWNLOAD.replace("http", "file")}}}]', "files.0.url"),
        *(
            (f"files = [{{path = '{path}', {DOWNLOAD}}}]", "needs a relative path")
            for path in ("../t.csv", "/t.csv", "C:t.csv", r"a\..\..\t.csv", "~/t.csv", ".")
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_faulty_manifest_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load(write(lab(tmp_path), text))
    assert "lab.toml" in str(refusal.value)
