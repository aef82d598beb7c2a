"""Files of format 2, trained on simulated data. Never regenerate them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv

HERE = Path(__file__).parent
EXPECTED = pd.read_csv(HERE / "expected.csv", index_col=["model", "scan"])

# The models are tiny, and one scan lacks a region.
pytestmark = [
    pytest.mark.filterwarnings("ignore:Kept 1 scan with"),
    pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning"),
    pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning"),
]


def results(model):
    scans = pd.read_csv(HERE / f"simulated_{model.atlas.name}.csv", index_col="scan")
    cohort = nv.Cohort(scans)
    table = model.predict(cohort).select_dtypes(["number", bool]).astype(float)
    table["first_regional_gap"] = model.regional_gaps(cohort).iloc[:, 0]
    table["first_deviation"] = model.deviations(cohort).iloc[:, 0]
    if model.info()["atrophy"]:
        table["first_regional_atrophy"] = model.regional_atrophy(cohort).iloc[:, 0]
    return table.reindex(columns=EXPECTED.columns)


@pytest.mark.parametrize("name", EXPECTED.index.unique("model"))
def test_a_format_2_file_gives_the_same_results(name, tmp_path):
    opened = nv.load_model(HERE / f"{name}.safetensors")
    assert opened.info()["format_version"] == 2
    opened.save(tmp_path / "again.safetensors")
    for model in (opened, nv.load_model(tmp_path / "again.safetensors")):
        np.testing.assert_allclose(results(model), EXPECTED.loc[name], atol=1e-4)
