"""Where regions lie on fsaverage5, and how atlases overlap.

Vertex arrays run over the left hemisphere, then the right. They are cached, so read-only.
"""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from scipy import sparse

from neurovnn.atlas._atlas import HEMISPHERE_VERTICES, N_VERTICES
from neurovnn.atlas._load import AtlasLike, load_atlas


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def _read_template(kind: str, intent: str | None = None) -> list[np.ndarray]:
    import nibabel

    # The mesh comes inside nilearn, whose import takes longer than reading a cohort does.
    folder = Path(str(distribution("nilearn").locate_file("nilearn/datasets/data/fsaverage5")))
    paths = (folder / f"{kind}_{side}.gii.gz" for side in ("left", "right"))
    return [nibabel.GiftiImage.from_filename(path).agg_data(intent) for path in paths]


@cache
def surface_coordinates(kind: str) -> np.ndarray:
    """Vertex positions on the "white", "pial", "infl" or "sphere" surface, shape (20484, 3)."""
    return _frozen(np.concatenate(_read_template(kind, "pointset"), dtype=float))


@cache
def triangles() -> np.ndarray:
    """Each hemisphere's faces in its own vertex numbers, shape (2, 20480, 3)."""
    return _frozen(np.stack(_read_template("infl", "triangle")))


@cache
def vertex_areas() -> np.ndarray:
    """A third of the white-surface area in mm² around each vertex, shape (20484,)."""
    faces = np.concatenate([triangles()[0], triangles()[1] + HEMISPHERE_VERTICES])
    a, b, c = surface_coordinates("white")[faces.T]
    face_areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
    return _frozen(np.bincount(faces.ravel(), weights=np.repeat(face_areas / 3, 3)))


@cache
def sphere_coordinates() -> np.ndarray:
    """Unit vectors on each hemisphere's own sphere, shape (20484, 3)."""
    sphere = surface_coordinates("sphere")
    return _frozen(sphere / np.linalg.norm(sphere, axis=1, keepdims=True))


@cache
def template_thickness() -> np.ndarray:
    """The template's thickness in mm, near zero on the medial wall, shape (20484,)."""
    return _frozen(np.concatenate(_read_template("thick"), dtype=float))


def _membership(atlas: AtlasLike) -> sparse.csr_array:
    atlas = load_atlas(atlas)
    labels = atlas.vertex_labels()
    cortex = np.flatnonzero(labels >= 0)
    return sparse.csr_array(
        (np.ones(len(cortex)), (labels[cortex], cortex)), shape=(len(atlas), N_VERTICES)
    )


def averaging_matrix(atlas: AtlasLike) -> sparse.csr_array:
    """Area weights that turn a vertex map into regional means, shape (n_regions, 20484)."""
    areas = _membership(atlas) @ sparse.diags_array(vertex_areas())
    return sparse.csr_array(sparse.diags_array(1 / areas.sum(axis=1)) @ areas).sorted_indices()


def overlap(source: AtlasLike, target: AtlasLike) -> np.ndarray:
    """The area in mm² that each pair of regions shares, shape (n_source, n_target)."""
    areas = _membership(source) @ sparse.diags_array(vertex_areas())
    return (areas @ _membership(target).T).toarray()


def region_centres(atlas: AtlasLike) -> np.ndarray:
    """Each region's centre of area on the pial surface in mm, shape (n_regions, 3)."""
    return averaging_matrix(atlas) @ surface_coordinates("pial")
