"""Pictures and tables of a transfer study."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from neurovnn.cohort import Cohort
from neurovnn.evaluation import BASELINE, TransferStudy, agreement_text
from neurovnn.plotting import describe_study, plot_transfer, plot_transfer_maps
from neurovnn.report._blocks import Blocks, Chart, Section, Table, file_only
from neurovnn.report._html import write_page
from neurovnn.report._record import Command, cohort_checksums, record_section
from neurovnn.report._warnings import warnings_section

_PAIR = {"source": "From", "target": "To"}
_PEOPLE = {
    "r": "Predicted age, r",
    "concordance": "Predicted age, concordance",
    "gap_concordance": "Corrected gap, concordance",
    "atrophy_concordance": "Atrophy gap, concordance",
}
_MAPS = {
    "atrophy_map_r": "A scan's atrophy map, r by vertex",
    "atrophy_map_coarse_r": "A scan's atrophy map, r in the coarser atlas's regions",
    "gap_map_r": "A scan's regional gaps, r by vertex",
    "map_r": "The model's age map, r by vertex",
}
_LIMITS = {
    "atrophy_map_best_r": "Best possible r by vertex for the atrophy map",
    "thickness_map_r": "A scan's thickness z-scores, r by vertex",
}


def write_transfer_page(
    path: Path,
    study: TransferStudy,
    cohorts: Sequence[Cohort],
    warned: Sequence[str],
    settings: Mapping[str, object],
    command: Command,
    overwrite: bool,
) -> None:
    """`warned` is what the study warned of, and `settings` those that it does not hold itself."""
    checksums = {k: v for cohort in cohorts for k, v in cohort_checksums(cohort).items()}
    excluded = pd.concat(each.excluded.assign(atlas=each.atlas.name) for each in cohorts)
    caption = "Left out when read, and why." if len(excluded) else "Every scan could be read."
    sections = [
        transfer_section(study),
        warnings_section([*(text for each in cohorts for text in each.notices), *warned]),
        Section("Who was left out", [Table("excluded", caption, excluded)]),
        record_section(command, study.settings | dict(settings), checksums),
    ]
    mark = "Simulated data" if study.settings["simulated"] else None
    write_page(path, "Transfer study", sections, mark, overwrite)


def transfer_section(study: TransferStudy) -> Section:
    return Section("Across atlases", list(_blocks(study)))


def _blocks(study: TransferStudy) -> Blocks:
    facts, scores = study.settings, study.scores
    moved = scores[(scores["source"] != scores["target"]) & (scores["model"] != BASELINE)]
    yield (
        f"The model was moved between atlases with no retraining ({describe_study(study)}), and "
        f"tested on {facts['n_test_people']} controls who took no part in training or transfer. "
        "Agreement is with its results on the atlas that it was trained on. From the weakest:"
    )
    yield _ranges(moved)
    by_site = f", and each site's {mae:.2f}" if (mae := facts.get("site_median_mae")) else ""
    caption = (
        "Agreement and error after each transfer. The baseline is ridge regression on scans "
        "averaged into the first atlas. Guessing the median age gives an MAE of "
        f"{facts['median_age_mae']:.2f} years{by_site}."
    )
    people = _shown(scores, {"model": "Model"} | _PAIR, _PEOPLE)
    yield Table("transfer", caption, scores, people.assign(**{"MAE (years)": scores["mae"]}))
    caption = (
        "Agreement of the maps. By vertex, a coarse map is also charged for the detail that it "
        "cannot hold. Thickness needs no model, and shows how far the atlases agree."
    )
    yield Table(None, caption, _shown(moved, _PAIR, _MAPS | _LIMITS))
    yield Chart("transfer_ages", "Predicted age before and after.", plot_transfer(study))
    for number, source in enumerate(study.maps["source"].unique(), start=1):
        caption = f"The {source} model's regional contributions against age, on each atlas."
        yield Chart(f"transfer_maps_{number}", caption, plot_transfer_maps(study, source))
    yield file_only("transfer_predictions", "Each scan's predictions.", study.predictions)
    if len(study.maps):
        yield file_only("transfer_maps", "The maps' values.", study.maps)


def _words(value: float) -> str:
    return "–" if pd.isna(value) else agreement_text(value).replace("-", "−")


def _shown(scores: pd.DataFrame, names: dict[str, str], metrics: dict[str, str]) -> pd.DataFrame:
    """An atlas agrees with itself by construction, so that is left blank."""
    values = scores[list(metrics)].dropna(axis=1, how="all")
    values = values.where(scores["source"] != scores["target"], axis=0)
    return scores[list(names)].join(values.map(_words)).rename(columns=names | metrics)


def _ranges(moved: pd.DataFrame) -> list[str]:
    headings, texts = _PEOPLE | _MAPS, []
    for metric, least in moved[list(headings)].min().dropna().sort_values().items():
        span = " to ".join(dict.fromkeys(map(_words, (least, moved[metric].max()))))
        texts.append(f"{headings[str(metric)]}: {span}")
    return texts
