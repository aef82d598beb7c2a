"""How well a model's results survive a move between atlases."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from neurovnn._messages import check_choice, track
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.brainage import BrainAgeModel, Scores, checked_regressor
from neurovnn.cohort import Cohort, Label
from neurovnn.evaluation._agreement import (
    agreement_text,
    best_correlation,
    coarse_correlation,
    concordance,
    surface_correlation,
)
from neurovnn.evaluation._baselines import SiteMedianAge, TunedRidge, has_several_sites
from neurovnn.evaluation._same_scans import shared_controls, split_people
from neurovnn.exceptions import FewControlsWarning, InputError, NoSignalWarning
from neurovnn.transfer import resampling_bridge

METHODS = ("paired", "reference", "geometry", "published")
METRICS = {
    "r": "r between predictions before and after",
    "concordance": "Concordance of the predictions",
    "mae": "MAE in years",
    "gap_concordance": "Concordance of corrected gaps",
    "map_r": "r between the age maps on the surface",
    "gap_map_r": "Mean r between a scan's regional gaps on the surface",
    "atrophy_concordance": "Concordance of atrophy gaps",
    "atrophy_map_r": "Mean r between a scan's atrophy maps on the surface",
    "atrophy_map_best_r": "The most that any map on the target could reach of that",
    "atrophy_map_coarse_r": "Mean r between a scan's atrophy maps in the coarser atlas's regions",
    "thickness_map_r": "Mean r between a scan's thickness z-scores on the surface",
}
BASELINE = "ridge"


@dataclass(frozen=True, repr=False, eq=False)
class TransferStudy:
    """What `transfer_study` found, all of it on the test people. Printing it gives the tables.

    Attributes
    ----------
    scores : DataFrame
        One row per `model`, `source` and `target`. `r`, `concordance` (Lin's) and `gap_concordance`
        compare predictions and corrected gaps with those on the source; `mae` is against true age,
        and `mae_ratio` divides it by the source's. `map_r` and `gap_map_r` compare `maps`, and each
        scan's regional gaps, on the surface. `atrophy_concordance` compares atrophy gaps.
        `atrophy_map_r` compares each scan's atrophy maps on the surface, where no map on the target
        could exceed `atrophy_map_best_r`, and `atrophy_map_coarse_r` in the coarser atlas's
        regions. `thickness_map_r` compares its thickness z-scores on the surface, which shows how
        far the atlases themselves agree. The baseline's `model` is "ridge"; the regressor goes by
        its class's name.
    predictions : DataFrame
        `model`, `source`, `target`, `scan`, `participant_id`, `age`, `predicted_age` and
        `corrected_gap`.
    maps : DataFrame
        `source`, `target`, `region`, and `years_per_decade`: how fast its contribution rises
        with age. Empty for a regressor with no regional output.
    atlases : dict of Atlas, by name
    settings : dict
        What was run, and `median_age_mae`, the error of guessing the training median. With several
        sites, `site_median_mae` is that of guessing each site's.

    Examples
    --------
    >>> import neurovnn as nv
    >>> from sklearn.linear_model import Ridge
    >>> atlases = ("desikan", "schaefer100")
    >>> cohorts = [nv.simulate_cohort(160, each, random_state=0) for each in atlases]
    >>> study = nv.transfer_study(cohorts, Ridge(100), sources=["desikan"], controls="control")
    >>> study.table("mae").shape  # one source, and two targets
    (1, 2)
    """

    scores: pd.DataFrame
    predictions: pd.DataFrame
    maps: pd.DataFrame
    atlases: dict[str, Atlas]
    settings: dict[str, Any]

    def table(self, metric: str = "r", *, baseline: bool = False) -> pd.DataFrame:
        """One column of `scores`, with sources in rows and targets in columns.

        Parameters
        ----------
        metric : str
            The column, such as "r", "mae" or "atrophy_map_r".
        baseline : bool
            Give the ridge baseline's values in place of the model's.

        Returns
        -------
        DataFrame
        """
        check_choice("metric", metric, [*METRICS, "mae_ratio"])
        rows = self.scores[(self.scores["model"] == BASELINE) == baseline]
        table = rows.pivot(index="source", columns="target", values=metric)
        return table.loc[rows["source"].unique(), list(self.atlases)]

    def __repr__(self) -> str:
        facts = self.settings
        parts = [
            f"{facts['method'].capitalize()} transfer{' with volumes' * facts['volumes']}, tested "
            f"on {facts['n_test_people']} unseen "
            f"{'simulated ' if facts['simulated'] else ''}controls after training on "
            f"{facts['n_training_people']}.\nRows are sources, and columns targets. The baseline "
            "is ridge on resampled scans.\nGuessing the median age: MAE "
            f"{facts['median_age_mae']:.2f} years."
        ]
        if by_site := facts.get("site_median_mae"):
            parts[0] += f" Guessing each site's: {by_site:.2f}."
        for metric, heading in METRICS.items():
            both = {
                facts["regressor"]: self.table(metric),
                BASELINE: self.table(metric, baseline=True),
            }
            table = pd.concat(both).dropna(how="all").rename_axis([None, None], columns=None)
            if len(table):
                words = "{:.3f}".format if metric == "mae" else agreement_text
                parts.append(f"{heading}\n{table.to_string(float_format=words)}")
        return "\n\n".join(parts)


def transfer_study(
    cohorts: Sequence[Cohort],
    regressor: Any = None,
    *,
    method: str = "paired",
    sources: Sequence[AtlasLike] | None = None,
    controls: Label | None = None,
    volumes: bool = False,
    test_share: float = 0.25,
    atrophy: Any = True,
    random_state: int | None = 0,
) -> TransferStudy:
    """Train on each atlas, move to every other, and compare the results on unseen controls.

    The training people also serve as the transfer's reference. The baseline is ridge regression on
    scans averaged by area into the source atlas and, unless `method` is "geometry", moved to the
    training people's mean there. Every test scan counts, even one whose numbers `predict` would
    withhold, since leaving out those that move badly would flatter the transfer.

    Parameters
    ----------
    cohorts : list of Cohort
        The same scans, under the same names, on two or more atlases.
    regressor : scikit-learn regressor, optional
        As in `BrainAgeModel`.
    method : {"paired", "reference", "geometry", "published"}
        See `BrainAgeModel.transfer`.
    sources : list of atlases, optional
        The atlases to train on; by default all.
    controls : str, optional
        The controls' label in the first cohort's `group` column, as in `BrainAgeModel.fit`.
    volumes : bool
        Read the first cohort's subcortical volumes too. Maps are compared on the cortex.
    test_share : float
        The share of people who are kept for testing. Relatives and copies stay together.
    atrophy : bool or MonotoneVNNRegressor
        As in `BrainAgeModel`.
    random_state : int, optional
        Seeds the split, the folds and the default regressor.

    Returns
    -------
    TransferStudy

    Examples
    --------
    >>> import neurovnn as nv
    >>> from sklearn.linear_model import Ridge
    >>> atlases = ("desikan", "schaefer100")
    >>> cohorts = [nv.simulate_cohort(160, each, random_state=0) for each in atlases]
    >>> study = nv.transfer_study(cohorts, Ridge(100), sources=["desikan"], controls="control")
    >>> bool(study.table("r").loc["desikan", "schaefer100"] > 0.8)
    True
    """
    check_choice("method", method, METHODS)
    checked_regressor(regressor, random_state)
    cohorts = shared_controls(cohorts, controls, volumes)
    atlases = [each.atlas for each in cohorts]
    for atlas in atlases:
        atlas.vertex_labels()  # An atlas with no place on the cortex is refused before training.
    sources = [sources] if isinstance(sources, str | Atlas) else sources
    wanted = atlases if sources is None else [load_atlas(each) for each in sources]
    if not wanted or any(each not in atlases for each in wanted):
        raise InputError(f"sources must be among {', '.join(each.name for each in atlases)}.")
    training, test = split_people(cohorts, test_share, random_state)
    chosen = [_ungrouped(each) for each in training if each.atlas in wanted]
    models = [
        BrainAgeModel(regressor, atrophy, volumes=volumes, random_state=random_state).fit(each)
        for each in track(chosen, "Training on each atlas", len(chosen))
    ]
    return study_models(models, training, test, method)


class _Result(NamedTuple):
    atlas: Atlas
    table: pd.DataFrame
    atrophy_gaps: pd.Series
    maps: dict[str, np.ndarray]  # those that the model has


def study_models(
    models: Sequence[BrainAgeModel], training: Sequence[Cohort], test: Sequence[Cohort], method: str
) -> TransferStudy:
    """Study models that were each fitted on one of the `training` cohorts."""
    training = [_ungrouped(each) for each in training]
    name, scores, predictions, maps = type(models[0].regressor_).__name__, [], [], []
    for model in track(models, "Transferring", len(models)):
        at = [each.atlas for each in training].index(model.atlas)
        source, paired = training[at], training[at] if method == "paired" else None
        ridge = _ridge_on(source, model.volumes)
        both: dict[str, list[_Result]] = {name: [], BASELINE: []}
        for reference, unseen in zip(training, test, strict=True):
            moved, resampled = model, unseen
            if reference is not source:
                moved = model.transfer(reference, paired, method)
                resampled = _resampled(ridge, reference, unseen, method)
            both[name].append(_score(moved, unseen, unseen.atlas))
            both[BASELINE].append(_score(ridge, resampled, unseen.atlas))
        for label, results in both.items():
            for result in results:
                pair = {"source": model.atlas.name, "target": result.atlas.name}
                scores.append({"model": label} | pair | _compare(results[at], result))
                predictions.append(result.table.assign(model=label, **pair))
                if (slopes := result.maps.get("age")) is not None:
                    values = {"region": result.atlas.regions, "years_per_decade": slopes}
                    maps.append(pd.DataFrame(pair | values))
    trained, tested = training[0].participants, test[0].participants
    settings = {
        "regressor": name,
        "method": method,
        "volumes": bool(models[0].volumes),
        "simulated": any(each.simulated for each in test),
        "n_training_people": trained["participant_id"].nunique(),
        "n_test_people": tested["participant_id"].nunique(),
        "median_age_mae": _mae(tested, trained["age"].median()),
    }
    if has_several_sites(trained):
        settings["site_median_mae"] = _mae(tested, SiteMedianAge.guess(trained, tested))
    maps = maps or [pd.DataFrame(columns=["source", "target", "region", "years_per_decade"])]
    return TransferStudy(
        pd.DataFrame(scores),
        pd.concat(predictions).set_index(["model", "source", "target"]).reset_index(),
        pd.concat(maps, ignore_index=True),
        {each.atlas.name: each.atlas for each in test},
        settings,
    )


def _mae(people: pd.DataFrame, guesses: Any) -> float:
    return float((people["age"] - guesses).abs().mean(skipna=False))


def _ungrouped(controls: Cohort) -> Cohort:
    return controls.with_parts(participants=controls.participants.assign(group="control"))


def _ridge_on(source: Cohort, volumes: bool) -> BrainAgeModel:
    with warnings.catch_warnings(action="ignore", category=FewControlsWarning):  # said already
        warnings.simplefilter("ignore", NoSignalWarning)  # The table shows how the baseline does.
        return BrainAgeModel(TunedRidge(), atrophy=False, volumes=volumes).fit(source)


def _resampled(ridge: BrainAgeModel, reference: Cohort, unseen: Cohort, method: str) -> Cohort:
    atlas, known = ridge.atlas, reference.thickness.to_numpy()
    bridge = resampling_bridge(atlas, reference.atlas, known)
    scans = bridge.read(unseen.thickness.to_numpy())
    if method != "geometry":
        scans += ridge.fitted.scaling.scans.mean[: len(atlas)] - bridge.read(known).mean(axis=0)
    thickness = pd.DataFrame(scans, unseen.thickness.index, atlas.regions)
    return unseen.with_parts(thickness, atlas=atlas)


def _score(model: BrainAgeModel, cohort: Cohort, atlas: Atlas) -> _Result:
    scores = Scores(model.fitted, cohort)
    scores.no_age = scores.no_gap = np.full(len(cohort), "", dtype=object)
    cortex = model.atlas.regions
    table = scores.table()[["participant_id", "age", "predicted_age", "corrected_gap"]]
    table.insert(0, "scan", table.index.to_flat_index())
    maps = {}
    if scores.fitted.atrophy is not None:
        maps["atrophy"] = _whole(scores.regional_atrophy()[cortex])
        # A missing region has no z-score, and counts as usual.
        maps["thickness"] = scores.deviations()[cortex].fillna(0).to_numpy()
    if scores.fitted.has_regions:
        maps["age"] = 10 * np.polyfit(scores.ages, _whole(scores.contributions()[cortex]), 1)[0]
        maps["gap"] = _whole(scores.regional_gaps()[cortex])
    return _Result(atlas, table, pd.Series(scores.atrophy_gaps, table.index, float), maps)


def _whole(maps: pd.DataFrame) -> np.ndarray:
    """A region that nobody has takes the scan's mean, and so adds nothing to a correlation."""
    return np.where(maps.isna(), maps.mean(axis=1).to_numpy()[:, None], maps)


def _compare(before: _Result, after: _Result) -> dict[str, float]:
    old, new = before.table, after.table
    mae_before, mae = (_mae(each, each["predicted_age"]) for each in (old, new))

    def between(kind: str, correlation: Callable[..., np.ndarray] = surface_correlation) -> float:
        if kind not in before.maps:
            return np.nan
        both = before.maps[kind], after.maps[kind]
        return float(correlation(*both, before.atlas, after.atlas).mean())

    return {
        "r": old["predicted_age"].corr(new["predicted_age"]),
        "concordance": concordance(old["predicted_age"], new["predicted_age"]),
        "mae": mae,
        "mae_ratio": mae / mae_before,
        "gap_concordance": concordance(old["corrected_gap"], new["corrected_gap"]),
        "map_r": between("age"),
        "gap_map_r": between("gap"),
        "atrophy_concordance": concordance(before.atrophy_gaps, after.atrophy_gaps),
        "atrophy_map_r": between("atrophy"),
        "atrophy_map_best_r": between("atrophy", lambda old, _, *on: best_correlation(old, *on)),
        "atrophy_map_coarse_r": between("atrophy", coarse_correlation),
        "thickness_map_r": between("thickness"),
    }
