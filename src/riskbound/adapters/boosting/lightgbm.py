"""Robust boosting with LightGBM."""

import math
import re
from typing import Any, ClassVar

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.extras import import_extra

from .base import RobustBooster, Trees
from .estimators import BoostedClassifier, BoostedRegressor
from .objective import BoostingProblem, CustomObjective
from .tasks import BoostingTask, Counts, ManyClasses, Quantities, TwoClasses

_SQUARED_ERROR = (
    "regression regression_l2 l2 l2_root mean_squared_error mse root_mean_squared_error rmse"
)
_CATEGORIES = "categorical_feature categorical_features cat_feature categorical_column cat_column"
# Log-odds beyond these round to probabilities of zero and one.
_LOG_ODDS_RANGE = -750.0, 37.0


class _LightGBM(RobustBooster):
    _OBJECTIVES: ClassVar = {
        "binary": TwoClasses,
        "multiclass": ManyClasses,
        "softmax": ManyClasses,
        "poisson": Counts,
        **dict.fromkeys(_SQUARED_ERROR.split(), Quantities),
    }
    _REFUSED: ClassVar = {
        name: reason
        for names, reason in [
            ("scale_pos_weight is_unbalance unbalance unbalanced_sets", "use class_weight"),
            ("objective_type app application loss", "use objective"),
            ("early_stopping_round early_stopping n_iter_no_change", "use early_stopping_rounds"),
            ("metric metrics metric_types", "validation rows are judged by their worst case"),
            ("seed random_seed", "use random_state"),
            ("num_class num_classes", "the classes are read from y"),
            ("importance_type", "call booster_.feature_importance"),
            ("linear_tree linear_trees", "only constant leaves are supported"),
            (
                "sigmoid reg_sqrt boost_from_average poisson_max_delta_step pos_bagging_fraction "
                "neg_bagging_fraction pos_subsample neg_subsample pos_bagging neg_bagging "
                "pos_sub_row neg_sub_row",
                "only LightGBM's built-in objectives read it",
            ),
        ]
        for name in names.split()
    }
    _ESCAPES: ClassVar = {ord(c): f"%{ord(c):02X}" for c in '",:[]{}\n\r'} | {ord(" "): "_"}

    def _train(
        self, params: dict[str, Any], training: BoostingProblem, validation: BoostingProblem | None
    ) -> Trees:
        lightgbm = import_extra("lightgbm", extra="lightgbm", feature=type(self).__name__)
        kind = _first_given(params, "boosting boosting_type boost", "gbdt")
        if kind == "dart":
            self._refuse_early_stopping()
        elif kind in ("rf", "random_forest"):
            raise InputError(
                f"boosting_type={kind!r} grows its trees independently, so cannot follow the worst "
                "case. Use 'gbdt' or 'dart'."
            )
        task, start, is_plain = training.task, training.start, training.is_plain
        name, options, damping = _built_in(task)
        categories = self._category_places(_first_given(params, _CATEGORIES, "auto"))
        params = {key: value for key, value in params.items() if key not in _CATEGORIES.split()}
        quiet = {} if params.keys() & {"verbose", "verbosity"} else {"verbosity": -1}
        params |= {"objective": name, "num_class": task.n_scores, "metric": "None"}
        rate = _first_given(params, "learning_rate shrinkage_rate eta", 0.1)
        if params.keys() & {"max_delta_step", "max_tree_output", "max_leaf_output"}:
            rate = None  # The user's own limit on the step stands in for ours.

        def dataset(problem: BoostingProblem, **options: Any) -> Any:
            return lightgbm.Dataset(
                problem.features,
                problem.task.labels,
                weight=problem.weights,
                init_score=None if is_plain else start.repeat(problem.sample.n_rows),
                categorical_feature=categories,
                **options,
            )

        # Here warnings are left on, as they name any parameter that LightGBM does not know.
        data = dataset(training, params=params | dict.fromkeys(quiet, 0)).construct()
        params |= quiet
        is_custom = not is_plain and any(map(data.feature_num_bin, range(data.num_feature())))
        if is_custom:
            objective = CustomObjective(training, damping, rate)
            # LightGBM copies its parameters deeply, but not what a function refers to.
            params["objective"] = lambda scores, data: objective(scores, data)
        elif not is_plain:
            # With no feature to split on, LightGBM refuses a custom objective and keeps the start.
            start = CustomObjective(training, damping, None).best_constant(start)
        risks: list[float] = []

        def judge(outputs: Floats, _data: object) -> tuple[str, float, bool]:
            assert validation is not None
            if not is_custom and task.has_link:
                with np.errstate(divide="ignore"):
                    outputs = task.link(outputs).clip(*_LOG_ODDS_RANGE)
            risks.append(validation.risk(outputs))
            return "robust_risk", risks[-1], False

        booster = lightgbm.train(
            params | {"early_stopping_round": self.early_stopping_rounds},
            data,
            self.n_estimators,
            valid_sets=validation and [dataset(validation, reference=data)],
            feval=judge,
            keep_training_booster=True,
        )
        while 0 < booster.best_iteration < booster.current_iteration():
            booster.rollback_one_iter()
        # DART drops trees whenever it is asked for its training scores.
        is_known = kind != "dart" and (is_custom or is_plain)
        scores = _training_outputs(booster) if is_known else None
        if is_plain and scores is not None:
            with np.errstate(divide="ignore"):
                scores = task.link(scores)
        if not is_plain:
            _move_leaves(booster, 1.0, start)
        booster = lightgbm.Booster(model_str=_with_objective(booster, name, options))
        return Trees(booster, booster.current_iteration(), risks, scores)

    def _category_places(self, given: Any) -> Any:
        """Return the positions of columns that are given as a list, as "0,2" or as "name:a,b"."""
        if isinstance(given, str):
            if given == "auto":
                return given
            words = [word for word in given.removeprefix("name:").split(",") if word]
            by_name = given.startswith("name:")
            given = [word if by_name or not word.strip().isdigit() else int(word) for word in words]
        names = list(getattr(self, "feature_names_in_", ()))
        places = []
        for column in given if np.iterable(given) else [given]:
            if column not in (names if isinstance(column, str) else range(self.n_features_in_)):
                raise InputError(f"categorical_feature names {column!r}, which is no column of X.")
            places.append(names.index(column) if isinstance(column, str) else int(column))
        return places

    def _rescale(self, factor: float, shift: Floats) -> None:
        _move_leaves(self.booster_, factor, shift)

    def _raw_scores(self, features: Any) -> Floats:
        threads = getattr(self, "num_threads", None) or getattr(self, "n_jobs", None) or 0
        return np.asarray(self.booster_.predict(features, raw_score=True, num_threads=threads))

    def _gains(self) -> Floats:
        return np.asarray(self.booster_.feature_importance("gain"))


