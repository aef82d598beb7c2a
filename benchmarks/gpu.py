"""The default fit at 400 regions on a GPU, against the same and a tuned SVR on one CPU thread.

    python benchmarks/gpu.py [--device cuda] [--members 20]

The data are 2147 simulated scans at Schaefer 400. Each figure is a whole `BrainAgeModel.fit`. The
SVR is fitted on five folds and on everyone, and gives no atrophy gap. The default is too small to
fill a GPU, so `--members` in each fold are timed there too.
"""

import argparse
import time

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from tiny import TINY, sized

import neurovnn as nv
from neurovnn.evaluation import make_baseline


def timed(cohort, regressor, **settings):
    """Seconds, and the out-of-fold MAE. Predictions come back to the host, which waits for them."""
    start = time.perf_counter()
    model = nv.BrainAgeModel(regressor, n_folds=sized(5, 2), **settings).fit(cohort)
    return time.perf_counter() - start, model.out_of_fold_["gap"].abs().mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="cpu" if TINY and not torch.cuda.is_available() else "cuda"
    )
    parser.add_argument("--members", type=int, default=sized(20, 2))
    parser.add_argument("--epochs", type=int, default=sized(None, 1))
    parser.add_argument("--scans", type=int, default=sized(2147, 120))
    options = parser.parse_args()
    device, atlas = options.device, sized("schaefer400", "desikan")
    cohort = nv.simulate_cohort(options.scans, atlas, random_state=0, patient_share=0)
    data = cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()

    few = [each[:128] for each in data]
    gentle = {"epochs": 1, "noise": 0, "learning_rate": 0.003, "random_state": 0}
    here, on_cpu = (
        nv.VNNRegressor(device=each, **gentle).fit(*few).predict(few[0]) for each in (device, "cpu")
    )
    name = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(f"{name}: largest difference from the CPU {np.abs(here - on_cpu).max():.1e} years")

    def vnn(where, **settings):
        return nv.VNNRegressor(device=where, epochs=options.epochs, random_state=0, **settings)

    torch.set_num_threads(1)
    with threadpool_limits(1):
        rows = {
            "default, one CPU thread": timed(cohort, vnn("cpu")),
            "tuned SVR, one CPU thread": timed(cohort, make_baseline("svr"), atrophy=False),
            f"default on {device} (target: 10 times)": timed(cohort, vnn(device)),
            f"{options.members} members a fold": timed(
                cohort, vnn(device, n_members=options.members)
            ),
        }
    cpu = rows["default, one CPU thread"][0]
    for title, (seconds, error) in rows.items():
        print(f"{title}: {seconds:.1f} s, {cpu / seconds:.1f} times as fast; MAE {error:.2f}")


if __name__ == "__main__":
    main()
