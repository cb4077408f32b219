"""The penalty on the coefficients, and the limit on their norm."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from riskbound.ambiguity.roots import rising_root
from riskbound.checks import Floats

from .norm_term import NormTerm, sum_of_rises


@dataclass(frozen=True)
class Penalty:
    """ridge·‖w‖²/2 + lasso·‖w‖₁, subject to l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖₂ ≤ max_norm.

    w is the first `n_features` columns of the parameters, so an intercept is free. A `term` is
    added to this. It cannot go with a limit, nor, if it is on ‖w‖∞, with a lasso.
    """

    n_features: int
    ridge: float = 0.0
    lasso: float = 0.0
    max_norm: float = math.inf
    l1_ratio: float = 0.0
    term: NormTerm | None = None

    @classmethod
    def elastic(
        cls, n_features: int, alpha: float, l1_ratio: float, max_norm: float | None
    ) -> Self:
        """Return the penalty that the estimators' options of these names describe."""
        limit = math.inf if max_norm is None else float(max_norm)
        alpha, l1_ratio = float(alpha), float(l1_ratio)
        return cls(n_features, alpha * (1 - l1_ratio), alpha * l1_ratio, limit, l1_ratio)

    def of_strength(self, alpha: float) -> Self:
        """Return the same mixture and limit at another `alpha`."""
        return self.elastic(self.n_features, alpha, self.l1_ratio, self.max_norm)

    def plus(self, term: NormTerm) -> Self:
        """Return the penalty with a term added, as more ridge or lasso if it is either."""
        if term.norm == term.power == 1:
            return replace(self, lasso=self.lasso + term.weight)
        if term.norm == term.power == 2:
            return replace(self, ridge=self.ridge + 2 * term.weight)
        return replace(self, term=term)

    @property
    def is_smooth(self) -> bool:
        """Whether there is nothing but the ridge."""
        return not self.lasso and self.max_norm == math.inf and self.term is None

    @property
    def is_absent(self) -> bool:
        """Whether the coefficients are wholly free."""
        return self.is_smooth and not self.ridge

    @property
    def makes_zeros(self) -> bool:
        """Whether some L1 norm is involved."""
        in_term = self.term is not None and self.term.norm == 1
        return bool(self.lasso or in_term or (self.l1_ratio and self.max_norm < math.inf))

    def entry_slope(self, params: Floats, price: float) -> float:
        """Return the slope past which a coefficient leaves zero, given the limit's `price`."""
        if self.term is not None and self.term.norm == 1:
            return self.lasso + self.term.slope(self.term.length(self.coef(params)))
        return self.lasso + price * self.l1_ratio

    def coef(self, params: Floats) -> Floats:
        """Return a view of w."""
        return params[:, : self.n_features]

    def value(self, params: Floats) -> float:
        """Return the penalty at parameters that are within the limit."""
        coef = self.coef(params)
        return self.ridge / 2 * float(np.vdot(coef, coef)) + self.nonsmooth_value(params)

    def nonsmooth_value(self, params: Floats) -> float:
        """Return the penalty less the ridge."""
        value = self.lasso * float(np.abs(self.coef(params)).sum()) if self.lasso else 0.0
        return value if self.term is None else value + self.term.value(self.coef(params))

    def nonsmooth_change(self, params: Floats, step: Floats) -> float:
        """Return what a step adds to `nonsmooth_value`, keeping the digits of a short one."""
        if not self.lasso and self.term is None:
            return 0.0
        coef, change = self.coef(params), self.coef(step)
        rise = self.lasso * sum_of_rises(coef, change) if self.lasso else 0.0
        return rise if self.term is None else rise + self.term.change(coef, change)

    def ridge_gradient(self, params: Floats) -> Floats:
        """Return the gradient of the ridge alone."""
        gradient = self.ridge * params
        gradient[:, self.n_features :] = 0
        return gradient

    def norm(self, params: Floats) -> float:
        """Return the norm that is limited."""
        coef = self.coef(params)
        length = math.sqrt(np.vdot(coef, coef))
        return self.l1_ratio * float(np.abs(coef).sum()) + (1 - self.l1_ratio) * length

    def shrink_inside(self, params: Floats) -> Floats:
        """Return parameters whose coefficients are scaled down to the limit, if they pass it."""
        if self.max_norm == math.inf or self.norm(params) <= self.max_norm:
            return params
        inside = params.copy()
        self.coef(inside)[...] *= self.max_norm / self.norm(params)
        return inside

    def fall(self, params: Floats, tilt: Floats) -> tuple[float, float]:
        """Bound how far scale·tilt·w + penalty(w) can fall from `params`. Return that, and scale.

        The scale is one, unless the fall would then have no end, as under a pure L1 penalty.
        """
        coef, tilt = self.coef(params), self.coef(tilt)
        if self.is_smooth:
            residual = tilt + self.ridge * coef
            return float(np.vdot(residual, residual)) / (2 * self.ridge), 1.0
        sizes, scale = np.abs(tilt).ravel(), 1.0
        if self.term is not None:
            conjugate, scale = self._conjugate_with(self.term, sizes, self.term.length(coef))
        elif self.max_norm == math.inf and not self.ridge:
            scale = self.lasso / max(float(sizes.max()), self.lasso)
            conjugate = 0.0
        else:
            conjugate = self._conjugate(sizes)
        return self.value(params) + scale * float(np.vdot(tilt, coef)) + conjugate, scale

    def _conjugate_with(self, term: NormTerm, sizes: Floats, length: float) -> tuple[float, float]:
        """Bound the largest scale·tilt·w − penalty(w). Return that, and the scale."""
        left, slope = np.maximum(sizes - self.lasso, 0), term.slope(length)
        pull = term.dual_length(left)
        if self.ridge:
            rest = term.unanswered(left, slope)
            with_ridge = term.conjugate(slope) + float(rest @ rest) / (2 * self.ridge)
            return with_ridge if term.power == 1 else min(with_ridge, term.conjugate(pull)), 1.0
        if term.power == 2 or pull <= slope:
            return term.conjugate(pull), 1.0
        # At this scale the part of the tilt that the lasso answers and the rest both fit.
        over = 1 + (pull - slope) / (slope + self.lasso)
        return 0.0, 1 / over

    def _conjugate(self, sizes: Floats) -> float:
        """Return the largest tilt·w − penalty(w), as the least bound over a price on the norm."""
        sizes, l1, l2 = sizes[sizes > self.lasso] - self.lasso, self.l1_ratio, 1 - self.l1_ratio
        if not sizes.size:
            return 0.0
        if self.max_norm == math.inf:
            return float(sizes @ sizes) / (2 * self.ridge)

        def unpriced(price: float) -> tuple[float, float]:
            """Return the length of the tilt that the price leaves, and how fast that falls."""
            left = np.maximum(sizes - price * l1, 0)
            length = math.sqrt(left @ left)
            return length - price * l2, l2 + (l1 * float(left.sum()) / length if length else 0)

        def room(price: float) -> tuple[float, float]:
            """Return the bound's slope in the price, times the ridge, and a slope for that."""
            length, rate = unpriced(price)
            return self.ridge * self.max_norm - (length * rate if length > 0 else -1e-300), rate**2

        price, largest = 0.0, float(sizes.max())
        if room(0.0)[0] < 0:
            price = rising_root(room, 0.0, reach=largest, tolerance=0.0)
            while not self.ridge and unpriced(price)[0] > 0:
                price += 1e-15 * (largest + price)
        length = max(unpriced(price)[0], 0)
        return price * self.max_norm + (length**2 / (2 * self.ridge) if length else 0.0)
