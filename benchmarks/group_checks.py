"""Checks of the group statistics: cost, the spin test, calibration, and effects planted in IXI.

python benchmarks/group_checks.py [cost] [spin] [calibration] [planted]
"""

import time

import numpy as np
import pandas as pd
from cohorts import complete, run_parts, show
from scipy import stats
from tiny import TINY, quick, sized

import neurovnn as nv
from neurovnn.atlas import averaging_matrix, load_atlas, region_centres, sphere_coordinates
from neurovnn.stats import spin_test


def small_model(cohort):
    """These checks are of the statistics, so a small network serves."""
    network = nv.VNNRegressor(widths=(8, 8), n_members=2, epochs=12, random_state=0)
    return quick(nv.BrainAgeModel(network, n_folds=2)).fit(cohort, "control")


def changed(cohort, thickness=0.0, **columns):
    return cohort.with_parts(cohort.thickness + thickness, cohort.participants.assign(**columns))


def cost():
    """CPU time of the whole comparison, scoring included, on resampled simulated people."""
    pool = nv.simulate_cohort(sized(1000, 80), "desikan", 0, patient_share=0.5)
    model, rng = small_model(pool.subset(np.arange(len(pool)) < 300)), np.random.default_rng(0)

    def seconds(n_people, n_scans, **options):
        rows = np.repeat(rng.integers(len(pool), size=n_people), n_scans)
        thickness, people = (
            part.iloc[rows].reset_index(drop=True) for part in (pool.thickness, pool.participants)
        )
        people["participant_id"] = [f"p{row // n_scans}" for row in people.index]
        people["age"] += people.index % n_scans
        cohort = nv.Cohort(thickness + rng.normal(0, 0.05, thickness.shape), people)
        start = time.process_time()
        nv.compare_groups(model, cohort, **options)
        return time.process_time() - start

    seconds(100, 1)  # Imports are not timed.
    few = sized(5000, 100)
    times = {
        f"{few} scans": seconds(few, 1),
        f"{10 * few} scans": seconds(10 * few, 1),
        f"{10 * few} scans, matched": seconds(10 * few, 1, match=True),
        f"{4 * few} scans": seconds(4 * few, 1),
        f"{4 * few // 5} people x 5 scans": seconds(4 * few // 5, 5),
    }
    table = pd.DataFrame({"seconds": times})
    show("compare_groups", table.assign(ratio=table["seconds"] / table["seconds"].iloc[0]))


def smooth_maps(atlas, width, count, rng):
    """Gaussian fields, alike in both hemispheres. `width` is the kernel's SD in radians."""
    points = sphere_coordinates().copy()
    points[len(points) // 2 :, 0] *= -1
    n_waves = sized(500, 20)
    waves, phases = rng.normal(0, 1 / width, (3, n_waves)), rng.uniform(0, 2 * np.pi, n_waves)
    basis = averaging_matrix(atlas) @ np.cos(points @ waves + phases)
    return rng.normal(size=(count, n_waves)) @ basis.T


def spin():
    """A valid test puts p at 0.05 or under one time in twenty, with 19 spins as with 1000."""
    rng, count, rates = np.random.default_rng(0), sized(300, 2), {}
    for atlases in (("desikan", "desikan"), ("schaefer200", "desikan")):
        for width in (0.15, 0.4, 0.8):
            pairs = zip(*(smooth_maps(atlas, width, count, rng) for atlas in atlases), strict=True)
            tests = [
                spin_test(*pair, *atlases, n_spins=19, random_state=seed)
                for seed, pair in enumerate(pairs)
            ]
            t = np.array(
                [each.r * ((each.n_regions - 2) / (1 - each.r**2)) ** 0.5 for each in tests]
            )
            rates[*atlases, width] = {
                "spin test": np.mean([each.p <= 0.05 for each in tests]),
                "ordinary p": np.mean(2 * stats.t.sf(np.abs(t), tests[0].n_regions - 2) < 0.05),
            }
    show(
        f"Simulated: per cent of {count} unrelated pairs found to agree",
        100 * pd.DataFrame(rates).T,
    )


def calibration():
    """Sites differ in level and slope; patients are older, and mostly at one site."""
    rng = np.random.default_rng(0)
    model = small_model(nv.simulate_cohort(sized(400, 60), "desikan", 1, patient_share=0))
    pool = nv.simulate_cohort(sized(6000, 600), "desikan", 2, patient_share=0)
    site, ages = pd.factorize(pool.participants["site"])[0], pool.participants["age"].to_numpy()
    scanner = (np.array([0.2, -0.15, 0])[site] + (site - 1) * 0.002 * (ages - 50))[:, None]
    pool = changed(pool, scanner, participant_id=pool.participants["participant_id"] + "x")
    odds = np.array([5, 1, 1])[site] * np.exp(ages / 25)

    def study(count):
        group = np.full(len(pool), "spare", dtype=object)
        group[rng.choice(len(pool), count, replace=False, p=odds / odds.sum())] = "patient"
        group[rng.choice(np.flatnonzero(group == "spare"), count, replace=False)] = "control"
        cohort = changed(pool, -0.1 * (group == "patient")[:, None], group=group)
        return cohort.subset(group != "spare"), cohort.subset(group == "spare")

    large = study(len(pool) // 6)[0]
    truth = nv.compare_groups(model.calibrate(large, "control"), large, ages="all")
    differences = truth.markers["difference"].to_numpy()[:2]
    show("Simulated: in a large study", truth.calibration)
    rows = []
    for draw in range(sized(100, 1)):
        cohort, spare = study(75)
        chosen = spare.participants.groupby("site").sample(12, random_state=draw).index
        others = spare.subset(spare.participants.index.isin(chosen))
        for name, local in (("control", cohort), ("spare", others)):
            result = nv.compare_groups(model.calibrate(local, name), cohort, ages="all")
            gaps, means = result.markers[:2], result.mean_gaps[:2]
            inside = (gaps["difference_lower"] < differences) & (
                differences < gaps["difference_upper"]
            )
            margin = (means["upper"] - means["mean"]) ** 2
            found = {
                "marker": gaps["marker"],
                "calibrated on": "the study's controls"
                if name == "control"
                else "12 others a site",
                "difference": inside,
                "controls' mean": means["mean"] ** 2 < margin,
                "the same, ignoring calibration": means["mean"] ** 2
                < margin - (stats.t.isf(0.025, 74) * means["calibration_se"]) ** 2,
            }
            rows.append(pd.DataFrame(found))
    coverage = 100 * pd.concat(rows).groupby(["calibrated on", "marker"]).mean()
    show("Per cent of 95 % intervals that hold the truth", coverage, 1)


def planted():
    """Each statistic on real people, thinned evenly by a known amount."""
    rng = np.random.default_rng(0)
    # A tiny run's cut of IXI has too few people in each stage for these tests.
    ixi = nv.simulate_cohort(160, "desikan", 0, patient_share=0) if TINY else complete("ixi")
    stage, ages = rng.choice([0, 0, 1, 2], len(ixi)), ixi.participants["age"].to_numpy()
    stages, score = np.array(["control", "mild", "severe"]), rng.normal(size=len(ixi))
    ixi = changed(ixi, group=stages[stage], score=score)
    model, ill, rows = small_model(ixi), stage == 2, {}
    second_sex = pd.factorize(ixi.participants["sex"], sort=True)[0] == 1

    def check(name, truth, thinning, table, column, query="p >= 0", kept=None, **options):
        cohort = changed(ixi, -thinning[:, None])
        result = nv.compare_groups(
            model, cohort if kept is None else cohort.subset(kept), **options
        )
        found = getattr(result, table).query(query).set_index("marker")
        row = found.loc["mean_thickness", [column, "lower", "upper"]].set_axis(["mm", "from", "to"])
        p = found["p"].drop("mean_thickness").add_prefix("p of ")
        rows[name] = {"planted": -truth, **row, **p}

    severe, pair = "group == 'severe'", "group == 'severe' and reference == 'control'"
    check("trend", 0.05, 0.05 * stage, "trend", "slope", stages=stages)
    check("severe - mild", 0.1, 0.1 * stage, "pairs", "difference", "reference == 'mild'")
    check(
        "sex",
        0.15,
        0.15 * ill * second_sex,
        "interactions",
        "estimate",
        f"{severe} and term == 'sex'",
    )
    aged = 0.004 * ill * (ages - 20)
    check("age", 0.004, aged, "interactions", "estimate", f"{severe} and term == 'age'")
    check("score", 0.05, 0.05 * ill * score, "score_associations", "slope", severe, scores="score")
    older = ~ill | (ages > np.quantile(ages, 0.6))
    check("common ages", 0.1, 0.1 * ill, "pairs", "difference", pair, older)
    check("matched", 0.1, 0.1 * ill, "pairs", "difference", pair, older, match=True)
    show("IXI: mean thickness recovers what was planted", pd.DataFrame(rows).T.astype(float), 4)

    def frontal(atlas):
        return pd.Series(region_centres(atlas)[:, 1].clip(0) / 300, load_atlas(atlas).regions)

    cohort = changed(ixi, -np.outer(ill, frontal("desikan")))
    maps = {"the pattern on Schaefer 200": frontal("schaefer200")}
    result = nv.compare_groups(model, cohort, p_correction="permutation", maps=maps)
    show("Frontal thinning planted in the severe group", result.spins, 3)
    regions = result.atrophy_regions.assign(thinned=np.tile(frontal("desikan") > 0, 2))
    show("Significant by permutation", regions.groupby(["group", "thinned"])["significant"].mean())


if __name__ == "__main__":
    run_parts(__doc__, cost, spin, calibration, planted)
