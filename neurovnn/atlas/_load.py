"""From a name or a pair of FreeSurfer annotation files to an `Atlas`."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from neurovnn._messages import PathLike, some, warn
from neurovnn._output import note_input
from neurovnn.atlas._atlas import (
    BUNDLED,
    FSAVERAGE_VERTICES,
    HEMISPHERE_VERTICES,
    Atlas,
    bundled_atlas,
    bundled_name,
    is_cortex,
)
from neurovnn.atlas._catalogue import CATALOGUE, Citation
from neurovnn.exceptions import DataWarning, InputError

AtlasLike = str | Sequence[PathLike] | Atlas

_HEMISPHERES = ("lh", "rh")
_SIDES = ("left", "right")
_SIDE_IN_FILE_NAME = [
    re.compile(rf"(^|[._-])({hemi}|hemi-{hemi[0]})[._-]", re.IGNORECASE) for hemi in _HEMISPHERES
]
# DKT files keep Desikan-Killiany's colour table, with these entries unused.
_UNUSED_IN_DKT = {"bankssts", "frontalpole", "temporalpole"}


def load_atlas(atlas: AtlasLike) -> Atlas:
    """Load a bundled atlas, or your own. Nothing is downloaded.

    Parameters
    ----------
    atlas : str, pair of paths, or Atlas
        One of ``"schaefer100"``, ``"schaefer200"`` and so on to ``"schaefer1000"``,
        ``"desikan"``, ``"destrieux"``, ``"dkt"`` and ``"glasser"``; or ``(lh_annot, rh_annot)``,
        two FreeSurfer annotation files on fsaverage or fsaverage5, whose regions are named
        ``lh_<label>`` and ``rh_<label>``. The borders of ``"dkt"`` are approximate: they are
        derived from Desikan-Killiany's.

    Returns
    -------
    Atlas
        The regions' names and their borders on fsaverage5.

    Raises
    ------
    InputError
        If the name is unknown; if the files are unreadable, swapped or on another mesh; or if a
        parcel is too small to hold a vertex of fsaverage5.

    Warns
    -----
    DataWarning
        If a file lists a parcel that no vertex has.

    Examples
    --------
    >>> import neurovnn as nv
    >>> nv.load_atlas("glasser")
    <Atlas glasser: 360 regions>
    """
    if isinstance(atlas, Atlas):
        return atlas
    if isinstance(atlas, str) and atlas.lower() in BUNDLED:
        return bundled_atlas(atlas.lower())
    is_pair = isinstance(atlas, tuple | list) and len(atlas) == 2
    if is_pair and all(isinstance(path, str | os.PathLike) for path in atlas):
        return _from_pair([Path(path).expanduser() for path in atlas])
    raise InputError(
        f"atlas must be one of {', '.join(BUNDLED)}, or a pair of .annot files, left then right; "
        f"got {atlas!r}."
    )


def atlas_citation(atlas: AtlasLike) -> Citation | None:
    """The paper to cite. A user's own atlas has none, even under a bundled one's name."""
    name = bundled_name(load_atlas(atlas))
    return CATALOGUE[name].citation if name else None


def _from_pair(paths: list[Path]) -> Atlas:
    (left, right), listed = zip(*map(_read_annot, paths), strict=True)
    if len(left) != len(right):
        raise InputError(
            f"{paths[0]} and {paths[1]} are on different meshes. Give both hemispheres on "
            "fsaverage, or both on fsaverage5."
        )
    regions: list[str] = []
    halves = []
    for side, entries in enumerate((left, right)):
        _check_hemisphere(paths[side], entries, side)
        used = np.unique(entries[entries >= 0])
        halves.append(np.where(entries < 0, -1, len(regions) + np.searchsorted(used, entries)))
        regions += [f"{_HEMISPHERES[side]}_{listed[side][entry]}" for entry in used]
    if np.array_equal(left, right):
        raise InputError(f"{paths[0]} and {paths[1]} are the same. Give one file per hemisphere.")

    coarse = np.concatenate([half[:HEMISPHERE_VERTICES] for half in halves])
    name = _SIDE_IN_FILE_NAME[0].sub(r"\1", paths[0].name).removesuffix(".annot")
    atlas = Atlas(name, regions, coarse)
    if len(left) == FSAVERAGE_VERTICES:
        atlas.fine_labels = np.concatenate(halves)
    if lost := _vanished(listed, regions):
        warn(f"Atlas {atlas.name}: no vertex is labelled {some(lost)}; left out.", DataWarning)
    return atlas


def _vanished(listed: Sequence[list[str]], regions: list[str]) -> list[str]:
    """The parcels that a hemisphere's colour table lists and none of its vertices has."""
    used = [{region[3:] for region in regions if region.startswith(hemi)} for hemi in _HEMISPHERES]
    # Where the hemispheres have names of their own, each file may list the other's as well.
    are_names_shared = len(used[0] & used[1]) > min(map(len, used)) / 2
    sides: dict[str, list[str]] = {}
    for side, names in enumerate(listed):
        empty = {name for name in names if is_cortex(name)} - used[side]
        if not are_names_shared:
            empty -= used[1 - side]
        if empty >= _UNUSED_IN_DKT:
            empty -= _UNUSED_IN_DKT
        for name in sorted(empty):
            sides.setdefault(name, []).append(_SIDES[side])
    return [name if len(on) > 1 else f"{name} on the {on[0]}" for name, on in sides.items()]


