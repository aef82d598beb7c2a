"""Pictures of a transfer study."""

from matplotlib.figure import Figure

from neurovnn._messages import check_choice
from neurovnn.evaluation import BASELINE, TransferStudy, agreement_text
from neurovnn.exceptions import InputError
from neurovnn.plotting._colours import BLUE
from neurovnn.plotting._figure import INK, AxesLike, canvas
from neurovnn.plotting._surface import Scale, plot_surface_rows
from neurovnn.plotting._text import wrapped

_PANEL_INCHES = 2.7


def plot_transfer(study: TransferStudy, *, ax: AxesLike = None) -> Figure:
    """Plot predicted ages after each transfer against those before, with a row per source.

    Parameters
    ----------
    study : TransferStudy
    ax : matplotlib.axes.Axes, or one for each transfer, optional
        Where to draw. By default on a new figure.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> pair = [nv.simulate_cohort(120, a, 0, patient_share=0) for a in ("desikan", "schaefer100")]
    >>> study = nv.transfer_study(pair, nv.VNNRegressor(epochs=5), sources="desikan")
    >>> nv.plot_transfer(study).axes[0].get_ylabel()
    'Moved to schaefer100'
    """
    scores = study.scores[study.scores["model"] != BASELINE]
    pairs = scores[scores["source"] != scores["target"]]
    table = study.predictions[study.predictions["model"] != BASELINE]
    predicted = dict(iter(table.groupby(["source", "target"])["predicted_age"]))
    ends = table["predicted_age"].min(), table["predicted_age"].max()
    shape = pairs["source"].nunique(), len(study.atlases) - 1
    width, height = max(shape[1], 1.6) * _PANEL_INCHES, shape[0] * _PANEL_INCHES + 0.3
    with canvas(ax, height, width=width, shape=shape) as page:
        for axes, pair in zip(page.panels, pairs.itertuples(), strict=True):
            before, after = predicted[pair.source, pair.source], predicted[pair.source, pair.target]
            axes.plot(ends, ends, color=INK, linewidth=0.7)
            axes.scatter(before, after, 10, color=BLUE, alpha=0.65, linewidths=0)
            x, y = (wrapped(t, 2, 8) for t in (f"On {pair.source}", f"Moved to {pair.target}"))
            axes.set(xlabel=x, ylabel=y, aspect=1)
            note = f"r {agreement_text(pair.r)}\nconcordance {agreement_text(pair.concordance)}"
            axes.text(0.04, 0.97, note, va="top", transform=axes.transAxes)
        if page.own:
            page.figure.suptitle(f"Predicted age in years, {describe_study(study)}", size=9)
    return page.figure


def plot_transfer_maps(
    study: TransferStudy, source: str | None = None, *, ax: AxesLike = None
) -> Figure:
    """Draw one model's age map on each atlas.

    Parameters
    ----------
    study, ax
        As in `plot_transfer`, with one axes.
    source : str, optional
        The atlas that the model was trained on; by default the first.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import neurovnn as nv
    >>> pair = [nv.simulate_cohort(120, a, 0, patient_share=0) for a in ("desikan", "schaefer100")]
    >>> study = nv.transfer_study(pair, nv.VNNRegressor(epochs=5), sources="desikan")
    >>> nv.plot_transfer_maps(study).axes[0].texts[1].get_text()
    'Trained on desikan'
    """
    if study.maps.empty:
        raise InputError(f"{study.settings['regressor']} has no regional output to draw.")
    sources = study.maps["source"].unique().tolist()
    source = sources[0] if source is None else source
    check_choice("source", source, sources)
    maps = study.maps[study.maps["source"] == source].set_index("region")
    rows = []
    for name, atlas in study.atlases.items():
        caption = f"{'Trained on' if name == source else 'Moved to'} {name}"
        rows.append((caption, maps.loc[maps["target"] == name, "years_per_decade"], atlas))
    scale = Scale("Rise of the contribution with age (years per decade)")
    title = f"Where the age comes from, {describe_study(study)}"
    return plot_surface_rows(rows, scale, title=title, ax=ax)


def describe_study(study: TransferStudy) -> str:
    data = ", simulated data" if study.settings["simulated"] else ""
    return f"{study.settings['method']} transfer{data}"
