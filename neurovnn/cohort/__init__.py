"""The `Cohort`, its checks, scan identity and the simulator. Nothing here reads a file."""

from neurovnn.cohort._cells import (
    MISSING_CODE,
    as_label,
    as_millimetres,
    as_number,
    clean,
    typed_column,
)
from neurovnn.cohort._cohort import Cohort
from neurovnn.cohort._controls import (
    Label,
    check_cohort,
    evident_control_label,
    find_control_label,
    group_labels,
    in_group,
    person_weights,
    select_controls,
    tell_left_out,
)
from neurovnn.cohort._covariates import (
    ID_ROLES,
    check_columns,
    is_age_unit,
    name_key,
    role_candidates,
    tidy,
    tidy_labels,
)
from neurovnn.cohort._fingerprints import fingerprints, note_copies
from neurovnn.cohort._ids import (
    LONGITUDINAL,
    pair_loosely,
    person_of,
    scan_names,
    session_key,
    session_of,
)
from neurovnn.cohort._pairs import check_same_scans
from neurovnn.cohort._pipelines import is_before_12_7, pipelines_of, warn_of_pipeline_change
from neurovnn.cohort._screen import (
    check_both_hemispheres,
    combine,
    in_atlas_order,
    missing_hemisphere,
    other_measure,
    why_unmatched,
)
from neurovnn.cohort._simulate import PATIENT_EFFECT, planted_thinning, simulate_cohort
from neurovnn.cohort._stack import stack

__all__ = [
    "ID_ROLES",
    "LONGITUDINAL",
    "MISSING_CODE",
    "PATIENT_EFFECT",
    "Cohort",
    "Label",
    "as_label",
    "as_millimetres",
    "as_number",
    "check_both_hemispheres",
    "check_cohort",
    "check_columns",
    "check_same_scans",
    "clean",
    "combine",
    "evident_control_label",
    "find_control_label",
    "fingerprints",
    "group_labels",
    "in_atlas_order",
    "in_group",
    "is_age_unit",
    "is_before_12_7",
    "missing_hemisphere",
    "name_key",
    "note_copies",
    "other_measure",
    "pair_loosely",
    "person_of",
    "person_weights",
    "pipelines_of",
    "planted_thinning",
    "role_candidates",
    "scan_names",
    "select_controls",
    "session_key",
    "session_of",
    "simulate_cohort",
    "stack",
    "tell_left_out",
    "tidy",
    "tidy_labels",
    "typed_column",
    "warn_of_pipeline_change",
    "why_unmatched",
]
