import shutil

import numpy as np
import pandas as pd
import pytest
from input_files import as_cat12, load, thickness, write, write_stats

from neurovnn.atlas import HEAD_SIZE, STRUCTURES
from neurovnn.cohort import simulate_cohort
from neurovnn.exceptions import InputError
from neurovnn.io.formats import bundled_manifest

TABLE = thickness()
VOLUMES = simulate_cohort(4, "desikan", 0).volumes.set_axis(TABLE.index)
ASEG = VOLUMES.rename(columns=lambda n: n.replace("Thalamus", "Thalamus-Proper"))
ASEG = ASEG.rename_axis("Measure:volume")


def test_aseg_stats_beside_the_thickness(tmp_path):
    write_stats(tmp_path, TABLE)
    for scan, row in ASEG.iloc[:3].iterrows():
        lines = [
            f"# Measure {HEAD_SIZE}, eTIV, Estimated Volume, {row[HEAD_SIZE]}, mm^3",
            "# ColHeaders Index SegId NVoxels Volume_mm3 StructName normMean",
            *(f"  1  4  999  {value}  {name}  35.2" for name, value in row.iloc[:-1].items()),
        ]
        encoding = "utf-16" if scan == ASEG.index[0] else "utf-8"
        write(tmp_path / scan / "stats/aseg.stats", "\n".join(lines).encode(encoding))
    write(tmp_path / "sub-11/stats/aseg.stats", b"\xff\0 damaged")
    for given in (tmp_path, sorted(tmp_path.glob("*/stats/*"))):
        cohort = load(given)
        np.testing.assert_array_equal(cohort.volumes.loc[TABLE.index[:3]], VOLUMES[:3])
        assert cohort.volumes.loc["sub-11", list(STRUCTURES)].isna().all()
        assert not cohort.notices and "Left-Caudate" not in cohort.participants


def test_a_table_among_the_data_or_in_their_folder(tmp_path):
    table = write(tmp_path / "tables/thickness.csv", TABLE)
    aseg = write(tmp_path / "tables/subcortex.txt", ASEG[::-1], sep="\t")
    write_stats(tmp_path / "subjects", TABLE)
    write(tmp_path / "subjects/aseg.csv", ASEG, sep=";", decimal=",")
    for given in ([table, aseg], table.parent, tmp_path / "subjects"):
        cohort = load(given)
        np.testing.assert_array_equal(cohort.volumes.loc[TABLE.index], VOLUMES)
        assert not cohort.notices
    with pytest.raises(InputError, match="holds volumes but no cortical thickness"):
        load(aseg)


def test_faulty_tables_stop_nothing(tmp_path):
    table = write(tmp_path / "thickness.csv", TABLE)
    for faulty, cause in [
        (ASEG.rename(index=lambda name: f"other{name[4:]}x"), "no id in common"),
        (ASEG.div(ASEG[HEAD_SIZE], axis=0), "divided by head size"),
        (ASEG[:0], "no rows"),
        (ASEG.map("{:,.0f}".format), "thousands separators"),
        (ASEG * 0 + 80, "not volumes"),
    ]:
        cohort = load(table, write(tmp_path / "aseg.csv", faulty))
        assert cohort.volumes is None and cause in cohort.volume_fault
        assert len(cohort) == 4 and not cohort.notices


def test_each_visit_has_its_own_volumes_or_none(tmp_path):
    for visit in (1, 2):
        write(tmp_path / f"thickness_ses-{visit}.csv", thickness(seed=visit))
    write(tmp_path / "aseg_ses-2.csv", ASEG)
    cohort = load(tmp_path)
    is_second = cohort.participants["session"] == "ses-2"
    np.testing.assert_array_equal(cohort.volumes[is_second], VOLUMES)
    assert cohort.volumes[~is_second].isna().all(axis=None)
    (tmp_path / "aseg_ses-2.csv").rename(tmp_path / "aseg.csv")
    assert load(tmp_path).volumes is None


def test_cat12s_export_has_a_file_for_each_tissue(tmp_path):
    write(tmp_path / "ROI_aparc_DK40_thickness.csv", as_cat12(TABLE))
    names = ["lThaPro", "lHip", "lPal", "lPut", "lCau", "lLatVen", "l3thVen", "r3thVen"]
    tissues = {
        "Vgm": [4, 3, 0.25, 3, 2.5, 0.5, 0.1, 0.1],
        "Vwm": [2.5, 0.1, 1, 0.5, 0.1, 0.3, 0, 0],
        "Vcsf": [0.3, 0.1, 0, 0, 0, 7, 0.25, 0.5],
    }
    for tissue, row in tissues.items():
        export = pd.DataFrame([row] * 4, TABLE.index, names).rename_axis("names")
        write(tmp_path / f"ROI_neuromorphometrics_{tissue}.csv", export)
        write(tmp_path / f"ROI_aal3_{tissue}.csv", export * 1.5)
    report = "<S><subjectmeasures><vol_TIV>1400</vol_TIV></subjectmeasures></S>"
    write(tmp_path / "report/cat_sub-1.xml", report)
    read = load(tmp_path).volumes.loc["sub-1"].dropna()
    assert read.tolist() == [6500, 2500, 3000, 1250, 3000, 7000, 750, 1.4e6]


def test_a_real_cat12_subject(real_data):
    volumes = load(real_data / "samples/cat12_native", atlas="desikan").volumes.iloc[0]
    expected = {"Left-Hippocampus": 2880, "Left-Thalamus": 6520, "Right-Lateral-Ventricle": 5300}
    assert volumes[list(expected)].to_dict() == pytest.approx(expected, abs=10)
    assert volumes.notna().all()


def test_abide_loads_with_or_without_its_volumes(real_data, tmp_path):
    for file in bundled_manifest("abide").files:
        shutil.copy(real_data / "abide" / file.path, tmp_path)
    cohort = load(f"abide={tmp_path}")
    written = pd.read_csv(tmp_path / "aseg_table.tsv", sep="\t", index_col=0)
    read = cohort.volumes["Left-Putamen"].dropna()
    assert len(read) > 1000
    np.testing.assert_allclose(read, written.loc[read.index, "Left-Putamen"])
    (tmp_path / "aseg_table.tsv").unlink()
    without = load(f"abide={tmp_path}")
    assert without.volumes is None and "neurovnn fetch" in without.volume_fault
    assert without.participants.equals(cohort.participants)
