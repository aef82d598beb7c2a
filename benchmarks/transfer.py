"""Moving models between atlases.

python benchmarks/transfer.py [abide] [atrophy_maps] [tutorial] [other_scanners] [two_atlases]
"""

from functools import reduce
from itertools import islice, permutations

import numpy as np
import pandas as pd
from cohorts import (
    after_calibration,
    calibration_figures,
    healthy,
    large_sites,
    load,
    run_parts,
    show,
)
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from tiny import quick, sized

import neurovnn as nv
from neurovnn.evaluation import TunedRidge, case_study, study_models


def abide_quarters():
    """Everyone with all three tables. Each quarter in turn is kept from training and transfer."""
    cohorts = [load(f"abide{size}") for size in sized((68, 148, 308), (68, 308))]
    scans = reduce(pd.Index.intersection, (each.thickness.index for each in cohorts))
    people = cohorts[0].participants.loc[scans].drop(columns="group")
    cohorts = [nv.Cohort(each.thickness.loc[scans], people, each.atlas) for each in cohorts]
    splits = KFold(sized(4, 2), shuffle=True, random_state=0).split(scans)
    for _, rows in islice(splits, sized(None, 1)):
        unseen = scans.isin(scans[rows])
        yield [[each.subset(side) for each in cohorts] for side in (~unseen, unseen)]


def mean_scores(scores, cohorts):
    sizes = {each.atlas.name: len(each.atlas) for each in cohorts}
    return pd.concat(scores).replace(sizes).groupby(["model", "source", "target", "way"]).mean()


def abide():
    scores, shifts = [], []
    for training, test in abide_quarters():
        models = [quick(nv.BrainAgeModel()).fit(each) for each in training]
        for way in ("geometry", "reference", "paired", "published"):
            scores.append(study_models(models, training, test, way).scores.assign(way=way))
        ages = training[0].participants["age"]
        for source, target in permutations(range(len(test)), 2):
            before = models[source].predict(test[source])["predicted_age"].mean()
            oldest = training[target].subset(ages >= ages.quantile(0.75))
            for way in ("reference", "published"):
                after = models[source].transfer(oldest, method=way).predict(test[target])
                shifts.append((way, source, target, after["predicted_age"].mean() - before))
    means, count = mean_scores(scores, test), len(training[0]) + len(test[0])
    for metric in ("r", "mae", "mae_ratio", "gap_concordance", "map_r"):
        show(f"ABIDE, {count} people: {metric}", means[metric].unstack("way").dropna(), 3)
    shifts = pd.DataFrame(shifts, columns=["way", "source", "target", "shift"])
    worst = shifts.groupby(["way", "source", "target"])["shift"].mean().abs().groupby("way").max()
    show("Oldest quarter as reference: worst shift of the mean prediction (target: 1 year)", worst)


def atrophy_maps():
    """The atrophy map does not depend on the main regressor, so a cheap one stands in."""
    scores = []
    for training, test in abide_quarters():
        models = [nv.BrainAgeModel(Ridge(10), n_folds=2).fit(each) for each in training]
        for way in ("geometry", "reference", "paired"):
            scores.append(study_models(models, training, test, way).scores.assign(way=way))
    means = mean_scores(scores, test).loc["Ridge"].query("source != target")
    titles = {
        "atrophy_map_r": "a scan's atrophy maps, vertex by vertex (target: r 0.9)",
        "atrophy_map_best_r": "the most that any map on the target atlas could reach",
        "atrophy_map_coarse_r": "the atrophy maps in the coarser atlas's regions",
        "thickness_map_r": "its thickness z-scores, vertex by vertex",
        "atrophy_concordance": "concordance of the atrophy gap",
    }
    for metric, title in titles.items():
        show(f"ABIDE: {title}", means[metric].unstack("way"), 3)


def tutorial():
    atlases = [f"schaefer{size}" for size in sized((100, 200, 400), (100, 200))]
    cohorts = [nv.simulate_cohort(sized(2147, 50), atlas, 0, patient_share=0) for atlas in atlases]
    network = quick(nv.VNNRegressor.published(random_state=0))
    result = case_study(cohorts, network)
    show("Simulated case study 2", result.accuracy, 3)
    show("Simulated agreement (the tutorial: r above 0.97)", result.agreement, 4)


def other_scanners():
    cohort = healthy("fcon1000")
    cohort = large_sites(cohort.subset(cohort.participants["age"] >= 20))
    model = quick(nv.BrainAgeModel()).fit(healthy("ixi")).transfer("destrieux")
    draws = after_calibration(model, cohort)
    show("IXI, moved to Destrieux, on FCON1000 (targets: 1, 2.5, 7.5)", calibration_figures(draws))
    icbm = draws[draws["site"] == "ICBM"].groupby("draw")
    r = np.mean([rows["age"].corr(rows["predicted_age"]) for _, rows in icbm])
    print(f"{draws['site'].nunique()} sites; r within ICBM {r:.2f} (target: 0.5)")


def two_atlases():
    cohorts, errors = {name: healthy(name) for name in ("ixi", "fcon1000")}, []
    folds = {
        name: np.random.default_rng(0).permutation(len(each)) % 5 for name, each in cohorts.items()
    }
    for fold in range(sized(5, 1)):
        ixi, fcon = (each.subset(folds[name] != fold) for name, each in cohorts.items())
        trainings = {"IXI": [ixi], "FCON1000": [fcon]}
        trainings |= {"IXI + FCON1000": [ixi, fcon], "FCON1000 + IXI": [fcon, ixi]}
        for label, training in trainings.items():
            for kind, regressor in {"VNN": None, "ridge": TunedRidge()}.items():
                # Two folds: they decide only the correction, which an MAE does not use.
                model = quick(nv.BrainAgeModel(regressor, n_folds=2)).fit(training)
                for name, cohort in cohorts.items():
                    gaps = model.predict(cohort.subset(folds[name] == fold))["gap"]
                    errors += [(kind, label, name, abs(gap)) for gap in gaps]
    errors = pd.DataFrame(errors, columns=["model", "trained on", "tested on", "error"])
    show("MAE in years", errors.pivot_table("error", ["model", "trained on"], "tested on"))


if __name__ == "__main__":
    run_parts(__doc__, abide, atrophy_maps, tutorial, other_scanners, two_atlases)
