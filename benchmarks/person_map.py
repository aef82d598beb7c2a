"""How many healthy people have any region marked on their own page, at scanners never seen."""

import warnings

import pandas as pd
from cohorts import show
from pool import unseen

import neurovnn as nv
from neurovnn.brainage import OK, score_held_out
from neurovnn.report import beyond_the_spread, toward_atrophy


def marked(model, cohort, controls):
    cohort = cohort.with_parts(participants=cohort.participants.assign(group="control"))
    scores = score_held_out(model, cohort, controls=controls)
    return 100 * beyond_the_spread(toward_atrophy(scores))[scores.status == OK].any(axis=1).mean()


def main():
    model = nv.load_model("reference")
    ways = {"unknown site": None, "calibrated": "control"}
    rows = {n: {w: marked(model, c, each) for w, each in ways.items()} for n, c in unseen().items()}
    show("Per cent of controls with a mark", pd.DataFrame(rows).T)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore", category=nv.NeuroVNNWarning):
        main()
