"""Tables of volumes without thickness: asegstats2table's output, and CAT12's export."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from neurovnn import people
from neurovnn._output import withdraw_input
from neurovnn.atlas import count_regions, structure_columns
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io.formats import CAT12_ATLAS, TISSUES, volume_columns
from neurovnn.io.tables._header import MANY
from neurovnn.io.tables._rows import read_tables
from neurovnn.io.tables._table import Table

_FEW_STRUCTURES = 5
_ASEG_ALONE = re.compile(r"aseg(?!.*(thick|aparc)).*(?<!\.stats)", re.IGNORECASE)
_ID_TITLE = re.compile(r"measure\W\w+|names", re.IGNORECASE)


def read_volume_table(path: Path, found: Found) -> bool:
    """Keep the file's tables of volumes, and say whether it is a file of volumes."""

    def score(cells: tuple[str, ...]) -> int:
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
    if not tissue and count_regions(table.header, None, "lh") >= MANY:
        return None  # It was meant as thickness, and its fault must be told.
    for column, at in volume_columns(table.header, tissue).items():
        header[at] = column
    if _ID_TITLE.fullmatch(header[0]):
        header[0] = "scan"
    sound = table.rows(~np.isin(range(len(table.lines)), list(table.misfits())))
    renamed = replace(sound, header=tuple(header))
    return renamed.facts(range(len(header)), kind="participants", path=table.source)
