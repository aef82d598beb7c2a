"""Predict brain age for many batches of scans, such as one folder per site, on a cluster.

    python batch_predict.py MODEL BATCHES OUT [options of `neurovnn predict`]

BATCHES is a text file with one folder or table on each line. In a Slurm array, task N scores line
N, counted from 0. Outside one, the script scores the batches that are still missing, and joins all
of them in OUT/predictions.csv:

    sbatch --wait --array=0-99 --wrap "python batch_predict.py model.safetensors batches.txt out"
    python batch_predict.py model.safetensors batches.txt out

A finished batch is not scored again unless the model or the options change. If its data change,
delete its file in OUT/parts.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd


def main(model, batch_list, out, *options):
    lines = Path(batch_list).read_text(encoding="utf-8-sig").splitlines()
    batches = [line.strip() for line in lines if line.strip()]
    if not batches or len(set(batches)) < len(batches):
        sys.exit(f"{batch_list} must list each batch once.")
    weights = Path(model).read_bytes() if Path(model).is_file() else model.encode()

    def part(batch):
        run = hashlib.sha256(weights + repr((batch, options)).encode()).hexdigest()[:12]
        return Path(out, "parts", f"{Path(batch).stem}-{run}.csv")

    def score(batch):
        # `predict` writes its file whole or not at all, so one that exists is finished.
        command = ["predict", model, batch, "--out", str(part(batch)), *options]
        if not part(batch).exists():
            subprocess.run([sys.executable, "-m", "neurovnn", *command], check=False)
        return part(batch).exists()

    task = os.environ.get("SLURM_ARRAY_TASK_ID")
    wanted = batches if task is None else batches[int(task) : int(task) + 1]
    if failed := [batch for batch in wanted if not score(batch)]:
        sys.exit(f"Not scored, for the reasons above: {', '.join(failed)}")
    if task is None:
        tables = {b: pd.read_csv(part(b), dtype=str, keep_default_na=False) for b in batches}
        joined = pd.concat(tables, names=["batch", "row"]).droplevel("row")
        joined.to_csv(unfinished := Path(out, ".predictions.csv"))
        unfinished.replace(Path(out, "predictions.csv"))
        print(f"Wrote {Path(out, 'predictions.csv')}: {len(joined)} scans.")


if __name__ == "__main__":
    if len(sys.argv) < 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
