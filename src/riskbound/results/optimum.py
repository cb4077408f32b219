"""A decision of least risk, and the bounds on what it costs."""

from dataclasses import dataclass
from decimal import ROUND_CEILING
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .certificate import Certificate, describe_basis, describe_level
from .formatting import finite_or_none, format_number
from .layout import Block, Paragraph, Result, Summarised, TextTable


@dataclass(frozen=True, kw_only=True, eq=False)
class RiskMinimum(Summarised):
    """The decision whose losses have the least worst case on some scenarios.

    Attributes
    ----------
    x : ndarray of shape (n_variables,)
    value : float
        The exact worst case at `x`. It describes these scenarios, and is no bound on new ones.
    weights : ndarray of shape (n_scenarios,)
        Weights that attain it.
    gap : float
        How far `value` may lie above the least.
    gap_is_proved : bool
        Whether, for convex losses with a true derivative, `gap` holds against every allowed
        decision. Otherwise it is an estimate, from the decisions near `x`.
    converged : bool
        Whether `gap` is within the tolerance.
    n_iter : int
        The number of gradients taken.
    ambiguity : str
    radius : float or None
        The kind of set, and its radius on these scenarios.
    """

    x: NDArray[np.float64]
    value: float
    weights: NDArray[np.float64]
    gap: float
    gap_is_proved: bool
    converged: bool
    n_iter: int
    ambiguity: str
    radius: float | None

    def _summary(self) -> str:
        return (
            f"The worst-case mean loss on {self.weights.size:,} scenarios is {self.value:.6g}, "
            f"{'proved' if self.gap_is_proved else 'estimated'} to be within "
            f"{format_number(self.gap, 2, ROUND_CEILING)} of the least."
            + " It did not converge."
            * (not self.converged)
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values. An infinite gap is None."""
        arrays = {"x": self.x.tolist(), "weights": self.weights.tolist()}
        return vars(self) | arrays | {"gap": finite_or_none(self.gap)}


@dataclass(frozen=True, kw_only=True, eq=False)
class OptimalValueBound(Result):
    """A decision, and bounds that hold together: lower ≤ the least risk ≤ its risk ≤ upper.

    Attributes
    ----------
    x : object
        The decision, as `solve` returned it for the scenarios that were not held out.
    decision : Certificate
        The upper bound on its risk.
    optimum : Certificate
        The lower bound on the least risk. Its `n` counts batches.
    radius : float
        The radius at which the decision was chosen. For `CVaR` it is 1/share − 1.
    radii, validated_risk : ndarray or None
        The radii that were tried, if any, and each one's cross-validated risk.
    """

    x: Any
    decision: Certificate
    optimum: Certificate
    radius: float | None
    radii: NDArray[np.float64] | None = None
    validated_risk: NDArray[np.float64] | None = None

    @property
    def lower(self) -> float:
        """No decision has a lower risk."""
        return self.optimum.lower

    @property
    def upper(self) -> float:
        """The decision's risk is no higher."""
        return self.decision.upper

    @property
    def regret(self) -> float:
        """The most by which the decision's risk exceeds the least."""
        return max(self.upper - self.lower, 0.0)

    def _layout(self) -> list[Block]:
        above, below = self.decision, self.optimum
        blocks: list[Block] = [
            Paragraph(
                f"With {describe_level(above)} confidence {above.target} is at most "
                f"{above.format('upper')}, and no decision's is below {below.format('lower')}. So "
                f"its regret is at most {format_number(self.regret, 4, ROUND_CEILING)}."
            ),
            Paragraph(
                f"Observed: {above.format('estimate')} on {above.n:,} held-out scenarios, and a "
                f"mean optimal value of {below.format('estimate')} in {below.n:,} batches."
            ),
        ]
        if self.radii is not None and self.validated_risk is not None:
            columns = [
                ["radius", *(f"{radius:g}" for radius in self.radii)],
                ["cross-validated risk", *(format_number(risk, 5) for risk in self.validated_risk)],
                [
                    "",
                    *(
                        "chosen" * bool(i == self.validated_risk.argmin())
                        for i in range(len(self.radii))
                    ),
                ],
            ]
            blocks += ["", TextTable(columns), ""]
        return [*blocks, *describe_basis([above, below])]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and the bounds. They are JSON values if `x` is made of numbers."""
        arrays = {"x": self.x, "radii": self.radii, "validated_risk": self.validated_risk}
        return {name: np.asarray(value).tolist() for name, value in arrays.items()} | {
            "lower": self.lower,
            "upper": self.upper,
            "regret": self.regret,
            "radius": self.radius,
            "decision": self.decision.to_dict(),
            "optimum": self.optimum.to_dict(),
        }
