"""Moving a model's state to another atlas, in each of the ways that `transfer` offers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import check_choice, some, warn
from neurovnn.atlas import Atlas
from neurovnn.brainage._fitting import predict_ages
from neurovnn.brainage._folds import NO_FOLD
from neurovnn.brainage._hazards import warn_of_age_range
from neurovnn.brainage._state import Network, State
from neurovnn.cohort import Cohort, Label, check_cohort, check_same_scans, select_controls
from neurovnn.covariance import Gaussian, held_out_distance
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError, TransferWarning
from neurovnn.normative import AgeTrend
from neurovnn.transfer import (
    Bridge,
    Observation,
    area_shares,
    carry_keeping_mean,
    refine_with_pairs,
)

METHODS = ("auto", "geometry", "reference", "paired", "published")
_FEWEST_PEOPLE, _ENOUGH_PEOPLE = 5, 30


def move(
    state: State, target: Atlas | Cohort, paired: Cohort | None, method: str, controls: Label | None
) -> State:
    method = _settle_method(method, isinstance(target, Cohort), paired is not None)
    atlas = target.atlas if isinstance(target, Cohort) else target
    if state.home.labels is None and atlas != state.home:
        raise InputError(
            f"The model was trained on {state.home.name} by region names alone, so it cannot move "
            f"to {atlas.name}. Fit it again with the atlas's borders: --atlas LH.annot,RH.annot "
            "(atlas=(lh_annot, rh_annot) in Python)."
        )
    if method == "geometry":
        moved = by_geometry(state, atlas)
    else:
        assert isinstance(target, Cohort)
        check_cohort("The reference cohort", target)
        reference = select_controls(target, controls, "the transfer", need_age=False)
        if paired is not None:
            reference, paired = _pair_up(state, reference, paired)
        n_people = _count_people(reference)
        if method == "published":
            moved = _as_published(state, reference)
        else:
            bridge = (
                _bridge_from_reference(state, reference)
                if paired is None
                else _bridge_from_pairs(state, reference, paired)
            )
            usual = bridge.scans.median_distance(reference.thickness.to_numpy())
            moved = replace(state, bridge=bridge._replace(usual_distance=usual))
        record = {"method": method, "source": state.home.name, "n_people": n_people}
        home_transfer = record if method == "published" else state.home_transfer
        moved = replace(moved, transfer=record, home_transfer=home_transfer, sites={})
    if state.sites and not moved.sites:
        warn(
            f"Site calibration does not carry over to {atlas.name}, and was dropped. Calibrate "
            "the model again on that atlas.",
            TransferWarning,
        )
    return moved


def reads_natively(state: State, atlas: Atlas) -> bool:
    """Tell whether the networks were made for scans on this atlas."""
    return atlas == state.home or any(atlas == each.atlas for each in state.trained_bridges)


def by_geometry(state: State, atlas: Atlas) -> State:
    if atlas == state.atlas:
        return state
    if reads_natively(state, atlas):
        bridge = next((each for each in state.trained_bridges if each.atlas == atlas), None)
        return replace(state, bridge=bridge, transfer=state.home_transfer, sites={})
    bridge = Observation.from_geometry(state.home, state.scans, atlas).invert()
    record = {"method": "geometry", "source": state.home.name}
    return replace(state, bridge=bridge, transfer=record, sites={})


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


def _pair_up(state: State, reference: Cohort, paired: Cohort) -> tuple[Cohort, Cohort]:
    check_cohort("paired", paired)
    if paired.atlas != state.atlas:
        raise InputError(
            f"The paired scans are on {paired.atlas.name}; they must be on the model's atlas, "
            f"{state.atlas.name}."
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


def _bridge_from_reference(state: State, reference: Cohort) -> Bridge:
    geometry = Observation.from_geometry(state.home, state.scans, reference.atlas)
    people, scans = reference.participants, reference.thickness.to_numpy()
    aged = people["age"].notna().to_numpy()
    if aged.sum() < max(_FEWEST_PEOPLE, len(aged) / 2):
        age = _apparent_age(replace(state, bridge=geometry.invert()), scans)
        warn(
            f"Most reference controls have no age. They look about {age:.0f} years old, and are "
            "taken to be; any scanner effect that mimics age remains. Give their ages.",
            DataWarning,
        )
        expected = state.trend.at(np.full(len(scans), age))
        return geometry.with_reference(scans, expected, state.scans.covariance).invert()
    if not aged.all():
        warn(f"Left out of the transfer, with no age: {some(people.index[~aged])}.", DataWarning)
    warn_of_age_range(state, people)
    expected = state.trend.at(people["age"].to_numpy()[aged])
    return geometry.with_reference(scans[aged], expected, _spread_at_one_age(state)).invert()


def _apparent_age(state: State, scans: np.ndarray) -> float:
    """The age at which controls get the mean prediction that these scans get."""
    mean = predict_ages(state.scorer(NO_FOLD).regressor, state.to_home(scans)).mean()
    youngest, oldest = state.training["age_range"]
    ages = np.linspace(youngest, oldest, 500)
    return float(ages[np.abs(state.correction.expected(ages) - mean).argmin()])


def _spread_at_one_age(state: State) -> np.ndarray:
    histogram = state.training["age_histogram"]
    middles = pd.Series(histogram["edges"]).rolling(2).mean().to_numpy()[1:]
    from_age = np.cov(state.trend.at(middles).T, fweights=histogram["counts"])
    return state.scans.covariance - from_age


def _bridge_from_pairs(state: State, reference: Cohort, paired: Cohort) -> Bridge:
    geometry = Observation.from_geometry(state.home, state.scans, reference.atlas)
    scans, on_home = reference.thickness.to_numpy(), state.to_home(paired.thickness.to_numpy())
    start = geometry.with_reference(scans, on_home, np.zeros_like(state.scans.covariance))
    return refine_with_pairs(start.invert(), scans, on_home)


def _as_published(state: State, reference: Cohort) -> State:
    regressor = state.networks[0].regressor
    if not hasattr(regressor, "with_regions"):
        raise InputError(
            f"{type(regressor).__name__} has no graph filters to keep, so the published transfer "
            "does not apply. Every other method does."
        )
    gaussian = Gaussian.fit(reference.thickness.to_numpy())
    scans = gaussian.fill(reference.thickness.to_numpy())
    shares = area_shares(state.home, reference.atlas)
    networks = [
        Network(
            each.regressor.with_regions(scans, lambda: shares),
            carry_keeping_mean(each.pattern, shares),
        )
        for each in state.networks
    ]
    # The networks now take the reference's mean for the training mean; the trend must agree.
    scores = (state.trend.thickness - state.scans.mean) / np.sqrt(state.scans.covariance.diagonal())
    thickness = gaussian.mean + scores @ shares.T * np.sqrt(gaussian.covariance.diagonal())
    usual = held_out_distance(scans)
    return replace(
        state,
        home=reference.atlas,
        networks=networks,
        scans=gaussian,
        trend=AgeTrend(state.trend.ages, thickness),
        usual_distance=usual,
        outlier_distance=usual * state.outlier_distance / state.usual_distance,
        trained_bridges=[],
        bridge=None,
    )
