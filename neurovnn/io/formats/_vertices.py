"""Thickness at each vertex of fsaverage or fsaverage5, averaged into an atlas."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurovnn._messages import Notices
from neurovnn.atlas import HEMISPHERE_VERTICES, Atlas, measure_of, vertex_areas, words_of
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io.formats._freesurfer import pipeline_of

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


def average_resampled(
    path: Path, atlas: Atlas, notices: Notices
) -> tuple[np.ndarray, list[str], str | None]:
    """One scan's regional means, the hemispheres that it has, and its pipeline if that shows."""
    file, measure = describe(path), measure_of(words_of(path.name))
    if measure not in (None, "thickness") and "thickness" not in path.name:
        raise InputError(other_measure(str(path), str(measure)))
    values, side = load_map(path, file.hemisphere)
    sides = [side] if side else ["lh", "rh"]
    _check_mesh(path, len(values), len(sides))
    if file.smoothing_mm:
        notices.add(
            f"Vertex-wise thickness was smoothed by {file.smoothing_mm} mm, which blurs regional "
            "means. Use unsmoothed maps, or those smoothed as the model's training scans were."
        )

    halves = values.reshape(len(sides), -1)
    is_fine = halves.shape[1] == _FSAVERAGE_VERTICES and atlas.fine_labels is not None
    # The first vertices of fsaverage are fsaverage5.
    both = np.zeros((2, _FSAVERAGE_VERTICES if is_fine else HEMISPHERE_VERTICES))
    both[[("lh", "rh").index(side) for side in sides]] = halves[:, : both.shape[1]]
    if is_fine:
        labels, weights = np.asarray(atlas.fine_labels), np.ones(both.size)
    else:
        labels, weights = atlas.vertex_labels(), vertex_areas()
    means = regional_means(both.ravel(), labels, weights, len(atlas))
    if ".resampled" in path.name:
        return means, sides, "CAT12"
    is_freesurfers = path.parent.name == "surf" and path.suffix in (".mgh", ".mgz")
    return means, sides, pipeline_of(path.parent.parent) if is_freesurfers else None


def regional_means(
    values: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_regions: int
) -> np.ndarray:
    """Weighted means without zeros and NaN. A region of which under half is measured gets NaN."""
    cortex = labels >= 0
    measured = cortex & np.isfinite(values) & (values != 0)
    size = np.bincount(labels[cortex], weights[cortex], n_regions)
    covered = np.bincount(labels[measured], weights[measured], n_regions)
    total = np.bincount(labels[measured], weights[measured] * values[measured], n_regions)
    is_known = (covered >= size / 2) & (covered > 0)
    return np.divide(total, covered, out=np.full(n_regions, np.nan), where=is_known)


@contextmanager
def opened(path: Path, kind: str) -> Iterator[bytes]:
    """Check a file before nibabel reads it, and word the many errors that it raises."""
    data = _bytes.read_bytes(path, _bytes.MAX_SCAN_FILE_BYTES)
    if path.suffix.lower() == ".gii":
        _bytes.parse_xml(data, path)  # nibabel's parser would expand entities.
    try:
        yield data
    except Exception as error:
        raise InputError(f"{path} is truncated, or not a {kind} ({error!r}).") from error


def load_map(path: Path, named: str | None) -> tuple[np.ndarray, str | None]:
    """The values, and the hemisphere, in which the file's name and header must agree."""
    import nibabel

    side = None
    with opened(path, "surface map") as data:
        if path.suffix.lower() == ".gii":
            image = nibabel.GiftiImage.from_filename(path)
            geometry = [nibabel.nifti1.intent_codes.code[name] for name in ("pointset", "triangle")]
            values = np.column_stack([a.data for a in image.darrays if a.intent not in geometry])
            structure = image.meta.get("AnatomicalStructurePrimary", "")
            side = {"CortexLeft": "lh", "CortexRight": "rh"}.get(structure)
        elif _FORMAT.search(path.name):
            values = np.asarray(nibabel.MGHImage.from_bytes(data).dataobj)
            # FreeSurfer may fold a long vector.
            values = values.reshape(-1, values.shape[3] if values.ndim == 4 else 1, order="F")
        else:
            values = nibabel.freesurfer.read_morph_data(path)[:, None]
    if named and side not in (None, named):
        raise InputError(f"{path} is named {named}, but its header says {side}.")
    if values.shape[1] > 1:
        raise InputError(
            f"{path} holds {values.shape[1]} maps and no ids for them. Give one file per scan."
        )
    return values[:, 0].astype(float), named or side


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
        f"{path} is on {mesh}, with {n_values} values. Give the native ?h.thickness with its "
        "?h.sphere.reg beside it; or resample it to fsaverage or fsaverage5, for example with "
        "recon-all -qcache or mri_surf2surf."
    )
