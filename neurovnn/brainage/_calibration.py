"""Adapting a model to new sites from their own controls, as far as those controls show them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage._deviations import covariates_of
from neurovnn.brainage._folds import NO_FOLD, directory, scan_keys, training_fold
from neurovnn.brainage._hazards import shift_in_the_data
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted, Site, SiteAtrophy, SiteNorms
from neurovnn.brainage._pipelines import fit_adaptation
from neurovnn.brainage._placing import FEWEST_FOR_A_PIPELINE, Places, site_names
from neurovnn.brainage._scanners import fit_scanners, kinds_of, stated_kinds
from neurovnn.brainage._scoring import Scores
from neurovnn.cohort import Cohort, fingerprints, person_weights, pipelines_of
from neurovnn.exceptions import DataWarning, InputError
from neurovnn.normative import Covariates, LocalTrend

_FOLDS = 5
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
    """Calibrate the sites that the model does not know, or whose controls are not as it knows them."""
    scores = Scores(fitted, controls, training_fold(fitted, controls, folds))
    names, wanted = site_names(controls.participants), scores.places.unknown.copy()
    for name in set(names[~wanted]):
        rows = (names == name) & ~scores.places.unknown & ~scores.no_volumes
        if shift_in_the_data(scores, rows):
            wanted |= rows
    return (
        calibrate_sites(fitted, controls.subset(wanted), folds, must=False)
        if wanted.any()
        else fitted
    )


def _dealt(controls: Cohort) -> tuple[Cohort, np.ndarray]:
    """The controls in a fixed order, and a fold for each that spans their site's ages."""
    people = controls.participants
    table = pd.DataFrame({"site": site_names(people), "key": fingerprints(controls)})
    table = table.assign(id=people["participant_id"].to_numpy(), age=people["age"].to_numpy())
    first = table.sort_values(["key", "id"]).drop_duplicates(["site", "id"])
    first = first.groupby("site").head(_MOST_PEOPLE).sort_values(["site", "age", "key"])
    first = first[["site", "id"]].assign(fold=np.arange(len(first)) % _FOLDS)
    table = table.reset_index().merge(first, on=["site", "id"]).sort_values(["key", "id"])
    order = table["index"].to_numpy()
    chosen = controls.with_parts(controls.thickness.iloc[order], people.iloc[order])
    return chosen, table["fold"].to_numpy()


def _groups(scores: Scores, must: bool) -> Iterator[tuple[np.ndarray, bool]]:
    """The controls that are calibrated together, and whether theirs is another pipeline.

    A site whose controls are mostly outliers counts as a pipeline of its own.
    """
    people = scores.cohort.participants
    names, usable = site_names(people), ~scores.no_volumes & (scores.no_gap == "")
    is_odd = (
        pd.Series(scores.outliers & ~scores.places.trained).groupby(names).transform("mean") > 1 / 3
    )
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
    variants: dict[str, list[Site]] = {name: [] for name in sorted(set(names))}
    parts = {name: controls.subset(names == name) for name in variants}
    before: dict[str, Scores] = {}
    for fold in range(NO_FOLD, _FOLDS):
        counts = weights * (left_out != fold)
        adaptation = fit_adaptation(fitted, controls, counts) if is_foreign else None
        for name, own in variants.items():
            rows = names == name
            if own and not is_foreign and counts[rows].all():
                own.append(own[0])
                continue
            blank = replace(_blank_site(fitted), adaptation=adaptation)
            if is_foreign or name not in before:
                before[name] = _scored_at(fitted, blank, parts[name], networks[rows])
            own.append(_fit_site(before[name], blank, counts[rows]))
    return {
        name: replace(
            own[0],
            left_out=tuple(own[1:]),
            members=directory(scan_keys(parts[name]), left_out[names == name]),
            pipelines=pipelines_of(parts[name]),
            kinds=tuple(sorted(set(kinds_of(parts[name].participants).tolist()) - {""})),
        )
        for name, own in variants.items()
    }


def _blank_site(fitted: Fitted) -> Site:
    """A site of which nothing is known."""
    assert fitted.scanners is not None
    ratios, home, read = (
        fitted.scanners,
        np.zeros(len(fitted.scaling.scans.mean)),
        np.zeros(len(fitted.columns)),
    )
    atrophy = SiteAtrophy(home, read[None], LocalTrend.unknown([ratios.atrophy_ratio]))
    norms = SiteNorms(read[None], LocalTrend.unknown(fitted.regional_ratios))
    bridge = fitted.route.bridge
    return Site(
        n_people=0,
        offsets=home,
        gap_shifts=np.zeros(1),
        pattern_shifts=home[None],
        interval_shifts=np.zeros(1),
        mean=fitted.scans_as_read.mean,
        usual_distance=(bridge or fitted.scaling).usual_distance,
        gap_trend=LocalTrend.unknown([ratios.gap_ratio]),
        atrophy=atrophy if fitted.atrophy else None,
        norms=norms if fitted.norms else None,
        is_shrunk=True,
    )


