"""The real cohorts that benchmarks share, read from the folder named by NEUROVNN_TEST_DATA."""

import os
import sys
import warnings
from pathlib import Path

import neurovnn as nv

NAMES = ("ixi", "fcon1000", "abide68", "abide148", "abide308", "aomic68", "aomic148")


def data_folder():
    if "NEUROVNN_TEST_DATA" not in os.environ:
        sys.exit("Set NEUROVNN_TEST_DATA to the folder of real cohorts; see docs/benchmarks.md.")
    return Path(os.environ["NEUROVNN_TEST_DATA"])


def load(name):
    """One of NAMES, with the scans that have an age. Some may lack a few regions."""
    data = data_folder()
    abide, aomic = data / "abide", data / "aomic"
    parcellation = "aparc.a2009s" if name.endswith("148") else "aparc"
    atlas = None
    if name == "ixi":
        files, people = [data / "ixi/IXI_aparc_thickness.csv"], data / "ixi/IXI_age_gender.csv"
    elif name == "fcon1000":
        files, people = [data / "fcon1000/fcon1000.csv"], None
    elif name == "abide308":
        files, people = [abide / "thickness_308.csv"], abide / "participants.tsv"
        atlas = (abide / "lh.500.aparc.annot", abide / "rh.500.aparc.annot")
    elif name.startswith("abide"):
        files = sorted(abide.glob(f"?h.{parcellation}_table_thickness.tsv"))
        people = abide / "participants.tsv"
    else:
        files = sorted(aomic.glob(f"*type-{parcellation}_measure-thickness*"))
        people = aomic / "participants.tsv"
    with warnings.catch_warnings(action="ignore", category=nv.DataWarning):
        cohort = nv.load_cohort(*files, participants=people, atlas=atlas)
    return cohort.subset(cohort.participants["age"].notna())


def complete(name):
    """The cohort without scans that lack a region."""
    cohort = load(name)
    return cohort.subset(cohort.thickness.notna().all(axis=1))


def arrays(name):
    cohort = complete(name)
    return cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()


def show(title, table, digits=2):
    print(f"\n{title}\n{table.round(digits).to_string()}", flush=True)
