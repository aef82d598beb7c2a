import numpy as np
import pandas as pd
import pytest
from scipy.spatial import KDTree

from neurovnn.atlas import Atlas, fsaverage6_sphere, labels_at, load_atlas
from neurovnn.atlas._geometry import (
    averaging_matrix,
    overlap,
    region_centres,
    sphere_coordinates,
    template_thickness,
    vertex_areas,
)
from neurovnn.atlas._systems import region_systems


@pytest.mark.parametrize("name", ["desikan", "destrieux", "schaefer400"])
def test_medial_walls_agree_with_each_other_and_the_template(name):
    wall, reference = load_atlas(name).labels < 0, load_atlas("schaefer100").labels < 0
    assert (wall & reference).sum() / (wall | reference).sum() > 0.95
    assert (
        np.median(template_thickness()[wall]) < 0.5 < np.percentile(template_thickness()[~wall], 1)
    )


def test_averages_are_weighted_by_area():
    inside = load_atlas("desikan").labels == 40
    expected = np.average(template_thickness()[inside], weights=vertex_areas()[inside])
    assert (averaging_matrix("desikan") @ template_thickness())[40] == pytest.approx(expected)
    np.testing.assert_allclose(averaging_matrix("schaefer400").sum(axis=1), 1)
    np.testing.assert_allclose(np.linalg.norm(sphere_coordinates(), axis=1), 1)


def test_overlap_is_shared_area():
    source, target = load_atlas("desikan"), load_atlas("schaefer100")
    expected = np.zeros((69, 101))
    np.add.at(expected, (source.labels, target.labels), vertex_areas())
    np.testing.assert_allclose(overlap(source, target), expected[:-1, :-1])


def test_regional_areas_follow_real_ones(real_data):
    table = pd.read_csv(real_data / "abide/lh.aparc_table_area.tsv", sep="\t")
    real = table[[f"{region}_area" for region in load_atlas("desikan").regions[:34]]].mean()
    assert np.corrcoef(real, overlap("desikan", "desikan").diagonal()[:34])[0, 1] > 0.95


def test_regions_lie_where_anatomy_puts_them():
    centres = pd.DataFrame(region_centres("desikan"), load_atlas("desikan").regions, list("xyz"))
    assert ((centres["x"] < 0) == centres.index.str.startswith("lh_")).all()
    assert centres["y"].idxmax().endswith("frontalpole")
    assert centres["y"].idxmin().endswith("lateraloccipital")


def test_schaefer_parcels_belong_to_yeo_networks():
    systems = region_systems("schaefer200")
    assert (systems.name, systems.nunique()) == ("network", 7)
    assert set(systems.filter(like="VisCent")) == {"visual"}


@pytest.mark.parametrize(
    ("atlas", "region", "lobe"),
    [
        ("desikan", "lh_precuneus", "parietal"),
        ("dkt", "rh_entorhinal", "temporal"),
        ("destrieux", "rh_S_calcarine", "occipital"),
        ("destrieux", "lh_G_front_sup", "frontal"),
        ("destrieux", "lh_G_insular_short", "insula"),
    ],
)
def test_other_regions_belong_to_lobes(atlas, region, lobe):
    systems = region_systems(atlas)
    assert (systems.name, systems[region]) == ("lobe", lobe)
    assert systems.index.tolist() == load_atlas(atlas).regions


def test_a_region_outside_every_lobe_is_not_given_one():
    atlas = Atlas("mine", ["lh_middle"], np.where(load_atlas("desikan").labels < 0, 0, -1))
    assert region_systems(atlas).tolist() == ["other"]


@pytest.mark.parametrize("name", ["schaefer1000", "glasser", "dkt"])
def test_finer_labels_extend_those_on_fsaverage5(name):
    atlas, sphere = load_atlas(name), fsaverage6_sphere()
    coarse_only = Atlas("coarse", [f"{region}_x" for region in atlas.regions], atlas.labels)
    for side, coarse in zip(("lh", "rh"), atlas.labels.reshape(2, -1), strict=True):
        fine = labels_at(atlas, side, 100 * sphere)
        assert np.array_equal(fine[:10242], coarse)
        # A new vertex lies midway between two old ones, and nearly always has the label of one.
        parents = KDTree(sphere[:10242]).query(sphere[10242:], k=2)[1]
        assert (coarse[parents] == fine[10242:, None]).any(axis=1).mean() > 0.985
        assert not np.array_equal(fine, labels_at(coarse_only, side, sphere))


def test_the_larger_atlases_have_systems():
    assert region_systems("schaefer1000").nunique() == 7
    assert region_systems("glasser")["rh_R_V1_ROI"] == "occipital"
