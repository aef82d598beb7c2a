"""Files as release 0.1.0 saved them, trained on simulated data. Never regenerate them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv

HERE = Path(__file__).parent
SCANS = pd.read_csv(HERE / "simulated_scans.csv", index_col="scan")
EXPECTED = pd.read_csv(HERE / "expected.csv", index_col=["model", "scan"])


@pytest.mark.parametrize("name", EXPECTED.index.unique("model"))
def test_a_format_1_file_gives_the_same_results(name, tmp_path):
    opened, expected = nv.load_model(HERE / f"{name}.safetensors"), EXPECTED.loc[name]
    assert opened.info()["format_version"] == 1
    opened.save(tmp_path / "again.safetensors")
    for model in (opened, nv.load_model(tmp_path / "again.safetensors")):
        cohort = nv.Cohort(SCANS[list(model.atlas.regions)], SCANS[["age", "site"]], model.atlas)
        found = model.predict(cohort).assign(first_regional_gap=np.nan)
        if expected["first_regional_gap"].notna().all():
            found["first_regional_gap"] = model.regional_gaps(cohort).iloc[:, 0]
        np.testing.assert_allclose(found[expected.columns], expected, atol=1e-6)
