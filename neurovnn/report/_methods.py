"""The methods paragraphs and their citations."""

from collections.abc import Iterator

from neurovnn._messages import counted
from neurovnn._version import __version__
from neurovnn.atlas import STRUCTURES, atlas_citation
from neurovnn.brainage import NO_FOLD, OK, Scores, summarise
from neurovnn.models import describe_method
from neurovnn.report._blocks import Section
from neurovnn.report._study import Study
from neurovnn.report._words import listed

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


def methods_section(scores: Scores, study: Study | None) -> Section:
    fitted = scores.fitted
    parts = [_model(scores), _gaps(scores), _scoring(scores)]
    parts += [_statistics(study), _further_tests(study)] if study else []
    paragraphs = list(filter(None, map(" ".join, parts)))
    cited = list(describe_method(fitted.regressor).references)
    if fitted.atrophy:
        cited += describe_method(fitted.atrophy.networks[0].regressor).references
    if citation := atlas_citation(fitted.atlas):
        cited.append(citation.reference)
    cited += [text for key, text in _REFERENCES.items() if f"({key})" in " ".join(paragraphs)]
    cited += filter(None, [fitted.provenance.credit])
    return Section("Methods", [*paragraphs, *filter(None, [list(dict.fromkeys(cited))])])


def _model(scores: Scores) -> Iterator[str]:
    facts, regressor = summarise(scores.fitted), scores.fitted.regressor
    training, citation = scores.fitted.provenance, atlas_citation(scores.fitted.atlas)
    atlas = f" ({citation.key})" if citation else ""
    settings = dict(facts["regressor_settings"])
    # What the data decided, in place of None.
    for name in [name for name, value in settings.items() if value is None]:
        if isinstance(chosen := getattr(regressor, f"{name}_", None), int | float):
            settings[name] = round(chosen, 3)
    call = f"{facts['regressor']}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"
    call = f"{describe_method(regressor).sentence}: {call}"
    has_volumes = scores.fitted.settings.volumes
    volumes = f", and the volumes of {len(STRUCTURES)} subcortical structures and ventricles"
    which = "the package's reference" if training.bundled else "fitted by its user"
    folded = "site" if training.bundled else "person"
    sites = f" at {len(training.sites)} sites" * (len(training.sites) > 1)
    yield (
        f"Brain age was estimated with neurovnn {__version__} from "
        f"{'simulated ' * scores.cohort.simulated}cortical thickness in the {facts['n_regions']} "
        f"regions of the {facts['atlas']} atlas{atlas}{volumes * has_volumes}. The model was "
        f"{which} (id {training.id}). The regressor was {call}. It was trained on "
        f"{training.n_scans} {'simulated ' * training.simulated}scans of {training.n_people} "
        f"controls aged {training.age_range[0]} to {training.age_range[1]}{sites}, on "
        f"{listed(training.atlases)}. In {facts['settings']['n_folds']}-fold cross-validation with "
        f"each {folded}'s scans in one fold, its uncorrected mean absolute error was "
        f"{training.mae:.2f} years (r = {training.r:.2f}), against {training.median_age_mae:.2f} "
        "for the median age."
    )
    if (error := training.site_median_mae) is not None:
        yield f"Guessing each site's median age gave {error:.2f} years."
    if (error := training.unseen_site_mae) is not None and not training.bundled:
        yield f"With whole sites left out of training, the model's error was {error:.2f} years."
    if has_volumes:
        yield (
            "Each volume was divided by the intracranial volume raised to a fixed power for that "
            "structure, and its logarithm, reversed for ventricles, was a node of the graph."
        )
    if moved := facts["transfer"]:
        for step in filter(None, [moved.get("after"), moved]):
            yield f"It was transferred from {step['source']} by the {step['method']} method."
    yield from filter(None, [training.caveat])


def _gaps(scores: Scores) -> Iterator[str]:
    fitted = scores.fitted
    yield (
        "The gap was corrected for age by subtracting the prediction expected at that age, from "
        "the training controls' out-of-fold predictions fitted with "
        f"{_CORRECTIONS[fitted.settings.correction]}."
    )
    if not scores.elsewhere.all():
        yield "Their errors also gave 90 % conformal intervals, whose width follows predicted age."
    if scores.elsewhere.any():
        yield (
            "At a new or calibrated site, a 90 % interval held the ages at which the corrected gap "
            "would lie between centiles 5 and 95."
        )
    if fitted.atrophy is not None:
        yield (
            "An atrophy network, trained on the same controls, gave each region an age of its own. "
            f"It was {describe_method(fitted.atrophy.networks[0].regressor).sentence}. Those ages, "
            "corrected for age in the same way, form the atrophy map. The atrophy gap is their "
            f"mean{' over the cortex plus that over the structures' * fitted.settings.volumes}."
        )
    if fitted.norms is not None:
        yield (
            "Norms for each region's thickness had a mean and an SD that are smooth in age, with "
            "terms for sex and site where known. Centiles of the gaps came from such norms by age, "
            "fitted to the training controls' out-of-fold gaps."
        )


