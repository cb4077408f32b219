"""Barycenters, subspaces and coefficients, each with a confidence radius."""

import lazy_loader

# Few of the names need scikit-learn, so each loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
