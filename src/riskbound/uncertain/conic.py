"""CVXPY, loaded on first use, and the one way its programs are solved here."""

import warnings
from typing import Any, TypeAlias

import numpy as np

from riskbound.extras import import_extra

Expression: TypeAlias = Any
Constraints: TypeAlias = list[Any]
_TOLERANCES = ("tol_gap_abs", "tol_gap_rel", "tol_feas")


class _Cvxpy:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # Tools that inspect a module should not load anything.
            raise AttributeError(name)
        feature = "This part of riskbound.uncertain"
        return getattr(import_extra("cvxpy", extra="conic", feature=feature), name)


cp: Any = _Cvxpy()


class InfeasibleError(RuntimeError):
    """The solver found that no point meets the constraints."""


def minimise(
    objective: Expression, constraints: Constraints, task: str, *, trusted: bool = False
) -> None:
    """Solve a feasible, bounded program as accurately as Clarabel can, or raise RuntimeError.

    Most callers prove their own bounds from the solution, so a rough one costs them only
    tightness. A `trusted` solution is reported as it is, and must be accurate to 1e-8.
    """
    # Clarabel calls a solution inaccurate if it meets only these, which by default are about 1e-4.
    floors = {f"reduced_{name}": 1e-8 for name in _TOLERANCES if trusted}
    problem = cp.Problem(cp.Minimize(objective), constraints)
    status = ""
    for tol in (1e-12, 1e-8):
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Solution may be inaccurate")
                problem.solve(solver="CLARABEL", **dict.fromkeys(_TOLERANCES, tol), **floors)
            status = problem.status
        except cp.SolverError:
            status = "numerical error"
        if status in ("optimal", "optimal_inaccurate"):
            return
    raise (InfeasibleError if status == "infeasible" else RuntimeError)(
        f"Clarabel failed to {task} (status: {status}). Data scaled to similar sizes may help."
    )


def repeat_column(vector: Expression, count: int) -> Expression:
    """Return a matrix with `count` copies of a vector as its columns."""
    return cp.reshape(vector, (vector.size, 1), order="F") @ np.ones((1, count))
