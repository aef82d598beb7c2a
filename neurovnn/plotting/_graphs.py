"""What the plots of a model's graph share."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from neurovnn.atlas import STRUCTURES, Atlas, AtlasLike, load_atlas
from neurovnn.brainage import BrainAgeModel
from neurovnn.exceptions import InputError


def regressor_and_atlas(
    model: Any, atlas: AtlasLike | None, attribute: str, wanted: str
) -> tuple[Any, Atlas | None]:
    """The fitted regressor that has `attribute`, and the atlas of its regions if that is known."""
    known = None if atlas is None else load_atlas(atlas)
    if isinstance(model, BrainAgeModel):
        # After a transfer the networks may still work on the atlas that they were trained on.
        home, model = model.fitted.route.home, model.regressor_
        if known not in (None, home):
            raise InputError(f"This model's graph is on {home.name}; leave atlas out.")
        known = home
    elif hasattr(model, "fit"):
        check_is_fitted(model)
    if not hasattr(model, attribute):
        raise InputError(f"This plot needs {wanted}; got {type(model).__name__}.")
    if known is not None:
        _check_regions(model, known)
    return model, known


def _check_regions(regressor: Any, atlas: Atlas) -> None:
    if regressor.n_features_in_ not in (len(atlas), len(atlas) + len(STRUCTURES)):
        raise InputError(
            f"The model has {regressor.n_features_in_} regions and {atlas.name} has {len(atlas)}. "
            "Give the atlas that it was fitted on."
        )
    names = list(getattr(regressor, "feature_names_in_", atlas.regions))[: len(atlas)]
    if names != atlas.regions and not set(names).isdisjoint(atlas.regions):
        raise InputError(
            f"The model's columns are not the regions of {atlas.name} in their order. Fit it on "
            "a Cohort's thickness, and give that cohort's atlas."
        )


def require_atlas(atlas: Atlas | None) -> Atlas:
    if atlas is None:
        raise InputError("A regressor does not know where its regions lie. Give its atlas as well.")
    return atlas
