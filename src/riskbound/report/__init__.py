"""Plots, and one self-contained HTML page for a reviewer."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads its libraries on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
