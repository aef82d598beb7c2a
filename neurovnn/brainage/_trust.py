"""Whether a model suits each scan's site, and whether the scan's interval can be trusted."""

import numpy as np

from neurovnn._messages import some
from neurovnn.brainage._coverage import FEWEST_TO_JUDGE, POOR_COVERAGE, decade_name
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted


def why_sites_are_new(fitted: Fitted, sites: set[str]) -> str | None:
    """What speaks against the model at these sites, to none of which a calibration applies."""
    if not sites:
        return None
    if fitted.calibration:
        return (
            f"The model is calibrated to {some(fitted.calibration)}, not to {some(sorted(sites))}."
        )
    if fitted.provenance.caveat:
        return f"{fitted.provenance.caveat} It is not calibrated to these data."
    if fitted.route.last_move:
        return f"The model has not been calibrated since its transfer to {fitted.atlas.name}."
    if new := [each for each in sites - {UNNAMED_SITE} if not fitted.provenance.trained_at(each)]:
        return f"The model is neither trained on nor calibrated to the sites {some(sorted(new))}."
    return None


def well_covered(fitted: Fitted, ages: np.ndarray) -> np.ndarray:
    """Tell at which ages the intervals were seen to hold, out of fold."""
    trained = fitted.provenance
    decades = {
        row.level
        for row in trained.coverage
        if row.n_people >= FEWEST_TO_JUDGE and row.coverage >= POOR_COVERAGE
    }
    seen = (ages >= trained.age_range[0]) & (ages <= trained.age_range[1])
    return seen & np.array([decade_name(age) in decades for age in ages])
