"""What the classifier and the regressor share: options, input checks and the call to the solver."""

import copy
import functools
import inspect
import sys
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
from riskbound.checks import Floats, check_aligned, check_choice, is_dask
from riskbound.parts import (
    WHOLE,
    Parts,
    cut_into_blocks,
    fold_blocks,
    is_out_of_core,
    map_blocks,
    run_in_parts,
)
from riskbound.progress import warn_caller
from riskbound.solver.design import multiply
from riskbound.solver.losses import loss_class, loss_names

from .fitting import FitSettings, LinearFit, LinearProblem, build_problem
from .inputs import convert_block, example_row, read_features, require_targets
from .settings import check_flag

_Method = TypeVar("_Method", bound=Callable[..., Any])


def lazy_on_dask(method: _Method) -> _Method:
    """Make a method of X and other columns return a Dask array when X is a Dask collection."""

    @functools.wraps(method)
    def dispatch(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if not is_dask(X):
            return method(self, X, *args, **kwargs)
        check_is_fitted(self)
        # The result must not change if the model is fitted again before it is computed.
        model, call = copy.copy(self), inspect.signature(method).bind(self, X, *args, **kwargs)
        call.apply_defaults()
        _, *columns = call.arguments.items()
        row = example_row(X)
        example = model._scores(row)[:, 0] if "y" in call.arguments else method(model, row)
        return map_blocks(functools.partial(method, model), dict(columns), example)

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
    n_jobs: int | None = None  # A pickled model may lack it.
    coef_: Floats
    intercept_: Any

    _TASK: str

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

    def _settings(self) -> FitSettings:
        check_choice(self.loss, "loss", loss_names(self._TASK))
        check_flag(self.warm_start, "warm_start")
        return FitSettings(
            loss=self.loss,
            loss_options={name: getattr(self, name) for name in loss_class(self.loss).options},
            ambiguity=self.ambiguity,
            alpha=self.alpha,
            l1_ratio=self.l1_ratio,
            max_norm=self.max_norm,
            fit_intercept=self.fit_intercept,
            balance=getattr(self, "balance", False),
            tol=self.tol,
            max_iter=self.max_iter,
            n_jobs=self.n_jobs,
        )

    def _run(
        self, X: Any, y: Any, sample_weight: Any, subgroups: object, exposure: Any = None
    ) -> tuple[LinearProblem, LinearFit]:
        """Pose the problem and solve it, wherever the rows are."""

        def solve(problem: LinearProblem) -> tuple[LinearProblem, LinearFit]:
            report = _print_step if self.verbose else None
            return problem, problem.solve(start=self._resume(problem), report=report)

        if not is_out_of_core(X):
            return solve(self._whole_problem(X, y, sample_weight, subgroups, exposure))
        settings = self._settings()
        read_features(self, example_row(X), reset=True)
        require_targets(self, y)
        if not check_ambiguity(self.ambiguity, may_move=True).needs_subgroups:
            subgroups = None
        columns = _name_columns(X, y, sample_weight, subgroups, exposure)
        check_aligned(**columns)
        return run_in_parts(
            lambda *given: solve(self._build_problem(settings, *given)),
            cut_into_blocks(columns, convert_block),
        )

    def _whole_problem(self, X: Any, *others: Any) -> LinearProblem:
        """Pose the problem on rows in memory, given as in `_run`."""
        settings = self._settings()
        check_aligned(**_name_columns(X, *others))
        return self._build_problem(settings, WHOLE, read_features(self, X, reset=True), *others)

    def _build_problem(
        self,
        settings: FitSettings,
        parts: Parts,
        X: Any,
        y: Any,
        sample_weight: Any,
        subgroups: object,
        exposure: Any,
    ) -> LinearProblem:
        values, weights, n_classes = self._read_training_y(parts, X, y, sample_weight)
        return build_problem(
            settings,
            X,
            values,
            n_classes=n_classes,
            weights=weights,
            subgroups=subgroups,
            exposure=exposure,
            parts=parts,
            column_names=self._column_names(),
        )

    def _read_training_y(
        self, parts: Parts, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, Floats | None, int]:
        """Return each row's value or class number, its weight, and the number of classes."""
        raise NotImplementedError

    def _resume(self, problem: LinearProblem) -> tuple[Floats, Floats] | None:
        """Return the last fit's coefficients and intercepts, if this one starts from them."""
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        coef, intercept = np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_)
        if coef.shape != (problem.objective.loss.basis.shape[1], self.n_features_in_):
            return None
        return coef, intercept - getattr(self, "intercept_shift_", 0.0)

    def _store(self, problem: LinearProblem, fit: LinearFit) -> None:
        """Store the results, and warn if the fit failed. Subclasses add the coefficients."""
        self.objective_ = fit.objective
        self.robust_risk_ = fit.risk
        self.gap_ = fit.gap
        self.gap_is_proved_ = fit.gap_is_proved
        self.radius_ = fit.radius
        self.weighted_ = not problem.objective.sample.is_even
        self.collapsed_ = fit.collapsed
        if message := fit.describe_failure():
            warn_caller(message, ConvergenceWarning)

    def _scores(self, X: ArrayLike) -> Floats:
        """Return X·coefᵀ + intercept, of shape (n_rows, n_scores)."""
        check_is_fitted(self)
        if is_out_of_core(X):
            # A map that does not hold floats is converted a block at a time.
            blocks = cut_into_blocks({"X": X})
            return np.vstack(
                fold_blocks(lambda rows: [self._scores(np.asarray(rows))], add, blocks)
            )
        features = read_features(self, X, reset=False)
        scores = multiply(features, np.atleast_2d(self.coef_), self._column_names())
        scores += np.reshape(self.intercept_, (-1, 1))
        return scores.T

    def _column_names(self) -> Any:
        return getattr(self, "feature_names_in_", None)


def _name_columns(*columns: Any) -> dict[str, Any]:
    return dict(zip(["X", "y", "sample_weight", "subgroups", "exposure"], columns, strict=True))


def _print_step(n_iter: int, value: float, gap: float) -> None:
    print(f"step {n_iter:3d}  objective {value:.12g}  gap {gap:.1e}", file=sys.stderr)