class RobustLGBMClassifier(_LightGBM, BoostedClassifier):
    """LightGBM trees that minimise the worst case of the rows' log-losses.

    At radius 0 this is `lightgbm.LGBMClassifier`. A larger radius buys a lighter tail of losses,
    mostly through less confident probabilities; it does not buy accuracy.

    Parameters
    ----------
    ambiguity : ChiSquare, CVaR, KL or WorstGroup, optional
        The row weights to guard against. None is `ChiSquare()`, whose effect is small.
    n_estimators : int
        The most rounds.
    early_stopping_rounds : int, optional
        Stop once the worst case on the validation rows has not fallen for this many rounds, and
        keep the trees up to the best round.
    random_state : int, RandomState or None
    **params
        `class_weight`, as in scikit-learn, and the library's own, such as `learning_rate`.

    Attributes
    ----------
    booster_ : the library's own model, which predicts and can be saved without riskbound
    classes_ : ndarray of shape (n_classes,)
    n_iter_ : int
        The rounds kept.
    validation_risks_ : ndarray
        The worst case on the validation rows after each round that was run.
    shrinkage_ : float
        1, unless the trees raised the worst case of the training rows and were scaled by this.
    radius_ : float or None
    categories_ : dict
        The categories of each categorical column of a data frame, by position.

    Examples
    --------
    >>> from riskbound import CVaR
    >>> X, y = [[x] for x in range(60)], ["low"] * 30 + ["high"] * 30
    >>> RobustLGBMClassifier(CVaR(0.5)).fit(X, y).predict([[5], [55]]).tolist()
    ['low', 'high']
    """


class RobustLGBMRegressor(_LightGBM, BoostedRegressor):
    """LightGBM trees that minimise the worst case of the rows' squared errors.

    At radius 0 this is `lightgbm.LGBMRegressor`. Parameters and attributes are those of
    `RobustLGBMClassifier`, and `objective="poisson"` fits counts. On held-out rows it seldom beats
    the plain model, so compare the two. Above radius 0 it overpredicts a target with a long upper
    tail; `balance=True` moves the training predictions to sum to the targets' sum.

    Examples
    --------
    >>> from riskbound import ChiSquare
    >>> X, y = [[x] for x in range(60)], [10] * 30 + [20] * 30
    >>> RobustLGBMRegressor(ChiSquare(0.1)).fit(X, y).predict([[5], [55]]).round(1)
    array([10., 20.])
    """


def _built_in(task: BoostingTask) -> tuple[str, str, float]:
    """Return the objective's name, its options in a model file, and the factor on its Hessian."""
    if isinstance(task, ManyClasses):
        return "multiclass", f" num_class:{task.n_scores}", task.n_scores / (task.n_scores - 1)
    if isinstance(task, TwoClasses):
        return "binary", " sigmoid:1", 1.0
    return ("poisson", "", math.exp(0.7)) if isinstance(task, Counts) else ("regression", "", 1.0)


def _first_given(params: dict[str, Any], aliases: str, default: Any) -> Any:
    return next((params[name] for name in aliases.split() if name in params), default)


def _training_outputs(booster: Any) -> Floats:
    """Return what LightGBM has kept for the training rows, which saves predicting them again."""
    kept = []

    def keep(outputs: Floats, _data: object) -> list[Any]:
        kept.append(outputs)
        return []

    booster.eval_train(keep)
    return kept[0]


def _move_leaves(booster: Any, factor: float, shift: Floats) -> None:
    """Multiply every leaf by `factor`, and add `shift` to those of the first round."""
    text = booster.model_to_string(num_iteration=1 if factor == 1 else -1)
    for tree, n_leaves in enumerate(re.findall(r"^num_leaves=(\d+)", text, re.M)):
        offset = shift[tree] if tree < len(shift) else 0.0
        for leaf in range(int(n_leaves)):
            booster.set_leaf_output(
                tree, leaf, factor * booster.get_leaf_output(tree, leaf) + offset
            )


def _with_objective(booster: Any, name: str, options: str) -> str:
    """Return the model file with the built-in objective, which gives it its link."""
    text = re.sub(r"^objective=.*\n", "", booster.model_to_string(), count=1, flags=re.M)
    text = re.sub(r"^\[objective: .*", f"[objective: {name}]", text, count=1, flags=re.M)
    return text.replace("\nfeature_names=", f"\nobjective={name}{options}\nfeature_names=", 1)
