"""A solution with its certificate."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from decimal import ROUND_FLOOR
from typing import Any

from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError
from riskbound.results.formatting import as_json, format_between, format_number
from riskbound.results.layout import Summarised

from .data import NominalData, check_data


class Witness(ABC):
    """An admissible perturbation of the data, kept in factored form."""

    def apply(self, A: Any, b: ArrayLike) -> tuple[Any, Floats]:
        """Return the perturbed A and b, given those that were fitted."""
        data = check_data(A, b)
        if data.A.shape != self.shape:
            raise InputError(
                f"A has shape {data.A.shape}, but this witness belongs to a problem of shape "
                f"{self.shape}; pass the data that were fitted."
            )
        return self.perturb(data)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The shape of A."""

    @abstractmethod
    def perturb(self, data: NominalData) -> tuple[Any, Floats]:
        """Do the work of `apply` on checked data."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """Return the factors as plain Python values."""


@dataclass(frozen=True, eq=False)
class RobustFit(Summarised):
    """Coefficients, and what is proved about their worst residual norm.

    The bounds are deterministic. They assume only that the true data lie in the stated set, and
    they hold up to floating-point rounding.

    Attributes
    ----------
    x : ndarray of shape (n,)
    value : float
        No admissible perturbation gives `x` a larger residual.
    attained : float
        The residual of `x` at `witness`.
    lower : float
        No coefficients have a worst residual below this.
    witness : Witness
        `witness.apply(A, b)` returns the perturbed data.
    converged : bool
        Whether `value - lower` is within the tolerance, which proves `x` optimal.
    exact : bool
        Whether `attained` reaches `value`, which proves that `value` is the worst case of `x`.
    penalty : float or None
        For a `NormBall` fit, the ridge penalty that gives the same `x`.
    message : str
        Why `value` is infinite, if it is.
    """

    x: Floats
    value: float
    attained: float
    lower: float
    witness: Witness
    converged: bool
    exact: bool
    penalty: float | None = None
    message: str = ""

    def _summary(self) -> str:
        if math.isinf(self.value):
            return f"The worst-case residual has no finite bound: {self.message}."
        worst = format_number(self.value, 6)
        if not self.exact:
            worst = format_between(self.attained, self.value)
        if self.converged:
            return f"The worst-case residual is {worst}, and no x does better."
        return (
            f"The worst-case residual is {worst}. This x is not proved optimal, "
            f"but none goes below {format_number(self.lower, 6, ROUND_FLOOR)}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values, with None for an infinite number."""
        return as_json(vars(self)) | {"witness": self.witness.to_dict()}


def is_closed(upper: Any, lower: Any, tol: float, rounding: Any) -> Any:
    """Say whether finite bounds agree to a relative tolerance, or to rounding."""
    return upper - lower <= tol * upper + rounding


def conclude(
    x: Floats,
    witness: Witness,
    *,
    rounding: float,
    value: float,
    attained: float,
    lower: float,
    tol: float,
    penalty: float | None = None,
    message: str = "",
) -> RobustFit:
    """Put bounds that rounding may have crossed in order, and say which gaps are closed."""
    value, attained, rounding = float(max(value, attained)), float(attained), float(rounding)
    lower = float(min(max(lower, 0), value))
    converged = value < math.inf and is_closed(value, lower, tol, rounding)
    exact = value < math.inf and is_closed(value, attained, tol, rounding)
    return RobustFit(x, value, attained, lower, witness, converged, exact, penalty, message)
