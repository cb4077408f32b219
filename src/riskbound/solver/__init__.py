"""Loss × ambiguity set × penalty, minimised over blocks of rows."""

from .failures import describe_failure
from .fit import MAX_ITER, TOL, Fit, fit_linear
from .objective import Objective
from .penalty import Penalty

__all__ = ["MAX_ITER", "TOL", "Fit", "Objective", "Penalty", "describe_failure", "fit_linear"]
