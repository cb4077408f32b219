"""The public functions of robust least squares."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from riskbound.checks import InputError, check_number
from riskbound.uncertain.inputs import checked_copy

from .affine import Affine
from .data import check_data
from .labels import check_order, labels_of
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
    return _as_model(uncertainty, A, b).fit(check_data(A, b), _check_tol(tol))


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
    check_order(A, b, labels_of("x", x, "columns"))
    return _as_model(uncertainty, A, b).audit(data, data.check_coefficients(x), _check_tol(tol))


def robust_lstsq_path(
    A: Any,
    b: ArrayLike,
    rhos: ArrayLike,
    *,
    structure: Affine | None = None,
    b_weight: float = 1.0,
    exact_columns: Iterable[int] = (),
    tol: float = 1e-8,
) -> list[RobustFit]:
    """Solve the robust problem at each radius, in the order given.

    By default the model is `NormBall`, and one factorisation serves every radius. For dense data
    its bounds are computed on the triangular factor of [A b], and widened by the error in it.

    Parameters
    ----------
    A, b, tol
        As in `robust_lstsq`.
    rhos : array of shape (n_radii,)
    structure : Affine, optional
        Use this model, such as ``Affine.toeplitz(m, n)``, with each of `rhos` in place of its own
        radius. Each fit starts from those at the radii below it.
    b_weight, exact_columns
        As in `NormBall`, and not with `structure`.

    Examples
    --------
    >>> path = robust_lstsq_path([[1], [2], [3], [4]], [3, 7, 1, 3], [0, 1, 2])
    >>> [round(fit.value, 4) for fit in path]
    [5.8195, 7.233, 8.5606]
    """
    rhos = checked_copy(rhos, "rhos", ndim=(1,), low=0)
    ball = NormBall(check_radius(rhos.max(), "rhos"), b_weight, exact_columns)
    if structure is None:
        return ball.fit_path(check_data(A, b), rhos, _check_tol(tol))
    if not isinstance(structure, Affine):
        raise TypeError(
            f"structure must be an Affine, such as Affine.toeplitz(m, n); got {structure!r:.60}."
        )
    if b_weight != 1 or len(ball.exact_columns):
        raise InputError(
            "b_weight and exact_columns describe a NormBall. With structure, say what is exact in "
            "its directions, or by the output_weight of Affine.toeplitz."
        )
    check_order(A, b, structure.labels)
    return structure.fit_path(check_data(A, b), rhos, _check_tol(tol))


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


def _as_model(uncertainty: object, A: Any, b: Any) -> Uncertainty:
    if isinstance(uncertainty, Uncertainty):
        check_order(A, b, uncertainty.labels)
        return uncertainty
    if isinstance(uncertainty, Real):
        return NormBall(check_radius(uncertainty, "uncertainty"))
    raise TypeError(
        "uncertainty must be a radius, or a NormBall, Columnwise, Interval, Affine or LFT; got "
        f"{uncertainty!r:.60}. For many radii use robust_lstsq_path."
    )


def _check_tol(tol: float) -> float:
    return check_number(tol, "tol", low=0, high=1, open_low=True, open_high=True)
