import pickle
import warnings
import zlib

import numpy as np
import pandas as pd
import pytest
from nibabel.freesurfer import read_annot, write_annot

from neurovnn.atlas import CATALOGUE, Atlas, atlas_citation, load_atlas
from neurovnn.atlas._atlas import BUNDLED, is_cortex, names_by_release
from neurovnn.exceptions import DataWarning, InputError

FSAVERAGE = 163842


def write_pair(folder, names=("lh.mine.annot", "rh.mine.annot"), n_vertices=10242, extra=()):
    """Desikan-Killiany as a user's files, with `extra` names that no vertex has."""
    desikan = load_atlas("desikan")
    labels = ["unknown", *(region[3:] for region in desikan.regions[:34]), *extra]
    colours = np.array([[i + 1, 7, 9, 0] for i in range(len(labels))])
    for name, half in zip(names, desikan.labels.reshape(2, -1), strict=True):
        entries = np.resize(np.where(half < 0, 0, half % 34 + 1), n_vertices)
        write_annot(folder / name, entries, colours, labels)
    return tuple(folder / name for name in names)


@pytest.mark.parametrize(
    ("name", "size"), list(zip(BUNDLED, (*range(100, 1001, 100), 68, 148, 62, 360), strict=True))
)
def test_bundled_atlases_list_left_then_right(name, size):
    atlas = load_atlas(name)
    on_left = [region.startswith(("lh_", "17Networks_LH_")) for region in atlas.regions]
    assert on_left == [True] * (size // 2) + [False] * (size // 2)
    assert repr(atlas) == f"<Atlas {name}: {size} regions>"
    assert CATALOGUE[name].n_regions == size
    left, right = atlas.labels.reshape(2, -1)
    assert left.max() < size // 2 <= right[right >= 0].min()


@pytest.mark.parametrize("name", ["schaefer100", "schaefer200", "schaefer400"])
def test_schaefer_names_and_sizes_match_the_release(name, real_data):
    release = pd.read_csv(real_data / "schaefer" / f"{name}_names.tsv", sep="\t")
    assert names_by_release(name) == {
        "17networks": release["name17_current"].tolist(),
        "17networks_pre2019": release["name17_pre2019"].tolist(),
        "7networks": release["name7_current"].tolist(),
    }
    atlas = load_atlas(name)
    assert atlas.regions == release["name17_current"].tolist()
    assert np.bincount(atlas.labels + 1)[1:].tolist() == release["n_vertices_fsaverage5"].tolist()


@pytest.mark.parametrize(
    ("name", "parcellation"),
    [("desikan", "aparc"), ("destrieux", "aparc.a2009s"), ("dkt", "aparc.DKTatlas")],
)
def test_freesurfer_names_match_its_own_output(name, parcellation, real_data):
    stats = real_data / "samples/freesurfer7/sub-02/stats"
    expected = [
        f"{hemi}_{label}"
        for hemi in ("lh", "rh")
        for label in np.genfromtxt(stats / f"{hemi}.{parcellation}.stats", dtype=str, usecols=0)
    ]
    assert load_atlas(name).regions == expected


def test_non_cortex_labels_are_known_by_name():
    walls = ["Unknown", "unknown_part1", "corpuscallosum_part12", "MEDIAL_WALL", "???", "", " "]
    walls += ["ctx-lh-unknown", "L_???", "Background", "Background+FreeSurfer_Defined_Medial_Wall "]
    assert not any(map(is_cortex, walls))
    assert all(map(is_cortex, ["S_pericallosal", "medialorbitofrontal", "insula_part1"]))


def test_atlases_are_values():
    atlas = load_atlas("desikan")
    renamed = Atlas("other", atlas.regions, atlas.labels.astype("int16"))
    assert {atlas, renamed, pickle.loads(pickle.dumps(atlas))} == {atlas}
    assert atlas != Atlas("desikan", atlas.regions, np.roll(atlas.labels, 1))
    assert load_atlas(renamed) is renamed
    atlas.regions.clear()
    assert len(atlas.regions) == 68
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(atlas)).labels[0] = 1


@pytest.mark.parametrize(
    ("regions", "labels", "message"),
    [
        (["a", "a"], None, "repeats a"),
        ([], None, "one or more"),
        (["a"], np.zeros(5, int), "20484 integers"),
        (["a"], np.ones(20484, int), "from -1 to 0"),
    ],
)
def test_inconsistent_atlases_are_refused(regions, labels, message):
    with pytest.raises(InputError, match=message):
        Atlas("mine", regions, labels)


def test_an_atlas_without_labels_asks_for_annot_files():
    with pytest.raises(InputError, match="lh_annot, rh_annot"):
        Atlas("mine", ["lh_a", "rh_a"], None).vertex_labels()


def test_the_labels_that_saved_models_rely_on_never_change():
    checksums = {
        "schaefer100": 2294787835,
        "schaefer200": 3275005283,
        "schaefer400": 1742978065,
        "desikan": 60280650,
        "destrieux": 1055806299,
    }
    for name, checksum in checksums.items():
        assert zlib.crc32(load_atlas(name).labels.astype("<i8").tobytes()) == checksum


def vertex_names(atlas):
    return np.array([*atlas.regions, "none"])[atlas.labels]


def test_dkt_is_desikan_with_three_regions_shared_out():
    before, after = vertex_names(load_atlas("desikan")), vertex_names(load_atlas("dkt"))
    changed = {name[3:] for name in before[before != after]}
    assert changed == {"bankssts", "frontalpole", "temporalpole"}
    heirs = pd.Series(after[before == "lh_bankssts"]).value_counts()
    assert set(heirs.index[:2]) == {"lh_superiortemporal", "lh_middletemporal"}


