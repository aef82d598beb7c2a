from xml.etree import ElementTree

import numpy as np
import pytest

from neurovnn.cohort._simulate import simulate_cohort
from neurovnn.io import load_cohort
from neurovnn.io.formats._cat12_writer import write_cat12_dataset


@pytest.mark.parametrize("n_sessions", [1, 2])
def test_cat12_files_read_back_as_the_same_cohorts(tmp_path, n_sessions):
    atlases = ["schaefer100", "schaefer400", "desikan", "destrieux"]
    cohorts = [simulate_cohort(4, atlas, 0, n_sessions=n_sessions) for atlas in atlases]
    folder = write_cat12_dataset(cohorts, tmp_path / "study")
    for cohort in cohorts:
        read = load_cohort(folder, participants=folder / "participants.tsv", atlas=cohort.atlas)
        np.testing.assert_allclose(read.thickness, cohort.thickness, rtol=1e-13)
        columns = cohort.participants.columns
        assert read.participants[columns].values.tolist() == cohort.participants.values.tolist()
        assert read.simulated


def test_cat12_names_are_in_the_order_of_a_real_file(tmp_path, real_data):
    cohorts = [simulate_cohort(1, atlas, 0) for atlas in ("desikan", "destrieux")]
    written = ElementTree.parse(next(write_cat12_dataset(cohorts, tmp_path).rglob("catROIs_*")))
    real = ElementTree.parse(real_data / "samples/cat12/catROIs_IXI002-Guys-0828-T1.xml")
    for tag in ("aparc_DK40", "aparc_a2009s"):
        ours, theirs = ([i.text for i in x.findall(f"{tag}/names/item")] for x in (written, real))
        assert ours == theirs != []


@pytest.mark.parametrize("atlas", ["schaefer600", "schaefer1000", "glasser"])
def test_the_larger_atlases_come_back_from_cat12s_files(tmp_path, atlas):
    cohort = simulate_cohort(3, atlas=atlas, random_state=0)
    read = load_cohort(write_cat12_dataset([cohort], tmp_path / "study") / "derivatives")
    assert read.atlas.name == atlas
    np.testing.assert_allclose(read.thickness, cohort.thickness)
    np.testing.assert_allclose(read.volumes, cohort.volumes)