def _scored_at(fitted: Fitted, site: Site, controls: Cohort, networks: np.ndarray) -> Scores:
    everyone, nobody = np.ones(len(controls), dtype=bool), np.zeros(len(controls), dtype=bool)
    adaptations = [(site.adaptation, everyone)] if site.adaptation else []
    here = Places(
        [(site, everyone)], {}, adaptations, everyone, nobody, nobody, np.full(len(controls), "")
    )
    return Scores(fitted, controls, networks, places=here)


def _fit_site(before: Scores, blank: Site, weights: np.ndarray) -> Site:
    """Each level is the controls' mean, drawn towards zero by how much scanners differ."""
    fitted, count, ages = before.fitted, weights.sum(), before.ages
    if not count:
        return blank
    scanners, shares, known = fitted.scanners, weights / count, Covariates.of(ages)
    assert scanners is not None

    def trust(ratio: np.ndarray | float) -> np.ndarray | float:
        return count / (count + 1 / ratio)

    usual = fitted.usual_nodes(before.known_elsewhere)
    offsets = (
        trust(scanners.regional_ratios) * (shares @ (before.scans - usual)) * fitted.scaling.learned
    )
    atrophy = blank.atrophy and replace(blank.atrophy, offsets=offsets)
    site = replace(blank, n_people=round(count), offsets=offsets, atrophy=atrophy)
    after = _scored_at(fitted, site, before.cohort, before.folds)

    def centred(
        old: np.ndarray, new: np.ndarray, spread: np.ndarray, ratio: float
    ) -> tuple[float, LocalTrend]:
        """What the offsets have left to take off a gap, and its trend at the site."""
        precise = shares / spread[:, 0] ** 2 / (shares @ spread[:, 0] ** -2)
        shift = precise @ new - (1 - trust(ratio)) * (precise @ old)
        return float(shift), LocalTrend.fit(
            new[:, None], spread, ages, weights, ratio, site.adaptation is not None
        )

    spread = scanners.gap_norms.expected(known)[1]
    shift, trend = centred(before.corrected_gaps, after.corrected_gaps, spread, scanners.gap_ratio)
    site = replace(site, gap_shifts=np.array([shift * fitted.correction.divisor]), gap_trend=trend)
    if fitted.has_regions:
        pattern = trust(np.median(scanners.regional_ratios)) * (
            shares @ after.unexpected_departures()
        )
        site = replace(site, pattern_shifts=pattern[None])
    if fitted.atrophy is not None and atrophy is not None:
        spread = fitted.atrophy.gap_norms.for_one_site().expected(known)[1]
        shift, trend = centred(
            before.atrophy_gaps, after.atrophy_gaps, spread, scanners.atrophy_ratio
        )  # type: ignore[arg-type]
        local, sizes = (
            trust(fitted.regional_ratios) * (shares @ after.local_gaps),
            fitted.node_weights(),
        )
        local += (shift - local @ sizes) / sizes.sum()
        site = replace(site, atrophy=SiteAtrophy(offsets, local[None], trend))
    ratios = fitted.regional_ratios
    mean = blank.mean + trust(ratios) * (shares @ before.filled - blank.mean)
    if site.adaptation is not None:
        site = replace(
            site,
            usual_distance=fitted.scans_as_read.median_distance(before.filled)
            / np.sqrt(1 - 1 / count)
            if count > 2
            else blank.usual_distance,
        )
    return replace(site, mean=mean, norms=blank.norms and _fit_norms(before, weights, site))


def _fit_norms(before: Scores, weights: np.ndarray, site: Site) -> SiteNorms:
    fitted, (mean, spread) = before.fitted, before.norms_at_any_site()
    # A filled-in value knows nothing of the site's own offset in that region, so it has no say.
    measured = ~np.isnan(before.values)
    counts, ratios = weights @ measured, fitted.regional_ratios
    totals = weights @ ((before.filled - mean) * measured)
    residuals = (before.filled - mean - totals / np.maximum(counts, 1e-9)) * measured
    residuals *= np.sqrt(weights.sum() / np.maximum(counts, 1e-9))
    trend = LocalTrend.fit(
        residuals, spread, before.ages, weights, ratios, site.adaptation is not None
    )
    return SiteNorms((totals / (counts + 1 / ratios))[None], trend)
