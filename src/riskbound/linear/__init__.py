"""One fit of a robust linear model, and the estimators, paths and tuning that are built on it."""

import lazy_loader

# Only the estimators need scikit-learn, which takes longer to import than most fits take.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
