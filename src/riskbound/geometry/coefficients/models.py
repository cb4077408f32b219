"""Read from a fitted estimator the objective that it minimised."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.utils.validation import check_is_fitted

from riskbound.ambiguity import AmbiguitySet, check_ambiguity
from riskbound.checks import Floats, InputError, check_classes, check_vector, name_row
from riskbound.geometry.inputs import read_rows
from riskbound.solver.losses import Loss, Targets, loss_class, loss_names

_PLAIN = (Lasso, ElasticNet, Ridge, LinearRegression, LogisticRegression)
_ROBUST = ("RobustClassifier", "RobustRegressor")


class FittedObjective(NamedTuple):
    """The mean or worst case of `loss`, plus lasso·‖w‖₁ + ridge·‖w‖²/2, and its minimiser.

    `coefficients` has a line for each of the loss's scores, with any intercept last.
    """

    loss: Loss
    targets: Targets
    coefficients: Floats
    has_intercept: bool
    lasso: float
    ridge: float
    ambiguity: AmbiguitySet | None

    @property
    def penalised(self) -> Floats:
        """One for each coefficient that the penalty touches and zero for the others, flattened."""
        mask = np.ones(self.coefficients.shape)
        mask[:, -1] = not self.has_intercept
        return mask.ravel()


def check_model(model: Any) -> None:
    """Refuse an estimator, or an option, that no radius here covers."""
    if type(model) not in _PLAIN and not _is_robust(model):
        names = ", ".join([kind.__name__ for kind in _PLAIN] + list(_ROBUST))
        raise TypeError(
            f"model must be one of {names}; got {type(model).__name__}. For a pipeline, pass its "
            "last step and the transformed X; after a search, pass best_estimator_ or refit with "
            "the chosen settings. sandwich_radius serves any other smooth estimator."
        )
    check_is_fitted(model)
    for option in "positive", "class_weight", "max_norm":
        if value := getattr(model, option, None):
            raise InputError(f"coefficient_radius does not cover {option}={value!r}.")
    if getattr(model, "weighted_", False):
        raise InputError("coefficient_radius does not cover a model fitted with sample_weight.")
    if getattr(model, "solver", None) == "liblinear" and model.fit_intercept:
        raise InputError(
            "coefficient_radius does not cover solver='liblinear', which penalises the intercept; "
            "refit with another solver."
        )


def read_objective(model: Any, y: Any, n_rows: int, exposure: Any = None) -> FittedObjective:
    """Return the objective of a checked model, on the targets that it was fitted to."""
    slopes = read_rows(model.coef_, "coef_") if issparse(model.coef_) else model.coef_
    coefficients = np.atleast_2d(np.array(slopes, dtype=np.float64))
    if model.fit_intercept:
        coefficients = np.column_stack([coefficients, np.ravel(model.intercept_)])
    loss, targets = _read_loss(model, y, n_rows, exposure)
    strength, l1_ratio = _read_penalty(model, n_rows)
    if loss.n_scores > 1 and strength * l1_ratio:
        raise InputError("coefficient_radius covers an L1 penalty for two classes only.")
    if len(coefficients) != loss.basis.shape[1]:
        raise InputError("coefficient_radius covers one target at a time; fit a model for each.")
    return FittedObjective(
        loss,
        targets,
        loss.basis @ coefficients,
        bool(model.fit_intercept),
        strength * l1_ratio,
        strength * (1 - l1_ratio),
        _read_ambiguity(model) if _is_robust(model) else None,
    )


def _is_robust(model: Any) -> bool:
    # The estimators are in a package beside this one, which it may not import.
    kind = type(model)
    return kind.__name__ in _ROBUST and kind.__module__.startswith("riskbound.")


def _read_loss(model: Any, y: Any, n_rows: int, exposure: Any) -> tuple[Loss, Targets]:
    classify, offset = hasattr(model, "classes_"), _read_offset(model, exposure, n_rows)
    kind = loss_class(model.loss if _is_robust(model) else "logistic" if classify else "squared")
    loss = kind(**{option: getattr(model, option) for option in kind.options})
    if loss.has_kink:
        smooth = (name for name in loss_names(loss.task) if not loss_class(name).has_kink)
        raise InputError(
            f"coefficient_radius does not cover loss={loss.name!r}, which has a kink; it covers "
            f"{', '.join(map(repr, smooth))}."
        )
    if classify:
        loss = loss.for_classes(len(model.classes_))
        return loss, loss.prepare(check_classes(y, "y", model.classes_, n_rows=n_rows))
    values = check_vector(y, "y", n_rows=n_rows)
    if not (allowed := loss.allows(values)).all():
        raise InputError(
            f"y is {values[allowed.argmin()]:g} at {name_row(allowed.argmin())}, but "
            f"loss={loss.name!r} needs {loss.valid_targets}."
        )
    return loss, loss.prepare(values, offset)


def _read_offset(model: Any, exposure: Any, n_rows: int) -> Floats | float:
    if (exposure is not None) != getattr(model, "has_exposure_", False):
        raise InputError("Give exposure if the model was fitted with it, and not otherwise.")
    if exposure is None:
        return 0.0
    given = np.full(n_rows, exposure) if np.isscalar(exposure) else exposure
    values = check_vector(given, "exposure", n_rows=n_rows)
    if values.min() <= 0:
        raise InputError(f"exposure must be above zero, but is not at {name_row(values.argmin())}.")
    return np.log(values)


def _read_penalty(model: Any, n_rows: int) -> tuple[float, float]:
    """Return the penalty's strength beside the mean loss, and its L1 share."""
    if isinstance(model, LinearRegression):
        return 0.0, 0.0
    if isinstance(model, Ridge):
        return np.asarray(model.alpha).item() / n_rows, 0.0
    if isinstance(model, LogisticRegression):
        penalty = getattr(model, "penalty", "deprecated")
        l1_ratio = {"l1": 1.0, "l2": 0.0}.get(penalty, model.l1_ratio or 0.0)
        return 0.0 if penalty is None else 1 / (model.C * n_rows), l1_ratio
    return 1 / n_rows if model.alpha == "auto" else model.alpha, getattr(model, "l1_ratio", 0.0)


def _read_ambiguity(model: Any) -> AmbiguitySet | None:
    """Return the ball at the radius of the fit, or None if that is zero."""
    given = check_ambiguity(model.ambiguity)
    if given.divergence_order is None:
        raise InputError(
            f"coefficient_radius does not cover ambiguity={given!r}, whose worst case has kinks; "
            "it covers ChiSquare and KL."
        )
    return given.with_radius(model.radius_) if model.radius_ else None
