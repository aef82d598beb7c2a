"""Turning sections into one HTML page, and the files beside it."""

import base64
import warnings
from collections.abc import Sequence
from pathlib import Path

import jinja2
import matplotlib
from matplotlib.transforms import Bbox
from plotly.offline import get_plotlyjs

from neurovnn._messages import PathLike, track
from neurovnn._output import atomic_file, check_writable, earlier_results, record_results, write_csv
from neurovnn.exceptions import InputError
from neurovnn.report._blocks import Chart, Section, Table, flattened
from neurovnn.report._rotatable import Rotatable

_DPI, _STAMP_INCHES = 300, 0.12
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("neurovnn.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
)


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
    blocks = [block for section in sections for block in flattened(section.blocks)]
    with atomic_file(path, overwrite, companions=earlier) as page:
        folder, images = files_folder(page), {}
        folder.mkdir()
        for block in track(blocks, "Drawing the report", len(blocks)):
            if isinstance(block, Chart):
                images[block.name] = _save_chart(block, folder, mark)
            elif isinstance(block, Table) and block.name:
                table = block.frame.assign(simulated=mark) if mark else block.frame
                write_csv(table, folder / f"{block.name}.csv", index=False)
        text = _TEMPLATES.get_template("page.html").render(
            title=title,
            mark=mark,
            sections=[section for section in sections if section.blocks],
            folder=folder.name,
            images=images,
            plotly=any(isinstance(block, Rotatable) for block in blocks) and get_plotlyjs(),
        )
        page.write_text(text, encoding="utf-8")
        record_results(folder, files_folder(path), "page")


def _save_chart(chart: Chart, folder: Path, mark: str | None) -> str:
    """Write both files, and give the PNG in base 64."""
    figure, png = chart.figure, folder / f"{chart.name}.png"
    width, height = figure.get_size_inches()
    # The mark has a strip of its own above the figure.
    figure.text(0.997, 1, mark or "", size=6, color="0.4", ha="right", va="bottom", in_layout=False)
    frame = Bbox([[0, 0], [width, height + _STAMP_INCHES * bool(mark)]])
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.hashsalt": "neurovnn"}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The plots have said so.
        figure.savefig(png, dpi=_DPI, bbox_inches=frame)
        figure.set_layout_engine("none")  # It is laid out now.
        figure.savefig(
            png.with_suffix(".svg"), dpi=_DPI, bbox_inches=frame, metadata={"Date": None}
        )
    return base64.b64encode(png.read_bytes()).decode()
