"""Inputs that look sound cell by cell, and would give a wrong brain age if taken as they are."""

import io
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import (
    IDS,
    SPELLINGS,
    as_cat12,
    as_freesurfer,
    assert_thickness,
    catrois_xml,
    load,
    notices,
    thickness,
    write,
    write_stats,
)

from neurovnn.exceptions import InputError

TABLE = thickness()


@pytest.mark.parametrize(
    ("name", "content", "measure"),
    [
        ("lh.csv", as_freesurfer(TABLE, "lh", "aparc.pial_lgi"), "gyrification"),
        ("ROI_aparc_DK40_fractaldimension_final.csv", as_cat12(TABLE), "fractal dimension"),
        ("gyrification_DK40.csv", as_cat12(TABLE), "gyrification"),
        ("t.csv", "Local gyrification index\n" + TABLE.to_csv(), "gyrification"),
    ],
    ids=range(4),
)
def test_measures_in_the_range_of_thickness(tmp_path, name, content, measure):
    with pytest.raises(InputError, match=f"holds {measure}, not cortical thickness"):
        load(write(tmp_path / name, content))


def test_gyrification_in_stats_files_and_thickness_from_a_gyrification_study(tmp_path):
    write_stats(tmp_path, TABLE[:1], "aparc_lgi")
    with pytest.raises(InputError, match="holds gyrification"):
        load(*tmp_path.rglob("*.stats"))
    assert_thickness(load(write(tmp_path / "lgi_study_thickness.csv", TABLE)), TABLE)


def test_values_pasted_twice_are_told(tmp_path):
    table = TABLE.rename({"sub-2": "sub-1_run-2"})
    table.iloc[1] = table.iloc[2] = table.iloc[0]
    table.iloc[3, 34:] = table.iloc[3, :34].to_numpy()
    told = notices(load(write(tmp_path / "t.csv", table)))
    assert "same thickness: sub-1 and sub-10." in told
    assert "identical in sub-11." in told
    assert notices(load(write(tmp_path / "t.csv", TABLE))) == ""


def test_the_unit_of_age_beside_a_thickness_table_or_under_a_header(tmp_path):
    data = write(tmp_path / "t.csv", TABLE)
    months = write(tmp_path / "p.csv", "id,age\n,(months)\nsub-1,60\n,70\nsub-2,90")
    cohort = load(data, participants=months)
    assert list(cohort.participants["age"][:2]) == [5, 7.5]
    assert "no id on line 4;" in notices(cohort)
    write(tmp_path / "t.json", '{"age": {"Units": "months"}}')
    assert set(load(write(data, TABLE.assign(age=60))).participants["age"]) == {5}


def test_a_short_row_of_covariates_is_told(tmp_path):
    people = write(tmp_path / "p.csv", "id,age,iq\nsub-1,50,100\nsub-2,110")
    cohort = load(write(tmp_path / "t.csv", TABLE), participants=people)
    assert "fewer cells than columns on line 3." in notices(cohort)


def test_an_entity_from_an_outside_file_is_refused(tmp_path):
    write(tmp_path / "own.dtd", '<!ENTITY digit "9">')
    xml = catrois_xml(as_cat12(TABLE).iloc[0]).replace("<S>", '<!DOCTYPE S SYSTEM "own.dtd"><S>')
    with pytest.raises(InputError, match="never expanded"):
        load(
            write(tmp_path / "catROIs_a.xml", xml.replace("]</thickness>", "&digit;]</thickness>"))
        )


def test_entities_in_a_workbook_are_refused(tmp_path):
    TABLE.to_excel(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as new:
        for name in old.namelist():
            part = old.read(name)
            if "sheet1" in name:
                part = b'<!DOCTYPE worksheet [<!ENTITY a "2.9">]>' + part.replace(b"2.637", b"&a;")
            new.writestr(name, part)
    with pytest.raises(InputError, match="declares XML entities"):
        load(tmp_path / "t.xlsx")


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(
    spelling=st.sampled_from(SPELLINGS),
    between=st.sampled_from([";", " ", ";\n   "]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    marks=st.sampled_from([",.", ";,", "\t.", "\t,"]),
    id_name=st.sampled_from(["participant_id", "Subject ID", ""]),
    id_form=st.sampled_from(["{}", " {} ", "{}_T1w", "D:\\bids\\{0}\\anat\\{0}_T1w.nii.gz"]),
    age_name=st.sampled_from(["age", "Age (years)", "Age_in_Yrs", "AGE_AT_SCAN", "age_months"]),
    sex_name=st.sampled_from(["sex", "Gender", "SEX (M=male, F=female)"]),
    ages=st.lists(st.integers(60, 1100), min_size=4, max_size=4),
    order=st.permutations(range(4)),
)
def test_catrois_files_and_a_participants_table_vary_and_still_join(
    spelling, between, encoding, marks, id_name, id_form, age_name, sex_name, ages, order
):
    expected = thickness("schaefer100", [f"{name}_T1w" for name in IDS])
    years, sexes = np.array(ages) / 12, ["M", "female", "f", "Male"]
    table = expected.iloc[:, :0].set_axis([id_form.format(name) for name in IDS])
    table[age_name], table[sex_name] = (ages if "months" in age_name else years), sexes
    text = table.iloc[order].to_csv(sep=marks[0], decimal=marks[1], index_label=id_name)
    with tempfile.TemporaryDirectory() as scratch:
        files = [
            write(Path(scratch, f"catROIs_{scan}.xml"), catrois_xml(row, separator=between))
            for scan, row in as_cat12(expected, spelling).iterrows()
        ]
        cohort = load(*files, participants=write(Path(scratch, "p.txt"), text.encode(encoding)))
    assert_thickness(cohort, expected)
    np.testing.assert_allclose(cohort.participants["age"], years)
    assert list(cohort.participants["sex"]) == ["male", "female", "female", "male"]
