"""The options of a linear fit, checked, and the loss that they describe."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import AmbiguitySet, check_ambiguity
from riskbound.checks import Floats, InputError, check_choice, check_count, check_number, name_row
from riskbound.registry import LOSSES
from riskbound.solver import MAX_ITER, TOL
from riskbound.solver.losses import Loss, Targets, loss_class

from .links import check_exposure

_LARGEST_TARGET = 1e50


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """The estimators' options of these names.

    Attributes
    ----------
    loss_options : mapping
        Such as `quantile`. One that is absent or None has its default, and those of other losses
        are ignored. Once the settings are made, it holds just the loss's own.
    option_names : mapping
        What messages call each option, such as ``{"alpha": "--alpha", "share": "--cvar-share"}``.
        An option that the caller does not offer, such as `max_iter`, maps to "".
    """

    loss: str
    loss_options: Mapping[str, Any] = field(default_factory=dict)
    ambiguity: AmbiguitySet | None = None
    alpha: float | str = "auto"
    l1_ratio: float = 0.0
    max_norm: float | None = None
    fit_intercept: bool = True
    balance: bool = False
    tol: float = TOL
    max_iter: int = MAX_ITER
    n_jobs: int | None = None
    option_names: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        name = self.name_of
        check_ambiguity(self.ambiguity, may_move=True)
        check_choice(self.loss, name("loss"), LOSSES)
        options = {}
        for key, option in loss_class(self.loss).options.items():
            given = self.loss_options.get(key)
            options[key] = option.default if given is None else option.check(given, name(key))
        object.__setattr__(self, "loss_options", options)
        check_number(self.l1_ratio, name("l1_ratio"), low=0, high=1)
        if self.max_norm is not None:
            check_number(self.max_norm, name("max_norm"), low=0, open_low=True)
        if not isinstance(self.alpha, str):
            check_number(self.alpha, name("alpha"), low=0)
        elif self.alpha != "auto":
            raise InputError(f"alpha must be 'auto' or a number; got {self.alpha!r}.")
        check_number(self.tol, "tol", low=0)
        check_count(self.max_iter, "max_iter")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise InputError(
                f"n_jobs must be a count of threads, -1 for all, or None; got {self.n_jobs!r}."
            )
        check_flag(self.fit_intercept, "fit_intercept")
        check_flag(self.balance, "balance")

    def name_of(self, option: str) -> str:
        """Return what the caller calls an option."""
        return self.option_names.get(option, option)

    def make_loss(self, n_classes: int = 0) -> Loss:
        """Return the loss, for so many classes if it classifies."""
        loss = loss_class(self.loss)(**self.loss_options)
        if n_classes > 2 and not loss.takes_many_classes:
            raise InputError(
                f"Only binary classification is supported by loss={self.loss!r}, and y has "
                f"{n_classes} classes. Use loss='logistic', or wrap the model in "
                "sklearn.multiclass.OneVsRestClassifier."
            )
        has_l1 = self.l1_ratio and (self.alpha != 0 or self.max_norm is not None)
        return loss.for_classes(n_classes, reduced=not has_l1)

    def check_transport(self, ambiguity: AmbiguitySet, loss: Loss) -> None:
        """Refuse what the solver cannot fit exactly under a set that moves the features."""
        if loss.n_scores > 1:
            raise InputError(
                f"Only binary classification is supported under {ambiguity!r}. With more classes "
                "its worst case rests on the largest distance between two classes' coefficients, "
                "which the solver does not take. Wrap the model in "
                "sklearn.multiclass.OneVsRestClassifier."
            )
        if loss.growth is None:
            raise InputError(
                f"Under {ambiguity!r} the worst case of loss={self.loss!r} is infinite, as that "
                "loss grows exponentially when a row moves. Use another loss, or ChiSquare."
            )
        if self.max_norm is not None:
            raise InputError(
                f"{ambiguity!r} already penalises the coefficients' norm, and cannot be combined "
                "with max_norm. Leave max_norm out."
            )
        if self.l1_ratio and self.alpha != 0 and ambiguity.dual_norm == math.inf:
            raise InputError(
                f"{ambiguity!r} cannot be combined with an L1 penalty. Leave l1_ratio at 0, or "
                "use norm=2 or norm=math.inf."
            )

    def row_losses(self, scores: Floats, y: NDArray[Any], exposure: Any = None) -> Floats:
        """Return each row's loss, from a model's scores of shape (n_rows, n_scores)."""
        loss = self.make_loss(scores.shape[1])
        targets = make_targets(loss, y, check_targets(loss, y, exposure))
        return loss.evaluate(loss.basis @ scores.T, targets)[0]


def check_targets(loss: Loss, y: NDArray[Any], exposure: Any) -> Floats | None:
    """Refuse values, or an exposure, that the loss cannot take. Return the exposure as floats."""
    if loss.task == "regress":
        _check_values(loss, y)
    return check_exposure(exposure, len(y), loss.link)


def make_targets(
    loss: Loss, y: NDArray[Any], exposure: Floats | None, center: float = 0.0
) -> Targets:
    """Turn checked values or class numbers into targets, for scores that still lack `center`."""
    return loss.prepare(y, center if exposure is None else center + np.log(exposure))


def _check_values(loss: Loss, y: Floats) -> None:
    rows = [y.argmin(), y.argmax()]
    for row, allowed in zip(rows, loss.allows(y[rows]), strict=True):
        if not allowed:
            raise InputError(
                f"y is {y[row]:g} at {name_row(row)}, but loss={loss.name!r} needs "
                f"{loss.valid_targets}. Use loss='squared' or 'huber'."
            )
        if abs(y[row]) > _LARGEST_TARGET:
            raise InputError(
                f"y is {y[row]:g} at {name_row(row)}. Rescale it to below {_LARGEST_TARGET:g}."
            )


def check_flag(value: object, name: str) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
