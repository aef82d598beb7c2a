"""The reference model on scanners that it never saw, with no controls and with a few.

python benchmarks/reference.py [accuracy] [scanners] [own_model] [pipeline]
"""

import numpy as np
import pandas as pd
from cohorts import large_sites, run_parts, show
from pool import other_pipeline, pool, unseen
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tiny import quick, sized

import neurovnn as nv
from neurovnn.brainage import rarity

BANDS, BAND_NAMES = [0, 18, 30, 50, 120], ["under 18", "18-29", "30-49", "from 50"]
N_DRAWS, N_TREES = sized((3, 100), (1, 2))


def errors(people, predicted):
    wrong = pd.Series(np.asarray(predicted) - people["age"].to_numpy())
    bands = pd.cut(people["age"].to_numpy(), BANDS, right=False, labels=BAND_NAMES)
    by_band = wrong.abs().groupby(bands, observed=True).mean()
    sites = wrong.groupby(people["site"].to_numpy()).mean()
    return {"balanced MAE": by_band.mean(), **by_band, "RMS of sites": (sites**2).mean() ** 0.5}


def as_read(model, cohort):
    """The peers get the very inputs that the networks get."""
    fitted = model.transfer(cohort.atlas).fitted
    return fitted.to_home(fitted.nodes(cohort))


def peers(scans, people):
    """Each with its settings, and the power of the weights, chosen on a fold of whole sites."""
    ages, width = people["age"].to_numpy(), scans.shape[1]
    known, new = next(GroupKFold(2).split(scans, groups=people["site"]))
    kinds = {
        "ridge": [Ridge(alpha) for alpha in (10, 100, 1000)],
        "extra trees": [
            ExtraTreesRegressor(N_TREES, min_samples_leaf=3, max_features=0.33, random_state=0)
        ],
        "SVR": [SVR(C=c, gamma=g / width, epsilon=2) for c in (10, 40) for g in (0.3, 1)],
    }

    def fit(peer, power, rows):
        weights = rarity(ages[rows]) ** power
        return peer.fit(scans[rows], ages[rows], sample_weight=weights / weights.mean())

    def loss(choice):
        return errors(people.iloc[new], fit(*choice, known).predict(scans[new]))["balanced MAE"]

    for name, candidates in kinds.items():
        best = min(((each, power) for each in candidates for power in (0.8, 1.2)), key=loss)
        yield name, lambda rows, best=best: fit(*best, rows)


def accuracy():
    for volumes in (False, True):
        model, trained, rows = nv.load_model("reference", volumes=volumes), pool(volumes), {}
        ours = pd.concat(model.predict(each) for each in unseen().values())
        given = ours["predicted_age"].notna().to_numpy()
        scaler = StandardScaler().fit(as_read(model, trained))
        scans = scaler.transform(as_read(model, trained))
        new = scaler.transform(np.vstack([as_read(model, each) for each in unseen().values()]))
        held_out = nv.brainage.score_held_out(model, trained)
        rows["unseen", "reference"] = errors(ours[given], ours["predicted_age"][given])
        rows["pool's sites left out", "reference"] = errors(
            trained.participants, held_out.predicted
        )
        # The reference has no folds for a tiny run's simulated sites.
        folds = sized(held_out.folds, pd.factorize(trained.participants["site"])[0] % 2)
        for name, fit in peers(scans, trained.participants):
            rows["unseen", name] = errors(ours[given], fit(slice(None)).predict(new[given]))
            predicted = np.empty(len(scans))
            for fold in np.unique(folds):
                out = folds == fold
                predicted[out] = fit(~out).predict(scans[out])
            rows["pool's sites left out", name] = errors(trained.participants, predicted)
        title = f"volumes={volumes}; {(~given).sum()} of {len(given)} withheld"
        show(title, pd.DataFrame(rows).T.sort_index())


