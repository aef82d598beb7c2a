"""Patients among the controls, and hemispheres that do not belong together."""

from functools import partial

import numpy as np
import pytest
from input_files import load, notices, people, reasons, thickness

from neurovnn.cohort import Cohort, select_controls, simulate_cohort
from neurovnn.exceptions import DataWarning, InputError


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
    expected = partial(pytest.warns, DataWarning) if group else partial(pytest.raises, InputError)
    with expected(match=".*".join(columns)):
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
@pytest.mark.parametrize("side", ["left", "right"])
def test_a_misread_hemisphere_gives_no_number(atlas, side):
    table = simulate_cohort(20, atlas, 0).thickness
    assert Cohort(table).notices == []
    half = np.arange(table.shape[1] // 2) + (side == "right") * table.shape[1] // 2
    table.iloc[0, half] = np.random.default_rng(0).permutation(table.iloc[0, half])
    with pytest.warns(DataWarning, match=f"Excluded 1 of 20 scans: {table.index[0]} .the {side}"):
        Cohort(table)
    with pytest.raises(InputError, match="wrong regions"):
        Cohort(table.iloc[:1])


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.DataWarning")
def test_real_controls_are_kept_with_a_lesion_and_not_with_shuffled_regions(real_data):
    table, rng = load(f"ixi={real_data / 'ixi'}").thickness, np.random.default_rng(0)
    for share, loss in [(0.2, 0.6), (0.5, 0.2), (0.5, 0.5), (1, 0.4)]:
        thinned = table.copy()
        thinned.iloc[:, :34] *= 1 - loss * (rng.random((len(table), 34)) < share)
        assert Cohort(thinned).excluded.empty
    table.iloc[:200, :34] = rng.permuted(table.iloc[:200, :34], axis=1)
    excluded = Cohort(table).excluded["scan"]
    assert len(excluded) > 190 and excluded.isin(table.index[:200]).all()


@pytest.mark.parametrize("atlas", ["desikan", "destrieux"])
def test_the_real_cat12_table_yields_to_its_surfaces(real_data, atlas):
    folder = real_data / "samples" / "cat12_native"
    cohort = load(folder, atlas=atlas)
    assert cohort.thickness.equals(load(folder, atlas=atlas, source="surfaces").thickness)
    assert "under the wrong regions" in notices(cohort)
    with pytest.raises(InputError, match="the left hemisphere's values"):
        load(folder, atlas=atlas, source="tables")


@pytest.mark.parametrize("name", ["ixi", "fcon1000", "aomic", "abide", "qtim"])
def test_no_real_scan_is_taken_for_misread(real_data, name):
    assert "wrong regions" not in str(reasons(load(f"{name}={real_data / name}")))
