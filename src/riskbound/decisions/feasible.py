"""The decisions that are allowed, read from SciPy's bounds and constraints."""

from collections import deque
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint
from scipy.sparse import diags_array

from riskbound.checks import Floats, InputError, check_choice

from .differences import differences
from .quadratic import solve_quadratic

# A constraint is met if a move of this share of the decision's size would meet it.
_TOLERANCE = 1e-9
_MOST_PROJECTIONS = 200
_MOST_TANGENTS = 400


class Inequalities(NamedTuple):
    """A step d from some point is allowed, to first order, if rows·d ≤ room."""

    rows: Floats
    room: Floats


class Feasible:
    """low ≤ x ≤ high, and limits on some functions of x.

    Attributes
    ----------
    units : ndarray or None
        If given, the user's x is `units` times the x that is meant everywhere else.
    low, high : ndarray
    constraints : list of NonlinearConstraint
        Each with a callable `jac`, and limits that are arrays.
    is_linear : bool
        Whether every constraint was given as a `LinearConstraint`.
    """

    def __init__(
        self, bounds: Any, constraints: Any, x0: Floats, units: Floats | None = None
    ) -> None:
        self.units, (self.low, self.high) = units, _read_bounds(bounds, x0.size)
        if units is not None:
            self.low, self.high = self.low / units, self.high / units
        if isinstance(constraints, Mapping | LinearConstraint | NonlinearConstraint):
            constraints = [constraints]
        self.given = given = [] if constraints is None else list(constraints)
        self._broken: deque[tuple[Floats, float]] = deque(maxlen=_MOST_TANGENTS)
        self.is_linear = all(isinstance(one, LinearConstraint) for one in given)
        self.constraints = [self._read(one, self.clip(x0), i) for i, one in enumerate(given)]
        # Of a curved function's two limits only one is convex. The other, as in 0 ≤ x·x ≤ 1, has
        # tangents that rule out allowed points. So each counts only once it has been broken.
        waiting = [np.empty(0, bool)]
        for one, read in zip(given, self.constraints, strict=True):
            has_two = np.isfinite(read.ub - read.lb) & (read.lb < read.ub)
            has_two &= not isinstance(one, LinearConstraint)
            waiting += [has_two[read.ub < np.inf], has_two[read.lb > -np.inf]]
        self._waiting = np.concatenate(waiting)

    def as_given(self, x: Floats) -> Floats:
        """Return a copy of a point, in the user's units."""
        return x.copy() if self.units is None else x * self.units

    def per_unit(self, slopes: Any) -> Any:
        """Return the user's derivatives, dense or sparse, as those in `units`."""
        return slopes if self.units is None else slopes @ diags_array(self.units)

    def clip(self, x: Floats) -> Floats:
        """Return the nearest point within the bounds."""
        return np.minimum(np.maximum(x, self.low), self.high)

    def room(self, x: Floats) -> Floats:
        """Return how far the constraints are from each finite limit; negative if past it."""
        rooms = [np.empty(0)]
        for one in self.constraints:
            values = one.fun(x)
            rooms += [(one.ub - values)[one.ub < np.inf], (values - one.lb)[one.lb > -np.inf]]
        return np.concatenate(rooms)

    def linearise(self, x: Floats, *, with_bounds: bool = False) -> Inequalities:
        """Return the constraints at `x`, and after them perhaps the bounds."""
        if not self.is_linear:
            rows, room = self._tangents(x)
            self._waiting &= room >= 0
            rows[self._waiting] = 0
        else:
            rows, room = self._at_zero.rows, self._at_zero.room - self._at_zero.rows @ x
        if not with_bounds:
            return Inequalities(rows, room)
        sides, ends = self._bounds
        return Inequalities(np.concatenate([rows, sides]), np.concatenate([room, ends - sides @ x]))

    def enclose(self, x: Floats, *, with_bounds: bool = False) -> Inequalities:
        """Return `linearise` at an allowed point, and the tangents at points that were not.

        A convex constraint lies within all its tangents, and near a kink one alone shows little.
        """
        rows, room = self.linearise(x, with_bounds=with_bounds)
        others, left = self._past_tangents(x)
        # One that rules out an allowed point is not from a convex constraint.
        kept = left >= -1e3 * _slack(others, x)
        return Inequalities(np.vstack([rows, others[kept]]), np.append(room, left[kept]))

    def allows(self, x: Floats) -> bool:
        """Say whether a point within the bounds meets the constraints."""
        rows, room = self.linearise(x)
        return bool((room >= -_slack(rows, x)).all())

    def project(self, x: Floats) -> Floats | None:
        """Return an allowed point near `x`, or None if none is found."""
        x = self.clip(x)
        for _ in range(_MOST_PROJECTIONS):
            if self.allows(x):
                return x
            rows, room = own = self.linearise(x, with_bounds=True)
            if not self.is_linear:
                broken = room < -_slack(rows, x)
                self._broken.extend(zip(rows[broken], (room + rows @ x)[broken], strict=True))
                rows, room = map(np.concatenate, zip(own, self._past_tangents(x), strict=True))
            if (found := solve_quadratic(np.eye(x.size), 0 * x, rows, room)) is None:
                # Variables of unlike scales make the limits nearly parallel, until rescaled.
                sizes = np.abs(self.linearise(x).rows).max(axis=0)
                metric = np.diag(np.where(sizes > 0, sizes, sizes.max() or 1) ** 2)
                found = solve_quadratic(metric, 0 * x, *own)
            if found is None:
                break
            x = self.clip(x + found.step)
        return None

    @cached_property
    def box(self) -> tuple[Floats, Floats]:
        """The bounds, narrowed by what each linear constraint implies together with them."""
        low, high = self.low, self.high
        if not (self.is_linear and self.constraints):
            return low, high
        rows, room = self._at_zero
        with np.errstate(invalid="ignore", divide="ignore"):
            ends = np.where(rows > 0, low, np.where(rows < 0, high, 0))
            far_ends = ends + (room - (rows * ends).sum(axis=1))[:, None] / rows
        known = np.isfinite(far_ends)
        return (
            np.maximum(low, far_ends.max(axis=0, where=known & (rows < 0), initial=-np.inf)),
            np.minimum(high, far_ends.min(axis=0, where=known & (rows > 0), initial=np.inf)),
        )

    @property
    def is_bounded(self) -> bool:
        """Whether the allowed decisions are seen to have limits in every direction."""
        return self.is_linear and bool(np.isfinite(self.box).all())

    def _past_tangents(self, x: Floats) -> Inequalities:
        rows = np.array([row for row, _ in self._broken]).reshape(-1, x.size)
        return Inequalities(rows, np.array([end for _, end in self._broken]) - rows @ x)

    def _tangents(self, x: Floats) -> Inequalities:
        rows = [np.empty((0, x.size))]
        for one in self.constraints:
            slopes = one.jac(x)
            rows += [slopes[one.ub < np.inf], -slopes[one.lb > -np.inf]]
        return Inequalities(np.concatenate(rows), self.room(x))

    @cached_property
    def _at_zero(self) -> Inequalities:
        return self._tangents(np.zeros(self.low.size))

    @cached_property
    def _bounds(self) -> Inequalities:
        eye, ends = np.eye(self.low.size), np.append(self.high, -self.low)
        return Inequalities(np.vstack([eye, -eye])[ends < np.inf], ends[ends < np.inf])

    def _read(self, given: Any, x: Floats, place: int) -> Any:
        name = f"constraints[{place}]"
        fun: Any
        jac: Any
        low: Any
        high: Any
        if isinstance(given, LinearConstraint):
            matrix, low, high = as_dense(given.A), given.lb, given.ub
            if matrix.shape[1] != x.size:
                raise InputError(f"{name} has {matrix.shape[1]} columns, but x0 has {x.size}.")
            fun, jac, extra = matrix.dot, lambda _: matrix, ()
        elif isinstance(given, NonlinearConstraint):
            fun, jac, low, high, extra = given.fun, given.jac, given.lb, given.ub, ()
        elif isinstance(given, Mapping) and "fun" in given:
            check_choice(given.get("type"), f"The type of {name}", ["eq", "ineq"])
            fun, jac, extra = given["fun"], given.get("jac"), given.get("args", ())
            low, high = 0.0, 0.0 if given["type"] == "eq" else np.inf
        else:
            raise TypeError(
                f"{name} must be a LinearConstraint or a NonlinearConstraint of scipy.optimize, "
                f"or a dict with a type and a fun; got {given!r:.60}."
            )

        def values(x: Floats) -> Floats:
            return np.array(fun(self.as_given(x), *extra), dtype=np.float64).ravel()

        def slopes(x: Floats) -> Floats:
            if callable(jac):
                found = as_dense(jac(self.as_given(x), *extra))
            else:
                found = differences(values, x, self.clip)
            if found.shape != (first.size, x.size) or not np.isfinite(found).all():
                raise InputError(
                    f"The Jacobian of {name} must be finite, of shape ({first.size}, {x.size}); "
                    f"at x = {self.as_given(x)!s:.80} it is not."
                )
            return self.per_unit(found) if callable(jac) else found

        first = values(x)
        if not np.isfinite(first).all():
            raise InputError(f"{name} is not finite at x0. Start where it is.")
        limits = _read_limits(low, high, first.size, name)
        return NonlinearConstraint(values, *limits, jac=slopes)


