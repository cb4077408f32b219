"""The robust linear classifier."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import Floats, Indices, InputError, check_aligned, check_number, name_row
from riskbound.parts import Parts
from riskbound.progress import warn_caller
from riskbound.registry import LOSSES
from riskbound.solver import MAX_ITER, TOL
from riskbound.solver.losses import loss_class

from .base import RobustLinearModel, all_or_nothing, lazy_on_dask
from .fitting import LinearFit, LinearProblem
from .inputs import read_targets, read_weights
from .labels import encode_labels, list_labels
from .links import LINKS, log_probabilities, probabilities
from .scores import accuracy

MAX_CLASSES = 1000


class CollapseWarning(UserWarning):
    """The radius is so large that the best classifier ignores its features."""


def _gives_probabilities(model: "RobustClassifier") -> bool:
    if model.loss not in LOSSES or not LINKS[loss_class(model.loss).link].gives_probabilities:
        raise AttributeError(
            f"loss={model.loss!r} gives no probabilities. Use loss='logistic', or wrap the model "
            "in sklearn.calibration.CalibratedClassifierCV."
        )
    return True


class RobustClassifier(ClassifierMixin, RobustLinearModel):  # type: ignore[misc]
    """A linear classifier that minimises the worst case of its row losses.

    The objective is ``worst case + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖²/2)``, with a free
    intercept. At radius 0 the defaults give scikit-learn's `LogisticRegression()`. A larger
    radius buys a lighter tail of losses, mostly through less confident probabilities; it does
    not buy accuracy. `X` may be dense or sparse, a `numpy.memmap`, or a Dask array or frame.

    Parameters
    ----------
    ambiguity : ChiSquare, CVaR, KL, WorstGroup or Wasserstein, optional
        The row weights to guard against. None is `ChiSquare()`, whose effect is small;
        `ChiSquare(0.1)` is a good start for a lighter tail.
    loss : {"logistic", "hinge", "squared_hinge"}
        Only the logistic loss gives probabilities, or takes more than two classes (by softmax).
    alpha : float or "auto"
        The penalty's strength, on the coefficients as given. "auto" is 1/n.
    l1_ratio : float
        From 0, for the ridge, to 1, for the lasso. Its zeros are exact.
    max_norm : float, optional
        Also require ``l1_ratio·‖w‖₁ + (1 − l1_ratio)·‖w‖₂ ≤ max_norm``.
    fit_intercept : bool
    class_weight : dict or "balanced", optional
        Multiplies `sample_weight`, as in scikit-learn.
    tol : float
        The largest ``gap_ / objective_``, down to a floor at rounding level.
    max_iter : int
    warm_start : bool
        Start from the last fit's coefficients.
    verbose : bool
        Print each step to standard error.
    n_jobs : int, optional
        The threads for passes over a dense `X` of 200,000 rows or more; -1 is all cores. They do
        not change the answer. None is as many as BLAS may use, up to 8.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (1, n_features), or (n_classes, n_features) above two classes
    intercept_ : ndarray of shape (1,) or (n_classes,)
    n_iter_ : ndarray of shape (1,)
    objective_ : float
    robust_risk_ : float
        The objective less the penalty. It describes the training rows and is no bound on new
        ones; `certify` gives that.
    gap_ : float
        How far `objective_` may lie above the optimum.
    gap_is_proved_ : bool
        Whether `gap_` comes from a feasible dual point. Otherwise it is an estimate.
    radius_ : float or None
        The radius that was used. For `CVaR` it is 1/share − 1, and `WorstGroup` has none. The
        default radius is lowered if the model would collapse there.
    weighted_ : bool
        Whether the rows had weights, which `certify_in_sample` refuses.
    collapsed_ : bool
        Whether the best model is all zeros. It then predicts the commonest class.
    collapse_radius_ : float or None
        If the model collapsed, the `radius_` below which it would not have.

    Examples
    --------
    >>> from riskbound import ChiSquare
    >>> model = RobustClassifier(ChiSquare(0.1)).fit([[-2], [-1], [1], [2]], ["a", "a", "b", "b"])
    >>> model.predict([[-3], [3]]).tolist()
    ['a', 'b']
    """

    _TASK = "classify"

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        loss: str = "logistic",
        alpha: float | str = "auto",
        l1_ratio: float = 0.0,
        max_norm: float | None = None,
        fit_intercept: bool = True,
        class_weight: Mapping[Any, float] | str | None = None,
        tol: float = TOL,
        max_iter: int = MAX_ITER,
        warm_start: bool = False,
        verbose: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.ambiguity = ambiguity
        self.loss = loss
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.max_norm = max_norm
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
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
    ) -> Self:
        """Fit the model. `sample_weight` counts repeats of a row.

        `subgroups` holds a label for each row. `WorstGroup` needs it, and other sets ignore it.
        """
        self._store(*self._run(X, y, sample_weight, subgroups))
        return self

    @lazy_on_dask
    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the second class's log-odds, or a score for each class above two."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    @lazy_on_dask
    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return each row's likeliest class."""
        scores = self._scores(X)
        link = LINKS["sign" if scores.shape[1] == 1 else "softmax"]
        return np.asarray(self.classes_.take(link.predict(scores)))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return each class's probability. Above radius 0 they are under-confident."""
        return probabilities(self._scores(X))

    @available_if(_gives_probabilities)  # type: ignore[untyped-decorator]
    @lazy_on_dask
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """Return the logarithm of `predict_proba`, with no underflow."""
        return log_probabilities(self._scores(X))

    @lazy_on_dask
    def losses(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each row's loss."""
        check_aligned(X=X, y=y)
        scores = self._scores(X)
        return self._settings().row_losses(scores, self._read_y(y, len(scores)))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the share of rows that are predicted correctly."""
        return accuracy(self, X, y, sample_weight)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            # Reached once `available_if` has refused, with a message that hides the reason.
            if name in ("predict_proba", "predict_log_proba"):
                _gives_probabilities(self)
            return object.__getattribute__(self, name)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = (
            self.loss not in LOSSES or loss_class(self.loss).takes_many_classes
        )
        return tags

    def _read_training_y(
        self, parts: Parts, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, Floats | None, int]:
        classes, codes = encode_labels(parts.each(lambda: read_targets(self, y, X.shape[0])), parts)
        _check_class_count(classes)
        weights = read_weights(parts, sample_weight, X)
        totals = parts.total(lambda: _class_totals(codes, weights, len(classes)))
        factors = self._class_factors(classes, totals)
        if factors is not None:
            totals *= factors
            weights = parts.each(lambda: factors[codes] * (1 if weights is None else weights))
        if not (present := totals > 0).all():
            # A class with no weight is a class with no rows.
            classes, codes = (
                classes[present],
                parts.each(lambda: (present.cumsum() - 1).clip(0)[codes]),
            )
            _check_class_count(classes)
        self.classes_, self._factors = classes, None if factors is None else factors[present]
        return codes, weights, len(classes)

    def _store(self, problem: LinearProblem, fit: LinearFit) -> None:
        super()._store(problem, fit)
        self.coef_, self.intercept_ = fit.coef, fit.intercept
        self.n_iter_ = np.array([fit.n_iter])
        self.collapse_radius_ = fit.collapse_radius
        if fit.collapsed:
            place = LINKS[fit.link].predict(fit.intercept[None])[0]
            message = fit.describe_collapse(repr(list_labels(self.classes_)[place]))
            warn_caller(message, CollapseWarning)

    def _read_y(self, y: ArrayLike, n_rows: int) -> Indices:
        """Return each row's place among the model's classes."""
        labels, codes = encode_labels(read_targets(self, y, n_rows))
        known = {label: place for place, label in enumerate(list_labels(self.classes_))}
        for code, label in enumerate(list_labels(labels)):
            if label not in known:
                raise InputError(
                    f"y holds {label!r} at {name_row(int((codes == code).argmax()))}, "
                    f"but the model knows only the classes {list(known)}."
                )
        return np.array([known[label] for label in list_labels(labels)])[codes]

    def _class_factors(self, classes: NDArray[Any], totals: NDArray[Any]) -> Floats | None:
        if self.class_weight is None:
            return None
        if isinstance(self.class_weight, Mapping):
            factors = look_up_factors(self.class_weight, list_labels(classes))
        elif self.class_weight == "balanced":
            factors = totals[totals > 0].mean() / np.where(totals > 0, totals, np.inf)
        else:
            raise InputError(
                f"class_weight must be None, 'balanced' or a dict; got {self.class_weight!r}."
            )
        return np.asarray(factors)


def _class_totals(codes: Indices, weights: Floats | None, n_classes: int) -> Floats:
    if weights is None and n_classes == 2:
        second = np.count_nonzero(codes)
        return np.array([codes.size - second, second], dtype=np.float64)
    return np.bincount(codes, weights, n_classes).astype(np.float64)


def look_up_factors(class_weight: Mapping[Any, float], classes: list[Any]) -> Floats:
    """Return each class's weight."""
    # scikit-learn's own look-up turns labels into integers, so it misses "1" and fails on dates.
    for label, weight in class_weight.items():
        check_number(weight, f"class_weight[{label!r}]", low=0)
    unknown = class_weight.keys() - set(classes)
    # A spare key is harmless if every class has one, as in a fold that lacks a class.
    if unknown and any(label not in class_weight for label in classes):
        raise InputError(
            f"class_weight has the key {min(unknown, key=repr)!r}, but the classes in y are "
            f"{classes}. Use those as its keys."
        )
    return np.array([class_weight.get(label, 1) for label in classes], dtype=np.float64)


def _check_class_count(classes: NDArray[Any]) -> None:
    if len(classes) < 2:
        found = f"only one class, {list_labels(classes)[0]!r}," if len(classes) else "no class"
        raise InputError(f"y has {found} with positive weight; a classifier needs two or more.")
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "If it is a quantity, use RobustRegressor."
        )
