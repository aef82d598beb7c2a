"""Time and peak memory of `load_cohort` on large simulated inputs, and on a tenth of them.

    python benchmarks/loading.py [--scale 0.1]

Each load runs in a fresh process. Linear growth shows as a ratio near 10.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from tiny import TINY, sized

from neurovnn.atlas import load_atlas
from neurovnn.io import load_cohort

ATLASES = ["desikan", "destrieux", "schaefer100", "schaefer200", "schaefer400"]
DISTINCT_SCANS = sized(100, 5)


def cat12_names(atlas):
    regions = [name.removeprefix("lh_").removeprefix("rh_") for name in load_atlas(atlas).regions]
    half = len(regions) // 2
    pairs = zip(["unknown", *regions[:half]], ["unknown", *regions[half:]], strict=True)
    return [name for left, right in pairs for name in (f"l{left}", f"r{right}")]


def write_catrois(folder, n_scans, rng):
    """A BIDS tree whose files each hold five atlases at CAT12's 15 digits, about 70 kB."""
    names = {atlas: cat12_names(atlas) for atlas in ATLASES}
    texts = []
    for _ in range(DISTINCT_SCANS):
        text = '<?xml version="1.0" encoding="utf-8"?>\n<S>\n'
        for atlas, labels in names.items():
            items = "".join(f"         <item>{label}</item>\n" for label in labels)
            values = ";".join(f"{value:.15g}" for value in rng.normal(2.5, 0.2, len(labels)))
            text += (
                f"<{atlas}><ids>[{';'.join(['14433500'] * len(labels))}]</ids>\n<names>\n{items}"
                f"</names><data><thickness>[{values}]</thickness></data></{atlas}>\n"
            )
        texts.append(text + "</S>\n")
    for scan in range(n_scans):
        anat = folder / f"sub-{scan}" / "anat"
        anat.mkdir(parents=True)
        (anat / f"catROIs_sub-{scan}_T1w.xml").write_text(texts[scan % DISTINCT_SCANS])
    return folder


def write_csv(folder, n_scans, rng):
    names = cat12_names("schaefer400")
    values = rng.normal(2.5, 0.2, (DISTINCT_SCANS, len(names)))
    rows = [",".join(f"{value:.4f}" for value in row) for row in values]
    with (path := folder / "ROI_thickness.csv").open("w") as file:
        print("names", *names, sep=",", file=file)
        for scan in range(n_scans):
            print(f"sub-{scan}_T1w,{rows[scan % DISTINCT_SCANS]}", file=file)
    return path


def write_long(folder, n_scans, rng):
    regions = load_atlas("schaefer400").regions
    with (path := folder / "long.csv").open("w") as file:
        print("participant_id,region,thickness", file=file)
        for scan in range(n_scans):
            pairs = zip(regions, rng.normal(2.5, 0.2, len(regions)), strict=True)
            file.writelines(f"sub-{scan},{region},{value:.3f}\n" for region, value in pairs)
    return path


def write_crowded(folder, n_scans, rng):
    """Thickness among 20,000 unrelated columns, as in a biobank's export."""
    names = [f"Score {number} of a questionnaire" for number in range(sized(20_000, 50))]
    names += load_atlas("schaefer400").regions
    with (path := folder / "crowded.csv").open("w") as file:
        print("participant_id", *names, sep=",", file=file)
        for scan in range(n_scans):
            print(f"sub-{scan}", *rng.normal(2.5, 0.2, len(names)).round(3), sep=",", file=file)
    return path


def measure(data, participants):
    warnings.filterwarnings("ignore", "Different people")  # The generated scans repeat.
    wall, cpu = time.perf_counter(), time.process_time()
    cohort = load_cohort(data, participants=participants, atlas="schaefer400")
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    return [int(cohort.participants["age"].count()), wall, cpu, megabytes]


def run(write, n_scans):
    with tempfile.TemporaryDirectory() as scratch:
        data = write(Path(scratch), n_scans, np.random.default_rng(0))
        participants = Path(scratch) / "participants.tsv"
        rows = (f"sub-{scan}\t{20 + scan % 60}\t{'FM'[scan % 2]}\n" for scan in range(n_scans))
        participants.write_text("participant_id\tage\tsex\n" + "".join(rows))
        command = [sys.executable, __file__, "--measure", data, participants]
        n_read, *figures = (
            measure(data, participants) if TINY else json.loads(subprocess.check_output(command))
        )
    assert n_read == n_scans
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--scale", type=float, default=sized(1, 0.001), help="share of the full sizes"
    )
    parser.add_argument("--measure", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return print(json.dumps(measure(*options.measure)))
    print("| input | scans | seconds | CPU seconds | peak MB | CPU ratio to a tenth |")
    print("|---|---|---|---|---|---|")
    inputs = [
        ("catROIs", write_catrois, 10_000),
        ("CSV", write_csv, 50_000),
        ("long CSV", write_long, 2000),
        ("CSV with 20,000 other columns", write_crowded, 200),
    ]
    for label, write, full in inputs:
        tenth = None
        for n_scans in (max(1, int(full * options.scale / share)) for share in (10, 1)):
            wall, cpu, megabytes = run(write, n_scans)
            ratio = f"{cpu / tenth:.1f}" if tenth else ""
            print(f"| {label} | {n_scans} | {wall:.1f} | {cpu:.1f} | {megabytes:.0f} | {ratio} |")
            tenth = cpu


if __name__ == "__main__":
    main()
