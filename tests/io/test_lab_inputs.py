"""Inputs in which layouts, ids, sessions and ages meet, as in well-known studies' exports."""

import json

import numpy as np
import pandas as pd
import pytest
from input_files import as_cat12, as_freesurfer, assert_thickness, load, notices, thickness, write

from neurovnn.exceptions import InputError

NAN = np.nan
VISITS = {"subject": list("aabb"), "visit": ["bl", "m24", "bl", "m12"]}


def table_of(**columns):
    covariates = pd.DataFrame(columns)
    return covariates.join(thickness(ids=range(len(covariates))))


@pytest.fixture
def read(tmp_path):
    def read(table, rows=None, **options):
        if rows:
            options["participants"] = write(tmp_path / "p.csv", rows.replace(" ", "\n"))
        return load(write(tmp_path / "t.csv", table, index=False), **options)

    return read


def assert_ages(cohort, expected):
    np.testing.assert_allclose(cohort.participants["age"], expected)


def test_an_unnamed_column_may_hold_ids_that_count_from_one(read):
    cohort = read(table_of(**{"": [1, 2, 3]}), "participant_id,age 3,30 1,10 2,20")
    assert_ages(cohort, [10, 20, 30])
    assert "only R's row numbers" in notices(cohort)


def test_rs_row_numbers_yield_to_codes_under_any_name(read):
    table = table_of(**{"": [1, 2, 3], "Ordner": ["sub-003", "sub-001", "sub-002"]})
    assert_ages(read(table, "id,age sub-001,10 sub-002,20 sub-003,30"), [30, 10, 20])


def test_a_counter_is_refused_beside_numbers_that_fit_as_well(read):
    with pytest.raises(InputError, match="record_id, which may only count"):
        read(table_of(subject=[3, 1, 2]), "record_id,mrt_nummer,age 1,3,10 2,1,20 3,2,30")


def test_ages_in_columns_that_are_named_unlike_the_sessions(read):
    table = table_of(subject=["sub-7_ses-1", "sub-7_ses-2"])
    assert_ages(read(table, "id,age_baseline,age_followup sub-7,60,62"), [60, 62])
    assert "age_t0, age_t1 were not used" in notices(read(table, "id,age_t0,age_t1 sub-7,60,62"))


@pytest.mark.parametrize("name", ["APPRDX", "condition", "illness"])
def test_more_names_of_a_coded_diagnosis(read, name):
    assert f"{name!r} looks like groups" in notices(read(table_of(id=["a", "b"], **{name: [1, 2]})))


def test_an_id_that_counts_joins_beside_another_id_once_it_is_named(read):
    table, rows = table_of(id=[1, 2, 3], mri_id=["c7", "b8", "a9"]), "subject,age 3,30 1,10 2,20"
    with pytest.raises(InputError, match="no id in common"):
        read(table, rows)
    assert_ages(read(table, rows, columns={"participant_id": "id"}), [10, 20, 30])


@pytest.mark.parametrize("numbers", [(1, 2), (101, 307)])
@pytest.mark.parametrize("spelling", ["sub-{:03}", "{}"])
def test_a_record_id_is_the_id_only_if_the_user_says_so(read, numbers, spelling):
    table = table_of(subject=[spelling.format(number) for number in numbers])
    rows = "record_id,age {1},20 {0},10".format(*numbers)
    with pytest.raises(InputError, match="--column participant_id=record_id"):
        read(table, rows)
    assert_ages(read(table, rows, columns={"participant_id": "record_id"}), [10, 20])


def test_a_numbered_category_is_no_rival_of_the_ids(read):
    rows = "participant_id,cohort_id,age 1,1,10 2,1,20 3,2,30"
    assert_ages(read(table_of(subject=[1, 2, 3]), rows), [10, 20, 30])


def test_an_images_id_tells_a_persons_scans_apart(read):
    table = table_of(MR_ID=["A_d1", "A_d900"], Subject=["A", "A"])
    cohort = read(table, "MR_ID,Subject,Age A_d900,A,67.5 A_d1,A,65")
    assert_ages(cohort, [65, 67.5])
    assert list(cohort.participants["participant_id"]) == ["A", "A"]
    assert cohort.notices == []


