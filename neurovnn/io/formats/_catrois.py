"""CAT12's regional thickness of one scan, in catROIs_* files."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from neurovnn.atlas import match_regions, measure_of, words_of
from neurovnn.cohort import other_measure, why_unmatched
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io._found import Failure, Found
from neurovnn.people import as_millimetres


class _Entry(NamedTuple):
    """One atlas in a catROIs file."""

    atlas: str
    names: tuple[str, ...]
    measures: Mapping[str, Any]
    """XML text stays unparsed until it is needed."""
    revision: str = ""

    @property
    def thickness(self) -> Any:
        return self.measures.get("thickness", self.measures.get("mean_thickness"))


def read_catrois(path: Path, found: Found) -> None:
    """Add every known atlas in a catROIs file."""
    scan, n_before = str(path.absolute()), len(found.blocks)
    entries = entries_in(path)
    with_thickness = [entry for entry in entries if entry.thickness is not None]
    if not with_thickness:
        tags = {tag for entry in entries for tag in entry.measures}
        if not tags:
            raise InputError(f"{path} holds no regional thickness. Give CAT12's catROIs files.")
        measures = sorted({measure_of(words_of(tag)) or tag for tag in tags})
        raise InputError(other_measure(str(path), " and ".join(measures)))
    matched = [(entry, match_regions(entry.names, found.own)) for entry in with_thickness]
    wanted = [pair for pair in matched if any(m.atlas == found.own for m in pair[1].matches)]
    for entry, matching in wanted or matched:
        values = numbers_in(entry.thickness, path)
        if len(values) == len(entry.names):
            found.add_scan(str(path), scan, matching, values, "CAT12")
        else:
            counts = f"{len(entry.names)} names but {len(values)} values"
            reason = f"{path}: {entry.atlas} has {counts}"
            found.failures += [Failure(scan, reason, match.atlas) for match in matching.matches]
        if entry.revision:
            found.revisions[scan] = entry.revision
    if len(found.blocks) == n_before and not (found.failures and found.failures[-1].scan == scan):
        names = with_thickness[0].names
        raise InputError(why_unmatched(str(path), match_regions(names, found.own), names))


def entries_in(path: Path) -> list[_Entry]:
    return list(_mat_entries(path) if path.suffix.lower() == ".mat" else _xml_entries(path))


def _xml_entries(path: Path) -> Iterator[_Entry]:
    rest, known_names = _without_names(_bytes.read_bytes(path))
    root = _bytes.parse_xml(rest, path)
    for atlas in [*root, *root.iterfind("ROI/*")]:
        names, data = atlas.find("names"), atlas.find("data")
        if names is not None and data is not None:
            listed = known_names.get(names.get("list")) or tuple(item.text or "" for item in names)
            texts = {str(measure.tag): measure.text or "" for measure in data}
            yield _Entry(str(atlas.tag), listed, texts, (atlas.findtext("version") or "").strip())
        elif rows := [[(cell.text or "").strip() for cell in row] for row in atlas.iterfind("tr")]:
            # The earliest releases wrote a table, with a header row.
            columns = {tag: tuple(cells) for tag, *cells in zip(*rows, strict=False)}
            listed = next((cells for tag, cells in columns.items() if "name" in tag.lower()), ())
            texts = {tag: " ".join(c or "NaN" for c in columns[tag]) for tag in list(columns)[1:]}
            yield _Entry(str(atlas.tag), listed, texts)


def _without_names(xml: bytes) -> tuple[bytes, dict[str, tuple[str, ...]]]:
    """Swap each list of names for a reference to it.

    The lists are most of a file and the same in all of a study's, so each is parsed only once.
    """
    first, *sections = xml.split(b"<names>")
    kept, lists = [first], {}
    for number, section in enumerate(sections):
        items, closed, rest = section.partition(b"</names>")
        if closed and (names := _parse_names(items)):
            lists[str(number)] = names
            kept += [b'<names list="%d"/>' % number, rest]
        else:
            kept += [b"<names>", section]
    return b"".join(kept), lists


@lru_cache(maxsize=64)
def _parse_names(items: bytes) -> tuple[str, ...]:
    try:
        return tuple(item.text or "" for item in _bytes.parse_xml(b"<n>%b</n>" % items, "names"))
    except InputError:  # The list stays in the file, whose own parse says what is wrong.
        return ()


def numbers_in(thickness: Any, path: Path) -> np.ndarray:
    if isinstance(thickness, str):
        cells = thickness.replace(";", " ").replace("[", " ").replace("]", " ").split()
    else:
        cells = list(map(str, np.ravel(thickness).tolist()))
    values, unreadable = as_millimetres(cells)
    if unreadable:
        raise InputError(f"{path}: the thickness {cells[unreadable[0]][:40]!r} is not a number.")
    return values


def _mat_entries(path: Path) -> Iterator[_Entry]:
    for name, atlas in _bytes.read_struct(path).items():
        if isinstance(atlas, Mapping) and {"names", "data"} <= atlas.keys():
            try:
                names = tuple(str(item) if isinstance(item, str) else "" for item in atlas["names"])
                yield _Entry(name, names, dict(atlas["data"]), str(atlas.get("version", "")))
            except (TypeError, ValueError) as error:
                raise InputError(f"{path} is not CAT12's .mat file ({error!r}).") from error
