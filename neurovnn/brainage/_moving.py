"""Moving a model to another atlas, in each of the ways that `transfer` offers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from neurovnn._messages import check_choice, some, warn
from neurovnn.atlas import Atlas
from neurovnn.brainage._atrophy import planted
from neurovnn.brainage._deviations import carry_norms
from neurovnn.brainage._folds import NO_FOLD
from neurovnn.brainage._hazards import warn_of_age_range
from neurovnn.brainage._parts import Fitted, Network, Scaling
from neurovnn.brainage._regressors import predict_ages
from neurovnn.brainage._route import Move, Route
from neurovnn.cohort import Cohort, Label, check_cohort, check_same_scans, select_controls
from neurovnn.covariance import Gaussian, concealing, held_out_distance
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError, TransferWarning
from neurovnn.models import mean_of
from neurovnn.normative import AgeTrend, Covariates
from neurovnn.transfer import (
    Bridge,
    Observation,
    carry_keeping_mean,
    node_shares,
    refine_with_pairs,
    region_places,
)

METHODS = ("auto", "geometry", "reference", "paired", "published")
_FEWEST_PEOPLE, _ENOUGH_PEOPLE = 5, 30


def move(
    fitted: Fitted,
    target: Atlas | Cohort,
    paired: Cohort | None,
    method: str,
    controls: Label | None,
) -> Fitted:
    method = _settle_method(method, isinstance(target, Cohort), paired is not None)
    atlas = target.atlas if isinstance(target, Cohort) else target
    if fitted.route.home.labels is None and atlas != fitted.route.home:
        raise InputError(
            f"The model was trained on {fitted.route.home.name} by region names alone, so it "
            f"cannot move to {atlas.name}. Fit it again with the atlas's borders: --atlas "
            "LH.annot,RH.annot (atlas=(lh_annot, rh_annot) in Python)."
        )
    if method == "geometry":
        moved = _by_geometry(fitted, atlas)
    else:
        assert isinstance(target, Cohort)
        check_cohort("The reference cohort", target)
        reference = select_controls(target, controls, "the transfer", need_age=False)
        if paired is not None:
            reference, paired = _pair_up(fitted, reference, paired)
        n_people = _count_people(reference)
        with concealing(n_people, region_places(fitted.route.home, atlas)):
            if method == "published":
                moved = _as_published(fitted, reference)
            else:
                bridge = (
                    _bridge_from_reference(fitted, reference)
                    if paired is None
                    else _bridge_from_pairs(fitted, reference, paired)
                )
                usual = bridge.scans.median_distance(fitted.nodes(reference))
                moved = _rerouted(fitted, bridge=bridge._replace(usual_distance=usual))
        is_shifted = method == "published" and _differ_in_age(fitted, reference, n_people)
        record = Move(method, fitted.route.home.name, n_people, is_shifted or None)
        home_move = record if method == "published" else fitted.route.home_move
        moved = _rerouted(moved, last_move=record, home_move=home_move)
    if fitted.calibration and not moved.calibration:
        warn(
            f"Site calibration does not carry over to {atlas.name}, and was dropped. Calibrate "
            "the model again on that atlas.",
            TransferWarning,
        )
    return moved


def _differ_in_age(fitted: Fitted, reference: Cohort, n_people: int) -> bool:
    """By a quarter of the training ages' SD more than chance would make them."""
    ages, counts = fitted.provenance.age_histogram.middles, fitted.provenance.age_histogram.counts
    mean = np.average(ages, weights=counts)
    spread = np.sqrt(np.average((ages - mean) ** 2, weights=counts))
    allowed = spread * (0.25 + 2 / np.sqrt(n_people)) + 1  # The histogram's bins are coarse.
    return bool(abs(reference.participants["age"].mean() - mean) > allowed)


def on_atlas(fitted: Fitted, atlas: Atlas) -> Fitted:
    """The model as it reads scans on `atlas`, with a warning if that takes a transfer."""
    if atlas == fitted.atlas:
        return fitted
    moved = move(fitted, atlas, None, "geometry", None)
    if not fitted.route.reads_natively(atlas):
        warn(
            f"The scans are on {atlas.name} and the model is on {fitted.atlas.name}, so it was "
            "transferred from geometry alone. To choose how, use transfer.",
            TransferWarning,
        )
    return moved


