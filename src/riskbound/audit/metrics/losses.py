"""The losses by which a model can be certified. Each states its own facts."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskbound.checks import (
    Floats,
    Indices,
    InputError,
    as_array,
    check_bounds,
    check_choice,
    check_number,
    name_row,
)

Task: TypeAlias = Literal["classify", "regress"]
LossFunction: TypeAlias = Callable[..., ArrayLike]


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A loss for each row, and the words for it.

    Attributes
    ----------
    name, prose, target, definition : str
        Its name as an option and in a sentence, the name of its mean, and what a row scores.
    function : callable
        Of the arrays that `score` takes.
    task : {"classify", "regress"} or None
        Whether it suits classes or a quantity. A user's function takes y as it was given.
    bounds : (low, high) or None
        The range of a row's loss, if it is known.
    needs_predictions, needs_probabilities : bool
    is_rate : bool
        Whether a row scores 0 or 1, so that the mean is a percentage and there is no tail to draw.
    is_capped_in_fit : bool
        Whether its tail is so heavy that `riskbound fit` caps it, instead of trimming it.
    requirement : str
        What a row needs for its loss to be finite, apart from numbers that do not overflow.
    best_constant : callable or None
        For a quantity, maps its values, their counts and their exposures to the prediction for
        each unit of exposure that has the least mean loss.
    for_model : callable or None
        Returns the metric with any parameter that it takes from a model.
    """

    name: str
    prose: str
    target: str
    definition: str = ""
    function: Callable[[Any, Any, Any], Any]
    task: Task | None = None
    bounds: tuple[float, float] | None = (0.0, math.inf)
    needs_predictions: bool = True
    needs_probabilities: bool = False
    is_rate: bool = False
    is_capped_in_fit: bool = False
    requirement: str = ""
    best_constant: Callable[[Floats, Floats, Floats], float] | None = None
    for_model: Callable[[Any], "Metric"] | None = None

    def score(self, truth: Any, predictions: Any, probabilities: Any = None) -> NDArray[Any]:
        """Return each row's loss, which is infinite or NaN where `requirement` is not met.

        A class is given by its column in `probabilities`, or by −1 if the model never saw it.
        """
        with np.errstate(all="ignore"):
            return as_array(self.function(truth, predictions, probabilities))

    def check_finite(self, losses: NDArray[Any]) -> None:
        """Name the first row that does not meet `requirement`."""
        if self.requirement and not (is_finite := np.isfinite(losses)).all():
            row = int(is_finite.argmin())
            raise InputError(
                f"The {self.prose} is {'undefined' if np.isnan(losses[row]) else 'infinite'} at "
                f"{name_row(row)}. It needs {self.requirement}."
            )

    def narrow(self, bounds: tuple[float, float] | None) -> tuple[float, float] | None:
        """Return the part of a declared range that this loss can reach."""
        if bounds is None or self.bounds is None:
            return self.bounds if bounds is None else bounds
        low, high = check_bounds(bounds)
        if low >= self.bounds[1] or high <= self.bounds[0]:
            raise InputError(
                f"bounds={bounds} must overlap {self.bounds}, the range of loss={self.name!r}."
            )
        return max(low, self.bounds[0]), min(high, self.bounds[1])


def find_loss(loss: str | LossFunction | Metric, model: object = None) -> Metric:
    """Look up a loss by name, with any parameter that `model` gives it, or wrap a function."""
    if isinstance(loss, Metric):
        return loss
    if callable(loss):
        return _wrap(loss)
    check_choice(loss, "loss", METRICS)
    metric = METRICS[loss]
    return metric.for_model(model) if metric.for_model else metric


def suited_to(task: Task) -> list[str]:
    """Name the losses for classes or for a quantity. The first is the default."""
    return [name for name, metric in METRICS.items() if metric.task == task]


def _wrap(function: LossFunction) -> Metric:
    """Give the function predictions, and probabilities if it has a parameter of that name."""
    try:
        parameters = list(inspect.signature(function).parameters)
    except (TypeError, ValueError):
        parameters = []
    name, wants_predictions = getattr(function, "__name__", "custom"), True
    if wants_probabilities := "probabilities" in parameters:
        wants_predictions = parameters.index("probabilities") > 1

    def call(truth: Any, predictions: Any, probabilities: Any) -> ArrayLike:
        arguments = (truth, predictions) if wants_predictions else (truth,)
        return function(
            *arguments, **{"probabilities": probabilities} if wants_probabilities else {}
        )

    return Metric(
        name=name,
        prose=name,
        target="the mean loss",
        function=call,
        bounds=None,
        needs_predictions=wants_predictions,
        needs_probabilities=wants_probabilities,
    )


def _error(truth: Indices, predictions: Indices, _: object) -> Floats:
    return np.asarray((truth != predictions) | (truth < 0), dtype=np.float64)


