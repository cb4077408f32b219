"""The minimiser under an L1 penalty, for any small change to the gradient."""

from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from sklearn import config_context
from sklearn.linear_model import enet_path

from riskbound.checks import Floats

from .derivatives import Derivatives
from .models import FittedObjective


class LocalLasso:
    """The L1 penalty plus the quadratic model of the rest, with the intercept eliminated."""

    def __init__(self, objective: FittedObjective, derivatives: Derivatives) -> None:
        self.objective, self.derivatives = objective, derivatives
        self.fitted = objective.coefficients[0]
        hessian = derivatives.hessian
        self.m = m = len(hessian) - objective.has_intercept
        self.offsets = hessian[m:, :m] / np.diag(hessian)[m:, None]
        self.gram = hessian[:m, :m] - hessian[:m, m:] @ self.offsets
        self.factor = np.asfortranarray(cholesky(self.gram))
        self.minimiser = self.solve(derivatives.gradient[None])[0]

    def solve(self, gradients: Floats) -> Floats:
        """Return the minimiser for each gradient that the smooth part might have at the fit."""
        m, start = self.m, self.fitted[: self.m]
        correlations = self.gram @ start - gradients[:, :m] + gradients[:, m:] @ self.offsets
        targets = solve_triangular(self.factor, correlations.T, trans="T", check_finite=False).T
        descend = partial(
            enet_path,
            self.factor,
            l1_ratio=1.0,
            alphas=np.array([self.objective.lasso / m]),
            precompute=self.gram,
            check_input=False,
            tol=1e-10,
            max_iter=100_000,
        )
        with config_context(skip_parameter_validation=True):  # It costs more than a solve.
            slopes = np.array(
                [
                    descend(target, Xy=correlation, coef_init=start.copy())[1][:, 0]
                    for target, correlation in zip(
                        np.ascontiguousarray(targets), correlations, strict=True
                    )
                ]
            )
        shifts = gradients[:, m:] / np.diag(self.derivatives.hessian)[m:]
        return np.hstack([slopes, self.fitted[m:] - shifts - (slopes - start) @ self.offsets.T])
