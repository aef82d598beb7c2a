"""The package's error, and one warning class per scientific hazard."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class NeuroVNNWarning(UserWarning):
    """Base of every warning that the package gives."""


class DataWarning(NeuroVNNWarning):
    """Scans or values were excluded, filled in, or left out of a fit."""


class CAT12VersionWarning(DataWarning):
    """A cohort mixes CAT12 versions from before and since 12.7, which redefined thickness."""


class FewControlsWarning(NeuroVNNWarning):
    """Too few control participants for a steady fit, calibration or transfer."""


class NoSignalWarning(NeuroVNNWarning):
    """Out of fold, a model does no better than guessing the median age."""


class NotCalibratedWarning(NeuroVNNWarning):
    """The model has not been calibrated to the scanner, pipeline or atlas of these scans."""


class AgeRangeWarning(NeuroVNNWarning):
    """Ages lie outside those that the model was trained on."""


class AgeTrendWarning(NeuroVNNWarning):
    """Controls' gaps still depend on their age after the correction."""


class OutlierWarning(NeuroVNNWarning):
    """Scans lie far from the training distribution."""


class TransferWarning(NeuroVNNWarning):
    """A model was moved to another atlas unasked, or lost its site calibration in the move."""


class TrainingScansWarning(NeuroVNNWarning):
    """Scans were, or may have been, scored by a network that was trained on them."""


class CoverageWarning(NeuroVNNWarning):
    """The 90 % intervals cover under 80 % of the controls in an age band or at a site."""


class SessionAgeWarning(NeuroVNNWarning):
    """A person's sessions share one age, so no yearly change can be estimated from them."""


class ComparisonWarning(NeuroVNNWarning):
    """A group statistic is weak or was skipped: too few people, or confounded groups."""
