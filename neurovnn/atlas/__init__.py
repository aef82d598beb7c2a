"""Cortical parcellations: their regions, and where those lie."""

from neurovnn.atlas._atlas import (
    BUNDLED,
    HEMISPHERE_VERTICES,
    N_VERTICES,
    Atlas,
    bundled_atlas,
    bundled_name,
)
from neurovnn.atlas._catalogue import CATALOGUE, Citation
from neurovnn.atlas._geometry import (
    averaging_matrix,
    overlap,
    region_centres,
    sphere_coordinates,
    surface_coordinates,
    template_thickness,
    triangles,
    vertex_areas,
)
from neurovnn.atlas._load import AtlasLike, atlas_citation, load_atlas
from neurovnn.atlas._names import Match, Matching, count_regions, match_regions
from neurovnn.atlas._spelling import lookalike_in, measure_of, region_key, words_of
from neurovnn.atlas._sphere import fsaverage6_sphere, labels_at
from neurovnn.atlas._systems import region_systems

__all__ = [
    "BUNDLED",
    "CATALOGUE",
    "HEMISPHERE_VERTICES",
    "N_VERTICES",
    "Atlas",
    "AtlasLike",
    "Citation",
    "Match",
    "Matching",
    "atlas_citation",
    "averaging_matrix",
    "bundled_atlas",
    "bundled_name",
    "count_regions",
    "fsaverage6_sphere",
    "labels_at",
    "load_atlas",
    "lookalike_in",
    "match_regions",
    "measure_of",
    "overlap",
    "region_centres",
    "region_key",
    "region_systems",
    "sphere_coordinates",
    "surface_coordinates",
    "template_thickness",
    "triangles",
    "vertex_areas",
    "words_of",
]
