import numpy as np
import pytest
from sklearn.linear_model import Ridge

import neurovnn as nv


@pytest.fixture(scope="package")
def ridge(simulate):
    return nv.BrainAgeModel(Ridge(3), n_folds=2).fit(simulate(200, 0))


@pytest.fixture(scope="package")
def staged(simulate):
    """Make 240 strangers in three stages, thinned evenly by `thinning(people)` mm."""
    cohort = simulate(240, 11)
    people = cohort.participants.assign(stage=np.arange(240) % 4 % 3)
    people["participant_id"] += "x"
    people["group"] = np.array(["control", "mild", "late"])[people["stage"]]

    def make(thinning=lambda people: 0.08 * people["stage"], **columns):
        thickness = cohort.thickness.sub(thinning(people), axis=0)
        return nv.Cohort(thickness, people.assign(**columns))

    return make
