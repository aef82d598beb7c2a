"""What the files say beside thickness, as the tables that `people` reads."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from neurovnn._messages import track
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io._labels import PathLabels
from neurovnn.io.formats import read_report, report_beside, volumes_beside
from neurovnn.people import Identified, Table, measured_in_scans, scan_names


def tables_of_scans(found: Found, labels: PathLabels, of_all: Mapping[str, str]) -> list[Table]:
    """One table for all the files of one scan each, if there are any, and then each table's own."""
    has_surfaces = any(block.thickness_source == "surfaces" for block in found.blocks)
    stated = {failure.scan: labels.of(failure.scan) for failure in found.failures}
    tables: dict[Table, Table] = {}
    # A scan may have tables on other atlases, and surfaces on the one in question.
    for block in sorted(found.blocks, key=lambda block: block.atlas == found.own):
        origin = {"pipeline": block.pipeline} if block.pipeline else {}
        if origin or has_surfaces:
            origin["thickness_source"] = block.thickness_source
        if block.table is None:
            found.facts[block.scans[0]].update(origin)
            stated[block.scans[0]] = labels.of(block.source, block.scans[0])
            continue
        if (table := block.table) not in tables:
            cells = table.cells.assign(**{k: v for k, v in origin.items() if k not in table.cells})
            tables[table] = labels.on(replace(table, cells=cells), **of_all)
        block.table = tables[table]
    if not stated:
        return list(tables.values())
    paths = list(stated)
    for path, revision in found.revisions.items():
        found.facts[path].setdefault("pipeline_version", f"r{revision}")
    of_cat12 = (path for path in paths if "catROIs_" in Path(path).name)
    beside = {path: file for path in of_cat12 if (file := report_beside(Path(path)))}
    for path, facts in _read_reports(beside, found).items():
        found.facts[path].update(facts)
    found.reports = list(set(found.reports) - set(beside.values()))
    cells = pd.DataFrame([found.facts[path] for path in paths], range(len(paths)))
    own = [{**of_all, **stated[path]} for path in paths]
    files = Table("the scans' files", cells, is_text=False, labels=own, scan_paths=paths)
    return [files, *tables.values()]


def tables_of_reports(found: Found) -> list[Table]:
    """The CAT12 reports that lie beside no scan's files, as when they come with the CSV export."""
    files = sorted(found.reports)
    names = scan_names([str(file.with_name(file.name.removeprefix("cat_"))) for file in files])
    facts = _read_reports(dict(zip(names, files, strict=True)), found)
    cells = pd.DataFrame(list(facts.values()))
    table = Table("CAT12's reports", cells, "reports", is_text=False, scan_paths=list(facts))
    return [table] if facts else []


def volumes_of(found: Found, identified: Identified, labels: PathLabels) -> pd.DataFrame:
    """The volumes that lie in other files than the thickness, by scan."""
    beside = {
        name: own
        for table, names in identified.names.items()
        for path, name in zip(table.scan_paths, names, strict=False)
        if name and (own := volumes_beside(path))
    }
    listed, faults = measured_in_scans(list(map(labels.on, found.volume_tables)), identified)
    found.volume_faults += faults
    return listed.combine_first(pd.DataFrame.from_dict(beside, orient="index"))


def _read_reports(files: dict[str, Path], found: Found) -> dict[str, dict[str, object]]:
    facts, damaged = {}, {}
    for scan, file in track(files.items(), "Reading CAT12 reports", len(files)):
        try:
            facts[scan] = read_report(file)
        except InputError:
            damaged[scan] = str(file)
    found.notices.add_listing(
        damaged,
        "Image quality is unknown where the report is damaged or a link without content: {names}.",
    )
    return facts
