"""The fit that users run, `BrainAgeModel().fit`, against a tuned SVR's.

    python benchmarks/default_fit.py [ixi] [tutorial] [scaling] [--threads 1 2]

Each fit runs in a process of its own, after a small one to warm up. The default fit trains an age
network and an atrophy network in each fold. The SVR gives only the age: five folds and a final
fit, each with its own search. Cohorts other than IXI are simulated. Each part takes some minutes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from cohorts import complete, show
from tiny import TINY, sized

import neurovnn as nv

PARTS = ("ixi", "tutorial", "scaling")

CHILD = """
import json, resource, sys, time, warnings
import neurovnn as nv
import pandas as pd
from neurovnn.evaluation import make_baseline

kind, folder, tiny = sys.argv[1], sys.argv[2], sys.argv[3] == "True"
warnings.simplefilter("ignore")
cohort = nv.Cohort(*pd.read_pickle(f"{folder}/cohort.pickle"))
short = nv.VNNRegressor(epochs=1, n_members=1, device="cpu")
nv.BrainAgeModel(short, n_folds=2).fit(cohort.subset(pd.RangeIndex(len(cohort)) < 40))
wall, cpu = time.perf_counter(), time.process_time()
if kind == "svr":
    nv.BrainAgeModel(make_baseline("svr"), atrophy=False, n_folds=2 if tiny else 5).fit(cohort)
else:
    model = nv.BrainAgeModel(short, n_folds=2) if tiny else nv.BrainAgeModel()
    model.fit(cohort)
found = {"seconds": time.perf_counter() - wall, "CPU seconds": time.process_time() - cpu}
found["peak GB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
if kind == "default":
    import os
    model.save(f"{folder}/model.safetensors")
    found["file MB"] = os.path.getsize(f"{folder}/model.safetensors") / 1e6
    found["out-of-fold MAE"] = model.out_of_fold_["gap"].abs().mean()
print(json.dumps(found))
"""


def measure(kind, cohort, threads):
    """Run one fit on the CPU."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
    environment = os.environ | limits | {"CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as folder:
        parts = cohort.thickness, cohort.participants, cohort.atlas.name
        pd.to_pickle(parts, Path(folder, "cohort.pickle"))
        command = [sys.executable, "-c", CHILD, kind, folder, str(TINY)]
        run = subprocess.run(
            command, env=environment, stdout=subprocess.PIPE, text=True, check=True
        )
    return json.loads(run.stdout.splitlines()[-1])


def compare(title, cohort, threads):
    rows = {"default": measure("default", cohort, threads)}
    if not TINY:
        rows["tuned SVR"] = measure("svr", cohort, threads)
    table = pd.DataFrame(rows).T
    for clock in ("seconds", "CPU seconds"):
        table[f"{clock} over default"] = table[clock] / table.loc["default", clock]
    show(f"{title}; {len(cohort)} x {len(cohort.atlas)}, {threads} thread(s)", table)


def simulated(n_scans, n_regions):
    size = sized((n_scans, f"schaefer{n_regions}"), (60, "desikan"))
    return nv.simulate_cohort(*size, random_state=0, patient_share=0)


def scaling(threads):
    shapes = [(500, 200), (500, 400), (500, 1000), (2000, 200), (8000, 200)]
    rows = {shape: measure("default", simulated(*shape), threads) for shape in shapes}
    table = pd.DataFrame(rows).T.rename_axis(["scans", "regions"])
    show(f"Scaling, {threads} thread(s) (files: under 2 MB at 400 regions, 5 MB at 1000)", table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; by default all")
    parser.add_argument("--threads", nargs="+", default=sized(["1", "2"], ["1"]))
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"No such part: {', '.join(unknown)}")
    parts = options.parts or sized(PARTS, PARTS[:1])
    for threads in options.threads:
        if "ixi" in parts:
            compare("IXI", complete("ixi"), threads)
        if "tutorial" in parts:
            compare("The tutorial's size", simulated(2147, 400), threads)
    if "scaling" in parts:
        scaling(options.threads[-1])


if __name__ == "__main__":
    main()
