"""What the classifier and the regressor share: options, input checks and the call to the solver."""

import copy
import functools
import sys
import warnings
from collections.abc import Callable
from operator import add
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riskbound.ambiguity import AmbiguitySet, check_ambiguity, with_default_set
from riskbound.checks import Floats, InputError, check_choice, check_count, check_number, is_dask
from riskbound.parts import (
    WHOLE,
    Parts,
    cut_into_blocks,
    fold_blocks,
    is_out_of_core,
    map_blocks,
    run_in_parts,
)
from riskbound.solver import Fit, Objective, Penalty, describe_failure, fit_linear
from riskbound.solver.design import as_design, multiply
from riskbound.solver.losses import Loss, Targets

from .inputs import convert_block, example_row, read_features, require_targets
from .memory import check_memory
from .problem import Problem

_Method = TypeVar("_Method", bound=Callable[..., Any])


def lazy_on_dask(method: _Method) -> _Method:
    """Make a method of X, or of X and y, return a Dask array when X is a Dask collection."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **kwargs)
        check_is_fitted(self)
        # The result must not change if the model is fitted again before it is computed.
        model, others = copy.copy(self), dict(zip(["y"], args, strict=False)) | kwargs
        example = model._scores(example_row(X))[0] if others else method(model, example_row(X))
        return map_blocks(functools.partial(method, model), {"X": X} | others, example)

    return cast(_Method, dispatch)


def all_or_nothing(fit: _Method) -> _Method:
    """Make a `fit` that raises leave the estimator as it was."""

    @functools.wraps(fit)
    def guarded(self: Any, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            vars(self).clear()
            vars(self).update(before)
            raise

    return cast(_Method, guarded)


class RobustLinearModel(BaseEstimator):  # type: ignore[misc]
    """A linear model that minimises the worst case of its row losses, plus a penalty."""

    ambiguity: AmbiguitySet | None
    loss: str
    alpha: float | str
    l1_ratio: float
    max_norm: float | None
    fit_intercept: bool
    tol: float
    max_iter: int
    warm_start: bool
    verbose: bool
    coef_: Floats
    intercept_: Any

    _LOSSES: tuple[str, ...]

    def set_params(self, **params: Any) -> Self:
        """Set parameters; `ambiguity__radius` also works while `ambiguity` is None."""
        super().set_params(**with_default_set(params, self.ambiguity))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def _check_options(self) -> None:
        check_ambiguity(self.ambiguity)
        check_choice(self.loss, "loss", self._LOSSES)
        check_number(self.l1_ratio, "l1_ratio", low=0, high=1)
        if self.max_norm is not None:
            check_number(self.max_norm, "max_norm", low=0, open_low=True)
        if not isinstance(self.alpha, str):
            check_number(self.alpha, "alpha", low=0)
        elif self.alpha != "auto":
            raise InputError(f"alpha must be 'auto' or a number; got {self.alpha!r}.")
        check_number(self.tol, "tol", low=0)
        check_count(self.max_iter, "max_iter")
        for name in ("fit_intercept", "warm_start"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise TypeError(f"{name} must be True or False; got {getattr(self, name)!r}.")

    def _run(self, X: Any, y: Any, sample_weight: Any, subgroups: object) -> tuple[Problem, Fit]:
        """Pose the problem and solve it, wherever the rows are."""

        def job(parts: Parts, *columns: Any) -> tuple[Problem, Fit]:
            problem = self._build_problem(parts, *columns)
            return problem, self._solve(problem, self._resume(problem))

        if not is_out_of_core(X):
            return job(WHOLE, self._begin(X), y, sample_weight, subgroups)
        self._begin(example_row(X))
        require_targets(self, y)
        subgroups = subgroups if check_ambiguity(self.ambiguity).needs_subgroups else None
        columns = {"X": X, "y": y, "sample_weight": sample_weight, "subgroups": subgroups}
        return run_in_parts(job, cut_into_blocks(columns, convert_block))

    def _begin(self, X: ArrayLike) -> Any:
        """Check the options, and return the features."""
        self._check_options()
        return read_features(self, X, reset=True)

    def _build_problem(
        self, parts: Parts, X: Any, y: Any, sample_weight: Any, subgroups: object
    ) -> Problem:
        raise NotImplementedError

    def _resume(self, problem: Problem) -> tuple[Floats, Floats] | None:
        """Return the last fit's coefficients and intercepts, if this one starts from them."""
        basis = problem.criterion.basis
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        if coef.shape != (basis.shape[1], self.n_features_in_):
            return None
        return basis @ coef, basis @ (intercept - problem.criterion.offset)

    def _objective(
        self,
        parts: Parts,
        X: Any,
        targets: Targets,
        weights: Floats | None,
        subgroups: object,
        loss: Loss,
    ) -> Objective:
        ambiguity, n_features = check_ambiguity(self.ambiguity), self.n_features_in_
        intercept, names = bool(self.fit_intercept), self._column_names()
        data = as_design(X, intercept=intercept, names=names, parts=parts)
        sample = ambiguity.read_sample(data.n_rows, weights, subgroups, parts)
        check_memory(n_features, loss.n_scores, sample)
        alpha = 1 / sample.size if self.alpha == "auto" else float(self.alpha)
        penalty = Penalty.elastic(n_features, alpha, self.l1_ratio, self.max_norm)
        return Objective(data, targets, sample, loss, ambiguity, penalty)

    def _solve(self, problem: Problem, start: tuple[Floats, Floats] | None) -> Fit:
        return fit_linear(
            problem.objective,
            classify=problem.classes is not None,
            tol=self.tol,
            max_iter=self.max_iter,
            start=start,
            report=_print_step if self.verbose else None,
        )

    def _store(self, problem: Problem, fit: Fit) -> None:
        """Store the results, and warn if the fit failed. Subclasses add the coefficients."""
        self.objective_ = fit.objective
        self.robust_risk_ = fit.risk
        self.gap_ = fit.gap
        self.gap_is_proved_ = fit.gap_is_proved
        self.radius_ = problem.objective.ambiguity.radius_at(problem.objective.sample.size)
        self.weighted_ = not problem.objective.sample.is_even
        self.collapsed_ = fit.status == "collapsed"
        if message := self._describe_failure(fit):
            warnings.warn(message, ConvergenceWarning, stacklevel=5)

    def _describe_failure(self, fit: Fit) -> str | None:
        return describe_failure(fit, loss=self.loss, tol=self.tol)

    def _scores(self, X: ArrayLike) -> Floats:
        """Return X·coefᵀ + intercept, with a line for each line of coefficients."""
        check_is_fitted(self)
        if is_out_of_core(X):
            # A map that does not hold floats is converted a block at a time.
            blocks = cut_into_blocks({"X": X})
            return np.hstack(
                fold_blocks(lambda rows: [self._scores(np.asarray(rows))], add, blocks)
            )
        features = read_features(self, X, reset=False)
        scores = multiply(features, np.atleast_2d(self.coef_), self._column_names())
        scores += np.reshape(self.intercept_, (-1, 1))
        return scores

    def _column_names(self) -> Any:
        return getattr(self, "feature_names_in_", None)


def _print_step(n_iter: int, value: float, gap: float) -> None:
    print(f"step {n_iter:3d}  objective {value:.12g}  gap {gap:.1e}", file=sys.stderr)
