"""What the boosters share: options, input checks and scikit-learn's conventions."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, _safe_indexing, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from riskbound.ambiguity import AmbiguitySet, check_ambiguity, with_default_set
from riskbound.checks import (
    Floats,
    InputError,
    check_count,
    check_weights,
    refuse_dask,
    refuse_masked,
)
from riskbound.linear.base import all_or_nothing
from riskbound.linear.inputs import read_targets

from .objective import Problem
from .tasks import Task

_OWN_PARAMETERS = ("ambiguity", "n_estimators", "early_stopping_rounds", "class_weight")


class RobustBooster(BaseEstimator, ABC):  # type: ignore[misc]
    """Boosted trees that minimise the worst case of their row losses."""

    # Each of the library's objectives that has a robust form, and each option that has none.
    _OBJECTIVES: ClassVar[Mapping[str, type[Task]]]
    _REFUSED: ClassVar[Mapping[str, str]]
    # What to write for the characters that the library refuses in a column's name.
    _ESCAPES: ClassVar[Mapping[int, str]]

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
        eval_set: Any = None,
        eval_sample_weight: ArrayLike | None = None,
        eval_subgroups: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees.

        Parameters
        ----------
        X : array, sparse matrix or data frame of shape (n_rows, n_features)
            NaN is a missing value, and pandas columns of type `category` are categories.
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
            Repeats of a row. Rows of weight zero are left out.
        subgroups : array-like of shape (n_rows,), optional
            Labels, which `WorstGroup` needs and other sets ignore.
        eval_set : (X, y), or a list of one such pair, optional
            Validation rows, whose worst case is recorded each round and decides early stopping.
        eval_sample_weight, eval_subgroups : array-like, optional
            The same as above, for the validation rows.
        """
        params = self._library_params()
        pair = self._check_validation(eval_set, eval_sample_weight, eval_subgroups)
        training = self._read_problem(X, y, sample_weight, subgroups, reset=True)
        validation = None
        if pair is not None:
            try:
                validation = self._read_problem(*pair, eval_sample_weight, eval_subgroups)
            except (TypeError, ValueError) as error:
                raise type(error)(f"In eval_set and its weights and subgroups: {error}") from None
            # A radius given by rho depends on the number of rows, and must be the training one.
            sample = replace(validation.sample, size=training.sample.size)
            validation = replace(validation, sample=sample)
        self.booster_, self.n_iter_, risks = self._train(params, training, validation)
        self.validation_risks_ = np.array(risks)
        self.radius_ = training.ambiguity.radius_at(training.sample.size)
        return self

    def losses(self, X: ArrayLike, y: ArrayLike) -> Floats:
        """Return each row's loss."""
        scores = self._scores(X)
        task = self._read_task(self._read_targets(y, len(scores)), None, reset=False)[0]
        return task.evaluate(np.atleast_2d(scores.T))[0].astype(np.float64)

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
        self, params: dict[str, Any], training: Problem, validation: Problem | None
    ) -> tuple[Any, int, list[float]]:
        """Return the library's model, the rounds it keeps, and each round's validation risk."""

    @abstractmethod
    def _raw_scores(self, features: Any) -> Floats:
        """Return the library's scores, before any link."""

    @abstractmethod
    def _gains(self) -> Floats:
        """Return the total gain from splits on each feature."""

    @abstractmethod
    def _read_task(
        self, y: NDArray[Any], weights: Floats | None, *, reset: bool
    ) -> tuple[Task, Floats | None]:
        """Return the task, and the weights that go with it."""

    def _scores(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        return np.asarray(self._raw_scores(self._read_features(X, reset=False)), dtype=np.float64)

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

    def _named_task(self, allowed: tuple[type[Task], ...]) -> type[Task]:
        """Return the task that `objective` names, or the first of those allowed."""
        names = [name for name, task in self._OBJECTIVES.items() if task in allowed]
        objective = getattr(self, "objective", None)
        if objective is not None and objective not in names:
            raise InputError(
                f"objective={objective!r} has no robust form in {type(self).__name__} for this y. "
                f"Leave it out, or use one of {', '.join(map(repr, names))}."
            )
        return allowed[0] if objective is None else self._OBJECTIVES[objective]

    def _refuse_stopping_dart(self, kind: object) -> None:
        if kind == "dart" and self.early_stopping_rounds is not None:
            raise InputError(
                "early_stopping_rounds cannot be used with 'dart', whose later rounds rescale the "
                "earlier trees. Choose n_estimators from validation_risks_, and fit again."
            )

    def _check_validation(
        self, eval_set: Any, weights: object, subgroups: object
    ) -> tuple[Any, Any] | None:
        if self.early_stopping_rounds is not None:
            check_count(self.early_stopping_rounds, "early_stopping_rounds")
        if eval_set is None:
            if not (self.early_stopping_rounds is weights is subgroups is None):
                raise InputError(
                    "early_stopping_rounds, eval_sample_weight and eval_subgroups need validation "
                    "rows: pass eval_set=(X_valid, y_valid) to fit."
                )
            return None
        pair = eval_set[0] if isinstance(eval_set, list) and len(eval_set) == 1 else eval_set
        if not isinstance(pair, tuple | list) or len(pair) != 2 or isinstance(pair[0], tuple):
            raise InputError("eval_set must be one pair, (X_valid, y_valid).")
        if subgroups is None and check_ambiguity(self.ambiguity).needs_subgroups:
            raise InputError(
                f"{self.ambiguity!r} needs eval_subgroups, with a label for each row of eval_set."
            )
        return pair[0], pair[1]

    def _read_problem(
        self, X: Any, y: Any, sample_weight: Any, subgroups: object, *, reset: bool = False
    ) -> Problem:
        features = self._read_features(X, reset=reset)
        n_rows = features.shape[0]
        targets = self._read_targets(y, n_rows)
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
        return Problem(features, task, weights, sample, ambiguity)

    def _read_targets(self, y: ArrayLike, n_rows: int) -> NDArray[Any]:
        refuse_dask(y, "y")
        return read_targets(self, y, n_rows)

    def _read_features(self, X: Any, *, reset: bool) -> Any:
        refuse_dask(X, "X")
        kinds = [np.float64, np.float32]
        if not hasattr(X, "iloc") or X.ndim != 2 or X.empty:
            if reset:
                self.categories_: dict[int, Any] = {}
            elif self.categories_:
                raise TypeError("X must be a pandas data frame, as the model has categories.")
            refuse_masked(X, "X")
            array = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype=kinds, ensure_all_finite=False
            )
            # The libraries know SciPy's sparse matrices, but not its sparse arrays.
            return csr_matrix(array) if isinstance(array, csr_array) else array
        validate_data(self, X, reset=reset, skip_check_array=True)
        if reset:
            self.categories_ = {
                place: kind.categories for place, kind in enumerate(X.dtypes) if kind == "category"
            }
        frame = X.rename(columns=lambda name: str(name).translate(self._ESCAPES))
        for place, (name, column) in enumerate(X.items()):
            if place in self.categories_:
                # A category that the training rows lack becomes a missing value.
                known = column.astype("category").cat.set_categories(self.categories_[place])
                _check_coding(name, column, known)
                frame.isetitem(place, known)
            elif column.dtype.kind not in "biuf":
                advice = ', or to categories with astype("category")' if reset else ""
                raise TypeError(
                    f"Column {name!r} of X has type {column.dtype}; convert it to numbers{advice}."
                )
        return frame


def _check_coding(name: object, given: Any, known: Any) -> None:
    """Refuse numbers in place of text categories, or the reverse, as all would count as missing."""
    if known.notna().any() or given.isna().all() or known.cat.categories.empty:
        return
    seen, expected = given.dropna().iloc[0], known.cat.categories[0]
    if isinstance(seen, str) != isinstance(expected, str):
        raise TypeError(
            f"Column {name!r} of X holds {type(seen).__name__} values such as {seen}, but its "
            f"categories in training were {type(expected).__name__} values such as {expected}. "
            "Give the same labels as in training."
        )
