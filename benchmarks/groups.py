"""Group statistics: planted regions, false positives, and ABIDE's autism against controls.

python benchmarks/groups.py planted
python benchmarks/groups.py sham [--repeats 200]
python benchmarks/groups.py abide [--out FOLDER]
"""

import argparse
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from cohorts import cut_if_tiny, data_folder, load, show
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score
from tiny import quick, sized

import neurovnn as nv
from neurovnn.brainage import NO_FOLD, Scores, score_held_out
from neurovnn.cohort import PATIENT_EFFECT, planted_thinning
from neurovnn.stats import corrected, partial_effect

# Far smaller than the default, which makes hundreds of refits affordable.
REDUCED = {"widths": (8, 8), "n_members": 1, "epochs": 12}


def planted(options):
    """Regions at least half inside the thinned cortex, against those under a tenth inside."""
    rows = []
    for atlas in sized(("schaefer100", "desikan"), ["desikan"]):
        share = planted_thinning(atlas).to_numpy() / PATIENT_EFFECT
        clear = (share >= 0.5) | (share < 0.1)
        for region_bias in (True, False):
            for seed in range(options.repeats or sized(3, 1)):
                cohort = nv.simulate_cohort(sized(500, 60), atlas, seed)
                regressor = nv.VNNRegressor(region_bias=region_bias, random_state=seed)
                model = quick(nv.BrainAgeModel(regressor)).fit(cohort, "control")
                result = nv.compare_groups(model, cohort)
                regions = result.regions[clear]
                rankings = {
                    "regional gap": regions["gap_difference"],
                    "residual d": regions["cohen_d"],
                    "thickness d": -regions["thickness_d"],
                }
                rows.append(
                    {"atlas": atlas, "region_bias": region_bias}
                    | {name: roc_auc_score(share[clear] >= 0.5, r) for name, r in rankings.items()}
                    | {"mae": model.info()["training"]["mae"]}
                    | {"median_age_mae": model.info()["training"]["median_age_mae"]}
                    | {"gap d": result.contrasts["cohen_d"][0]}
                )
    table = pd.DataFrame(rows).groupby(["atlas", "region_bias"], sort=False)
    show("Simulated: AUC of planted regions, mean over seeds", table.mean())
    show("The lowest", table.min())


def labelled(cohort, is_sham, keep=None):
    groups = np.where(is_sham, "sham", "control")
    cohort = cohort.with_parts(participants=cohort.participants.assign(group=groups))
    return cohort if keep is None else cohort.subset(keep)


def findings(model, cohort):
    result = nv.compare_groups(model, cohort, "control")
    regions = result.regions
    return {
        "gap": result.contrasts["p"][0] < 0.05,
        "significant": regions["significant"].any(),
        "flagged": regions["flagged"].any(),
        "classical ANCOVA": (corrected(regions["ancova_p"], "bonferroni") < 0.05).any(),
        "systems": (result.systems["p_corrected"] < 0.05).any(),
        "thickness": (regions["thickness_p_corrected"] < 0.05).any(),
    }


def with_main_network(model, cohort):
    """The mistake that fold scoring avoids: only the controls are scored by fold networks."""
    is_sham = (cohort.participants["group"] == "sham").to_numpy()
    folds = np.where(is_sham, NO_FOLD, score_held_out(model, cohort).folds)
    contributions = Scores(model.fitted, cohort, folds).contributions().to_numpy()
    residuals = contributions - contributions.mean(axis=1, keepdims=True)
    others = np.column_stack([np.ones(len(cohort)), cohort.participants["age"]])
    p = partial_effect(residuals, is_sham * 1.0, others).f_p
    return {"classical ANCOVA": (corrected(p, "bonferroni") < 0.05).any()}


