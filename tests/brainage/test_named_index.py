"""A table indexed by participant_id has that name both as its index and as a column."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import neurovnn as nv


@pytest.mark.filterwarnings("ignore:Only the group .control. is used")
@pytest.mark.filterwarnings("ignore::neurovnn.TrainingScansWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.FewControlsWarning")
def test_results_do_not_depend_on_the_name_of_the_index(simulate):
    plain = simulate(90, 0, "desikan", patient_share=0.3)
    people = plain.participants.set_index("participant_id")
    named = nv.Cohort(plain.thickness.set_axis(people.index), people)
    results = []
    for cohort in (plain, named):
        model = nv.BrainAgeModel(Ridge()).fit(cohort).calibrate(cohort)
        by_site = nv.evaluate(cohort, Ridge(), scheme="site", baselines=(), n_bootstrap=100)
        results.append([model.predict(cohort), by_site])
    (gaps, by_site), (named_gaps, named_by_site) = results
    assert named_gaps.index.name == "participant_id"
    np.testing.assert_allclose(gaps["corrected_gap"], named_gaps["corrected_gap"])
    pd.testing.assert_frame_equal(by_site.summary, named_by_site.summary)
