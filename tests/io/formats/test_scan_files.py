"""CAT12's and FreeSurfer's files of one scan each."""

import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import (
    SPELLINGS,
    as_cat12,
    assert_thickness,
    catrois_xml,
    load,
    notices,
    people,
    reasons,
    thickness,
    write,
    write_catrois,
    write_stats,
)
from scipy.io import savemat

from neurovnn.exceptions import CAT12VersionWarning, InputError
from neurovnn.io import load_cohort

SCANS = ["sub-1_T1w", "sub-2_T1w", "sub-3_T1w"]
TABLE = thickness(ids=SCANS)
ROW = as_cat12(TABLE).iloc[1]
XML = catrois_xml(ROW)


def write_mat(path, row):
    path.parent.mkdir(exist_ok=True)
    atlas = {
        "names": np.array(row.index, dtype=object)[:, None],
        "data": {"thickness": row.to_numpy()[:, None]},
    }
    savemat(path, {"S": {"atlas": atlas}})


def write_report(folder, scan, mark=2.0, software="<version_cat>12.9</version_cat>"):
    write(
        folder / "report" / f"cat_{scan}.xml",
        f"<S><subjectratings><vol_TIV>2.2</vol_TIV></subjectratings><software>{software}</software>"
        f"<qualityratings><SIQR>5</SIQR><IQR>{mark}</IQR></qualityratings>"
        "<subjectmeasures><vol_TIV>1450.5</vol_TIV></subjectmeasures></S>",
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("atlas", ["schaefer100", "schaefer200", "schaefer400"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_xml_mat_and_csv_give_identical_cohorts(tmp_path, atlas, spelling):
    table = thickness(atlas, SCANS)
    export = as_cat12(table, spelling)
    write_catrois(tmp_path / "xml", table, spelling)
    write(tmp_path / "csv" / "ROI_Schaefer2018_thickness.csv", export, na_rep="NaN")
    for scan, row in export.iterrows():
        write_mat(tmp_path / "mat" / f"catROIs_{scan}.mat", row)
    ages = write(tmp_path / "p.csv", people(["sub-3", "sub-1", "sub-10", "sub-2"]).drop("sub-10"))
    cohorts = [load_cohort(tmp_path / kind, participants=ages) for kind in ("xml", "mat", "csv")]
    for cohort in cohorts:
        assert cohort.atlas.name == atlas
        assert_thickness(cohort, table)
        assert list(cohort.participants["age"]) == [61, 33, 25.5]
        stated = ["pipeline", "thickness_source", "pipeline_version"]
        pd.testing.assert_frame_equal(
            cohort.participants.drop(columns=stated, errors="ignore"),
            cohorts[0].participants.drop(columns=stated),
        )


def test_mat_version_7_3(tmp_path):
    path = tmp_path / "catROIs_sub-2_T1w.mat"
    with h5py.File(path, "w", userblock_size=512) as file:

        def store(name, data, kind):
            dataset = file.create_dataset(name, data=data)
            dataset.attrs["MATLAB_class"] = np.bytes_(kind)
            return dataset.ref

        letters = [np.array([[ord(letter)] for letter in name], "uint16") for name in ROW.index]
        cells = [store(f"#refs#/{at}", name, "char") for at, name in enumerate(letters)]
        store("S/aparc_DK40/names", np.array([cells], dtype=h5py.ref_dtype), "cell")
        store("S/aparc_DK40/data/thickness", ROW.to_numpy()[None], "double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_thickness(load(path), TABLE.iloc[[1]])


@pytest.mark.parametrize(
    "content",
    [
        catrois_xml(ROW, separator=" "),
        catrois_xml(ROW, measure="mean_thickness"),
        XML.replace("<data>", "<data><std_thickness>[1]</std_thickness>"),
        XML.replace("utf-8", "utf-16").encode("utf-16"),
        "<S><ROI><DK40><tr><td>ROIid</td><td>ROIname</td><td>mean_thickness</td></tr>"
        + "".join(f"<tr><td>1</td><td>{k}</td><td>{v}</td></tr>" for k, v in ROW.items())
        + "</DK40></ROI></S>",
    ],
    ids=range(5),
)
def test_xml_of_each_revision(tmp_path, content):
    assert_thickness(load(write(tmp_path / "catROIs_sub-2_T1w.xml", content)), TABLE.iloc[[1]])


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (XML[:900], "truncated"),
        ("", "is empty"),
        (catrois_xml(ROW * np.nan), "68 of 68"),
        (catrois_xml(ROW.iloc[::2]), "only the left hemisphere"),
        (catrois_xml(ROW.iloc[:-1]), "lack rh_transversetemporal"),
        (catrois_xml(ROW, measure="gyrification"), "holds gyrification"),
        (catrois_xml(as_cat12(thickness("destrieux")).iloc[0]), "no desikan thickness"),
        (XML.replace("[2.21;", "["), "70 names but 69 values"),
        ('<!DOCTYPE S [<!ENTITY e "2.21">]>' + XML[39:].replace("2.21", "&e;"), "never expanded"),
        ("<S>" * 300 + "</S>" * 300, "limit of 256 levels"),
    ],
    ids=range(10),
)
def test_one_bad_file_excludes_its_scan_only(tmp_path, content, reason):
    write(write_catrois(tmp_path, TABLE)[1], content)
    cohort = load(tmp_path, atlas="desikan")
    assert_thickness(cohort, TABLE.drop("sub-2_T1w"))
    assert reason in reasons(cohort)["sub-2_T1w"]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(share=st.floats(0, 0.99), suffix=st.sampled_from([".xml", ".mat"]))
def test_a_file_cut_anywhere_is_excluded(share, suffix):
    with tempfile.TemporaryDirectory() as scratch:
        write_catrois(Path(scratch), TABLE.iloc[:1])
        path = write(Path(scratch) / f"catROIs_cut{suffix}", XML)
        if suffix == ".mat":
            write_mat(path, ROW)
        write(path, path.read_bytes()[: int(share * path.stat().st_size)])
        cohort = load(scratch)
    assert_thickness(cohort, TABLE.iloc[:1])
    assert list(reasons(cohort)) == ["cut"]


def test_volume_files_are_never_thickness(tmp_path):
    volume = write(tmp_path / "label" / "catROI_sub-9_T1w.xml", catrois_xml(ROW, measure="Vgm"))
    renamed = write(tmp_path / "renamed.xml", volume.read_text())
    for path in (volume, tmp_path, renamed):
        with pytest.raises(InputError, match="holds volume"):
            load(path)
    write_catrois(tmp_path, TABLE)
    assert reasons(load(tmp_path)) == {"sub-9_T1w": "CAT12 wrote no catROIs file for it"}


def test_several_atlases_need_a_choice(tmp_path):
    fine = thickness("schaefer100", ["x"])
    write(tmp_path / "catROIs_x.xml", catrois_xml(ROW, as_cat12(fine).iloc[0]))
    with pytest.raises(InputError, match="several atlases: desikan, schaefer100"):
        load(tmp_path)
    assert_thickness(load(tmp_path, atlas="schaefer100"), fine)


def test_images_of_one_name_are_told_apart_by_folder(tmp_path):
    for person, scan in zip(["P1", "P2", "P3"], SCANS, strict=True):
        write_catrois(tmp_path / person, TABLE.loc[[scan]].set_axis(["T1"]))
        write_report(tmp_path / person, "T1", mark=int(person[1]))
    cohort = load(tmp_path)
    assert_thickness(cohort, TABLE.set_axis(["P1", "P2", "P3"]))
    assert list(cohort.participants["image_quality"]) == [95, 85, 75]


def test_reports_and_the_quality_cut_off(tmp_path):
    write_catrois(tmp_path, TABLE)
    with pytest.raises(InputError, match="needs CAT12's cat_"):
        load(tmp_path, min_quality=70)
    write_report(tmp_path, SCANS[0], mark=2.5)
    write_report(tmp_path, SCANS[1], mark=3.6)
    write(tmp_path / "report" / f"cat_{SCANS[2]}.xml", "<S>")
    export = write(tmp_path / "ROI_thickness.csv", as_cat12(TABLE))
    for paths in ([tmp_path], [export, tmp_path / "report"]):
        cohort = load(*paths, min_quality=80)
        facts = cohort.participants[["image_quality", "tiv", "cat12_version"]]
        assert facts.to_numpy().tolist() == [[80, 1450.5, "12.9"]]
        assert reasons(cohort)[SCANS[1]] == "image quality 69.0 % is below 80 %"
        assert "no image quality" in reasons(cohort)[SCANS[2]]
        assert "report is damaged" in notices(cohort)
    with pytest.raises(InputError, match=r"in per cent.*would be 75"):
        load(tmp_path, min_quality=3)


def test_definitions_of_thickness_are_sites(tmp_path):
    write_catrois(tmp_path, TABLE)
    write_report(tmp_path, SCANS[0], software="<version_cat>12.7</version_cat>")
    write_report(tmp_path, SCANS[1], software="<version_cat>12.9</version_cat>")
    assert not notices(load(tmp_path))
    write_report(tmp_path, SCANS[1], software="<version_cat>26.0.rc3</version_cat>")
    with pytest.warns(CAT12VersionWarning, match=r"thick_measure 0 \(1 scan, as sub-2_T1w\)"):
        load_cohort(tmp_path)
    write_catrois(tmp_path / "more", thickness(ids=["old"]), revision=1233)
    assert "thick_measure 0 (2 scans" in notices(load(tmp_path))


def test_folders_nested_past_the_limit_and_loops(tmp_path):
    write_catrois(tmp_path, TABLE)
    (tmp_path / "label" / "loop").symlink_to(tmp_path)
    assert_thickness(load(tmp_path), TABLE)
    tmp_path.joinpath(*"d" * 33).mkdir(parents=True)
    with pytest.raises(InputError, match="limit of 32 folders"):
        load(tmp_path)


def test_freesurfer_subjects(tmp_path):
    table, dkt = thickness(ids=list("abcd")), thickness("dkt", list("abcd"), seed=1)
    table.loc["a", "lh_entorhinal"] = np.nan
    write_stats(tmp_path, table)
    write_stats(tmp_path, table + 1, "aparc.pial")
    write_stats(tmp_path, dkt, "aparc.DKTatlas40")
    write_stats(tmp_path, thickness(ids=["fsaverage"]))
    (tmp_path / "b" / "stats" / "rh.aparc.stats").unlink()
    cut = tmp_path / "c" / "stats" / "lh.aparc.stats"
    write(cut, cut.read_text()[:-8])
    cohort = load(tmp_path, atlas="desikan")
    assert_thickness(cohort, table.loc[["a", "d"]])
    assert reasons(cohort)["b"] == "only the left hemisphere was found"
    assert "truncated or damaged at the row for insula" in reasons(cohort)["c"]
    assert list(cohort.participants["eTIV"]) == [1500000.5] * 2
    assert_thickness(load(tmp_path, atlas="dkt"), dkt)


def test_freesurfers_longitudinal_stream_counts_each_visit_once(tmp_path):
    write_stats(tmp_path, thickness(ids=["P", "t1", "t1.long.P", "t2.long.P"]))
    cohort = load(tmp_path)
    assert cohort.participants["participant_id"].to_dict() == {"t1.long.P": "P", "t2.long.P": "P"}
    assert set(reasons(cohort)) == {"P", "t1"}


@pytest.mark.parametrize("place", ["<extopts>{}</extopts>", "<vbm><extopts>{}</extopts></vbm>"])
def test_the_definition_of_thickness_is_read_where_stated(tmp_path, place):
    write_catrois(tmp_path, TABLE)
    for scan, stated in zip(SCANS, ["1", "0", ""], strict=True):
        setting = place.format(f"<thick_measure>{stated}</thick_measure>")
        write(tmp_path / "report" / f"cat_{scan}.xml", f"<S><parameter>{setting}</parameter></S>")
    np.testing.assert_array_equal(load(tmp_path).participants["thick_measure"], [1, 0, np.nan])
