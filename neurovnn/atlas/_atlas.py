"""What a parcellation is, and the ones that come with the package."""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurovnn._messages import some
from neurovnn.atlas._catalogue import CATALOGUE
from neurovnn.exceptions import InputError

BUNDLED: tuple[str, ...] = tuple(CATALOGUE)
HEMISPHERE_VERTICES = 10242
N_VERTICES = 2 * HEMISPHERE_VERTICES
FSAVERAGE_VERTICES = 163842

_NOT_CORTEX = re.compile(
    r"((ctx[_-])?[lr]h?[_.-])?(unknown|corpus_?callosum|(freesurfer_defined_)?medial[_ .]?wall"
    r"|background(.freesurfer.*)?|\?\?\?|)(_part\d+)?",
    re.IGNORECASE,
)


def is_cortex(label: str) -> bool:
    """Tell whether a label names cortex, not the medial wall or unlabelled vertices."""
    return _NOT_CORTEX.fullmatch(label.strip()) is None


class Atlas:
    """A parcellation of the cortex. Get one from `load_atlas`.

    Two atlases are equal when their regions and labels are, whatever they are called.

    Parameters
    ----------
    name : str
        What messages and reports call the atlas.
    regions : iterable of str
        Region names, left hemisphere then right.
    labels : array of shape (20484,), or None
        For each fsaverage5 vertex, left then right, the position of its region in `regions`, or
        -1 off the cortex. Without labels an atlas can be neither drawn nor transferred.

    Examples
    --------
    >>> import neurovnn as nv
    >>> atlas = nv.load_atlas("desikan")
    >>> len(atlas), atlas.regions[0]
    (68, 'lh_bankssts')
    """

    def __init__(self, name: str, regions: Iterable[str], labels: ArrayLike | None) -> None:
        self._name = name
        self._regions = _checked_regions(name, list(regions))
        self.labels = None if labels is None else _checked_labels(name, self._regions, labels)
        self.fine_labels: np.ndarray | None = None
        self._content = (self._regions, None if self.labels is None else self.labels.tobytes())

    @property
    def name(self) -> str:
        """What messages and reports call the atlas."""
        return self._name

    @property
    def regions(self) -> list[str]:
        """Canonical region names, left hemisphere then right."""
        return list(self._regions)

    def vertex_labels(self) -> np.ndarray:
        """The `labels`, or an `InputError` if the atlas is known by its region names only."""
        if self.labels is None:
            raise InputError(
                f"The {self.name} atlas is known by its region names only, and this needs its "
                "borders. Give its two .annot files on fsaverage or fsaverage5 as the atlas: "
                "LH.annot,RH.annot, or (lh_annot, rh_annot) in Python."
            )
        return self.labels

    def __len__(self) -> int:
        return len(self._regions)

    def __eq__(self, other: object) -> bool:
        return self._content == other._content if isinstance(other, Atlas) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._content)

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy's labels are read-only too.
        return Atlas, (self.name, self._regions, self.labels), {"fine_labels": self.fine_labels}

    def __repr__(self) -> str:
        return f"<Atlas {self.name}: {len(self)} regions>"


def _checked_regions(name: str, regions: list[str]) -> tuple[str, ...]:
    if not regions or not all(isinstance(region, str) for region in regions):
        raise InputError(f"Atlas {name}: regions must be one or more names, as text.")
    if repeated := [region for region, count in Counter(regions).items() if count > 1]:
        raise InputError(f"Atlas {name} repeats {some(repeated)}. Give each region its own name.")
    return tuple(map(str, regions))


def _checked_labels(name: str, regions: tuple[str, ...], labels: ArrayLike) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.shape != (N_VERTICES,) or labels.dtype.kind not in "iu":
        raise InputError(
            f"Atlas {name}: labels must be {N_VERTICES} integers, one per fsaverage5 vertex; "
            f"got {labels.dtype} of shape {labels.shape}."
        )
    if labels.min() < -1 or labels.max() >= len(regions):
        raise InputError(
            f"Atlas {name}: labels must lie from -1 to {len(regions) - 1}; "
            f"got {labels.min()} to {labels.max()}."
        )
    sizes = np.bincount(labels[labels >= 0].astype(np.int64), minlength=len(regions))
    if empty := [regions[i] for i in np.flatnonzero(sizes == 0)]:
        raise InputError(
            f"Atlas {name}: no fsaverage5 vertex lies in {some(empty)}, and atlases are drawn and "
            "transferred on that mesh. Merge such small parcels into a neighbour, or use a "
            "coarser atlas."
        )
    labels = labels.astype(np.int64)
    labels.flags.writeable = False
    return labels


@cache
def names_by_release(name: str) -> dict[str, list[str]]:
    """Each release's names for a bundled atlas, in canonical order. The first is the current."""
    text = (files("neurovnn.atlas") / "data" / f"{name}_names.tsv").read_text(encoding="utf-8")
    columns = zip(*csv.reader(text.splitlines(), delimiter="\t"), strict=True)
    return {header: names for header, *names in columns}


def stored_array(stem: str, name: str) -> np.ndarray:
    with (files("neurovnn.atlas") / "data" / f"{stem}.npz").open("rb") as file:
        return np.load(file)[name]


@cache
def bundled_atlas(name: str) -> Atlas:
    canonical_names = next(iter(names_by_release(name).values()))
    return Atlas(name, canonical_names, stored_array("labels_fsaverage5", name))


def bundled_name(atlas: Atlas) -> str | None:
    """The name of the bundled atlas that this one equals, whatever it is called."""
    of_its_size = (name for name, entry in CATALOGUE.items() if entry.n_regions == len(atlas))
    return next((name for name in of_its_size if bundled_atlas(name) == atlas), None)
