import json
import re

import numpy as np
import pandas as pd
import pytest
from input_files import (
    IDS,
    as_cat12,
    assert_thickness,
    load,
    notices,
    people,
    reasons,
    thickness,
    write,
)

from neurovnn.atlas import BUNDLED
from neurovnn.exceptions import InputError

TABLE = thickness()
STACKED = TABLE.rename_axis(columns="region").stack().rename("value").reset_index()
LONG = pd.DataFrame(
    {
        "participant_id": STACKED["participant_id"],
        "hemi": STACKED["region"].str[:2],
        "StructName": STACKED["region"].str[3:],
        "SurfArea": (STACKED["value"] * 900).round(),
        "ThickStd": STACKED["value"] - 0.5,  # In the range of thickness, so only its name tells.
        "ThickAvg": STACKED["value"],
    }
)
MELTED = LONG.melt(["participant_id", "hemi", "StructName"], var_name="measure")
HALVES = LONG.pivot(
    index=["participant_id", "hemi"], columns="StructName", values="ThickAvg"
).reset_index()


def assert_same(cohort, expected=TABLE):
    assert sorted(cohort.thickness.index) == sorted(expected.index)
    np.testing.assert_array_equal(cohort.thickness.loc[expected.index], expected)


LAYOUTS = {
    "measures as columns": LONG,
    "shuffled, with row numbers": LONG.sample(frac=1, random_state=0).reset_index(names="id"),
    "measure and value": MELTED,
    "unusual titles": MELTED.set_axis(["code", "which", "where", "what", "y"], axis=1),
    "sides in the names": STACKED,
    "measures in the names": MELTED.assign(
        StructName=MELTED["hemi"] + "_" + MELTED["StructName"] + "_" + MELTED["measure"]
    ).drop(columns=["hemi", "measure"]),
    "a statistic column": pd.concat(
        [STACKED.assign(stat="sd", value=2.0), STACKED.assign(stat="mean")]
    ).assign(metric="thickness"),
    "a row per hemisphere": HALVES.assign(hand="R"),
    "Left and Right": HALVES.replace({"lh": "Left", "rh": "Right"})[::-1],
    "a row per measure": pd.concat(
        [(TABLE + 1).assign(measure="std"), TABLE.assign(measure="thickness")]
    ).reset_index(),
    "a row per hemisphere and measure": pd.concat(
        [HALVES.assign(measure="area", cuneus=3.0), HALVES.assign(measure="thickness")]
    ),
    "a column per scan": LONG.pivot(
        index=["hemi", "StructName"], columns="participant_id", values="ThickAvg"
    ).reset_index(),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_gives_the_same_thickness(tmp_path, layout):
    assert_same(load(write(tmp_path / "t.csv", LAYOUTS[layout], index=False)))


@pytest.mark.parametrize("table", [LONG, HALVES], ids=["long", "halves"])
def test_visits_keep_their_own_values_and_ages(tmp_path, table):
    later = table.assign(session=2, age=51.5)
    numbers = later.columns[2:-2].drop("StructName", errors="ignore")
    later[numbers] = (later[numbers] - 0.25).round(3)
    both = pd.concat([later, table.assign(session=1, age=50)]).sample(frac=1, random_state=0)
    cohort = load(write(tmp_path / "t.csv", both, index=False))
    np.testing.assert_allclose(cohort.thickness.loc["sub-2_ses-2"], TABLE.loc["sub-2"] - 0.25)
    assert cohort.participants["age"][["sub-2_ses-1", "sub-2_ses-2"]].tolist() == [50, 51.5]
    with pytest.raises(InputError, match="session column"):
        load(write(tmp_path / "t.csv", both.drop(columns=["session", "age"]), index=False))


def test_an_absent_row_is_a_missing_value_and_atlases_stay_apart(tmp_path):
    dkt = thickness("dkt", seed=1)
    other = dkt.rename_axis(columns="region").stack().rename("value").reset_index()
    both = pd.concat([STACKED[1:].assign(atlas="aparc"), other.assign(atlas="DKT")])
    path = write(tmp_path / "t.csv", both, index=False)
    assert_same(load(path, atlas="dkt"), dkt)
    assert load(path, atlas="desikan").thickness.isna().stack().idxmax() == ("sub-1", "lh_bankssts")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (LONG.drop(columns="ThickAvg"), "standard deviation"),
        (MELTED[MELTED["measure"] != "ThickAvg"], "standard deviation"),
        (LONG.assign(thickness=LONG["ThickStd"]), "not clear which of ThickAvg, thickness"),
        (LONG.drop(columns="participant_id"), "no column says whose"),
        (HALVES.drop(columns="hemi"), "which hemisphere"),
        (HALVES.assign(age=range(20, 28)), "age is 20, but 21"),
    ],
    ids=range(6),
)
def test_doubtful_layouts_are_refused(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        load(write(tmp_path / "t.csv", table, index=False))


def clinica(folder, scan, row, measure):
    listed = row.rename("label_value").rename_axis("label_name").to_frame()
    name = f"{scan}_parcellation-desikan_{measure}.tsv"
    write(folder / scan / "regional_measures" / name, listed, sep="\t")


def xcp_d(folder, scan, row, measure):
    name = f"{scan}_space-fsLR_seg-DK_stat-mean_desc-{measure}_morph.tsv"
    write(folder / scan / "anat" / name, row.to_frame().T, sep="\t", index=False)


def halves(folder, scan, row, measure):
    for side in ("lh", "rh"):
        half = row.filter(regex=f"^{side}_").rename(lambda name: name[3:]).to_frame()
        write(folder / scan / "stats" / f"{side}.{measure}.csv", half, header=False)


def by_measure(folder, scan, row, measure):
    write(folder / measure / f"{scan}.csv", row.rename("mean").to_frame())


def t1prep(folder, scan, row, measure):
    listed = {"lh": [{"id": 0, "name": "unknown", "mean": 0.4, "n": 9}], "rh": [], "unknown": []}
    for number, (name, value) in enumerate(row.items()):
        listed[name[:2]].append({"id": number, "name": name[3:], "mean": value, "n": 900})
    name = f"ROI.{measure}.aparc_DK40.freesurfer_32k.{scan}.json"
    write(folder / "label" / name, json.dumps(listed, indent=2))


@pytest.mark.parametrize("ids", [IDS, ["CT_01", "SD_01", "R_7", "P2"]], ids=["bids", "plain"])
@pytest.mark.parametrize("writer", [clinica, xcp_d, halves, by_measure, t1prep])
def test_a_table_per_scan_beside_other_measures(tmp_path, writer, ids):
    table = thickness(ids=IDS if writer in (clinica, xcp_d) else ids)
    for scan, row in table.iterrows():
        writer(tmp_path / "data", scan, row, "thickness")
    files = [file for file in (tmp_path / "data").rglob("*") if file.is_file()]
    ages = write(tmp_path / "p.csv", people(table.index))
    cohort = load(files, participants=ages)
    assert_same(cohort, table)
    assert cohort.participants["age"].to_dict() == people(table.index)["age"].to_dict()
    for scan, row in table.iterrows():
        writer(tmp_path / "data", scan, row + 0.5, "myelin")
    cohort = load(tmp_path / "data")
    assert_same(cohort, table)
    if writer is t1prep:
        assert set(cohort.participants["pipeline"]) == {"T1Prep"}
        with pytest.raises(InputError, match="holds myelin"):
            load(next(tmp_path.rglob("ROI.myelin*")))


def test_one_scans_short_table_excludes_that_scan(tmp_path):
    for scan, row in TABLE.iterrows():
        clinica(tmp_path, scan, row[:-9] if scan == "sub-2" else row, "thickness")
    cohort = load(tmp_path)
    assert_same(cohort, TABLE.drop("sub-2"))
    assert "lack rh_" in reasons(cohort)["sub-2"]


TITLES = {
    "FS_{S}_{Label}_{m}": ("Thck", "ThckStd"),
    "{m} of {label} ({side} hemisphere) | Instance 2": ("Mean thickness", "Area"),
    "{m} (aparc.stats) of {Side}{Label}": ("Thickness Average", "Thickness Standard Deviation"),
    "{S}_{label}{m}": ("thick", "thickstd"),
    "{m}{Side}{Label}": ("Thickness", "Volume"),
    "{label}{S}_{m}": ("CT", "SD"),
    "{s}h{label}{m}": ("thickness", "area"),
    "{m}_of_{label}_{side}_hemisphere_f27174_2_0": ("mean_thickness", "volume"),
    "baseline_{s}h_{label}_{m}": ("thickness", "thickness_max"),
}


def titled(table, pattern, measure):
    def title(name):
        side, label = {"lh": "left", "rh": "right"}[name[:2]], name[3:]
        parts = {"side": side, "label": label, "s": side[0]}
        return pattern.format(
            m=measure, **parts, **{k.title(): v.title() for k, v in parts.items()}
        )

    return table.rename(columns=title)


@pytest.mark.parametrize("pattern", TITLES)
def test_titles_beside_another_measure(tmp_path, pattern):
    wanted, other = TITLES[pattern]
    decoy = titled(TABLE + 0.5, pattern, other)
    assert_thickness(
        load(write(tmp_path / "t.csv", decoy.join(titled(TABLE, pattern, wanted)))), TABLE
    )
    with pytest.raises(InputError):
        load(write(tmp_path / "t.csv", decoy))


def test_uk_biobanks_instances_are_sessions(tmp_path):
    pattern = "Mean thickness of {label} ({side} hemisphere) | Instance {m}"
    table = titled(TABLE, pattern, 2).join(titled(TABLE[:1] + 1, pattern, 3))
    cohort = load(
        write(tmp_path / "t.csv", table.assign(**{"Age | Instance 2": 60, "Age | Instance 3": 63}))
    )
    assert cohort.participants["age"].tolist() == [60, 63, 60, 60, 60]
    np.testing.assert_allclose(cohort.thickness.loc["sub-1_ses-3"], TABLE.loc["sub-1"] + 1)


def as_stata(table):
    cut = table.rename(columns=lambda name: re.sub(r"\W", "", name.lower())[:32])
    return cut.loc[:, ~cut.columns.duplicated()]


@pytest.mark.parametrize("atlas", ["desikan", "destrieux"])
@pytest.mark.parametrize("pattern", ["{s}h_{label}_{m}", "{m}_{s}h_{label}"])
def test_names_cut_by_stata(tmp_path, atlas, pattern):
    table = thickness(atlas)
    both = titled(table + 1, pattern, "area").join(titled(table, pattern, "thickness"))
    assert_thickness(load(write(tmp_path / "t.csv", as_stata(both))), table)


@pytest.mark.parametrize(
    "pattern",
    [
        "{s}_{label}_{m}_v2",
        "{s}h_{label}_{m}_followup12",
        "wave1_{s}h_{label}_{m}",
        "{m}_t0_{s}_{label}",
    ],
)
def test_names_cut_by_stata_amid_unknown_words(tmp_path, pattern):
    cut = as_stata(titled(TABLE, pattern, "thickavg"))
    assert_thickness(load(write(tmp_path / "t.csv", cut)), TABLE)


def test_a_cut_name_of_another_measure_is_not_thickness(tmp_path):
    pattern = "{s}_{label}_{m}_v2"
    cut = as_stata(titled(TABLE + 1, pattern, "surfavg").join(titled(TABLE, pattern, "thickavg")))
    assert_thickness(load(write(tmp_path / "t.csv", cut)), TABLE)
    with pytest.raises(InputError):
        load(write(tmp_path / "t.csv", cut.drop(columns="l_rostralanteriorcingulate_thick")))


@pytest.mark.parametrize(
    ("rival", "cause"),
    [
        ("_thickstd_v2", "cut to 32 characters"),
        ("_thickavg_v1", "several columns"),
    ],
)
def test_a_cut_suffix_that_may_have_been_another(tmp_path, rival, cause):
    both = (TABLE - 0.5).add_suffix(rival).join(TABLE.add_suffix("_thickavg_v2"))
    with pytest.raises(InputError, match=cause):
        load(write(tmp_path / "t.csv", as_stata(both)))


def test_names_that_stata_has_made_ambiguous(tmp_path):
    spreads = (TABLE - 0.5).add_suffix("_thicknessstd").join(TABLE.add_suffix("_thickness"))
    for table in (spreads, thickness("schaefer100").add_prefix("ct_")):
        with pytest.raises(InputError, match="cut to 32 characters"):
            load(write(tmp_path / "t.csv", as_stata(table)))


def test_projection_based_thickness_is_told_and_yields_to_thickness(tmp_path):
    cohort = load(write(tmp_path / "ROI_aparc_DK40_pbt.csv", as_cat12(TABLE + 1).round(3)))
    assert_thickness(cohort, (TABLE + 1).round(3))
    assert "projection-based" in notices(cohort)
    write(tmp_path / "ROI_aparc_DK40_thickness.csv", as_cat12(TABLE))
    assert_thickness(load(tmp_path), TABLE)


def test_thin_cortex_is_thickness(tmp_path):
    thin = (TABLE / 2).round(3)
    assert_thickness(load(write(tmp_path / "t.csv", thin)), thin)


@pytest.mark.parametrize(
    "pattern", ["{s}{S}_{a}_ROI", "{s}h_{S}_{a}_ROI_thickness", "{S}_{a}", "{a}_{S}", "{s}h.{a}"]
)
def test_glassers_names(tmp_path, pattern):
    table = thickness("glasser")
    named = table.rename(columns=lambda n: pattern.format(s=n[0], S=n[3], a=n[5:-4]))
    assert_thickness(load(write(tmp_path / "t.csv", named)), table)
    listed = named.stack().reset_index()
    assert_same(load(write(tmp_path / "t.csv", listed, index=False)), table)


@pytest.mark.parametrize("atlas", BUNDLED)
def test_no_atlas_is_taken_for_another_or_takes_covariates(tmp_path, atlas):
    cohort = load(write(tmp_path / "t.csv", thickness(atlas).assign(R2=0.5, LV1=3, LH=7)))
    assert_thickness(cohort, thickness(atlas))
    assert {"R2", "LV1"} <= set(cohort.participants)


@pytest.mark.parametrize(
    "case",
    [
        *("table_per_scan", "long_table", "row_per_hemisphere", "glued_suffix"),
        *("hcp_titles", "ukb_titles", "adni_titles", "stata_names"),
    ],
)
def test_the_shared_cases(real_data, case):
    folder = real_data / "cases" / case
    cohort = load(*folder.glob("thickness*"), participants=list(folder.glob("participants.?sv")))
    expected = pd.read_csv(folder / "expected.csv")
    found = cohort.thickness.join(cohort.participants["age"])[expected.columns]
    np.testing.assert_allclose(
        sorted(found.to_numpy().tolist()), sorted(expected.to_numpy().tolist())
    )
