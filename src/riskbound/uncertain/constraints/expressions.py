"""Users' CVXPY expressions: checking them, and reading their numbers."""

from typing import Any

import numpy as np

from riskbound.checks import Floats, InputError, check_number
from riskbound.uncertain.conic import Expression, cp
from riskbound.uncertain.inputs import as_floats, checked_copy, is_sparse

_TINY = 1e-3


def as_affine(value: Any, name: str) -> Expression:
    """Return a real affine expression from an expression, numbers, or nested lists of both."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        value = value.tolist()
    if isinstance(value, list | tuple) and _holds_expression(value):
        parts = [as_affine(part, f"{name}[{i}]") for i, part in enumerate(value)]
        if len(shapes := {part.shape for part in parts}) > 1 or parts[0].ndim > 1:
            raise InputError(
                f"{name} must list scalars, or rows of one length; got shapes {sorted(shapes)}. "
                "Join other parts with cvxpy.hstack or cvxpy.vstack."
            )
        return cp.vstack(parts) if parts[0].ndim else cp.hstack(parts)
    if isinstance(value, cp.Constraint):
        raise TypeError(
            f"{name} must be an expression, not a constraint: for left <= right pass left - right, "
            "and choose any other relation with target."
        )
    if not isinstance(value, cp.Expression):
        return cp.Constant(checked_copy(value, name, ndim=(0, 1, 2)))
    if not value.is_affine() or value.is_complex():
        raise InputError(
            f"{name} must be real and affine in the decisions. Bound a convex term by a new "
            "variable, and use that variable here."
        )
    for constant in value.constants():
        entries = constant.value.data if is_sparse(constant.value) else constant.value
        if not np.isfinite(entries).all():
            raise InputError(f"{name} contains NaN or infinity; every value must be finite.")
    return value


def as_size(value: Any, name: str) -> Any:
    """Return a number that is zero or more, or a scalar affine expression."""
    if not hasattr(value, "is_affine"):
        return check_number(value, name, low=0)
    if value.size != 1:
        raise InputError(f"{name} must be a scalar; got an expression of shape {value.shape}.")
    return cp.sum(as_affine(value, name))


def current_value(expression: Any, name: str) -> Floats:
    """Return the numbers that an expression holds now."""
    value = getattr(expression, "value", expression)
    if value is None or not np.isfinite(value := as_floats(value, name)).all():
        raise InputError(
            f"{name} has no finite value. Solve the problem and check its status, or set .value "
            "on each variable and parameter."
        )
    return np.asarray(value)


def fixed_entries(expression: Expression) -> Floats:
    """Return the entries that no decision or parameter can change, with NaN for the others."""
    # An affine function that agrees at two random points is constant.
    first, second = (_sample(expression, seed, read_parameters=False) for seed in (0, 1))
    return np.where(first == second, first, np.nan)


def typical_size(expression: Any, *, read_parameters: bool = True) -> Floats:
    """Return how large each entry gets when the decisions are about one in size."""
    if not isinstance(expression, cp.Expression):
        return np.asarray(np.abs(expression))
    samples = [_sample(expression, seed, read_parameters=read_parameters) for seed in range(4)]
    return np.asarray(np.abs(samples).max(axis=0))


def magnification(sizes: Floats) -> Floats:
    """Return factors that lift tiny sizes to one, as solvers' tolerances are absolute.

    A size of NaN, which a parameter may yet change, is left alone.
    """
    is_tiny = (sizes > 0) & (sizes < _TINY)
    return np.asarray(1 / np.where(is_tiny, sizes, 1))


def _sample(expression: Expression, seed: int, *, read_parameters: bool) -> Floats:
    """Evaluate at random decisions, without touching the variables. Unread parameters are NaN."""
    rng = np.random.default_rng(seed)
    drawn = {each.id: rng.standard_normal(each.shape) for each in expression.variables()}

    def evaluate(part: Expression) -> Any:
        if isinstance(part, cp.Variable):
            return drawn[part.id]
        if part.variables():
            return part.numeric([evaluate(argument) for argument in part.args])
        known = read_parameters or not part.parameters()
        return part.value if known else np.full(part.shape, np.nan)

    return as_floats(evaluate(expression), "coef")


def _holds_expression(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_expression, value))
    return isinstance(value, cp.Expression)
