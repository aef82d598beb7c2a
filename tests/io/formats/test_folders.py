"""Folders as pipelines leave them: mixed, unfinished, and full of other files."""

import json

import numpy as np
import pytest
from input_files import (
    assert_thickness,
    load,
    notices,
    reasons,
    thickness,
    write,
    write_catrois,
    write_stats,
)
from scipy.io import savemat

from neurovnn.exceptions import InputError

TABLE = thickness(ids=["sub-1", "sub-2"])
REPORT = "<S><qualityratings><IQR>{}</IQR></qualityratings></S>"


def test_two_pipelines_in_one_folder_are_named(tmp_path):
    write_catrois(tmp_path / "one", TABLE.iloc[:1])
    write_stats(tmp_path / "two", TABLE.iloc[1:])
    cohort = load(tmp_path)
    assert list(cohort.participants["pipeline"]) == ["CAT12", "FreeSurfer"]
    assert "CAT12 (1 scan" in notices(cohort) and "FreeSurfer (1 scan" in notices(cohort)


def test_the_case_of_mixed_pipelines(real_data):
    told = notices(load(real_data / "cases/mixed_pipelines/thickness"))
    assert "CAT12 (4 scans" in told and "FreeSurfer" in told


def test_subject_folders_without_stats_are_listed(tmp_path):
    write_stats(tmp_path, TABLE)
    for folder in ("sub-3", "pilot/mri", "fsaverage/surf", "logs"):
        (tmp_path / folder).mkdir(parents=True)
    write(tmp_path / "later" / "P9" / "scripts" / "recon-all.log", "exited with ERRORS")
    cohort = load(tmp_path)
    assert set(reasons(cohort)) == {"sub-3", "pilot", "P9"}
    assert "no stats" in reasons(cohort)["sub-3"] and "sub-3" in notices(cohort)
    assert not reasons(load(tmp_path / "sub-1"))


def test_volume_stats_are_no_failed_scans(tmp_path):
    write_stats(tmp_path, TABLE)
    names = ["hipposubfields.lh.T1.v22", "amygdalar-nuclei.rh.T1.v21", "thalamic-nuclei.lh.v12.T1"]
    for name in [*names, "lh.anything", "aseg"]:
        path = write(tmp_path / f"sub-1/stats/{name}.stats", "# Volumes\n1 1 0 512.3 subiculum\n")
    for given in (tmp_path, sorted(tmp_path.glob("*/stats/*"))):
        cohort = load(given)
        assert_thickness(cohort, TABLE)
        assert not reasons(cohort)
    with pytest.raises(InputError, match="no cortical thickness"):
        load(path)


def test_the_euler_number_and_version_come_from_the_subjects_folder(tmp_path):
    write_stats(tmp_path, TABLE.iloc[:1])
    lines = [
        f"# Measure {name}, {name}, Number of defect holes, {holes}, unitless\n"
        for name, holes in (("lhSurfaceHoles", 11), ("rhSurfaceHoles", 21), ("SurfaceHoles", 32))
    ]
    write(tmp_path / "sub-1/stats/aseg.stats", "".join(lines))
    stamp = "freesurfer-Linux-centos6_x86_64-stable-pub-v6.0.1-f53a55a"
    write(tmp_path / "sub-1/scripts/build-stamp.txt", stamp)
    facts = load(tmp_path).participants.iloc[0]
    assert facts["euler_number"] == np.mean([2 - 2 * 11, 2 - 2 * 21])
    assert facts["pipeline_version"] == "6.0.1"


def test_fastsurfers_own_parcellation_is_read(tmp_path):
    table = thickness("dkt", ["sub-1", "sub-2"])
    write_stats(tmp_path, table, "aparc.DKTatlas.mapped")
    write_stats(tmp_path, table.iloc[:1] + 0.1, "aparc.DKTatlas")
    cohort = load(tmp_path)
    assert_thickness(cohort, table)
    assert set(cohort.participants["pipeline"]) == {"FastSurfer"}


def test_a_report_in_matlabs_format(tmp_path):
    write_catrois(tmp_path, TABLE)
    content = {
        "qualityratings": {"IQR": 2.5},
        "subjectmeasures": {"vol_TIV": 1450.5, "EC_abs": 30.0},
        "software": {"version_cat": "12.8.2", "revision_cat": "2170"},
    }
    (tmp_path / "report").mkdir()
    savemat(tmp_path / "report/cat_sub-1.mat", {"S": content})
    write(tmp_path / "report/cat_sub-2.mat", "cut short")
    cohort = load(tmp_path)
    facts = cohort.participants[["image_quality", "tiv", "euler_number", "cat12_version"]]
    assert facts.loc["sub-1"].tolist() == [80, 1450.5, -30, "12.8.2 r2170"]
    assert "report is damaged" in notices(cohort)