def _read_annot(path: Path) -> tuple[np.ndarray, list[str]]:
    """Each vertex's entry in the colour table (-1 for none), and the entries' names."""
    from nibabel.freesurfer import read_annot

    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the path of a FreeSurfer .annot file.")
    note_input(path)
    try:
        with np.errstate(over="raise"):
            codes, colours, raw_names = read_annot(path, orig_ids=True)
        names = [name.decode().strip().replace("&", "_and_") for name in raw_names]
    except Exception as error:  # nibabel raises bare Exception for some damaged files.
        raise InputError(
            f"{path} cannot be read as a FreeSurfer .annot file ({error}). "
            "Check that it is one, and that it is complete."
        ) from error
    if len(codes) not in (HEMISPHERE_VERTICES, FSAVERAGE_VERTICES):
        raise InputError(
            f"{path} has {len(codes)} vertices, so it is on neither fsaverage "
            f"({FSAVERAGE_VERTICES}) nor fsaverage5 ({HEMISPHERE_VERTICES}). Resample it to "
            "fsaverage, for example with mri_surf2surf."
        )
    # A table may skip indices: nibabel then leaves blank rows of colours, but no blank names.
    if len(colours) > len(names):
        colours = colours[colours.any(axis=1) | (np.arange(len(colours)) == 0)][-len(names) :]
    if len(colours) != len(names):
        raise InputError(f"{path} has names without a colour. Give each label its own colour.")
    entries = np.full(len(codes), -1)
    for entry, (name, code) in enumerate(zip(names, colours[:, 4], strict=True)):
        inside = codes == code
        if is_cortex(name) and inside.any():
            if len(twins := np.array(names)[colours[:, 4] == code]) > 1:
                raise InputError(
                    f"{path}: {some(twins)} share one colour, so their vertices cannot be told "
                    "apart. Give each its own colour."
                )
            entries[inside] = entry
    return entries, names


def _check_hemisphere(path: Path, labels: np.ndarray, side: int) -> None:
    if labels.max() < 0:
        raise InputError(f"{path} labels no cortex. Give a cortical parcellation.")
    # The two medial walls fall on different vertex numbers, which betrays a misnamed file.
    walls = bundled_atlas("schaefer100").vertex_labels().reshape(2, -1) < 0
    covered = [np.mean(labels[:HEMISPHERE_VERTICES][wall] >= 0) for wall in walls]
    named = [bool(pattern.search(path.name)) for pattern in _SIDE_IN_FILE_NAME]
    fits_other_wall = covered[side] > 0.5 and covered[1 - side] < 0.2
    if fits_other_wall or (named[1 - side] and not named[side]):
        clue = "medial wall" if fits_other_wall else "name"
        raise InputError(
            f"{path} was given as the {_SIDES[side]} hemisphere, but by its {clue} it is the "
            f"{_SIDES[1 - side]}. Give the left file first, then the right."
        )
