import re
import runpy
import sys
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[2] / "benchmarks"
SCRIPTS = [
    path.name
    for path in sorted(FOLDER.glob("*.py"))
    if '__name__ == "__main__"' in path.read_text("utf-8")
]
# Any other script runs once, without arguments.
ARGUMENTS = {"accuracy.py": ["", "--ablation"], "groups.py": ["planted", "sham", "abide"]}
COMMANDS = [f"{name} {each}".strip() for name in SCRIPTS for each in ARGUMENTS.get(name, [""])]


@pytest.fixture
def benchmark_imports(monkeypatch):
    """Let scripts import their neighbours, afresh in each test as in a new process."""
    monkeypatch.syspath_prepend(FOLDER)
    yield
    for path in FOLDER.glob("*.py"):
        if getattr(sys.modules.get(path.stem), "__file__", None) == str(path):
            del sys.modules[path.stem]


@pytest.mark.usefixtures("benchmark_imports")
@pytest.mark.parametrize("command", COMMANDS)
def test_a_tiny_run_prints_its_tables(command, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("NEUROVNN_TINY", "1")
    monkeypatch.setattr(sys, "argv", command.split())
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(FOLDER / sys.argv[0]), run_name="__main__")
    notice, tables = capsys.readouterr().out.split("\n", 1)
    assert "no measurement" in notice
    assert re.search(r"\d\.\d", tables) and "Empty DataFrame" not in tables


@pytest.mark.usefixtures("benchmark_imports")
def test_a_full_run_is_not_cut(monkeypatch, capsys, small_vnn):
    monkeypatch.delenv("NEUROVNN_TINY", raising=False)
    tiny, settings = runpy.run_path(str(FOLDER / "tiny.py")), small_vnn.get_params()
    assert tiny["sized"](500, 5) == 500
    assert tiny["quick"](small_vnn).get_params() == settings
    assert not capsys.readouterr().out
