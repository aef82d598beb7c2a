"""The right row and the right age for each scan, from tables as labs keep them."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from input_files import load, notices, reasons, thickness, write, write_catrois

from neurovnn.cohort import Cohort
from neurovnn.exceptions import DataWarning, InputError

NAN = np.nan
THREE = ["sub-001", "sub-002", "sub-003"]
VISITS = ["sub-1_ses-01", "sub-1_ses-02", "sub-2_ses-01", "sub-2_ses-02"]


@pytest.fixture
def joined(tmp_path):
    def join(text, scans=THREE, sessions=None, **options):
        data = scans if isinstance(scans, pd.DataFrame) else thickness(ids=scans)
        if sessions:
            options["sessions"] = write(tmp_path / "s.csv", sessions.replace(" ", "\n"))
        table = write(tmp_path / "p.csv", text.replace(" ", "\n"))
        return load(write(tmp_path / "t.csv", data), participants=table, **options)

    return join


def assert_ages(cohort, expected):
    np.testing.assert_allclose(cohort.participants["age"], expected)


@pytest.mark.parametrize(
    "header",
    [",mri_code", "record_id,mri_id", "id,folder", "No.,Pseudonym", "participant_id,bids_name"],
)
def test_a_counter_yields_to_the_scans_own_ids(joined, header):
    cohort = joined(f"{header},age 1,sub-003,30 2,sub-001,10 3,sub-002,20")
    assert_ages(cohort, [10, 20, 30])
    assert cohort.notices == []
    if not header.startswith("participant_id"):
        assert list(cohort.participants["participant_id"]) == THREE


def test_a_footer_does_not_hide_a_counter(joined):
    text = "record_id,mri_id,age 1,sub-003,30 2,sub-001,10 3,sub-002,20 Total,,"
    assert_ages(joined(text), [10, 20, 30])


def test_scores_and_relatives_are_no_ids(joined):
    text = "subject,score,twin_id,age 1,2,sub-002,10 2,3,sub-001,20 3,1,n/a,30"
    assert_ages(joined(text), [10, 20, 30])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("record_id,mri_id,age 1,3,30 2,1,10 3,2,20", "both record_id and mri_id.*disagree"),
        ("subject,mri_id,age sub-001,sub-002,20 sub-002,sub-001,10", "disagree"),
        ("record_id,mri_id,age 1,A3,30 2,A1,10 3,A2,20", "count the rows, while mri_id"),
        ("record_id,label,age 1,A3,30 2,A1,10 3,A2,20", "count the rows, while label"),
        ("row,age 1,30 2,10 3,20", "row, which may only count the rows"),
        (",age 1,30 2,10 3,20", "count the rows"),
    ],
)
def test_doubtful_keys_are_refused(joined, text, cause):
    with pytest.raises(InputError, match=cause):
        joined(text)


def test_the_user_settles_a_doubtful_key(joined):
    text = "record_id,mri_id,age 1,3,30 2,1,10 3,2,20"
    assert_ages(joined(text, columns={"participant_id": "mri_id"}), [10, 20, 30])
    assert_ages(joined(text, columns={"participant_id": "record_id"}), [30, 10, 20])


@pytest.mark.parametrize("counter", ["", "record_id", "ID"])
def test_a_counter_in_the_thickness_table(joined, counter):
    table = thickness(ids=[1, 2, 3]).rename_axis(counter)
    table.insert(0, "mri_id", ["sub-003", "sub-001", "sub-002"])
    assert_ages(joined("subject,age sub-001,10 sub-002,20 sub-003,30", table), [30, 10, 20])
    if counter:
        assert_ages(joined(f"{counter},age 1,30 2,10 3,20", table), [30, 10, 20])


@pytest.mark.parametrize(
    "text",
    [
        "id,ses,age,age_at_session 1,1,60,60 1,2,60,62 2,1,70, 2,2,70,73",
        "id,visit,age,AgeAtMRI 1,1,60,60 1,2,60,62 2,1,70,70 2,2,70,73",
        "id,age,age_ses02 1,60,62 2,70,73",
        "id,age,ageses02 1,60,62 2,70,73",
        "id,Age_V1,Age_V2 1,60,62 2,70,73",
        "id,t1_age_months,t2_age_months 1,720,744 2,840,876",
        "id,visit,AGE,Years_bl 1,1,60,0 1,2,60,2 2,1,70,0 2,2,70,3",
        "id,visit,age_bl,months_since_baseline 1,1,60,0 1,2,60,24 2,1,70,0 2,2,70,36",
        "id,visit,ageAtEntry,days_to_visit 1,1,60,0 1,2,60,730.5 2,1,70,0 2,2,70,1095.75",
        "id,visit,age,years 1,1,60,0 1,2,,2 2,1,70,0 2,2,,3",
        "id,visit,age,Years_bl 1,1,60,0 1,2,62,2 2,1,70,0 2,2,73,3",
        "id,visit,age,age_bl,Years_bl 1,1,60,60,0 1,2,62,60,2 2,1,70,70,0 2,2,73,70,3",
    ],
)
def test_each_visit_has_its_own_age(joined, text):
    cohort = joined(text, VISITS)
    assert_ages(cohort, [60, 62, 70, 73])
    assert "One age" not in notices(cohort)
    with warnings.catch_warnings(action="ignore"):
        assert_ages(Cohort(cohort.thickness, cohort.participants), [60, 62, 70, 73])


@pytest.mark.parametrize(
    ("sessions", "ages"),
    [
        ("id,ses,age 1,1, 1,2,62 2,1, 2,2,", [60, 62, 70, NAN]),
        ("id,ses,age 1,2,62 2,2,73", [60, 62, 70, 73]),
        ("id,ses,months_from_baseline 1,1,0 1,2,24 2,1,0 2,2,36", [60, 62, 70, 73]),
    ],
)
def test_a_sessions_table_adds_to_the_baseline_ages(joined, sessions, ages):
    assert_ages(joined("id,age 1,60 2,70", VISITS, sessions), ages)


@pytest.mark.parametrize(
    ("text", "scans", "told"),
    [
        ("id,visit,age 1,1,60 1,2,60 2,1,70 2,2,70", VISITS, "One age stands"),
        ("id,age,years 1,60,12 2,70,16", VISITS, "One age stands"),
        ("id,age,age2 1,60,3600 2,70,4900", VISITS, "One age stands"),
        ("id,age 1,60 2,70", VISITS[1:3], "from a later session: sub-1_ses-02"),
        ("id,age P,60", ["a.long.P", "b.long.P"], "One age stands"),
        ("id,age,age_ses02 1,60,62", ["sub-1"], "age_ses02 were not used"),
        ("id,age,days_since_baseline 1,60,700", ["sub-1"], "If it is the age at baseline"),
    ],
)
def test_a_doubtful_age_is_kept_and_told(joined, text, scans, told):
    cohort = joined(text, scans)
    assert set(cohort.participants["age"]) <= {60, 70}
    assert told in notices(cohort)


@pytest.mark.parametrize("suffix", ["", ".long.P"])
def test_a_qdec_table(joined, suffix):
    text = "fsid,fsid-base,years,age a,P,0,60 b,P,2.5,60 c,P,4,60"
    cohort = joined(text, [f"b{suffix}", f"c{suffix}"])
    assert_ages(cohort, [62.5, 64])
    assert list(cohort.participants["participant_id"]) == ["P", "P"]


def test_events_are_sessions_in_any_spelling(joined):
    text = "id,eventname,interview_age sub-1,baseline_year_1,108 sub-1,2_year_follow_up,132"
    assert_ages(joined(text, ["sub-1_ses-2YearFollowUp", "sub-1_ses-baselineYear1"]), [11, 9])
    text = "PTID,VISCODE,AGE,Years_bl sub-1,bl,60,0 sub-1,m24,60,2.1"
    assert_ages(joined(text, ["sub-1_ses-M024", "sub-1_ses-M000"]), [62.1, 60])


def test_baseline_plus_years_in_a_dataframe():
    table = thickness().assign(PTID=list("aabb"), AGE=[60, 60, 70, 70], Years_bl=[0, 2, 0, 3])
    with pytest.warns(DataWarning, match="plus Years_bl"):
        assert_ages(Cohort(table), [60, 62, 70, 73])


@pytest.mark.parametrize("name", ["age_m", "AgeMths", "scan_age_mos", "Alter_Monate", "age(mo)"])
def test_months_by_name(joined, name):
    assert_ages(joined(f"id,{name} a,96", ["a"]), [8])


@pytest.mark.parametrize(
    ("entry", "age"),
    [
        ({"Description": "Age at the scan, in months"}, 8),
        ({"LongName": "Age (months)"}, 8),
        ("months since birth", 8),
        ({"Description": "Age in years, 3 months after the stroke"}, 96),
        ({"Description": "Age at the 6 months visit"}, 96),
    ],
)
def test_months_by_description(joined, tmp_path, entry, age):
    write(tmp_path / "p.json", json.dumps({"age": entry}))
    assert_ages(joined("id,age a,96", ["a"]), [age])


@pytest.mark.parametrize("as_files", [True, False])
@pytest.mark.parametrize("person", ["sub-1", "P1"])
def test_cat12s_longitudinal_prefixes(tmp_path, as_files, person):
    visits = [f"{person}_ses-{visit}_T1w" for visit in (1, 2)]
    table = thickness(ids=[f"avg_{visits[0]}", f"r{visits[0]}", f"mr{visits[1]}"])
    data = write_catrois(tmp_path, table) if as_files else write(tmp_path / "t.csv", table)
    ages = write(tmp_path / "p.csv", f"id,ses,age\n{person},1,60\n{person},2,62")
    cohort = load(data, participants=ages)
    assert_ages(cohort, [60, 62])
    assert set(cohort.participants["participant_id"]) == {person}
    assert "average" in reasons(cohort)[f"avg_{visits[0]}"]
    assert len(cohort.notices) == 1


def test_an_r_is_a_prefix_only_if_the_table_lacks_it(joined):
    assert_ages(joined("id,age P1,10 P2,20", ["rP2", "rP1"]), [20, 10])
    assert_ages(joined("id,age r1,10 2,20", ["r1", "r2"]), [10, NAN])


def test_a_participant_without_a_scan_is_told(joined):
    cohort = joined("id,age sub-001,10 sub-002,20 sub-003,30 sub-008,80")
    assert cohort.unscanned == ["sub-008"]
    assert cohort.notices == ["No scan was found for 1 listed participant: sub-008."]


@pytest.mark.parametrize(
    ("case", "told"),
    [
        *((case, "") for case in ("row_numbers", "record_id", "age_at_session")),
        ("baseline_plus_years", "plus Years_bl"),
        ("qdec", "plus years"),
        ("eventname", "from months"),
        ("months", "from months"),
        ("one_hot_groups", "'cn', 'mci', 'ad'"),
        ("diag", "'diag'"),
        ("cat12_longitudinal", "avg_sub-001"),
        ("missing_scan", "sub-008"),
    ],
)
def test_the_shared_cases(real_data, case, told):
    folder = real_data / "cases" / case
    tables = {
        role: [path for path in folder.glob(f"{role}.*") if path.suffix != ".json"]
        for role in ("participants", "sessions")
    }
    cohort = load(*folder.glob("thickness*"), **tables)
    expected = pd.read_csv(folder / "expected.csv")
    found = cohort.thickness.join(cohort.participants)[expected.columns]
    np.testing.assert_allclose(
        *(sorted(each.to_numpy().tolist()) for each in (found, expected)), atol=1e-3
    )
    assert told in notices(cohort)
    assert len(cohort.notices) == bool(told)
