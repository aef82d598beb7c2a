"""Elapsed time and peak memory of everyday commands, start-up included.

python benchmarks/everyday.py
"""

import os
import subprocess
import sys
import tempfile
import time

import pandas as pd
from cohorts import data_folder, show
from tiny import TINY

PLOT = "import neurovnn as nv; nv.plot_surface(range(400), 'schaefer400').savefig('map.png')"


def measure(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        child = subprocess.Popen([sys.executable, *arguments], cwd=folder, stdout=quiet)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{arguments} failed.")
        return {"seconds": time.perf_counter() - start, "peak GB": usage.ru_maxrss / 2**20}


if __name__ == "__main__":
    results = {"neurovnn --help": measure("-m", "neurovnn", "--help")}
    if not TINY:  # Each imports torch and trains at full size.
        ixi = f"ixi={data_folder().resolve() / 'ixi'}"
        results |= {
            "neurovnn fit ixi": measure("-m", "neurovnn", "fit", ixi, "--out", "model.safetensors"),
            "neurovnn demo": measure("-m", "neurovnn", "demo"),
        }
    results["plot_surface, Schaefer 400"] = measure("-c", PLOT)
    show("Everyday commands", pd.DataFrame(results).T)
