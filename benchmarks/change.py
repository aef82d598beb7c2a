"""Change scores on QTIM's rescans: how many controls are flagged, and how often thinning is found.

Thinning is planted in the later scans of a tenth of the families at a time, who are then patients.
"""

import warnings

import numpy as np
import pandas as pd
from cohorts import data_folder, show
from planting import PATCHES
from tiny import TINY, sized

import neurovnn as nv
from neurovnn.stats import CHANGE_LIMIT, change_z

PARTS = sized(10, 2)


def rescanned():
    if TINY:
        return nv.simulate_cohort(40, "desikan", random_state=0, n_sessions=2, patient_share=0)
    folder = data_folder() / "qtim"
    cohort = nv.load_cohort(*sorted(folder.glob("fs*")), participants=folder / "participants.tsv")
    return cohort.subset(cohort.participants["participant_id"].duplicated(keep=False))


def z_scores(model, cohort):
    """Both gaps', and mean thinning's by the same regression."""
    table, people = nv.change_scores(model, cohort, controls="control"), cohort.participants
    table = table.dropna(subset="gap_change_z")
    thinness = -cohort.thickness.fillna(cohort.thickness.mean()).mean(axis=1)
    first = thinness.drop(people.index[people["session"] != people["session"].min()])
    first = table["participant_id"].map(first.set_axis(people["participant_id"][first.index]))
    own = people.loc[table.index]
    change, weights = thinness[table.index] - first, (own["group"] == "control") * 1.0
    given = first, change, table["years"], weights, own.get("family", own["participant_id"])
    z = table[["gap_change_z", "atrophy_change_z"]].set_axis(["corrected", "atrophy"], axis=1)
    return z.assign(thickness=change_z(*(each.to_numpy() for each in given)))


def found(model, cohort, thinning):
    people = cohort.participants
    part = pd.factorize(people.get("family", people["participant_id"]), sort=True)[0] % PARTS
    is_later, scores = (people["session"] != people["session"].min()).to_numpy(), []
    for each in range(PARTS):
        thickness = cohort.thickness - np.outer((part == each) & is_later, thinning)
        groups = np.where(part == each, "patient", "control")
        z = z_scores(model, cohort.with_parts(thickness, people.assign(group=groups)))
        scores.append(z[z.index.isin(people.index[part == each])])
    return (pd.concat(scores) > CHANGE_LIMIT).mean()


def main():
    model, cohort = nv.load_model("reference"), rescanned()
    people = cohort.participants.assign(group="control")
    cohort = cohort.with_parts(participants=people)
    everywhere = np.ones(len(cohort.atlas))
    patch = cohort.thickness.columns.str[3:].isin(PATCHES["Alzheimer"].split()) * 1.0
    z = z_scores(model, cohort)
    rows = {f"{len(z)} controls, beyond either limit": (z.abs() > CHANGE_LIMIT).mean()}
    for name, pattern in {"everywhere": everywhere, "Alzheimer patch": patch}.items():
        for mm in (0.05, 0.1):
            rows[f"{mm} mm {name}, above the limit"] = found(model, cohort, mm * pattern)
    show("Per cent of later scans", 100 * pd.DataFrame(rows).T)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        main()
