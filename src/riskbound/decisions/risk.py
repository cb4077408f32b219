"""The worst case of a user's losses, and what its evaluations have shown so far."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from riskbound.ambiguity import AmbiguitySet, Maximiser, Sample
from riskbound.checks import Floats, InputError, check_vector
from riskbound.solver import constants

from .differences import differences
from .feasible import Feasible

# A gap is measured against the value or, where that is near zero, this share of the losses' spread.
_LEAST_SHARE_OF_SPREAD = 1e-3
_MOST_CUT_CELLS = 2**17
# A risk that falls to this many times its first size is taken to have no least value.
_ENDLESS_FALL = 1e20


class Evaluation(NamedTuple):
    """A decision's losses, and their worst case with its kinks rounded off over `width`."""

    x: Floats
    losses: Floats
    worst: Maximiser
    width: float


class Cut(NamedTuple):
    """A plane with this `height` at `x`. If the losses are convex, the risk is nowhere under it."""

    x: Floats
    height: float
    gradient: Floats
    weights: Floats | None


class Risk:
    """Calls the user's functions and checks what they return.

    Attributes
    ----------
    best : Evaluation
        The allowed decision of least exact risk, among those whose gradient was taken.
    cuts : deque of Cut
        The latest ones.
    hidden : float
        How far the last cut lies under the exact risk at its own point.
    is_convex : bool
        False once the losses have been seen under one of their own tangents.
    """

    def __init__(
        self,
        loss: Callable[[Floats], Any],
        jac: Callable[[Floats], Any] | None,
        vjp: Callable[[Floats, Floats], Any] | None,
        ambiguity: AmbiguitySet,
        sample: Sample,
        feasible: Feasible,
        first: tuple[Floats, Floats],
        tol: float,
    ) -> None:
        self._loss, self._jac, self._vjp, self._tol = loss, jac, vjp, tol
        self.ambiguity, self.sample, self.feasible = ambiguity, sample, feasible
        self.best = self._first = self.smoothed(*first, 0.0)
        self.cuts: deque[Cut] = deque(maxlen=max(_MOST_CUT_CELLS // first[0].size, 4))
        self.is_convex, self.n_gradients, self.hidden = True, 0, 0.0
        self._least_reach, self._steepness = 1.0, 0.0
        self._jacobian: tuple[Floats, Any] | None = None
        self._spread = self._deviation(self.best.losses)
        self._floor = -_ENDLESS_FALL * max(abs(self.best.worst.value), self._spread, 1.0)

    @property
    def has_derivatives(self) -> bool:
        """Whether the user gave any."""
        return self._jac is not None or self._vjp is not None

    @property
    def reach(self) -> float:
        """A length typical of the decisions."""
        x = self.best.x
        return float(max(np.abs(x).max(), np.abs(x - self._first.x).max(), self._least_reach))

    def first_width(self) -> float:
        """Return the width over which to round off the kinks at first."""
        return constants.FIRST_WIDTH * self.size()

    def size(self) -> float:
        """Return a change in the losses that would matter: their spread, unless they all tie."""
        value = abs(self.best.worst.value)
        return (self._spread if self._spread > 1e-4 * value else value) or 1.0

    @property
    def allowed_gap(self) -> float:
        """The gap that counts as converged."""
        size = max(abs(self.best.worst.value), _LEAST_SHARE_OF_SPREAD * self._spread)
        # Where all losses reach zero, nothing at the optimum gives a scale, so the start does.
        fallen = min(abs(self._first.worst.value), 1.0) if size < 1e-12 else 0.0
        rounding = 1e-12 * self._steepness * self.reach
        return max(self._tol, 1e-14) * max(size, 1e-6 * fallen) + rounding + 1e-300

    def _deviation(self, losses: Floats) -> float:
        """Return the losses' mean distance from their mean."""
        return self.sample.mean(np.abs(losses - self.sample.mean(losses)))

    def at(self, x: Floats, width: float = 0.0) -> Evaluation | None:
        """Evaluate a point within the bounds. None means that a loss is not finite there."""
        with np.errstate(all="ignore"):
            losses = self._losses(x)
        if not np.abs(losses).max() < 1e150:
            return None
        if self.cuts and self.has_derivatives:
            self._check_convex(self.cuts[-1], x, losses)
        return self.smoothed(x, losses, width)

    def smoothed(self, x: Floats, losses: Floats, width: float) -> Evaluation:
        """Return the evaluation of known losses."""
        return Evaluation(x, losses, self.ambiguity.maximise(losses, self.sample, width), width)

    def jacobian(self, x: Floats) -> Any:
        """Return the losses' Jacobian, dense or sparse."""
        if self._jacobian is None or self._jacobian[0] is not x:
            feasible, shape = self.feasible, (self.sample.n_rows, x.size)
            if self._jac:
                found = feasible.per_unit(_check_jacobian(self._jac(feasible.as_given(x)), shape))
            else:
                found = differences(self._losses, x, feasible.clip)
            self._jacobian = x, found
        return self._jacobian[1]

    def weighted_gradient(self, x: Floats, weights: Floats) -> Floats:
        """Return the gradient of the weighted sum of the losses."""
        with np.errstate(invalid="ignore", over="ignore"):
            if self._vjp:
                given = self._vjp(self.feasible.as_given(x), weights.copy())
            else:
                given = weights @ self.jacobian(x)
        gradient = np.array(given, dtype=np.float64).ravel()
        if gradient.size != x.size:
            raise InputError(f"vjp returned {gradient.size} values, but x0 has {x.size}.")
        self.refuse_nonfinite(gradient, x)
        return self.feasible.per_unit(gradient) if self._vjp else gradient

    def refuse_nonfinite(self, slopes: Floats, x: Floats) -> None:
        """Name the source of slopes that are not finite."""
        if not np.isfinite(slopes).all():
            source = "vjp" if self._vjp else "jac" if self._jac else "A finite difference of loss"
            raise InputError(
                f"{source} is not finite at x = {self.feasible.as_given(x)!s:.80}. Give bounds "
                "that keep x where the losses have finite slopes."
            )

    def gradient(self, point: Evaluation) -> Floats:
        """Return the gradient, and keep what it shows: a cut, and perhaps a better decision."""
        weights = point.worst.weights
        gradient = self.weighted_gradient(point.x, weights)
        self.n_gradients += 1
        if self.cuts:
            self.cuts[-1] = self.cuts[-1]._replace(weights=None)
        elif steepness := float(np.abs(gradient).sum()):
            # A start at or near zero shows no length, but its slope does.
            self._least_reach = min(self.size() / steepness, 1.0)
        height = float(weights @ point.losses)
        self.cuts.append(Cut(point.x, height, gradient, weights))
        exact = self.smoothed(point.x, point.losses, 0.0) if point.worst.slack else point
        self.hidden = exact.worst.value - height if point.worst.slack else 0.0
        if exact.worst.value <= self.best.worst.value and self.feasible.allows(point.x):
            self.best, self._spread = exact, self._deviation(exact.losses)
            self._steepness = float(np.abs(gradient).sum())
            if exact.worst.value < self._floor and not self.feasible.is_bounded:
                raise InputError(
                    f"The risk seems to fall without end: it is {exact.worst.value:.3g} at x = "
                    f"{self.feasible.as_given(exact.x)!s:.80}. Give bounds or constraints on x."
                )
        return gradient

    def _losses(self, x: Floats) -> Floats:
        losses = np.array(self._loss(self.feasible.as_given(x)), dtype=np.float64).ravel()
        if losses.size != self.sample.n_rows:
            raise InputError(
                f"loss returned {self.sample.n_rows:,} values at x0, and {losses.size:,} later. "
                "It must return one for each scenario."
            )
        return losses

    def _check_convex(self, cut: Cut, x: Floats, losses: Floats) -> None:
        assert cut.weights is not None
        rises = cut.gradient * (x - cut.x)
        margin = 1e-4 * np.abs(rises).sum() + self.allowed_gap + 1e-12 * abs(cut.height)
        if cut.weights @ losses < cut.height + rises.sum() - margin:
            self.is_convex = False


def column_sizes(jacobian: Any) -> Floats:
    """Return each column's root mean square, from some of the rows."""
    some = jacobian[:: max(jacobian.shape[0] // 200, 1)]
    return np.asarray(np.sqrt((some * some).mean(axis=0)))


def first_losses(loss: Callable[[Floats], Any], x: Floats, *, has_derivatives: bool) -> Floats:
    """Return the losses at the start, which must be finite."""
    losses = loss(x.copy())
    if np.ndim(losses) == 0:
        raise InputError(
            "loss(x) must return one value for each scenario, and not their sum or mean; got "
            f"{losses!r:.40}."
        )
    if not has_derivatives and np.asarray(losses).dtype in (np.float32, np.float16):
        raise InputError(
            f"loss(x) returns {np.asarray(losses).dtype}, which has too few digits for finite "
            "differences. Compute it in float64, or give jac or vjp."
        )
    return check_vector(losses, "loss(x0)").copy()


def _check_jacobian(given: Any, shape: tuple[int, int]) -> Any:
    matrix = sparse.csr_array(given) if hasattr(given, "tocsr") else np.asarray(given)
    if matrix.shape == shape[:1] and shape[1] == 1:
        matrix = matrix.reshape(shape)
    if matrix.shape != shape:
        raise InputError(
            f"jac(x) must have a row for each scenario and a column for each entry of x, which "
            f"is shape {shape}; got {matrix.shape}. For a product with its transpose, use vjp."
        )
    return matrix.astype(np.float64, copy=False)
