"""The sections of one person's page. They name nobody else."""

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.atlas import region_systems
from neurovnn.brainage import (
    CALIBRATION_REMEDY,
    NO_FOLD,
    BrainAgeModel,
    FoldsLike,
    Scores,
    score_held_out,
    why_not_calibrated,
)
from neurovnn.cohort import Cohort, person_of
from neurovnn.exceptions import InputError, NotCalibratedWarning
from neurovnn.plotting import person_chart
from neurovnn.report._blocks import (
    Block,
    Chart,
    Items,
    Section,
    Table,
    by_scan,
    headed,
    interval,
    number,
)
from neurovnn.report._regions_page import MEANING, no_regions, surface_blocks
from neurovnn.stats import labels_of, system_means

_MOST_REGIONS = 10


def score_person(
    model: BrainAgeModel, cohort: Cohort, participant: str, folds: FoldsLike | None
) -> Scores:
    ids, left_out = cohort.participants["participant_id"], cohort.excluded_participants
    known = {*ids, *left_out["participant_id"]}
    spellings = (participant, person_of(participant), f"sub-{participant}")
    if (name := next((each for each in spellings if each in known), None)) is None:
        raise InputError(
            f"No participant has the id {participant!r}. The ids are {some(ids.unique())}."
        )
    excluded = cohort.excluded[(left_out["participant_id"] == name).to_numpy()]
    if not (ids == name).any():
        raise InputError(f"No scan of {name} can be scored: {some(excluded['reason'].unique())}")
    person = cohort.subset(ids == name)
    person.excluded = excluded
    scores = score_held_out(model, person, folds)
    if why_not_calibrated(scores) is None:
        # One scan says little about its scanner; the others from that site say more.
        sites = labels_of(cohort.participants, "site")
        local = cohort.subset(np.isin(sites, sites[(ids == name).to_numpy()]))
        if reason := why_not_calibrated(Scores(scores.fitted, local)):
            warn(f"{reason} {CALIBRATION_REMEDY}", NotCalibratedWarning)
    return scores


def person_sections(scores: Scores) -> list[Section]:
    scans = scores.table().assign(fold=scores.folds).sort_values("age", kind="stable")
    training = scores.fitted.provenance
    texts = [_sentence(scan, row) for scan, row in scans.iterrows()]
    texts += [
        f"{row.scan} was left out: {row.reason}" for row in scores.cohort.excluded.itertuples()
    ]
    texts.append(
        f"For scale: in the training controls the corrected gap has an SD of "
        f"{training.corrected_gap_sd:.1f} years, and predictions are off by "
        f"{training.mae:.1f} years on average (guessing the median age: "
        f"{training.median_age_mae:.1f}). Healthy people mostly lie within two SDs of zero."
    )
    if (scores.folds != NO_FOLD).any():
        texts.append(
            "This id is in the training set, so the values come from the fold network that did not "
            "see it, and differ from those of neurovnn predict."
        )
    table = by_scan(scans)
    shown = headed(
        table,
        scan="Scan",
        age="Age",
        predicted_age="Predicted age",
        lower="90 % interval",
        gap="Gap",
        corrected_gap="Corrected gap",
        n_imputed="Regions filled in",
        calibrated="Calibrated",
    )
    ages: list[Block] = [
        Chart("predicted_age", "Predicted age and its interval.", person_chart(scans)),
        Table("scans", "In years.", table, shown),
    ]
    return [
        Section("Summary", [Items(texts)]),
        Section("Predicted age", ages),
        Section("Regions", _regions(scores, scans.index[scans["age"].notna()])),
    ]


def _sentence(scan: object, row: pd.Series) -> str:
    text = (
        f"{scan}: predicted age {number(row['predicted_age'], 1)} years (90 % interval for age "
        f"{interval(row['lower'], row['upper'], 1)})."
    )
    if np.isnan(row["age"]):
        return f"{text} No age was given, so there is no gap."
    gap = number(row["corrected_gap"], 1, sign=True)
    return f"{text} At age {number(row['age'], 1)}, the corrected gap is {gap} years."


def _regions(scores: Scores, aged: pd.Index) -> list[Block]:
    if not scores.fitted.has_regions:
        return [no_regions(scores)]
    if aged.empty:
        return ["Regional gaps need an age."]
    gaps, atlas = scores.regional_gaps().loc[aged], scores.fitted.atlas
    systems = region_systems(atlas)
    by_system = by_scan(system_means(gaps, systems))
    table = gaps.iloc[-1].nlargest(_MOST_REGIONS)
    largest = pd.DataFrame(
        {
            "Region": table.index,
            str(systems.name).title(): systems[table.index].to_numpy(),
            "Regional gap (years)": table.to_numpy(),
        }
    )
    maps = {str(scan): row for scan, row in gaps.iterrows()}
    return [
        f"{MEANING} One person's map is noisy, and no region of it has been tested.",
        *surface_blocks(maps, atlas, "Regional gaps."),
        Table("system_means", f"Mean regional gap by {systems.name}, in years.", by_system),
        Table("regional_gaps", f"The largest regional gaps of {aged[-1]}.", by_scan(gaps), largest),
    ]
