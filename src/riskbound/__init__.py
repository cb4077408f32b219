"""Fast models that hold up on the tail, and certificates that are true and tight."""

import lazy_loader

__version__ = "0.2.0"

# The public names are listed in __init__.pyi; each loads its libraries on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