def test_a_long_table_with_a_baseline_age_and_the_years_since(read):
    known = {**VISITS, "age_bl": [60, 60, 70, 70], "years_bl": [0, 2, 0, 1]}
    assert_ages(read(table_of(**known).melt(list(known), var_name="region")), [60, 62, 70, 71])


def test_a_baseline_age_alone_is_never_taken_in_silence(read):
    assert_ages(read(table_of(**VISITS, age_bl=[60, 60, 70, 70])), [60, NAN, 70, NAN])
    assert "age at baseline was taken" in notices(read(table_of(id=["a"], age_at_recruitment=50)))


def test_a_numbered_age_does_not_replace_the_visits_own(read):
    table = table_of(subject=list("aa"), session=[1, 2], age=[10, 11], age_1=[5, 5])
    assert_ages(read(table), [10, 11])


def test_the_sidecar_gives_the_unit_of_the_age_that_is_used(read, tmp_path):
    units = {"age": {"Units": "years"}, "age_at_session": {"Description": "Age in mo."}}
    write(tmp_path / "t.json", json.dumps(units))
    assert_ages(read(table_of(subject=["a", "b"], age=[4, 5], age_at_session=[60, 72])), [5, 6])


def test_the_hcps_age_ranges_yield_to_exact_ages(read):
    table = table_of(Subject=[100206, 100307], Age=["26-30", "31-35"])
    assert_ages(read(table), [NAN, NAN])
    assert_ages(read(table, "Subject,Age_in_Yrs 100307,33 100206,27"), [27, 33])
    assert_ages(read(table.assign(Age_in_Yrs=[27, 33])), [27, 33])


def test_adnis_roster_ids_and_visit_codes(read):
    table = table_of(
        COLPROT="ADNI2", RID=[21, 21, 31], VISCODE=["v02", "v11", "v02"], VISCODE2="scmri"
    )
    table.loc[1, "VISCODE2"] = "m12"
    rows = (
        "RID,PTID,VISCODE,AGE,DX,Years_bl 21,11_S_21,bl,70,CN,0 21,11_S_21,m12,70,MCI,1 "
        "31,23_S_31,bl,80,CN,0"
    )
    cohort = read(table, rows)
    assert_ages(cohort, [70, 71, 80])
    assert list(cohort.participants["group"]) == ["CN", "MCI", "CN"]
    assert "Conflicting" not in notices(cohort)


def test_uk_biobanks_age_is_that_of_the_imaging_visit(read, tmp_path):
    table = thickness(ids=["1000011", "1000022"]).add_suffix("_thickness | Instance 2")
    title = "Age when attended assessment centre | Instance {}"
    ages = pd.DataFrame(
        {"Age at recruitment": [50, 61], title.format(0): [50, 61], title.format(2): [60, 70]},
        table.index,
    )
    assert_ages(read(ages.join(table).reset_index()), [60, 70])
    assert_ages(read(table.reset_index(), participants=write(tmp_path / "a.csv", ages)), [60, 70])


def test_sessions_under_another_name_pair_only_if_their_numbers_agree(read):
    table = table_of(subject=["sub-7_ses-1", "sub-7_ses-2"])
    cohort = read(table, "id,visit,age sub-7,V1,60 sub-7,V2,62")
    assert_ages(cohort, [60, 62])
    assert "names sessions differently" in notices(cohort)
    assert_ages(read(table, "id,visit,age sub-7,V0,58 sub-7,V1,60 sub-7,V2,62"), [NAN, NAN])


