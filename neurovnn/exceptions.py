"""The package's error, and one warning class per scientific hazard."""


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the remedy."""


class NeuroVNNWarning(UserWarning):
    """Base of every warning that the package gives."""


class DataWarning(NeuroVNNWarning):
    """Scans or values were excluded, filled in, or left out of a fit."""


class CAT12VersionWarning(DataWarning):
    """A cohort mixes CAT12 versions from before and since 12.7, which redefined thickness."""
