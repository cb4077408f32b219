"""Robust least squares as a scikit-learn regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from riskbound.checks import (
    Floats,
    InputError,
    check_aligned,
    check_choice,
    check_weights,
    refuse_times,
    refuse_unreadable,
)
from riskbound.progress import warn_caller

from .inputs import checked_copy, is_sparse, spread
from .lstsq.api import robust_lstsq
from .lstsq.columnwise import Columnwise
from .lstsq.labels import check_order, labels_of
from .lstsq.model import Uncertainty
from .lstsq.norm_ball import NormBall


class RobustLeastSquares(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Linear regression for features that are measured with bounded error.

    It minimises the largest residual norm over perturbations of X, in X's own units. The
    intercept's column is exact.

    Parameters
    ----------
    rho : float, or one for each feature with "columnwise"
        A bound on the whole error, so for a fixed noise in each entry it grows like √n_rows.
    uncertainty : {"norm", "columnwise"}
        The error's matrix norm is bounded, which gives ridge regression, or each column's norm,
        which gives the square-root lasso.
    b_weight : float
        With "norm", the weight of y's error in the bound; 0 makes y exact.
    fit_intercept : bool
    tol : float

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    objective_ : float
        The worst residual norm on the training rows.
    gap_ : float
        How far `objective_` may lie above the optimum.

    Examples
    --------
    >>> model = RobustLeastSquares(1).fit([[1], [2], [3], [4]], [3, 7, 1, 3])
    >>> model.coef_.round(4), round(model.objective_, 4)
    (array([-0.3343]), 5.244)
    """

    def __init__(
        self,
        rho: Any = 1.0,
        *,
        uncertainty: str = "norm",
        b_weight: float = 1.0,
        fit_intercept: bool = True,
        tol: float = 1e-8,
    ) -> None:
        self.rho = rho
        self.uncertainty = uncertainty
        self.b_weight = b_weight
        self.fit_intercept = fit_intercept
        self.tol = tol

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. `sample_weight` counts repeats of a row."""
        refuse_unreadable(y, "y")
        refuse_times(y, "y")
        check_aligned(X=X, y=y, sample_weight=sample_weight)
        check_order(X, None, labels_of("rho", self.rho, "columns"))
        A, b = self._read(X, y=y, y_numeric=True)
        m, n = A.shape
        model, weights = self._model(n), check_weights(sample_weight, m)
        if self.fit_intercept:
            ones = np.ones((m, 1))
            A = sparse.hstack([A, sparse.csr_array(ones)]) if is_sparse(A) else np.hstack([A, ones])
        if weights is not None:
            A, b = sparse.diags_array(np.sqrt(weights)) @ A, np.sqrt(weights) * b
        fit = robust_lstsq(A, b, model, tol=self.tol)
        self.coef_, self.intercept_ = fit.x[:n], float(fit.x[n:].sum())
        self.objective_, self.gap_ = fit.value, fit.value - fit.lower
        if not fit.converged:
            message = f"{fit} Features on similar scales, or a larger tol, may close the gap."
            warn_caller(message, ConvergenceWarning)
        return self

    def predict(self, X: Any) -> Floats:
        """Return each row's prediction."""
        check_is_fitted(self)
        return np.asarray(self._read(X, reset=False) @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Any, **options: Any) -> Any:
        refuse_unreadable(X, "X")
        refuse_times(X, "X")
        try:
            return validate_data(self, X, accept_sparse="csr", dtype=np.float64, **options)
        except ValueError as error:
            raise InputError(str(error)) from None

    def _model(self, n_features: int) -> Uncertainty:
        check_choice(self.uncertainty, "uncertainty", ("norm", "columnwise"))
        intercept = [n_features] if self.fit_intercept else []
        if self.uncertainty == "norm":
            return NormBall(self.rho, self.b_weight, intercept)
        rho = spread(
            checked_copy(self.rho, "rho", ndim=(0, 1), low=0), "rho", n_features, "feature"
        )
        return Columnwise(np.pad(rho, (0, len(intercept))))
