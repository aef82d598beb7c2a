"""Files of format 3, trained on simulated data. Never regenerate them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv

HERE = Path(__file__).parent

# The models are tiny, and the scans are from known, calibrated and unknown sites and pipelines.
pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")


def results(model):
    cohort = nv.load_cohort(HERE / f"simulated_{model.atlas.name}.csv")
    table = model.predict(cohort).select_dtypes(["number", bool]).astype(float)
    for name in ("regional_gaps", "deviations", "regional_atrophy"):
        if model.info()["atrophy"] or name != "regional_atrophy":
            table[[f"first_{name}", f"last_{name}"]] = getattr(model, name)(cohort).iloc[:, [0, -1]]
    return table


@pytest.mark.parametrize("path", sorted(HERE.glob("*.safetensors")), ids=lambda path: path.stem)
def test_a_format_3_file_gives_the_same_results(path, tmp_path):
    expected = pd.read_csv(path.with_suffix(".expected.csv"), index_col=0)
    opened = nv.load_model(path)
    assert opened.info()["format_version"] == 3
    opened.save(tmp_path / "again.safetensors", folds=True)
    for model in (opened, nv.load_model(tmp_path / "again.safetensors")):
        np.testing.assert_allclose(results(model)[expected.columns], expected, atol=1e-3)
