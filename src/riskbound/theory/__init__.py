"""Published inequalities as plain formulas, a module for each subject.

Each returns numbers, never a certificate, and refuses inputs outside its hypotheses. The chance
of failure δ is given as `confidence_level` (0.95 by default) or as `failure_chance`.
"""

import lazy_loader

# Other packages need only a few of the formulas, so each name loads its module on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
