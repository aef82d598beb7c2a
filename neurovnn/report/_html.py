"""Turning sections into one HTML page, and the files beside it."""

import base64
import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import matplotlib
from matplotlib.transforms import Bbox

from neurovnn._messages import PathLike, track
from neurovnn._output import atomic_file, check_writable, earlier_results, record_results, write_csv
from neurovnn.brainage import MARKERS
from neurovnn.exceptions import InputError
from neurovnn.report._blocks import (
    Answers,
    Block,
    Chart,
    Code,
    Columns,
    Items,
    Rotatable,
    Section,
    Table,
    cell_text,
    flattened,
)
from neurovnn.report._rotatable import rotatable_data

_DPI, _STAMP_INCHES = 300, 0.12
_MOST_ROWS = 100
_NUMBER = re.compile(r"–|([<>] )?[+−-]?[\d.]([\d. ()−+–%e]|to)*")


def files_folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}_files")


def check_report_output(path: PathLike, overwrite: bool) -> Path:
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report's name must end in .html; got {path}.")
    path = check_writable(path, overwrite)
    check_writable(files_folder(path), overwrite, folder=True)
    return path


def write_page(
    path: Path, title: str, sections: Sequence[Section], mark: str | None, overwrite: bool
) -> None:
    """Write everything or nothing. `mark` goes on each table and figure, to say "simulated"."""
    earlier = earlier_results(files_folder(path), "page")
    with atomic_file(path, overwrite, companions=earlier) as page:
        folder = files_folder(page)
        folder.mkdir()
        prepared = [
            {
                "title": section.title,
                "alert": section.alert,
                "blocks": [_prepare(b, folder, mark) for b in section.blocks],
            }
            for section in track(sections, "Drawing the report", len(sections))
        ]
        turns = any(
            isinstance(b, Rotatable) for section in sections for b in flattened(section.blocks)
        )
        text = _template().render(
            title=title, mark=mark, sections=prepared, plotly=_plotly_script() if turns else None
        )
        page.write_text(text, encoding="utf-8")
        record_results(folder, files_folder(path), "page")


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("neurovnn.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template("page.html")


def _plotly_script() -> str:
    from plotly.offline import get_plotlyjs

    return str(get_plotlyjs())


def _prepare(block: Block, folder: Path, mark: str | None) -> dict[str, Any]:
    if isinstance(block, str):
        return {"kind": "text", "text": block}
    if isinstance(block, Code):
        return {"kind": "code", "text": block.text}
    if isinstance(block, Items | Answers):
        return {"kind": type(block).__name__.lower(), "texts": block.texts}
    if isinstance(block, Columns):
        sides = [[_prepare(b, folder, mark) for b in side] for side in (block.wide, block.narrow)]
        return {"kind": "columns", "sides": sides}
    if isinstance(block, Rotatable):
        shown = {"names": list(block.maps), "data": rotatable_data(block), "links": {}}
        return {"kind": "rotatable", "caption": block.caption} | shown
    kinds = ("csv",) * bool(block.name) if isinstance(block, Table) else ("png", "svg")
    files = {kind: folder / f"{block.name}.{kind}" for kind in kinds}
    assert not any(file.exists() for file in files.values()), f"{block.name} is used twice"
    links = {kind.upper(): quote(f"{folder.name}/{file.name}") for kind, file in files.items()}
    common = {"name": block.name, "caption": block.caption, "links": links}
    if isinstance(block, Chart):
        return common | _save_chart(block, files, mark)
    for file in files.values():
        write_csv(block.frame.assign(simulated=mark) if mark else block.frame, file, index=False)
    return common | _layout(block)


def _layout(table: Table) -> dict[str, Any]:
    shown = table.frame if table.shown is None else table.shown
    kept = shown[:_MOST_ROWS] if table.name else shown
    rows = [list(map(cell_text, row)) for row in kept.itertuples(index=False)]
    numeric = [all(map(_is_number, column)) for column in zip(*rows, strict=True)]
    rest = f"These are the first {_MOST_ROWS} of {len(shown)} rows. {table.name}.csv has them all."
    return {
        "kind": "table",
        "headings": list(shown.columns),
        "rows": rows,
        "numeric": numeric,
        "rest": rest if len(shown) > len(kept) else "",
    }


def _is_number(text: str) -> bool:
    return any(_NUMBER.fullmatch(text.removesuffix(each.unit)) for each in MARKERS.values())


def _save_chart(chart: Chart, files: dict[str, Path], mark: str | None) -> dict[str, Any]:
    figure = chart.figure
    width, height = figure.get_size_inches()
    # The mark has a strip of its own above the figure.
    stamp = figure.text(0.997, 1, mark or "", size=6, color="0.4", ha="right", va="bottom")
    stamp.set_in_layout(False)
    frame = Bbox([[0, 0], [width, height + _STAMP_INCHES * bool(mark)]])
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "neurovnn"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The plots have said so.
        figure.savefig(files["png"], dpi=_DPI, bbox_inches=frame)
        figure.set_layout_engine("none")  # It is laid out now.
        figure.savefig(files["svg"], dpi=_DPI, bbox_inches=frame, metadata={"Date": None})
    stamp.remove()
    png = base64.b64encode(files["png"].read_bytes()).decode()
    return {"kind": "chart", "png": png, "inches": round(float(width), 2)}
