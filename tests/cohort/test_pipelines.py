import pytest
from input_files import thickness

from neurovnn.cohort import Cohort, is_among, kinds_of, pipelines_of, stated_kinds


def cohort(**columns):
    return Cohort(thickness().assign(**columns))


@pytest.mark.filterwarnings("ignore:The scans come from different")
def test_pipelines_are_listed_once_with_their_versions():
    assert pipelines_of(cohort()) == ()
    mixed = cohort(
        pipeline=["CAT12", "CAT12", None, "freesurfer 6"],
        cat12_version=["12.9 r2577", "12.9 r2560", "1450", None],
    )
    assert pipelines_of(mixed) == ("CAT12 12.9", "CAT12 r1450", "FreeSurfer 6")


@pytest.mark.parametrize(
    ("trained", "new", "is_known"),
    [
        (("CAT12 12.6",), "CAT12 12.9", False),
        (("CAT12 26.0.rc3",), "CAT12 r2577", False),
        (("FreeSurfer",), "CAT12.9", False),
        ((), "CAT12 12.9", True),
        (("CAT12",), "CAT12 12.9", True),
        (("CAT12 12.7",), "CAT12 12.9", True),
        (("CAT12 12.6", "CAT12 12.8", "FreeSurfer"), "CAT12 12.9", True),
        (("CAT12 12.6",), None, True),
    ],
)
def test_a_pipeline_is_known_by_its_name_and_its_definition_of_thickness(trained, new, is_known):
    kind = kinds_of(cohort(pipeline=new).participants)[0]
    assert is_among(kind, stated_kinds(trained)) == is_known
