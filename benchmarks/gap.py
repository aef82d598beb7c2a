"""Whether intervals hold unseen controls' ages, and whether local controls centre a new site.

python benchmarks/gap.py [coverage] [new_sites]
"""

import pandas as pd
from cohorts import after_calibration, calibration_figures, healthy, large_sites, run_parts, show
from sklearn.model_selection import GroupKFold, KFold
from tiny import quick, sized

import neurovnn as nv
from neurovnn.brainage import coverage_table


def coverage():
    for name in sized(("ixi", "fcon1000", "abide68"), ["abide68"]):
        cohort, scored = healthy(name), []
        scans = cohort.participants.index
        for _, test in KFold(sized(5, 2), shuffle=True, random_state=0).split(scans):
            unseen = scans.isin(scans[test])
            model = quick(nv.BrainAgeModel()).fit(cohort.subset(~unseen))
            scored.append(model.predict(cohort.subset(unseen)))
        scored = pd.concat(scored).join(cohort.participants.filter(["site"]))
        show(f"{name}: 90 % intervals on unseen controls (target: 87-94 %)", coverage_table(scored))
        trends = scored[["gap", "corrected_gap"]].corrwith(scored["age"])
        show("Correlation with age", trends)


def new_sites():
    cohort, draws = healthy("fcon1000"), []
    sites = cohort.participants["site"]
    for _, test in GroupKFold(sized(5, 2)).split(sites, groups=sites):
        unseen = sites.isin(sites.iloc[test])
        model = quick(nv.BrainAgeModel()).fit(cohort.subset(~unseen))
        draws.append(after_calibration(model, large_sites(cohort.subset(unseen))))
    draws = pd.concat(draws, ignore_index=True)
    show("FCON1000 sites left out of training, 20 controls each", calibration_figures(draws))
    show("By site", draws.groupby("site")[["corrected_gap_before", "corrected_gap"]].mean())


if __name__ == "__main__":
    run_parts(__doc__, coverage, new_sites)
