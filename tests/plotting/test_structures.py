import numpy as np
import pandas as pd
import pytest
from matplotlib import colormaps

import neurovnn as nv
from neurovnn.atlas import STRUCTURES, region_words
from neurovnn.plotting import draw_structures


@pytest.fixture(scope="module")
def values():
    names = [*nv.load_atlas("desikan").regions, *STRUCTURES]
    return pd.Series(np.random.default_rng(0).normal(size=len(names)), names)


def test_the_cortex_is_drawn_and_spun_without_the_structures(values):
    whole, cortex = (nv.plot_surface(each, "desikan").axes[0] for each in (values, values[:68]))
    np.testing.assert_array_equal(whole.images[0].get_array(), cortex.images[0].get_array())
    test = nv.spin_test(values, values[:68], n_spins=19)
    assert test.r == pytest.approx(1) and test.n_regions == 68


def test_a_structure_has_its_value_and_colour_under_its_name(values):
    maps = values.mask(values.index == "Right-Hippocampus", 4).to_frame("one").T
    axes = draw_structures(maps, "z", 8, maps > 3).axes[0]
    at = STRUCTURES.index("Right-Hippocampus")
    x, y = axes.texts[at].get_position()
    assert axes.texts[at].get_text() == "+4.0"
    assert axes.patches[at].get_facecolor() == colormaps["RdBu_r"](0.75)
    assert axes.get_xticklabels()[int(x)].get_text() == "Hippocampus"
    assert axes.get_yticklabels()[int(y)].get_text() == "Right"


@pytest.mark.parametrize("atlas", ["desikan", "destrieux", "schaefer100", "schaefer400"])
def test_regions_in_words_stay_distinct(atlas):
    words = [region_words(name) for name in nv.load_atlas(atlas).regions]
    assert len(set(words)) == len(words)
    assert all(each.startswith(("left ", "right ")) and "_" not in each for each in words)


def test_regions_in_words():
    assert region_words("17Networks_RH_DefaultC_PHC_1") == "right parahippocampal 1 (default C)"
    assert region_words("lh_rostralmiddlefrontal") == "left rostral middle frontal"
    assert region_words("Left-Inf-Lat-Vent") == "left inferior lateral ventricle"
