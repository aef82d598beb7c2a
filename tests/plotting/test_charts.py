import pickle
from io import BytesIO
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from lxml import etree
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from PIL import Image

import neurovnn as nv
from neurovnn import plotting
from neurovnn.plotting import _text
from neurovnn.plotting._colours import group_looks

# Machado, Oliveira and Fernandes (2009): sight without red, green or blue cones, in linear RGB.
DICHROMATS = [
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
]
RGB_TO_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])
JAPANESE = "患者さん"


@pytest.fixture(scope="module")
def cohort(simulate):
    cohort = simulate(120, 3, patient_share=0.5)
    cohort.participants["mmse"] = np.random.default_rng(0).normal(size=120)
    cohort.participants["participant_id"] += "new"  # Not the ids of the training set.
    return cohort


@pytest.fixture(scope="module")
def result(trained, cohort):
    return nv.compare_groups(trained, cohort, scores="mmse")


def saved(figure, kind):
    file = BytesIO()
    figure.savefig(file, format=kind)
    file.seek(0)
    return file


def two_groups(name):
    return pd.DataFrame({"group": ["control", name], "corrected_gap": [0.0, 1.0]})


@pytest.mark.filterwarnings("ignore::neurovnn.CoverageWarning")
def test_every_plot_draws_in_the_axes_given(trained, cohort, result):
    person = trained, cohort, cohort.participants["participant_id"].iloc[0]
    calls = {
        plotting.plot_predicted_age: [trained.predict(cohort)],
        plotting.plot_gap_by_age: [result],
        plotting.plot_gaps: [result],
        plotting.plot_coverage: [trained.coverage(cohort, "control")],
        plotting.plot_markers: [result, "d"],
        plotting.plot_roc: [result],
        plotting.plot_systems: [result],
        plotting.plot_score: [result, "mmse"],
        plotting.plot_group_maps: [result, cohort.atlas],
        plotting.plot_surface: [cohort.thickness.mean(), cohort.atlas],
        plotting.plot_surfaces: [cohort.thickness[:2], cohort.atlas],
        plotting.plot_intervals: [result.scans[:2]],
        plotting.plot_centiles: person,
        plotting.plot_thickness_norm: person,
    }
    figure = Figure((14, 13), layout="constrained")
    panels = figure.subplots(4, 4).ravel()
    for ax, (plot, arguments) in zip(panels, calls.items(), strict=False):
        assert plot(*arguments, ax=ax) is figure and ax.has_data()
    assert plotting.plot_alignment(result, ax=panels[-2:]) is figure
    assert len(figure.axes) == 16 and not figure.legends
    figure.draw_without_rendering()
    boxes = [ax.get_tightbbox() for ax in panels]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.parametrize("own", [True, False])
def test_a_plain_savefig_is_fit_for_print(own):
    settings = dict(matplotlib.rcParams)
    figure = plotting.plot_gaps(two_groups(r"$\bad{$"), ax=None if own else Figure().subplots())
    figure = pickle.loads(pickle.dumps(figure))
    assert Image.open(saved(figure, "png")).info["dpi"][0] == pytest.approx(300, abs=0.1)
    texts = [text.text for text in etree.parse(saved(figure, "svg")).iter("{*}text")]
    assert {r"$\bad{$", "Corrected gap (years)"} <= set(texts)
    pdf = saved(figure, "pdf").read()
    assert b"FontFile2" in pdf and b"Type3" not in pdf
    assert dict(matplotlib.rcParams) == settings
    with matplotlib.rc_context({"savefig.dpi": 50}):
        assert Image.open(saved(figure, "png")).info["dpi"][0] == pytest.approx(50, abs=0.1)


def test_roc_curves_enclose_the_tables_aucs(result):
    curves = plotting.plot_roc(result).axes[0].lines[:3]
    areas = [np.trapezoid(line.get_ydata(), line.get_xdata()) for line in curves]
    np.testing.assert_allclose(areas, result.markers["auc"])
    dots = plotting.plot_markers(result, "d").axes[0].collections[1::2]
    np.testing.assert_allclose([each.get_offsets()[0, 0] for each in dots], result.markers["d"])


def test_a_persons_plots_agree_with_their_scores(trained, cohort):
    person = cohort.subset(np.arange(len(cohort)) == 5)
    scan, z = trained.predict(person).iloc[0], trained.deviations(person).iloc[0]
    median, dot = plotting.plot_centiles(trained, person).axes[0].lines
    np.testing.assert_allclose(dot.get_xydata()[0], [scan["age"], scan["atrophy_gap"]])
    above = scan["atrophy_gap"] > np.interp(scan["age"], *median.get_data())
    assert above == (scan["atrophy_centile"] > 50)
    kinds = plotting.plot_thickness_norm(trained, person).axes[0].collections[2:]
    assert [len(each.get_offsets()) for each in kinds] == [(z < -1.645).sum(), (z > 1.645).sum()]


def test_twelve_groups_differ_in_colour_for_everyone():
    looks = group_looks(map(str, range(12)), "0")
    rgb = np.array([to_rgb(look["color"]) for look in looks.values()])
    linear = np.where(rgb < 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    for sight in [np.eye(3), *DICHROMATS]:
        x, y, z = np.cbrt((linear @ np.transpose(sight)).clip(0, 1) @ RGB_TO_XYZ.T).T
        lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
        assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 15


@pytest.mark.parametrize("count", [12, 40])
def test_colours_never_repeat(count):
    scans = pd.DataFrame({"group": range(count), "age": 50.0, "predicted_age": 50.0})
    dots = plotting.plot_predicted_age(scans, controls=0).axes[0].collections
    assert len({to_hex(each.get_facecolor()[0]) for each in dots}) == count


@pytest.mark.filterwarnings("error:Glyph")
def test_japanese_is_drawn_in_a_font_that_has_it():
    if not all(map(_text._family_with, JAPANESE)):
        pytest.skip("needs a font for Japanese")
    assert saved(plotting.plot_gaps(two_groups(JAPANESE)), "png").read()


def test_without_such_a_font_the_user_is_told(monkeypatch):
    monkeypatch.setattr(_text, "_family_with", lambda letter: None)
    with pytest.warns(nv.DataWarning, match=f"No installed font has the letters of {JAPANESE}"):
        plotting.plot_gaps(two_groups(JAPANESE))


def test_bad_input_is_refused(trained, cohort, result):
    old = result.scans.assign(atrophy_gap=np.nan)
    for message, draw in {
        "lacks the columns age": lambda: plotting.plot_predicted_age(two_groups("AD")),
        "Refit": lambda: plotting.plot_gaps(old, "atrophy_gap"),
        "gap must be": lambda: plotting.plot_gaps(result, "age"),
        "result of compare_groups": lambda: plotting.plot_roc(result.markers),
        "group must be": lambda: plotting.plot_roc(result, "AD"),
        "or 2 of them": lambda: plotting.plot_markers(result, ax=Figure().subplots(3)),
        "one person": lambda: plotting.plot_centiles(trained, cohort),
    }.items():
        with pytest.raises(nv.InputError, match=message):
            draw()
