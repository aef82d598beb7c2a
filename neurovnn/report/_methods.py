"""The methods paragraphs and their citations."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from neurovnn._messages import counted
from neurovnn._version import __version__
from neurovnn.atlas import atlas_citation
from neurovnn.brainage import MARKERS, NO_FOLD, Scores, tabled_maps
from neurovnn.models import describe_method
from neurovnn.report._blocks import Block, Items, Section, listed
from neurovnn.report._study import Study
from neurovnn.report._tables import adjusted_for, leading, on_common_ages

_EXPLAINED, _SPIN = "Sihag et al., 2023", "Alexander-Bloch et al., 2018"
_PERMUTED, _DELONG = "Freedman and Lane, 1983", "DeLong et al., 1988"
_REFERENCES = {
    _EXPLAINED: "Sihag S, Mateos G, McMillan C, Ribeiro A (2023). Explainable brain age prediction "
    "using coVariance neural networks. Advances in Neural Information Processing Systems.",
    _SPIN: "Alexander-Bloch AF, Shou H, Liu S, et al. (2018). On testing for spatial "
    "correspondence between maps of human brain structure and function. NeuroImage 178, 540–551.",
    _PERMUTED: "Freedman D, Lane D (1983). A nonstochastic interpretation of reported significance "
    "levels. Journal of Business & Economic Statistics 1, 292–298.",
    _DELONG: "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or "
    "more correlated receiver operating characteristic curves: a nonparametric approach. "
    "Biometrics 44, 837–845.",
}
_CORRECTIONS = {
    "spline": "a penalised natural cubic spline",
    "linear": "a straight line",
    "quadratic": "a quadratic",
    "cole": "a straight line, and dividing by its slope",
}
_OVER_REGIONS = {
    "bonferroni": "Bonferroni correction",
    "fdr": "Benjamini-Hochberg correction",
    "permutation": "the permutations' max-statistic correction",
}


def methods_section(facts: dict[str, Any], scores: Scores, study: Study | None) -> Section:
    """`facts` is the model's `info`."""
    fitted = scores.fitted
    parts = [_model(facts, scores), _gaps(facts, scores), _scoring(facts, scores)]
    parts += [_statistics(study), _further_tests(study)] if study else []
    paragraphs = list(filter(None, map(" ".join, parts)))
    text = " ".join(paragraphs)
    regressors = [
        fitted.regressor,
        *([fitted.atrophy.networks[0].regressor] if fitted.atrophy else []),
    ]
    cited = [reference for each in regressors for reference in describe_method(each).references]
    if citation := atlas_citation(fitted.atlas):
        cited.append(citation.reference)
    cited += [reference for key, reference in _REFERENCES.items() if f"({key})" in text]
    cited += filter(None, [facts["training"].get("credit")])
    blocks: list[Block] = [*paragraphs, *([Items(list(dict.fromkeys(cited)))] if cited else [])]
    return Section("Methods", blocks)


def _model(facts: dict[str, Any], scores: Scores) -> Iterator[str]:
    training, regressor = facts["training"], scores.fitted.regressor
    citation = atlas_citation(scores.fitted.atlas)
    atlas = f" ({citation.key})" if citation else ""
    settings = dict(facts["regressor_settings"])
    # What the data decided, in place of None.
    for name in [name for name, value in settings.items() if value is None]:
        if isinstance(chosen := getattr(regressor, f"{name}_", None), int | float):
            settings[name] = round(chosen, 3)
    call = f"{facts['regressor']}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"
    call = f"{describe_method(regressor).sentence}: {call}"
    yield (
        f"Brain age was estimated with neurovnn {__version__} from "
        f"{'simulated ' * scores.cohort.simulated}cortical thickness in the {facts['n_regions']} "
        f"regions of the {facts['atlas']} atlas{atlas}. The regressor was {call}. It was trained "
        f"on {training['n_scans']} {'simulated ' * training['simulated']}scans of "
        f"{training['n_people']} controls aged {training['age_range'][0]} to "
        f"{training['age_range'][1]}, on {listed(training['atlases'])}. In "
        f"{facts['settings']['n_folds']}-fold cross-validation with each person's scans in one "
        f"fold, its uncorrected mean absolute error was {training['mae']:.2f} years "
        f"(r = {training['r']:.2f}), against {training['median_age_mae']:.2f} for the median age."
    )
    if (error := training.get("site_median_mae")) is not None:
        yield f"Guessing each site's median age gave {error:.2f} years."
    if (error := training.get("unseen_site_mae")) is not None:
        yield f"With whole sites left out of training, the model's error was {error:.2f} years."
    if moved := facts["transfer"]:
        for step in filter(None, [moved.get("after"), moved]):
            yield f"It was transferred from {step['source']} by the {step['method']} method."
    yield from filter(None, [training.get("caveat")])


