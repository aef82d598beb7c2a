import io
import os
import signal
import stat
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from neurovnn._output import (
    atomic_file,
    check_writable,
    csv_text,
    results_folder,
    staged,
    write_csv,
)
from neurovnn.exceptions import InputError

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


@posix_only
@pytest.mark.parametrize(
    ("accident", "message"),
    [
        # The limit makes the kernel fail a write part-way, as a full disk does.
        ("resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))", "File too large: '{}'"),
        ("new.write_text('half'); signal.raise_signal(signal.SIGINT)", "KeyboardInterrupt"),
    ],
)
def test_a_full_disk_or_ctrl_c_keeps_the_old_file(tmp_path, accident, message):
    (tmp_path / "out.csv").write_text("old")
    script = f"""
import resource, signal, sys
from neurovnn._output import atomic_file
signal.signal(signal.SIGINT, signal.default_int_handler)
with atomic_file(sys.argv[1], True) as new:
    new.with_name("beside.csv").write_text("whole")
    {accident}
    new.write_text("x" * 100_000)
"""
    command = [sys.executable, "-c", script, tmp_path / "out.csv"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stderr.strip().endswith(message.format(tmp_path))
    assert contents(tmp_path) == {"out.csv": "old"}


@pytest.mark.parametrize("is_moved", [False, True])
@pytest.mark.parametrize("fatal_move", range(5))
def test_ctrl_c_between_moves_puts_everything_back(tmp_path, monkeypatch, fatal_move, is_moved):
    for name in ("a", "z", "other"):
        (tmp_path / name).write_text(f"old {name}")
    before, moves, replace = contents(tmp_path), [], Path.replace

    def interrupted(source, target):
        moves.append(source)
        is_fatal = len(moves) == fatal_move + 1
        if is_moved or not is_fatal:
            replace(source, target)
        if is_fatal:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt), staged(tmp_path) as scratch:
        (scratch / "deep" / "er").mkdir(parents=True)
        for name in ("a", "deep/er/b", "z"):
            (scratch / name).write_text("new")
    assert contents(tmp_path) == before


def test_files_appear_together_and_folders_only_on_success(tmp_path):
    out = tmp_path / "made" / "out.csv"
    with pytest.raises(ZeroDivisionError), atomic_file(out, False) as new:
        new.write_text(str(1 / 0))
    assert contents(tmp_path) == {}
    for text in ("first", "second"):
        with atomic_file(out, True) as new:
            new.write_text(text)
            new.with_suffix(".json").write_text(text)
        assert contents(tmp_path) == {"made": False, "made/out.csv": text, "made/out.json": text}


@pytest.mark.parametrize("existing", ["out.csv", "out.json"])
def test_nothing_is_replaced_unasked(tmp_path, existing):
    (tmp_path / existing).write_text("old")
    with (
        pytest.raises(InputError, match="--force"),
        atomic_file(tmp_path / "out.csv", False) as new,
    ):
        new.write_text("new")
        new.with_suffix(".json").write_text("new")
    assert contents(tmp_path) == {existing: "old"}


@posix_only
def test_only_ordinary_files_are_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="device or a pipe"):
        check_writable(tmp_path / "pipe", True)
    with pytest.raises(InputError, match="is a folder"):
        check_writable(tmp_path, True)


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_trailing_slash_is_a_folder(tmp_path, overwrite):
    with pytest.raises(InputError, match="names a folder"):
        check_writable(f"{tmp_path}/new/", overwrite)
    assert check_writable(f"{tmp_path}/new/", overwrite, folder=True) == tmp_path / "new"


def test_an_output_folder_itself_must_be_writable_and_not_its_parent(tmp_path, monkeypatch):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/locked").mkdir()
    monkeypatch.setattr(os, "access", lambda path, _: Path(path).name == "mine")
    with pytest.raises(InputError, match="locked is not a writable folder"):
        check_writable(tmp_path / "mine/locked", True, folder=True)
    assert check_writable(tmp_path / "mine", True, folder=True).name == "mine"


def save(path, text, *, folds=True, overwrite=True):
    with atomic_file(path, overwrite, companions=[path.with_suffix(".folds")]) as new:
        new.write_text(text)
        if folds:
            new.with_suffix(".folds").write_text(text)


def test_companions_go_with_the_old_file_but_not_unasked(tmp_path):
    save(tmp_path / "m.model", "old")
    save(tmp_path / "m.model", "new", folds=False)
    assert contents(tmp_path) == {"m.model": "new"}
    (tmp_path / "m.model").rename(tmp_path / "m.folds")
    with pytest.raises(InputError, match=r"m\.folds exists"):
        save(tmp_path / "m.model", "newer", folds=False, overwrite=False)


