import nibabel
import numpy as np
import pytest
from input_files import load, notices, reasons, thickness, write, write_stats

from neurovnn.atlas import Atlas, load_atlas
from neurovnn.exceptions import InputError

ATLAS = load_atlas("schaefer100")
MEANS = thickness(ATLAS).to_numpy()[0]
HALVES = np.where(ATLAS.labels < 0, 0, MEANS[ATLAS.labels]).reshape(2, -1)


def save(path, values):
    path.parent.mkdir(parents=True, exist_ok=True)
    values = np.asarray(values, dtype="float32")
    if path.suffix == ".gii":
        nibabel.GiftiImage(darrays=[nibabel.gifti.GiftiDataArray(values)]).to_filename(path)
    elif path.suffix in (".mgh", ".mgz"):
        nibabel.MGHImage(values[:, None, None], np.eye(4)).to_filename(path)
    else:
        nibabel.freesurfer.write_morph_data(path, values)
    return path


def save_pair(folder, pattern, halves=HALVES):
    for side, half in zip("lr", halves, strict=True):
        save(folder / pattern.format(h=side, H=side.upper()), half)


@pytest.mark.parametrize(
    ("pattern", "n_vertices"),
    [
        ("sub-7/surf/{h}h.thickness", 10242),
        ("sub-7/surf/{h}h.thickness.fwhm0.fsaverage.mgh", 163842),
        ("sub-7.{h}h.thickness.mgz", 10242),
        ("sub-7_hemi-{H}_space-fsaverage5_thickness.shape.gii", 10242),
        ("surf/{h}h.thickness.resampled.sub-7.gii", 163842),
    ],
)
def test_planted_regional_means_come_back(tmp_path, pattern, n_vertices):
    save_pair(tmp_path, pattern, [np.resize(half, n_vertices) for half in HALVES])
    cohort = load(tmp_path, atlas=ATLAS)
    assert list(cohort.thickness.index) == ["sub-7"]
    np.testing.assert_allclose(cohort.thickness.iloc[0], MEANS, rtol=1e-6)


def test_both_hemispheres_in_one_file_with_unmeasured_vertices(tmp_path):
    values = HALVES.ravel().copy()
    values[np.flatnonzero(ATLAS.labels == 0)[:5]] = [0, 0, np.nan, 0, 0]
    values[np.flatnonzero(ATLAS.labels == 1)[5:]] = 0
    cohort = load(save(tmp_path / "s12.mesh.thickness.resampled.P1.gii", values), atlas=ATLAS)
    expected = np.where(np.arange(100) == 1, np.nan, MEANS)
    np.testing.assert_allclose(cohort.thickness.loc["P1"], expected, rtol=1e-6)
    assert "smoothed by 12 mm" in notices(cohort)


def test_an_own_atlas_on_fsaverage_uses_every_vertex(tmp_path):
    atlas = Atlas("halves", ["lh_all", "rh_all"], np.repeat([0, 1], 10242))
    atlas.fine_labels = np.repeat([0, 1], 163842)
    halves = np.tile(np.linspace(2, 3, 163842), (2, 1))
    save_pair(tmp_path, "P/{h}h.thickness.fsaverage.mgh", halves)
    np.testing.assert_allclose(load(tmp_path, atlas=atlas).thickness, 2.5, rtol=1e-6)


def test_a_freesurfer_folder_gives_maps_only_for_an_atlas_that_its_stats_lack(tmp_path):
    table = thickness(ids=["a", "b"])
    write_stats(tmp_path, table)
    save_pair(tmp_path, "a/surf/{h}h.thickness.fsaverage5.mgh")
    save_pair(tmp_path, "a/surf/{h}h.thickness.fwhm10.fsaverage5.mgh", HALVES + 1)
    for person in "ab":
        save_pair(tmp_path, person + "/surf/{h}h.thickness", np.full((2, 999), 2.5))
    np.testing.assert_array_equal(load(tmp_path, atlas="desikan").thickness, table)
    cohort = load(tmp_path, atlas=ATLAS)
    np.testing.assert_allclose(cohort.thickness, [MEANS], rtol=1e-6)
    assert "the person's own surface" in reasons(cohort)["b"]


@pytest.mark.parametrize(
    ("name", "shape", "atlas", "cause"),
    [
        ("mesh.thickness.resampled_32k.P.gii", 64984, ATLAS, "fsLR 32k"),
        ("lh.thickness.mgh", 40962, ATLAS, "fsaverage6"),
        ("P.L.thickness.164k_fs_LR.shape.gii", 163842, ATLAS, "is on fs_LR"),
        ("thickness.mgh", 10242, ATLAS, "lh or rh in its name"),
        ("lh.thickness.mgh", (10242, 3), ATLAS, "3 maps and no ids"),
        ("lh.area.fsaverage5.mgh", 10242, ATLAS, "surface area"),
        ("lh.thickness.mgh", 10242, ATLAS, "only the left hemisphere"),
        ("lh.thickness.mgh", 10242, None, "Choose the atlas"),
        ("lh.thickness.mgh", 10242, Atlas("mine", ["lh_a", "rh_a"], None), "annot"),
    ],
)
def test_refusals(tmp_path, name, shape, atlas, cause):
    with pytest.raises(InputError, match=cause):
        load(save(tmp_path / name, np.full(shape, 2.5)), atlas=atlas)


def test_gifti_entities_are_not_expanded(tmp_path):
    path = write(tmp_path / "lh.thickness.gii", '<!DOCTYPE GIFTI [<!ENTITY e "x">]><GIFTI/>')
    with pytest.raises(InputError, match="never expanded"):
        load(path, atlas=ATLAS)
