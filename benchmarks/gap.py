"""Whether local controls centre a new site.

python benchmarks/gap.py
"""

import pandas as pd
from cohorts import after_calibration, calibration_figures, healthy, large_sites, run_parts, show
from sklearn.model_selection import GroupKFold
from tiny import quick, sized

import neurovnn as nv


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
    run_parts(__doc__, new_sites)
