import json

import numpy as np
import pandas as pd
import pytest
from input_files import IDS, load, notices, people, thickness, write

from neurovnn.exceptions import InputError

NAN = np.nan
VISITS = ["sub-1_ses-01_T1w", "sub-1_ses-02_T1w", "sub-1_ses-03_T1w", "sub-2_ses-01_T1w"]


@pytest.fixture
def joined(tmp_path):
    def join(text, scans=IDS, **options):
        data = write(tmp_path / "data.csv", thickness(ids=scans))
        return load(data, participants=write(tmp_path / "participants.tsv", text), **options)

    return join


def assert_ages(cohort, expected):
    np.testing.assert_allclose(cohort.participants["age"], expected)


@pytest.mark.parametrize(
    ("scans", "text", "ages"),
    [
        (["sub-1_T1w", "sub-10_run-1_T1w"], "id,age\nsub-10,30\nsub-100,40", [NAN, 30]),
        (["D:\\x\\sub-01_T1w.nii", "/x/sub-02/"], "id,age\nsub-02,30\nsub-01,40", [40, 30]),
        (["/x/sub-01/T1", "/x/sub-02/T1"], "id,age\nsub-02,30\nsub-01,40", [40, 30]),
        (["/x/P1/label/T1", "/x/P2/label/T1"], "id,age\nP2,30\nP1,40", [40, 30]),
        (["IXI002-Guys", "IXI012-HH"], "id,age\nIXI002,30\nIXI012-HH,40", [NAN, 40]),
        (["007", "7", "07"], "id,age\n7,30\n007,40", [40, 30, NAN]),
        (["007", "010"], "id,age\n10.0,30\n7.0,40", [40, 30]),
        (["sub-01", "sub-AB"], "id,age\n01,30\nab,40", [30, 40]),
        (["sub-01", "sub-2"], "id,age\nsub-1,30\nsub-2,40", [NAN, 40]),
        (["a", "b"], ",Age (years)\nb,30\na,40", [40, 30]),
        (["1", "2", "3"], "id,subject_id,age\n1,2,30\n2,1,40\n3,9,50", [40, 30, NAN]),
        (["1", "2", "3"], ",subject,age\n1,2,30\n2,1,40\n3,9,50", [40, 30, NAN]),
        (["a", "b"], "Subject_ID,SUB_ID,AGE_AT_SCAN\nx,b,30\ny,a,40", [40, 30]),
        (["t1.long.P", "t2.long.P"], "id,age\nt1,30\nt2,32", [30, 32]),
        (["a", "b"], "Age and sex by site\n\nID ; AGE ;\na ; 30,5 ;\n;;\nb ; 40 ;", [30.5, 40]),
    ],
)
def test_ids_find_their_own_rows(joined, scans, text, ages):
    assert_ages(joined(text, scans), ages)


def test_loose_pairing_and_absent_rows_are_told(joined):
    told = notices(joined("id,age\n7,30", ["007", "008"]))
    assert "took 007 as 7" in told
    assert "No row in the participants or sessions table for 1 scan: 008" in told
    assert "not trained on: 008" in told


def test_a_scan_column_says_whose_scan_it_is(joined):
    cohort = joined("scan,participant_id,age\nimg1,P,30\nimg2,P,32", ["img1", "img2"])
    assert list(cohort.participants["participant_id"]) == ["P", "P"]
    assert_ages(cohort, [30, 32])
    assert cohort.notices == []


def test_repeated_rows_agree_or_leave_the_value_unknown(joined):
    cohort = joined("id,age,sex\na,30,F\na,30,f\nb,40,M\nb,45,M", ["a", "b"])
    assert_ages(cohort, [30, NAN])
    assert list(cohort.participants["sex"]) == ["female", "male"]
    assert "Conflicting values of age count as unknown for 1 scan: b" in notices(cohort)


def test_the_two_tables_must_agree(tmp_path):
    data = write(tmp_path / "data.csv", thickness().assign(age=[25.5, 16, NAN, 33.02]))
    cohort = load(data, participants=write(tmp_path / "p.csv", people()))
    assert_ages(cohort, [25.5, NAN, 47.25, 33.02])


@pytest.mark.parametrize(
    ("cell", "age", "notice"),
    [
        ("n/a", NAN, "No usable age"),
        ("-9999", NAN, "-9999 was read as missing in age"),
        ("89+", NAN, "only a cap"),
        ("45 years", 45, ""),
        ("045Y", 45, ""),
        ("18 months", 1.5, ""),
        ("999", NAN, "cannot be an age"),
        ("0", NAN, "cannot be an age"),
        ("20-25", NAN, "cannot be an age"),
    ],
)
def test_age_cells(joined, cell, age, notice):
    cohort = joined(f"id\tage\na\t{cell}\nb\t30", ["a", "b"])
    assert_ages(cohort, [age, 30])
    assert notice in notices(cohort)


def test_age_units(joined, tmp_path):
    assert_ages(joined("id,Age (months)\na,96", ["a"]), [8])
    assert_ages(joined("id,old_days\na,7305", ["a"], columns={"age": "old_days"}), [20])
    write(tmp_path / "participants.json", json.dumps({"age": {"Units": "months"}}))
    assert_ages(joined("id,age\na,96", ["a"]), [8])
    write(tmp_path / "participants.json", json.dumps({"age": {"Units": "moons"}}))
    with pytest.raises(InputError, match="Units as 'moons'"):
        joined("id,age\na,96", ["a"])


