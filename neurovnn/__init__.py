"""Brain age from regional cortical thickness with coVariance neural networks.

Names are imported on first use, so that reading a table does not wait for torch.
"""

import lazy_loader as _lazy_loader

from neurovnn._version import __version__ as __version__

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
