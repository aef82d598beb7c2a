"""Splitting controls into training and test scans, and predicting one split."""

from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from neurovnn._messages import check_choice, check_count, some, warn
from neurovnn.brainage import check_trainable, fit_regressor, predict_ages
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    clusters,
    fixed_order,
    nodes,
    select_controls,
    tell_left_out,
    with_volumes,
)
from neurovnn.covariance import Gaussian, concealing
from neurovnn.evaluation._baselines import MeanThicknessLine, SiteMedianAge, sites_of
from neurovnn.exceptions import DataWarning, InputError
from neurovnn.models import assign_folds, can_be_averaged, fold_splits
from neurovnn.transfer import region_places

_FEWEST_TRAINING_PEOPLE = 10
_SITES_TO_LEAVE_OUT, _MOST_FOLDS_OF_SITES = 8, 5


@dataclass(frozen=True)
class Split:
    """One fold of one repeat, with masks of its training and its test scans."""

    repeat: int
    fold: int
    train: np.ndarray
    test: np.ndarray


class Sample:
    """What a worker needs of a cohort, in an order on which the given one has no bearing.

    In `people`, relatives and copies share one id, so that no fold, inner or outer, parts them.
    """

    def __init__(self, cohort: Cohort, n_folds: int, volumes: bool) -> None:
        n_people = cohort.participants["participant_id"].nunique()
        self.atlas, self.in_a_fold = cohort.atlas, n_people * (n_folds - 1) // n_folds
        self.order = fixed_order(cohort)
        self.scans = nodes(cohort, volumes)[self.order]
        people = cohort.participants.iloc[self.order]
        self.people = people.assign(participant_id=clusters(people, self.scans))


@dataclass(frozen=True)
class Design:
    """How the controls are split. The fields are `evaluate`'s arguments of the same names."""

    scheme: str
    n_folds: int
    n_repeats: int
    random_state: int | None

    def __post_init__(self) -> None:
        check_choice("scheme", self.scheme, ("kfold", "site"))
        check_count("n_folds", self.n_folds, minimum=2)
        check_count("n_repeats", self.n_repeats)
        if self.random_state is not None:
            check_count("random_state", self.random_state, minimum=0)
        if self.scheme == "site" and self.n_repeats != 1:
            raise InputError("Sites can be left out in only one way, so there are no repeats.")


def split_controls(
    cohort: Cohort, controls: Label | None, design: Design, purpose: str, volumes: bool
) -> tuple[Cohort, Sample, list[Split]]:
    """The usable controls, and splits of their sample in which no family is on both sides.

    Each scan is tested once in each repeat. The first repeat's folds are `BrainAgeModel`'s.
    """
    check_cohort("cohort", cohort)
    cohort = select_controls(cohort, controls, purpose)
    check_choice("volumes", volumes, (False, True))
    cohort = with_volumes(cohort, purpose) if volumes else cohort
    by_site = design.scheme == "site"
    cohort = _with_sites(cohort, purpose) if by_site else cohort
    check_trainable([cohort], 2 if by_site else design.n_folds)
    sample = Sample(cohort, design.n_folds, volumes)
    if by_site:
        return cohort, sample, _by_site(sample.people)
    ids, ages = sample.people["participant_id"], sample.people["age"]
    if (count := ids.nunique()) < design.n_folds:
        raise InputError(f"The controls are of only {count} families, too few for the folds.")
    later_seeds = np.random.SeedSequence(design.random_state).generate_state(design.n_repeats - 1)
    splits = []
    for repeat, seed in enumerate([design.random_state, *later_seeds.tolist()]):
        splits += _splits(repeat, assign_folds(ids, design.n_folds, seed, ages), ids)
    return cohort, sample, splits


def _splits(repeat: int, folds: np.ndarray, ids: pd.Series) -> list[Split]:
    return [Split(repeat, fold, *masks) for fold, masks in enumerate(fold_splits(folds, ids))]


def folds_of_sites(people: pd.DataFrame, design: Design) -> list[Split]:
    """One further repeat, whose folds are whole sites. It is empty if the sites are too few."""
    if design.scheme == "site" or sites_of(people).nunique() < _SITES_TO_LEAVE_OUT:
        return []
    sites, ids = sites_of(people).fillna(""), people["participant_id"]
    n_folds = min(design.n_folds, _MOST_FOLDS_OF_SITES)
    folds = assign_folds(sites, n_folds, design.random_state, people["age"])
    splits = _splits(design.n_repeats, folds, ids)
    fewest = min(ids[each.train].nunique() for each in splits)
    return splits if fewest >= _FEWEST_TRAINING_PEOPLE else []


def _with_sites(cohort: Cohort, purpose: str) -> Cohort:
    sites = sites_of(cohort.participants)
    if sites.nunique() < 2:
        raise InputError(
            f"Leaving a site out needs two or more sites, and the controls have {sites.nunique()}. "
            "Name their column with --column site=NAME (columns= in Python), or use k-fold."
        )
    tell_left_out(sites.index[sites.isna()], "no site", purpose)
    return cohort.subset(sites.notna())


def _by_site(people: pd.DataFrame) -> list[Split]:
    ids = people["participant_id"]
    folds, sites = pd.factorize(people["site"].to_numpy(), sort=True)
    splits = _splits(0, folds, ids)
    for site, split in zip(sites, splits, strict=True):
        if (count := ids[split.train].nunique()) < _FEWEST_TRAINING_PEOPLE:
            raise InputError(
                f"Without the people of site {site}, only {count} are left to train on, "
                f"and it takes {_FEWEST_TRAINING_PEOPLE}. Use k-fold."
            )
    n_sites = people["site"].groupby(ids).nunique()
    if len(travelled := n_sites.index[n_sites > 1]):
        warn(
            "Scanned at several sites, themselves or through a relative, and so never trained on "
            f"while one of those is left out: {some(travelled)}.",
            DataWarning,
        )
    return splits


def predict_split(sample: Sample, regressor: Any, split: Split) -> np.ndarray:
    """The test scans' ages, by an imputation and a regressor that saw only the training scans."""
    if isinstance(regressor, SiteMedianAge):
        return regressor.guess(sample.people[split.train], sample.people[split.test])
    train, test = sample.scans[split.train], sample.scans[split.test]
    places = region_places(sample.atlas)
    if np.isnan(train).any() or np.isnan(test).any():
        with concealing(sample.in_a_fold, places):
            gaussian = Gaussian.fit(train)
        train, test = gaussian.fill(train), gaussian.fill(test)
    if isinstance(regressor, MeanThicknessLine):
        train, test = train[:, : len(sample.atlas)], test[:, : len(sample.atlas)]
    # A network gets the graph that a fit would give it. The baselines stay the textbook's.
    with concealing(sample.in_a_fold, places) if can_be_averaged(regressor) else nullcontext():
        ages = predict_ages(fit_regressor(regressor, train, sample.people[split.train]), test)
    if not np.isfinite(ages).all():
        raise InputError(f"{type(regressor).__name__} predicted ages that are not finite.")
    return ages
