"""From a cohort to brain-age gaps, their statistics, and the model file."""

from neurovnn.brainage._evaluation import Evaluation, evaluate
from neurovnn.brainage._model import BrainAgeModel, load_model

__all__ = ["BrainAgeModel", "Evaluation", "evaluate", "load_model"]
