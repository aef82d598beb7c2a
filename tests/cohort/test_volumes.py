import pickle

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from neurovnn.atlas import HEAD_SIZE, STRUCTURES
from neurovnn.cohort import Cohort, simulate_cohort
from neurovnn.exceptions import InputError

PARTS = list(STRUCTURES)


@pytest.fixture
def cohort():
    return simulate_cohort(12, "desikan", 0, n_sessions=2)


def test_volumes_follow_their_scans(cohort):
    volumes, thickness, people = cohort.volumes.copy(), cohort.thickness, cohort.participants
    old = people["age"] > 50
    assert_frame_equal(cohort.subset(old).volumes, volumes[old])
    assert_frame_equal(pickle.loads(pickle.dumps(cohort)).volumes, volumes)
    assert_frame_equal(cohort.with_parts(thickness[::-1] - 0.1).volumes, volumes[::-1])
    assert_frame_equal(cohort.with_parts(volumes=volumes[::-1] * 0.9).volumes, volumes * 0.9)
    for thinning in (0, 0.1):
        frames = [each[::-1].reset_index(drop=True) for each in (thickness - thinning, people)]
        assert_frame_equal(cohort.with_parts(*frames).volumes, volumes[::-1].reset_index(drop=True))
    cohort.thickness, cohort.participants = thickness[old], people[old]
    assert_frame_equal(cohort.volumes, volumes[old])
    with pytest.raises(InputError, match="share an index"):
        cohort.volumes = volumes.reset_index(drop=True)


def test_columns_under_other_names_in_either_unit(cohort):
    names = {"Left-Hippocampus": "Lhippo", "3rd-Ventricle": "X3rd.Ventricle", HEAD_SIZE: "ICV"}
    written, expected = cohort.volumes.rename(columns=names), cohort.volumes.copy()
    written.iloc[:5] /= 1000
    written.iloc[7, :3], expected.iloc[7, :3] = [0, -1, 1e6], np.nan
    read = Cohort(cohort.thickness.join(written), cohort.participants)
    assert_frame_equal(read.volumes, expected)
    assert "ICV" in read.participants
    alone = Cohort(cohort.thickness.join(written["ICV"]), cohort.participants)
    assert (alone.volumes, alone.volume_fault) == (None, None)


def test_a_persons_row_is_no_visits(cohort):
    first = cohort.volumes.groupby(cohort.participants["participant_id"]).transform("first")
    assert "same volumes" in cohort.with_parts(volumes=first).volume_fault


@pytest.mark.parametrize("scale", [1, 100, 1000, 1.5e6])
def test_ratios_to_head_size_are_a_fault(scale):
    cohort = simulate_cohort(100, "desikan", 0)
    ratios = cohort.volumes.copy()
    ratios[PARTS] = ratios[PARTS].div(ratios[HEAD_SIZE], axis=0) * scale
    cohort.volumes = ratios
    assert cohort.volumes is None
    assert "divided by head size" in cohort.volume_fault


def test_simulated_volumes_have_the_planted_effects():
    cohort = simulate_cohort(600, "desikan", 0)
    people, logs = cohort.participants, np.log(cohort.volumes)
    terms = {"age": people["age"], "ill": people["group"] == "patient", "head": logs[HEAD_SIZE]}
    design = pd.DataFrame(terms).assign(one=1).astype(float)
    chosen = logs[["Left-Hippocampus", "Right-Lateral-Ventricle"]]
    age, ill, head, _ = np.linalg.lstsq(design, chosen, rcond=None)[0]
    assert age[0] < 0 < age[1]
    assert ill[0] == pytest.approx(-0.09, abs=0.03)
    assert ill[1] > 0
    assert head[0] == pytest.approx(0.7, abs=0.15)
    by_sex = logs[HEAD_SIZE].groupby(people["sex"]).mean()
    assert by_sex["male"] - by_sex["female"] == pytest.approx(0.12, abs=0.03)
