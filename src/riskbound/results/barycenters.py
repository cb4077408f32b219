"""The test of whether two populations have the same barycenter."""

from dataclasses import dataclass
from decimal import ROUND_CEILING
from typing import Any

from .ball import plain_point
from .formatting import format_number
from .layout import Block, Items, Paragraph, Result

# Five draws all fall on one side of their barycenter once in 16 samples.
_FEWEST_DRAWS = 6


@dataclass(frozen=True, kw_only=True, eq=False)
class BarycenterComparison(Result):
    """Two samples' barycenters, and the evidence that those of their populations differ.

    Attributes
    ----------
    distance : float
        Between `center_a` and `center_b`. Noise alone makes it positive.
    p_value : float
        Small if the populations' barycenters differ. It is valid at any sample size if the two
        populations are the same, and asymptotically if they only share a barycenter.
    center_a, center_b : ndarray, or another point of the space
    metric : str
    n : (int, int)
        The number of observations in each sample.
    n_units : (int, int) or None
        The number of units in each, if `units` was given.
    n_paired : int
        The number of units that are in both.
    n_resamples : int
    method : str
    assumptions : tuple of str

    Examples
    --------
    >>> from riskbound import compare_barycenters
    >>> found = compare_barycenters([0, 2] * 20, [3, 5] * 20)
    >>> round(found.distance, 6), found.p_value
    (3.0, 0.001)
    """

    distance: float
    p_value: float
    center_a: Any
    center_b: Any
    metric: str
    n: tuple[int, int]
    n_units: tuple[int, int] | None
    n_paired: int
    n_resamples: int
    method: str
    assumptions: tuple[str, ...]

    def _layout(self) -> list[Block]:
        sizes = f"Estimated from {self.n[0]:,} and {self.n[1]:,} observations"
        if self.n_units:
            sizes += f", in {self.n_units[0]:,} and {self.n_units[1]:,} units"
            sizes += f" ({self.n_paired:,} in both)" * bool(self.n_paired)
        sizes += f", with {self.n_resamples:,} resamples."
        if min(self.n_units or self.n) < _FEWEST_DRAWS:
            sizes += " So few may not give a small p-value, however large the difference."
        return [
            f"The barycenters are {format_number(self.distance)} apart, in {self.metric} distance.",
            "The p-value for equal barycenters in the populations is "
            f"{format_number(self.p_value, 3, ROUND_CEILING)}.",
            Paragraph(sizes),
            "Kind: finite-sample if the populations are the same, and otherwise asymptotic",
            f"({self.method}). It assumes that:",
            Items(list(self.assumptions)),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as plain Python values."""
        lists = {name: list(value) for name, value in vars(self).items() if type(value) is tuple}
        centers = {"center_a": plain_point(self.center_a), "center_b": plain_point(self.center_b)}
        return vars(self) | lists | centers
