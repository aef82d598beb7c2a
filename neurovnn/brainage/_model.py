"""The brain-age model."""

import copy
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, NamedTuple, Self, cast

import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from neurovnn._messages import PathLike, check_choice, check_count, warn
from neurovnn._output import atomic_file, check_writable, write_csv
from neurovnn._version import __version__
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.brainage import _hazards, _moving
from neurovnn.brainage._archive import write_archive
from neurovnn.brainage._calibration import calibrate_sites, calibrate_unknown
from neurovnn.brainage._coverage import coverage_table, warn_of_poor_coverage
from neurovnn.brainage._fitting import fit_model
from neurovnn.brainage._folds import training_fold
from neurovnn.brainage._folds_file import KnownFolds, folds_path
from neurovnn.brainage._parts import Fitted, Settings
from neurovnn.brainage._placing import site_names
from neurovnn.brainage._regressors import checked_regressor, monotone_beside
from neurovnn.brainage._schema import to_tree
from neurovnn.brainage._scoring import Scores
from neurovnn.brainage._summary import summarise
from neurovnn.brainage._training_set import check_trainable
from neurovnn.cohort import Cohort, Label, check_cohort, select_controls, with_volumes
from neurovnn.exceptions import TrainingScansWarning
from neurovnn.models import MonotoneVNNRegressor, describe_settings
from neurovnn.normative import CORRECTIONS


class FileVersions(NamedTuple):
    format_version: int
    package_version: str


