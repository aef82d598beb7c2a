import hashlib
import pickle
import struct

import numpy as np
import pytest
from input_files import load, notices, people, thickness, write

from neurovnn.cohort import Cohort, fingerprints
from neurovnn.exceptions import DataWarning


def test_a_fingerprint_is_the_digest_of_whole_microns():
    cohort = Cohort(thickness(ids=range(300)))
    cohort.thickness.iloc[299, 0] = np.nan
    microns = [0, *(round(value * 1000) for value in cohort.thickness.iloc[299, 1:])]
    digest = hashlib.sha256(struct.pack("<68i", *microns)).hexdigest()
    assert fingerprints(cohort)[299] == f"scan-{digest[:12]}"


def test_copies_in_a_dataframe_are_told_while_two_remain():
    table = thickness()
    table.iloc[1], table.iloc[2] = table.iloc[0], table.iloc[0] + 1e-6
    with pytest.warns(DataWarning, match="same thickness: sub-1 and sub-2, sub-1 and sub-10"):
        cohort = Cohort(table)
    assert "thickness: sub-2 and sub-10." in notices(cohort.subset([False, True, True, True]))
    assert cohort.subset([False, False, True, True]).notices == []


def test_a_subset_tells_only_of_its_own_scans():
    table = thickness()
    table.iloc[0] = np.nan
    table.iloc[1:3, 0] = -9999
    with pytest.warns(DataWarning):
        cohort = Cohort(table, people().assign(age=[30, np.nan, np.nan, 40]))
    part = pickle.loads(pickle.dumps(cohort)).subset([False, True, True])
    assert part.notices == [
        "1 thickness value of -9999 read as missing.",
        "Kept 1 scan with up to 5 % of regions missing, which a model fills in: sub-10.",
        "No usable age for 1 scan, which can be predicted but not trained on: sub-10.",
    ]
    assert part.subset([False, True]).notices == []
    assert "Excluded 1 of 4" in notices(cohort)


def test_notices_from_files_follow_prefixed_scans(tmp_path):
    write(tmp_path / "t.csv", thickness())
    write(tmp_path / "p.csv", "id,age_months\nsub-1,300\nsub-1,400\nsub-10,500\nsub-11,600")
    files = '[{path = "t.csv"}, {path = "p.csv", role = "participants"}]'
    cohort = load(write(tmp_path / "study.toml", f'id_prefix = "B"\nfiles = {files}'))
    assert "Conflicting values of age" in notices(cohort)
    assert "No row in the participants" in notices(cohort)
    (left,) = cohort.subset([False, False, True, True]).notices
    assert "converted from months" in left
