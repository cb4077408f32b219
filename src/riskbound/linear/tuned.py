"""Estimators that choose their penalty and their radius by cross-validation."""

from collections.abc import Mapping
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import check_aligned, check_labels
from riskbound.progress import warn_caller
from riskbound.solver import MAX_ITER, TOL

from .base import all_or_nothing
from .classifier import RobustClassifier, _gives_probabilities
from .radii import check_has_radius
from .regressor import RobustRegressor
from .search import tune

_OWN_OPTIONS = ("mean_budget", "share", "cv", "alphas", "radii", "random_state")


class _TunedModel(BaseEstimator):  # type: ignore[misc]
    _MODEL: type[RobustClassifier] | type[RobustRegressor]
    # Like a group splitter, ask for `groups` when metadata is routed.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    mean_budget: float
    share: float
    cv: Any
    alphas: ArrayLike | None
    radii: ArrayLike | None
    random_state: Any
    n_jobs: int | None = None  # A pickled model may lack it.

    def _search(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, exposure: Any = None
    ) -> Self:
        model = self._unfitted()
        check_has_radius(model.ambiguity)
        check_aligned(X=X, y=y, sample_weight=sample_weight, groups=groups, exposure=exposure)
        problem = model._whole_problem(X, y, sample_weight, None, exposure)
        cv, units = self.cv, None
        if groups is not None:
            units = check_labels(groups, "groups", n_rows=len(problem.y))[1]
        if not (cv is None or isinstance(cv, Integral)):
            cv = list(check_cv(cv, y, classifier=problem.n_classes > 0).split(X, y, groups))
        found = tune(
            problem,
            cv,
            units=units,
            mean_budget=self.mean_budget,
            share=self.share,
            alphas=self.alphas,
            radii=self.radii,
            random_state=check_random_state(self.random_state),
        )
        if found.fold_failure:
            warn_caller(found.fold_failure, ConvergenceWarning)
        model.set_params(alpha=found.fit.alpha, ambiguity=found.fit.ambiguity)
        model._store(problem, found.fit)
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        for name, value in vars(model).items():
            if name.endswith("_"):
                setattr(self, name, value)
        self.best_estimator_, self.tuning_ = model, found.tuning
        self.alpha_, self.radius_ = found.tuning.alpha, found.tuning.radius
        return self

    def _unfitted(self) -> RobustClassifier | RobustRegressor:
        options = self.get_params(deep=False)
        return self._MODEL(**{k: v for k, v in options.items() if k not in _OWN_OPTIONS})

    def _best(self) -> Any:
        check_is_fitted(self)
        return self.best_estimator_


