"""The robust linear regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, InputError, check_number, check_vector, name_row
from riskbound.parts import Parts
from riskbound.solver import MAX_ITER, TOL, Fit
from riskbound.solver.losses import VALUE_LOSSES, Criterion, Targets

from .base import RobustLinearModel, all_or_nothing, lazy_on_dask
from .inputs import read_targets, read_weights
from .problem import Problem
from .scores import r_squared

_LARGEST_TARGET = 1e50


class RobustRegressor(RegressorMixin, RobustLinearModel):  # type: ignore[misc]
    """Linear regression that minimises the worst case of its row losses.

    The objective is that of `RobustClassifier`. At radius 0 the defaults give scikit-learn's
    `Ridge()`. A larger radius gives large errors *more* weight, so it helps where they are
    systematic, and hurts where they are heavy-tailed noise or outliers.

    Parameters
    ----------
    ambiguity : ChiSquare, CVaR, KL or WorstGroup, optional
        The row weights to guard against. None is `ChiSquare()`, whose effect is small.
    loss : {"squared", "absolute", "quantile", "huber", "poisson"}
        The squared loss is r²/2. The Poisson loss is half the deviance, with a log link.
    quantile : float
        The level of the quantile loss, between 0 and 1.
    huber_delta : float
        The size of residual at which Huber's loss turns linear, in the units of `y`.
    alpha, l1_ratio, max_norm, fit_intercept, tol, max_iter, warm_start, verbose
        As in `RobustClassifier`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    n_iter_ : int
    objective_, robust_risk_, gap_, gap_is_proved_, radius_, weighted_
        As in `RobustClassifier`.
    collapsed_ : bool
        False, as only classifiers collapse.

    Examples
    --------
    >>> from riskbound import ChiSquare
    >>> model = RobustRegressor(ChiSquare(0.1), alpha=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.predict([[3]]).round(6)
    array([7.])
    """

    _LOSSES = tuple(VALUE_LOSSES)

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        loss: str = "squared",
        quantile: float = 0.5,
        huber_delta: float = 1.0,
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        fit_intercept: bool = True,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        warm_start: bool = False,
        verbose: bool = False,
    ) -> None:
        self.ambiguity = ambiguity
        self.loss = loss
        self.quantile = quantile
        self.huber_delta = huber_delta
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.max_norm = max_norm
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subgroups: object = None,
    ) -> Self:
        """Fit the model. `sample_weight` counts repeats of a row.

        `subgroups` holds a label for each row. `WorstGroup` needs it, and other sets ignore it.
        """
        self._store(*self._run(X, y, sample_weight, subgroups))
        return self

    @lazy_on_dask
    def predict(self, X: ArrayLike) -> Floats:
        """Return each row's prediction: its score or, for the Poisson loss, exp of that."""
        scores = np.asarray(self._scores(X)[0])
        return np.exp(scores) if self.loss == "poisson" else scores

    @lazy_on_dask
    def losses(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each row's loss."""
        scores = self._scores(X)
        return self._criterion().row_losses(scores, self._read_values(y, scores.shape[1]))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return R², the share of the variance of `y` that the predictions explain."""
        return r_squared(self, X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _check_options(self) -> None:
        super()._check_options()
        check_number(self.quantile, "quantile", low=0, high=1, open_low=True, open_high=True)
        check_number(self.huber_delta, "huber_delta", low=0, open_low=True)

    def _build_problem(
        self, parts: Parts, X: Any, y: Any, sample_weight: Any, subgroups: object
    ) -> Problem:
        values = parts.each(lambda: self._read_values(y, X.shape[0]))
        weights = read_weights(parts, sample_weight, X)
        total, size = parts.total(
            lambda: (
                (values.sum(), values.size)
                if weights is None
                else (values @ weights, weights.sum())
            )
        )
        criterion = self._criterion(float(total / size) if self.fit_intercept else None)
        targets = parts.each(lambda: criterion.targets(values))
        return Problem(
            self._objective(parts, X, targets, weights, subgroups, criterion.loss), criterion
        )

    def _store(self, problem: Problem, fit: Fit) -> None:
        super()._store(problem, fit)
        self.coef_, self.intercept_ = (
            fit.coef[0],
            float(fit.intercept[0]) + problem.criterion.offset,
        )
        self.n_iter_ = fit.n_iter

    def _read_new_rows(self, problem: Problem, y: ArrayLike, n_rows: int) -> tuple[Targets, None]:
        """Return the targets of other rows than the problem's, which have no classes to weigh."""
        return problem.criterion.targets(self._read_values(y, n_rows)), None

    def _read_values(self, y: ArrayLike, n_rows: int) -> Floats:
        values = check_vector(read_targets(self, y, n_rows), "y")
        low, high = int(values.argmin()), int(values.argmax())
        if self.loss == "poisson" and values[low] < 0:
            raise InputError(
                f"y is {values[low]:g} at {name_row(low)}, but loss='poisson' needs "
                "counts or amounts of zero or more. Use loss='squared' or 'huber'."
            )
        for row in (low, high):
            if abs(values[row]) > _LARGEST_TARGET:
                raise InputError(
                    f"y is {values[row]:g} at {name_row(row)}. "
                    f"Rescale it to below {_LARGEST_TARGET:g}."
                )
        return values

    def _criterion(self, mean: float | None = None) -> Criterion:
        return Criterion.for_values(self.loss, vars(self), mean)
