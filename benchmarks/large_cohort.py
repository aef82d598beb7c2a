"""CPU time and peak memory of `predict` and `compare` on 10,000 simulated scans at Schaefer 400.

python benchmarks/large_cohort.py [MODEL [N_SCANS]]

Each runs in a process of its own, and start-up and writing are included.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from cohorts import show
from tiny import TINY, sized

import neurovnn as nv


def measure(*words):
    child = subprocess.Popen([sys.executable, "-m", "neurovnn", *words], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = status
    if status:
        sys.exit(f"{words} failed.")
    return {"CPU seconds": usage.ru_utime + usage.ru_stime, "peak GB": usage.ru_maxrss / 2**20}


def main(model="reference", n_scans=10_000):
    cohort = nv.simulate_cohort(sized(int(n_scans), 40), "schaefer400", 0)
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "scans.csv")
        people = cohort.participants[["participant_id", "age", "sex", "group"]]
        people.join(cohort.thickness.round(4)).to_csv(data, index=False)
        outputs = {"predict": "ages.csv"} | ({} if TINY else {"compare": "comparison"})
        results = {
            command: measure(command, model, data, "--out", Path(folder, out))
            for command, out in outputs.items()
        }
    show("Targets: a third of 0.2's time, and under 1 GB", pd.DataFrame(results).T)


if __name__ == "__main__":
    main(*sys.argv[1:])
