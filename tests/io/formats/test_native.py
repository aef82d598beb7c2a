"""Thickness on a person's own surface, with a planted field whose regional means are known."""

import json
import warnings

import nibabel
import numpy as np
import pytest
from input_files import load, notices, reasons, thickness, write, write_catrois, write_stats
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from neurovnn.atlas import Atlas, load_atlas, sphere_coordinates
from neurovnn.cohort import simulate_cohort
from neurovnn.exceptions import InputError
from neurovnn.io import load_cohort
from neurovnn.io._discover import read_paths
from neurovnn.io._found import Found

# Each hemisphere is cut across an axis. The mean height over half a unit sphere is 1/2.
AXIS = np.array([2, 3, 6]) / 7  # Tilted, so that the cut follows no ring of vertices.
CAPS = Atlas(
    "caps",
    ["lh_north", "lh_south", "rh_north", "rh_south"],
    (sphere_coordinates() @ AXIS < 0) + np.repeat([0, 2], 10242),
)
CAP_MEANS = [2.9, 2.1, 2.5, 3.1]
CAT12 = ("surf/{h}h.thickness.{scan}", "surf/{h}h.sphere.reg.{scan}.gii")
FREESURFER = ("{scan}/surf/{h}h.thickness", "{scan}/surf/{h}h.sphere.reg")
BIDS = (
    "anat/{scan}_hemi-{H}_thickness.shape.gii",
    "anat/{scan}_hemi-{H}_space-fsaverage_desc-reg_sphere.surf.gii",
)


def even_sphere(n=4000):
    z, turn = np.linspace(-1, 1, 2 * n + 1)[1::2], np.arange(n) * np.pi * (3 - 5**0.5)
    points = np.column_stack(
        [np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z]
    )
    return Rotation.from_rotvec([0.7, -0.4, 1.1]).apply(points)


POINTS = even_sphere()


def slopes(side, points):
    return 2.5 + 0.8 * points @ AXIS if side == "l" else 2.8 - 0.6 * points @ AXIS


def write_surfaces(folder, scan, layout=CAT12, points=POINTS, field=slopes):
    faces = ConvexHull(points).simplices.astype("int32")
    gifti = nibabel.gifti.GiftiDataArray
    for side in "lr":
        values, sphere = (folder / p.format(h=side, H=side.upper(), scan=scan) for p in layout)
        values.parent.mkdir(parents=True, exist_ok=True)
        planted = field(side, points).astype("float32")
        if values.suffix == ".gii":
            nibabel.GiftiImage(darrays=[gifti(planted)]).to_filename(values)
        else:
            nibabel.freesurfer.write_morph_data(values, planted)
        if sphere.suffix == ".gii":
            arrays = [gifti(points.astype("float32"), "pointset"), gifti(faces, "triangle")]
            nibabel.GiftiImage(darrays=arrays).to_filename(sphere)
        else:
            nibabel.freesurfer.write_geometry(sphere, 100 * points + 3, faces)


@pytest.mark.parametrize("source", ["auto", "tables", "surfaces"])
def test_the_source_chooses_between_a_table_and_the_surfaces(tmp_path, source):
    table = thickness(ids=["sub-1"])
    write_catrois(tmp_path, table)
    write_surfaces(tmp_path, "sub-1", field=lambda side, points: np.full(len(points), 3.5))
    cohort = load(tmp_path, atlas="desikan", source=source)
    np.testing.assert_allclose(cohort.thickness, 3.5 if source == "surfaces" else table)
    assert set(cohort.participants["thickness_source"]) == {source.replace("auto", "tables")}


def test_a_manifests_source_and_the_mixture_that_pooling_makes(tmp_path):
    write_catrois(tmp_path / "a", thickness(ids=["sub-1"]))
    write_surfaces(tmp_path / "b", "sub-2")
    text = 'atlas = "desikan"\nsource = "surfaces"\nfiles = [{ path = "b" }]'
    cohort = load(tmp_path / "a", write(tmp_path / "b.toml", text))
    assert list(cohort.participants["thickness_source"]) == ["tables", "surfaces"]
    assert "both tables (1 scan) and surfaces" in notices(cohort)


def found_in(folder, atlas, source):
    found = Found(load_atlas(atlas), {}, source=source)
    read_paths([folder], found)
    return found