class RobustClassifierCV(ClassifierMixin, _TunedModel):  # type: ignore[misc]
    """A `RobustClassifier` with the lightest tail that a budget on the mean loss allows.

    First `alpha` is chosen for the plain model, by mean held-out loss. Then, among the radii whose
    mean held-out loss is within `mean_budget` of that model's, with one paired standard error to
    spare, the one with the lightest tail is taken, if it gains more than one paired standard
    error. Otherwise the radius is 0.

    The budget is met by the held-out rows of the folds. On new rows it holds only on average.

    Parameters
    ----------
    ambiguity : ChiSquare, KL, CVaR or Wasserstein, optional
        The kind of set, whose own size is ignored. None is `ChiSquare`.
    mean_budget : float
        How far the mean loss may rise, as a share of the plain model's.
    share : float
        The tail loss is the mean loss of this worst share of the rows.
    cv : int, splitter or iterable of (train, test), optional
        A number gives shuffled folds, which keep each group whole and spread each class. None
        is five folds or, on a long table with two classes or the squared loss, the quicker
        approximate leave-one-out.
    alphas, radii : array-like, optional
        The values to try; radius 0 is always tried. By default the search finds its own, on the
        scale of the data.
    random_state : int, RandomState or None
        Shuffles the folds when `cv` is a number.
    loss, l1_ratio, max_norm, fit_intercept, class_weight, tol, max_iter, n_jobs
        As in `RobustClassifier`. Class weights also weigh the held-out losses.

    Attributes
    ----------
    alpha_, radius_ : float
        What was chosen. For `CVaR` the radius is 1/share − 1.
    tuning_ : Tuning
        Everything that was tried. It prints as a sentence that gives the reason, and a table.
    best_estimator_ : RobustClassifier
        The chosen model, fitted on all rows. Its attributes, such as `coef_`, are copied here.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> X, y = make_classification(2000, 5, flip_y=0.1, random_state=0)
    >>> model = RobustClassifierCV().fit(X, y)
    >>> model.radius_ > 0, model.tuning_.mean_change < 0.05, model.tuning_.tail_change < -0.1
    (True, True, True)
    """

    _MODEL = RobustClassifier

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        mean_budget: float = 0.05,
        share: float = 0.1,
        cv: Any = None,
        alphas: ArrayLike | None = None,
        radii: ArrayLike | None = None,
        loss: str = "logistic",
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.ambiguity = ambiguity
        self.mean_budget = mean_budget
        self.share = share
        self.cv = cv
        self.alphas = alphas
        self.radii = radii
        self.loss = loss
        self.l1_ratio = l1_ratio
        self.max_norm = max_norm
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Search, then fit all rows with what was chosen. `sample_weight` counts repeats of a row.

        `groups` labels rows that are not independent, such as a patient's. It goes to the splitter,
        and the standard error counts each group once.
        """
        return self._search(X, y, sample_weight, groups)

    def predict(self, X: ArrayLike) -> Any:
        """Return each row's likeliest class."""
        return self._best().predict(X)

    def decision_function(self, X: ArrayLike) -> Any:
        """Return the second class's log-odds, or a score for each class above two."""
        return self._best().decision_function(X)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: ArrayLike) -> Any:
        """Return each class's probability. Above radius 0 they are under-confident."""
        return self._best().predict_proba(X)

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: ArrayLike) -> Any:
        """Return the logarithm of `predict_proba`."""
        return self._best().predict_log_proba(X)

    def losses(self, X: ArrayLike, y: ArrayLike) -> Any:
        """Return each row's loss."""
        return self._best().losses(X, y)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows that are predicted correctly."""
        return float(self._best().score(X, y, sample_weight))

    def __sklearn_tags__(self) -> Tags:
        return self._unfitted().__sklearn_tags__()

    if not TYPE_CHECKING:
        __getattr__ = RobustClassifier.__getattr__


class RobustRegressorCV(RegressorMixin, _TunedModel):  # type: ignore[misc]
    """A `RobustRegressor` with the lightest tail that a budget on the mean loss allows.

    The search is that of `RobustClassifierCV`. Where large errors are noise that no model can
    follow, it finds no gain and returns the plain model.

    Parameters
    ----------
    ambiguity, mean_budget, share, cv, alphas, radii, random_state
        As in `RobustClassifierCV`.
    balance : bool
        As in `RobustRegressor`, but on by default. The search scores the balanced fits.
    loss, quantile, huber_delta, power, l1_ratio, max_norm, fit_intercept, tol, max_iter, n_jobs
        As in `RobustRegressor`.

    Attributes
    ----------
    alpha_, radius_, tuning_, best_estimator_
        As in `RobustClassifierCV`, with the attributes of the chosen `RobustRegressor`.

    Examples
    --------
    >>> from sklearn.datasets import make_regression
    >>> X, y = make_regression(500, 5, noise=10, random_state=0)
    >>> RobustRegressorCV().fit(X, y).radius_
    0.0
    """

    _MODEL = RobustRegressor
    # A pickled model may lack these, and was then not balanced.
    power, balance = 1.5, False

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        mean_budget: float = 0.05,
        share: float = 0.1,
        cv: Any = None,
        alphas: ArrayLike | None = None,
        radii: ArrayLike | None = None,
        loss: str = "squared",
        quantile: float = 0.5,
        huber_delta: float = 1.0,
        power: float = 1.5,
        balance: bool = True,
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        fit_intercept: bool = True,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.ambiguity = ambiguity
        self.mean_budget = mean_budget
        self.share = share
        self.cv = cv
        self.alphas = alphas
        self.radii = radii
        self.loss = loss
        self.quantile = quantile
        self.huber_delta = huber_delta
        self.power = power
        self.balance = balance
        self.l1_ratio = l1_ratio
        self.max_norm = max_norm
        self.fit_intercept = fit_intercept
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.n_jobs = n_jobs

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> Self:
        """Search and fit, as `RobustClassifierCV` does. `exposure` is as in `RobustRegressor`."""
        return self._search(X, y, sample_weight, groups, exposure)

    def predict(self, X: ArrayLike, exposure: ArrayLike | None = None) -> Any:
        """Return the chosen model's predictions."""
        return self._best().predict(X, exposure)

    def losses(self, X: ArrayLike, y: ArrayLike, exposure: ArrayLike | None = None) -> Any:
        """Return each row's loss."""
        return self._best().losses(X, y, exposure)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        exposure: ArrayLike | None = None,
    ) -> float:
        """Return R², the share of the variance of `y` that the predictions explain."""
        return float(self._best().score(X, y, sample_weight, exposure))

    def __sklearn_tags__(self) -> Tags:
        return self._unfitted().__sklearn_tags__()