@pytest.mark.parametrize(
    ("place", "pattern"),
    [
        ("{person}/ses-{visit}/thickness.csv", None),
        ("{person}/{visit}/T1_{row}/thickness.csv", r"(HCP_\d)/(?P<session>\d)"),
        ("{person}_ses-{visit}_thickness.csv", None),
    ],
)
def test_a_table_per_scan_with_the_person_and_session_in_its_path(tmp_path, place, pattern):
    visits = [("HCP_1", 1), ("HCP_1", 2), ("HCP_2", 1), ("HCP_2", 2)]
    for row, (person, visit) in enumerate(visits):
        path = tmp_path / "d" / place.format(person=person, visit=visit, row=row)
        write(path, thickness().iloc[row].rename("mean").to_frame())
    ages = write(
        tmp_path / "s.csv", "id,session,age\nHCP_2,2,71\nHCP_1,1,60\nHCP_1,2,62\nHCP_2,1,70"
    )
    cohort = load(tmp_path / "d", sessions=ages, id_pattern=pattern)
    assert_ages(cohort, [60, 62, 70, 71])
    np.testing.assert_allclose(cohort.thickness, thickness())
    assert list(cohort.participants["participant_id"]) == [person for person, _ in visits]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("gyrification_study.csv", ""),
        ("thickness_and_gyrification.csv", ""),
        ("anti-LGI-1.csv", ""),
        ("t.csv", "CT and gyrification\n"),
    ],
)
def test_a_mention_of_gyrification_is_no_statement_of_the_measure(tmp_path, name, title):
    text = title + thickness().assign(mean_gyrification=27.0).to_csv()
    assert_thickness(load(write(tmp_path / name, text)), thickness())


def test_a_refusal_for_the_files_name_says_so(tmp_path):
    with pytest.raises(InputError, match="Only its name"):
        load(write(tmp_path / "dk_gyrification.csv", thickness()))
    named = thickness().add_suffix("_thickness")
    assert_thickness(load(write(tmp_path / "dk_gyrification.csv", named)), thickness())


def test_thin_cortex_is_not_called_another_measure(tmp_path):
    thin = (thickness() / 100 + np.tile([0.6, 0.8, 1.4, 2.0], 17)).round(3)
    assert_thickness(load(write(tmp_path / "t.csv", thin)), thin)
    with pytest.raises(InputError, match="centimetres") as refusal:
        load(write(tmp_path / "t.csv", thickness() / 10))
    assert "gyrification" not in str(refusal.value)


@pytest.mark.parametrize(
    ("parcellation", "atlas", "pipeline"),
    [("aparc", "desikan", "FreeSurfer"), ("aparc.DKTatlas.mapped", "dkt", "FastSurfer")],
)
def test_an_exported_table_states_its_pipeline(tmp_path, parcellation, atlas, pipeline):
    for side in ("lh", "rh"):
        write(tmp_path / f"{side}.csv", as_freesurfer(thickness(atlas), side, parcellation))
    assert set(load(tmp_path).participants["pipeline"]) == {pipeline}


def test_pipelines_are_compared_between_manifests(tmp_path):
    export = write(tmp_path / "cat.csv", as_cat12(thickness()))
    assert set(load(export).participants["pipeline"]) == {"CAT12"}
    manifests = []
    for number, pipeline in enumerate(["FreeSurfer 5.3", "FreeSurfer 6"], 1):
        write(tmp_path / f"{number}.csv", thickness(ids=[f"P{number}"], seed=number))
        text = f'pipeline = "{pipeline}"\nfiles = [{{ path = "{number}.csv" }}]'
        manifests.append(write(tmp_path / f"{number}.toml", text))
    assert "pipeline" not in notices(load(*manifests))
    assert "different pipelines: FreeSurfer" in notices(load(manifests[0], export))


@pytest.mark.parametrize("atlas", ["schaefer200", "glasser"])
def test_the_real_cat12_subject_finds_its_age_in_ixis_table(real_data, atlas):
    ages = real_data / "ixi" / "IXI_age_gender.csv"
    folder = real_data / "samples" / "cat12_native"
    cohort = load(folder, participants=ages, id_pattern=r"IXI(\d+)", atlas=atlas)
    assert_ages(cohort, pd.read_csv(ages, index_col=0).loc[["sub-IXI054"], "age"])
    assert cohort.thickness.notna().all(axis=None)
    assert "do not agree" not in notices(cohort)