def rates(table):
    given = table[table["status"] == "ok"]
    outside = {
        f"outside 5-95, {name}": 100 * (~given[f"{name}_centile"].between(5, 95)).mean()
        for name in ("gap", "atrophy")
    }
    return {
        "people": len(table),
        "withheld": 100 * (1 - len(given) / len(table)),
        "outliers": 100 * table["outlier"].mean(),
        "covered": 100 * given["age"].between(given["lower"], given["upper"]).mean(),
        "width": (given["upper"] - given["lower"]).mean(),
        **outside,
        "|z| > 1.645": 100 * given["far"].mean(),
        "MAE": given["gap"].abs().mean(),
        "RMS of sites' gaps": (given.groupby(["site", "draw"])["corrected_gap"].mean() ** 2).mean()
        ** 0.5,
    }


def scored(model, cohort, draw=0):
    scores = nv.brainage.score_held_out(model, cohort)
    z_scores = scores.deviations()
    far = (z_scores.abs() > 1.645).sum(axis=1) / z_scores.count(axis=1)
    return scores.table().assign(far=far, draw=draw)


def split(cohort, count, draw):
    people = cohort.participants
    chosen = people.index.isin(people.groupby("site").sample(count, random_state=draw).index)
    return cohort.subset(chosen), cohort.subset(~chosen)


def with_controls(model, cohort, count):
    if not count:
        return scored(model, cohort)
    draws = [split(large_sites(cohort, count + 5), count, draw) for draw in range(N_DRAWS)]
    return pd.concat(scored(model.calibrate(a), b, draw) for draw, (a, b) in enumerate(draws))


def scanners():
    for volumes in (False, True):
        model = nv.load_model("reference", volumes=volumes)
        rows = {}
        for count in sized((0, 1, 5, 20, 50), (0, 5)):
            labs = {name: with_controls(model, each, count) for name, each in unseen().items()}
            labs["both"] = pd.concat(labs.values())
            rows |= {(count, name): rates(table) for name, table in labs.items()}
        show(f"Per cent, by controls at each site; volumes={volumes}", pd.DataFrame(rows).T, 1)


def own_model():
    """A model of too few sites to learn how scanners differ, which borrows that."""
    people = pool().participants
    is_home = people["site"].isin(sized(["Guys", "HH", "IOP"], ["site1", "site2", "site3"]))
    model, rows = quick(nv.BrainAgeModel()).fit(pool().subset(is_home)), {}
    others = pool().subset(~is_home & ~people["site"].isin(["QTIM", "AOMIC"]))
    for name, cohort in ({"OpenNeuro": others} | unseen()).items():
        rows[name] = rates(scored(model, cohort.subset(cohort.participants["age"] > 20)))
    show("IXI's model on adults elsewhere, with no controls", pd.DataFrame(rows), 1)


def pipeline():
    model, cohort, rows = nv.load_model("reference"), other_pipeline(), {}
    print(model.predict(cohort)["status"].value_counts().to_string())
    for name, people in {
        "all": cohort,
        "adults": cohort.subset(cohort.participants["age"] >= 18),
    }.items():
        for count in sized((20, 50), [30]):
            tables = []
            for draw in range(sized(2 * N_DRAWS, 1)):
                local, others = split(people, count, draw)
                calibrated = model.calibrate(local)
                table, thinner = (
                    scored(calibrated, others, draw),
                    calibrated.predict(others.with_parts(others.thickness * 0.96)),
                )
                ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 4, 25)))
                ridge.fit(
                    local.thickness.fillna(cohort.thickness.mean()), local.participants["age"]
                )
                table["ridge"] = (
                    ridge.predict(others.thickness.fillna(cohort.thickness.mean())) - table["age"]
                )
                gaps = ["corrected_gap", "atrophy_gap"]
                tables.append(table.join((thinner[gaps] - table[gaps]).add_prefix("rise ")))
            table = pd.concat(tables)
            rises = table.filter(like="rise ").mean().rename(lambda each: f"4 % thinner: {each}")
            rows[name, count] = rates(table) | {
                "MAE of ridge": table["ridge"].abs().mean(),
                **rises,
            }
    show("NKI, measured by ANTs: per cent and years, by controls", pd.DataFrame(rows), 1)


if __name__ == "__main__":
    run_parts(__doc__, accuracy, scanners, own_model, pipeline)