def _chance_of(truth: Indices, probabilities: Floats) -> Floats:
    return np.where(truth < 0, 0.0, probabilities[np.arange(len(truth)), truth])


def _log_loss(truth: Indices, _: object, probabilities: Floats) -> Any:
    return np.abs(np.log(np.minimum(_chance_of(truth, probabilities), 1)))


def _brier(truth: Indices, _: object, probabilities: Floats) -> Any:
    of_truth = _chance_of(truth, probabilities)
    of_others = np.einsum("ij,ij->i", probabilities, probabilities) - of_truth**2
    return np.clip((of_others + (1 - of_truth) ** 2) / 2, 0, 1)


def _absolute_error(truth: Floats, predictions: Floats, _: object) -> Any:
    return np.abs(truth - predictions)


def _deviance(power: float, y: Floats, mean: Floats, _: object) -> Any:
    """Return twice the integral of (y − t) / t^power from the predicted mean to y."""
    if power == 0:
        return (y - mean) ** 2
    if power == 1:
        half = y * np.log(np.where(y == 0, 1, y / mean)) - y + mean
    elif power == 2:
        half = y / mean - 1 - np.log(y / mean)
    else:
        a, b = 1 - power, 2 - power
        half = np.maximum(y, 0) ** b / (a * b) - np.where(y == 0, 0, y * mean**a) / a + mean**b / b
    is_valid = (mean >= 0) & ((y >= 0) | (power < 0))
    return np.where(is_valid, np.maximum(2 * half, 0), np.nan)


def _median_rate(values: Floats, counts: Floats, exposures: Floats) -> float:
    rates = values / exposures
    order = rates.argsort(kind="stable")
    below = (counts * exposures)[order].cumsum()
    return float(rates[order[below.searchsorted(below[-1] / 2)]])


def _mean_rate(power: float, values: Floats, counts: Floats, exposures: Floats) -> float:
    weights = counts * exposures ** (1 - power)
    return float((weights / (weights * exposures).sum() * values).sum())


def _of_power(power: float, name: str, prose: str, definition: str) -> Metric:
    """Return the deviance of targets whose variance is their mean to this power."""
    targets = "" if power < 1 else " and a target " + ("of 0 or more" if power < 2 else "above 0")
    return Metric(
        name=name,
        prose=prose,
        target=f"the mean {prose}",
        definition=definition,
        function=partial(_deviance, power),
        task="regress",
        is_capped_in_fit=power == 0,
        requirement=f"a prediction above 0{targets}" if power else "",
        best_constant=partial(_mean_rate, power),
    )


def _tweedie(model: object) -> Metric:
    power = getattr(model, "power", None)
    power = 1.5 if power is None else check_number(power, "model.power")
    if 0 < power < 1:
        raise InputError(f"model.power is {power:g}, and no Tweedie law has one between 0 and 1.")
    metric = _of_power(power, "tweedie_deviance", "Tweedie deviance", _DEVIANCE.format("Tweedie"))
    return replace(metric, target=f"{metric.target} (power {power:g})", for_model=_tweedie)


_DEVIANCE = "twice the {} log-likelihood that is lost by not predicting the true value"
METRICS = {
    metric.name: metric
    for metric in (
        Metric(
            name="error",
            prose="error",
            target="the error rate",
            definition="1 for a wrong prediction and 0 for a right one",
            function=_error,
            task="classify",
            bounds=(0.0, 1.0),
            is_rate=True,
        ),
        Metric(
            name="log_loss",
            prose="log-loss",
            target="the mean log-loss",
            definition="minus the logarithm of the probability given to the true class",
            function=_log_loss,
            task="classify",
            needs_predictions=False,
            needs_probabilities=True,
            requirement="a probability above 0 for the true class, unlike the Brier score",
        ),
        Metric(
            name="brier",
            prose="Brier score",
            target="the Brier score (scaled from 0 to 1)",
            definition="the squared error of the probabilities, from 0 (best) to 1",
            function=_brier,
            task="classify",
            bounds=(0.0, 1.0),
            needs_predictions=False,
            needs_probabilities=True,
        ),
        Metric(
            name="absolute_error",
            prose="absolute error",
            target="the mean absolute error",
            definition="the distance from the prediction to the true value",
            function=_absolute_error,
            task="regress",
            best_constant=_median_rate,
        ),
        _of_power(
            0,
            "squared_error",
            "squared error",
            "the square of the prediction's distance from the truth",
        ),
        _of_power(1, "poisson_deviance", "Poisson deviance", _DEVIANCE.format("Poisson")),
        _of_power(2, "gamma_deviance", "gamma deviance", _DEVIANCE.format("gamma")),
        _tweedie(None),
    )
}
# What a page draws in place of a rate. Unlike the log-loss, it is always finite.
TAIL_OF_RATE = METRICS["brier"]
