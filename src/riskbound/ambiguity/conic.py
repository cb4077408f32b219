"""A worst case as a CVXPY expression. Importing this module imports CVXPY."""

from collections.abc import Callable
from functools import partial
from typing import Any

import cvxpy
import numpy as np

from riskbound.checks import Floats, InputError

from .maximiser import Maximiser

cp: Any = cvxpy  # Its functions are exported in a way that type checkers do not follow.


def check_losses(losses: Any) -> Any:
    """Return a convex expression with one entry for each row."""
    if isinstance(losses, list | tuple) and any(isinstance(x, cp.Expression) for x in losses):
        losses = cp.hstack(losses)
    if not isinstance(losses, cp.Expression):
        raise TypeError(
            f"losses must be a CVXPY expression, or a list of them; got {type(losses).__name__}. "
            "For numbers, use worst_case."
        )
    if losses.ndim == 2 and losses.shape[1] == 1:
        losses = losses[:, 0]
    if losses.ndim != 1:
        raise InputError(f"losses must have one entry for each row; got shape {losses.shape}.")
    if not losses.is_convex():
        raise InputError(
            "losses must be convex by CVXPY's rules, or their worst case is not. If they are "
            "gains, negate them."
        )
    return losses


def with_exact_value(form: Any, losses: Any, worst_case: Callable[[Floats], Maximiser]) -> Any:
    """Return a dual form whose `value` is the worst case of the losses' own values.

    A solver minimises over the form's variables only as far as it must. In a constraint with
    room to spare they end anywhere, and the form's own value would overstate the worst case.
    """
    given = {variable.id for variable in losses.variables()}
    for variable in form.variables():
        if variable.id not in given:
            variable.value = np.ones(variable.shape)
    # Not every backend of CVXPY takes a new class of atom, so an ordinary one is told its value.
    total = cp.sum(form)
    total.numeric = partial(_evaluate, losses, worst_case)
    return total


def _evaluate(losses: Any, worst_case: Callable[[Floats], Maximiser], _: object) -> float:
    values = np.asarray(losses.value, dtype=np.float64)
    return worst_case(values).value if np.isfinite(values).all() else float(values.max())
