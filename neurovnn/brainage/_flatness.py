"""Whether controls' gaps still depend on their age."""

import numpy as np
import pandas as pd
from scipy import stats

from neurovnn._messages import warn
from neurovnn.brainage._markers import MARKERS, known_gaps
from neurovnn.exceptions import AgeTrendWarning

_FEWEST_PEOPLE = 15
_LARGE_R, _UNLIKELY = 0.15, 0.001


def warn_of_age_trend(controls: pd.DataFrame, remedy: str, n_trained: float = np.inf) -> None:
    """Look for a slope or a curve in `predict`'s gaps.

    A correction from `n_trained` other people has an error of its own, which is allowed for.
    """
    aged = controls[controls["age"].notna()]
    people = aged.filter(["age", *known_gaps()]).groupby(aged["participant_id"].to_numpy()).mean()
    if len(people) < _FEWEST_PEOPLE or people["age"].nunique() < 3:
        return
    years = (people["age"] - people["age"].mean()).to_numpy()
    line_and_bend = np.linalg.qr(np.vander(years, 3, increasing=True))[0][:, 1:]
    freedom, found = 1 / (1 / len(people) + 1 / n_trained) - 3, []
    for column in people.columns[1:]:
        gaps = (people[column] - people[column].mean()).to_numpy()
        if not gaps @ gaps > 1e-12:  # also if the model has no such gap
            continue
        line, bend = gaps @ line_and_bend / np.linalg.norm(gaps)
        share = min(line**2 + bend**2, 1 - 1e-12)
        p = stats.f.sf(share / 2 / (1 - share) * freedom, 2, freedom)
        if share > _LARGE_R**2 and p < _UNLIKELY:
            size = f"r = {np.corrcoef(gaps, years)[0, 1]:+.2f}"
            curved = f"along a curve, R = {share**0.5:.2f}"
            found.append(f"{MARKERS[column].words} ({size if abs(line) > abs(bend) else curved})")
    if found:
        warn(
            f"The controls' gap still follows their age: the {' and the '.join(found)}. Groups of "
            f"different ages will differ for that reason alone. {remedy}",
            AgeTrendWarning,
        )