def sham(options):
    """A quarter of the healthy people are kept out of each new fit, and called patients."""
    repeats = options.repeats or sized(200, 1)
    for name in ("ixi", "abide68"):
        healthy, rows = load(name), []
        if "group" in healthy.participants:
            healthy = healthy.subset(healthy.participants["group"] == "control")
        for seed in range(repeats):
            order = np.random.default_rng(seed).permutation(len(healthy))
            out = order < len(healthy) // 4
            cohort = labelled(healthy, out)
            regressor = nv.VNNRegressor(**REDUCED, random_state=seed)
            model = quick(nv.BrainAgeModel(regressor, random_state=seed)).fit(cohort, "control")
            designs = {
                "a quarter": findings(model, cohort),
                "15 people": findings(model, labelled(healthy, out, ~out | (order < 15))),
                "a quarter, by the main network": with_main_network(model, cohort),
            }
            if name == "ixi":
                local = labelled(healthy, order >= sized(30, 6), out)
                designs["against 30 calibration controls"] = findings(
                    model.calibrate(local, "control"), local
                )
            rows += [{"sham patients": design} | found for design, found in designs.items()]
        rates = pd.DataFrame(rows).set_index("sham patients").astype(float)
        title = f"{name}: per cent of {repeats} refits with a finding"
        show(title, 100 * rates.groupby(level=0, sort=False).mean(), 1)
    low, high = binomtest(round(0.05 * repeats), repeats).proportion_ci()
    print(f"\nAn observed 5 % has the 95 % interval {low:.1%} to {high:.1%}.")


def abide(options):
    cohort = cut_if_tiny("abide", lambda name: nv.load_cohort(f"{name}={data_folder() / name}"))
    for region_bias in sized((True, False), [True]):
        regressor = nv.VNNRegressor(region_bias=region_bias, random_state=0)
        model = quick(nv.BrainAgeModel(regressor)).fit(cohort, "control")
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(
                options.out or scratch, f"abide_{'default' if region_bias else 'plain'}.html"
            )
            start = time.process_time()
            nv.write_report(model, cohort, path, scores=["ADOS_TOTAL", "FIQ"], overwrite=True)
            print(
                f"\nregion_bias={region_bias}; report: {time.process_time() - start:.0f} s of CPU"
            )
            folder = path.with_name(f"{path.stem}_files")
            for name in ("summary", "accuracy", "contrasts", "associations", "systems", "coverage"):
                show(name, pd.read_csv(folder / f"{name}.csv"), 3)
            regions = pd.read_csv(folder / "regions.csv", index_col="region")
        regions["thickness differs"] = regions["thickness_p_corrected"] < 0.05
        show("Regions", regions[["significant", "flagged", "thickness differs"]].sum())
        columns = ["cohen_d", "p_corrected", "thickness_d", "thickness_p_corrected"]
        show("Smallest p", regions.nsmallest(4, "p")[columns], 3)
        show("The difference under other adjustments", sensitivity(model, cohort), 3)


def sensitivity(model, cohort):
    ages = cohort.participants["age"]
    cohort = cohort.with_parts(participants=cohort.participants.assign(age_squared=ages**2))
    results = {
        "age squared": nv.compare_groups(model, cohort, covariates="age_squared"),
        "and head motion": nv.compare_groups(
            model, cohort, covariates=["age_squared", "func_mean_fd"]
        ),
        "under 30 years": nv.compare_groups(model, cohort.subset(ages < 30)),
    }
    table = pd.concat({name: result.contrasts for name, result in results.items()}).droplevel(1)
    table["regions"] = [result.regions["significant"].sum() for result in results.values()]
    return table[["n_people", "difference", "lower", "upper", "p", "regions"]]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (planted, sham, abide)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", choices=parts)
    parser.add_argument("--repeats", type=int)
    parser.add_argument("--out", help="keep ABIDE's reports in this folder")
    warnings.simplefilter("ignore", nv.NeuroVNNWarning)
    arguments = parser.parse_args()
    parts[arguments.part](arguments)
