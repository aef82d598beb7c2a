import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from input_files import assert_thickness, load, people, reasons, thickness, write

from neurovnn.atlas import Atlas, load_atlas
from neurovnn.cli import main
from neurovnn.cli._data import DataOptions
from neurovnn.exceptions import DataWarning, InputError

OTHERS = list("abcd")


def test_table_prints_what_was_read_and_reads_back(tmp_path, capsys):
    data = write(tmp_path / "t.csv", thickness())
    halves = people().rename(columns={"age": "years"}).assign(note="=1+1")
    flags = [
        f"--participants={write(tmp_path / f'{at}.csv', halves[at : at + 2])}" for at in (0, 2)
    ]
    assert main(["table", str(data), *flags, "--column", "age=years"]) == 0
    text = capsys.readouterr().out
    printed = pd.read_csv(io.StringIO(text))
    assert list(printed) == ["scan", "participant_id", "age", "sex", "site", "note", *thickness()]
    assert list(printed["age"]) == list(people()["age"])
    assert set(printed["note"]) == {"'=1+1"}
    again = load(write(tmp_path / "again.csv", text))
    assert_thickness(again, thickness())
    assert set(again.participants["note"]) == {"=1+1"}


def test_a_refusal_is_one_message_and_no_output(tmp_path, capsys):
    data = write(tmp_path / "t.csv", thickness().assign(age=[-9999, 30, 30, 30]))
    assert main(["table", str(data), "--min-quality", "70"]) == 2
    out, err = capsys.readouterr()
    assert out == ""
    assert len(err.splitlines()) == 1
    assert err.startswith("error: A quality cut-off needs")


def test_reading_a_table_imports_no_torch(tmp_path):
    script = "import sys, neurovnn.cli as c; sys.exit(c.main() or 'torch' in sys.modules)"
    command = [sys.executable, "-c", script, "table", write(tmp_path / "t.csv", thickness())]
    assert subprocess.run(command, capture_output=True, check=True).stdout.count(b"\n") == 5


def test_the_models_atlas_is_preferred_but_not_required(tmp_path):
    paths = [write(tmp_path / f"{n}.csv", thickness(n)) for n in ("desikan", "destrieux")]
    destrieux = load_atlas("destrieux")
    assert DataOptions().load(*paths, prefer=destrieux).atlas == destrieux
    assert DataOptions().load(paths[0], prefer=destrieux).atlas.name == "desikan"
    assert DataOptions(atlas="desikan").load(*paths, prefer=destrieux).atlas.name == "desikan"
    with pytest.raises(InputError, match="several atlases"):
        DataOptions().load(*paths, prefer=load_atlas("dkt"))
    own = Atlas("own", ["lh_front", "rh_front"], np.repeat([0, 1], 10242))
    assert DataOptions().load(write(tmp_path / "own.csv", thickness(own)), prefer=own).atlas == own


def test_scans_that_lack_the_chosen_atlas_are_accounted_for(tmp_path):
    first = write(tmp_path / "a.csv", thickness())
    second = write(tmp_path / "b.csv", thickness("destrieux", ["x"]))
    with pytest.warns(DataWarning, match="Excluded 1 of 5"):
        cohort = DataOptions().load(first, second, prefer=load_atlas("desikan"))
    assert reasons(cohort) == {"x": "no desikan thickness was found"}


@pytest.mark.filterwarnings("ignore:No row in the participants:neurovnn.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore:No usable age:neurovnn.exceptions.DataWarning")
@pytest.mark.filterwarnings("ignore:Different people have:neurovnn.exceptions.DataWarning")
def test_load_each_gives_one_cohort_per_atlas_in_order(tmp_path):
    fine = write(tmp_path / "fine.csv", thickness("schaefer100", OTHERS))
    coarse = write(tmp_path / "coarse.csv", thickness())
    more = write(tmp_path / "more.csv", thickness(ids=["x"]))
    tables = [write(tmp_path / "p.csv", people()), write(tmp_path / "q.csv", people(OTHERS))]
    options = DataOptions(participants=tables)
    found = [
        (cohort.atlas.name, len(cohort), cohort.participants["age"].count(), len(cohort.excluded))
        for cohort in options.load_each(fine, coarse, more)
    ]
    assert found == [("schaefer100", 4, 4, 0), ("desikan", 5, 4, 0)]
    assert len(DataOptions().load_each(coarse, more)) == 1

    same_people = write(tmp_path / "same.csv", thickness("destrieux", ["sub-1_T1w"]))
    with pytest.raises(InputError, match="several atlases"):
        DataOptions().load_each(coarse, same_people)
    with pytest.warns(DataWarning, match="no desikan thickness was found"):
        chosen = DataOptions(atlas="desikan").load_each(coarse, same_people, fine)
    assert [cohort.atlas.name for cohort in chosen] == ["desikan", "schaefer100"]


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_table_prints_utf8_whatever_the_locale(tmp_path, monkeypatch, encoding):
    ids = ["Zoë", "Вера", "c", "d"]
    data = tmp_path / "t.csv"
    thickness().set_axis(ids).rename_axis("participant_id").to_csv(data, encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    printed = subprocess.check_output([sys.executable, "-m", "neurovnn", "table", data])
    assert set(pd.read_csv(io.BytesIO(printed), encoding="utf-8")["scan"]) == set(ids)
