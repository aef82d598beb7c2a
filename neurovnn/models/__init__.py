"""scikit-learn estimators on arrays of shape (n_scans, n_regions).

Names are imported on first use, so that the estimators without a network do not wait for torch.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
