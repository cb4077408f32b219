"""Robust boosting with LightGBM."""

import math
import re
from typing import Any, ClassVar

import numpy as np

from riskbound.checks import Floats, InputError
from riskbound.extras import import_extra

from .base import RobustBooster
from .estimators import BoostedClassifier, BoostedRegressor
from .objective import Objective, Problem
from .tasks import Counts, ManyClasses, Quantities, Task, TwoClasses


class _LightGBM(RobustBooster):
    _OBJECTIVES: ClassVar = {
        "binary": TwoClasses,
        "multiclass": ManyClasses,
        "softmax": ManyClasses,
        "poisson": Counts,
        **dict.fromkeys(["regression", "regression_l2", "l2", "mse", "rmse"], Quantities),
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
        self, params: dict[str, Any], training: Problem, validation: Problem | None
    ) -> tuple[Any, int, list[float]]:
        lightgbm = import_extra("lightgbm", extra="lightgbm", feature=type(self).__name__)
        for alias in ("boosting", "boosting_type", "boost"):
            self._refuse_stopping_dart(params.get(alias))
            if params.get(alias) in ("rf", "random_forest"):
                raise InputError(
                    f"{alias}={params[alias]!r} grows its trees independently, so cannot follow "
                    "the worst case. Use 'gbdt' or 'dart'."
                )
        task = training.task
        start = task.link(task.mean(training.sample))
        name, options, damping = _built_in(task)
        categories = params.pop("categorical_feature", "auto")
        if not isinstance(categories, str):
            categories = [
                c.translate(self._ESCAPES) if isinstance(c, str) else c for c in categories
            ]
        quiet = {} if params.keys() & {"verbose", "verbosity"} else {"verbosity": -1}
        params |= {"objective": name, "num_class": task.n_scores, "metric": "None"}

        def dataset(problem: Problem, **options: Any) -> Any:
            return lightgbm.Dataset(
                problem.features,
                problem.task.labels,
                weight=problem.weights,
                init_score=start.repeat(problem.sample.n_rows),
                categorical_feature=categories,
                **options,
            )

        # Here warnings are left on, as they name any parameter that LightGBM does not know.
        data = dataset(training, params=params | dict.fromkeys(quiet, 0)).construct()
        params |= quiet
        objective = Objective(training, damping)
        if any(map(data.feature_num_bin, range(data.num_feature()))):
            # LightGBM copies its parameters deeply, but not what a function refers to.
            params["objective"] = lambda scores, data: objective(scores, data)
        else:
            # With no feature to split on, LightGBM refuses a custom objective and keeps the start.
            start = objective.best_constant(start)
        risks: list[float] = []

        def judge(scores: Floats, _data: object) -> tuple[str, float, bool]:
            assert validation is not None
            risks.append(validation.risk(scores))
            return "robust_risk", risks[-1], False

        booster = lightgbm.train(
            params | {"early_stopping_round": self.early_stopping_rounds},
            data,
            self.n_estimators,
            valid_sets=validation and [dataset(validation, reference=data)],
            feval=judge,
        )
        booster = lightgbm.Booster(model_str=_standalone(booster, start, name + options))
        return booster, booster.current_iteration(), risks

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
        Stop once the worst case on `eval_set` has not fallen for this many rounds, and keep the
        trees up to the best round.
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
        The worst case on `eval_set` after each round that was run.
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
    the plain model, so compare the two.

    Examples
    --------
    >>> from riskbound import ChiSquare
    >>> X, y = [[x] for x in range(60)], [10] * 30 + [20] * 30
    >>> RobustLGBMRegressor(ChiSquare(0.1)).fit(X, y).predict([[5], [55]]).round(1)
    array([10., 20.])
    """


def _built_in(task: Task) -> tuple[str, str, float]:
    """Return the objective's name, its options in a model file, and the factor on its Hessian."""
    if isinstance(task, ManyClasses):
        return "multiclass", f" num_class:{task.n_scores}", task.n_scores / (task.n_scores - 1)
    if isinstance(task, TwoClasses):
        return "binary", " sigmoid:1", 1.0
    return ("poisson", "", math.exp(0.7)) if isinstance(task, Counts) else ("regression", "", 1.0)


def _standalone(booster: Any, start: Floats, objective: str) -> str:
    """Return the model file with what a custom objective leaves out: the start, and the link."""
    sizes = re.findall(r"^num_leaves=(\d+)", booster.model_to_string(num_iteration=1), re.M)
    for tree, (score, n_leaves) in enumerate(zip(start, sizes, strict=True)):
        for leaf in range(int(n_leaves)):
            booster.set_leaf_output(tree, leaf, booster.get_leaf_output(tree, leaf) + score)
    text = re.sub(r"^objective=.*\n", "", booster.model_to_string(), count=1, flags=re.M)
    return text.replace("\nfeature_names=", f"\nobjective={objective}\nfeature_names=", 1)
