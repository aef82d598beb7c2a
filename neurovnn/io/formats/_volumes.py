"""The volumes beside a scan's thickness: FreeSurfer's aseg.stats, and CAT12's catROI_* files."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import pandas as pd

from neurovnn.atlas import HEAD_SIZE, STRUCTURES, structure_columns
from neurovnn.exceptions import InputError
from neurovnn.io._bytes import first_existing
from neurovnn.io.formats._catrois import entries_in, numbers_in
from neurovnn.io.formats._freesurfer import aseg_volumes

CAT12_ATLAS = "neuromorphometrics"
TISSUES = ("Vgm", "Vwm", "Vcsf")
_HALVES = ("l3thVen", "r3thVen")  # Old files split the third ventricle.


def tissues_of(structure: str) -> tuple[str, ...]:
    """CAT12 counts much of the thalamus, and nearly all of the pallidum, as white matter."""
    if "Vent" in structure:
        return ("Vcsf",)
    return ("Vgm", "Vwm") if structure.endswith(("Thalamus", "Pallidum")) else ("Vgm",)


@lru_cache(maxsize=64)
def volume_columns(names: tuple[str, ...], tissue: str = "") -> dict[str, int]:
    """Where each structure stands among the names. CAT12's have their tissue behind them."""
    found = structure_columns(names) | {names.index(n): n for n in _HALVES if n in names}
    return {f"{name} {tissue}".strip(): at for at, name in reversed(found.items())}


def volumes_beside(scan: str) -> dict[str, float]:
    """What the file beside a scan's thickness holds. A damaged one holds nothing."""
    folder, name = os.path.split(scan)
    if not name.startswith("catROIs_"):
        volumes = aseg_volumes(scan)
        values = list(volumes.values())
        return {name: values[at] for name, at in volume_columns(tuple(volumes)).items()}
    image = Path(name).stem.removeprefix("catROIs_")
    for suffix in ("xml", "mat"):
        if file := first_existing([f"{folder}/catROI_{image}.{suffix}"]):
            with suppress(InputError):
                return _catroi_volumes(file)
    return {}


def _catroi_volumes(path: Path) -> dict[str, float]:
    volumes: dict[str, float] = {}
    for entry in (entry for entry in entries_in(path) if entry.atlas == CAT12_ATLAS):
        for tissue in entry.measures.keys() & TISSUES:
            if len(values := numbers_in(entry.measures[tissue], path)) == len(entry.names):
                volumes |= {n: values[at] for n, at in volume_columns(entry.names, tissue).items()}
    return volumes


def with_tissues_summed(parts: list[pd.DataFrame]) -> pd.DataFrame | None:
    """One table with a column for each structure. One that lacks any of its tissues is missing."""
    if not (parts := [part for part in parts if not part.empty]):
        return None
    found = pd.concat(parts)

    def total(*names: str) -> pd.Series:
        cells = found.reindex(columns=names).apply(pd.to_numeric, errors="coerce")
        return cells.sum(axis=1, skipna=False)

    sums = {name: total(*(f"{name} {t}" for t in tissues_of(name))) for name in STRUCTURES}
    sums["3rd-Ventricle"] = sums["3rd-Ventricle"].fillna(total(*(f"{h} Vcsf" for h in _HALVES)))
    whole = found.loc[:, found.columns.isin([*STRUCTURES, HEAD_SIZE])]
    return pd.concat([whole, pd.DataFrame(sums)], axis=1)
