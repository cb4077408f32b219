"""The public functions of robust least squares."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from riskbound.checks import check_number
from riskbound.uncertain.inputs import check_array

from .data import check_data
from .model import Uncertainty, check_radius
from .norm_ball import NormBall
from .result import RobustFit


def robust_lstsq(
    A: Any, b: ArrayLike, uncertainty: Uncertainty | float, *, tol: float = 1e-8
) -> RobustFit:
    """Minimise the largest ‖Ax − b‖ over a set of perturbations of A and b.

    Parameters
    ----------
    A : array, sparse matrix or LinearOperator of shape (m, n)
        Only `NormBall` takes an operator, or keeps a sparse matrix sparse.
    b : array of shape (m,)
    uncertainty : float, NormBall, Columnwise, Interval, Affine or LFT
        A number ρ means `NormBall(ρ)`.
    tol : float
        The relative gap between `value` and `lower` that counts as converged.

    Returns
    -------
    RobustFit

    Examples
    --------
    >>> fit = robust_lstsq([[1], [2], [3], [4]], [3, 7, 1, 3], 1.0)
    >>> fit.x.round(6)
    array([0.933274])
    >>> print(fit)
    The worst-case residual is 7.23304, and no x does better.
    """
    return _as_model(uncertainty).fit(check_data(A, b), _check_tol(tol))


def worst_case_residual(
    A: Any, b: ArrayLike, x: ArrayLike, uncertainty: Uncertainty | float, *, tol: float = 1e-8
) -> RobustFit:
    """Find the largest ‖Ax − b‖ that a set of perturbations can give to any coefficients `x`.

    The arguments are those of `robust_lstsq`. Nothing is minimised, so `lower` is only what the
    worst case of `x` happens to prove, and may be loose.

    Examples
    --------
    >>> round(worst_case_residual([[1], [2], [3], [4]], [3, 7, 1, 3], [0], 1.0).value, 4)
    9.2462
    """
    data = check_data(A, b)
    return _as_model(uncertainty).audit(data, data.check_coefficients(x), _check_tol(tol))


def robust_lstsq_path(
    A: Any,
    b: ArrayLike,
    rhos: ArrayLike,
    *,
    b_weight: float = 1.0,
    exact_columns: Iterable[int] = (),
    tol: float = 1e-8,
) -> list[RobustFit]:
    """Solve the `NormBall` problem at each radius, in the order given, from one factorisation.

    For dense data the bounds are computed on the triangular factor of [A b], and widened by the
    error in it.

    Examples
    --------
    >>> path = robust_lstsq_path([[1], [2], [3], [4]], [3, 7, 1, 3], [0, 1, 2])
    >>> [round(fit.value, 4) for fit in path]
    [5.8195, 7.233, 8.5606]
    """
    rhos = check_array(rhos, "rhos", ndim=(1,), low=0)
    model = NormBall(check_radius(rhos.max(), "rhos"), b_weight, exact_columns)
    return model.fit_path(check_data(A, b), rhos, _check_tol(tol))


def ls_robustness(
    A: Any, b: ArrayLike, *, b_weight: float = 1.0, exact_columns: Iterable[int] = ()
) -> float:
    """Return the largest `NormBall` radius at which plain least squares is the robust solution.

    It is zero if the fit leaves a residual, and infinite if there is nothing to shrink.

    Examples
    --------
    >>> round(ls_robustness([[1, 0], [0, 2], [0, 0]], [1, 2, 0]) ** 2, 8)
    2.4
    """
    return NormBall(0, b_weight, exact_columns).robustness(check_data(A, b))


def _as_model(uncertainty: object) -> Uncertainty:
    if isinstance(uncertainty, Uncertainty):
        return uncertainty
    if isinstance(uncertainty, Real):
        return NormBall(check_radius(uncertainty, "uncertainty"))
    raise TypeError(
        "uncertainty must be a radius, or a NormBall, Columnwise, Interval, Affine or LFT; got "
        f"{uncertainty!r:.60}. For many radii use robust_lstsq_path."
    )


def _check_tol(tol: float) -> float:
    return check_number(tol, "tol", low=0, high=1, open_low=True, open_high=True)
