"""HTML reports.

Names are imported on first use, so that a surface plot does not wait for torch.
"""

import lazy_loader as _lazy_loader

__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
