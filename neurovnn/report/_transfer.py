"""Pictures and tables of a transfer study."""

from neurovnn.evaluation import TransferStudy
from neurovnn.plotting import describe_study, plot_transfer, plot_transfer_maps
from neurovnn.report._blocks import Block, Chart, Section, Table

_HEADINGS = {
    "model": "Model",
    "source": "From",
    "target": "To",
    "r": "r",
    "concordance": "Concordance",
    "mae": "MAE (years)",
    "gap_concordance": "Gap concordance",
    "map_r": "Map r",
}


def transfer_section(study: TransferStudy) -> Section:
    facts = study.settings
    shown = study.scores[list(_HEADINGS)].rename(columns=_HEADINGS)
    blocks: list[Block] = [
        f"The model was moved between atlases with no retraining ({describe_study(study)}), and "
        f"tested on {facts['n_test_people']} controls who took no part in training or transfer. "
        "Agreement is with its results on the atlas that it was trained on. The baseline is ridge "
        "regression on scans averaged into that atlas; guessing the median age gives an MAE of "
        f"{facts['median_age_mae']:.2f} years.",
        Table("transfer", "Agreement and error after each transfer.", study.scores, shown),
        Chart("transfer_ages", "Predicted age before and after.", plot_transfer(study)),
    ]
    for number, source in enumerate(study.maps["source"].unique(), start=1):
        caption = f"The {source} model's regional contributions against age, on each atlas."
        blocks.append(Chart(f"transfer_maps_{number}", caption, plot_transfer_maps(study, source)))
    rows = study.predictions
    blocks.append(Table("transfer_predictions", "Each scan's predictions.", rows, rows[:0]))
    if len(study.maps):
        blocks.append(Table("transfer_maps", "The maps' values.", study.maps, study.maps[:0]))
    return Section("Across atlases", blocks)
