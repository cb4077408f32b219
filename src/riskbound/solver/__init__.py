"""Loss × ambiguity set × penalty, minimised over blocks of rows."""

from .fit import MAX_ITER, TOL, Fit, fit_linear
from .objective import Objective
from .penalty import Penalty

__all__ = ["MAX_ITER", "TOL", "Fit", "Objective", "Penalty", "fit_linear"]
