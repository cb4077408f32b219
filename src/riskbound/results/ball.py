"""An estimate, with a radius around it that holds the truth."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from decimal import ROUND_CEILING
from typing import Any, Literal, cast

import numpy as np

from riskbound.checks import InputError

from .certificate import describe_basis, describe_level
from .formatting import finite_or_none, format_number
from .layout import Block, Paragraph, Result, TextTable


@dataclass(frozen=True, kw_only=True, eq=False)
class ConfidenceBall(Result):
    """An estimate, and how far from it the population's own minimiser may lie.

    Attributes
    ----------
    center : ndarray, or another point of the space
        The estimate.
    radius : float
        It includes `residual`. If `vacuous`, it is the largest possible distance, often infinity.
    confidence_level : float or None
        The chance, before sampling, that the ball holds the target. None if no radius was asked.
    kind : {"finite-sample", "asymptotic"} or None
        Valid at this `n`, or valid as `n` grows.
    metric : str
        The distance in which `radius` is measured.
    vacuous : bool
        Whether the ball claims nothing. `reason` then says why.
    residual : float
        How far `center` may lie from the sample's exact minimiser; infinite if unknown.
    n : int
        The number of observations of positive weight.
    n_units : int or None
        The number of units that they come from, if `units` was given.
    target : str
        What `center` estimates.
    method : str
    assumptions : tuple of str
    reason : str or None

    Examples
    --------
    >>> from riskbound import barycenter
    >>> ball = barycenter([-1, 1] * 50)
    >>> round(ball.radius, 6), ball.distance(0.5), ball.contains(0.1)
    (0.199421, 0.5, True)
    """

    center: Any
    radius: float
    confidence_level: float | None
    kind: Literal["finite-sample", "asymptotic"] | None
    metric: str
    vacuous: bool
    residual: float
    n: int
    n_units: int | None = None
    target: str
    method: str
    assumptions: tuple[str, ...]
    reason: str | None
    _measure: Callable[[Any, Any], Any] = field(repr=False)

    def distance(self, point: Any) -> Any:
        """Return the distance from `center` to a point of the same form, in `metric`.

        Given a list or a stack of points, return an array with a distance for each.
        """
        return self._measure(self.center, point)

    def contains(self, point: Any) -> Any:
        """Say whether a point, or each of a stack, lies in the ball. A vacuous ball holds all."""
        if self.confidence_level is None:
            raise InputError("This result has no radius; compute it with a confidence_level.")
        return (self.distance(point) <= self.radius) | self.vacuous

    def __contains__(self, point: Any) -> bool:
        if np.ndim(inside := self.contains(point)):
            raise InputError("`in` takes one point; for a stack, use contains(points).")
        return bool(inside)

    def _layout(self) -> list[Block]:
        observed = f"Estimated from {self.n:,} observation{'' if self.n == 1 else 's'}"
        observed += f" in {self.n_units:,} unit{'s' * (self.n_units > 1)}." if self.n_units else "."
        if np.isfinite(self.residual):
            observed += f" Numerical error: {self.residual:.0e}."
        if self.confidence_level is None:
            return [f"An estimate of {self.target}, with no radius.", observed]
        if self.vacuous:
            claim = f"The radius for {self.target} is vacuous: {self.reason}."
            return [Paragraph(claim), observed]
        radius = format_number(self.radius, 4, ROUND_CEILING)
        certificate = cast(Any, self)  # The two describers read only fields that a ball has too.
        claim = (
            f"With {describe_level(certificate)} confidence {self.target} lies within "
            f"{radius} of the center, in {self.metric} distance."
        )
        columns = [["", self.target], ["observations", f"{self.n:,}"], ["radius", radius]]
        basis = describe_basis([certificate])
        return [Paragraph(claim), TextTable(columns, printed=False), observed, *basis]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain Python values. An infinite number becomes None."""
        return {f.name: getattr(self, f.name) for f in fields(self) if f.repr} | {
            "center": plain_point(self.center),
            "radius": finite_or_none(self.radius),
            "residual": finite_or_none(self.residual),
            "assumptions": list(self.assumptions),
        }


def plain_point(point: Any) -> Any:
    """Return a point of any space as plain Python values."""
    if isinstance(point, np.ndarray | np.generic):
        return point.tolist()
    return point.to_dict() if hasattr(point, "to_dict") else point
