"""The `Cohort`, its checks and the simulator. Nothing here reads a file."""

from neurovnn.cohort._cohort import Cohort
from neurovnn.cohort._controls import (
    Label,
    check_cohort,
    evident_control_label,
    find_control_label,
    group_labels,
    in_group,
    person_weights,
    pool_controls,
    select_controls,
    tell_left_out,
)
from neurovnn.cohort._fingerprints import check_same_scans, fingerprints, fixed_order
from neurovnn.cohort._measures import (
    Measure,
    as_volumes,
    lacks_volumes,
    measures,
    node_weights,
    nodes,
    with_volumes,
)
from neurovnn.cohort._pipelines import is_among, kinds_of, pipelines_of, stated_kinds
from neurovnn.cohort._relatives import clusters
from neurovnn.cohort._screen import (
    check_both_hemispheres,
    combine,
    in_atlas_order,
    missing_hemisphere,
    other_measure,
    why_unmatched,
)
from neurovnn.cohort._simulate import PATIENT_EFFECT, planted_thinning, simulate_cohort
from neurovnn.cohort._symmetry import misread_hemispheres
