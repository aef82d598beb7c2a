"""Write, vary, read, compare: each tool's names for FreeSurfer's atlases, and sessions."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from input_files import load, thickness, write

SEEDED = settings(max_examples=40, derandomize=True, deadline=None, database=None)
STYLES = {
    "freesurfer7": lambda side, label: f"{side}_{label}_thickness",
    "freesurfer6": lambda side, label: f"{side}_{label.replace('_and_', '&')}_thickness",
    "r": lambda side, label: f"{side}_{re.sub('_and_|-', '.', label)}_thickness",
    "enigma": lambda side, label: f"{side[0].upper()}_{label}_thickavg",
    "cat12": lambda side, label: side[0] + label,
}


@SEEDED
@given(
    atlas=st.sampled_from(["desikan", "dkt", "destrieux"]),
    style=st.sampled_from(list(STYLES)),
    ids=st.lists(
        st.from_regex(r"[0-9]{3}|S[0-9]{1,2}", fullmatch=True), min_size=2, max_size=5, unique=True
    ),
    forms=st.lists(st.sampled_from(["text", "transposed", "workbook"]), min_size=2, max_size=2),
    seed=st.integers(0, 1000),
)
def test_hemispheres_saved_each_in_its_own_way(atlas, style, ids, forms, seed):
    expected = thickness(atlas, ids, seed)
    with tempfile.TemporaryDirectory() as scratch:
        for at, (side, form) in enumerate(zip(("lh", "rh"), forms, strict=True)):
            half = expected.filter(regex=f"^{side}_").rename(
                columns=lambda name: STYLES[style](*name.split("_", 1))
            )
            half = half.sample(frac=1, random_state=seed + at)
            half = half.sample(frac=1, axis=1, random_state=seed)
            if form == "workbook":
                half.to_excel(Path(scratch, f"{side}.xlsx"), startrow=seed % 3, startcol=seed % 2)
            else:
                write(Path(scratch, f"{side}.tsv"), half if form == "text" else half.T, sep="\t")
        cohort = load(scratch)
    assert cohort.atlas.name == atlas and len(cohort) == len(ids)
    np.testing.assert_array_equal(cohort.thickness.loc[ids], expected)


@SEEDED
@given(
    visits=st.lists(
        st.tuples(st.sampled_from([1, 10, 11, 100]), st.sampled_from([1, 2, 10])),
        min_size=2,
        unique=True,
    ),
    scan_form=st.sampled_from(
        [
            "sub-{0}_ses-{1:02}_T1w",
            "/bids/sub-{0}/ses-{1}/anat/T1.nii",
            "sub-{0}_ses-{1}.long.sub-{0}",
        ]
    ),
    session_form=st.sampled_from(["ses-{:02}", "{}", "{:02}"]),
    per_person=st.booleans(),
    seed=st.integers(0, 1000),
)
def test_each_visit_gets_its_own_age(visits, scan_form, session_form, per_person, seed):
    expected = thickness("desikan", [scan_form.format(*visit) for visit in visits], seed)
    rows = [(f"sub-{p}", session_form.format(s), 20 + p / 2 + s / 100) for p, s in visits]
    ages = pd.DataFrame(rows, columns=["participant_id", "session_id", "age"])
    shuffled = ages.sample(frac=1, random_state=seed).set_index("participant_id")
    with tempfile.TemporaryDirectory() as scratch:
        sessions = Path(scratch) if per_person else write(Path(scratch, "visits.csv"), shuffled)
        for person, own in shuffled.groupby("participant_id") if per_person else ():
            write(Path(scratch, person, f"{person}_sessions.tsv"), own, sep="\t", index=False)
        cohort = load(write(Path(scratch, "t.csv"), expected), sessions=sessions)
    np.testing.assert_array_equal(cohort.thickness, expected)
    assert list(cohort.participants["participant_id"]) == list(ages["participant_id"])
    np.testing.assert_allclose(cohort.participants["age"], ages["age"])
