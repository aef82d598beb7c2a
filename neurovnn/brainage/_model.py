"""The brain-age model."""

import copy
from collections.abc import Sequence
from importlib.resources import as_file, files
from pathlib import Path
from typing import Any, Self, cast

import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from neurovnn._messages import (
    PathLike,
    atomic_file,
    check_choice,
    check_count,
    check_writable,
    warn,
    write_csv,
)
from neurovnn._version import __version__
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.brainage import _hazards, _moving
from neurovnn.brainage._archive import read_archive, write_archive
from neurovnn.brainage._calibration import calibrate_state
from neurovnn.brainage._coverage import coverage_table, warn_of_poor_coverage
from neurovnn.brainage._fitting import check_trainable, fit_state
from neurovnn.brainage._folds import COLUMNS, FoldsLike, folds_path, read_folds
from neurovnn.brainage._model_file import export_state, import_state
from neurovnn.brainage._scoring import Scores
from neurovnn.brainage._state import State
from neurovnn.brainage._summary import summarise
from neurovnn.cohort import Cohort, Label, check_cohort, fingerprints, select_controls
from neurovnn.exceptions import InputError, TrainingScansWarning, TransferWarning
from neurovnn.models import VNNRegressor
from neurovnn.normative import CORRECTIONS

REFERENCE = "reference"
_SETTINGS = ("correction", "n_folds", "random_state")


