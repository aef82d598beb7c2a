"""From a cohort to brain-age gaps, their statistics, and the model file."""

from neurovnn.brainage._evaluation import Evaluation, evaluate
from neurovnn.brainage._groups import GroupComparison, compare_groups
from neurovnn.brainage._model import BrainAgeModel, load_model
from neurovnn.brainage._study import TransferStudy, transfer_study

__all__ = [
    "BrainAgeModel",
    "Evaluation",
    "GroupComparison",
    "TransferStudy",
    "compare_groups",
    "evaluate",
    "load_model",
    "transfer_study",
]
