"""What subcortical volumes add to thickness.

NEUROVNN_TEST_DATA=FOLDER python benchmarks/volumes.py [accuracy] [planted] [heads] [patients]
"""

from functools import cache

import numpy as np
import pandas as pd
from cohorts import cut_if_tiny, data_folder, run_parts, show
from pool import openneuro, public, unseen
from tiny import TINY, quick, sized

import neurovnn as nv
from neurovnn.atlas import HEAD_SIZE, structure_columns
from neurovnn.brainage import score_held_out
from neurovnn.cohort import lacks_volumes

COHORTS = sized(("QTIM", "FCON1000", "ABIDE", "OpenNeuro"), ("QTIM",))
ENIGMA = {
    "schizophrenia": "scz_case-controls_SubVol.csv",
    "bipolar": "bd_case-controls_SubVol_typeI.csv",
    "epilepsy": "tlemtsl_case-controls_SubVol.csv",
}
GAPS, N_DRAWS = ["corrected_gap", "atrophy_gap"], sized(1000, 5)


@cache
def controls(name):
    """A cohort's controls who have an age and volumes."""

    def read(_):
        if name in ("ABIDE", "FCON1000"):
            return unseen()[name]
        cohort = public()[name.lower()]
        return cohort.subset(cohort.participants["is_control"])

    cohort = cut_if_tiny(name.lower(), read)
    return cohort.subset(cohort.participants["age"].notna() & ~lacks_volumes(cohort))


@cache
def reference(volumes):
    return nv.load_model("reference", "cpu", volumes=volumes)


def design(people, *more):
    """The columns `more`, then age, its square, sex and site."""
    age = (people["age"] - people["age"].mean()) / 10
    kinds = pd.get_dummies(people.filter(["sex", "site"]).astype(str), drop_first=True)
    return np.column_stack([*more, np.ones(len(people)), age, age**2, kinds]).astype(float)


def fitted(terms, values):
    """The first term's coefficient over the residuals' SD, and that SD, for each column."""
    weights, _, rank, _ = np.linalg.lstsq(terms, values)
    spread = np.sqrt(((values - terms @ weights) ** 2).sum(axis=0) / (len(terms) - rank))
    return weights[0] / spread, spread


def accuracy():
    for name in COHORTS:
        cohort = controls(name)
        # Without sites, `evaluate` makes no second pass over folds of whole sites.
        people = cohort.participants.filter(["participant_id", "age", "family"])
        cohort, network = cohort.with_parts(participants=people), nv.VNNRegressor(random_state=0)
        errors = {}
        for volumes, peers in ((False, ["median_age", "ridge"]), (True, ["ridge", "svr"])):
            summary = nv.evaluate(
                cohort,
                {"vnn": quick(network)},
                volumes=volumes,
                baselines=peers,
                n_folds=sized(5, 2),
            ).summary.query("metric == 'mae'")
            errors[volumes] = summary.set_index("model")["value"]
        both = errors[True]
        ratios = {"over thickness": errors[False]["vnn"], "over best peer": both[1:].min()}
        row = [errors[False], both.add_suffix(" + volumes"), both["vnn"] / pd.Series(ratios)]
        show(f"{name}, {len(cohort)} controls: MAE", pd.concat(row).to_frame(name).T, 3)


def effects(cohort):
    """ENIGMA's Cohen's d in 16 structures, by disorder."""
    if TINY:
        return {"made up": pd.Series(np.linspace(-1, 1, 7), cohort.volumes.columns[:7])}
    found = {}
    for disorder, file in ENIGMA.items():
        table = pd.read_csv(data_folder() / "enigma" / file)
        found[disorder] = table["d_icv"].rename(structure_columns(table["Structure"]))
    return found


def planted():
    """In the same people before and after, and in a random half against the other half."""
    rows = {}
    for name in COHORTS:
        cohort = controls(name)
        cohort = cohort.subset(cohort.volumes.notna().all(axis=1))
        logs, before = np.log(cohort.volumes), reference(True).regional_atrophy(cohort)
        terms = design(cohort.participants, logs[HEAD_SIZE])
        spreads = np.append(fitted(terms, logs.drop(columns=HEAD_SIZE).to_numpy())[1], 0)
        logs = logs[[*logs.columns.drop(HEAD_SIZE), HEAD_SIZE]]
        half = np.random.default_rng(0).permutation(len(cohort)) % 2 == 0
        for disorder, d in effects(cohort).items():
            volumes = np.exp(logs + d.reindex(logs.columns, fill_value=0) * spreads)
            after = reference(True).regional_atrophy(cohort.with_parts(volumes=volumes))
            truth = d * np.where(d.index.str.contains("Vent"), 1, -1)
            rows[name, disorder] = {
                "same people": truth.corr((after - before).mean()),
                "two halves": truth.corr(after[half].mean() - before[~half].mean()),
            }
    show("r between the planted effects and the structures' atrophy", pd.DataFrame(rows).T)


