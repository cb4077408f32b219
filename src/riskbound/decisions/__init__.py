"""A user's own loss: the decision of least risk, and bounds on what it costs."""

import lazy_loader

# SciPy's optimisers are slow to import, and only `minimize_risk` needs them.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
