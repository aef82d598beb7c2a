"""Thickness at each vertex of fsaverage or fsaverage5, averaged into an atlas."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from neurovnn.atlas import HEMISPHERE_VERTICES, Atlas, averaging_matrix, measure_of, words_of
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io._found import Block, Found

_FSAVERAGE_VERTICES = 163842
_OTHER_MESHES = {
    642: "fsaverage3",
    2562: "fsaverage4",
    40962: "fsaverage6 or CIVET's mesh",
    32492: "fsLR 32k (CAT12's and the HCP's 32k mesh)",
    59292: "fsLR 59k",
}
_FORMAT = re.compile(r"\.(mgh|mgz|gii)$", re.IGNORECASE)
_NATIVE = re.compile(r"(s\d+(mm)?\.)?(.+[._])?[lr]h\.(thickness(\..+)?|area|curv|sulc|volume)")
_SIDE = re.compile(
    r"(?:^|[._-])(?:hemi-([lr])h?|([lr])h|(l)eft|(r)ight|(?-i:([LR])))(?=[._]|$)", re.I
)
_SMOOTHING = re.compile(r"^s(\d+)(?:mm)?(?=\.)|fwhm-?(\d+)")
_NOT_THE_SCAN = re.compile(
    r"(?:^|[._-])(?:thickness|resampled(?:_32k)?|mesh|shape|func|fsaverage\d?|space-[a-zA-Z0-9]+|"
    r"den-\d+k|fwhm-?\d+|(?:desc|meas|measure)-[a-z]+)(?=[._]|$)"
)


class VertexFile(NamedTuple):
    """What a file's name and place say."""

    scan: str
    hemisphere: str | None
    smoothing_mm: int
    is_resampled: bool


def is_vertex_file(path: Path) -> bool:
    is_table = path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".gz", ".dat", ".table")
    return bool(_FORMAT.search(path.name) or (_NATIVE.fullmatch(path.name) and not is_table))


def describe(path: Path) -> VertexFile:
    name = _FORMAT.sub("", path.name)
    side, smoothing = _SIDE.search(name), _SMOOTHING.search(name)
    rest = re.sub(r"^s\d+(mm)?\.", "", name)
    rest = _NOT_THE_SCAN.sub("", _SIDE.sub("", rest, count=1)).strip("._-")
    folder = path.absolute().parent
    return VertexFile(
        str((folder.parent if folder.name == "surf" else folder) / rest),
        f"{side[side.lastindex or 0].lower()}h" if side else None,
        int(smoothing[1] or smoothing[2]) if smoothing else 0,
        bool(re.search(r"fsaverage5?(?![a-z\d])|resampled(?!_32k)", name)),
    )


def read_vertices(path: Path, found: Found) -> None:
    """Add one scan's regional means, for one hemisphere or for both, left then right."""
    assert found.own is not None
    file, measure = describe(path), measure_of(words_of(path.name))
    if measure not in (None, "thickness") and "thickness" not in path.name:
        raise InputError(other_measure(str(path), str(measure)))
    values, stated_side = _load(path)
    if file.hemisphere and stated_side not in (None, file.hemisphere):
        raise InputError(f"{path} is named {file.hemisphere}, but its header says {stated_side}.")
    sides = [side] if (side := file.hemisphere or stated_side) else ["lh", "rh"]
    _check_mesh(path, len(values), len(sides))
    if file.smoothing_mm:
        found.notices.add(
            f"Vertex-wise thickness was smoothed by {file.smoothing_mm} mm, which blurs regional "
            "means. Use unsmoothed maps, or those smoothed as the model's training scans were."
        )

    halves = values.reshape(len(sides), -1)
    is_fine = halves.shape[1] == _FSAVERAGE_VERTICES and found.own.fine_labels is not None
    # The first vertices of fsaverage are fsaverage5.
    both = np.zeros((2, _FSAVERAGE_VERTICES if is_fine else HEMISPHERE_VERTICES))
    both[[("lh", "rh").index(side) for side in sides]] = halves[:, : both.shape[1]]
    weights = _fine_weights(found.own) if is_fine else averaging_matrix(found.own)
    measured = np.isfinite(both.ravel()) & (both.ravel() != 0)
    covered = weights @ measured.astype(float)
    total = weights @ np.where(measured, both.ravel(), 0)
    means = np.divide(total, covered, out=np.full(len(total), np.nan), where=covered >= 0.5)
    block = Block(str(path), found.own, frozenset(sides), [file.scan], means[None])
    block.thickness_source = "surfaces"
    found.blocks.append(block)


@lru_cache(maxsize=2)
def _fine_weights(atlas: Atlas) -> sparse.csr_array:
    labels = np.asarray(atlas.fine_labels)
    cortex = np.flatnonzero(labels >= 0)
    shares = 1 / np.bincount(labels[cortex])[labels[cortex]]
    return sparse.csr_array((shares, (labels[cortex], cortex)), shape=(len(atlas), len(labels)))


def _load(path: Path) -> tuple[np.ndarray, str | None]:
    """The values, and the hemisphere if the file's header gives it."""
    import nibabel

    data, side = _bytes.read_bytes(path, _bytes.MAX_SCAN_FILE_BYTES), None
    is_gifti = path.suffix.lower() == ".gii"
    if is_gifti:
        _bytes.parse_xml(data, path)  # nibabel's parser would expand entities.
    try:
        if is_gifti:
            image = nibabel.GiftiImage.from_filename(path)
            geometry = [nibabel.nifti1.intent_codes.code[name] for name in ("pointset", "triangle")]
            maps = [array.data for array in image.darrays if array.intent not in geometry]
            values = np.column_stack(maps)
            structure = image.meta.get("AnatomicalStructurePrimary", "")
            side = {"CortexLeft": "lh", "CortexRight": "rh"}.get(structure)
        elif _FORMAT.search(path.name):
            values = np.asarray(nibabel.MGHImage.from_bytes(data).dataobj)
            if values.ndim == 4 and values.shape[3] > 1:
                values = values.reshape(-1, values.shape[3], order="F")
            else:
                values = values.reshape(-1, 1, order="F")  # FreeSurfer may fold a long vector.
        else:
            values = nibabel.freesurfer.read_morph_data(path)[:, None]
    except Exception as error:  # nibabel raises many kinds for a damaged file.
        raise InputError(f"{path} is truncated, or not a surface map ({error!r}).") from error
    if values.shape[1] > 1:
        raise InputError(
            f"{path} holds {values.shape[1]} maps and no ids for them. Give one file per scan."
        )
    return values[:, 0].astype(float), side


def _check_mesh(path: Path, n_values: int, n_hemispheres: int) -> None:
    usable = (HEMISPHERE_VERTICES, _FSAVERAGE_VERTICES)
    # These have as many vertices as fsaverage, in another order.
    if namesake := re.search(r"fs_?LR|fsaverage_?sym", path.name, re.IGNORECASE):
        mesh = namesake[0]
    elif n_values / n_hemispheres in usable:
        return
    elif n_values in usable:
        raise InputError(f"{path} holds one hemisphere. Say which, with lh or rh in its name.")
    else:
        own = "the person's own surface, another mesh or a volume"
        mesh = _OTHER_MESHES.get(n_values) or _OTHER_MESHES.get(n_values // 2, own)
    raise InputError(
        f"{path} is on {mesh}, with {n_values} values. Resample it to fsaverage or fsaverage5, "
        "for example with recon-all -qcache or mri_surf2surf."
    )