def test_a_longitudinal_visit_finds_its_report_under_another_prefix(tmp_path):
    write_catrois(tmp_path, TABLE.set_axis(["rsub-1", "rsub-2"]))
    write(tmp_path / "report/cat_mrsub-1.xml", REPORT.format(2))
    write(tmp_path / "report/cat_sub-2.xml", REPORT.format(3))
    cohort = load(tmp_path)
    assert list(cohort.participants["image_quality"]) == [85, 75]
    assert not reasons(cohort)


def test_another_scans_report_is_not_borrowed(tmp_path):
    write_catrois(tmp_path, TABLE.set_axis(["ose", "rose"]))
    write(tmp_path / "report/cat_ose.xml", REPORT.format(2))
    assert np.isnan(load(tmp_path).participants.loc["rose", "image_quality"])


def test_real_stats_state_their_version(real_data):
    facts = load(real_data / "samples/freesurfer7", atlas="desikan").participants.iloc[0]
    assert (facts["pipeline"], facts["pipeline_version"]) == ("FreeSurfer", "7.0.0")


LONG = thickness(ids=["t1", "t2", "t1.long.P", "t2.long.P"])


def test_a_longitudinal_scan_has_its_first_passs_euler_number(tmp_path):
    write_stats(tmp_path, LONG)
    for scan, holes in (("t1", 30), ("t2", 300)):
        line = f"# Measure SurfaceHoles, SurfaceHoles, Number of defect holes, {holes}, unitless"
        write(tmp_path / scan / "stats/aseg.stats", line)
    table = write(tmp_path / "all.dat", LONG.assign(SurfaceHoles=[30, 300, 0, 0]))
    for given in (tmp_path, sorted(tmp_path.glob("*.long.*")), table):
        cohort = load(given, min_euler=-100)
        assert list(cohort.thickness.index) == ["t1.long.P"]
        assert reasons(cohort)["t2.long.P"] == "Euler number -298 is below -100"
    with pytest.raises(InputError, match="first pass"):
        load(write(table, LONG[2:].assign(SurfaceHoles=0)), min_euler=-100)


def test_t1preps_log_rates_its_tables(tmp_path):
    for (scan, row), mark in zip(TABLE.iterrows(), [2, 4], strict=True):
        listed = {"lh": [], "rh": []}
        for name, value in row.items():
            listed[name[:2]].append({"name": name[3:], "mean": value})
        write(tmp_path / f"label/ROI.thickness.aparc_DK40_32k.{scan}.json", json.dumps(listed))
        rated = {"IQR": {"value": mark}, "EC_abs": {"value": 40}}
        write(tmp_path / f"report/log_{scan}.json", json.dumps({"qualitymeasures": rated}))
    cohort = load(tmp_path, min_quality=70, min_euler=-100)
    assert cohort.participants[["image_quality", "euler_number"]].to_numpy().tolist() == [[85, -18]]
    assert reasons(cohort) == {"sub-2": "image quality 65.0 % is below 70 %"}


@pytest.mark.parametrize("has_links", [True, False])
def test_links_without_content_are_called_that(tmp_path, has_links):
    def drop(path):
        path.unlink(missing_ok=True)
        if has_links:
            path.symlink_to("../.git/annex/objects/Xx/Yy/MD5E-s1--0/MD5E-s1--0")
        return path if has_links else write(path, "/annex/objects/MD5E-s1--0\n")

    write_stats(tmp_path / "fs", TABLE)
    drop(tmp_path / "fs/sub-2/stats/lh.aparc.stats")
    drop(write_catrois(tmp_path / "cat", TABLE)[1])
    for folder in ("fs", "cat"):
        assert "link without content" in reasons(load(tmp_path / folder))["sub-2"]
    table = drop(write(tmp_path / "tables/thickness.csv", ""))
    for given in (table, table.parent, drop(tmp_path / "catROIs_a.mat"), drop(tmp_path / "m.toml")):
        with pytest.raises(InputError, match="link without content"):
            load(given)
    for participants in (drop(tmp_path / "participants.tsv"), tmp_path):
        with pytest.raises(InputError, match=r"participants\.tsv is a link without content"):
            load(tmp_path / "fs", participants=participants)


def test_an_extension_in_capitals_loses_no_scan(tmp_path):
    write_catrois(tmp_path / "cat", TABLE)
    write(tmp_path / "cat/report/cat_sub-2.xml", REPORT.format(2))
    write_stats(tmp_path / "fs", TABLE)
    for path in [*tmp_path.rglob("*sub-2.xml"), *tmp_path.glob("fs/sub-2/*/*")]:
        path.rename(path.with_suffix(path.suffix.upper()))
    for folder in ("fs", "cat"):
        assert_thickness(cohort := load(tmp_path / folder), TABLE)
    assert cohort.participants.loc["sub-2", "image_quality"] == 85


def test_two_stats_files_joined_into_one_are_not_read_as_the_last(tmp_path):
    write_stats(tmp_path, TABLE)
    first, second = sorted(tmp_path.glob("*/stats/lh.*"))
    write(first, f"{first.read_text()}\n{second.read_text()}")
    assert "two different rows for bankssts" in reasons(load(tmp_path))["sub-1"]
