"""Ways to apply an inverse Hessian, exactly or nearly, to a gradient."""

import numpy as np
from scipy.linalg import blas, lapack

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of
from riskbound.solver.conjugate_gradients import Operator


class Cholesky:
    """The inverse of a matrix, for all parameters or for those of each score in turn.

    The matrix is overwritten. It is scaled to a unit diagonal, so the columns' units do not
    matter, and damped by `noise`, or as much more as it takes to make it positive definite.
    """

    def __init__(self, matrix: Floats, noise: float = 1e-15) -> None:
        diagonal = diagonal_of(matrix)
        self._scale = np.sqrt(reciprocal(diagonal))
        matrix *= self._scale
        matrix *= self._scale[:, None]
        while True:
            diagonal[...] = 1 + noise
            try:
                self._upper, self._damping = _upper_factor(matrix), noise
                return
            except np.linalg.LinAlgError:
                if noise > 1e30:
                    raise
                noise *= 100

    def least_eigenvalue(self) -> float:
        """Estimate, from below, the least eigenvalue of the scaled matrix before damping."""
        return float(lapack.dpocon(self._upper, 1.0)[0]) - 3 * self._damping

    def root(self) -> Floats:
        """Return a triangle R whose RᵀR is the inverse."""
        return np.asarray(lapack.dtrtri(self._upper)[0].T * self._scale)

    def __call__(self, gradient: Floats) -> Floats:
        scale, upper = self._scale, self._upper
        if gradient.size > scale.size:
            step: Floats = lapack.dpotrs(upper, (gradient.reshape(-1, scale.size) * scale).T)[0].T
        else:
            step = blas.dtrsv(upper, blas.dtrsv(upper, gradient.ravel() * scale, trans=1))
        step *= scale
        return step.reshape(gradient.shape)


def _upper_factor(matrix: Floats) -> Floats:
    # SciPy's call is the quicker, but on a larger matrix it would wake a second pool of threads.
    if len(matrix) > constants.LARGEST_UNTHREADED:
        return np.asarray(np.linalg.cholesky(matrix).T)
    upper, failed = lapack.dpotrf(matrix.T)
    if failed:
        raise np.linalg.LinAlgError("The matrix is not positive definite.")
    return np.asarray(upper)


class QuasiNewton:
    """Steps from an inverse Hessian, corrected by the curvature met since (L-BFGS).

    With `rescale`, the inverse is taken to have the right shape but not the right size.
    """

    def __init__(self, inverse: Operator, *, rescale: bool = False) -> None:
        self._inverse, self._rescale, self._size = inverse, rescale, 1.0
        self._pairs: list[tuple[Floats, Floats, float]] = []

    def learn(self, step: Floats, gradient_change: Floats) -> None:
        """Record that `step` changed the gradient by so much."""
        curvature = float(np.vdot(step, gradient_change))
        if curvature > 0:
            self._pairs = [*self._pairs[1 - constants.MEMORY :], (step, gradient_change, curvature)]
            if self._rescale:
                expected = float(np.vdot(gradient_change, self._inverse(gradient_change)))
                self._size = curvature / expected if expected > 0 else self._size

    def step(self, params: Floats, gradient: Floats) -> Floats:
        """Return the step to the model's minimum."""
        lengths, left = [], -gradient
        for step, change, curvature in reversed(self._pairs):
            lengths.append(float(np.vdot(step, left)) / curvature)
            left -= lengths[-1] * change
        result = self._inverse(left)
        if self._rescale:
            result *= self._size
        for step, change, curvature in self._pairs:
            result += (lengths.pop() - float(np.vdot(change, result)) / curvature) * step
        return result


def reciprocal(diagonal: Floats) -> Floats:
    """Invert a diagonal. Columns with no curvature get zero, so they stay where they are."""
    return (diagonal > 1e-300) / np.maximum(diagonal, 1e-300)