class BrainAgeModel(BaseEstimator):
    """Brain age from cortical thickness, with its gap, interval and regional explanation.

    The regressor is fitted once on all controls, and once per fold. The folds' out-of-fold
    predictions decide the age correction and the intervals.

    Parameters
    ----------
    regressor : scikit-learn regressor, optional
        The default is ``VNNRegressor(random_state=random_state)``. Regional output needs one with
        ``contributions``, and saving needs one of this package's.
    correction : {"linear", "quadratic", "cole"}
        How `corrected_gap` removes the gap's trend with age. "cole" is the linear correction
        divided by the slope of predicted on true age.
    n_folds : int
        A person's scans stay in one fold.
    random_state : int, optional
        Seeds the folds, and the default regressor.

    Attributes
    ----------
    atlas : Atlas
        What the model reads and explains itself on.
    regressor_ : regressor
        Fitted on all controls. Only the published transfer changes it, or the atlas it takes.
    out_of_fold_ : DataFrame
        Each training scan's prediction by the network that did not see it. A loaded model
        has none.
    folds_ : DataFrame or None
        Who was in which fold. It is not in the model file; see `save`.
    """

    _state: State
    _settings: dict[str, Any]
    _file: dict[str, Any] | None = None
    _folds: FoldsLike | None = None

    def __init__(
        self,
        regressor: Any = None,
        *,
        correction: str = "linear",
        n_folds: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.regressor = regressor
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
        """
        regressor = self._checked_regressor()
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
        check_trainable(chosen, self.n_folds)
        self._state, self.out_of_fold_ = fit_state(
            chosen, regressor, self.correction, self.n_folds, self.random_state
        )
        digests = [digest for each in chosen for digest in fingerprints(each)]
        folds = self.out_of_fold_.assign(model=self._state.training["id"], fingerprint=digests)
        self._settings = {name: getattr(self, name) for name in _SETTINGS}
        self._folds, self._file = folds[COLUMNS].reset_index(drop=True), None
        return self

    def predict(self, cohort: Cohort) -> pd.DataFrame:
        """Estimate each scan's brain age.

        A cohort on another atlas is read through `transfer`'s geometry method, with a warning.

        Returns
        -------
        DataFrame
            On the cohort's index: `participant_id`, `age`, `predicted_age`, `lower` and `upper`
            (a 90 % interval for chronological age), `gap` (predicted − age), `corrected_gap`,
            `n_imputed` (regions filled in), `calibrated` (a site calibration was applied),
            `status` ("ok") and `outlier`. Without an age the gaps are NaN.
        """
        return self._score(cohort).table()

    def contributions(self, cohort: Cohort) -> pd.DataFrame:
        """Each region's output in years, scans × regions. A row's mean is `predicted_age`."""
        return self._score(cohort).contributions()

    def regional_gaps(self, cohort: Cohort) -> pd.DataFrame:
        """Contributions less what controls of that age show. A row's mean is `corrected_gap`."""
        return self._score(cohort).regional_gaps()

    def coverage(self, cohort: Cohort, controls: Label | None = None) -> pd.DataFrame:
        """How often the intervals hold unseen controls' ages: overall, by decade and by site.

        Warns where ten or more people are covered less than 80 % of the time.
        """
        check_cohort("cohort", cohort)
        cohort = select_controls(cohort, controls, "the coverage")
        table = coverage_table(self.predict(cohort).join(cohort.participants.filter(["site"])))
        warn_of_poor_coverage(table)
        return table

    def calibrate(
        self, cohort: Cohort | None = None, controls: Label | Cohort | None = None
    ) -> Self:
        """Return a new model, adapted to each site in `cohort` from its controls.

        A site's regional offsets from the training set's age trend are removed from its scans.
        The corrected gap, regional gaps and intervals are then centred on its controls. Sites
        calibrated earlier are kept. Use 20 or more people a site, of ages like the patients'.

        Parameters
        ----------
        cohort : Cohort
            Without a `site` column it is one site, and its calibration applies to every scan.
        controls : str, optional
            As in `fit`. ``calibrate(controls=cohort)`` is taken for ``calibrate(cohort)``.
        """
        if cohort is None and isinstance(controls, Cohort):
            cohort, controls = controls, None
        cohort, controls = cast(Cohort, cohort), cast(Label | None, controls)
        check_cohort("cohort", cohort)
        local = select_controls(cohort, controls, "the calibration")
        state = self._state_for(local.atlas)
        _hazards.warn_of_age_range(state, local.participants)
        if self._folds is None and set(state.training["sites"]) & set(
            local.participants.get("site", [])
        ):
            warn(
                "These sites were in the training set, and the model's folds file is absent. Any "
                "control that was trained on will pull the site's centre off.",
                TrainingScansWarning,
            )
        return self._with(calibrate_state(state, local, self.folds_))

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
        """
        target = atlas_or_cohort
        target = target if isinstance(target, Cohort) else load_atlas(target)
        return self._with(_moving.move(self.fitted, target, paired, method, controls))

    def save(self, path: PathLike, *, overwrite: bool = False, folds: bool = False) -> None:
        """Write one safetensors file, which holds no participant's id or row.

        With `folds`, write `folds_` too if there are any, beside it as ``<name>.folds.csv``, where
        `load_model` finds it. Group statistics need that file; it holds ids, so do not share it.
        """
        state = export_state(self.fitted)
        tree = {"package_version": __version__, "settings": self._settings, "state": state}
        table = self.folds_ if folds else None
        table = table if table is not None and len(table) else None
        if table is not None:
            check_writable(folds_path(path), overwrite)
        with atomic_file(path, overwrite) as scratch:
            write_archive(tree, scratch)
            if table is not None:
                write_csv(table, folds_path(scratch), index=False)

    def info(self) -> dict[str, Any]:
        """The atlas, settings, training summary, transfer and calibration, as plain values."""
        versions = self._file or {"package_version": __version__}
        return versions | summarise(self.fitted, self._settings)

    @property
    def atlas(self) -> Atlas:
        return self.fitted.atlas

    @property
    def regressor_(self) -> Any:
        return self.fitted.networks[0].regressor

    @property
    def folds_(self) -> pd.DataFrame | None:
        return None if self._folds is None else self._read_folds(self._folds)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_state")

    @property
    def fitted(self) -> State:
        if not hasattr(self, "_state"):
            raise NotFittedError("This BrainAgeModel is not fitted yet. Call fit, or load_model.")
        return self._state

    def _read_folds(self, folds: FoldsLike) -> pd.DataFrame:
        return read_folds(folds, self.fitted.training["id"], self.fitted.n_folds)

    def _checked_regressor(self) -> Any:
        check_choice("correction", self.correction, CORRECTIONS)
        check_count("n_folds", self.n_folds, minimum=2)
        if self.random_state is not None:
            check_count("random_state", self.random_state, minimum=0)
        if self.regressor is None:
            return VNNRegressor(random_state=self.random_state)
        if isinstance(self.regressor, type) or not hasattr(self.regressor, "predict"):
            raise InputError(
                f"regressor must be an estimator, such as VNNRegressor(); got {self.regressor!r}."
            )
        return self.regressor

    def _with(self, state: State) -> Self:
        other = copy.copy(self)
        other._state = state
        return other

    def _state_for(self, atlas: Atlas) -> State:
        state = self.fitted
        if atlas == state.atlas:
            return state
        moved = _moving.move(state, atlas, None, "geometry", None)
        if not _moving.reads_natively(state, atlas):
            warn(
                f"The scans are on {atlas.name} and the model is on {state.atlas.name}, so it was "
                "transferred from geometry alone. To choose how, use transfer.",
                TransferWarning,
            )
        return moved

    def _score(self, cohort: Cohort) -> Scores:
        check_cohort("cohort", cohort)
        scores = Scores(self._state_for(cohort.atlas), cohort)
        _hazards.warn_of_hazards(scores)
        try:
            _hazards.warn_of_training_scans(cohort, self.folds_)
        except InputError as error:  # Predictions do not depend on the folds file.
            warn(str(error), TrainingScansWarning)
        return scores


def load_model(path: PathLike) -> BrainAgeModel:
    """Open a model file, or with ``"reference"`` the bundled model. No code is run.

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or has a newer format than this release reads.
    """
    if path == REFERENCE:
        with as_file(files("neurovnn.brainage") / "reference.safetensors") as bundled:
            return load_model(bundled)
    path = Path(path).expanduser()
    tree = read_archive(path)
    try:
        state = import_state(tree["state"])
        model = BrainAgeModel(clone(state.networks[0].regressor), **tree["settings"])
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} holds something that this neurovnn, {__version__}, does not know: {error}. "
            f"It was written by {tree.get('package_version')}; upgrade neurovnn."
        ) from error
    model._state, model._settings = state, tree["settings"]
    model._file = {name: tree[name] for name in ("format_version", "package_version")}
    if state.training.get("bundled"):  # None of a lab's own people trained it.
        model._folds = pd.DataFrame(columns=COLUMNS)
    elif folds_path(path).is_file():
        model._folds = folds_path(path).absolute()
    return model
