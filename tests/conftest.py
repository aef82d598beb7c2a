import os
from pathlib import Path

# Test workers run side by side; more threads than cores would slow all of them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("NEUROVNN_TEST_DATA")
    if not folder:
        pytest.skip("set NEUROVNN_TEST_DATA to the folder of real cohorts")
    return Path(folder).resolve()
