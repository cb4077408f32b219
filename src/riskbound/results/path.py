"""Mean and tail loss along the radius, and the choice of a radius from them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .formatting import as_json, format_number
from .frames import columns_as_frame
from .layout import Block, Paragraph, Result, TextTable

if TYPE_CHECKING:
    import polars as pl

_TOO_FEW = "those rows are too few for a standard error"


@dataclass(frozen=True, kw_only=True, eq=False)
class RiskPath(Result):
    """Models along the radius, with their losses. Arrays have an entry for each radius.

    The losses are plug-in estimates, not bounds.

    Attributes
    ----------
    ambiguity : str
        The kind of set.
    share : float
        The tail loss is the mean loss of this worst share of the rows.
    radii : ndarray
        Ascending. Those at which the classifier collapses are left out.
    size_name, sizes
        The set's own parameter, such as the `share` of `CVaR`, and its value at each radius.
    robust_risk, mean, tail : ndarray
        On the training rows: the worst case over the set, the mean loss and the tail loss.
    held_out_mean, held_out_tail : ndarray or None
    coef, intercept : ndarray
        Each entry is shaped like the estimator's `coef_` and `intercept_`.
    collapse_radius : float or None
        The radius from which the classifier is all zeros, if the path reached it.
    """

    ambiguity: str
    share: float
    radii: NDArray[np.float64]
    robust_risk: NDArray[np.float64]
    mean: NDArray[np.float64]
    tail: NDArray[np.float64]
    held_out_mean: NDArray[np.float64] | None
    held_out_tail: NDArray[np.float64] | None
    coef: NDArray[np.float64]
    intercept: NDArray[np.float64]
    collapse_radius: float | None
    size_name: str = "radius"
    sizes: NDArray[np.float64] | None = None

    def _layout(self) -> list[Block]:
        title = f"Mean loss, and that of the worst {_percent(self.share)} of rows, under "
        columns = [*_with_changes("training mean", self.mean), *_with_changes("tail", self.tail)]
        if self.held_out_mean is not None and self.held_out_tail is not None:
            columns += _with_changes("held-out mean", self.held_out_mean)
            columns += _with_changes("tail", self.held_out_tail)
        table = _tabulate(self, columns)
        blocks: list[Block] = [f"{title}{self.ambiguity}:", table]
        if self.collapse_radius is not None:
            blocks.append(f"From radius {self.collapse_radius:.4g} the classifier is all zeros.")
        return blocks

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return as_json(vars(self))

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with the losses at each radius."""
        names = "robust_risk", "mean", "tail", "held_out_mean", "held_out_tail"
        return columns_as_frame(_by_radius(self, names))


