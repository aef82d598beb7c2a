"""Patients among the controls, and hemispheres that do not belong together."""

import numpy as np
import pytest
from input_files import load, notices, people, thickness

from neurovnn.cohort import Cohort, select_controls, simulate_cohort
from neurovnn.exceptions import DataWarning


@pytest.mark.parametrize(
    "columns",
    [
        {"diag": [0, 0, 1, 1]},
        {"CDR": [0, 0.5, 1, 0]},
        {"CDGLOBAL": [1, 1, 1, 1]},
        {"cn": [1, 0, 0, 1], "mci": [0, 1, 0, 0], "ad": [0, 0, 1, 0]},
        {"is_patient": [True, False, False, False]},
        {"DX_bl": [1, 2, 3, 1]},
        {"Dementia": ["yes", "no", "no", "no"]},
        {"primary_diagnosis": ["F20", None, None, None]},
        {"diagnosis_at_scan": [1, 2, 1, 1]},
    ],
)
@pytest.mark.parametrize("group", [{}, {"group": "control"}])
def test_a_column_like_a_diagnosis_is_named(columns, group):
    cohort = Cohort(thickness(), people().assign(**columns, **group))
    with pytest.warns(DataWarning, match=".*".join(columns)):
        select_controls(cohort, None, "the fit")


def test_other_columns_and_separated_diagnoses_are_not():
    columns = {
        "group": ["hc", "hc", "hc", "ad"],
        "diag": [0, 0, 0, 1],
        "cdr": [0, 0, np.nan, 1],
        "age_at_diagnosis": [1, 2, 3, 4],
        "family_history_ad": [0, 1, 0, 1],
        "marital_status": [1, 2, 1, 2],
        "smoker": [0, 1, 0, 1],
        "depression": [3, 9, 12, 20],
    }
    assert len(select_controls(Cohort(thickness(), people().assign(**columns)), "hc", "it")) == 3


@pytest.mark.parametrize("atlas", ["desikan", "schaefer200"])
@pytest.mark.parametrize(("n_scans", "side"), [(1, "left"), (20, "right")])
def test_a_misread_hemisphere_is_flagged(atlas, n_scans, side):
    table = simulate_cohort(20, atlas, 0).thickness.iloc[:n_scans].copy()
    assert Cohort(table).notices == []
    half = np.arange(table.shape[1] // 2) + (side == "right") * table.shape[1] // 2
    table.iloc[0, half] = np.random.default_rng(0).permutation(table.iloc[0, half])
    with pytest.warns(DataWarning, match=f"in 1 scan: {table.index[0]} .*{side} side odd"):
        Cohort(table)


@pytest.mark.parametrize("atlas", ["desikan", "destrieux"])
def test_the_real_cat12_table_is_flagged(real_data, atlas):
    table = next((real_data / "samples" / "cat12_native").rglob("catROIs*"))
    assert "left side odd" in notices(load(table, atlas=atlas))


@pytest.mark.parametrize("name", ["ixi", "fcon1000", "aomic"])
def test_sound_cohorts_are_not(real_data, name):
    assert "do not agree" not in notices(load(f"{name}={real_data / name}"))
