"""A model that release 0.1.0 trained on simulated DKT scans, when that atlas had no borders."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import neurovnn as nv

HERE = Path(__file__).parent


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.NeuroVNNWarning")
def test_it_reads_todays_dkt_tables_and_gives_the_same_numbers(tmp_path):
    model, expected = (
        nv.load_model(HERE / "dkt.safetensors"),
        pd.read_csv(HERE / "dkt.expected.csv"),
    )
    scans = pd.read_csv(HERE / "simulated_scans.csv", index_col="scan")
    scans[["age", "site", *model.atlas.regions]].to_csv(tmp_path / "dkt.csv")
    for atlas in (None, "dkt", model.atlas):
        found = model.predict(nv.load_cohort(tmp_path / "dkt.csv", atlas=atlas))
        for column in ("predicted_age", "corrected_gap"):
            np.testing.assert_allclose(found[column], expected[column], atol=1e-6)