@dataclass(frozen=True, kw_only=True, eq=False)
class Tuning(Result):
    """What a search by cross-validation tried, what it chose, and why.

    Losses are pooled over the folds' held-out rows. The same rows made the choice, so its gain is
    a little flattered; it is an estimate, not a bound.

    Attributes
    ----------
    ambiguity : str
        The kind of set.
    alpha, radius : float
        The choice.
    lightest_radius : float
        The radius with the lightest tail within the budget, which is chosen if its gain is clear.
    mean_budget, share : float
    alphas, alpha_mean : ndarray
        The penalties tried, ascending, and the plain model's mean loss under each.
    radii, mean, tail : ndarray
        The radii tried, ascending from 0, with their mean and tail loss.
    size_name, sizes
        As in `RiskPath`.
    mean_error, tail_error : ndarray
        Paired standard errors: of the mean less what the budget allows, and of the tail less the
        plain model's.
    within_budget : ndarray of bool
        Whether the mean is under the budget by `mean_error` or more.
    collapse_radius : float or None
        A radius from which the classifier is all zeros, in a fold or on all rows, if one was met.
    n_folds : int
        The folds that were scored.
    n_unscored : int
        Held-out rows left out, as their fold's training rows lacked their class or allowed no fit.
    """

    ambiguity: str
    alpha: float
    radius: float
    lightest_radius: float
    mean_budget: float
    share: float
    alphas: NDArray[np.float64]
    alpha_mean: NDArray[np.float64]
    radii: NDArray[np.float64]
    mean: NDArray[np.float64]
    tail: NDArray[np.float64]
    mean_error: NDArray[np.float64]
    tail_error: NDArray[np.float64]
    within_budget: NDArray[np.bool_]
    collapse_radius: float | None
    n_folds: int
    n_unscored: int
    size_name: str = "radius"
    sizes: NDArray[np.float64] | None = None

    @property
    def mean_change(self) -> float:
        """The chosen model's mean loss over the plain model's, less one."""
        return float(_changes(self.mean)[self.radii.searchsorted(self.radius)])

    @property
    def tail_change(self) -> float:
        """The chosen model's tail loss over the plain model's, less one."""
        return float(_changes(self.tail)[self.radii.searchsorted(self.radius)])

    @property
    def summary(self) -> str:
        """What was chosen and why, in words."""
        place = int(self.radii.searchsorted(self.lightest_radius))
        worst = f"the loss of the worst {_percent(self.share)} of held-out rows"
        budget = f"the {_percent(self.mean_budget)} budget"
        gain = _percent(-_changes(self.tail)[place], 2)
        error = self.tail_error[place] / (self.tail[0] or 1)
        noise = f"standard error {_percent(error, 2)}" if np.isfinite(error) else _TOO_FEW
        plain = f"Chose alpha={self.alpha:g} and radius 0, the plain model:"
        if self.radius:
            text = (
                f"Chose alpha={self.alpha:g} and {self.ambiguity} radius {self.radius:g}: it cuts "
                f"{worst} by {gain} ({noise}) and changes the mean loss by "
                f"{self.mean_change:+.1%}, within {budget}."
            )
        elif place:
            text = (
                f"{plain} the best radius within {budget}, {self.lightest_radius:g}, cuts {worst} "
                f"by {gain}, too little to tell from noise ({noise})."
            )
        else:
            text = f"{plain} no radius tried cuts {worst} and stays safely within {budget}."
        if self.collapse_radius is not None:
            text += (
                f" The search ended at radius {self.collapse_radius:.3g}, from which a fit is all "
                "zeros."
            )
        if self.n_unscored:
            text += (
                f" {self.n_unscored:,} held-out row(s) were not scored, as their fold had no model "
                "for their class or target."
            )
        return text

    def _layout(self) -> list[Block]:
        columns = []
        for heading, values, errors in (
            ("held-out mean", self.mean, self.mean_error),
            ("tail", self.tail, self.tail_error),
        ):
            shares = (
                f"{error / (values[0] or 1):.1%}" if np.isfinite(error) else "unknown"
                for error in errors[1:]
            )
            columns += [*_with_changes(heading, values), ["s.e.", "", *shares]]
        verdicts = np.where(self.within_budget, "", "over budget")
        verdicts[self.radii == self.radius] = "chosen"
        columns.append(["", *verdicts.tolist()])
        return [Paragraph(self.summary), "", _tabulate(self, columns)]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, the two changes and the summary as JSON values."""
        changes = {"mean_change": self.mean_change, "tail_change": self.tail_change}
        return as_json(vars(self) | changes | {"summary": self.summary})

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each radius tried, in units of loss."""
        names = "mean", "tail", "mean_error", "tail_error", "within_budget"
        return columns_as_frame(_by_radius(self, names) | {"chosen": self.radii == self.radius})


def _by_radius(result: RiskPath | Tuning, names: tuple[str, ...]) -> dict[str, Any]:
    sizes = {} if result.size_name == "radius" else {result.size_name: result.sizes}
    return {"radius": result.radii, **sizes, **{name: getattr(result, name) for name in names}}


def _percent(value: float, digits: int = 4) -> str:
    return format_number(float(value), digits, percent=True)


def _changes(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray((values - values[0]) / (values[0] or 1))


def _with_changes(heading: str, values: NDArray[np.float64]) -> list[list[str]]:
    changes = (f"{change:+.1%}" for change in _changes(values)[1:])
    numbers = (f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value:#.4g}" for value in values)
    return [[heading, *numbers], ["change", "", *changes]]


def _tabulate(result: RiskPath | Tuning, columns: list[list[str]]) -> TextTable:
    if result.sizes is not None and result.size_name != "radius":
        columns = [[result.size_name, *(f"{size:.4f}" for size in result.sizes)], *columns]
    names = ["radius", *(f"{radius:.4g}" for radius in result.radii)]
    return TextTable([names, *columns])
