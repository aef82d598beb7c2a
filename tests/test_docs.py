import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import neurovnn as nv
from neurovnn.cli._app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))


def code_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if code_blocks(p)], ids=lambda p: p.name)
@pytest.mark.filterwarnings("default::neurovnn.NeuroVNNWarning")
def test_the_code_on_a_page_runs(page, tmp_path, monkeypatch, capsys, request):
    if "nv.fetch(" in "".join(code_blocks(page)):  # The files are there, so nothing is downloaded.
        monkeypatch.setenv("NEUROVNN_DATA", str(request.getfixturevalue("real_data")))
    monkeypatch.chdir(tmp_path)
    exec(compile("\n".join(code_blocks(page)), page.name, "exec"), {"__name__": "page"})
    assert capsys.readouterr().out or any(tmp_path.iterdir()), "An example should show something."


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)\s]+)\)", page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_api_page_lists_every_public_name_and_command():
    text = (ROOT / "docs/api.md").read_text("utf-8")
    names = [*nv.__all__, *(f"neurovnn {name}" for name in app if not name.startswith("-"))]
    assert [name for name in names if not re.search(rf"`{name}[`( ]", text)] == []


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda p: p.name)
def test_a_notebook_runs_and_is_saved_with_its_pictures(path, tmp_path, monkeypatch):
    def n_pictures(notebook):
        outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
        return sum("image/png" in output.get("data", {}) for output in outputs)

    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    saved = n_pictures(notebook)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    assert n_pictures(notebook) == saved > 0
