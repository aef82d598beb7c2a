import numpy as np
import pandas as pd
import pytest
from input_files import load, reasons

from neurovnn.exceptions import InputError


def test_ixi(real_data):
    path = real_data / "ixi" / "IXI_aparc_thickness.csv"
    cohort = load(path, participants=real_data / "ixi" / "IXI_age_gender.csv")
    assert (len(cohort), cohort.participants["age"].count()) == (576, 556)
    assert set(cohort.participants["sex"].dropna()) == {"1", "2"}
    raw = pd.read_csv(path)[[f"{region}_thickness" for region in cohort.atlas.regions]]
    np.testing.assert_allclose(cohort.thickness, raw)


def test_fcon1000(real_data):
    cohort = load(real_data / "fcon1000" / "fcon1000.csv")
    assert cohort.thickness.shape == (1078, 148)
    assert (cohort.participants["age"].count(), cohort.participants["site"].nunique()) == (1078, 23)


def test_abide_has_1007_people_complete_on_three_atlases(real_data):
    folder = real_data / "abide"
    annots = (folder / "lh.500.aparc.annot", folder / "rh.500.aparc.annot")
    people = folder / "participants.tsv"
    cohorts = [
        load(*folder.glob("?h.aparc_table_thickness.tsv"), participants=people),
        load(*folder.glob("?h.aparc.a2009s*"), participants=folder / "ABIDE_Phenotype.csv"),
        load(folder / "thickness_308.csv", atlas=annots, participants=people),
    ]
    assert [len(cohort) + len(cohort.excluded) for cohort in cohorts] == [1035, 1035, 1034]
    assert len(set.intersection(*(set(c.thickness.dropna().index) for c in cohorts))) == 1007
    np.testing.assert_allclose(*(cohort.participants["age"] for cohort in cohorts[:2]))
    with pytest.raises(InputError, match="holds surface area"):
        load(folder / "lh.aparc_table_area.tsv")


@pytest.mark.parametrize("atlas", ["desikan", "destrieux"])
def test_aomic_and_the_cat12_sample(real_data, atlas):
    folder = real_data / "aomic"
    cohort = load(folder, atlas=atlas, participants=folder / "participants.tsv")
    assert (len(cohort), cohort.participants["age"].count()) == (226, 224)
    sample = load(real_data / "samples" / "cat12", atlas=atlas)
    assert list(reasons(sample)) == ["sub-01_ses-test_T1w"]  # It has a report, and no regions.
    assert np.corrcoef(sample.thickness.iloc[0], cohort.thickness.mean())[0, 1] > 0.6


def test_the_cat12_report_sample(real_data):
    from neurovnn.io.formats._cat12 import read_report

    facts = read_report(real_data / "samples" / "cat12" / "cat_sub-01_ses-test_T1w.xml")
    assert facts["image_quality"] == pytest.approx(81.71, abs=0.01)
    assert facts["tiv"] == pytest.approx(1165.78, abs=0.01)
    assert facts["cat12_version"] == "26.0.rc3 r3250"


@pytest.mark.parametrize(
    ("atlas", "file"),
    [("desikan", "aparc"), ("dkt", "aparc.DKTatlas"), ("destrieux", "aparc.a2009s")],
)
def test_freesurfer_6_and_7(real_data, atlas, file):
    folders = sorted((real_data / "samples").glob("freesurfer?"))
    cohort = load(*folders, atlas=atlas)
    for scan, folder in zip(["sub-01", "sub-02"], folders, strict=True):
        halves = [folder / scan / "stats" / f"{side}.{file}.stats" for side in ("lh", "rh")]
        expected = np.concatenate([np.loadtxt(half, usecols=4) for half in halves])
        np.testing.assert_array_equal(cohort.thickness.loc[scan], expected)
