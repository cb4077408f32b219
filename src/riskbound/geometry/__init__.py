"""Barycenters, subspaces and coefficients, each with a confidence radius."""

import lazy_loader

# Only coefficient_radius needs scikit-learn, so each name loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
