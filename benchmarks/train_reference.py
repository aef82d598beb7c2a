"""Fit both bundled reference models on the open cohorts, and replace their files.

NEUROVNN_TEST_DATA=FOLDER python benchmarks/train_reference.py [thickness] [volumes]

A tiny run writes to a temporary folder, and leaves the bundled files alone.
"""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from cohorts import run_parts
from pool import pool, public
from tiny import TINY, quick

import neurovnn as nv
from neurovnn import brainage

WORDS = {
    "caveat": "The reference model learned from FreeSurfer's measures, and has few people over 50.",
    "credit": (
        "Trained on OpenNeuro datasets as processed by ReproNim, on QTIM and AOMIC (all CC0 or "
        "PDDL), and on IXI (https://brain-development.org/ixi-dataset/, with tables by the "
        "PCNtoolkit authors). This model is shared under IXI's terms, CC BY-SA 3.0."
    ),
}


def write(volumes):
    settings = {"device": "cpu", "random_state": 0}
    regressor = nv.VNNRegressor(n_members=1, noise=0.1, **settings)
    monotone = nv.MonotoneVNNRegressor(n_members=1, epochs=4, **settings)
    model = quick(nv.BrainAgeModel(regressor, quick(monotone), volumes=volumes))
    cohorts = list(public().values())
    with TemporaryDirectory() if TINY else nullcontext(Path(brainage.__file__).parent) as folder:
        scans = brainage.write_reference(model, pool(volumes), cohorts, WORDS, Path(folder))
    print(f"{len(scans)} scans; MAE at sites left out: {scans['gap'].abs().mean():.2f} years")


def thickness():
    write(volumes=False)


def volumes():
    write(volumes=True)


if __name__ == "__main__":
    run_parts(__doc__, thickness, volumes)
