"""What the boosters share: options, input checks and scikit-learn's conventions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted

from riskbound.ambiguity import AmbiguitySet, check_ambiguity, with_default_set
from riskbound.checks import Floats, InputError, check_aligned, check_count, check_weights
from riskbound.linear import CollapseWarning
from riskbound.linear.base import all_or_nothing
from riskbound.linear.inputs import read_targets
from riskbound.progress import warn_caller

from .features import read_features, warn_if_untransformed
from .objective import BoostingProblem
from .tasks import BoostingTask

_OWN_PARAMETERS = ("ambiguity", "n_estimators", "early_stopping_rounds", "class_weight", "balance")
# The factors that are tried on trees which raise the worst case.
_SHRINKAGES = (*(0.5**k for k in range(1, 11)), 0.0)
_ROUNDING = 1e-6  # The libraries' scores are in single precision.


class Trees(NamedTuple):
    """What a library grew."""

    booster: Any
    n_rounds: int
    validation_risks: list[float]
    training_scores: Floats | None  # None where the library has not kept them.


class RobustBooster(BaseEstimator, ABC):  # type: ignore[misc]
    """Boosted trees that minimise the worst case of their row losses."""

    # Each of the library's objectives that has a robust form, and each option that has none.
    _OBJECTIVES: ClassVar[Mapping[str, type[BoostingTask]]]
    _REFUSED: ClassVar[Mapping[str, str]]
    # What to write for the characters that the library refuses in a column's name.
    _ESCAPES: ClassVar[Mapping[int, str]]

    categories_: dict[int, Any]

    def __init__(
        self,
        ambiguity: AmbiguitySet | None = None,
        *,
        n_estimators: int = 100,
        early_stopping_rounds: int | None = None,
        random_state: int | np.random.RandomState | None = 0,
        **params: Any,
    ) -> None:
        self.ambiguity = ambiguity
        self.n_estimators = n_estimators
        self.early_stopping_rounds = early_stopping_rounds
        self.random_state = random_state
        self.__dict__.update(params)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters, with those that were given for the library."""
        given = {k: v for k, v in vars(self).items() if "_" not in (k[0], k[-1])}
        return given | dict(super().get_params(deep))

    def set_params(self, **params: Any) -> Self:
        """Set parameters, the library's included; `ambiguity__radius` works on None too."""
        params = with_default_set(params, self.ambiguity)
        self.__dict__.update({name: value for name, value in params.items() if "__" not in name})
        super().set_params(**{name: value for name, value in params.items() if "__" in name})
        return self

    @all_or_nothing
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        *,
        eval_X: ArrayLike | None = None,
        eval_y: ArrayLike | None = None,
        eval_set: Any = None,
        eval_sample_weight: ArrayLike | None = None,
        eval_subgroups: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
            NaN is a missing value, and the categorical columns of a frame are categories.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Repeats of a row. Rows of weight zero are left out.
        subgroups : array-like of shape (n_rows,), optional
            Labels, which `WorstGroup` needs and other sets ignore.
        eval_X, eval_y : array-like, optional
            Validation rows, whose worst case is recorded each round and decides early stopping.
            A `Pipeline` transforms them only if it has `transform_input=["eval_X"]`.
        eval_set : (X, y), or a list of one such pair, optional
            The validation rows as a pair, which no `Pipeline` can transform.
        eval_sample_weight, eval_subgroups : array-like, optional
            The same as above, for the validation rows.
        """
        params = self._library_params()
        pair = _validation_pair(eval_X, eval_y, eval_set)
        self._check_validation(pair, eval_sample_weight, eval_subgroups)
        training = self._read_problem(X, y, sample_weight, subgroups, reset=True)
        validation = None
        if pair is not None:
            try:
                validation = self._read_problem(*pair, eval_sample_weight, eval_subgroups)
            except (TypeError, ValueError) as error:
                where = "eval_X, eval_y" if eval_set is None else "eval_set"
                raise type(error)(f"In {where} and their weights and subgroups: {error}") from None
            warn_if_untransformed(training.features, validation.features)
            # A radius given by rho depends on the number of rows, and must be the training one.
            sample = replace(validation.sample, size=training.sample.size)
            validation = replace(validation, sample=sample)
        self.booster_, self.n_iter_, risks, scores = self._train(params, training, validation)
        self.validation_risks_ = np.array(risks)
        self._finish(training, scores)
        self.radius_ = training.ambiguity.radius_at(training.sample.size)
        return self

    def losses(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each row's loss."""
        check_aligned(X=X, y=y)
        scores = self._scores(X)
        task = self._read_task(read_targets(self, y, len(scores)), None, reset=False)[0]
        return task.losses(np.atleast_2d(scores.T))

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gain from all splits."""
        check_is_fitted(self)
        gains = self._gains()
        return np.asarray(gains / (gains.sum() or 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _train(
        self, params: dict[str, Any], training: BoostingProblem, validation: BoostingProblem | None
    ) -> Trees:
        """Grow the library's model."""

    @abstractmethod
    def _rescale(self, factor: float, shift: Floats) -> None:
        """Change `booster_` so that its scores are `factor` times what they were, plus `shift`."""

    @abstractmethod
    def _raw_scores(self, features: Any) -> Floats:
        """Return the library's scores, before any link."""

    @abstractmethod
    def _gains(self) -> Floats:
        """Return the total gain from splits on each feature."""

    @abstractmethod
    def _read_task(
        self, y: NDArray[Any], weights: Floats | None, *, reset: bool
    ) -> tuple[BoostingTask, Floats | None]:
        """Return the task, and the weights that go with it."""

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        features = read_features(self, X, self._ESCAPES, reset=False)
        return np.asarray(self._raw_scores(features), dtype=np.float64)

    def _finish(self, training: BoostingProblem, scores: Floats | None) -> None:
        """Scale the trees down if they leave the worst case above that of the starting constant."""
        if scores is None or not np.isfinite(scores).all():
            scores = self._raw_scores(training.features)
        start = training.start
        steps = scores - start
        self.shrinkage_ = 1.0

        def risk(factor: float) -> float:
            return training.risk(start + factor * steps)

        # Rounding alone may move the scores of an exact constant, or a loss with no units.
        has_moved = (np.abs(steps) > _ROUNDING * np.abs(start)).any()
        slack = _ROUNDING if training.task.has_link else 0.0
        if not has_moved or risk(1) <= (1 + _ROUNDING) * risk(0) + slack:
            return
        self.shrinkage_ = min(_SHRINKAGES, key=risk)
        self._rescale(self.shrinkage_, (1 - self.shrinkage_) * start)
        if not self.shrinkage_:
            warn_caller(
                f"Under {training.ambiguity!r} the trees do no better than a constant, so the "
                "model ignores its features. Choose a smaller set, or a lower learning_rate.",
                CollapseWarning,
            )

    def _library_params(self) -> dict[str, Any]:
        check_count(self.n_estimators, "n_estimators")
        params = {
            name: value
            for name, value in self.get_params(deep=False).items()
            if name not in _OWN_PARAMETERS and value is not None
        }
        for name in sorted(params.keys() & self._REFUSED.keys()):
            raise InputError(f"{type(self).__name__} does not take {name}: {self._REFUSED[name]}.")
        if not isinstance(self.random_state, Integral):
            params["random_state"] = check_random_state(self.random_state).randint(2**31 - 1)
        return params

    def _named_task(self, allowed: tuple[type[BoostingTask], ...]) -> type[BoostingTask]:
        """Return the task that `objective` names, or the first of those allowed."""
        names = [name for name, task in self._OBJECTIVES.items() if task in allowed]
        objective = getattr(self, "objective", None)
        if objective is not None and objective not in names:
            raise InputError(
                f"objective={objective!r} has no robust form in {type(self).__name__} for this y. "
                f"Leave it out, or use one of {', '.join(map(repr, names))}."
            )
        return allowed[0] if objective is None else self._OBJECTIVES[objective]

    def _refuse_early_stopping(self) -> None:
        if self.early_stopping_rounds is not None:
            raise InputError(
                "early_stopping_rounds cannot be used with 'dart', whose later rounds rescale the "
                "earlier trees. Choose n_estimators from validation_risks_, and fit again."
            )

    def _check_validation(self, pair: object, weights: object, subgroups: object) -> None:
        if self.early_stopping_rounds is not None:
            check_count(self.early_stopping_rounds, "early_stopping_rounds")
        if pair is None:
            if not (self.early_stopping_rounds is weights is subgroups is None):
                raise InputError(
                    "early_stopping_rounds, eval_sample_weight and eval_subgroups need validation "
                    "rows: pass eval_set to fit, or eval_X and eval_y."
                )
        elif subgroups is None and check_ambiguity(self.ambiguity).needs_subgroups:
            raise InputError(
                f"{self.ambiguity!r} needs eval_subgroups, with a label for each validation row."
            )

    def _read_problem(
        self, X: Any, y: Any, sample_weight: Any, subgroups: object, *, reset: bool = False
    ) -> BoostingProblem:
        check_aligned(X=X, y=y, sample_weight=sample_weight, subgroups=subgroups)
        features = read_features(self, X, self._ESCAPES, reset=reset)
        n_rows = features.shape[0]
        targets = read_targets(self, y, n_rows)
        task, weights = self._read_task(targets, check_weights(sample_weight, n_rows), reset=reset)
        ambiguity = check_ambiguity(self.ambiguity)
        sample = ambiguity.read_sample(n_rows, check_weights(weights, n_rows), subgroups)
        if weights is not None and (rows := sample.support) is not None:
            # The libraries would still count these rows, in leaves and in bins.
            task = self._read_task(targets[rows], None, reset=False)[0]
            features, weights, sample = (
                _safe_indexing(features, rows),
                weights[rows],
                sample.take(rows),
            )
        if weights is not None and weights.mean() < 1:
            # The libraries' limits on a leaf's weight take each row to count at least once.
            weights = weights / weights.mean()
        return BoostingProblem(features, task, weights, sample, ambiguity)


def _validation_pair(X: Any, y: Any, eval_set: Any) -> tuple[Any, Any] | None:
    """Return the validation rows, in whichever of the two forms they were given."""
    if (X is None) != (y is None) or (X is not None and eval_set is not None):
        raise InputError("Pass eval_X and eval_y together, or eval_set alone.")
    if isinstance(X, tuple) and isinstance(y, tuple):  # LightGBM's form for several sets.
        eval_set = list(zip(X, y, strict=False))
    elif eval_set is None:
        return None if X is None else (X, y)
    pair = eval_set[0] if isinstance(eval_set, list) and len(eval_set) == 1 else eval_set
    if not isinstance(pair, tuple | list) or len(pair) != 2 or isinstance(pair[0], tuple):
        raise InputError("The validation rows must be one pair, (X_valid, y_valid).")
    return pair[0], pair[1]
