"""Group statistics: planted regions, false positives, and ABIDE's autism against controls.

python benchmarks/groups.py planted
python benchmarks/groups.py sham [--repeats FITS]
python benchmarks/groups.py reference [--repeats DRAWS]
python benchmarks/groups.py abide [--out FOLDER]
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import cut_if_tiny, data_folder, healthy, load, read, show
from sklearn.metrics import roc_auc_score
from tiny import quick, sized

import neurovnn as nv
from neurovnn.cohort import PATIENT_EFFECT, planted_thinning


def planted(options):
    """Regions at least half inside the thinned cortex, against those under a tenth inside."""
    rows = []
    for atlas in sized(("schaefer100", "desikan"), ["desikan"]):
        share = planted_thinning(atlas).to_numpy() / PATIENT_EFFECT
        clear = (share >= 0.5) | (share < 0.1)
        for seed in range(options.repeats or sized(3, 1)):
            cohort = nv.simulate_cohort(sized(500, 60), atlas, seed)
            model = quick(nv.BrainAgeModel(random_state=seed)).fit(cohort, "control")
            result = nv.compare_groups(model, cohort)
            rankings = {
                "atrophy d": result.atrophy_regions["cohen_d"],
                "regional gap": result.regions["gap_difference"],
                "residual d": result.regions["cohen_d"],
                "thickness d": -result.regions["thickness_d"],
            }
            aucs = {k: roc_auc_score(share[clear] >= 0.5, r[clear]) for k, r in rankings.items()}
            rows.append({"atlas": atlas} | aucs)
    table = pd.DataFrame(rows).groupby("atlas", sort=False)
    show("Simulated: AUC of planted regions, mean over seeds", table.mean())
    show("The lowest", table.min())


def findings(model, cohort, seed):
    result = nv.compare_groups(model, cohort, n_permutations=199, random_state=seed, ages="all")
    found = {}
    for name, table in (("atrophy map", result.atrophy_regions), ("old map", result.regions)):
        found[f"{name}, Bonferroni"] = table["significant"].any()
        found[f"{name}, permutation"] = (table["p_max"] < 0.05).any()
    return found | {
        "old map, published rule": result.regions["flagged"].any(),
        "atrophy gap": result.atrophy_contrasts["p"][0] < 0.05,
        "corrected gap": result.contrasts["p"][0] < 0.05,
    }


def family_wise_error(n_fits=None, n_shams=None):
    """Per cent of sham comparisons in IXI with a finding, by the default model; a row per test.

    Each fit leaves out a third of the people. A sham group is 15 or 60 of those, and is compared
    with half of the training controls. Shams of one fit share people, so the standard error is
    taken over fits.
    """
    ixi, rows = load("ixi"), []
    for fit in range(n_fits or sized(8, 1)):
        rng = np.random.default_rng(fit)
        is_out = rng.permutation(len(ixi)) < len(ixi) // 3
        people = ixi.participants.assign(group=np.where(is_out, "sham", "control"))
        cohort = ixi.with_parts(participants=people)
        model = quick(nv.BrainAgeModel(random_state=fit)).fit(cohort, "control")
        for draw in range(n_shams or sized(50, 1)):
            size, kept = (15, 60)[draw % 2], ~is_out & (rng.random(len(cohort)) < 0.5)
            kept[rng.permutation(np.flatnonzero(is_out))[:size]] = True
            rows.append({"fit": fit, "size": size} | findings(model, cohort.subset(kept), draw))
    found = 100 * pd.DataFrame(rows).set_index(["fit", "size"]).astype(float)
    by_size = found.groupby("size").mean().T.add_suffix(" shams")
    return by_size.assign(all=found.mean(), se=found.groupby("fit").mean().sem())


def sham(options):
    show("IXI: per cent of sham comparisons with a finding", family_wise_error(options.repeats), 1)


def reference(options):
    """Sham groups at sites that the reference calibrates unasked: 60 people at one or two of
    FCON1000's, and 40 of QTIM's families. A family is all controls or all shams.
    """
    model, rows = nv.load_model("reference"), []
    for name, cohort in (("FCON1000", healthy("fcon1000")), ("QTIM families", read("qtim"))):
        people = cohort.participants
        units = people.get("family", people["participant_id"])
        for draw in range(options.repeats or sized(100, 1)):
            rng, among = np.random.default_rng(draw), units
            if "family" not in people:
                sites = people["site"].value_counts().loc[lambda count: count >= 30].index
                among = units[people["site"].isin(rng.choice(sites, 1 + draw % 2, replace=False))]
            chosen = rng.permutation(among.unique())[: 40 if "family" in people else 60]
            groups = np.where(units.isin(chosen[: len(chosen) // 2]), "sham", "control")
            study = cohort.with_parts(participants=people.assign(group=groups))
            result = nv.compare_groups(model, study.subset(units.isin(chosen)))
            found = result.markers.set_index("marker")["p"] < 0.05
            maps = {"any region": result.atrophy_regions, "any eigenvector": result.alignment}
            rows.append(
                {"cohort": name, **found}
                | {kind: (table["p_corrected"] < 0.05).any() for kind, table in maps.items()}
            )
    rates = 100 * pd.DataFrame(rows).groupby("cohort").mean()
    show("The reference: per cent of sham comparisons with a finding", rates, 1)


def abide(options):
    cohort = cut_if_tiny("abide", lambda name: nv.load_cohort(f"{name}={data_folder() / name}"))
    model = quick(nv.BrainAgeModel()).fit(cohort, "control")
    results = {
        "default": nv.compare_groups(model, cohort, scores=["ADOS_TOTAL", "FIQ"]),
        "head motion": nv.compare_groups(model, cohort, covariates="func_mean_fd"),
        "matched": nv.compare_groups(model, cohort, match=True),
    }
    for name, result in results.items():
        print(f"\n{name}\n{result}")
    show("Associations", results["default"].score_associations, 3)
    if options.out:
        path = Path(options.out, "abide.html")
        nv.write_report(model, cohort, path, scores=["ADOS_TOTAL", "FIQ"], overwrite=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, sham, reference, abide)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--out", help="keep ABIDE's report in this folder")
    warnings.simplefilter("ignore", nv.NeuroVNNWarning)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
