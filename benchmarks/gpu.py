"""A large ensemble against the direct form trained member by member, on the same card.

    python benchmarks/gpu.py [--device cuda] [--members 100] [--epochs 5]

The data are 2147 simulated scans at Schaefer 400. The direct form is timed on three members and
scaled, as they are trained one after another.
"""

import argparse

import numpy as np
import torch
from speed import fit_directly, fit_ours, seconds, simulated
from tiny import TINY, sized

_DIRECT_MEMBERS = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--device", default="cpu" if TINY and not torch.cuda.is_available() else "cuda"
    )
    parser.add_argument("--members", type=int, default=sized(100, 2))
    parser.add_argument("--epochs", type=int, default=sized(5, 1))
    parser.add_argument("--scans", type=int, default=sized(2147, 32))
    options = parser.parse_args()
    device, scans, ages = options.device, *simulated(options.scans, sized(400, 100))

    few = scans[:128], ages[:128], 1
    here, on_cpu = (
        fit_ours(*few, device=each, noise=0).predict(few[0]) for each in (device, "cpu")
    )
    name = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(f"{name}: largest difference from the CPU {np.abs(here - on_cpu).max():.1e} years")

    ensemble = {"device": device, "n_members": options.members}
    fit_ours(*few, **ensemble), fit_directly(*few, device)
    # Both return their weights to the CPU, which waits for the device.
    ours = seconds(fit_ours, scans, ages, options.epochs, **ensemble)
    each = [
        seconds(fit_directly, scans, ages, options.epochs, device) for _ in range(_DIRECT_MEMBERS)
    ]
    direct = np.mean(each) * options.members
    print(f"Ours {ours:.1f} s, direct {direct:.1f} s: {direct / ours:.1f} times (target: 30)")


if __name__ == "__main__":
    main()
