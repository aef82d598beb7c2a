"""The fit that users run, `BrainAgeModel().fit`, against release 1's and a tuned SVR's.

    python benchmarks/default_fit.py [ixi] [tutorial] [published] [scaling] [--threads 1 2]

Release 1 is taken from git. Each fit runs in a process of its own, after a small one to warm up.
Today's fit trains two networks in each fold and release 1's trains one. The SVR does release 1's
job: five folds and a final fit, each with its own search. Cohorts other than IXI are simulated.
Release 1 takes some minutes at the tutorial's size; the other parts take a minute or two each.
"""

import argparse
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
from cohorts import complete, show
from tiny import TINY, sized

import neurovnn as nv

RELEASE_1 = "f524e48"
REPOSITORY = Path(__file__).parents[1]
PARTS = ("ixi", "tutorial", "published", "scaling")

# What a child process runs. It uses only names that both releases have.
CHILD = """
import json, resource, sys, time, warnings
import neurovnn as nv
import pandas as pd

kind, folder, tiny = sys.argv[1], sys.argv[2], sys.argv[3] == "True"
warnings.simplefilter("ignore")
cohort = nv.Cohort(*pd.read_pickle(f"{folder}/cohort.pickle"))
short = nv.VNNRegressor(epochs=1, n_members=1, device="cpu")
nv.BrainAgeModel(short, n_folds=2).fit(cohort.subset(pd.RangeIndex(len(cohort)) < 40))
wall, cpu = time.perf_counter(), time.process_time()
if kind == "published":
    network = nv.VNNRegressor.published(n_members=1, epochs=1 if tiny else 5, device="cpu")
    network.fit(cohort.thickness, cohort.participants["age"])
elif kind == "svr":
    from neurovnn.evaluation._baselines import TunedSVR
    nv.BrainAgeModel(TunedSVR(), atrophy=False, n_folds=2 if tiny else 5).fit(cohort)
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
print(json.dumps(found | {"package": nv.__file__}))
"""


def unpack_release_1(folder):
    """Lay the package out as it installs, with its data folders inside it."""
    command = ["git", "-C", REPOSITORY, "archive", RELEASE_1]
    archive = subprocess.run(command, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    (folder / "atlases").rename(folder / "neurovnn/_atlases")
    (folder / "data_manifests").rename(folder / "neurovnn/_manifests")
    return folder


def measure(kind, cohort, threads, package=REPOSITORY):
    """Run one fit on the CPU, with the neurovnn that is in the folder `package`."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
    environment = os.environ | limits | {"CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as folder:
        parts = cohort.thickness, cohort.participants, cohort.atlas.name
        pd.to_pickle(parts, Path(folder, "cohort.pickle"))
        command = [sys.executable, "-c", CHILD, kind, folder, str(TINY)]
        run = subprocess.run(
            command, cwd=package, env=environment, stdout=subprocess.PIPE, text=True, check=True
        )
    found = json.loads(run.stdout.splitlines()[-1])
    assert Path(found.pop("package")).is_relative_to(package.resolve())
    return found


def compare(title, kind, cohort, threads, release_1):
    rows = {"now": measure(kind, cohort, threads)}
    if release_1:
        rows["release 1"] = measure(kind, cohort, threads, release_1)
    if kind == "default" and not TINY:
        rows["tuned SVR"] = measure("svr", cohort, threads)
    table = pd.DataFrame(rows).T
    for clock in ("seconds", "CPU seconds"):
        table[f"{clock} over now"] = table[clock] / table.loc["now", clock]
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
    with tempfile.TemporaryDirectory() as folder:
        # A tiny run must work in a copy without git's history.
        release_1 = None if TINY else unpack_release_1(Path(folder))
        for threads in options.threads:
            if "ixi" in parts:
                compare("IXI (target: 1.5)", "default", complete("ixi"), threads, release_1)
            if "tutorial" in parts:
                cohort = simulated(2147, 400)
                compare("The tutorial's size (target: 4)", "default", cohort, threads, release_1)
            if "published" in parts:
                cohort = simulated(500, 400)
                compare("Published network (target: 1)", "published", cohort, threads, release_1)
    if "scaling" in parts:
        scaling(options.threads[-1])


if __name__ == "__main__":
    main()