def test_labels(joined):
    text = (
        "SubjID,Gender,SITE_ID,DX\nsub-1,F,01,Control\nsub-2,MALE,2.0,control\n"
        "sub-10,2,n/a,None\nsub-11,o,-9999,control"
    )
    found = joined(text).participants.drop(columns="age").fillna("")
    assert list(found["sex"]) == ["female", "male", "", "other"]
    assert list(found["site"]) == ["01", "2", "", ""]
    assert list(found["group"]) == ["control", "control", "None", "control"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_very_short_table_keeps_its_characters(joined, encoding):
    cohort = joined(
        "id,age,site\nsub-0,30,€\nsub-1,31,Århus\n".encode(encoding), ["sub-0", "sub-1"]
    )
    assert list(cohort.participants["site"]) == ["€", "Århus"]


def test_named_columns_outrank_usual_ones(joined):
    text = "code,age,at_mri\nb,30,35\na,40,45"
    cohort = joined(text, ["a", "b"], columns={"age": "AT_MRI", "participant_id": "code"})
    assert_ages(cohort, [45, 35])
    assert list(cohort.participants["age_other"]) == [40, 30]
    cohort = joined("id,age,age_at_scan\na,30,35", ["a"])
    assert_ages(cohort, [35])
    assert cohort.reading.loc["age", "column"] == "age_at_scan"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("id,age\nP1,30", {}, "no id in common.*It has P1; the scans are sub-1, sub-2"),
        ("sub-1,30\nsub-2,40", {}, "no header"),
        ("id,age\n", {}, "header but no rows"),
        ("age,sex\n30,F", {}, "no id column"),
        ("id,age\nsub-1,360\nsub-2,480", {}, "cannot be ages in years"),
        ("id,age_days\nsub-1,9.131", {}, "ambiguous"),
        ("id,age,sex\nsub-1,30,5,F", {}, "line 2 has 4 cells"),
        ("id age score\nsub-1 28\nsub-2 30 29", {}, "line 2 has 2 cells"),
        ("id,age,Age\nsub-1,30,31", {}, "two different columns of ages"),
        ("id,age\nsub-1,30", {"columns": {"age": "nope"}}, "No table has the column 'nope'"),
        ("id,age\nsub-1,30", {"columns": {"weight": "age"}}, "role is one of"),
    ],
)
def test_refusals(joined, text, options, cause):
    with pytest.raises(InputError, match=cause):
        joined(text, **options)


def test_a_session_without_an_age_does_not_get_the_baseline_age(joined, tmp_path):
    baseline = "participant_id\tage\tsex\nsub-1\t60\tF\nsub-2\t70\tM"
    long = "participant_id,session,age\nsub-1,1,60\nsub-1,2,62.5"
    own = "session_id\tage\nses-01\t60\nses-02\t62.5"
    write(tmp_path / "bids" / "sub-1" / "sub-1_sessions.tsv", own)
    for sessions in (write(tmp_path / "sessions.csv", long), tmp_path / "bids"):
        cohort = joined(baseline, VISITS, sessions=sessions)
        assert_ages(cohort, [60, 62.5, NAN, 70])
        assert list(cohort.participants["sex"]) == ["female"] * 3 + ["male"]
        assert list(cohort.participants["session"]) == ["ses-01", "ses-02", "ses-03", "ses-01"]
    assert_ages(joined(long, VISITS), [60, 62.5, NAN, NAN])
    assert_ages(joined(long, ["sub-1"]), [NAN])
    assert "One age stands for several sessions of sub-1" in notices(joined(baseline, VISITS))


def test_a_long_thickness_table(tmp_path):
    table = thickness(ids=["P", "P", "Q", "Q"]).assign(visit=[1, 2, 2, 1])
    ages = write(tmp_path / "p.csv", "id,visit,age\nQ,1,50\nQ,2,52\nP,1,30\nP,2,31")
    cohort = load(write(tmp_path / "t.csv", table), participants=ages)
    assert list(cohort.participants.index) == ["P_ses-1", "P_ses-2", "Q_ses-2", "Q_ses-1"]
    assert list(cohort.participants["participant_id"]) == list("PPQQ")
    assert_ages(cohort, [30, 31, 52, 50])


def test_row_numbers_are_not_ids(tmp_path):
    data = write(tmp_path / "t.csv", thickness().reset_index(drop=True))
    assert "has no id column" in notices(load(data))
    with pytest.raises(InputError, match="no id in common"):
        load(data, participants=write(tmp_path / "p.csv", people([1, 2, 3, 4])))


def test_several_participants_tables_and_the_simulated_flag(tmp_path):
    data = write(tmp_path / "t.csv", thickness())
    halves = [people().iloc[:2].assign(simulated=True), people().iloc[2:].assign(simulated=False)]
    paths = [write(tmp_path / f"{number}.csv", half) for number, half in enumerate(halves)]
    cohort = load(data, participants=paths)
    assert_ages(cohort, people()["age"])
    assert not cohort.simulated
    assert load(data, participants=paths[0]).simulated
    with pytest.raises(InputError, match="For DataFrames, use Cohort"):
        load(data, participants=pd.DataFrame())


def test_bids_entities_behind_an_id_without_sub(tmp_path):
    data = write(tmp_path / "t.csv", thickness(ids=["P1_run-1_T1w", "P1_run-2", "P10_T1w", "P1_b"]))
    ages = write(tmp_path / "p_desc-all.csv", ",age\nP1,30\nP10,40\nP1_b,50")
    found = load(data, participants=ages).participants
    assert list(found["participant_id"]) == ["P1", "P1", "P10", "P1_b"]
    assert list(found["age"]) == [30, 30, 40, 50]
