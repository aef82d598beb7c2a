import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from scipy.spatial import KDTree

from neurovnn.atlas import load_atlas
from neurovnn.atlas._geometry import surface_coordinates
from neurovnn.exceptions import InputError
from neurovnn.plotting import plot_surface
from neurovnn.plotting._surface import Scale, _colour_scale, plot_surface_rows
from neurovnn.plotting._surface_image import atlas_picture
from neurovnn.plotting._surface_mesh import four_views

REGIONS = load_atlas("desikan").regions


def test_regions_are_matched_by_name_and_drawn_in_their_own_colour():
    values = pd.Series(0.0, REGIONS[::-1], name=r"$\bad{ (mm)$")
    values[["lh_supramarginal", "rh_precuneus", "rh_inferiorparietal"]] = 1, -1, np.nan
    open_figures, settings = plt.get_fignums(), dict(matplotlib.rcParams)
    figure = plot_surface(values, "desikan", title=r"$\worse{$", cmap="brg")
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    assert plt.get_fignums() == open_figures
    assert dict(matplotlib.rcParams) == settings
    assert figure.axes[-1].get_xlabel() == values.name

    pixels = np.asarray(canvas.buffer_rgba())[..., :3].astype(int)
    cortex = pixels[: -round(0.6 * figure.dpi)]

    def views_showing(colour):
        matches = np.abs(cortex - 255 * np.array(colour)[:3]).max(axis=2) < 2
        return [view.mean() > 0.005 for view in np.array_split(matches, 4, axis=1)]

    assert views_showing((0, 1, 0)) == [True, False, False, False]
    assert views_showing((0, 0, 1)) == [False, False, True, False]
    assert views_showing([0.55] * 3) == [False, False, False, True]
    assert views_showing([0.82] * 3) == [False, True, True, False]
    image = figure.axes[0].images[0].get_array()
    inside = image[atlas_picture(load_atlas("desikan")).outlines == 0]
    assert len(np.unique(inside, axis=0)) == 6  # with the white around them

    drawn = np.flatnonzero((cortex < 255).any(axis=(0, 2)))
    assert 0 < drawn[0] < 0.02 * cortex.shape[1] < 0.98 * cortex.shape[1] < drawn[-1]
    assert drawn[-1] < cortex.shape[1] - 1


def test_cut_faces_keep_the_label_of_the_vertices_that_they_touch():
    atlas = load_atlas("schaefer400")
    points = surface_coordinates("infl")[:10242]
    view = four_views(atlas)[0]
    centred = points - (points.min(axis=0) + points.max(axis=0)) / 2
    distance, vertex = KDTree(centred).query(view.corners)
    on_vertex = distance < 1e-9
    assert on_vertex.any(axis=1).all()
    assert (atlas.labels[vertex] == view.labels[:, None])[on_vertex].all()


def test_each_view_shows_its_own_side_the_right_way_round():
    atlas = load_atlas("desikan")
    views = np.hsplit(atlas_picture(atlas).labels, 4)

    def centre(view, region):
        return np.argwhere(views[view] == atlas.regions.index(region)).mean(axis=0)

    for view, (hemi, front, faces_left) in enumerate(
        [
            ("lh", "parstriangularis", True),
            ("lh", "rostralanteriorcingulate", False),
            ("rh", "rostralanteriorcingulate", True),
            ("rh", "parstriangularis", False),
        ]
    ):
        back = "lateraloccipital" if "pars" in front else "cuneus"
        assert (centre(view, f"{hemi}_{front}") < centre(view, f"{hemi}_{back}"))[1] == faces_left
        assert centre(view, f"{hemi}_superiorfrontal")[0] < centre(view, f"{hemi}_temporalpole")[0]
        rim = np.concatenate([*views[view][[0, -1]], *views[view].T[[0, -1]]])
        assert (rim == -2).all()


def test_rows_share_one_colour_bar():
    rows = [("Coarse", np.full(68, np.nan), "desikan"), ("Fine", np.arange(100) - 9, "schaefer100")]
    figure = plot_surface_rows(rows, Scale("Gap (years)"))
    assert len(figure.axes[0].images) == 2
    assert figure.axes[-1].get_xlim() == (-90, 90)


@pytest.mark.parametrize(
    ("known", "options", "limits", "cmap"),
    [
        ([-1, 3], {}, (-3, 3), "RdBu_r"),
        ([2, 3], {}, (2, 3), "viridis"),
        ([2, 3], {"symmetric": True}, (-3, 3), "RdBu_r"),
        ([-1, 3], {"vmax": 2}, (-2, 2), "RdBu_r"),
        ([-1, 3], {"vmin": 0}, (0, 3), "viridis"),
        ([-1, 3], {"vmin": -1, "vmax": 4}, (-1, 4), "RdBu_r"),
        ([2, 2], {}, (2, 3), "viridis"),
        ([], {}, (0, 1), "viridis"),
    ],
)
def test_colour_scale(known, options, limits, cmap):
    scale = _colour_scale(np.array(known, dtype=float), Scale(**options))
    assert (scale.get_clim(), scale.cmap.name) == (limits, cmap)
    assert (scale.norm(0) == 0.5) == (cmap == "RdBu_r")


@pytest.mark.parametrize(
    ("values", "atlas", "options", "message"),
    [
        (np.ones(67), "desikan", {}, "each of the 68 regions"),
        (np.ones((2, 68)), "desikan", {}, "one row or its mean"),
        (["thick"] * 68, "desikan", {}, "must be numbers"),
        (np.full(68, np.inf), "desikan", {}, "infinite in lh_bankssts"),
        (pd.Series(1, [*REGIONS, "eTIV"]), "desikan", {}, "names eTIV"),
        (pd.Series(1, [*REGIONS, "lh_insula"]), "desikan", {}, "repeats lh_insula"),
        (pd.Series(1, load_atlas("schaefer100").regions), "schaefer400", {}, "lacks 300"),
        (np.ones(68), "desikan", {"vmin": 2, "vmax": 1}, "below vmax"),
        (np.ones(68), "desikan", {"vmin": 0, "symmetric": True}, "centred on zero"),
        (np.ones(68), "desikan", {"cmap": "sunset"}, "colour map"),
    ],
)
def test_bad_input_is_refused(values, atlas, options, message):
    with pytest.raises(InputError, match=message):
        plot_surface(values, atlas, **options)
