"""The Wasserstein ball, which moves the rows' features where other sets reweight the rows."""

import math
from numbers import Real
from typing import Any, NoReturn, Self

from riskbound.checks import InputError, check_number

from .base import AmbiguitySet

_DUAL_NORMS = {1: math.inf, 2: 2.0, math.inf: 1.0}


class Wasserstein(AmbiguitySet):
    """Distributions reached by moving the features, by `radius` on average. Targets stay.

    It is an `ambiguity` for the linear estimators, their CV forms and `risk_path`. With ‖w‖ the
    coefficients' dual norm, the worst case is exactly

    - mean loss + radius·L·‖w‖, for a loss whose slope is at most L: the logistic loss of two
      classes, and the hinge, absolute, quantile and Huber losses;
    - (√(mean loss) + radius·c·‖w‖)², for the squared loss (c = 1/√2) and the squared hinge
      (c = 1). There `radius` limits the root mean square of the moves.

    Other losses are refused. So is any use that sees only the losses, such as `worst_case`.

    Parameters
    ----------
    radius : float
        In the units of `X` as it is given, so standardise columns that are in different units.
    norm : {2, 1, math.inf}
        How a move is measured. With `math.inf` every feature may move by `radius` at once, the
        dual norm is the lasso's, and some coefficients are exactly zero.

    Examples
    --------
    >>> from riskbound import RobustRegressor
    >>> model = RobustRegressor(Wasserstein(0.1), loss="absolute", alpha=0)
    >>> round(model.fit([[0], [1], [2]], [0, 2, 4]).robust_risk_, 6)
    0.2
    """

    name = "wasserstein"
    size_name = "radius"

    def __init__(self, radius: float, *, norm: float = 2) -> None:
        self.radius = radius
        self.norm = norm
        self.radius_at(1)
        if isinstance(norm, bool) or not isinstance(norm, Real) or norm not in _DUAL_NORMS:
            raise InputError(f"norm must be 1, 2 or math.inf; got {norm!r}.")

    @property
    def dual_norm(self) -> float:
        return _DUAL_NORMS[self.norm]

    def radius_at(self, size: float) -> float:
        """Return the radius, which does not depend on the sample's size."""
        return check_number(self.radius, "radius", low=0)

    def resized(self, radius: float) -> Self:
        return type(self)(radius, norm=self.norm)

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise self.cannot_reweight()

    _maximise = curvature = dual = _conic_form = _refuse
