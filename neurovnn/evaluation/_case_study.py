"""Case study 2 of the VNN tutorial: train at one resolution, and predict at the finer ones."""

from collections.abc import Sequence
from functools import partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurovnn.brainage import fit_regressor
from neurovnn.cohort import Cohort
from neurovnn.covariance import Gaussian
from neurovnn.evaluation._baselines import make_baseline
from neurovnn.models import VNNRegressor
from neurovnn.transfer import area_shares

TEST_SHARE = 0.1


class CaseStudy(NamedTuple):
    """Figures on the test scans. `sd` columns are over the members, each scored alone."""

    accuracy: pd.DataFrame
    agreement: pd.DataFrame
    predictions: pd.DataFrame


def run_case_study(
    regressor: VNNRegressor, training: Sequence[Cohort], test: Sequence[Cohort]
) -> CaseStudy:
    """Fit on the first atlas; the others' z-scores and covariance come from the training people."""
    people, ages = training[0].participants, test[0].participants["age"].to_numpy()
    filled = []
    for known, unseen in zip(training, test, strict=True):
        gaussian = Gaussian.fit(known.thickness.to_numpy())
        filled.append([gaussian.fill(each.thickness.to_numpy()) for each in (known, unseen)])
    source, fitted = training[0].atlas, fit_regressor(regressor, filled[0][0], people)
    members = {}
    for cohort, (reference, scans) in zip(training, filled, strict=True):
        moved = fitted.with_regions(reference, partial(area_shares, source, cohort.atlas))
        members[cohort.atlas.name] = moved.contributions(scans, per_member=True).mean(axis=2)

    rows = [_accuracy("each member", name, each, ages) for name, each in members.items()]
    ensembles = {name: each.mean(axis=0) for name, each in members.items()}
    rows += [_accuracy("ensemble", name, each[None], ages) for name, each in ensembles.items()]
    for name in ("median_age", "ridge"):
        baseline = fit_regressor(make_baseline(name), filled[0][0], people)
        rows.append(_accuracy(name, source.name, baseline.predict(filled[0][1])[None], ages))
    agreement = [
        {
            "first": first,
            "second": second,
            "ensemble_r": _correlation(ensembles[first], ensembles[second]),
            "lowest_member_r": min(map(_correlation, members[first], members[second])),
            "mean_absolute_difference": np.abs(ensembles[first] - ensembles[second]).mean(),
        }
        for first, second in combinations(members, 2)
    ]
    predictions = test[0].participants[["participant_id", "age"]].assign(**ensembles)
    return CaseStudy(pd.DataFrame(rows), pd.DataFrame(agreement), predictions.rename_axis("scan"))


def _accuracy(model: str, atlas: str, predicted: np.ndarray, ages: np.ndarray) -> dict[str, object]:
    errors = pd.Series(np.abs(predicted - ages).mean(axis=1))
    r = pd.Series([_correlation(each, ages) for each in predicted])
    figures = {"mae": errors.mean(), "mae_sd": errors.std(), "r": r.mean(), "r_sd": r.std()}
    return {"model": model, "atlas": atlas} | figures


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else np.nan
