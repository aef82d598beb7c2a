"""From tables of facts to who each scan is. Nothing here reads a file."""

from neurovnn.people._cells import (
    MISSING_CODE,
    as_label,
    as_millimetres,
    as_number,
    clean,
    labels_in,
    name_key,
    name_words,
    typed_column,
    value_key,
)
from neurovnn.people._clock import scan_times, visit_order
from neurovnn.people._diagnoses import diagnosis_columns, is_control, word_diagnoses
from neurovnn.people._ids import LONGITUDINAL, person_of, scan_names
from neurovnn.people._inputs import (
    Recode,
    Source,
    Statements,
    Table,
    Where,
    check_statements,
    value_map,
)
from neurovnn.people._labels import known_sexes, tidied
from neurovnn.people._read import People, measured_in_scans, read_frame, read_people
from neurovnn.people._reading import Reading
from neurovnn.people._scans import Identified, identify
from neurovnn.people._sites import pipelines_in, split_pipeline, usual_definition
from neurovnn.people._words import ID_ROLES, propose
