"""Each kind of input in which a role is easily guessed wrongly."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from input_files import load, notices, reasons, thickness, write, write_catrois, write_stats

from neurovnn.cli import main
from neurovnn.cohort import Cohort, select_controls
from neurovnn.exceptions import InputError

NAN = np.nan
SIX = [f"sub-{number}" for number in range(1, 7)]
AGES = [21.5, 34.0, 45.2, 50.1, 58.9, 63.3]


@pytest.fixture
def read(tmp_path):
    def read(sidecar=None, scans=SIX, ids=SIX, more=None, options=None, **columns):
        tables = [write(tmp_path / "p.csv", pd.DataFrame(columns, pd.Index(ids, name="subject")))]
        if sidecar:
            write(tmp_path / "p.json", json.dumps(sidecar))
        if more:
            tables.append(write(tmp_path / "q.csv", pd.DataFrame(more, pd.Index(ids, name="id"))))
        data = write(tmp_path / "t.csv", thickness(ids=scans))
        return load(data, participants=tables, **(options or {}))

    return read


def column(cohort, name):
    return [None if pd.isna(cell) else cell for cell in cohort.participants[name]]


def test_levels_decode_sex_and_group(read):
    levels = {
        "gender": {"Levels": {"0": {"Description": "Female participant"}, "1": "Male"}},
        "arm": {"Levels": {"1": "Healthy control subjects", "2": "schizophrenia"}},
    }
    cohort = read(levels, age=AGES, gender=[0, 1] * 3, arm=[1, 1, 1, 1, 2, 2])
    assert column(cohort, "sex") == ["female", "male"] * 3
    assert column(cohort, "group")[3:5] == ["Healthy control subjects", "schizophrenia"]
    assert list(cohort.reading.loc["group", ["column", "decoding"]]) == [
        "arm",
        "1 is Healthy control subjects, 2 is schizophrenia",
    ]
    assert len(select_controls(cohort, 1, "the fit")) == 4


def test_levels_leave_labels_that_are_words(read):
    levels = {"group": {"Levels": {"HC": "Recruited by poster", "PD": "Parkinson's disease"}}}
    assert column(read(levels, group=["HC", "PD"] * 3), "group") == ["HC", "PD"] * 3


@pytest.mark.parametrize(
    ("name", "cells", "sidecar"),
    [
        ("age", [1, 2, 3, 1, 2, 3], {"age": {"Levels": {"1": "20-29", "2": "30-39", "3": "40+"}}}),
        ("age_range", ["20 to 24", "25 to 29"] * 3, None),
        ("AgeGroup", ["20s", "60s"] * 3, None),
        ("Age", ["[20,30)", "[30,40)"] * 3, None),
    ],
)
def test_bands_are_no_ages(read, name, cells, sidecar):
    cohort = read(sidecar, **{name: cells})
    assert column(cohort, "age") == [None] * 6
    assert f"{name} holds ranges" in notices(cohort)


@pytest.mark.parametrize(
    ("top", "entry"),
    [
        ([89, 89], {"Maximum": 89}),
        ([90, 90], {"Description": "Age in years, capped at 90"}),
        ([85, 85], {"Description": "Everyone older than 85 is listed as 85"}),
        ([80, 80], {"Description": "Ages over 80 were replaced with 80"}),
        ([80, 80], {"Description": "Age, with a ceiling of 80"}),
        ([85, 85], {"Levels": {"85": "85 or older"}}),
        (["89+", ">= 90"], {}),
        ([99, 99], {}),
        ([999, 98], {}),
    ],
)
def test_caps_and_codes_are_unknown_ages(read, top, entry):
    cohort = read({"age": entry}, age=[*AGES[:4], *top])
    assert column(cohort, "age") == [*AGES[:4], None, None]
    assert "column age" in notices(cohort)


@pytest.mark.parametrize("ages", [[72, 85, 96, 111, 115, 126], [-12.5, -4, -1.5, 3, 6, 9]])
def test_months_and_centred_ages_are_not_taken_for_years(read, ages):
    with pytest.raises(InputError, match="cannot be ages in years"):
        read(age=ages)


def test_the_age_at_entry_is_not_that_of_a_scan_years_later(read):
    scans = ["sub-1_ses-d0012", "sub-2_ses-d2430"]
    assert column(read(scans=scans, ids=SIX[:2], ageAtEntry=[60, 70]), "age") == [60, None]


def test_old_people_keep_their_ages(read):
    for ages in ([80, 85, 89, 92, 95, 99], [60, 70, 77, 81, 88, 89]):
        assert column(read(age=ages), "age") == ages
    assert column(read({"age": {"Maximum": 63.3}}, age=AGES), "age") == AGES


@pytest.mark.parametrize("labels", [("T1", "T2"), ("pre", "post"), ("mri1", "mri2"), ("A", "B")])
@pytest.mark.parametrize("name", ["age_ses-{}", "age_{}", "ses{}_age"])
def test_each_session_has_the_age_that_is_named_after_it(read, labels, name):
    if name.startswith("ses") and labels[0][0].islower():
        name = "ses-{}_age"
    scans = [f"sub-1_ses-{label}" for label in labels]
    columns = {name.format(label): [age] for label, age in zip(labels, (60, 62), strict=True)}
    assert column(read(scans=scans, ids=["sub-1"], **columns), "age") == [60, 62]


@pytest.mark.parametrize("name", ["followup_years", "months_since_baseline", "fu_days", "years"])
@pytest.mark.parametrize("age", ["age", "age_at_baseline"])
def test_an_outcome_is_not_added_to_the_age(read, name, age):
    assert column(read(more={name: [1, 2, 3] * 2}, **{age: AGES}), "age") == AGES


def test_a_repeated_name_is_not_the_first_sessions(read):
    scans = [f"{person}_ses-{visit}" for person in SIX for visit in (1, 2)]
    later = [age + 2 for age in AGES]
    with pytest.raises(InputError, match="two different columns of ages"):
        read(scans=scans, **{"age": AGES, "age.1": later})
    wide = read(scans=scans, **{"age.1": AGES, "age.2": later})  # As R's reshape names them.
    assert column(wide, "age")[:2] == [AGES[0], later[0]]


def test_a_stated_age_is_taken_as_it_is(read):
    table = {"visit": [1, 2], "AGE": [60, 60], "Years_bl": [0, 2], "age_2": [70, 70]}
    scans = {"scans": ["sub-1_ses-1", "sub-1_ses-2"], "ids": ["sub-1"] * 2}
    assert column(read(**scans, **table, options={"columns": {"age": "AGE"}}), "age") == [60, 60]


def test_ses_is_a_session_only_if_its_values_fit(read):
    cohort = read(age=AGES, SES=[1, 2, 3, 4, 5, 1])
    assert "session" not in cohort.participants
    assert column(cohort, "SES") == [1, 2, 3, 4, 5, 1]
    visits = [f"sub-{person}_ses-{visit}" for person in (1, 2) for visit in (1, 2)]
    cohort = read(scans=visits, ids=SIX[:2], age=[60, 70], ses=[2, 1])
    assert column(cohort, "age") == [60, 60, 70, 70]
    assert (
        column(read(SES=[1, 2] * 3, options={"columns": {"session": "SES"}}), "session")[1] == "2"
    )


@pytest.mark.parametrize(
    ("scans", "people"),
    [
        (["A_sub-01", "B_sub-01", "B_sub-01_ses-2"], ["A_sub-01", "B_sub-01", "B_sub-01"]),
        (["/d/A/sub-01/T1.nii", "/d/B/sub-01/T1.nii"], ["A/sub-01", "B/sub-01"]),
        (["sub-NYU_a1", "sub-NYU_a2_ses-1_T1w"], ["sub-NYU_a1", "sub-NYU_a2"]),
        (["sub-site1_P01", "sub-site1_P02"], ["sub-site1_P01", "sub-site1_P02"]),
        (["sub-AB_V1", "sub-AB_scan2", "sub-AB_T1w", "sub-AB_mp2rage"], ["sub-AB"] * 4),
        (["sub-A.001", "sub-A.002"], ["sub-A.001", "sub-A.002"]),
        (["pre_sub-01", "post_sub-01", "tp3_sub-01"], ["sub-01"] * 3),
        (["Max", "Min", "2019/040", "2020/040"], ["Max", "Min", "2019/040", "2020/040"]),
    ],
)
def test_ids_keep_what_tells_people_apart(tmp_path, scans, people):
    cohort = load(write(tmp_path / "t.csv", thickness(ids=scans)))
    assert column(cohort, "participant_id") == people


def test_a_prefix_is_passed_over_only_if_no_other_could_be_meant(read):
    assert column(read(scans=["fs_sub-1", "fs_sub-2"], age=AGES), "age") == AGES[:2]
    with pytest.raises(InputError, match="no id in common"):
        read(scans=["A_sub-1", "B_sub-1"], age=AGES)
    with pytest.raises(InputError, match="no id in common"):
        read(scans=["A_sub-1"], ids=["B_sub-1"], age=[30])


def test_a_row_of_maxima_is_no_person(tmp_path):
    table = thickness()
    table.loc["Max"] = table.max()
    assert list(reasons(load(write(tmp_path / "t.csv", table)))) == ["Max"]


def test_a_word_for_controls_makes_a_group(read):
    cohort = read(cohort=["PSY", "CON"] * 3, country=["CN", "US"] * 3)
    assert column(cohort, "group") == column(cohort, "cohort") == ["PSY", "CON"] * 3
    cohort = read(dx=["hc", "ad", "hc"] * 2, more={"arm": ["control", "drug"] * 3})
    assert column(cohort, "group") == ["hc", "ad", "hc"] * 2


@pytest.mark.parametrize(
    "columns", [{"CDR": [0, 0.5] * 3}, {"kind": ["AD", "MCI"] * 3}, {"group": ["AD"] * 6}]
)
def test_patients_are_never_trained_on_unasked(read, columns):
    with pytest.raises(InputError, match=r"--controls.*--column group= "):
        select_controls(read(age=AGES, **columns), None, "the fit")
    healthy = read(age=AGES, **columns, options={"columns": {"group": ""}})
    assert len(select_controls(healthy.subset([True] * 5 + [False]), None, "the fit")) == 5


def test_several_groups_may_be_controls(read):
    cohort = read(age=AGES, group=["CN", "SMC", "AD"] * 2)
    for controls in (["CN", "smc"], "SMC,CN"):
        assert list(select_controls(cohort, controls, "it").thickness.index) == SIX[:2] + SIX[3:5]


def test_recoding_pools_stages_and_names_blanks(read, tmp_path, capsys):
    expected = ["control", "control", "ill", "ill", "ill", "control"]
    ratings = [0, NAN, 0.5, 1, 2, 0]
    recode = {"CDR": {0: "control", None: "control", (0.5, 1, 2): "ill"}}
    assert column(read(CDR=ratings, options={"recode": recode}), "group") == expected
    frames = thickness(ids=SIX), pd.DataFrame({"CDR": ratings}, SIX)
    assert column(Cohort(*frames, recode=recode), "group") == expected
    flags = ["--recode", "CDR:0,=control", "--recode", "cdr:0.5=ill,1,2=ill"]
    main(["table", str(tmp_path / "t.csv"), "--participants", str(tmp_path / "p.csv"), *flags])
    printed = capsys.readouterr()
    assert list(pd.read_csv(io.StringIO(printed.out))["group"]) == expected
    assert "group: CDR in" in printed.err
    for wrong, cause in (({"CRD": {0: 1}}, "No table has"), ({"CDR": {3: 1}}, "its values are")):
        with pytest.raises(InputError, match=cause):
            read(CDR=ratings, options={"recode": wrong})


@pytest.mark.parametrize(
    ("columns", "sites"),
    [
        ({"Manufacturer": ["GE", "GE MEDICAL SYSTEMS", "SIEMENS"]}, ["GE", "GE", "Siemens"]),
        ({"site": list("AAB"), "field_strength": [1.5, "3T", 3]}, ["A / 1.5 T", "A / 3 T", "B"]),
        ({"site": list("AAB"), "MagneticFieldStrength": [2.89, 3, 1.5]}, list("AAB")),
        ({"centre": list("NSS"), "mri_site": list("XXY")}, list("XXY")),
        ({"DeviceSerialNumber": [7, 7, 8], "vendor": ["GE"] * 3}, list("778")),
        ({"site": list("AAA"), "scanner": ["Trio", "Prisma", "trio"]}, ["A / Trio", "A / Prisma"]),
        ({"site": list("AAA"), "model": ["X1", "X2", "X1"]}, ["A / X1", "A / X2"]),
        ({"MRI": ["TrioTim", "Prisma_fit", "old"]}, ["TrioTim", "Prisma_fit", "old"]),
        ({"Gerät": ["1.5T", "3T", "3T"]}, ["1.5T", "3T", "3T"]),
        ({"MRI": list("ABA")}, list("ABA")),
        ({"Zentrum": list("AAB"), "scanner_number": [1, 2, 1]}, ["A / 1", "A / 2", "B"]),
        ({"scanner_sn": [7, 7, 8]}, list("778")),
        ({"study": list("PPQ")}, list("PPQ")),
        ({"fs_version": ["6.0.0", "6.0.1", "7.4"]}, ["FreeSurfer 6"] * 2 + ["FreeSurfer 7"]),
        ({"cat12_version": ["12.6", "26.0", "12.9"]}, [f"thick_measure {n}" for n in (0, 0, 1)]),
        ({"cat12_version": ["12.9"] * 3, "thick_measure": [1, 0, 1]}, ["thick_measure 1"]),
    ],
)
def test_a_site_is_whatever_measured_the_scan(read, columns, sites):
    doubled = {name: cells * 2 for name, cells in columns.items()}
    cohort = read(**doubled)
    found = column(cohort, "site")
    assert found[: len(sites)] == sites
    with warnings.catch_warnings(action="ignore"):
        assert column(Cohort(cohort.thickness, cohort.participants), "site") == found
    stated = read(**doubled, lab=["L"] * 6, options={"columns": {"site": "lab"}})
    assert column(stated, "site") == ["L"] * 6


def test_a_part_of_a_site_chooses_scans(read):
    columns = {"site": list("AAB") * 2, "vendor": ["GE", "Philips", "GE"] * 2}
    assert len(read(**columns, options={"where": {"site": "A"}})) == 4
    assert len(read(**columns, options={"where": {"site": "A / GE"}})) == 2


def test_streams_and_pipelines_are_sites_but_first_passes_are_not(tmp_path):
    write_stats(tmp_path / "long", thickness(ids=["a", "P", "a.long.P"]))
    assert "site" not in load(tmp_path).participants
    write_stats(tmp_path / "cross", thickness(ids=["b"], seed=1))
    write_catrois(tmp_path / "cat", thickness(ids=["c"], seed=2))
    assert load(tmp_path).participants["site"].to_dict() == {
        "c": "CAT12",
        "b": "FreeSurfer / cross-sectional",
        "a.long.P": "FreeSurfer / longitudinal",
    }


def test_sex_codes_are_never_matched_to_another_coding(read, tmp_path):
    cohort = read(sex=["F", "M", "f", 1, 2, 1])
    assert column(cohort, "sex") == ["female", "male", "female", None, None, None]
    assert "codes 1, 2 for sex" in notices(cohort)
    assert column(read(sex=[1, 2] * 3, more={"gender": ["F", "M"] * 3}), "sex")[0] == "female"
    assert column(read(sex=[1, 2] * 3), "sex") == ["1", "2"] * 3
    halves = [write(tmp_path / f"{n}.csv", f"id,sex\nsub-{n},1\nsub-{n + 1},2") for n in (1, 3)]
    assert column(load(tmp_path / "t.csv", participants=halves), "sex") == [None] * 6


def test_one_tables_codes_for_sex_are_not_mixed_with_anothers(read, tmp_path):
    scans = [f"{person}_ses-1" for person in SIX]
    visits = write(tmp_path / "s.csv", "id,session,sex\nsub-1,1,2\nsub-2,1,1")
    cohort = read(scans=scans, sex=[1, 2] * 3, options={"sessions": visits})
    assert column(cohort, "sex") == ["1", "2"] * 3


def test_families(read):
    cohort = read(Family_ID=[7, 7, 8, 8, 9, NAN])
    assert column(cohort, "family") == ["7", "7", "8", "8", "9", None]
    assert "Family_ID" in cohort.participants
    assert "family" not in read(family=["yes", "no"] * 3).participants


def test_a_bids_root_gives_its_sessions_tables(tmp_path):
    write(tmp_path / "bids" / "participants.tsv", "participant_id\tage\tsex\nsub-1\t60\tF")
    visits = "session_id\tage\nses-1\t720\nses-2\t744"
    write(tmp_path / "bids" / "sub-1" / "sub-1_sessions.tsv", visits)
    write(tmp_path / "bids" / "sessions.json", json.dumps({"age": {"Units": "months"}}))
    data = write(tmp_path / "t.csv", thickness(ids=["sub-1_ses-1", "sub-1_ses-2"]))
    cohort = load(data, participants=tmp_path / "bids")
    assert (column(cohort, "age"), column(cohort, "sex")) == ([60, 62], ["female"] * 2)


def test_the_reading_has_a_row_for_each_role(read):
    reading = read(AGE_MONTHS=[300] * 6, DX=["hc"] * 6).reading
    assert list(reading.columns) == ["table", "column", "decoding", "reason"]
    assert list(reading.loc["age"])[1:3] == ["AGE_MONTHS", "months"]
    assert reading.loc["group", "table"].endswith("p.csv")
    assert reading.loc["family", "reason"] == "none was found"


def test_openneuros_people_stay_apart(real_data):
    cohort = load(real_data / "openneuro" / "openneuro.csv")
    people = pd.concat([cohort.participants, cohort.excluded_participants])
    assert people["participant_id"].nunique() == 3585
    assert (
        people["site"].nunique()
        == pd.read_csv(real_data / "openneuro/openneuro.csv")["site"].nunique()
    )


@pytest.mark.parametrize(
    "said",
    [
        {"Description": "Age of participant; scanned twice, several days apart"},
        {"Description": "Age rounded to the nearest months, expressed as years"},
        {"Description": "Age, truncated to 10 decimal places"},
        {"Description": "Age captured at visit 01"},
        {"Units": "Year(s)"},
        {"Units": "n/a"},
    ],
)
def test_a_sidecars_other_words_leave_ages_alone(read, said):
    assert column(read({"age": said}, age=AGES), "age") == AGES


def test_a_loose_mention_of_months_is_refused(read):
    with pytest.raises(InputError, match="Units"):
        read({"age": {"Description": "Age of the child counted by months"}}, age=AGES)


@pytest.mark.parametrize(
    ("name", "cells", "description"),
    [
        ("age", [20, 25, 30, 20, 35, 40], "Lower bound of a 5-year bin"),
        ("age", [1, 2, 3] * 2, "Age group: 1=20-29, 2=30-39, 3=40-49"),
        ("age", [1, 2, 3] * 2, "Age category"),
        ("Age (1=young, 2=old)", [1, 2] * 3, ""),
    ],
)
def test_a_legend_exposes_bands(read, name, cells, description):
    assert column(read({name: description}, **{name: cells}), "age") == [None] * 6


def test_a_cap_in_prose_and_the_very_old(read):
    capped = read({"age": "Older people were set to 65"}, age=[*AGES[:5], 65])
    assert column(capped, "age") == [*AGES[:5], None]
    assert column(read(age=[70, 75, 86, 88, 97, 99]), "age") == [70, 75, 86, 88, 97, 99]


def test_a_code_is_no_time_since_baseline(read):
    cohort = read(age_at_baseline=[50] * 6, years_since_baseline=[0, 1, 2, 1, 2, 999])
    assert cohort.participants["age"].max() == 52


@pytest.mark.parametrize(
    ("name", "cells", "sidecar", "expected"),
    [
        ("Sex (1=m, 2=f)", [1, 2], None, ["male", "female"]),
        ("sex", [1, 2], {"sex": {"Levels": {"female": 1, "male": 2}}}, ["female", "male"]),
        ("sex", ["H", "M"], None, ["H", None]),
    ],
)
def test_other_codings_of_sex(read, name, cells, sidecar, expected):
    assert column(read(sidecar, **{name: cells * 3}), "sex") == expected * 3


def test_innocent_columns_are_no_group_or_site(read):
    innocent = {"origin": ["CN", "US"] * 3, "coil": ["HC", "HNC"] * 3, "field": ["law", "art"] * 3}
    innocent |= {"MRI": ["positive", "negative"] * 3, "canton": ["GE", "ZH", "VD"] * 2}
    innocent |= {"TR": ["2300 ms", "1900 ms"] * 3}
    cohort = read(age=AGES, scan_name=list("abcdef"), scan_type=["T1", "MPRAGE"] * 3, **innocent)
    assert not {"group", "site"} & set(cohort.participants)
    assert len(select_controls(cohort, None, "the fit")) == 6


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("cohort", ["PD", "Prodromal"]),
        ("type", ["patient", "normal"]),
        ("dx_scan", [0, 1]),
        ("icd10", ["F20.0", ""]),
        ("affection_status", [1, 2]),
        ("patient_control", ["P", "C"]),
        ("Group_1HC_2PT", [1, 2]),
        ("sample", ["Young control", "Early AD"]),
    ],
)
def test_a_condition_among_the_values_stops_a_fit(read, name, cells):
    with pytest.raises(InputError, match=name):
        select_controls(read(age=AGES, **{name: cells * 3}), None, "the fit")


def test_build_stamps_and_gauss_name_sites(read):
    stamps = [f"freesurfer-linux-centos7_x86_64-{end}" for end in ("7.1.1-2020", "pub-v6.0.0")]
    assert column(read(fs_version=stamps * 3), "site")[:2] == ["FreeSurfer 7", "FreeSurfer 6"]
    assert column(read(B0=[15000, "3T", 3] * 2), "site")[:3] == ["1.5 T", "3 T", "3 T"]


def test_ids_that_join_different_people_are_refused():
    people = pd.DataFrame({"id": [1, 2, 3] * 2, "site": list("aaabbb"), "sex": list("FMFMFF")})
    values = thickness(ids=SIX).reset_index(drop=True)
    with pytest.raises(InputError, match="differ in sex"):
        Cohort(values, people)
    assert len(Cohort(values, people, columns={"participant_id": "id"})) == 6
