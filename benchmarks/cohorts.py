"""The real cohorts that benchmarks share, read from the folder named by NEUROVNN_TEST_DATA."""

import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from tiny import TINY, sized

import neurovnn as nv

NAMES = ("ixi", "fcon1000", "abide68", "abide148", "abide308", "aomic68", "aomic148", "qtim")
TINY_SITES, TINY_GROUP = ["ICBM", "Milwaukee_b", "NYU", "UM_1"], 24
LARGE_SITE, N_DRAWS, N_CONTROLS = sized((30, 20, 20), (12, 1, 10))


def data_folder():
    if "NEUROVNN_TEST_DATA" not in os.environ:
        sys.exit("Set NEUROVNN_TEST_DATA to the folder of real cohorts; see docs/benchmarks.md.")
    return Path(os.environ["NEUROVNN_TEST_DATA"])


def load(name):
    """One of NAMES, with the scans that have an age. Some may lack a few regions."""
    cohort = cut_if_tiny(name, read)
    return cohort.subset(cohort.participants["age"].notna())


def read(name):
    data = data_folder()
    abide, aomic = data / "abide", data / "aomic"
    parcellation = "aparc.a2009s" if name.endswith("148") else "aparc"
    atlas = None
    if name == "ixi":
        files, people = [data / "ixi/IXI_aparc_thickness.csv"], data / "ixi/IXI_age_gender.csv"
    elif name == "fcon1000":
        files, people = [data / "fcon1000/fcon1000.csv"], None
    elif name == "qtim":  # The first session. Twins share a family_id.
        files, people = [data / "qtim/fs5.3_ses-01.tsv"], data / "qtim/participants.tsv"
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
        return nv.load_cohort(*files, participants=people, atlas=atlas)


def cut_if_tiny(name, reader):
    """`reader(name)`. A tiny run keeps under 100 people or, without the data, simulates them."""
    if not TINY:
        return reader(name)
    if not os.environ.get("NEUROVNN_TEST_DATA"):
        return stand_in(name)
    cohort = reader(name)
    people = cohort.participants
    if "site" in people and people["site"].isin(TINY_SITES).any():
        people = people[people["site"].isin(TINY_SITES)]
        people = people.groupby(list(people.filter(["site", "group"]))).head(TINY_GROUP)
    else:
        people = people.head(3 * TINY_GROUP)
    return cohort.subset(cohort.participants.index.isin(people.index))


def stand_in(name):
    """Simulated people, with the columns that the benchmarks use in the real cohort."""
    atlas = "destrieux" if name.endswith(("148", "fcon1000")) else "desikan"
    atlas = "schaefer100" if name == "abide308" else atlas
    count, share = (4 * TINY_GROUP, 0.5) if name.startswith("abide") else (3 * TINY_GROUP, 0)
    seed = sum(name[:3].encode())  # The same people on each of a cohort's atlases.
    cohort = nv.simulate_cohort(count, atlas, seed, n_sites=2, patient_share=share)
    people = cohort.participants.replace({"site": {"site1": "ICBM"}})
    people[["ADOS_TOTAL", "FIQ", "func_mean_fd"]] = np.random.default_rng(0).random((count, 3))
    people["participant_id"] += name[:3]
    people["family_id"] = np.arange(count) // 2
    return cohort.with_parts(participants=people if share else people.drop(columns="group"))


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
    has_patients = "group" in people and name != "qtim"  # QTIM's groups are no diagnoses.
    return cohort.subset(people["group"] == "control") if has_patients else cohort


def large_sites(cohort, fewest=LARGE_SITE):
    sites = cohort.participants["site"]
    return cohort.subset(sites.map(sites.value_counts()) >= fewest)


def after_calibration(model, cohort, n_draws=N_DRAWS, n_controls=N_CONTROLS):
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
        draws.append(after.join(before[["predicted_age", "corrected_gap"]].add_suffix("_before")))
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
