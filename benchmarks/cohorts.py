"""The real cohorts that benchmarks share, read from the folder named by NEUROVNN_TEST_DATA."""

import os
import sys
import warnings
from pathlib import Path

import pandas as pd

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


def healthy(name):
    """The controls alone."""
    cohort = load(name)
    people = cohort.participants
    if name == "fcon1000":
        return cohort.subset(people["site"] != "NewYork_a_ADHD")
    return cohort.subset(people["group"] == "control") if "group" in people else cohort


def large_sites(cohort, fewest=30):
    sites = cohort.participants["site"]
    return cohort.subset(sites.map(sites.value_counts()) >= fewest)


def after_calibration(model, cohort, n_draws=20, n_controls=20):
    """For each draw of controls at each site, the others' predictions before and after."""
    people = cohort.participants.assign(site=cohort.participants.get("site", "one site"))
    before, draws = model.predict(cohort), []
    for draw in range(n_draws):
        local = people.groupby("site").sample(n_controls, random_state=draw)
        chosen = people.index.isin(local.index)
        after = model.calibrate(cohort.subset(chosen)).predict(cohort.subset(~chosen))
        after["site"] = people["site"]
        after["site_median"] = after.groupby("site")["age"].transform("median")
        after["draw"] = draw
        draws.append(after.join(before[["predicted_age", "corrected_gap"]], rsuffix="_before"))
    return pd.concat(draws, ignore_index=True)


def calibration_figures(draws):
    """Each figure for each draw, then averaged."""

    def figures(rows, suffix):
        gaps, predicted = rows[f"corrected_gap{suffix}"], rows[f"predicted_age{suffix}"]
        return {
            "people": len(rows),
            "mean corrected gap": gaps.mean(),
            "RMS of site means": (gaps.groupby(rows["site"]).mean() ** 2).mean() ** 0.5,
            "MAE": (predicted - rows["age"]).abs().mean(),
            "MAE of the site's median age": (rows["site_median"] - rows["age"]).abs().mean(),
            "coverage": None if suffix else rows["age"].between(rows.lower, rows.upper).mean(),
        }

    stages = {"before": "_before", "after": ""}
    return pd.DataFrame(
        {
            stage: pd.DataFrame([figures(rows, s) for _, rows in draws.groupby("draw")]).mean()
            for stage, s in stages.items()
        }
    ).astype(float)


def arrays(name):
    cohort = complete(name)
    return cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()


def run_parts(description, *parts):
    """Run the functions named on the command line, or all of them."""
    named = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(named):
        sys.exit(f"{description}\nNo such part: {', '.join(unknown)}")
    warnings.simplefilter("ignore", nv.NeuroVNNWarning)
    for name in sys.argv[1:] or named:
        named[name]()


def show(title, table, digits=2):
    print(f"\n{title}\n{table.round(digits).to_string()}", flush=True)
