"""The default VNN against ridge, a tuned SVR and a Gaussian process, on the same folds.

    python benchmarks/accuracy.py [--seed 0] [--scans 300] [--ablation] [--cohorts ixi ...]
    python benchmarks/accuracy.py --thinning

Figures are MAE in years over five shuffled folds, with a family in one fold. Develop on other seeds
than 0. The cohort "linear" is simulated: its ages are a linear function of thickness, plus noise.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from cohorts import complete, show
from joblib import Parallel, delayed
from planting import SIZE, patterns, thinned
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tiny import quick, sized

from neurovnn import BrainAgeModel, VNNRegressor
from neurovnn.atlas import surface_coordinates

COHORTS = ["ixi", "fcon1000", "abide68", "abide148", "qtim", "linear"]
PEERS = ["ridge", "SVR", "Gaussian process"]


def peers(n_regions):
    grid = {"C": [0.5, 2, 8], "gamma": [each / n_regions for each in (0.1, 0.3, 1)]}
    search = GridSearchCV(SVR(), grid, cv=3, scoring="neg_mean_absolute_error")
    kernel = ConstantKernel() * RBF(2 * np.sqrt(n_regions)) + WhiteKernel(0.3)
    models = [
        RidgeCV(np.logspace(-1, 4, 21)),
        TransformedTargetRegressor(search, transformer=StandardScaler()),
        GaussianProcessRegressor(kernel, normalize_y=True),
    ]
    named = {
        name: make_pipeline(StandardScaler(), m) for name, m in zip(PEERS, models, strict=True)
    }
    return {"median age": DummyRegressor(strategy="median")} | named


def variants():
    changes = {
        "no region bias": {"region_bias": False},
        "no pooling": {"pooling": False},
        "no input limit": {"input_limit": None},
        "no linear path": {"linear_share": 0},
        "no thinning": {"thinning": 0},
        "no graph": {"graph": "none"},
        "global mean only": {"graph": "mean"},
        "precision graph": {"graph": "precision"},
    }
    ours = {name: VNNRegressor(random_state=0, **change) for name, change in changes.items()}
    # One member of the ten, since each takes as long as the whole default fit several times over.
    published = {"n_members": 1, "random_state": 0}
    return ours | {
        "published": VNNRegressor.published(**published),
        "published + region bias": VNNRegressor.published(region_bias=True, **published),
    }


def read(name):
    """Scans, ages, and each scan's family where there are twins."""
    if name == "linear":
        rng, shape = np.random.default_rng(1), sized((800, 100), (60, 10))
        scans = rng.normal(2.5, 0.1, shape) + rng.normal(0, 0.08, (shape[0], 1))
        scans += rng.normal(size=(shape[0], 5)) @ rng.normal(0, 0.03, (5, shape[1]))
        truth = scans @ rng.normal(-0.2, 1, shape[1])
        return scans, rng.normal(50 + 12 * (truth - truth.mean()) / truth.std(), 6), None
    cohort = complete(name)
    people = cohort.participants
    families = people["family_id"].to_numpy(str) if name == "qtim" else None
    return cohort.thickness.to_numpy(), people["age"].to_numpy(), families


def error(model, scans, ages, folds):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return np.abs(cross_val_predict(quick(model), scans, ages, cv=folds) - ages).mean()


def thinning():
    """How planted patterns move IXI's mean corrected gap. Each person keeps their own fold."""
    cohort = complete("ixi")
    labels, points = cohort.atlas.vertex_labels(), surface_coordinates("white").copy()
    points[:, 0] = np.abs(points[:, 0])  # so that a patch is in both hemispheres
    centres = np.array([points[labels == at].mean(axis=0) for at in range(len(cohort.atlas))])
    planted, rng = dict(patterns(cohort.atlas)), np.random.default_rng(0)
    named = list(planted)
    for at in rng.permutation(len(centres) // 2)[: sized(None, 2)]:
        ranks = np.linalg.norm(centres - centres[at], axis=1).argsort().argsort()
        planted[f"around {at}"] = SIZE * (ranks < 2 * rng.integers(4, 11))
    table = {}
    for name, allowance in {"default": None, "thinning=0": 0}.items():
        regressor = VNNRegressor(thinning=allowance, random_state=0)
        model = quick(BrainAgeModel(regressor, atrophy=False)).fit(cohort)
        gaps = {key: model.predict(thinned(cohort, each)) for key, each in planted.items()}
        before = model.predict(cohort)["corrected_gap"]
        years = pd.Series({key: (g["corrected_gap"] - before).mean() for key, g in gaps.items()})
        nearby = years.drop(named)
        table[name] = dict(years[named]) | {
            "worst anatomical patch": nearby.min(),
            "anatomical patches under -0.5, %": 100 * (nearby < -0.5).mean(),
            "MAE": model.out_of_fold_["gap"].abs().mean(),
        }
    show("IXI: change in the corrected gap, years (target: above -0.5)", pd.DataFrame(table))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scans", type=int, help="use a random subset of each cohort")
    parser.add_argument("--ablation", action="store_true", help="variants in place of the peers")
    parser.add_argument("--only", nargs="+", help="the variants to run, by their names")
    parser.add_argument("--cohorts", nargs="+", default=sized(COHORTS, ["qtim", "linear"]))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--thinning", action="store_true", help="plant patterns in IXI instead")
    options = parser.parse_args()
    if options.thinning:
        thinning()
        return
    table = {}
    for name in options.cohorts:
        scans, ages, families = read(name)
        if options.scans:
            rows = np.random.default_rng(options.seed).permutation(len(ages))[: options.scans]
            scans, ages = scans[rows], ages[rows]
            families = None if families is None else families[rows]
        splitter = KFold if families is None else GroupKFold
        splitter = splitter(sized(5, 2), shuffle=True, random_state=options.seed)
        folds = list(splitter.split(scans, groups=families))
        models = {"VNN": VNNRegressor(random_state=0)}
        models |= variants() if options.ablation else peers(scans.shape[1])
        models = {key: models[key] for key in options.only or models}
        jobs = (delayed(error)(model, scans, ages, folds) for model in models.values())
        errors = pd.Series(Parallel(options.jobs)(jobs), list(models))
        table[f"{name} {scans.shape[0]} x {scans.shape[1]}"] = errors
    table = pd.DataFrame(table)
    show("MAE in years", table)
    if not options.ablation:
        ratios = table.loc["VNN"] / table.loc[PEERS].min()
        real = ratios[~ratios.index.str.startswith("linear")]
        ratios["geometric mean of real cohorts"] = np.exp(np.log(real).mean())
        targets = "real cohorts' mean at most 0.97, none above 1; linear at most 1.01"
        show(f"VNN over the best peer (targets: {targets})", ratios, 3)


if __name__ == "__main__":
    main()
