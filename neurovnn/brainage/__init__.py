"""From a cohort to brain-age gaps, their statistics, and the model file."""

from neurovnn.brainage._evaluation import Evaluation, evaluate
from neurovnn.brainage._groups import GroupComparison, compare_groups
from neurovnn.brainage._model import BrainAgeModel, load_model

__all__ = [
    "BrainAgeModel",
    "Evaluation",
    "GroupComparison",
    "compare_groups",
    "evaluate",
    "load_model",
]
