"""The robust linear regressor."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, InputError, check_aligned, check_vector
from riskbound.parts import Parts
from riskbound.registry import LOSSES
from riskbound.solver import MAX_ITER, TOL
from riskbound.solver.losses import loss_class

from .base import RobustLinearModel, all_or_nothing, lazy_on_dask
from .fitting import LinearFit, LinearProblem
from .inputs import read_targets, read_weights
from .links import LINKS, check_exposure
from .scores import r_squared


class RobustRegressor(RegressorMixin, RobustLinearModel):  # type: ignore[misc]
    """Linear regression that minimises the worst case of its row losses.

    The objective is that of `RobustClassifier`. At radius 0 the defaults give scikit-learn's
    `Ridge()`. A larger radius gives large errors *more* weight, so it helps where they are
    systematic, and hurts where they are heavy-tailed noise or outliers.

    Parameters
    ----------
    ambiguity : ChiSquare, CVaR, KL, WorstGroup or Wasserstein, optional
        The row weights to guard against. None is `ChiSquare()`, whose effect is small.
    loss : {"squared", "absolute", "quantile", "huber", "poisson", "gamma", "tweedie"}
        The squared loss is r²/2. The last three are half the deviance, with a log link.
    quantile : float
        The level of the quantile loss, between 0 and 1.
    huber_delta : float
        The size of residual at which Huber's loss turns linear, in the units of `y`.
    power : float
        The power of the Tweedie loss, between 1 (Poisson) and 2 (gamma).
    balance : bool
        After the fit, reset the intercept so that the training predictions sum to the targets'
        sum. Without it a robust fit leans towards the large errors, and on a skewed target
        predicts well above the mean. It applies to the squared loss and to those with a log link,
        if there is an intercept.
    alpha, l1_ratio, max_norm, fit_intercept, tol, max_iter, warm_start, verbose, n_jobs
        As in `RobustClassifier`.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    intercept_shift_ : float
        What `balance` added to the intercept. The objective, risk and gap are from before that.
    has_exposure_ : bool
        Whether `fit` was given an `exposure`, which `losses` and `score` then need too.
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

    _TASK = "regress"
    # A pickled model may lack these.
    power, balance = 1.5, False
    intercept_shift_, has_exposure_ = 0.0, False

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        loss: str = "squared",
        quantile: float = 0.5,
        huber_delta: float = 1.0,
        power: float = 1.5,
        balance: bool = False,
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        fit_intercept: bool = True,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        warm_start: bool = False,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.ambiguity = ambiguity
        self.loss = loss
        self.quantile = quantile
        self.huber_delta = huber_delta
        self.power = power
        self.balance = balance
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.max_norm = max_norm
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.warm_start = warm_start
        self.verbose = verbose
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subgroups: object = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Fit the model. `sample_weight` counts repeats of a row.

        `subgroups` holds a label for each row. `WorstGroup` needs it, and other sets ignore it.
        With a log link, each row's mean is its `exposure`, such as years insured, times exp(score).
        """
        self._store(*self._run(X, y, sample_weight, subgroups, exposure))
        return self

    @lazy_on_dask
    def predict(self, X: ArrayLike, exposure: ArrayLike | None = None) -> Floats:
        """Return each row's score or, with a log link, exp of that times any `exposure`."""
        if exposure is not None:
            check_aligned(X=X, exposure=exposure)
        scores, link = self._scores(X), loss_class(self.loss).link
        checked = check_exposure(exposure, len(scores), link, allow_zero=True)
        return LINKS[link].predict(scores, checked)

    @lazy_on_dask
    def losses(self, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None) -> Floats:
        """Return each row's loss."""
        check_aligned(X=X, y=y, exposure=exposure)
        self._require_exposure(exposure)
        scores = self._scores(X)
        return self._settings().row_losses(scores, self._read_y(y, len(scores)), exposure)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Return R², the share of the variance of `y` that the predictions explain."""
        self._require_exposure(exposure)
        return r_squared(self, X, y, sample_weight, exposure)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.loss in LOSSES:
            tags.target_tags.positive_only = not loss_class(self.loss).allows(-np.ones(1))[0]
        return tags

    def _read_training_y(
        self, parts: Parts, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, Floats | None, int]:
        values = parts.each(lambda: self._read_y(y, X.shape[0]))
        return values, read_weights(parts, sample_weight, X), 0

    def _store(self, problem: LinearProblem, fit: LinearFit) -> None:
        super()._store(problem, fit)
        self.coef_, self.intercept_ = fit.coef[0], float(fit.intercept[0])
        self.intercept_shift_, self.n_iter_ = fit.intercept_shift, fit.n_iter
        self.has_exposure_ = problem.has_exposure

    def _read_y(self, y: ArrayLike, n_rows: int) -> Floats:
        return check_vector(read_targets(self, y, n_rows), "y")

    def _require_exposure(self, exposure: object) -> None:
        if self.has_exposure_ and exposure is None:
            raise InputError(
                "The model was fitted with exposure, so it needs exposure to be compared with y. "
                "Pass exposure=1 if y is already for one unit of it. In a search, turn on "
                "scikit-learn's metadata routing and call set_score_request(exposure=True)."
            )