def _slack(rows: Floats, x: Floats) -> Floats:
    """Return how far past its limit each constraint may be."""
    return np.asarray(_TOLERANCE * np.abs(x).max() * np.abs(rows).sum(axis=1))


def as_dense(matrix: Any) -> Floats:
    """Return a dense or sparse matrix, or one row, as a new array."""
    return np.array(matrix.toarray() if hasattr(matrix, "toarray") else matrix, np.float64, ndmin=2)


def _read_bounds(bounds: Any, size: int) -> tuple[Floats, Floats]:
    if isinstance(bounds, Bounds):
        return _read_limits(bounds.lb, bounds.ub, size, "bounds")
    pairs = np.array([(None, None)] if bounds is None else bounds, dtype=object, ndmin=2)
    if pairs.ndim != 2 or pairs.shape[1] != 2:
        raise TypeError(
            "bounds must be scipy.optimize.Bounds, one pair (low, high) for all of x, or a pair "
            f"for each entry; got {bounds!r:.60}."
        )
    low = [-np.inf if end is None else end for end in pairs[:, 0]]
    return _read_limits(
        low, [np.inf if end is None else end for end in pairs[:, 1]], size, "bounds"
    )


def _read_limits(low: Any, high: Any, size: int, name: str) -> tuple[Floats, Floats]:
    try:
        low, high = (np.broadcast_to(np.asarray(end, np.float64), size) for end in (low, high))
    except ValueError:
        raise InputError(f"{name} needs one number for each limit, or {size} of them.") from None
    wrong = ~(low <= high) | (low == np.inf) | (high == -np.inf)
    if wrong.any():
        place = int(wrong.argmax())
        raise InputError(
            f"{name} allows no value at place {place} (counting from 0), where its limits are "
            f"({low[place]:g}, {high[place]:g})."
        )
    return low, high
