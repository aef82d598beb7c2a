"""Pictures and tables of a transfer study."""

import matplotlib.style
from matplotlib.figure import Figure

from neurovnn._checks import check_choice
from neurovnn.brainage._study import BASELINE, TransferStudy
from neurovnn.exceptions import InputError
from neurovnn.report._blocks import Block, Chart, Section, Table
from neurovnn.report._charts import STYLE
from neurovnn.report._surface import _NotebookFigure, plot_surface_rows

_PANEL_INCHES = 2.7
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


def plot_transfer(study: TransferStudy) -> Figure:
    """Plot predicted ages after each transfer against those before, with a row per source."""
    scores = study.scores[study.scores["model"] != BASELINE]
    pairs = scores[scores["source"] != scores["target"]]
    table = study.predictions[study.predictions["model"] != BASELINE]
    predicted = dict(iter(table.groupby(["source", "target"])["predicted_age"]))
    ends = table["predicted_age"].min(), table["predicted_age"].max()
    shape = pairs["source"].nunique(), len(study.atlases) - 1
    with matplotlib.style.context(STYLE):
        size = max(shape[1], 1.6) * _PANEL_INCHES, shape[0] * _PANEL_INCHES + 0.3
        figure = _NotebookFigure(figsize=size, layout="constrained")
        panels = figure.subplots(*shape, squeeze=False)
        for axes, pair in zip(panels.flat, pairs.itertuples(), strict=True):
            before, after = predicted[pair.source, pair.source], predicted[pair.source, pair.target]
            axes.plot(ends, ends, color="0.15", linewidth=0.7)
            axes.scatter(before, after, 10, color="#0072b2", alpha=0.65, linewidths=0)
            axes.set(xlabel=f"On {pair.source}", ylabel=f"Moved to {pair.target}", aspect=1)
            note = f"r = {pair.r:.3f}\nconcordance = {pair.concordance:.3f}"
            axes.text(0.04, 0.97, note, va="top", transform=axes.transAxes)
        figure.suptitle(f"Predicted age in years, {_described(study)}", size=9)
    return figure


def plot_transfer_maps(study: TransferStudy, source: str | None = None) -> Figure:
    """Draw one model's age map on each atlas. `source` names its atlas; by default the first."""
    if study.maps.empty:
        raise InputError(f"{study.settings['regressor']} has no regional output to draw.")
    sources = study.maps["source"].unique().tolist()
    source = sources[0] if source is None else source
    check_choice("source", source, sources)
    maps = study.maps[study.maps["source"] == source].set_index("region")
    rows = [
        (
            f"{'Trained on' if name == source else 'Moved to'} {name}",
            maps.loc[maps["target"] == name, "years_per_decade"],
            atlas,
        )
        for name, atlas in study.atlases.items()
    ]
    return plot_surface_rows(
        rows,
        title=f"Where the age comes from, {_described(study)}",
        label="Rise of the contribution with age (years per decade)",
    )


def transfer_section(study: TransferStudy) -> Section:
    facts = study.settings
    shown = study.scores[list(_HEADINGS)].rename(columns=_HEADINGS)
    blocks: list[Block] = [
        f"The model was moved between atlases with no retraining ({_described(study)}), and "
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


def _described(study: TransferStudy) -> str:
    data = ", simulated data" if study.settings["simulated"] else ""
    return f"{study.settings['method']} transfer{data}"
