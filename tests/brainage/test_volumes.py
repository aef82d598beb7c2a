"""Subcortical volumes as further nodes."""

import numpy as np
import pytest

import neurovnn as nv
from neurovnn.atlas import HEAD_SIZE, STRUCTURES
from neurovnn.brainage import Scores

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")


@pytest.fixture(scope="module")
def model(simulate, small_vnn):
    return nv.BrainAgeModel(small_vnn, volumes=True, n_folds=2).fit(simulate(200, 0, "desikan"))


@pytest.mark.parametrize("way", ["plain", "calibrated", "geometry", "paired", "published"])
def test_a_smaller_structure_or_a_larger_ventricle_lowers_no_value(model, simulate, way, tmp_path):
    home, other = simulate(60, 1, "desikan"), simulate(60, 1, "schaefer100")
    if way == "calibrated":
        model = model.calibrate(home)
    elif way != "plain":
        model = model.transfer(other, home if way == "paired" else None, way)
    model.save(tmp_path / "m")
    fitted, cohort = nv.load_model(tmp_path / "m").fitted, simulate(20, 2, model.atlas, n_sites=1)
    thickness = cohort.thickness * 0 + cohort.thickness.mean()
    volumes = cohort.volumes * 0 + cohort.volumes.iloc[0]
    for row, name in enumerate(STRUCTURES, start=1):
        volumes.loc[volumes.index[row], name] *= 1.3 if "Vent" in name else 0.85
    people = cohort.participants.assign(age=50.0, sex="female")
    scores = Scores(fitted, cohort.with_parts(thickness, people, volumes=volumes))
    regional, z = scores.regional_atrophy(), scores.deviations()
    assert list(regional) == [*model.atlas.regions, *STRUCTURES] == list(z)
    rise = (regional - regional.iloc[0]).iloc[1:]
    assert (rise >= -1e-6).all(axis=None) and list(rise.idxmax(axis=1)) == list(STRUCTURES)
    assert (scores.atrophy_gaps[1:] > scores.atrophy_gaps[0]).all()
    change = np.diag((z - z.iloc[0])[list(STRUCTURES)].iloc[1:])
    assert list(change > 0) == ["Vent" in name for name in STRUCTURES]


def test_a_scan_with_no_volumes_gets_no_numbers(model, simulate):
    cohort = simulate(3, 1, "desikan")
    volumes = cohort.volumes.copy()
    volumes.iloc[0] = np.nan
    volumes.loc[volumes.index[1], "Left-Amygdala"] = np.nan
    with pytest.warns(nv.DataWarning, match="has none"):
        table = model.predict(cohort.with_parts(volumes=volumes))
    assert table["predicted_age"].notna().tolist() == [False, True, True]
    assert "volumes" in table["status"].iloc[0] and table["n_imputed"].iloc[1] == 1
    with pytest.raises(nv.InputError, match="No scan for the fit has subcortical volumes"):
        nv.BrainAgeModel(volumes=True).fit(nv.Cohort(cohort.thickness, cohort.participants))


@pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
def test_neither_head_size_nor_sex_reads_as_atrophy_in_real_controls(real_data):
    cohort = nv.load_cohort(real_data / "fcon1000/fcon1000.csv")
    cohort = cohort.subset(cohort.participants["site"].isin(["Beijing_Zang", "Cambridge_Buckner"]))
    table = nv.load_model("reference", volumes=True).predict(cohort)
    values = table[["atrophy_gap"]].assign(head=cohort.volumes[HEAD_SIZE])
    within = values - values.groupby(table["site"]).transform("mean")
    assert abs(within["atrophy_gap"].corr(within["head"])) < 0.2
