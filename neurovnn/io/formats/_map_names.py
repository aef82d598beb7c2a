"""What the name and place of a file of thickness at vertices say."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from neurovnn.io.formats._cat12 import t1prep_facts
from neurovnn.io.formats._freesurfer import pipeline_of, subject_facts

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
_PLAIN = re.compile(r"([lr]h)\.thickness(?:\.(.+?))??(?:\.gii)?")
_BIDS = re.compile(r"(.+_hemi-([LR]))((?:_desc-[a-zA-Z0-9]+)?)_thickness\.shape\.gii")


class Map(NamedTuple):
    path: Path
    scan: str
    """The path under which the scan's table would be read, which also leads to its report."""
    hemisphere: str | None
    sphere: Path | None = None
    """The registered sphere beside a map on the person's own surface."""
    image: str = ""
    """The scan's name in the names of those two files. FreeSurfer has none there."""
    smoothing_mm: int = 0
    is_usable: bool = True
    """Whether it has a sphere, or its name says that it was resampled."""

    def origin(self) -> tuple[str | None, dict[str, object]]:
        """The pipeline, if the files show it, and what it says of the scan."""
        path, folder = self.path, self.path.absolute().parent
        if self.sphere is None:
            if ".resampled" in path.name:
                return "CAT12", {}
            is_freesurfers = path.parent.name == "surf" and path.suffix in (".mgh", ".mgz")
            return pipeline_of(folder.parent) if is_freesurfers else None, {}
        if not self.image:
            return pipeline_of(Path(self.scan)), subject_facts(Path(self.scan))
        if (facts := t1prep_facts(folder, self.image)) is not None:
            return "T1Prep", facts
        return None if _BIDS.fullmatch(path.name) else "CAT12", {}


def is_vertex_file(path: Path) -> bool:
    is_table = path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".gz", ".dat", ".table")
    return bool(_FORMAT.search(path.name) or (_NATIVE.fullmatch(path.name) and not is_table))


def map_at(path: Path) -> Map:
    folder = path.absolute().parent
    home, labels = (folder.parent, "label") if folder.name == "surf" else (folder, "")
    hemisphere, image, spheres = _as_native(path.name)
    for sphere in filter(os.path.lexists, map(path.with_name, spheres)):
        scan = home / labels / f"catROIs_{image}.xml" if image else home
        return Map(path, str(scan), hemisphere, sphere, image)
    name = _FORMAT.sub("", path.name)
    side, smoothing = _SIDE.search(name), _SMOOTHING.search(name)
    rest = _SIDE.sub("", re.sub(r"^s\d+(mm)?\.", "", name), count=1)
    return Map(
        path,
        str(home / _NOT_THE_SCAN.sub("", rest).strip("._-")),
        f"{side[side.lastindex or 0].lower()}h" if side else None,
        smoothing_mm=int(smoothing[1] or smoothing[2]) if smoothing else 0,
        is_usable=bool(re.search(r"fsaverage5?(?![a-z\d])|resampled(?!_32k)", name)),
    )


def _as_native(file_name: str) -> tuple[str, str, list[str]]:
    """The hemisphere, the image and the sphere's possible names, if the map is a native one."""
    if name := _PLAIN.fullmatch(file_name):
        stem = f"{name[1]}.sphere.reg.{name[2] or ''}".rstrip(".")
        return name[1], name[2] or "", [f"{stem}.gii", stem]
    if name := _BIDS.fullmatch(file_name):
        spaces = ("_space-fsaverage", "")
        spheres = [f"{name[1]}{name[3]}{space}_desc-reg_sphere.surf.gii" for space in spaces]
        return f"{name[2].lower()}h", name[1].rpartition("_hemi-")[0], spheres
    return "", "", []
