"""What users can say of their data: in Python, on the command line and in manifests."""

import io

import numpy as np
import pandas as pd
import pytest
from input_files import IDS, load, notices, people, reasons, thickness, write, write_stats

from neurovnn.cli import main
from neurovnn.exceptions import InputError


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "t.csv", thickness())
    write(tmp_path / "p.csv", people().assign(DX=["hc", "ad", "hc", "hc"], qc=[1, 1, 0, 1]))


def test_an_id_pattern(tmp_path):
    write(tmp_path / "t.csv", thickness(ids=["IXI054-Guys-0707-T1", "IXI002-HH-0054-T1"]))
    for ids in ([2, 54], ["sub-IXI002", "sub-IXI054"]):
        write(tmp_path / "p.csv", f"IXI_ID,AGE\n{ids[0]},20\n{ids[1]},54")
        cohort = load("t.csv", participants="p.csv", id_pattern=r"IXI(\d+)")
        assert cohort.participants[["participant_id", "age"]].to_numpy().tolist() == [
            ["054", 54],
            ["002", 20],
        ]
        assert cohort.notices == []


def test_a_pattern_can_give_the_session(tmp_path):
    write(tmp_path / "t.csv", thickness(ids=["P1_MR2", "P1_MR1"]))
    write(tmp_path / "p.csv", "id,visit,age\nP1,1,60\nP1,2,62")
    cohort = load("t.csv", participants="p.csv", id_pattern=r"(P\d+)_MR(?P<session>\d)")
    assert list(cohort.participants["age"]) == [62, 60]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"DX": "HC", "qc": 1}, ["sub-1", "sub-11"]),
        ({"site": ["Oslo", "München"], "sex": "F"}, ["sub-1", "sub-11"]),
        ({"participant_id": {"sub-2"}}, ["sub-2"]),
    ],
)
def test_a_row_filter(where, kept):
    cohort = load("t.csv", participants="p.csv", where=where)
    assert list(cohort.thickness.index) == kept
    np.testing.assert_array_equal(cohort.thickness, thickness().loc[kept])
    assert (cohort.notices, len(cohort.excluded)) == ([], 0)


def test_a_filter_chooses_among_a_persons_rows(tmp_path):
    write(tmp_path / "t.csv", thickness(ids=["a", "a"]).assign(qc=["fail", "pass"]))
    write(tmp_path / "p.csv", "id,visit,age\na,bl,60\na,m24,62\nb,bl,50")
    cohort = load("t.csv", participants="p.csv", where={"visit": "m24", "qc": "pass"})
    assert (list(cohort.participants["age"]), cohort.notices) == ([62], [])
    np.testing.assert_array_equal(cohort.thickness.iloc[0], thickness().iloc[1])


def test_a_misspelt_value_is_told():
    cohort = load("t.csv", participants="p.csv", where={"DX": ["hc", "add"]})
    assert notices(cohort) == "No scan has DX = add; the values are ad, hc."


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": {"nope": 1}}, "no table has the column 'nope'"),
        ({"where": {"DX": "mci"}}, "the values are ad, hc"),
        ({"where": "qc=1"}, "must be a dictionary"),
        ({"id_pattern": "sub"}, "no brackets"),
        ({"id_pattern": "(sub"}, "regular expression"),
        ({"id_pattern": r"IXI(\d+)"}, "fits no scan"),
        ({"source": "both"}, "source must be one of"),
        ({"labels": {"u.csv": {"site": "A"}}}, "nothing was read from there"),
        ({"labels": {"t.csv": {"age": 3}}}, "session, site or group"),
        ({"min_euler": -100}, "needs FreeSurfer's"),
        ({"min_euler": 100}, "min_euler must be"),
    ],
)
def test_refusals(options, cause):
    with pytest.raises(InputError, match=cause):
        load("t.csv", participants="p.csv", **options)


def test_labels_for_folders(tmp_path):
    for seed, folder in enumerate(["first", "second"]):
        write_stats(tmp_path / folder, thickness(ids=["P1"], seed=seed))
    write(tmp_path / "p.csv", "id,age,age_ses02\nP1,60,62")
    labels = {"first": {"session": 1, "site": "A"}, "second": {"session": 2, "site": "B"}}
    found = load("first", "second", participants="p.csv", labels=labels).participants
    assert found[["participant_id", "age", "site"]].to_numpy().tolist() == [
        ["P1", 60, "A"],
        ["P1", 62, "B"],
    ]


def test_the_command_line_and_a_manifest_say_the_same(tmp_path, capsys):
    write(tmp_path / "t.csv", thickness(ids=[f"{name}.a" for name in "ABCD"]))
    write(tmp_path / "u.csv", thickness(ids=[f"{name}.b" for name in "ABCD"], seed=1))
    write(tmp_path / "p.csv", "id,age,age_v2\nA,60,62\nB,70,73\nC,1,2\nD,3,4")
    write(tmp_path / "q.csv", "id,qc\nA,ok\nB,good\nC,bad\nD,bad")
    write(
        tmp_path / "study.toml",
        """id_pattern = '^(\\w)'
        source = "tables"
        where = { qc = ["ok", "good"] }
        files = [
            { path = "t.csv", session = 1 },
            { path = "u.csv", session = 2, group = "treated" },
            { path = "p.csv", role = "participants" },
            { path = "q.csv", role = "participants" },
        ]""",
    )
    flags = (
        r"t.csv u.csv --participants p.csv --participants q.csv --id-pattern ^(\w) --source tables "
        "--where qc=ok,good --label t.csv:session=1 --label u.csv:session=2 "
        "--label u.csv:group=treated"
    )
    for arguments in (flags.split(), ["study.toml"]):
        main(["table", *arguments])
        found = pd.read_csv(io.StringIO(capsys.readouterr().out))
        assert list(found["participant_id"]) == list("ABAB")
        assert list(found["age"]) == [60, 70, 62, 73]
        assert list(found["group"].fillna("")) == ["", "", "treated", "treated"]


@pytest.mark.parametrize(
    "columns",
    [
        {"Euler": [-20, -200, -100, np.nan]},
        {"lh_euler": [-10, -300, -90, -2], "rh_euler": [-30, -100, -110, np.nan]},
        {"SurfaceHoles": [22, 202, 102, np.nan]},
    ],
)
def test_the_euler_number_is_a_quality_score(tmp_path, columns):
    cohort = load(write(tmp_path / "t.csv", thickness().assign(**columns)), min_euler=-100)
    assert list(cohort.thickness.index) == [IDS[0], IDS[2]]
    assert reasons(cohort)["sub-2"] == "Euler number -200 is below -100"


def test_qtims_two_sessions(real_data):
    folder = real_data / "qtim"
    table = pd.read_csv(folder / "participants.tsv", sep="\t", index_col=0)
    plain = load(*sorted(folder.glob("fs*")), participants=folder / "participants.tsv")
    bundled = load(f"qtim={folder}")
    for cohort in (plain, bundled):
        found = pd.concat([cohort.participants, cohort.excluded_participants])
        for session, column, count in (("ses-01", "age", 1135), ("ses-02", "age_ses02", 132)):
            own = found[found["session"] == session]
            assert len(own) == count
            np.testing.assert_array_equal(own["age"], table[column].reindex(own["participant_id"]))
    assert set(bundled.participants["group"]) == {"control"}
