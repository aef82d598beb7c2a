"""Tables of volumes without thickness: asegstats2table's output, and CAT12's export."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurovnn import people
from neurovnn._output import withdraw_input
from neurovnn.atlas import count_regions, structure_columns
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io.formats import CAT12_ATLAS, TISSUES, volume_columns
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._table import Table

_FEW_STRUCTURES, _FEW_REGIONS = 5, 10
_ASEG_ALONE = re.compile(r"aseg(?!.*(thick|aparc)).*(?<!\.stats)", re.IGNORECASE)
_ID_TITLE = re.compile(r"measure\W\w+|names", re.IGNORECASE)


def read_volume_table(path: Path, found: Found) -> bool:
    """Keep the file's tables of volumes, and say whether it is a file of volumes."""

    def score(cells: Sequence[str]) -> int:
        return n if (n := len(structure_columns(cells))) >= _FEW_STRUCTURES else 0

    own = []
    try:
        own = [each for table in read_tables(path, score) if (each := _volumes_in(table))]
    except InputError as error:
        if _ASEG_ALONE.fullmatch(path.name):
            found.volume_faults.append(str(error))
            return True
    if not own:
        withdraw_input(path)
    found.volume_tables += own
    return bool(own)


def _volumes_in(table: Table) -> people.Table | None:
    header, name = list(table.header), table.name.casefold()
    tissue = next((each for each in TISSUES if each.casefold() in name), "")
    # CAT12's other atlases have like names, and its values mean nothing without their tissue.
    if (tissue or header[0] == "names") and not (tissue and CAT12_ATLAS in name):
        return None
    if not tissue and count_regions(header, None, "lh") >= _FEW_REGIONS:
        return None  # It was meant as thickness, and its fault must be told.
    for column, at in volume_columns(tuple(header), tissue).items():
        header[at] = column
    if _ID_TITLE.fullmatch(header[0]):
        header[0] = "scan"
    sound = table.rows(~np.isin(np.arange(len(table.cells)), list(table.misfits())))
    cells = sound.frame(range(len(header))).set_axis(header, axis=1)
    has_commas = table.separator == ";"
    return people.Table(table.source, cells, "participants", True, has_commas, path=table.source)
