"""Whether controls can give a model, and their scans as one array."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.cohort import Cohort, nodes
from neurovnn.covariance import Gaussian
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError
from neurovnn.normative import Norms
from neurovnn.transfer import Bridge, resampling_bridge

FEWEST_PEOPLE, ENOUGH_PEOPLE = 20, 50
_FEWEST_MEASURED, _PLACEHOLDER_MM = 10, 2.5
_SMALLEST_AGE_SPAN = 1.0


class Sample(NamedTuple):
    """All scans, as filled in from the training `rows`, and the norms of those rows."""

    scans: np.ndarray
    rows: np.ndarray
    norms: Norms


def check_trainable(cohorts: Sequence[Cohort], n_folds: int) -> None:
    """Refuse controls that cannot give a model, before any training."""
    people = pd.concat([cohort.participants[["participant_id", "age"]] for cohort in cohorts])
    n_people, fewest = people["participant_id"].nunique(), max(FEWEST_PEOPLE, n_folds)
    if n_people < fewest:
        raise InputError(
            f"Too few controls with an age for a fit: {n_people} people, and it needs at least "
            f"{fewest}. With so few, calibrate the reference model on them instead."
        )
    if np.ptp(people["age"]) < _SMALLEST_AGE_SPAN:
        raise InputError(
            f"The controls' ages are constant, or nearly: {people['age'].min():g} to "
            f"{people['age'].max():g} years. Check the age column and its units."
        )
    for cohort in cohorts:
        regions, rare = cohort.thickness.columns, _too_rare(cohort.thickness.to_numpy())
        if unnamed := [name for name in regions[rare] if name not in " ".join(cohort.notices)]:
            warn(f"Next to no control has a thickness for {some(unnamed)}; left out.", DataWarning)
        if len(flat := regions[~rare & (cohort.thickness.nunique() == 1)]):
            warn(
                f"Every control has the same thickness in {some(flat)}, which looks like a "
                "placeholder. The model learns nothing there, and leaves it out.",
                DataWarning,
            )
    ages = pd.concat([_mean_ages(cohort.participants) for cohort in cohorts], axis=1)
    if len(shared := ages.index[ages.max(axis=1) - ages.min(axis=1) > 1]):
        warn(
            f"In several cohorts at different ages, and each taken for one person: {some(shared)}. "
            "If they are different people, give them different ids.",
            DataWarning,
        )
    if n_people < ENOUGH_PEOPLE:
        warn(
            f"Only {n_people} controls to train on: the model and its intervals will be unsteady.",
            FewControlsWarning,
        )


def _too_rare(scans: np.ndarray) -> np.ndarray:
    return (~np.isnan(scans)).sum(axis=0) < min(_FEWEST_MEASURED, len(scans) / 2)


def _mean_ages(people: pd.DataFrame) -> pd.Series:
    return people["age"].groupby(people["participant_id"].to_numpy()).mean()


def on_first_atlas(
    cohorts: Sequence[Cohort], training: np.ndarray, volumes: bool
) -> tuple[np.ndarray, Gaussian, list[Bridge]]:
    """All scans on the first cohort's atlas, filled in from the `training` rows alone."""
    home, bridges = cohorts[0].atlas, []
    atlases = list(dict.fromkeys(cohort.atlas for cohort in cohorts))
    kinds = np.repeat([atlases.index(c.atlas) for c in cohorts], [len(c) for c in cohorts])
    at_home = np.vstack([nodes(c, volumes) for c in cohorts if c.atlas == home])
    scans, rare = np.empty((len(kinds), at_home.shape[1])), _too_rare(at_home)
    scans[kinds == 0] = at_home
    for kind, atlas in enumerate(atlases[1:], start=1):
        values = np.vstack([nodes(c, volumes) for c in cohorts if c.atlas == atlas])
        known = values[training[kinds == kind]]
        if len(known) < 4:
            raise InputError(f"Too few controls on {atlas.name} to train on: {len(values)} scans.")
        bridges.append(resampling_bridge(home, atlas, known))
        scans[kinds == kind] = bridges[-1].read(values)
    scans[:, rare] = _PLACEHOLDER_MM  # Nothing is learned from a constant.
    gaussian = Gaussian.fit(scans[training])
    return gaussian.fill(scans), gaussian, bridges


def measured_values(cohorts: Sequence[Cohort], volumes: bool) -> np.ndarray:
    """Which values of `on_first_atlas` are neither filled in nor averaged from another atlas."""
    home, parts = cohorts[0].atlas, []
    for each in cohorts:
        cortex, structures = np.split(~np.isnan(nodes(each, volumes)), [len(each.atlas)], axis=1)
        cortex = cortex if each.atlas == home else np.zeros((len(each), len(home)), bool)
        parts.append(np.hstack([cortex, structures]))
    return np.vstack(parts)
