import pytest
from input_files import thickness

from neurovnn.cohort import Cohort, pipelines_of, warn_of_pipeline_change
from neurovnn.exceptions import CAT12VersionWarning, NotCalibratedWarning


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
    ("trained", "new", "category"),
    [
        (["CAT12 12.6"], "CAT12 12.9", CAT12VersionWarning),
        (["CAT12 26.0.rc3"], "CAT12 r2577", CAT12VersionWarning),
        (["FreeSurfer"], "CAT12.9", NotCalibratedWarning),
    ],
)
def test_a_change_of_pipeline_is_told(trained, new, category):
    with pytest.warns(category, match=trained[0]):
        warn_of_pipeline_change(trained, cohort(pipeline=new))


@pytest.mark.parametrize(
    "trained", [[], ["CAT12"], ["CAT12 12.7"], ["CAT12 12.6", "CAT12 12.8", "FreeSurfer"]]
)
def test_a_known_or_unknown_pipeline_is_not(trained, recwarn):
    warn_of_pipeline_change(trained, cohort(pipeline="CAT12 12.9"))
    warn_of_pipeline_change(trained, cohort())
    assert not recwarn
