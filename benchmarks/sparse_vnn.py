"""Sparse VNNs: covariance error and steadiness with few scans, and when sparse products win.

    python benchmarks/sparse_vnn.py [--parts error steadiness speed]

The simulated covariance is truly sparse: 20 blocks of five regions. IXI's is dense.
"""

import argparse
import time

import numpy as np
import pandas as pd
import torch
from cohorts import arrays, show
from scipy.linalg import block_diag
from tiny import quick, sized

from neurovnn import SparseVNNRegressor, check_stability
from neurovnn.covariance import default_penalty, sparsify
from neurovnn.nn import DenseGraph, SparseGraph

SIZES = sized((20, 50, 100, 400), (20,))
BLOCKS = block_diag(*[np.full((5, 5), 0.6) + 0.4 * np.eye(5)] * 20)
VARIANTS = {"dense": {"threshold": 0.0}} | {
    m: {"method": m} for m in ("hard", "soft", "acv", "rcv")
}


def estimates(scans, rng):
    dense, level = np.corrcoef(scans.T), default_penalty(*scans.shape)
    yield "dense", dense
    for method in ("hard", "soft", "acv", "rcv"):
        yield method, sparsify(dense, method, level, 0.5, rng)


def error():
    rng = np.random.default_rng(0)
    # Gaussian draws in both cases, so that the true matrix is known.
    for name, truth in {"blocks": BLOCKS, "IXI's matrix": np.corrcoef(arrays("ixi")[0].T)}.items():
        samples = (
            rng.multivariate_normal(0 * truth[0], truth, size, method="cholesky")
            for size in SIZES * sized(20, 1)
        )
        rows = [
            (method, len(scans), np.linalg.norm(found - truth, 2) / np.linalg.norm(truth, 2))
            for scans in samples
            for method, found in estimates(scans, rng)
        ]
        table = pd.DataFrame(rows, columns=["method", "scans", "error"])
        table = table.pivot_table("error", "method", "scans", sort=False)
        show(f"Relative spectral error, simulated from {name}", table)


def steadiness():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal(np.zeros(100), BLOCKS, 556, method="cholesky")
    y = X @ rng.random(100) + rng.normal(0, 3, len(X))
    for name, (scans, target) in {"simulated blocks": (X, y), "IXI": arrays("ixi")}.items():
        train, test = np.split(rng.permutation(len(target)), [sized(450, 40)])
        table = {}
        for method, settings in VARIANTS.items():
            model = quick(SparseVNNRegressor(random_state=0, **settings))
            model.fit(scans[train], target[train])
            draws = check_stability(
                model, scans[train], scans[test], sizes=SIZES, n_draws=sized(10, 1)
            )
            own = np.abs(model.predict(scans[test]) - target[test]).mean()
            table[method] = {"MAE": own, **draws.groupby("n_scans")["change"].mean()}
        constant = np.abs(np.median(target[train]) - target[test]).mean()
        title = f"{name} (the median scores {constant:.2f}): change in a prediction, by scans"
        show(title, pd.DataFrame(table).T)


def seconds(graph, signal):
    """The best of several products, forward and backward."""
    times = []
    for _ in range(8):
        start = time.process_time()
        graph.shift(signal).backward(signal.detach())
        times.append(time.process_time() - start)
    return min(times)


def speed():
    torch.set_num_threads(1)
    torch.manual_seed(0)
    table = {}
    for n_regions in sized((100, 200, 400, 1000), [20]):
        signal = torch.randn(1, 16 * 32, n_regions, requires_grad=True)
        for density in (0.01, 0.02, 0.05, 0.1, 0.2, 0.3):
            upper = (torch.rand(n_regions, n_regions) < density).float().triu()
            matrix = upper + upper.T
            ratio = seconds(DenseGraph(matrix), signal) / seconds(SparseGraph(matrix), signal)
            table.setdefault(density, {})[n_regions] = ratio
    show("Dense time over sparse time, by regions and density", pd.DataFrame(table))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (error, steadiness, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    for part in parser.parse_args().parts:
        parts[part]()
