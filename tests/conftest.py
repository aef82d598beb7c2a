import os
from pathlib import Path

# Test workers run side by side; more threads than cores would slow all of them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")

import pytest
from hypothesis import Phase, settings

# Each example runs networks, so shrinking a failure would take minutes.
settings.register_profile("quick", phases=[Phase.explicit, Phase.generate])
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("NEUROVNN_TEST_DATA")
    if not folder:
        pytest.skip("set NEUROVNN_TEST_DATA to the folder of real cohorts")
    return Path(folder).resolve()


def _simulate(n, seed, atlas="schaefer100", **options):
    import neurovnn as nv

    return nv.simulate_cohort(n, atlas, seed, **({"patient_share": 0} | options))


@pytest.fixture(scope="session")
def simulate():
    """Simulated controls: simulate(n, seed, atlas)."""
    return _simulate


@pytest.fixture(scope="session")
def small_vnn():
    """A network that trains in a moment. Clone it before changing it."""
    import neurovnn as nv

    return nv.VNNRegressor(widths=(8, 8), n_members=2, epochs=12, random_state=0)


@pytest.fixture(scope="session")
def trained(small_vnn):
    """A model of simulate(300, 0). Leave it unchanged."""
    import neurovnn as nv

    return nv.BrainAgeModel(small_vnn).fit(_simulate(300, 0))