def _rerouted(fitted: Fitted, **changes: Any) -> Fitted:
    return replace(fitted, route=replace(fitted.route, **changes), calibration={})


def _by_geometry(fitted: Fitted, atlas: Atlas) -> Fitted:
    route = fitted.route
    if atlas == route.atlas:
        return fitted
    if route.reads_natively(atlas):
        bridge = next((each for each in route.trained_bridges if each.atlas == atlas), None)
        return _rerouted(fitted, bridge=bridge, last_move=route.home_move)
    bridge = Observation.from_geometry(route.home, fitted.scaling.scans, atlas).invert()
    return _rerouted(fitted, bridge=bridge, last_move=Move("geometry", route.home.name))


def _settle_method(method: str, has_cohort: bool, has_pairs: bool) -> str:
    check_choice("method", method, METHODS)
    if method == "auto":
        method = "paired" if has_pairs else "reference" if has_cohort else "geometry"
    if method != "geometry" and not has_cohort:
        raise InputError(f"The {method} transfer needs scans on the target atlas, not its name.")
    if method == "paired" and not has_pairs:
        raise InputError("The paired transfer needs the same scans on the model's atlas as well.")
    if method != "paired" and has_pairs:
        raise InputError(f"The {method} transfer makes no use of paired scans; leave them out.")
    return method


def _count_people(reference: Cohort) -> int:
    count = int(reference.participants["participant_id"].nunique())
    if count < _FEWEST_PEOPLE:
        raise InputError(
            f"A transfer needs at least {_FEWEST_PEOPLE} reference controls; got {count}. "
            "Give the atlas alone, to transfer from geometry."
        )
    if count < _ENOUGH_PEOPLE:
        warn(
            f"Only {count} reference controls: their chance differences will shift every "
            f"prediction. Use {_ENOUGH_PEOPLE} or more, or transfer from geometry.",
            FewControlsWarning,
        )
    return count


def _pair_up(fitted: Fitted, reference: Cohort, paired: Cohort) -> tuple[Cohort, Cohort]:
    check_cohort("paired", paired)
    if paired.atlas != fitted.atlas:
        raise InputError(
            f"The paired scans are on {paired.atlas.name}; they must be on the model's atlas, "
            f"{fitted.atlas.name}."
        )
    scans, others = reference.thickness.index, paired.thickness.index
    found = scans.isin(others)
    if not found.any():
        raise InputError(
            f"The reference and the paired scans have no name in common: {some(scans, 3)} "
            f"against {some(others, 3)}."
        )
    if not found.all():
        warn(f"Left out of the transfer, with no pair: {some(scans[~found])}.", DataWarning)
    scans = scans[found]
    matched = paired.with_parts(paired.thickness.loc[scans], paired.participants.loc[scans])
    reference = reference.subset(found)
    check_same_scans(reference, matched)
    return reference, matched


def _bridge_from_reference(fitted: Fitted, reference: Cohort) -> Bridge:
    geometry = Observation.from_geometry(fitted.route.home, fitted.scaling.scans, reference.atlas)
    people, scans = reference.participants, fitted.nodes(reference)
    aged = people["age"].notna().to_numpy()
    if aged.sum() < max(_FEWEST_PEOPLE, len(aged) / 2):
        age = _apparent_age(_rerouted(fitted, bridge=geometry.invert()), scans)
        warn(
            f"Most reference controls have no age. They look about {age:.0f} years old, and are "
            "taken to be; any scanner effect that mimics age remains. Give their ages.",
            DataWarning,
        )
        expected = fitted.scaling.trend.at(np.full(len(scans), age))
        return geometry.with_reference(scans, expected, fitted.scaling.scans.covariance).invert()
    if not aged.all():
        warn(f"Left out of the transfer, with no age: {some(people.index[~aged])}.", DataWarning)
    warn_of_age_range(fitted, people)
    expected = fitted.scaling.trend.at(people["age"].to_numpy()[aged])
    return geometry.with_reference(scans[aged], expected, _spread_at_one_age(fitted)).invert()


