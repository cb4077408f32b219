"""Robust boosting with XGBoost."""

import json
import math
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit, logit

from riskbound.checks import Floats, InputError
from riskbound.extras import import_extra

from .base import RobustBooster, Trees
from .estimators import BoostedClassifier, BoostedRegressor
from .objective import BoostingProblem, CustomObjective
from .tasks import Counts, ManyClasses, Quantities, TwoClasses

_POISSON_STEP = 0.7
# Under these objectives `base_score` is a prediction. Under the others it is a score.
_BASE_SCORE_LINKS: dict[str, tuple[Any, Any]] = {
    "binary:logistic": (logit, expit),
    "count:poisson": (np.log, np.exp),
}


class _XGBoost(RobustBooster):
    _OBJECTIVES: ClassVar = {
        "binary:logistic": TwoClasses,
        "multi:softprob": ManyClasses,
        "multi:softmax": ManyClasses,
        "reg:squarederror": Quantities,
        "count:poisson": Counts,
    }
    _REFUSED: ClassVar = {
        "scale_pos_weight": "use class_weight",
        "eval_metric": "validation rows are judged by their worst case",
        "seed": "use random_state",
        "num_class": "the classes are read from y",
        "base_score": "boosting starts from the best constant",
        "importance_type": "call booster_.get_score",
        "callbacks": "use early_stopping_rounds, and read validation_risks_",
    }
    _ESCAPES: ClassVar = {ord(c): f"%{ord(c):02X}" for c in "[]<"}

    def _train(
        self, params: dict[str, Any], training: BoostingProblem, validation: BoostingProblem | None
    ) -> Trees:
        xgboost = import_extra("xgboost", extra="xgboost", feature=type(self).__name__)
        if params.get("booster") == "gblinear":
            raise InputError("For booster='gblinear', use RobustClassifier or RobustRegressor.")
        # Later versions of XGBoost drop trees at these options alone, whatever `booster` is.
        if params.get("booster") == "dart" or params.get("rate_drop") or params.get("one_drop"):
            self._refuse_early_stopping()
        task, damping = training.task, 1.0
        params["objective"] = next(k for k, v in self._OBJECTIVES.items() if isinstance(task, v))
        start = task.mean(training.sample)
        if isinstance(task, ManyClasses):
            params["num_class"], damping = task.n_scores, 2.0
            start = training.start - training.start.mean()
        elif isinstance(task, Counts):
            damping = math.exp(params.setdefault("max_delta_step", _POISSON_STEP))
        objective = None
        if not training.is_plain:
            params["base_score"] = str(start.tolist())
            rate = params.get("learning_rate", params.get("eta", 0.3))
            # XGBoost's own limit on the step stands in for ours.
            objective = CustomObjective(
                training, damping, None if "max_delta_step" in params else rate
            )

        self._missing = params.pop("missing", math.nan)
        params.pop("enable_categorical", None)
        options = {name: params.pop(name, None) for name in ("feature_types", "feature_weights")}
        options |= {"missing": self._missing, "nthread": params.get("n_jobs")}

        def matrix(problem: BoostingProblem, **more: Any) -> Any:
            kind = xgboost.DMatrix
            if not more and params.get("tree_method", "hist") in ("hist", "auto"):
                kind, more = xgboost.QuantileDMatrix, {"max_bin": params.get("max_bin")}
            rows = problem.features, problem.task.labels
            return kind(*rows, weight=problem.weights, enable_categorical=True, **options, **more)

        data = matrix(training)
        held_out = [] if validation is None else [matrix(validation, silent=True)]
        booster = xgboost.Booster(params, [data, *held_out])
        risks: list[float] = []
        best = 0
        # XGBoost's own early stopping rounds a custom metric to six decimals.
        for step in range(self.n_estimators):
            booster.update(data, step, objective)
            if validation is not None:
                risks.append(validation.risk(booster.predict(held_out[0], output_margin=True)))
            if self.early_stopping_rounds is None or risks[step] < risks[best]:
                best = step
            elif step - best >= self.early_stopping_rounds:
                break
        scores = booster.predict(data, output_margin=True, iteration_range=(0, best + 1))
        return Trees(_first_rounds(booster, best + 1), best + 1, risks, scores)

    def _rescale(self, factor: float, shift: Floats) -> None:
        model = json.loads(self.booster_.save_raw("json"))
        for tree in _forest(model)["trees"]:
            # A leaf keeps its value where a split keeps its threshold.
            nodes = zip(tree["split_conditions"], tree["left_children"], strict=True)
            tree["split_conditions"] = [x * factor if child < 0 else x for x, child in nodes]
            for name in tree.keys() & {"base_weights", "leaf_weights"}:
                tree[name] = [x * factor for x in tree[name]]
        options = model["learner"]["learner_model_param"]
        start = np.array(json.loads(options["base_score"]))
        link, inverse = _BASE_SCORE_LINKS.get(
            model["learner"]["objective"]["name"], (np.array,) * 2
        )
        options["base_score"] = str(inverse(factor * link(start) + shift).tolist())
        _load(self.booster_, model)

    def _raw_scores(self, features: Any) -> Floats:
        # Names have been checked, with a clearer message.
        scores = self.booster_.inplace_predict(
            features, predict_type="margin", missing=self._missing, validate_features=False
        )
        return np.asarray(scores)

    def _gains(self) -> Floats:
        gains = self.booster_.get_score(importance_type="total_gain")
        names = self.booster_.feature_names or [f"f{i}" for i in range(self.n_features_in_)]
        return np.array([gains.get(name, 0.0) for name in names])


