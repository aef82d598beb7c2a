"""Time and peak memory of large fits on simulated arrays, each in a process of its own.

python benchmarks/scale.py [scans] [regions]
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from cohorts import run_parts, show
from speed import TAPS, WIDTHS
from tiny import TINY

import neurovnn as nv
from neurovnn.models import PLAIN_VNN


def measure(n_scans, n_regions, settings):
    rng = np.random.default_rng(0)
    ages = rng.uniform(20, 86, n_scans)
    scans = rng.normal(2.5, 0.15, (n_scans, n_regions))
    scans -= np.outer(ages, rng.uniform(0, 0.008, n_regions))
    model = nv.VNNRegressor(device="cpu", random_state=0, **settings)
    start = time.perf_counter()
    model.fit(scans, ages)
    fitted = time.perf_counter()
    model.predict(scans)
    return {
        "scans": n_scans,
        "regions": n_regions,
        "fit, s an epoch": (fitted - start) / model.epochs_,
        "predict, s": time.perf_counter() - fitted,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20,
    }


def table(shapes, settings):
    if TINY:  # In this process, since a new one spends seconds on imports.
        return pd.DataFrame([measure(64, 32, settings)])
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        return pd.DataFrame([pool.submit(measure, *shape, settings).result() for shape in shapes])


def scans():
    shapes = [(5000, 400), (50_000, 400)]
    show("The default network (target: under 3 GB)", table(shapes, {"epochs": 2}))


def regions():
    settings = {"widths": WIDTHS, "taps": TAPS, "rank": 16, "n_members": 1, "epochs": 2}
    settings |= PLAIN_VNN | {"batch_size": 32}
    shapes = [(500, 2048), (500, 20_484)]
    show("Widths 35-35-35 at rank 16 (target: under 4 GB)", table(shapes, settings))


if __name__ == "__main__":
    run_parts(__doc__, scans, regions)