@pytest.mark.parametrize("fatal_move", [None, 1, 2, 3])
def test_no_moment_has_a_model_beside_other_folds(tmp_path, monkeypatch, fatal_move):
    model, folds, moments, replace = tmp_path / "m.model", tmp_path / "m.folds", [], Path.replace
    save(model, "old")

    def watched(source, target):
        replace(source, target)
        moments.append((model.read_text(), folds.read_text() if folds.exists() else None))
        if len(moments) == fatal_move:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", watched)
    with pytest.raises(KeyboardInterrupt) if fatal_move else nullcontext():
        save(model, "new")
    assert all(side in (None, main) for main, side in moments)
    last = "old" if fatal_move else "new"
    assert contents(tmp_path) == {"m.model": last, "m.folds": last}


@posix_only
def test_replacing_keeps_the_mode_and_the_link(tmp_path):
    real, link = tmp_path / "store/first.model", tmp_path / "latest.model"
    save(real, "old")
    real.chmod(0o640)
    link.symlink_to(real)
    save(link, "new")
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert contents(real.parent) == {"first.model": "new"}
    assert (tmp_path / "latest.folds").read_text() == "new"


def test_files_are_written_in_a_folder_with_the_usual_permissions(tmp_path):
    (tmp_path / "usual").mkdir()
    with staged(tmp_path) as scratch:
        assert scratch.parent.samefile(tmp_path)
        assert scratch.stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix_only
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGKILL"])
def test_a_kill_leaves_nothing_hidden_past_the_next_write(tmp_path, name):
    (tmp_path / "out.csv").write_text("old")
    script = f"""
import signal, sys
from neurovnn._output import atomic_file
signal.signal(signal.SIGHUP, signal.SIG_DFL)
with atomic_file(sys.argv[1], True) as new:
    new.write_text("half")
    signal.raise_signal(signal.{name})
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "out.csv"])
    assert result.returncode == -getattr(signal, name)
    if name == "SIGKILL":
        assert len(list(tmp_path.iterdir())) == 2
        with staged(tmp_path):
            pass
    assert contents(tmp_path) == {"out.csv": "old"}


def test_scratch_that_may_be_in_use_is_left_alone(tmp_path):
    recent, old = (tmp_path / f".neurovnn-elsewhere-{pid}-0123abcd" for pid in (1, 2))
    recent.mkdir()
    old.mkdir()
    os.utime(old, (0, 0))
    with staged(tmp_path) as busy, staged(tmp_path):
        assert busy.is_dir()
    assert list(tmp_path.iterdir()) == [recent]


def test_text_never_becomes_a_formula():
    table = pd.DataFrame({"=a": ["@x"], "gap": [-1.5]}, pd.Index(["+A1"], name="scan"))
    assert csv_text(table) == "scan,'=a,gap\n'+A1,'@x,-1.5\n"


def test_numbers_written_as_text_stay_numbers():
    numbers, formulas = ["-1", "+2.5", "-.5e-3"], ["-1+1", "=1", "-", "-1\n=2", "@1", "-A1"]
    text = csv_text(pd.DataFrame({"-1": numbers + formulas}), index=False)
    cells = pd.read_csv(io.StringIO(text), dtype=str)["-1"]
    assert list(cells) == numbers + [f"'{cell}" for cell in formulas]


def write_results(folder, kind, *names):
    with results_folder(folder, kind, overwrite=True) as scratch:
        for name in names:
            (scratch / name).write_text(kind)


def test_a_rerun_removes_only_its_own_unchanged_files(tmp_path):
    write_results(tmp_path, "first", "kept", "stale", "edited")
    write_results(tmp_path, "second", "other")
    for name in ("edited", "own"):
        (tmp_path / name).write_text("mine")
    write_results(tmp_path, "first", "kept")
    assert {path.name for path in tmp_path.glob("[!.]*")} == {"kept", "edited", "own", "other"}


@pytest.mark.parametrize("text", ["", "[]", '{"first": ["own"]}', '{"first": {"own": []}}'])
def test_a_damaged_record_removes_nothing(tmp_path, text):
    (tmp_path / "own").write_text("mine")
    (tmp_path / ".neurovnn.json").write_text(text)
    write_results(tmp_path, "first", "new")
    assert (tmp_path / "own").exists()


def test_a_folder_emptied_by_hand_needs_no_force(tmp_path):
    write_results(tmp_path, "first", "only")
    (tmp_path / "only").unlink()
    assert check_writable(tmp_path, False, folder=True) == tmp_path


def test_a_wide_table_reads_back(tmp_path):
    values = np.random.default_rng(0).normal(size=(3, 40))
    values[1, 5] = np.nan
    table = pd.DataFrame(values, pd.Index(['a,"b"\nc', "nan-1", "=1+1"], name="scan")).add_prefix(
        "r"
    )
    table["note"] = "Simulated, all"
    write_csv(table, tmp_path / "wide.csv")
    found = pd.read_csv(tmp_path / "wide.csv", index_col="scan")
    pd.testing.assert_frame_equal(found, table.rename({"=1+1": "'=1+1"}), rtol=1e-9)