def _apparent_age(fitted: Fitted, scans: np.ndarray) -> float:
    """The age at which controls get the mean prediction that these scans get."""
    mean = predict_ages(fitted.scorer(NO_FOLD).regressor, fitted.to_home(scans)).mean()
    youngest, oldest = fitted.provenance.age_range
    ages = np.linspace(youngest, oldest, 500)
    return float(ages[np.abs(fitted.correction.expected(ages) - mean).argmin()])


def _spread_at_one_age(fitted: Fitted) -> np.ndarray:
    histogram = fitted.provenance.age_histogram
    from_age = np.cov(fitted.scaling.trend.at(histogram.middles).T, fweights=histogram.counts)
    return fitted.scaling.scans.covariance - from_age


def _bridge_from_pairs(fitted: Fitted, reference: Cohort, paired: Cohort) -> Bridge:
    geometry = Observation.from_geometry(fitted.route.home, fitted.scaling.scans, reference.atlas)
    scans, on_home = fitted.nodes(reference), fitted.to_home(fitted.nodes(paired))
    start = geometry.with_reference(scans, on_home, np.zeros_like(fitted.scaling.scans.covariance))
    return refine_with_pairs(start.invert(), scans, on_home)


def _as_published(fitted: Fitted, reference: Cohort) -> Fitted:
    regressor = fitted.regressor
    if not hasattr(regressor, "with_regions"):
        raise InputError(
            f"{type(regressor).__name__} has no graph filters to keep, so the published transfer "
            "does not apply. Every other method does."
        )
    gaussian = Gaussian.fit(fitted.nodes(reference))
    scans = gaussian.fill(fitted.nodes(reference))
    shares = node_shares(fitted.route.home, reference.atlas, scans.shape[1])
    networks = _on_regions(fitted.networks, scans, shares, carry_keeping_mean)
    # The networks now take the reference's mean for the training mean; the trend must agree.
    old = fitted.scaling
    scores = (old.trend.thickness - old.scans.mean) / np.sqrt(old.scans.variances)
    thickness = gaussian.mean + scores @ shares.T * np.sqrt(gaussian.variances)
    usual = held_out_distance(scans)
    outlying = usual * old.outlier_distance / old.usual_distance
    scaling = Scaling(gaussian, AgeTrend(old.trend.ages, thickness), usual, outlying)
    atrophy, norms = fitted.atrophy, fitted.norms
    if norms is not None:
        carried = (carry_norms(fitted, each, gaussian, shares) for each in norms.thickness)
        norms = replace(norms, thickness=tuple(carried))
    if atrophy is not None:
        if atrophy.reads_departures and norms:
            at_one_age = norms.thickness[0].expected(Covariates.of([np.median(old.trend.ages)]))[1]
            scans = planted((scans - gaussian.mean) * at_one_age / np.sqrt(gaussian.variances))[0]
        local = _on_regions(atrophy.networks, scans, shares, lambda rows, shares: rows @ shares.T)
        atrophy = replace(atrophy, networks=local)
    parts: dict[str, Any] = {"scaling": scaling, "atrophy": atrophy, "norms": norms}
    if scanners := fitted.scanners:
        farthest = outlying * scanners.outlier_distance / old.outlier_distance
        ratios = shares @ scanners.regional_ratios
        parts["scanners"] = replace(scanners, regional_ratios=ratios, outlier_distance=farthest)
    return replace(fitted, route=Route(reference.atlas), networks=networks, **parts)


def _on_regions(
    networks: Sequence[Network],
    scans: np.ndarray,
    shares: np.ndarray,
    carry: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> tuple[Network, ...]:
    is_mean = hasattr(networks[0].regressor, "parts_")
    regressors = [each.regressor.with_regions(scans, lambda: shares) for each in networks[is_mean:]]
    return tuple(
        Network(
            own, carry(old.pattern, shares), None if old.sites is None else carry(old.sites, shares)
        )
        for own, old in zip(
            [mean_of(regressors), *regressors] if is_mean else regressors, networks, strict=True
        )
    )
