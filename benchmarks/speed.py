"""Whole fits against the direct float64 evaluation of the same network for the same steps.

    python benchmarks/speed.py [--threads 1] [--regions 100 200 400]

The network has widths 35, 35, 35 and taps 2, 2, 9; batches hold 32 simulated scans.
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from cohorts import show
from threadpoolctl import threadpool_limits
from tiny import sized

import neurovnn as nv
from neurovnn.models import PLAIN_VNN
from neurovnn.nn import VNN, DenseGraph

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from direct import direct_contributions

WIDTHS, TAPS, BATCH = (35, 35, 35), (2, 2, 9), 32
STEPS, TURNS = sized((16, 5), (2, 1))


def fit_ours(scans, ages, epochs, **settings):
    settings = {"n_members": 1, "device": "cpu", "random_state": 0, "rank": None} | settings
    model = nv.VNNRegressor(WIDTHS, TAPS, epochs=epochs, batch_size=BATCH, **PLAIN_VNN, **settings)
    return model.fit(scans, ages)


def fit_directly(scans, ages, epochs, device="cpu"):
    scores = (scans - scans.mean(axis=0)) / scans.std(axis=0)
    matrix = np.cov(scores.T)
    matrix /= np.linalg.eigvalsh(matrix).max()
    scores, matrix, target = (
        torch.tensor(each, device=device)
        for each in (scores, matrix, (ages - ages.mean()) / ages.std())
    )
    graph = DenseGraph(matrix)
    start = VNN(graph, WIDTHS, TAPS, n_biased_regions=len(matrix), seeds=[0]).state_dict()
    weights = {name: each[0].to(matrix).requires_grad_() for name, each in start.items()}
    optimizer = torch.optim.AdamW(weights.values(), lr=0.001)
    for _ in range(epochs):
        for rows in torch.randperm(len(scores), device=device).split(BATCH):
            optimizer.zero_grad()
            output = direct_contributions(scores[rows], weights, matrix).mean(1)
            torch.nn.functional.smooth_l1_loss(output, target[rows]).backward()
            optimizer.step()
    return {name: each.detach().cpu() for name, each in weights.items()}


def seconds(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def gemm_rate():
    side = sized(1500, 50)
    square = torch.rand(side, side)
    return 2 * side**3 / min(seconds(torch.mm, square, square) for _ in range(5))


def step_flops(n_regions):
    """The products of an exact step, forward and backward."""
    values, width = BATCH * n_regions * WIDTHS[0], WIDTHS[0]
    with_matrix = 3 * 2 * 2 * values * n_regions  # one shift and two changes of basis, both ways
    with_channels = 3 * 3 * 2 * values * width  # three mixes, and two gradients of each
    return with_matrix + with_channels


def simulated(n_scans, n_regions):
    cohort = nv.simulate_cohort(n_scans, f"schaefer{n_regions}", 0)
    return cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--regions", type=int, nargs="+", default=sized([100, 200, 400], [100]))
    parser.add_argument("--epochs", type=int, default=sized(6, 1))
    options = parser.parse_args()
    threadpool_limits(options.threads)
    torch.set_num_threads(options.threads)
    rows = {}
    fits = {"direct": fit_directly, "exact": fit_ours, "rank 16": partial(fit_ours, rank=16)}
    for n_regions in options.regions:
        scans, ages = simulated(STEPS * BATCH, n_regions)
        for fit in fits.values():
            fit(scans[: 2 * BATCH], ages[: 2 * BATCH], 1)
        # In turns, so that a slow spell of the machine does not fall on one of them alone.
        runs = pd.DataFrame(
            {name: seconds(fit, scans, ages, options.epochs) for name, fit in fits.items()}
            | {"GEMM": gemm_rate()}
            for _ in range(TURNS)
        )
        peak = runs.pop("GEMM").max()
        times = dict(runs.min() / (STEPS * options.epochs))  # Other load only ever adds time.
        rows[n_regions] = {f"{name}, ms a step": 1000 * each for name, each in times.items()} | {
            "exact, times faster": times["direct"] / times["exact"],
            "rank 16, times faster": times["direct"] / times["rank 16"],
            "exact, % of GEMM rate": 100 * step_flops(n_regions) / times["exact"] / peak,
            "float32 GEMM, GFLOP/s": peak / 1e9,
            "slowest turn over fastest": (runs.max() / runs.min()).max(),
        }
    show(f"Threads: {options.threads}", pd.DataFrame(rows).rename_axis(columns="regions"), 1)


if __name__ == "__main__":
    main()
