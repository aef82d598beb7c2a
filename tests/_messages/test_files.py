import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from neurovnn._messages._files import atomic_file, check_writable, csv_text, staged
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
from neurovnn._messages import atomic_file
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


def test_text_never_becomes_a_formula():
    table = pd.DataFrame({"=a": ["@x"], "gap": [-1.5]}, pd.Index(["+1"], name="scan"))
    assert csv_text(table) == "scan,'=a,gap\n'+1,'@x,-1.5\n"