def heads():
    rows = {}
    for name in COHORTS:
        cohort = controls(name)
        cohort = cohort.subset(cohort.participants["sex"].notna())
        people, size = cohort.participants, np.log(cohort.volumes[HEAD_SIZE])
        is_male = people["sex"] == size.groupby(people["sex"]).mean().idxmax()  # Codes vary.
        sexless = cohort.with_parts(participants=people.drop(columns="sex"))
        people = people.assign(sex=np.where(is_male, "male", "female"))
        cohort = cohort.with_parts(participants=people)
        markers = pd.DataFrame(
            {
                "thickness alone": reference(False).predict(cohort)["atrophy_gap"],
                "with volumes": reference(True).predict(cohort)["atrophy_gap"],
                "and no sex given": reference(True).predict(sexless)["atrophy_gap"],
                "raw hippocampus": -cohort.volumes.filter(like="Hippocampus").mean(axis=1),
            }
        ).dropna()
        people, size, values = people.loc[markers.index], size[markers.index], markers.to_numpy()
        slope = fitted(design(people, size), values)[0] * fitted(design(people), size)[1]
        by_sex = design(people.drop(columns="sex"), is_male[markers.index])
        rows[name, "r with head size"] = slope / np.hypot(1, slope)
        rows[name, "d, men less women"] = fitted(by_sex, values)[0]
    show("Atrophy in controls, given age and site", pd.DataFrame(rows, markers.columns).T)


def studies():
    """Each dataset that has both patients and controls, by the patients' label."""
    if TINY:
        yield "simulated", nv.simulate_cohort(40, "desikan", 0, n_sites=1, patient_share=0.5)
        return
    cohort = openneuro().subset(openneuro().participants["age"].notna())
    for dataset, people in cohort.participants.groupby("dataset"):
        if len(groups := set(people["group"])) == 2 and "control" in groups:
            own = cohort.subset(cohort.participants["dataset"] == dataset)
            yield f"{(groups - {'control'}).pop()}, {dataset}", own


def patients():
    """Cohen's d, given age, sex and site, with intervals from resampling each group's people."""
    rng, draws, counts = np.random.default_rng(0), {}, {}
    for label, cohort in studies():
        markers = pd.DataFrame({"thinning": -cohort.thickness.mean(axis=1)})
        for volumes in (False, True):
            gaps = score_held_out(reference(volumes), cohort, controls="control").gaps
            for gap in GAPS:
                markers[gap + " + volumes" * volumes] = gaps[gap]
        markers = markers.dropna()
        people = cohort.participants.loc[markers.index]
        is_patient = (people["group"] != "control").to_numpy()
        counts[label] = f"{is_patient.sum()} + {(~is_patient).sum()} of {len(cohort)}"
        sides = [np.flatnonzero(side) for side in (is_patient, ~is_patient)]
        samples = [np.arange(len(people))] + [
            np.concatenate([rng.choice(side, len(side)) for side in sides]) for _ in range(N_DRAWS)
        ]
        terms, values = design(people, is_patient), markers.to_numpy()
        draws[label] = np.array([fitted(terms[rows], values[rows])[0] for rows in samples])
    draws["mean"] = mean = np.mean(list(draws.values()), axis=0)
    draws["mean less thinning's"] = mean - mean[:, :1]
    table = {
        label: [
            "{:.2f} [{:.2f}, {:.2f}]".format(each[0], *np.percentile(each[1:], [2.5, 97.5]))
            for each in found.T
        ]
        for label, found in draws.items()
    }
    table = pd.DataFrame(table, markers.columns).T.assign(people=pd.Series(counts)).fillna("")
    show("Patients against their own controls: d [95 % interval]", table)
    show("Mean d over mean thickness's", pd.Series(mean[0] / mean[0, 0], markers.columns))


if __name__ == "__main__":
    run_parts(__doc__, accuracy, planted, heads, patients)
