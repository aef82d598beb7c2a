"""Cortical parcellations: their regions, and where those lie."""

from neurovnn.atlas._atlas import (
    BUNDLED,
    FSAVERAGE_VERTICES,
    HEMISPHERE_VERTICES,
    N_VERTICES,
    Atlas,
    bundled_atlas,
    bundled_name,
)
from neurovnn.atlas._catalogue import CATALOGUE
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
from neurovnn.atlas._structures import HEAD_SIZE, STRUCTURES, structure_columns
from neurovnn.atlas._systems import region_systems
from neurovnn.atlas._words import region_words
