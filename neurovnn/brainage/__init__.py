"""From a cohort to brain-age gaps, their statistics, and the model file."""

from neurovnn.brainage._model import BrainAgeModel, load_model

__all__ = ["BrainAgeModel", "load_model"]
