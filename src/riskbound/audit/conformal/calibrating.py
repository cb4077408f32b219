"""Calibrating any model's intervals or sets on held-out rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.ambiguity import AmbiguitySet
from riskbound.audit.scoring import HeldOutRows, estimator_type, require_model
from riskbound.audit.targets import naming_missing
from riskbound.bounds.methods.coverage import draws_needed
from riskbound.bounds.summaries.grouping import read_groups
from riskbound.bounds.summaries.units import read_units
from riskbound.checks import Indices, InputError, check_bounded, check_bounds, refuse_dask

from .predictors import (
    NamedColumns,
    PredictionIntervals,
    PredictionSets,
    predict_quantity,
    predict_support,
    read_true_classes,
)
from .scores import FEWEST_TO_SHAPE, MOST_TO_SHAPE, Band, set_scores, sets_within
from .thresholds import Goal, Thresholds

# The mean width is only a description, so this many rows give it well enough.
_ROWS_DESCRIBED = 5_000


def prediction_intervals(
    model: Any,
    X: Any,
    y: Any,
    *,
    coverage: float = 0.9,
    ambiguity: AmbiguitySet | None = None,
    subgroups: object = None,
    units: object = None,
    bounds: tuple[float, float] | None = None,
    adaptive: bool = True,
    difficulty: Callable[[Any], Any] | None = None,
    exposure: object = None,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> PredictionIntervals:
    """Give a regressor intervals that hold the true value for a stated share of the population.

    Ordinary split conformal prediction reaches `coverage` on average over the held-out rows, so
    about half the time. These intervals reach it with chance `confidence_level`.

    Parameters
    ----------
    model : object with a ``predict`` method
        Fitted, tuned and chosen without these rows.
    X, y
        The held-out rows, in memory, as in `certify`. If `X` is a frame, then `y`, `subgroups`,
        `units` and `exposure` may be names of its columns.
    coverage : float, default=0.9
        The share to cover. Covering 90% with 95% confidence takes at least 29 rows.
    ambiguity : AmbiguitySet, optional
        Cover that share of every population in this set. `CVaR(share)` gives every subpopulation
        of that share.
    subgroups : array-like of shape (n_rows,), data frame or dict of columns, optional
        Cover that share of each group.
    units : array-like of shape (n_rows,), optional
        Labels of rows that are not independent. The share is then averaged over new units.
    bounds : (low, high), optional
        The range that any true value could take, such as ``(0, math.inf)``. No interval leaves it.
    adaptive : bool, default=True
        Learn how the errors vary from a random third of the rows or units, if that is at least 60
        and leaves enough to calibrate on. Otherwise an interval is the prediction ± a constant.
    difficulty : callable, optional
        Maps X to a number for each row that the widths should follow, such as the spread of an
        ensemble. The default is the prediction.
    exposure : array-like of shape (n_rows,), optional
        Passed on as ``model.predict(X, exposure=...)``.
    confidence_level : float, default=0.95
    random_state : int, default=0
        Seeds the choice of that third.

    Returns
    -------
    PredictionIntervals

    Examples
    --------
    >>> from sklearn.dummy import DummyRegressor
    >>> from riskbound import prediction_intervals
    >>> model = DummyRegressor().fit([[0]], [50])
    >>> prediction_intervals(model, [[0]] * 100, range(100)).predict([[0]])
    array([[ 2., 98.]])
    """
    goal = Goal(coverage, ambiguity, confidence_level)
    limits = (-math.inf, math.inf) if bounds is None else check_bounds(bounds)
    if hasattr(model, "classes_"):
        raise InputError(f"{type(model).__name__} is a classifier; use prediction_sets.")
    if difficulty is not None and not callable(difficulty):
        raise TypeError(f"difficulty must be a function of X; got {type(difficulty).__name__}.")
    rows, named, assumptions = _read_rows(model, X, y, subgroups, units, exposure)
    with naming_missing(rows.y):
        truth, _ = check_bounded(rows.y, "y", limits)
    groups, codes = read_groups(rows.subgroups, truth.size), _unit_codes(rows, truth.size)
    predicted, hardness = predict_quantity(model, rows, difficulty, truth.size)
    miss_rate, band = goal.miss_rate(truth.size), Band.constant(limits)
    is_aside = np.zeros(truth.size, dtype=bool)
    if adaptive:
        needed = draws_needed(miss_rate, 1 - confidence_level)
        is_aside = set_aside(truth.size, codes, needed, random_state)
    if (aside := np.flatnonzero(is_aside)).size:
        band = Band.learn(predicted[aside], hardness[aside], truth[aside], miss_rate, limits)
    scores = band.scores(predicted, hardness, truth)
    thresholds = Thresholds.find(
        scores,
        ~is_aside,
        groups,
        codes,
        goal,
        miss_rate,
        holder="interval",
        assumptions=assumptions,
    )
    some, own = _rows_to_describe(thresholds, rows, truth.size)
    return PredictionIntervals(
        model=model,
        mean_width=float(np.diff(band.intervals(predicted[some], hardness[some], own)).mean()),
        _thresholds=thresholds,
        _named=named,
        _band=band,
        _difficulty=difficulty,
        _has_exposure=exposure is not None,
    )


def prediction_sets(
    model: Any,
    X: Any,
    y: Any,
    *,
    coverage: float = 0.9,
    ambiguity: AmbiguitySet | None = None,
    subgroups: object = None,
    units: object = None,
    confidence_level: float = 0.95,
) -> PredictionSets:
    """Give a classifier sets that hold the true class for a stated share of the population.

    A set has the likeliest class, so it is never empty, and every other whose probability reaches
    a threshold. A class that the model does not know is in no set, and counts as missed.

    Parameters
    ----------
    model : object
        Its ``predict_proba`` is used, or else its ``decision_function``. With neither, its
        ``predict`` must give probabilities.
    X, y, coverage, ambiguity, subgroups, units, confidence_level
        As in `prediction_intervals`.

    Returns
    -------
    PredictionSets

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from riskbound import prediction_sets
    >>> X, y = [[0]] * 100, ["cat"] * 70 + ["dog"] * 28 + ["fox"] * 2
    >>> model = DummyClassifier().fit([[0]] * 6, ["cat"] * 3 + ["dog"] * 2 + ["fox"])
    >>> prediction_sets(model, X, y).predict([[0]])
    array([[ True,  True, False]])
    """
    goal = Goal(coverage, ambiguity, confidence_level)
    kind, name = estimator_type(model), type(model).__name__
    if kind == "regressor":
        raise InputError(f"{name} is a regressor; use prediction_intervals.")
    if kind and not (hasattr(model, "predict_proba") or hasattr(model, "decision_function")):
        raise TypeError(f"Sets need predict_proba or decision_function, and {name} has neither.")
    rows, named, assumptions = _read_rows(model, X, y, subgroups, units, None)
    support = predict_support(model, rows.X)
    truth, classes = read_true_classes(model, rows.y, support)
    n_rows = truth.size
    thresholds = Thresholds.find(
        set_scores(support, truth),
        np.ones(n_rows, dtype=bool),
        read_groups(rows.subgroups, n_rows),
        _unit_codes(rows, n_rows),
        goal,
        goal.miss_rate(n_rows),
        holder="set",
        assumptions=assumptions,
    )
    some, own = _rows_to_describe(thresholds, rows, n_rows)
    size = float(sets_within(support[some], own).mean() * len(classes))
    return PredictionSets(
        model=model, classes=classes, mean_size=size, _thresholds=thresholds, _named=named
    )


def set_aside(n_rows: int, units: Indices | None, needed: int, seed: int) -> NDArray[np.bool_]:
    """Choose the rows that shape the band: a third of the draws, or none if they are too few."""
    n_draws = n_rows if units is None else int(units.max()) + 1
    size, is_aside = min(n_draws // 3, MOST_TO_SHAPE), np.zeros(n_draws, dtype=bool)
    if size >= FEWEST_TO_SHAPE and n_draws - size >= needed:
        is_aside[np.random.default_rng(seed).choice(n_draws, size, False, shuffle=False)] = True
    return is_aside if units is None else is_aside[units]


def _read_rows(
    model: Any, X: Any, y: Any, subgroups: Any, units: Any, exposure: Any
) -> tuple[HeldOutRows, NamedColumns, list[str]]:
    require_model(model)
    refuse_dask(X, "X")
    rows = HeldOutRows.of(X, y, subgroups, units, exposure, models=[model])
    y_name, *others = (one if isinstance(one, str) else None for one in (y, units, exposure))
    columns = [] if rows.given.subgroups is subgroups else list(rows.subgroups)
    rows = rows.for_model(model)
    return rows, NamedColumns(y_name, columns, *others), rows.check_fresh(model)


def _rows_to_describe(thresholds: Thresholds, rows: HeldOutRows, n_rows: int) -> tuple[slice, Any]:
    some = slice(None, None, n_rows // _ROWS_DESCRIBED + 1)
    return some, np.broadcast_to(thresholds.of_rows(rows.subgroups, n_rows), n_rows)[some]


def _unit_codes(rows: HeldOutRows, n_rows: int) -> Indices | None:
    found = read_units(rows.units, n_rows, any_order=False)
    return None if found is None else found.codes
