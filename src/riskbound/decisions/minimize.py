"""The decision of least worst-case risk, for a loss that the user writes."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet, check_ambiguity
from riskbound.checks import (
    Floats,
    InputError,
    check_aligned,
    check_count,
    check_number,
    check_vector,
    check_weights,
)
from riskbound.progress import warn_caller
from riskbound.results import RiskMinimum

from .cuts import Gap, find_gap, level_steps
from .feasible import Feasible
from .first_order import first_order_steps
from .newton import minimax_steps, newton_steps
from .risk import Risk, first_losses
from .units import find_units

# Up to the first number of variables, dense matrices cost little. Above the second none is formed.
_FEW, _MOST_FOR_NEWTON = 300, 2000
_MOST_GROUPS = 200
# A Jacobian is not built from differences if it would have more cells.
_MOST_CELLS = 2**27

_Method = Callable[[Risk, int], Iterator[Floats]]


def minimize_risk(
    loss: Callable[[Floats], ArrayLike],
    x0: ArrayLike,
    ambiguity: AmbiguitySet | None = None,
    *,
    jac: Callable[[Floats], Any] | None = None,
    vjp: Callable[[Floats, Floats], ArrayLike] | None = None,
    bounds: Any = None,
    constraints: Any = (),
    sample_weight: ArrayLike | None = None,
    subgroups: object = None,
    tol: float = 1e-6,
    max_iter: int = 2000,
) -> RiskMinimum:
    """Find the decision x whose losses have the least worst case over an ambiguity set.

    The losses and the constraints should be convex in x. They may have kinks. The value found
    describes these scenarios and bounds nothing; `optimal_value_bound` does.

    Parameters
    ----------
    loss : callable
        ``loss(x)`` returns one value for each scenario. It is called only within `bounds`.
    x0 : array-like of shape (n_variables,), or a number
        Where to start. It need not meet the constraints.
    ambiguity : ChiSquare, CVaR, KL or WorstGroup, optional
        None is `ChiSquare()`, whose effect is small. `ChiSquare(0)` is the plain mean.
    jac : callable, optional
        ``jac(x)`` returns the losses' Jacobian, dense or sparse, of shape (n_scenarios,
        n_variables). At a kink any subgradient will do. By default it is found by differences.
    vjp : callable, optional
        In place of `jac`: ``vjp(x, weights)`` returns ``weights @ jac(x)``.
    bounds : scipy.optimize.Bounds, (low, high), or one such pair for each variable, optional
        None in a pair is no limit.
    constraints : LinearConstraint, NonlinearConstraint, dict, or a list of them
        As in `scipy.optimize.minimize`.
    sample_weight, subgroups
        As in `AmbiguitySet.worst_case`.
    tol : float
        The largest `gap`, as a share of the value's size. A value near zero counts as a
        thousandth of the losses' mean deviation.
    max_iter : int
        About the most gradients to take.

    Returns
    -------
    RiskMinimum

    Warns
    -----
    sklearn.exceptions.ConvergenceWarning
        If `tol` is not reached, or if the losses are seen not to be convex.

    Examples
    --------
    >>> from riskbound import CVaR
    >>> demand = np.array([0, 1, 2, 8])
    >>> found = minimize_risk(lambda x: (x - demand) ** 2, 0, CVaR(0.5), bounds=(0, 10))
    >>> print(f"{found.x[0]:.3f} {found.value:.3f}")
    4.000 16.000
    """
    ambiguity, max_iter = check_ambiguity(ambiguity), check_count(max_iter, "max_iter")
    tol = check_number(tol, "tol", low=0)
    for name, function in {"loss": loss, "jac": jac, "vjp": vjp}.items():
        if not callable(function) and (function is not None or name == "loss"):
            raise TypeError(f"{name} must be a function of x; got {function!r:.60}.")
    if jac is not None and vjp is not None:
        raise InputError("Give only one of jac and vjp.")
    check_aligned(sample_weight=sample_weight, subgroups=subgroups)
    start = check_vector(np.atleast_1d(x0), "x0")
    feasible = Feasible(bounds, constraints, start)
    if feasible.constraints and start.size > _MOST_FOR_NEWTON:
        raise InputError(
            f"With constraints, minimize_risk takes up to {_MOST_FOR_NEWTON:,} variables, and x0 "
            f"has {start.size:,}. Use ambiguity.expression with CVXPY."
        )
    x, has_derivatives = _first_point(feasible, start), jac is not None or vjp is not None
    losses = first_losses(loss, x, has_derivatives=has_derivatives)
    sample = ambiguity.read_sample(
        losses.size, check_weights(sample_weight, losses.size), subgroups
    )
    risk = Risk(loss, jac, vjp, ambiguity, sample, feasible, (x, losses), tol)
    if not risk.has_derivatives and losses.size * x.size > _MOST_CELLS:
        raise InputError(
            f"A Jacobian of {losses.size:,} scenarios and {x.size:,} variables is too large to "
            "find by differences. Give jac or vjp."
        )
    if x.size <= _FEW or jac is not None:
        units = find_units(risk, has_matrix=vjp is None)
        if units is not None:
            feasible = Feasible(bounds, feasible.given, x / units, units)
            x = _first_point(feasible, x / units)
            losses = first_losses(loss, feasible.as_given(x), has_derivatives=has_derivatives)
            risk = Risk(loss, jac, vjp, ambiguity, sample, feasible, (x, losses), tol)

    gap = _solve(risk, _choose_methods(risk, has_matrix=vjp is None), max_iter)
    result = RiskMinimum(
        x=feasible.as_given(risk.best.x),
        value=risk.best.worst.value,
        weights=risk.best.worst.weights,
        gap=gap.size,
        gap_is_proved=gap.is_global
        and risk.is_convex
        and risk.has_derivatives
        and feasible.is_linear,
        converged=gap.size <= risk.allowed_gap and risk.is_convex,
        n_iter=risk.n_gradients,
        ambiguity=type(ambiguity).__name__,
        radius=ambiguity.radius_at(sample.size),
    )
    if not result.converged:
        from sklearn.exceptions import ConvergenceWarning  # Slow to import.

        warn_caller(_describe_failure(risk, result, tol, max_iter), ConvergenceWarning)
    return result


def _first_point(feasible: Feasible, start: Floats) -> Floats:
    if (x := feasible.project(start)) is None:
        hint = "" if feasible.is_linear else " If there is one, start nearer to it."
        raise InputError(f"No x was found that meets the bounds and the constraints.{hint}")
    return x


def _choose_methods(risk: Risk, *, has_matrix: bool) -> list[_Method]:
    """Return the methods that suit the problem, the fastest first."""
    size, groups = risk.best.x.size, risk.sample.groups
    can_form = size <= _MOST_FOR_NEWTON and (has_matrix or risk.sample.n_rows * size <= _MOST_CELLS)
    methods: list[_Method] = [newton_steps] if can_form else []
    if can_form and groups and risk.ambiguity.is_largest_mean and groups.count <= _MOST_GROUPS:
        methods.insert(0, minimax_steps)
    elif not can_form or (not has_matrix if size <= _FEW else not risk.feasible.constraints):
        # SLSQP needs no Jacobian, but is slow on many variables. L-BFGS-B is fast on any number.
        methods.insert(0, first_order_steps)
    return [*methods, level_steps] if size <= _FEW else methods


def _solve(risk: Risk, methods: list[_Method], max_iter: int) -> Gap:
    """Try each method in turn, until the gap is closed."""
    gap = Gap(math.inf, False)
    for place, method in enumerate(methods):
        # A method leaves half of the remaining steps to those after it.
        limit = max_iter if place == len(methods) - 1 else (risk.n_gradients + max_iter + 1) // 2
        for prices in method(risk, limit):
            gap = find_gap(risk, prices)
            if gap.size <= risk.allowed_gap and (gap.is_global or not risk.feasible.is_bounded):
                return gap
        if risk.cuts and (gap := find_gap(risk)).size <= risk.allowed_gap:
            break
    return gap


def _describe_failure(risk: Risk, result: RiskMinimum, tol: float, max_iter: int) -> str:
    if not risk.is_convex:
        return (
            "The losses fell below their own tangent, so either they are not convex or their "
            f"derivative is wrong. The value found, {result.value:.6g}, may be far from the least."
        )
    remedy = "Rescale x or the losses, or raise tol."
    if not risk.has_derivatives:
        remedy = "Give jac, as differences are inexact at kinks."
    if result.n_iter >= max_iter:
        remedy = "Raise max_iter or, if the risk can fall without end, give bounds."
    amount = f"{result.gap:.1e}" + " or more" * (not result.gap_is_proved)
    return (
        f"minimize_risk did not converge in {result.n_iter:,} steps: its value, "
        f"{result.value:.6g}, may be {amount} above the least, which is more than "
        f"tol={tol:g} allows. {remedy}"
    )