def _scoring(scores: Scores) -> Iterator[str]:
    fitted, places, given = scores.fitted, scores.places, scores.no_age == ""
    if used := [fitted.calibration[name] for name, rows in places.named.items() if rows.any()]:
        counts = sorted(site.n_people for site in used)
        each = f" ({counts[0]} to {counts[-1]} a site)" * (len(used) > 1)
        yield (
            f"The model was calibrated at {counted(len(used), 'site')} on {sum(counts)} local "
            f"controls{each}, by removing regional offsets and centring the gaps."
        )
        if any(site.is_shrunk for site in used):
            yield (
                "The scanner was a random effect: each site's offsets were shrunk toward zero by "
                "its number of controls and by how much scanners differ. A control that served "
                "the calibration was scored by one that left out its fifth of those controls."
            )
        if any(site.gap_trend is not None for site in used):
            yield "The controls also gave each site's slope with age and its spread, both shrunk."
    if places.adaptations:
        yield (
            "Scans that were measured otherwise than the training scans were first matched to "
            "them in each region's level and spread, as estimated from their own controls."
        )
    if any(site.blend for site in used):
        yield "Their predicted age was half the networks', plus a ridge regression on the controls."
    if count := int((places.unknown & given).sum()):
        yield f"For {counted(count, 'scan')}, the scanner was unknown and not calibrated."
        if fitted.scanners is not None:
            yield "Their intervals, centiles and z-scores include the spread between scanners."
    if count := int((scores.status != OK).sum()):
        yield f"Gaps were withheld for {counted(count, 'scan')} that the model could not judge."
    if count := int(scores.cohort.thickness.isna().any(axis=1).sum()):
        yield (
            f"In {counted(count, 'scan')}, missing regions were filled in with their expected "
            "values given the others. No region was tested in a scan that lacked it."
        )
    if (scores.folds != NO_FOLD).any():
        yield (
            "Anyone in the training set was scored by the fold's network that had not seen them."
            if scores.fitted.is_mean_of_folds
            else "Each person was scored by one fold's network, and anyone in the training set by "
            "the one that had not seen them."
        )


def _statistics(study: Study) -> Iterator[str]:
    result, plan = study.result, study.plan
    if len(result.retest):
        yield (
            "Repeated scans were modelled with a random intercept per person (REML), which gave "
            "the ICC and each person's weight."
        )
    elif len(result.summary) and (result.summary["n_scans"] > result.summary["n_people"]).any():
        yield "Each person's scans were averaged."
    if study.compared:
        others = [each.words for each in study.markers if not each.gap]
        yield (
            f"Groups were compared with the controls in a linear model with a row per "
            f"person{study.adjusted_for}, for each gap and for {listed(others)}. Cohen's d is "
            "the difference over its residual SD. The AUC is that of the adjusted values, with "
            f"DeLong's variance ({_DELONG}), widened for the adjustment, in a Wilson interval. "
            "A marker's d was set against mean thickness's by the delta method, in the same people."
        )
        if result.scans["fold"].nunique() > 1:
            yield "The linear model had a term for the fold whose network scored a person."
        if plan.match:
            within = f", at most {plan.caliper:g} years apart" if plan.caliper is not None else ""
            yield f"Each group was matched one to one with controls on sex, site and age{within}."
        if narrowed := list(result.samples["group"][result.samples["basis"] == "common ages"]):
            yield f"The comparison of {listed(narrowed)} kept to the ages shared with the controls."
    if len(result.yearly_change):
        yield "Yearly change was estimated within people and sites."
    if len(result.score_associations):
        pooled = (result.score_associations["scope"] != "within group").any()
        yield (
            f"Each marker was regressed on each score{study.adjusted_for}, within groups"
            f"{', and pooled with and without a term for group' * bool(pooled)}."
        )
    if study.compared or len(result.yearly_change) or len(result.score_associations):
        yield (
            "Tests were two-sided, with the larger of the classical and HC3 standard errors, "
            "Satterthwaite's degrees of freedom, and Holm's correction for each marker within each "
            "table."
        )
        if "family" in study.scores.cohort.participants:
            yield "Robust standard errors left out a family at a time (CR3)."


def _further_tests(study: Study) -> Iterator[str]:
    result, plan = study.result, study.plan
    if len(study.compared) > 1:
        yield "Every pair of groups was compared in the same way."
    if len(result.trend):
        yield f"The trend was the slope on a stage's rank in {result.trend['stages'].iloc[0]}."
    if len(result.interactions):
        terms = listed([f"group × {term}" for term in result.interactions["term"].unique()])
        yield f"The terms for {terms} were each tested in a model of one group and the controls."
    if study.compared:
        residuals = (
            f", and to its residual ({_EXPLAINED}) and the residuals' signed projections on the "
            "eigenvectors of the training correlation"
        ) * bool(len(result.regions))
        yield (
            f"The groups' model was also fitted to each region's value in each map{residuals}, "
            f"with {_OVER_REGIONS[plan.p_correction]} at 0.05 over a map's regions and all groups."
        )
    if plan.n_permutations and study.compared:
        yield (
            f"Permutation tests ({_PERMUTED}) exchanged people's residuals {plan.n_permutations} "
            "times, within site and fold, and took the largest |t| over regions."
        )
    if len(result.spins):
        names = listed(list(result.spins["against"].unique()))
        yield (
            f"Regional effect sizes were correlated with {names}, and tested against random "
            f"rotations on the sphere ({_SPIN})."
        )