class BrainAgeModel(BaseEstimator):
    """Brain age from cortical thickness: an age, two gaps, their maps, and centiles.

    `predicted_age` is as accurate as the regressor can make it. `atrophy_gap` comes from the
    atrophy network, for which thinner cortex never reads younger. Each is trained once for each
    fold, and the model is their mean. A person who was trained on is scored by the fold that did
    not see them. The held-out predictions give the age correction, sites' levels and intervals.

    Parameters
    ----------
    regressor : scikit-learn regressor, optional
        The default is ``VNNRegressor(random_state=random_state)``. Regional output needs one with
        ``contributions``, and saving needs one of this package's.
    atrophy : bool or MonotoneVNNRegressor
        Whether to fit the atrophy network, or one with settings of your own.
    volumes : bool
        Read the cohort's subcortical volumes beside thickness, as further nodes of the graph.
    correction : {"spline", "linear", "quadratic", "cole"}
        The curve in age that is removed from both gaps. "cole" is the straight line, and then
        divides the corrected gap by that line's slope.
    n_folds : int
        A person's scans, their relatives' and any copies stay in one fold.
    random_state : int, optional
        Seeds the folds and the default networks.

    Attributes
    ----------
    atlas : Atlas
        The atlas that the model reads, and draws its maps on.
    regressor_ : regressor
        The folds' networks as one regressor; any other kind is fitted on all controls. Only the
        published transfer changes it, or the atlas it takes.
    out_of_fold_ : DataFrame
        Each training scan's results from the networks that did not see it. A loaded model has
        none.
    folds_ : DataFrame or None
        Who was in which fold. It is not in the model file; see `save`.

    References
    ----------
    Sihag S, Mateos G, McMillan C, Ribeiro A (2023). Explainable brain age prediction using
    coVariance neural networks. Advances in Neural Information Processing Systems.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(120, "desikan", random_state=0)
    >>> quick = nv.VNNRegressor(n_members=1, epochs=10, random_state=0)
    >>> model = nv.BrainAgeModel(quick, n_folds=2).fit(cohort, controls="control")
    >>> model.regional_atrophy(nv.simulate_cohort(3, "desikan", random_state=1)).shape
    (3, 68)
    """

    _fitted: Fitted
    _folds: KnownFolds
    _versions: FileVersions | None = None

    def __init__(
        self,
        regressor: Any = None,
        atrophy: Any = True,
        *,
        volumes: bool = False,
        correction: str = "spline",
        n_folds: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.regressor = regressor
        self.atrophy = atrophy
        self.volumes = volumes
        self.correction = correction
        self.n_folds = n_folds
        self.random_state = random_state

    def fit(self, cohort: Cohort | Sequence[Cohort], controls: Label | None = None) -> Self:
        """Train on the controls that have an age.

        Parameters
        ----------
        cohort : Cohort or list of Cohort
            Cohorts on other atlases than the first's are averaged into it by area, and the model
            reads all those atlases from then on.
        controls : str, optional
            The controls' label in the `group` column. Without it, a label such as "control" or
            "HC" is taken, with a warning if there are others; codes are never guessed.

        Returns
        -------
        self
        """
        check_choice("correction", self.correction, CORRECTIONS)
        check_choice("volumes", self.volumes, (False, True))
        check_count("n_folds", self.n_folds, minimum=2)
        regressor = checked_regressor(self.regressor, self.random_state)
        monotone = monotone_beside(regressor, self.atrophy, self.random_state)
        several = isinstance(cohort, list | tuple) and len(cohort) > 0
        cohorts = cast(Sequence[Cohort], cohort if several else [cohort])
        for each in cohorts:
            check_cohort("cohort", each)
        # One label serves a list of cohorts, of which some may have no groups.
        grouped = ["group" in each.participants for each in cohorts]
        chosen = [
            select_controls(each, controls if has_groups or not any(grouped) else None, "the fit")
            for each, has_groups in zip(cohorts, grouped, strict=True)
        ]
        if self.volumes:
            chosen = [with_volumes(each, "the fit") for each in chosen]
        check_trainable(chosen, self.n_folds)
        settings = Settings(
            self.correction,
            self.n_folds,
            self.random_state,
            monotone is not None,
            bool(self.volumes),
        )
        self._fitted, self.out_of_fold_, folds = fit_model(chosen, regressor, monotone, settings)
        self._folds, self._versions = KnownFolds(folds), None
        return self

    def predict(self, cohort: Cohort, controls: Label | Cohort | None = None) -> pd.DataFrame:
        """Estimate each scan's brain age, gaps and centiles.

        Parameters
        ----------
        cohort : Cohort
            One on another atlas is read through `transfer`'s geometry method, with a warning.
        controls : str or Cohort, optional
            The controls' label, or their scans. Sites that the model does not know are first
            calibrated on them, and each is scored by a calibration that left them out. Without
            this, a scan's numbers depend on no other scan.

        Returns
        -------
        DataFrame
            On the cohort's index: `participant_id`, `age`, `predicted_age`, `lower` and `upper`
            (a 90 % interval for chronological age), `gap` (predicted − age), `corrected_gap`,
            `n_imputed`, `calibrated`, `status`, `outlier`, `atrophy_gap`, `gap_centile` and
            `atrophy_centile`; then `group`, `sex`, `site` and `session` where known; and
            `interval_trusted`. Without an age, the gaps and centiles are NaN. So is any
            number that would be wrong, and `status` then says why.
        """
        if controls is None:
            return self._score(cohort).table()
        check_cohort("cohort", cohort)
        source, label = (controls, None) if isinstance(controls, Cohort) else (cohort, controls)
        local = select_controls(source, label, "the calibration")
        fitted = calibrate_unknown(_moving.on_atlas(self.fitted, local.atlas), local, self.folds_)
        group = local.participants["group"].iloc[0] if "group" in local.participants else None
        return self._score(cohort, group, fitted).table()

    def contributions(self, cohort: Cohort) -> pd.DataFrame:
        """Split each predicted age over the regions.

        Parameters
        ----------
        cohort : Cohort

        Returns
        -------
        DataFrame of shape (n_scans, n_regions)
            In years. A row's mean is `predicted_age`.
        """
        return self._score(cohort).contributions()

    def regional_gaps(self, cohort: Cohort) -> pd.DataFrame:
        """Show where the age network found each gap, which is no map of thinning.

        Parameters
        ----------
        cohort : Cohort

        Returns
        -------
        DataFrame of shape (n_scans, n_regions)
            Contributions less what controls of that age show. A row's mean is `corrected_gap`.
        """
        return self._score(cohort).regional_gaps()

    def regional_atrophy(self, cohort: Cohort) -> pd.DataFrame:
        """Map how much older each region looks than it does in controls of that age.

        Parameters
        ----------
        cohort : Cohort

        Returns
        -------
        DataFrame of shape (n_scans, n_regions)
            In years. A row's mean is `atrophy_gap`; with volumes, that is the regions' mean plus
            the structures'. Thinning any region lowers no value.
        """
        return self._score(cohort).regional_atrophy()

    def deviations(self, cohort: Cohort) -> pd.DataFrame:
        """Give each region's thickness as a z-score for the scan's age, sex and site.

        Parameters
        ----------
        cohort : Cohort

        Returns
        -------
        DataFrame of shape (n_scans, n_regions)
            Negative is thinner. It is NaN where the region or the age is missing, or where every
            control had the same thickness.
        """
        return self._score(cohort).deviations()

    def coverage(self, cohort: Cohort, controls: Label | None = None) -> pd.DataFrame:
        """Measure how often the intervals hold unseen controls' ages.

        It warns where ten or more people are covered less than 80 % of the time.

        Parameters
        ----------
        cohort : Cohort
        controls : str, optional
            As in `fit`.

        Returns
        -------
        DataFrame
            `by`, `level`, `n_people`, `coverage` and `mean_width`: overall, by decade and by site.
        """
        check_cohort("cohort", cohort)
        cohort = select_controls(cohort, controls, "the coverage")
        table = coverage_table(self.predict(cohort))
        warn_of_poor_coverage(table)
        return table

    def calibrate(
        self, cohort: Cohort | None = None, controls: Label | Cohort | None = None
    ) -> Self:
        """Return a new model, adapted to each site in `cohort` from its controls.

        Ages, gaps, maps and z-scores move towards the site's own level, slope and spread, as far as
        its controls show them; even one helps. Those controls are afterwards scored by a
        calibration that left them out. Another pipeline takes 20 people, and better 50, of ages
        like the patients'. The model goes on serving every other site.

        Parameters
        ----------
        cohort : Cohort
            Without a `site` column it is one site, and its calibration applies to scans with none.
        controls : str, optional
            As in `fit`. ``calibrate(controls=cohort)`` is taken for ``calibrate(cohort)``.

        Returns
        -------
        BrainAgeModel
        """
        if cohort is None and isinstance(controls, Cohort):
            cohort, controls = controls, None
        cohort, controls = cast(Cohort, cohort), cast(Label | None, controls)
        check_cohort("cohort", cohort)
        local = select_controls(cohort, controls, "the calibration")
        fitted = _moving.on_atlas(self.fitted, local.atlas)
        _hazards.warn_of_age_range(fitted, local.participants)
        sites = set(site_names(local.participants))
        if self.folds_ is None and any(map(fitted.provenance.trained_at, sites)):
            warn(
                "These sites were in the training set, and the model's folds file is absent. Any "
                "control that was trained on will pull the site's centre off.",
                TrainingScansWarning,
            )
        return self._with(calibrate_sites(fitted, local, self.folds_, must=True))

    def transfer(
        self,
        atlas_or_cohort: AtlasLike | Cohort,
        paired: Cohort | None = None,
        method: str = "auto",
        *,
        controls: Label | None = None,
    ) -> Self:
        """Return a new model for another atlas, with no retraining.

        Site calibration is dropped, and the result warns until it is calibrated again.

        Parameters
        ----------
        atlas_or_cohort : atlas or Cohort
            The atlas, or reference scans on it.
        paired : Cohort, optional
            The reference scans on this model's atlas, under the same names.
        method : {"auto", "geometry", "reference", "paired", "published"}
            "auto" makes use of all that is given. "published" keeps the taps and takes the
            reference's z-scores and covariance, so it makes any cohort look as old as the
            training set.
        controls : str, optional
            The reference's controls, as in `fit`.

        Returns
        -------
        BrainAgeModel
        """
        target = atlas_or_cohort
        target = target if isinstance(target, Cohort) else load_atlas(target)
        return self._with(_moving.move(self.fitted, target, paired, method, controls))

    def save(self, path: PathLike, *, overwrite: bool = False, folds: bool = False) -> None:
        """Write one safetensors file, which holds no participant's id.

        A site calibrated on fewer than ten controls reveals their thickness: do not share that.

        Parameters
        ----------
        path : path
        overwrite : bool
            Replace an existing file. Another fit's folds file beside it is then removed.
        folds : bool
            Also write `folds_`, if there are any, as ``<name>.folds.csv``, where `load_model`
            finds it. Group statistics need that file. It holds ids, so do not share it.
        """
        tree = to_tree(self.fitted) | {"package_version": __version__}
        table = self.folds_ if folds else None
        table = table if table is not None and len(table) else None
        if table is not None:
            check_writable(folds_path(path), overwrite)
        # The folds file of a model that this one replaces must not stay beside it.
        stale = table is not None or not KnownFolds.beside(path, self.fitted).n_scans
        with atomic_file(path, overwrite, companions=[folds_path(path)] * stale) as scratch:
            write_archive(tree, scratch)
            if table is not None:
                write_csv(table, folds_path(scratch), index=False)

    def info(self) -> dict[str, Any]:
        """Describe the model in plain values.

        Returns
        -------
        dict
            The versions, atlas, settings, training summary, transfer and calibration.
        """
        versions = self._versions._asdict() if self._versions else {"package_version": __version__}
        return versions | summarise(self.fitted)

    @property
    def atlas(self) -> Atlas:
        return self.fitted.atlas

    @property
    def regressor_(self) -> Any:
        return self.fitted.regressor

    @property
    def folds_(self) -> pd.DataFrame | None:
        return self._folds.checked() if self.__sklearn_is_fitted__() else None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def fitted(self) -> Fitted:
        """The model's parts, for the other packages. They are no part of the user's API."""
        if not hasattr(self, "_fitted"):
            raise NotFittedError("This BrainAgeModel is not fitted yet. Call fit, or load_model.")
        return self._fitted

    @classmethod
    def from_parts(
        cls, fitted: Fitted, folds: KnownFolds, versions: FileVersions | None = None
    ) -> Self:
        """The inverse of `fitted`, and no part of the user's API either."""
        settings = asdict(fitted.settings)
        if fitted.norms is None:  # Fitted again, a model of format 1 gains what it lacks.
            settings["atrophy"] = True
        elif fitted.atrophy is not None:
            own = clone(fitted.atrophy.networks[0].regressor)
            usual = MonotoneVNNRegressor(random_state=fitted.settings.random_state)
            settings["atrophy"] = describe_settings(own) == describe_settings(usual) or own
        model = cls(clone(fitted.regressor), **settings)
        model._fitted, model._folds, model._versions = fitted, folds, versions
        return model

    def _with(self, fitted: Fitted) -> Self:
        other: Self = copy.copy(self)
        other._fitted = fitted
        return other

    def _score(
        self, cohort: Cohort, controls: str | None = None, fitted: Fitted | None = None
    ) -> Scores:
        check_cohort("cohort", cohort)
        fitted = _moving.on_atlas(fitted or self.fitted, cohort.atlas)
        scores = Scores(fitted, cohort, training_fold(fitted, cohort, self.folds_))
        _hazards.warn_of_hazards(scores, controls)
        if self.folds_ is None:
            _hazards.warn_of_training_scans(scores)
        return scores