def test_dkt_comes_near_a_real_subjects_labels(real_data):
    real = load_atlas([real_data / "samples/dkt" / f"{h}h.aparc.DKTatlas.annot" for h in "lr"])
    assert np.mean(vertex_names(real) == vertex_names(load_atlas("dkt"))) > 0.87


@pytest.mark.parametrize(
    ("area", "gyrus"), [("L_V1_ROI", "pericalcarine"), ("L_4_ROI", "precentral")]
)
def test_glassers_areas_lie_on_their_gyri(area, gyrus):
    inside = vertex_names(load_atlas("glasser")) == f"lh_{area}"
    assert pd.Series(vertex_names(load_atlas("desikan"))[inside]).mode()[0] == f"lh_{gyrus}"


def test_schaefer_600s_old_names_follow_the_parcels_through_their_reordering():
    names = pd.DataFrame(names_by_release("schaefer600"))
    old, new = (
        names[release].str.split("_").str[2].str.rstrip("ABC")
        for release in ("17networks_pre2019", "17networks")
    )
    assert names["17networks_pre2019"].is_unique
    assert (old == new).mean() > 0.97


def test_citations_go_by_content_not_by_name():
    key, reference = atlas_citation("glasser")
    assert key == "Glasser et al., 2016" and "Nature 536" in reference
    desikan = load_atlas("desikan")
    assert atlas_citation(Atlas("mine", desikan.regions, desikan.labels)).key.startswith("Desikan")
    assert atlas_citation(Atlas("desikan", desikan.regions, np.roll(desikan.labels, 1))) is None


@pytest.mark.parametrize("atlas", ["schaefer150", None, ("lh.annot",), (1, 2)])
def test_unknown_atlas_lists_the_choices(atlas):
    with pytest.raises(InputError, match="schaefer100, schaefer200"):
        load_atlas(atlas)


def test_pair_on_fsaverage5(tmp_path):
    atlas = load_atlas(write_pair(tmp_path))
    assert atlas == load_atlas("desikan")
    assert atlas.name == "mine"
    assert atlas.fine_labels is None


def test_pair_on_fsaverage_keeps_its_fine_labels(tmp_path):
    atlas = pickle.loads(pickle.dumps(load_atlas(write_pair(tmp_path, n_vertices=FSAVERAGE))))
    assert atlas == load_atlas("desikan")
    assert np.array_equal(atlas.fine_labels.reshape(2, -1)[:, :10242].ravel(), atlas.labels)


def test_a_name_without_vertices_is_reported(tmp_path):
    with pytest.warns(DataWarning, match="no vertex is labelled tiny"):
        assert len(load_atlas(write_pair(tmp_path, extra=["tiny"]))) == 68


@pytest.mark.parametrize("parcel", ["cuneus", "bankssts"])
def test_a_parcel_that_vanishes_from_one_hemisphere_is_reported(tmp_path, parcel):
    pair = write_pair(tmp_path)
    labels, colours, names = read_annot(pair[1])
    labels[labels == names.index(parcel.encode())] = 0
    write_annot(pair[1], labels, colours, names)
    with pytest.warns(DataWarning, match=f"{parcel} on the right"):
        assert len(load_atlas(pair)) == 67


def test_a_parcel_between_fsaverage5_vertices_is_refused(tmp_path):
    pair = write_pair(tmp_path, n_vertices=FSAVERAGE, extra=["tiny"])
    labels, colours, names = read_annot(pair[0])
    labels[-1] = len(names) - 1
    write_annot(pair[0], labels, colours, names)
    with pytest.raises(InputError, match="no fsaverage5 vertex lies in lh_tiny"):
        load_atlas(pair)


def test_labels_that_share_a_colour_are_refused(tmp_path):
    pair = write_pair(tmp_path)
    labels, colours, names = read_annot(pair[0])
    colours[2] = colours[1]
    write_annot(pair[0], labels, colours, names)
    with pytest.raises(InputError, match="bankssts, caudalanteriorcingulate share one colour"):
        load_atlas(pair)


def test_swapped_hemispheres_are_refused_whatever_the_files_are_called(tmp_path):
    left, right = write_pair(tmp_path, names=("a.annot", "b.annot"))
    for pair in [(right, left), (left, left)]:
        with pytest.raises(InputError, match="by its medial wall"):
            load_atlas(pair)
    with pytest.raises(InputError, match="by its name"):
        load_atlas(write_pair(tmp_path, names=("rh.x.annot", "lh.x.annot")))


def test_other_meshes_are_refused(tmp_path):
    with pytest.raises(InputError, match="32492 vertices"):
        load_atlas(write_pair(tmp_path, n_vertices=32492))
    fine = write_pair(tmp_path, names=("a", "b"), n_vertices=FSAVERAGE)
    with pytest.raises(InputError, match="different meshes"):
        load_atlas((fine[0], write_pair(tmp_path)[1]))


def test_unreadable_files_are_refused(tmp_path):
    left, right = write_pair(tmp_path)
    for content in [b"", b"region,thickness\n", left.read_bytes()[:-40]]:
        left.write_bytes(content)
        with pytest.raises(InputError, match=r"lh\.mine\.annot cannot be read"):
            load_atlas((left, right))
    with pytest.raises(InputError, match="is not a file"):
        load_atlas((tmp_path / "absent", right))


def test_real_pair_names_the_columns_of_its_table(real_data):
    with warnings.catch_warnings(action="error"):
        atlas = load_atlas([real_data / "abide" / f"{h}.500.aparc.annot" for h in ("lh", "rh")])
    table = pd.read_csv(real_data / "abide/thickness_308.csv", index_col=0, nrows=1)
    assert atlas.regions == table.columns.tolist()
