"""Thickness at the vertices of a person's own surface or of fsaverage, averaged into an atlas."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from neurovnn.atlas import (
    FSAVERAGE_VERTICES,
    HEMISPHERE_VERTICES,
    Atlas,
    labels_at,
    measure_of,
    vertex_areas,
    words_of,
)
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io.formats._map_names import Map

_OTHER_MESHES = {
    642: "fsaverage3",
    2562: "fsaverage4",
    40962: "fsaverage6 or CIVET's mesh",
    32492: "fsLR 32k (CAT12's and the HCP's 32k mesh)",
    59292: "fsLR 59k",
}
_MAX_SPREAD_OF_RADII = 0.02


def average(file: Map, atlas: Atlas) -> tuple[np.ndarray, list[str]]:
    """One scan's regional means, with NaN in any other hemisphere, and those that it has."""
    path, measure = file.path, measure_of(words_of(file.path.name))
    if measure not in (None, "thickness") and "thickness" not in path.name:
        raise InputError(other_measure(str(path), str(measure)))
    values, side = _load_map(path, file.hemisphere)
    sides = [side] if side else ["lh", "rh"]
    if file.sphere:
        points, faces = _load_sphere(file.sphere)
        if len(points) != len(values):
            raise InputError(
                f"{path} has {len(values)} values, but {file.sphere.name} has {len(points)} "
                "vertices. They must come from one run."
            )
        # As in each program's own tables: FreeSurfer counts the person's vertices alike, and CAT12
        # samples the template's sphere evenly.
        weights = _areas(points, faces) if file.image else np.ones(len(values))
        return _means(values, labels_at(atlas, sides[0], points), weights, len(atlas)), sides

    _check_mesh(path, len(values), len(sides))
    halves = values.reshape(len(sides), -1)
    if halves.shape[1] == FSAVERAGE_VERTICES and atlas.fine_labels is not None:
        labels, weights = atlas.fine_labels, np.ones(len(atlas.fine_labels))
    else:  # The first vertices of fsaverage are fsaverage5.
        labels, weights = atlas.vertex_labels(), vertex_areas()
    both = np.zeros((2, len(labels) // 2))
    both[[("lh", "rh").index(side) for side in sides]] = halves[:, : both.shape[1]]
    return _means(both.ravel(), labels, weights, len(atlas)), sides


def _areas(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = points[faces.T]
    sizes = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    return np.bincount(faces.ravel(), np.repeat(sizes, 3), len(points))


def _means(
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
def _opened(path: Path, kind: str) -> Iterator[bytes]:
    """Check a file before nibabel reads it, and word the many errors that it raises."""
    data = _bytes.read_bytes(path)
    if path.suffix.lower() == ".gii":
        _bytes.parse_xml(data, path)  # nibabel's parser would expand entities.
    try:
        yield data
    except Exception as error:
        raise InputError(f"{path} is truncated, or not a {kind} ({error!r}).") from error


def _load_map(path: Path, named: str | None) -> tuple[np.ndarray, str | None]:
    """The values, and the hemisphere, in which the file's name and header must agree."""
    import nibabel

    side = None
    with _opened(path, "surface map") as data:
        if path.suffix.lower() == ".gii":
            image = nibabel.GiftiImage.from_filename(path)
            geometry = [nibabel.nifti1.intent_codes.code[name] for name in ("pointset", "triangle")]
            values = np.column_stack([a.data for a in image.darrays if a.intent not in geometry])
            structure = image.meta.get("AnatomicalStructurePrimary", "")
            side = {"CortexLeft": "lh", "CortexRight": "rh"}.get(structure)
        elif path.suffix.lower() in (".mgh", ".mgz"):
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


def _load_sphere(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices about the origin, and faces."""
    import nibabel

    with _opened(path, "surface"):
        if path.suffix == ".gii":
            image = nibabel.GiftiImage.from_filename(path)
            points, faces = image.agg_data(("pointset", "triangle"))
        else:
            points, faces = nibabel.freesurfer.read_geometry(path)
        points = points.astype(float).reshape(-1, 3)
        points -= (points.min(axis=0) + points.max(axis=0)) / 2
        corners = points[faces.astype(np.uint32)]
    radii = np.linalg.norm(points, axis=1)
    is_round = radii.min() > 0 and radii.std() < _MAX_SPREAD_OF_RADII * radii.mean()
    if corners.shape[1:] != (3, 3) or not is_round:
        raise InputError(f"{path} is not a sphere. Give the registered sphere, ?h.sphere.reg.")
    return points, faces.astype(int)


def _check_mesh(path: Path, n_values: int, n_hemispheres: int) -> None:
    usable = (HEMISPHERE_VERTICES, FSAVERAGE_VERTICES)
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
