"""Adapting a model to new sites from their own controls: which controls serve which site."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage._deviations import covariates_of
from neurovnn.brainage._folds import NO_FOLD, directory, scan_keys, training_fold
from neurovnn.brainage._hazards import shift_in_the_data
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted, Site
from neurovnn.brainage._pipelines import fit_adaptation
from neurovnn.brainage._placing import FEWEST_FOR_A_PIPELINE, site_names, why_no_gap
from neurovnn.brainage._scanners import fit_scanners
from neurovnn.brainage._scoring import Scores
from neurovnn.brainage._site_levels import blank_site, fit_sites, scored_at
from neurovnn.cohort import (
    Cohort,
    clusters,
    fingerprints,
    kinds_of,
    person_weights,
    pipelines_of,
    stated_kinds,
)
from neurovnn.exceptions import DataWarning, InputError

_FOLDS = 5
_MOST_OUTLIERS = 1 / 3  # of a site's controls, if it measured them as the model's were
_MOST_PEOPLE = 200  # at a site: more would move its level by under a tenth of an SD


def calibrate_sites(
    fitted: Fitted, controls: Cohort, folds: pd.DataFrame | None, *, must: bool
) -> Fitted:
    """The model with these sites added.

    Controls that cannot calibrate their site are refused if `must`, and otherwise passed over.
    """
    names = site_names(controls.participants)
    if must and UNNAMED_SITE in names and len(set(names)) > 1:
        unnamed = controls.participants.index[names == UNNAMED_SITE]
        raise InputError(f"Some controls have a site and others none: {some(unnamed)}.")
    if fitted.scanners is None:
        scans, known = fitted.to_home(fitted.nodes(controls)), covariates_of(controls.participants)
        pipelines = stated_kinds(fitted.provenance.pipelines)
        fitted = replace(fitted, scanners=fit_scanners(fitted, scans, known, pipelines))
    controls, left_out = _dealt(controls)
    networks, plain = training_fold(fitted, controls, folds), replace(fitted, calibration={})
    sites: dict[str, Site] = {}
    for rows, is_foreign in _groups(Scores(plain, controls, networks), must):
        sites |= _fit_group(
            plain, controls.subset(rows), networks[rows], left_out[rows], is_foreign
        )
    replaced = {name.casefold() for name in sites}
    kept = {
        name: site for name, site in fitted.calibration.items() if name.casefold() not in replaced
    }
    return replace(fitted, calibration=kept | sites)


def calibrate_unknown(fitted: Fitted, controls: Cohort, folds: pd.DataFrame | None) -> Fitted:
    """Calibrate the sites that the model does not know, or whose controls have shifted."""
    scores = Scores(fitted, controls, training_fold(fitted, controls, folds))
    names, wanted = site_names(controls.participants), scores.doubted.copy()
    for name in set(names[~wanted]):
        rows = (names == name) & ~scores.doubted & ~scores.no_volumes
        if shift_in_the_data(scores, rows):
            wanted |= rows
    far = pd.Series(scores.outliers).groupby(names).agg(["mean", "sum"])
    unlike = far.index[(far["mean"] > _MOST_OUTLIERS) & (far["sum"] > 1)]
    fitted = replace(fitted, unlike_sites=tuple(unlike))
    return (
        calibrate_sites(fitted, controls.subset(wanted), folds, must=False)
        if wanted.any()
        else fitted
    )


def _dealt(controls: Cohort) -> tuple[Cohort, np.ndarray]:
    """The controls in a fixed order, and their families in folds that span each site's ages."""
    people = controls.participants
    table = pd.DataFrame({"site": site_names(people), "key": fingerprints(controls)})
    table = table.assign(id=people["participant_id"].to_numpy(), age=people["age"].to_numpy())
    table["family"] = np.asarray(clusters(people, np.empty(0)))
    first = table.sort_values(["key", "id"]).drop_duplicates(["site", "id"])
    first = first.groupby("site").head(_MOST_PEOPLE).sort_values(["site", "age", "key"])
    first = first[["site", "id"]].assign(fold=pd.factorize(first["family"])[0] % _FOLDS)
    table = table.reset_index().merge(first, on=["site", "id"]).sort_values(["key", "id"])
    order = table["index"].to_numpy()
    chosen = controls.with_parts(controls.thickness.iloc[order], people.iloc[order])
    return chosen, table["fold"].to_numpy()


def _groups(scores: Scores, must: bool) -> Iterator[tuple[np.ndarray, bool]]:
    """The controls that are calibrated together, and whether theirs is another pipeline.

    A site whose controls are mostly outliers counts as a pipeline of its own.
    """
    people = scores.cohort.participants
    names, usable = (
        site_names(people),
        ~scores.no_volumes & (why_no_gap(scores.fitted, scores.ages) == ""),
    )
    far = pd.Series(scores.outliers & ~scores.places.trained)
    is_odd = far.groupby(names).transform("mean") > _MOST_OUTLIERS
    keys = np.where(
        scores.places.foreign != "", kinds_of(people), np.where(is_odd, "at " + names, "")
    )
    usable &= (keys != "") | ~scores.outliers
    counts = people["participant_id"].where(usable).groupby(keys).transform("nunique").to_numpy()
    too_few = (keys != "") & (counts < FEWEST_FOR_A_PIPELINE)
    usable &= ~too_few
    if must and too_few.any() and not usable.any():
        raise InputError(
            f"The controls {some(people.index[too_few], 3)} were measured otherwise than the "
            f"model's scans. To learn how takes {FEWEST_FOR_A_PIPELINE} people, and there are "
            f"{counts[too_few].max()}."
        )
    if must and not usable.any():
        raise InputError(f"No control can calibrate the model: {scores.status[0]}.")
    if must and len(left := people.index[~usable]):
        warn(
            f"Left out of the calibration: {counted(len(left), 'scan')} ({some(left)}). Such scans "
            "are outliers, lack volumes or norms, or are too few for their pipeline.",
            DataWarning,
        )
    for key in sorted(set(keys[usable])):
        yield usable & (keys == key), bool(key)


def _fit_group(
    fitted: Fitted, controls: Cohort, networks: np.ndarray, left_out: np.ndarray, is_foreign: bool
) -> dict[str, Site]:
    names, weights = site_names(controls.participants), person_weights(controls.participants)
    masks, variants = {name: names == name for name in sorted(set(names))}, []
    for fold in range(NO_FOLD, _FOLDS):
        counts = weights * (left_out != fold)
        if is_foreign or fold == NO_FOLD:
            adaptation = fit_adaptation(fitted, controls, counts) if is_foreign else None
            blank = replace(blank_site(fitted), adaptation=adaptation)
            before = scored_at(fitted, [(blank, weights > 0)], controls, networks)
        variants.append(fit_sites(before, blank, list(masks.values()), counts))
    sites = {}
    for (name, rows), whole, *without in zip(masks.items(), *variants, strict=True):
        own = controls.subset(rows)
        sites[name] = replace(
            whole,
            left_out=tuple(without),
            members=directory(scan_keys(own), left_out[rows]),
            pipelines=pipelines_of(own),
            kinds=tuple(sorted(set(kinds_of(own.participants).tolist()) - {""})),
        )
    return sites
