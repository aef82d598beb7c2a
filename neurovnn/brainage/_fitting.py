"""Fitting a brain-age model: the folds' networks, and what their held-out predictions decide."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurovnn._messages import warn
from neurovnn.brainage._anywhere import on_any_scanner
from neurovnn.brainage._atrophy import fit_atrophy
from neurovnn.brainage._deviations import covariates_of
from neurovnn.brainage._flatness import warn_of_age_trend
from neurovnn.brainage._folds import as_text, digest, likenesses
from neurovnn.brainage._markers import ATROPHY
from neurovnn.brainage._moving import on_atlas
from neurovnn.brainage._parts import Fitted, ModelNorms, Network, Scaling, Settings
from neurovnn.brainage._pipelines import distance_limits
from neurovnn.brainage._provenance import Provenance, median_guesses, possible
from neurovnn.brainage._regressors import predict_ages, regional_ages, training_set
from neurovnn.brainage._route import Route
from neurovnn.brainage._scanners import ENOUGH_SITES, fit_scanners, norms_elsewhere
from neurovnn.brainage._training_set import Sample, measured_values, on_first_atlas
from neurovnn.cohort import (
    Cohort,
    clusters,
    fingerprints,
    fixed_order,
    kinds_of,
    measures,
    person_weights,
)
from neurovnn.covariance import concealing
from neurovnn.exceptions import InputError, NoSignalWarning
from neurovnn.models import assign_folds, can_be_averaged, fit_each, fold_splits
from neurovnn.normative import AgeBasis, AgeTrend, Correction, Intervals, Norms, SiteLevels
from neurovnn.transfer import region_places

_CLEAR_GAIN = 1.645  # standard errors


class Fit(NamedTuple):
    fitted: Fitted
    out_of_fold: pd.DataFrame
    folds: pd.DataFrame


def fit_model(
    cohorts: Sequence[Cohort],
    regressor: Any,
    monotone: Any,
    settings: Settings,
    *,
    for_anywhere: bool = False,
) -> Fit:
    """Fit on controls. The order of their rows has no say.

    A model `for_anywhere` has whole sites for folds, and makes more of people of rare ages.
    """
    orders = [fixed_order(cohort) for cohort in cohorts]
    starts = np.cumsum([0, *map(len, cohorts)])
    as_given = np.argsort(
        np.concatenate([o + start for o, start in zip(orders, starts, strict=False)])
    )
    cohorts = [
        each.with_parts(each.thickness.iloc[order], each.participants.iloc[order])
        for each, order in zip(cohorts, orders, strict=True)
    ]
    n_people = len({name for each in cohorts for name in each.participants["participant_id"]})
    # A fold's count decides for all, so that held-out distances suit the whole set's covariance.
    in_a_fold = n_people * (settings.n_folds - 1) // settings.n_folds
    with concealing(in_a_fold, region_places(*(each.atlas for each in cohorts))):
        fitted, out_of_fold = _fit(cohorts, regressor, monotone, settings, for_anywhere)
    folds = out_of_fold.filter(["participant_id", "age", "site", "fold"]).assign(
        model=fitted.provenance.id,
        fingerprint=[each for cohort in cohorts for each in fingerprints(cohort)],
        likeness=[
            as_text(row) for c in cohorts for row in likenesses(on_atlas(fitted, c.atlas), c)
        ],
        **pd.concat([c.participants.filter(["family"]) for c in cohorts])
        .map(str, "ignore")
        .to_dict("list"),
    )
    fitted = replace(fitted, provenance=replace(fitted.provenance, folds_digest=digest(folds)))
    _warn_without_signal(out_of_fold, fitted.provenance)
    warn_of_age_trend(out_of_fold, 'Fit with correction="spline".')
    return Fit(fitted, out_of_fold.iloc[as_given], folds.iloc[as_given].reset_index(drop=True))


def _fit(
    cohorts: Sequence[Cohort], regressor: Any, monotone: Any, settings: Settings, for_anywhere: bool
) -> tuple[Fitted, pd.DataFrame]:
    people = pd.concat([cohort.participants for cohort in cohorts])
    ages, weights, known = people["age"].to_numpy(), person_weights(people), covariates_of(people)
    everyone = np.ones(len(ages), dtype=bool)
    scans, gaussian, bridges = on_first_atlas(cohorts, everyone, settings.volumes)
    related = clusters(people, scans)
    if (count := len(set(related))) < settings.n_folds:
        raise InputError(f"The controls are of only {count} families, too few for the folds.")
    folds = assign_folds(
        known.sites if for_anywhere else related, settings.n_folds, settings.random_state, ages
    )

    measured, distances, samples = (
        measured_values(cohorts, settings.volumes),
        np.empty(len(ages)),
        [],
    )
    for rows in [everyone, *(folds != fold for fold in range(settings.n_folds))]:
        own, usual, _ = (
            (scans, gaussian, []) if rows.all() else on_first_atlas(cohorts, rows, settings.volumes)
        )
        distances[~rows] = usual.distance(own[~rows])
        norms = Norms.fit(
            own[rows], known.take(rows), weights[rows], measured=measured[rows], for_centiles=False
        )
        samples.append(Sample(own, rows, norms))

    basis, sites = AgeBasis.of(settings.correction, ages), SiteLevels.of(known.sites)
    # A network's folds are averaged. Any other regressor is also fitted on everyone.
    trained = samples[can_be_averaged(regressor) :]
    sets = [
        training_set(regressor, each.scans[each.rows], people[each.rows], related[each.rows])
        for each in trained
    ]
    if for_anywhere:
        sets = [
            on_any_scanner(*pair, known.sites, len(cohorts[0].atlas))
            for pair in zip(sets, trained, strict=True)
        ]
    networks, predicted = [], np.empty(len(ages))
    for fitted_one, (own, rows, _) in zip(fit_each(regressor, sets), trained, strict=True):
        regional = regional_ages(fitted_one, own)
        if not np.isfinite(regional).all():
            raise InputError(f"{type(regressor).__name__} predicted ages that are not finite.")
        predicted[~rows] = regional[~rows].mean(axis=1)
        departures = (regional - regional.mean(axis=1, keepdims=True))[rows]
        networks.append(
            Network.of(fitted_one, basis, departures, ages[rows], weights[rows], sites.take(rows))
        )
    networks = [Network.mean_of(networks), *networks] if can_be_averaged(regressor) else networks

    predicted = possible(predicted, ages.min())
    correction = Correction.fit(settings.correction, ages, predicted, weights, sites)
    errors = predicted - correction.expected(ages)
    shifts = np.stack(
        [sites.take(rows).shrunk_means(errors[rows], weights[rows]) for _, rows, _ in samples]
    )
    networks = [each.shifted(shift) for each, shift in zip(networks, shifts, strict=True)]
    gaps = (errors - (sites.design * shifts[folds + 1]).sum(axis=1)) / correction.divisor
    gap_norms = Norms.of_centred(gaps, known, weights, shifts[0] / correction.divisor)
    atrophy, atrophy_gaps = None, np.full(len(ages), np.nan)
    if monotone is not None:
        atrophy, atrophy_gaps = fit_atrophy(
            monotone,
            samples,
            known,
            weights,
            basis,
            sites,
            measures(settings.volumes),
            cohorts[0].atlas,
        )

    intervals = Intervals.fit(ages, predicted, weights)
    lower, upper = intervals.around(predicted)
    out_of_fold = people.filter(["participant_id", "age", "site"]).assign(
        fold=folds,
        predicted_age=predicted,
        lower=lower,
        upper=upper,
        gap=predicted - ages,
        corrected_gap=gaps,
        **{ATROPHY: atrophy_gaps},
    )
    provenance = Provenance.of(cohorts, out_of_fold)
    elsewhere = None
    if len(sites.names) >= ENOUGH_SITES:
        unseen = (
            predicted
            if for_anywhere
            else _at_unseen_sites(regressor, cohorts, people, related, known.sites, settings)
        )
        provenance = replace(provenance, unseen_site_mae=float(np.abs(unseen - ages).mean()))
        elsewhere = norms_elsewhere(
            (unseen - correction.expected(ages)) / correction.divisor, known, weights
        )
    fitted = Fitted(
        settings=settings,
        route=Route(cohorts[0].atlas, tuple(bridges)),
        networks=tuple(networks),
        scaling=Scaling(gaussian, AgeTrend.fit(ages, scans), *distance_limits(distances)),
        correction=correction,
        intervals=intervals,
        provenance=provenance,
        atrophy=atrophy,
        norms=ModelNorms(tuple(each.norms for each in samples), gap_norms),
        centred_sites=sites.names,
    )
    pipelines = tuple(
        sorted({k for c in cohorts for k in kinds_of(c.participants).tolist()} - {""})
    )
    scanners = fit_scanners(fitted, scans, known, pipelines, elsewhere, for_anywhere)
    return replace(fitted, scanners=scanners), out_of_fold


def _at_unseen_sites(
    regressor: Any,
    cohorts: Sequence[Cohort],
    people: pd.DataFrame,
    related: np.ndarray,
    sites: np.ndarray,
    settings: Settings,
) -> np.ndarray:
    """Each scan's prediction by a regressor that saw nothing of its site."""
    n_folds = min(settings.n_folds, ENOUGH_SITES)
    folds = assign_folds(sites, n_folds, settings.random_state, people["age"])
    splits = [
        (on_first_atlas(cohorts, rows, settings.volumes)[0], rows, rest)
        for rows, rest in fold_splits(folds, related)
    ]
    sets = [
        training_set(regressor, scans[rows], people[rows], related[rows])
        for scans, rows, _ in splits
    ]
    predicted = np.empty(len(people))
    for fitted, (scans, _, unseen) in zip(fit_each(regressor, sets), splits, strict=True):
        predicted[unseen] = predict_ages(fitted, scans[unseen])
    return predicted


def _warn_without_signal(out_of_fold: pd.DataFrame, provenance: Provenance) -> None:
    ages, folds = out_of_fold["age"].to_numpy(), out_of_fold["fold"].to_numpy()
    gains = np.abs(median_guesses(ages, folds) - ages) - out_of_fold["gap"].abs().to_numpy()
    gains = pd.Series(gains).groupby(out_of_fold["participant_id"].to_numpy()).mean()
    # With shuffled ages a model comes out just ahead by chance, now and then.
    if gains.mean() <= _CLEAR_GAIN * gains.sem():
        warn(
            "The model does not beat guessing the median age by more than chance: out of fold, "
            f"its MAE is {provenance.mae:.2f} years against {provenance.median_age_mae:.2f}. Its "
            "gaps mean little. Check that the ages belong to these scans, that they vary, and "
            "that there are enough people.",
            NoSignalWarning,
        )
