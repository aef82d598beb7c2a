"""A five-fold ensemble at 400 regions on a GPU, against the same on the CPU.

    python benchmarks/gpu.py [--device cuda] [--members 100] [--cpu-members 12]

The data are 2147 simulated scans at Schaefer 400, and the network is the default one. The CPU
trains a few members at a time, so it is timed on `--cpu-members` and scaled to the rest. The
default ensemble of three is timed too: it is too small to fill a GPU.
"""

import argparse
import time

import numpy as np
import torch
from sklearn.model_selection import KFold, cross_val_predict
from tiny import TINY, sized

import neurovnn as nv


def five_folds(scans, ages, device, n_members, epochs):
    """Seconds, and the out-of-fold MAE. Predictions come back to the host, which waits for them."""
    model = nv.VNNRegressor(device=device, n_members=n_members, epochs=epochs, random_state=0)
    start = time.perf_counter()
    predicted = cross_val_predict(model, scans, ages, cv=KFold(sized(5, 2)))
    return time.perf_counter() - start, np.abs(predicted - ages).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="cpu" if TINY and not torch.cuda.is_available() else "cuda"
    )
    parser.add_argument("--members", type=int, default=sized(100, 4))
    parser.add_argument("--cpu-members", type=int, default=sized(12, 4), help="more than 3")
    parser.add_argument("--epochs", type=int, default=sized(None, 1))
    parser.add_argument("--scans", type=int, default=sized(2147, 40))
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

    small, large = (five_folds(*data, "cpu", n, options.epochs) for n in (3, options.cpu_members))
    # Only the members' own time is scaled, not the set-up that a fit does once.
    each_member = (large[0] - small[0]) / (options.cpu_members - 3)
    print(f"CPU, {torch.get_num_threads()} thread(s): MAE {small[1]:.2f} with 3 members")
    for members in (3, options.members):
        seconds, error = five_folds(*data, device, members, options.epochs)
        cpu = small[0] + each_member * (members - 3)
        print(
            f"{members} members: {seconds:.1f} s against the CPU's {cpu:.1f} s, "
            f"{cpu / seconds:.1f} times (target: 30); MAE {error:.2f}"
        )


if __name__ == "__main__":
    main()