def _gaps(facts: dict[str, Any], scores: Scores) -> Iterator[str]:
    fitted = scores.fitted
    yield (
        "The gap was corrected for age by subtracting the prediction expected at that age, from "
        "the training controls' out-of-fold predictions fitted with "
        f"{_CORRECTIONS[facts['settings']['correction']]}. Their errors also gave 90 % conformal "
        "intervals, whose width follows predicted age."
    )
    if fitted.atrophy is not None:
        yield (
            "An atrophy network, trained on the same controls, gave each region an age of its own. "
            f"It was {describe_method(fitted.atrophy.networks[0].regressor).sentence}. Those ages, "
            "corrected for age in the same way, form the atrophy map, and their mean is the "
            "atrophy gap."
        )
    if fitted.norms is not None:
        yield (
            "Norms for each region's thickness had a mean and an SD that are smooth in age, with "
            "terms for sex and site where known. Centiles of the gaps came from such norms by age, "
            "fitted to the training controls' out-of-fold gaps."
        )


def _scoring(facts: dict[str, Any], scores: Scores) -> Iterator[str]:
    if scores.calibrated.any():
        sites = scores.places.named.items()
        used = {name: scores.fitted.calibration[name] for name, rows in sites if rows.any()}
        places = [f"{site.n_people} at {name or 'one site'}" for name, site in used.items()]
        yield (
            "The model was calibrated by removing regional offsets and centring the gap, on local "
            f"controls: {listed(places)}."
        )
        if any(site.gap_trend is not None for site in used.values()):
            yield (
                "They also gave each site's slope with age and its spread, shrunk toward the "
                "model's where they were few or close in age."
            )
    if not scores.calibrated.all():
        which = counted(int((~scores.calibrated).sum()), "scan")
        yield f"No site calibration was applied{f' to {which}' * bool(scores.calibrated.any())}."
    if count := int(scores.cohort.thickness.isna().any(axis=1).sum()):
        yield (
            f"In {counted(count, 'scan')}, missing regions were filled in with their expected "
            "values given the others."
        )
    if (scores.folds != NO_FOLD).any():
        yield (
            "Anyone in the training set was scored by the fold's network that had not seen them."
            if scores.fitted.is_mean_of_folds
            else "Each person was scored by one fold's network, and anyone in the training set by "
            "the one that had not seen them."
        )


def _statistics(study: Study) -> Iterator[str]:
    result, plan = study.result.leading, study.plan
    if len(leading(result, "reliability")):
        yield (
            "Repeated scans were modelled with a random intercept per person (REML), which gave "
            "the ICC and each person's weight."
        )
    elif len(result.summary) and (result.summary["n_scans"] > result.summary["n_people"]).any():
        yield "Each person's scans were averaged."
    if study.compared:
        others = [each.words for each in study.markers if not each.gap]
        yield (
            f"Groups were compared with {result.controls} in a linear model with a row per "
            f"person{adjusted_for(result)}, for each gap and for {listed(others)}. Cohen's d is "
            "the difference over its residual SD. The AUC is that of the adjusted values, with "
            f"DeLong's variance ({_DELONG}), widened for the adjustment, in a Wilson interval."
        )
        if plan.match:
            within = f", at most {plan.caliper:g} years apart" if plan.caliper is not None else ""
            yield f"Each group was matched one to one with controls on sex, site and age{within}."
        if narrowed := on_common_ages(result):
            yield f"The comparison of {listed(narrowed)} kept to the ages shared with the controls."
    if len(leading(result, "change")):
        yield "Yearly change was estimated within people and sites."
    if len(result.score_associations):
        pooled = np.any(result.score_associations["scope"] != "within group")
        yield (
            f"Each marker was regressed on each score{adjusted_for(result)}, within groups"
            f"{', and pooled with and without a term for group' * bool(pooled)}."
        )
    if study.compared or len(leading(result, "change")) or len(result.score_associations):
        yield (
            "Tests were two-sided, with the larger of the classical and HC3 standard errors, "
            "Satterthwaite's degrees of freedom, and Holm's correction for each marker within each "
            "table."
        )


def _further_tests(study: Study) -> Iterator[str]:
    result, plan = study.result.leading, study.plan
    if len(study.compared) > 1:
        yield "Every pair of groups was compared in the same way."
    if len(result.trend):
        yield f"The trend was the slope on a stage's rank in {result.trend['stages'].iloc[0]}."
    if len(result.interactions):
        terms = listed([f"group × {term}" for term in result.interactions["term"].unique()])
        yield f"The terms for {terms} were each tested in a model of one group and the controls."
    maps = {}
    for marker, own in reversed(tabled_maps().items()):
        quantity = own.kind if own.shows_thinning else f"residual ({_EXPLAINED})"
        maps[f"each region's {quantity}"] = leading(result, f"{MARKERS[marker].prefix}regions")
    if tested := {name: len(table) for name, table in maps.items() if len(table)}:
        yield (
            f"The groups' model was also fitted to {listed(list(tested))}, with "
            f"{_OVER_REGIONS[plan.p_correction]} at 0.05 over each map's {max(tested.values())} "
            "tests."
        )
    if plan.n_permutations and study.compared:
        yield (
            f"Permutation tests ({_PERMUTED}) exchanged people's residuals {plan.n_permutations} "
            "times, within site and scoring network, and took the largest |t| over regions."
        )
    if len(result.spins):
        names = listed(list(result.spins["against"].unique()))
        yield (
            f"Regional effect sizes were correlated with {names}, and tested against random "
            f"rotations on the sphere ({_SPIN})."
        )