@pytest.mark.parametrize(
    ("layout", "pipeline"), [(CAT12, "CAT12"), (FREESURFER, "FreeSurfer"), (BIDS, None)]
)
def test_a_planted_slope_gives_its_closed_form_means(tmp_path, layout, pipeline):
    write_surfaces(tmp_path, "sub-1", layout)
    cohort = load(tmp_path, atlas=CAPS)
    np.testing.assert_allclose(cohort.thickness.loc["sub-1"], CAP_MEANS, atol=0.003)
    assert cohort.participants.loc["sub-1"].get("pipeline") == pipeline
    assert cohort.participants.loc["sub-1", "thickness_source"] == "surfaces"
    assert "averaged from the native surfaces of 1 scan" in notices(cohort)
    by_name = load(sorted(path for path in tmp_path.rglob("*") if path.is_file()), atlas=CAPS)
    assert by_name.thickness.equals(cohort.thickness)


def test_crowded_vertices_do_not_outweigh_the_rest_in_cat12(tmp_path):
    crowd = even_sphere(20_001)
    write_surfaces(tmp_path, "a", points=np.vstack([POINTS, crowd[crowd @ AXIS > 0.8]]))
    np.testing.assert_allclose(load(tmp_path, atlas=CAPS).thickness, [CAP_MEANS], atol=0.003)


@pytest.mark.parametrize("name", ["schaefer1000", "glasser"])
def test_each_parcel_gets_its_own_value_whatever_the_vertex_order(tmp_path, name):
    atlas, order = load_atlas(name), np.random.default_rng(0).permutation(10242)
    means = thickness(atlas).to_numpy()[0]
    halves = np.where(atlas.labels < 0, 0, means[atlas.labels]).reshape(2, -1)[:, order]
    points = sphere_coordinates()[order]
    write_surfaces(tmp_path, "a", points=points, field=lambda side, _: halves["lr".index(side)])
    np.testing.assert_allclose(load(tmp_path, atlas=name).thickness, [means], rtol=1e-6)


def test_tables_come_first_and_a_mixture_is_announced(tmp_path):
    table = thickness(ids=["a", "b"])
    write_catrois(tmp_path, table)
    for scan in "ab":
        write_surfaces(tmp_path, scan)
    cohort = load(tmp_path, atlas="desikan")
    np.testing.assert_allclose(cohort.thickness, table)
    assert set(cohort.participants["thickness_source"]) == {"tables"}
    assert "surfaces" not in notices(cohort)
    np.testing.assert_allclose(load(tmp_path, atlas=CAPS).thickness, [CAP_MEANS] * 2, atol=0.003)

    write_surfaces(tmp_path, "c")
    cohort = load(tmp_path, atlas="desikan")
    assert list(cohort.participants["thickness_source"]) == ["tables", "tables", "surfaces"]
    assert "both tables (2 scans) and surfaces" in notices(cohort)


def test_a_source_that_is_asked_for_is_the_only_one_read(tmp_path):
    write_catrois(tmp_path, thickness(ids=["a", "b"]))
    with pytest.raises(InputError, match="holds no surfaces"):
        found_in(tmp_path, "desikan", "surfaces")
    for scan in "ac":
        write_surfaces(tmp_path, scan)
    for source in ("tables", "surfaces"):
        found = found_in(tmp_path, "desikan", source)
        assert {block.thickness_source for block in found.blocks} == {source}
        assert not found.notices.texts
    assert [failure.scan[-5:] for failure in found.failures] == ["b.xml"]


def test_with_neither_the_error_gives_the_cat12_step(tmp_path):
    write_catrois(tmp_path, thickness(ids=["a"]))
    with pytest.raises(InputError, match=r"Extract ROI-based surface values.*Schaefer2018_200"):
        load(tmp_path, atlas="schaefer200")
    write(tmp_path / "other" / "report" / "cat_a.xml", "<S/>")
    with pytest.raises(InputError, match="Surface and thickness estimation"):
        load(tmp_path / "other", atlas="schaefer200")


def test_an_exported_table_that_holds_the_atlas_comes_before_surfaces(tmp_path):
    write_stats(tmp_path, thickness(ids=["a"]))
    write_surfaces(tmp_path, "a", FREESURFER)
    table = thickness("schaefer100", ["a"])
    write(tmp_path / "schaefer.csv", table)
    np.testing.assert_allclose(load(tmp_path, atlas="schaefer100").thickness, table)


