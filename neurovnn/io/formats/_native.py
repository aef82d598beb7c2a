"""Thickness on a person's own surface, averaged into an atlas through the registered sphere."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurovnn.atlas import Atlas, labels_at
from neurovnn.exceptions import InputError
from neurovnn.io.formats._cat12 import t1prep_facts
from neurovnn.io.formats._freesurfer import pipeline_of, subject_facts
from neurovnn.io.formats._vertices import load_map, opened, regional_means

_PLAIN = re.compile(r"([lr]h)\.thickness(?:\.(.+?))??(?:\.gii)?")
_BIDS = re.compile(r"(.+_hemi-([LR]))((?:_desc-[a-zA-Z0-9]+)?)_thickness\.shape\.gii")
_MAX_SPREAD_OF_RADII = 0.02


class NativeSurface(NamedTuple):
    """One hemisphere's thickness and sphere."""

    thickness: Path
    sphere: Path
    hemisphere: str
    image: str
    """The scan's name in the file names. FreeSurfer has none there."""

    @property
    def home(self) -> Path:
        folder = self.thickness.absolute().parent
        return folder.parent if folder.name == "surf" else folder

    @property
    def scan(self) -> str:
        """The path under which the scan's table would be read, which also leads to its report."""
        if not self.image:
            return str(self.home)
        labels = self.home / "label" if self.thickness.absolute().parent != self.home else self.home
        return str(labels / f"catROIs_{self.image}.xml")

    def origin(self) -> tuple[str | None, dict[str, object]]:
        """The pipeline, if the files show it, and what it says of the scan."""
        if not self.image:
            return pipeline_of(self.home), subject_facts(self.home)
        if (facts := t1prep_facts(self.thickness.absolute().parent, self.image)) is not None:
            return "T1Prep", facts
        return (None if _BIDS.fullmatch(self.thickness.name) else "CAT12"), {}


def native_surface(path: Path) -> NativeSurface | None:
    """The surface that a thickness file is on, if its registered sphere lies beside it."""
    if name := _PLAIN.fullmatch(path.name):
        side, image = name[1], name[2] or ""
        stem = f"{side}.sphere.reg.{image}".rstrip(".")
        spheres = [f"{stem}.gii", stem]
    elif name := _BIDS.fullmatch(path.name):
        side, image = f"{name[2].lower()}h", name[1].rpartition("_hemi-")[0]
        spaces = ("_space-fsaverage", "")
        spheres = [f"{name[1]}{name[3]}{space}_desc-reg_sphere.surf.gii" for space in spaces]
    else:
        return None
    sphere = next(filter(os.path.lexists, map(path.with_name, spheres)), None)
    return NativeSurface(path, sphere, side, image) if sphere else None


def average_native(surface: NativeSurface, atlas: Atlas) -> np.ndarray:
    """Regional means, shape (n_regions,), with NaN in the other hemisphere."""
    values, _ = load_map(surface.thickness, surface.hemisphere)
    points, faces = _load_sphere(surface.sphere)
    if len(points) != len(values):
        raise InputError(
            f"{surface.thickness} has {len(values)} values, but {surface.sphere.name} has "
            f"{len(points)} vertices. They must come from one run."
        )
    # As in each program's own tables: FreeSurfer counts the person's vertices alike, and CAT12
    # samples the template's sphere evenly.
    weights = _areas(points, faces) if surface.image else np.ones(len(values))
    return regional_means(values, labels_at(atlas, surface.hemisphere, points), weights, len(atlas))


def _areas(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = points[faces.T]
    sizes = np.linalg.norm(np.cross(b - a, c - a), axis=1)
    return np.bincount(faces.ravel(), np.repeat(sizes, 3), len(points))


def _load_sphere(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Vertices about the origin, and faces."""
    import nibabel

    with opened(path, "surface"):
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
