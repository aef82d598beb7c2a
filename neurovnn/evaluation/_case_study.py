"""Case study 2 of the VNN tutorial: train at one resolution, and predict at the finer ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error

from neurovnn._messages import PathLike
from neurovnn._output import results_folder, write_csv
from neurovnn.brainage import fit_regressor
from neurovnn.cohort import Cohort, Label, clusters, nodes
from neurovnn.covariance import Gaussian
from neurovnn.evaluation._baselines import SiteMedianAge, has_several_sites, make_baseline
from neurovnn.evaluation._same_scans import shared_controls, split_people
from neurovnn.models import VNNRegressor
from neurovnn.transfer import node_shares

_TEST_SHARE = 0.1


@dataclass(frozen=True, repr=False, eq=False)
class CaseStudy:
    """Figures on the test scans. `sd` columns are over the members, each scored alone."""

    accuracy: pd.DataFrame
    agreement: pd.DataFrame
    predictions: pd.DataFrame
    source: str
    n_training_scans: int
    simulated: bool

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write the three tables to a folder."""
        with results_folder(folder, "case study", overwrite) as scratch:
            for name in ("accuracy", "agreement", "predictions"):
                table = getattr(self, name)
                marked = table.assign(note="Simulated data") if self.simulated else table
                write_csv(marked, scratch / f"{name}.csv", index=False)

    def __repr__(self) -> str:
        heading = (
            f"Trained on {self.n_training_scans} {'simulated ' if self.simulated else ''}scans at "
            f"{self.source}, and tested on {len(self.predictions)}. Errors and differences are in "
            "years."
        )
        tables = [
            table.to_string(index=False, na_rep="-", float_format="{:.3f}".format)
            for table in (self.accuracy, self.agreement)
        ]
        return "\n\n".join([heading, *tables])


def case_study(
    cohorts: Sequence[Cohort],
    regressor: VNNRegressor,
    *,
    controls: Label | None = None,
    volumes: bool = False,
    random_state: int | None = 0,
) -> CaseStudy:
    """Run the study on the controls that all the cohorts share, testing on a tenth of them.

    It fits on the first atlas. The others' z-scores and covariance come from the training people.
    """
    shared = shared_controls(cohorts, controls, volumes)
    training, test = split_people(shared, _TEST_SHARE, random_state)
    people, ages = training[0].participants, test[0].participants["age"].to_numpy()
    people = people.assign(participant_id=clusters(people, training[0].thickness.to_numpy()))
    filled = []
    for known, unseen in zip(training, test, strict=True):
        gaussian = Gaussian.fit(nodes(known, volumes))
        filled.append([gaussian.fill(nodes(each, volumes)) for each in (known, unseen)])
    source, (source_training, source_test) = training[0].atlas, filled[0]
    fitted = fit_regressor(regressor, source_training, people)
    members = {}
    for cohort, (reference, scans) in zip(training, filled, strict=True):
        shares = partial(node_shares, source, cohort.atlas, scans.shape[1])
        moved = fitted.with_regions(reference, shares)
        members[cohort.atlas.name] = moved.contributions(scans, per_member=True).mean(axis=2)

    rows = [_accuracy("each member", name, each, ages) for name, each in members.items()]
    ensembles = {name: each.mean(axis=0) for name, each in members.items()}
    rows += [_accuracy("ensemble", name, each[None], ages) for name, each in ensembles.items()]
    for name in ("median_age", "ridge"):
        baseline = fit_regressor(make_baseline(name), source_training, people)
        rows.append(_accuracy(name, source.name, baseline.predict(source_test)[None], ages))
    if has_several_sites(people):
        guesses = SiteMedianAge.guess(people, test[0].participants)
        rows.append(_accuracy("site_median_age", source.name, guesses[None], ages))
    agreement = [
        {
            "first": first,
            "second": second,
            "ensemble_r": _correlation(ensembles[first], ensembles[second]),
            "lowest_member_r": min(map(_correlation, members[first], members[second])),
            "mean_absolute_difference": mean_absolute_error(ensembles[first], ensembles[second]),
        }
        for first, second in combinations(members, 2)
    ]
    predictions = test[0].participants[["participant_id", "age"]].assign(**ensembles)
    return CaseStudy(
        pd.DataFrame(rows),
        pd.DataFrame(agreement),
        predictions.rename_axis("scan").reset_index(),
        source.name,
        len(training[0]),
        test[0].simulated,
    )


def _accuracy(model: str, atlas: str, predicted: np.ndarray, ages: np.ndarray) -> dict[str, object]:
    errors = pd.Series([mean_absolute_error(ages, each) for each in predicted])
    r = pd.Series([_correlation(each, ages) for each in predicted])
    figures = {"mae": errors.mean(), "mae_sd": errors.std(), "r": r.mean(), "r_sd": r.std()}
    return {"model": model, "atlas": atlas} | figures


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if np.ptp(first) and np.ptp(second) else np.nan