def test_native_surfaces_outrank_smoothed_maps(tmp_path):
    write_surfaces(tmp_path, "a")
    write(tmp_path / "surf" / "s12.mesh.thickness.resampled_32k.a.gii", "never opened")
    cohort = load(tmp_path, atlas=CAPS)
    np.testing.assert_allclose(cohort.thickness, [CAP_MEANS], atol=0.003)
    assert not reasons(cohort)


def test_one_bad_surface_excludes_its_scan_only(tmp_path):
    for scan in ("good", "cut", "rerun", "lost"):
        write_surfaces(tmp_path, scan)
    write_surfaces(tmp_path, "folded", points=POINTS * [1, 0.7, 1])
    cut = tmp_path / "surf" / "lh.sphere.reg.cut.gii"
    write(cut, cut.read_bytes()[:2000])
    nibabel.freesurfer.write_morph_data(tmp_path / "surf" / "rh.thickness.rerun", np.ones(9))
    (tmp_path / "surf" / "rh.sphere.reg.lost.gii").unlink()
    cohort = load(tmp_path, atlas=CAPS)
    assert list(cohort.thickness.index) == ["good"]
    causes = {
        "cut": "truncated",
        "rerun": "one run",
        "lost": "sphere.reg",
        "folded": "not a sphere",
    }
    assert all(cause in reasons(cohort)[scan] for scan, cause in causes.items())


@pytest.mark.parametrize(
    ("layout", "log"), [(CAT12, "report/log_sub-1.json"), (BIDS, "anat/sub-1_log.json")]
)
def test_t1prep_is_known_by_its_log(tmp_path, layout, log):
    write_surfaces(tmp_path, "sub-1", layout)
    write(tmp_path / "mri" / "lh.thickness.sub-1.nii", "a volume")
    content = {
        "software": {"version_t1prep": "0.8.1"},
        "subjectmeasures": {"vol_TIV": {"value": 1400.5}},
        "qualitymeasures": {"euler_lh": {"value": 14}, "euler_rh": {"value": -20}},
    }
    write(tmp_path / log, json.dumps(content))
    cohort = load(tmp_path, atlas=CAPS)
    facts = cohort.participants[["pipeline", "pipeline_version", "tiv", "euler_number"]]
    assert facts.to_numpy().tolist() == [["T1Prep", "0.8.1", 1400.5, -15]]
    assert not reasons(cohort)


@pytest.mark.parametrize("name", ["desikan", "destrieux"])
def test_a_real_subjects_surfaces_match_its_right_hemisphere_table(real_data, name):
    means = {}
    for source in ("tables", "surfaces"):
        blocks = found_in(real_data / "samples/cat12_native", name, source).blocks
        right = next(block.values[0] for block in blocks if "rh" in block.hemispheres)
        means[source] = np.split(right, 2)[1]
    assert np.abs(means["tables"] - means["surfaces"]).mean() < 0.012


def test_a_real_subject_gives_schaefer_with_its_report(real_data):
    with warnings.catch_warnings(action="ignore"):
        cohort = load_cohort(real_data / "samples/cat12_native", atlas="schaefer200")
    assert cohort.thickness.shape == (1, 200) and cohort.thickness.notna().all(axis=None)
    facts = cohort.participants.loc["IXI054-Guys-0707-T1"]
    assert (facts["pipeline_version"], facts["euler_number"]) == ("12.9 r2577", -24)


def test_a_misread_table_yields_to_surfaces_though_no_atlas_is_named(tmp_path):
    table = simulate_cohort(5, "desikan", 0).thickness.round(3).set_axis(list("abcde"))
    table.iloc[:2, :34] = np.random.default_rng(0).permuted(table.iloc[:2, :34], axis=1)
    write_catrois(tmp_path, table)
    for scan in "ac":
        write_surfaces(tmp_path, scan, field=lambda side, points: np.full(len(points), 3.5))
    cohort = load(tmp_path)
    np.testing.assert_allclose(cohort.thickness.loc["a"], 3.5)
    np.testing.assert_allclose(cohort.thickness.loc[list("cde")], table.iloc[2:])
    assert list(reasons(cohort)) == ["b"] and "wrong regions" in reasons(cohort)["b"]
