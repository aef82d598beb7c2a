import re

import numpy as np
import pandas as pd
import pytest
from input_files import SPELLINGS, thickness

from neurovnn.atlas import Atlas, load_atlas
from neurovnn.atlas._atlas import names_by_release
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import InputError


def as_r(name):
    return re.sub(r"^(?=\d)", "X", re.sub(r"[^\w.]", ".", name))


def as_ants(name):
    label = re.sub(r"(anterior|middle|caudal|rostral|superior|inferior|pars)", r"\1.", name[3:])
    return f"{'left' if name[0] == 'l' else 'right'}.{label}"


STYLES = {
    "freesurfer7": lambda name: f"{name}_thickness",
    "freesurfer6": lambda name: f"{name.replace('_and_', '&')}_thickness",
    "r": lambda name: as_r(f"{name.replace('_and_', '&')}_thickness"),
    "cat12": lambda name: name[0] + name[3:],
    "enigma": lambda name: f"{name[0].upper()}_{name[3:]}_thickavg",
    "ants": as_ants,
    "lut": lambda name: f"ctx-{name[:2]}-{name[3:]}",
    "side last": lambda name: f"{name[3:]}_{'left' if name[0] == 'l' else 'right'}",
    "shouted": lambda name: f" {name.upper()} (mm) ",
}


@pytest.mark.parametrize("atlas", ["desikan", "dkt", "destrieux"])
@pytest.mark.parametrize("style", STYLES)
def test_each_tools_names_land_on_the_same_regions(atlas, style):
    table = thickness(atlas)
    cohort = Cohort(table.sample(frac=1, axis=1, random_state=0).rename(columns=STYLES[style]))
    assert cohort.atlas == load_atlas(atlas)
    pd.testing.assert_frame_equal(cohort.thickness, table)
    assert list(cohort.participants) == ["participant_id", "age"]


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize(
    "style",
    [
        as_r,
        lambda name: f"{'lh' if '_LH_' in name else 'rh'}_{name}_thickness",
        lambda name: re.sub(r"\d+Networks_([LR])H_", lambda side: side[1].lower(), name),
    ],
)
def test_schaefer_names_from_r_freesurfer_and_in_short_form(spelling, style):
    table = thickness("schaefer200")
    names = map(style, names_by_release("schaefer200")[spelling])
    pd.testing.assert_frame_equal(Cohort(table.set_axis(list(names), axis=1)).thickness, table)


@pytest.mark.parametrize("size", [100, 200, 400])
@pytest.mark.parametrize("column", ["name17_current", "name17_pre2019", "name7_current"])
def test_schaefer_releases_against_the_published_tables(real_data, size, column):
    published = pd.read_csv(real_data / "schaefer" / f"schaefer{size}_names.tsv", sep="\t")
    marks = 2 + published["index17"].to_numpy() / 1000
    table = pd.DataFrame([marks], columns=published[column]).sort_index(axis=1)
    found = Cohort(table).thickness.iloc[0]
    np.testing.assert_array_equal(found[published["name17_current"]], marks)


def test_an_old_name_that_now_means_another_parcel():
    old = names_by_release("schaefer100")["17networks_pre2019"]
    table = pd.DataFrame(2.5, [0], old)
    table["17Networks_LH_VisCent_ExStr_3"] = 3.0
    assert np.argmax(Cohort(table).thickness.iloc[0]) == 2
    assert load_atlas("schaefer100").regions.index("17Networks_LH_VisCent_ExStr_3") == 3


def test_mixed_schaefer_releases_are_refused():
    names = names_by_release("schaefer100")
    new, old = names["17networks"], names["17networks_pre2019"]
    for mixed in (new[:50] + old[50:], sorted({*new, *old})):
        with pytest.raises(InputError, match="mix Schaefer releases"):
            Cohort(pd.DataFrame(2.5, [0], mixed))


def test_99_columns_are_not_schaefer_100():
    table = thickness("schaefer100")
    with pytest.raises(InputError, match=f"lack {table.columns[7]}"):
        Cohort(table.drop(columns=table.columns[7]), atlas="schaefer100")


@pytest.mark.parametrize(
    ("held", "asked"), [("schaefer400", "schaefer100"), ("desikan", "dkt"), ("dkt", "desikan")]
)
def test_one_atlas_is_never_taken_for_another(held, asked):
    with pytest.raises(InputError, match=f"those of {held}, not of {asked}"):
        Cohort(thickness(held), atlas=asked)


@pytest.mark.parametrize(
    ("atlas", "leftover"),
    [
        ("dkt", "lh_bankssts"),
        ("schaefer100", "17Networks_LH_VisCent_ExStr_9"),
        ("schaefer400", "17Networks_LH_SomMotA_77"),
    ],
)
def test_leftovers_of_a_larger_atlas_are_refused(atlas, leftover):
    with pytest.raises(InputError, match=f"also hold {leftover}"):
        Cohort(thickness(atlas).assign(**{leftover: 2.5}), atlas=atlas)


def test_an_own_atlas_with_parts_and_non_cortex_parts():
    regions = ["lh_area_4_part1", "lh_area_4_part2", "rh_area_4_part1", "rh_R_V1_ROI"]
    atlas = Atlas("parts", regions, None)
    table = thickness(atlas)
    given = table.add_suffix("_thickness").assign(lh_unknown_part1=0.1, rh_corpuscallosum_part1=2)
    cohort = Cohort(given, atlas=atlas)
    pd.testing.assert_frame_equal(cohort.thickness, table)
    assert list(cohort.participants) == ["participant_id", "age"]
    with pytest.raises(InputError, match="also hold lh_area_4_part3"):
        Cohort(given.assign(lh_area_4_part3=2.5), atlas=atlas)


def test_an_own_dkt_atlas_does_not_swallow_desikan():
    own = Atlas("mine", load_atlas("dkt").regions, np.arange(20484) % 62)
    assert Cohort(thickness("dkt"), atlas=own).atlas == own
    with pytest.raises(InputError, match="those of desikan"):
        Cohort(thickness("desikan"), atlas=own)


def test_other_measures_beside_thickness_are_passed_over():
    table = thickness()
    parts = [table.add_suffix("_thicknessstd") / 5, table.add_suffix("_thickness")]
    cohort = Cohort(pd.concat([*parts, table.add_suffix("_area") * 900], axis=1))
    pd.testing.assert_frame_equal(cohort.thickness, table)
