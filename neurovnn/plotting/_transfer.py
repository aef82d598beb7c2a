"""Pictures of a transfer study."""

import matplotlib.style
from matplotlib.figure import Figure

from neurovnn._messages import check_choice
from neurovnn.evaluation import BASELINE, TransferStudy
from neurovnn.exceptions import InputError
from neurovnn.plotting._charts import STYLE
from neurovnn.plotting._figure import NotebookFigure
from neurovnn.plotting._surface import plot_surface_rows

_PANEL_INCHES = 2.7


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
        figure = NotebookFigure(figsize=size, layout="constrained")
        panels = figure.subplots(*shape, squeeze=False)
        for axes, pair in zip(panels.flat, pairs.itertuples(), strict=True):
            before, after = predicted[pair.source, pair.source], predicted[pair.source, pair.target]
            axes.plot(ends, ends, color="0.15", linewidth=0.7)
            axes.scatter(before, after, 10, color="#0072b2", alpha=0.65, linewidths=0)
            axes.set(xlabel=f"On {pair.source}", ylabel=f"Moved to {pair.target}", aspect=1)
            note = f"r = {pair.r:.3f}\nconcordance = {pair.concordance:.3f}"
            axes.text(0.04, 0.97, note, va="top", transform=axes.transAxes)
        figure.suptitle(f"Predicted age in years, {describe_study(study)}", size=9)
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
        title=f"Where the age comes from, {describe_study(study)}",
        label="Rise of the contribution with age (years per decade)",
    )


def describe_study(study: TransferStudy) -> str:
    data = ", simulated data" if study.settings["simulated"] else ""
    return f"{study.settings['method']} transfer{data}"