class RobustXGBClassifier(_XGBoost, BoostedClassifier):
    """XGBoost trees that minimise the worst case of the rows' log-losses.

    At radius 0 this is `xgboost.XGBClassifier`, but it takes any class labels. Parameters and
    attributes are those of `RobustLGBMClassifier`.

    Examples
    --------
    >>> from riskbound import CVaR
    >>> X, y = [[x] for x in range(60)], ["low"] * 30 + ["high"] * 30
    >>> RobustXGBClassifier(CVaR(0.5)).fit(X, y).predict([[5], [55]]).tolist()
    ['low', 'high']
    """


class RobustXGBRegressor(_XGBoost, BoostedRegressor):
    """XGBoost trees that minimise the worst case of the rows' squared errors.

    At radius 0 this is `xgboost.XGBRegressor`. Parameters and attributes are those of
    `RobustLGBMClassifier`, and `objective="count:poisson"` fits counts. On held-out rows it seldom
    beats the plain model, so compare the two. Above radius 0 it overpredicts a target with a long
    upper tail; `balance=True` moves the training predictions to sum to the targets' sum.

    Examples
    --------
    >>> from riskbound import ChiSquare
    >>> X, y = [[x] for x in range(60)], [10] * 30 + [20] * 30
    >>> RobustXGBRegressor(ChiSquare(0.1)).fit(X, y).predict([[5], [55]]).round(1)
    array([10., 20.])
    """


def _first_rounds(booster: Any, n_rounds: int) -> Any:
    """Cut a model short. A bare slice forgets the categories, and would misread reordered ones."""
    kept = booster[:n_rounds]
    if "c" in (booster.feature_types or ()):
        short, whole = (json.loads(model.save_raw("json")) for model in (kept, booster))
        _forest(short)["cats"] = _forest(whole)["cats"]
        _load(kept, short)
    return kept


def _forest(model: Any) -> Any:
    part = model["learner"]["gradient_booster"]
    return part.get("gbtree", part)["model"]  # DART nests its trees.


def _load(booster: Any, model: Any) -> None:
    booster.load_model(bytearray(json.dumps(model, ensure_ascii=False), "utf-8"))
