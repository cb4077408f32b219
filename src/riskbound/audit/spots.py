"""Finding where a model does badly, and certifying it on rows that the search never saw."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from riskbound.bounds.ranges import Range, cap_above
from riskbound.bounds.summaries.bins import Bins
from riskbound.bounds.summaries.units import hold_draws, read_units
from riskbound.checks import (
    Floats,
    Indices,
    check_aligned,
    check_columns,
    check_confidence_level,
    check_count,
    check_number,
)
from riskbound.results import Condition, WeakSpot, WeakSpots
from riskbound.results.joint import state_jointly

from .claims import ask_about_loss
from .features import LabelFeature, Mask, NumberFeature, read_features
from .frames import drop_columns
from .metrics import LossFunction, Metric, find_loss
from .scoring import HeldOutRows, choose_metric
from .targets import take_rows
from .tree import Tree

# A slice of fewer rows or units than this could hardly be certified.
_SMALLEST_SLICE = 10


def weak_spots(
    model: Any,
    X: Any,
    y: Any,
    *,
    loss: str | LossFunction | None = None,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    features: Any = None,
    units: object = None,
    exposure: object = None,
    max_depth: int = 3,
    max_spots: int = 5,
    min_share: float = 0.02,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> WeakSpots:
    """Find readable slices where a model's loss is high, and certify each on both sides.

    A random half of the rows grows a shallow tree on the losses. Its worst leaves are certified
    on the other half, together with the overall mean, so the search cannot bias the bounds.

    Parameters
    ----------
    model, X, y, loss, bounds, cap, exposure, confidence_level
        As in `certify`, but no loss is trimmed: with no upper limit and no `cap`, the losses
        are capped at the largest one searched, rounded up.
    features : data frame, dict of columns or array, optional
        The columns to slice by, if not those of `X`; a row for each of its rows. Numbers get
        thresholds, and anything else is a category. Values may be missing.
    units : array-like of shape (n_rows,), optional
        As in `certify`. Each unit falls wholly in one half.
    max_depth : int, default=3
        The most conditions in a slice.
    max_spots : int, default=5
    min_share : float, default=0.02
        The smallest slice, as a share of the searched rows or units. It is never under ten of them.
    random_state : int, default=0
        Seeds the halves. Trying seeds until a slice appears voids the bounds.

    Returns
    -------
    WeakSpots

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from riskbound import weak_spots
    >>> X = {"age": list(range(20, 80)) * 10, "region": ["north"] * 300 + ["south"] * 300}
    >>> y = [age > 60 and region == "north" for age, region in zip(*X.values())]
    >>> model = DummyClassifier().fit(y, y)
    >>> spot = weak_spots(model, y, y, features=X).spots[0]
    >>> spot.rule, spot.confirmed
    ('age > 60 and region = north', True)
    """
    check_confidence_level(confidence_level)
    metric = choose_metric(model, loss)
    rows = HeldOutRows.of(X, y, None, units, exposure, models=[model])
    assumptions = rows.check_fresh(model)
    found = weak_spots_in_losses(
        rows.score(model, metric).losses,
        choose_features(rows, features, units),
        loss=metric,
        bounds=bounds,
        cap=cap,
        units=rows.units,
        max_depth=max_depth,
        max_spots=max_spots,
        min_share=min_share,
        confidence_level=confidence_level,
        random_state=random_state,
    )
    return among_given(state_jointly(found, confidence_level, assumptions), rows)


def among_given(found: WeakSpots, rows: HeldOutRows) -> WeakSpots:
    """Number each slice's rows among all those given, with any that have no target."""
    if rows.keeps is None:
        return found
    places = np.flatnonzero(rows.keeps)
    return replace(found, spots=tuple(replace(one, rows=places[one.rows]) for one in found.spots))


def choose_features(rows: HeldOutRows, features: Any, units: object) -> Any:
    """Return the columns to slice by: `features`, or those of X but one that `units` names."""
    if features is not None:
        given = rows.given
        check_aligned(X=given.X, y=given.y, units=given.units, features=features)
        if rows.keeps is None:
            return features
        return take_rows(check_columns(features, "features"), "features", rows.keeps)
    columns = check_columns(rows.X, "X (or give features=)")
    return drop_columns(columns, [units] if isinstance(units, str) else [])


def weak_spots_in_losses(
    losses: ArrayLike,
    features: Any,
    *,
    loss: str | LossFunction | Metric,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    max_depth: int = 3,
    max_spots: int = 5,
    min_share: float = 0.02,
    confidence_level: float = 0.95,
    random_state: int = 0,
) -> WeakSpots:
    """Find and certify weak spots from a model's losses on held-out rows.

    Parameters
    ----------
    losses, loss
        As in `certify_losses`.
    features, bounds, cap, units, max_depth, max_spots, min_share, confidence_level, random_state
        As in `weak_spots`.

    Examples
    --------
    >>> from riskbound.audit import weak_spots_in_losses
    >>> regions = {"region": ["north", "south"] * 100}
    >>> weak_spots_in_losses([1, 0] * 100, regions, loss="error").spots[0].rule
    'region = north'
    """
    max_depth, max_spots = check_count(max_depth, "max_depth"), check_count(max_spots, "max_spots")
    min_share = check_number(min_share, "min_share", low=0, high=0.5)
    random = np.random.default_rng(check_count(random_state, "random_state", low=0))
    check_aligned(losses=losses, features=features, units=units)
    metric = find_loss(loss)
    declared = Range.of(metric.narrow(bounds), cap)
    losses = declared.read(losses, "the loss")
    columns = read_features(features, "features", losses.size)
    # A unit's half must not depend on the order of the rows.
    row_units = read_units(units, losses.size, any_order=False)

    owners = np.arange(losses.size) if row_units is None else row_units.codes
    sizes = np.bincount(owners)
    searched = (random.permutation(sizes.size) < sizes.size // 2)[owners]
    rows = np.flatnonzero(searched)
    if not declared.is_finite:
        # "Worse than all" is a verdict, which trimming could reverse. A cap from the searched
        # half is fixed as far as the other half goes, and costs about the same width.
        low = declared.limits[0]
        cap = cap_above([losses[rows]], low) if math.isfinite(low) else None
        if cap is None and math.isfinite(low):
            cap = low + max(abs(low), 1)
        declared = Range.for_deciding(declared.declared, cap)
        losses = np.minimum(losses, declared.limits[1])
    rules = _search(columns, rows, losses[rows], 1 / sizes[owners[rows]], min_share, max_depth)
    slices = {
        rule: np.logical_and.reduce([columns[test.column].meet(test) for test in rule])
        for rule in rules[:max_spots]
    }

    question = ask_about_loss(metric, declared, confidence_level)
    question = replace(question, side="both").over(row_units is not None)
    budget = 1 / (1 + len(slices))
    slices = {rule: members for rule, members in slices.items() if members[~searched].any()}
    question = replace(question, n_claims=1 + len(slices))

    def draws(members: Mask) -> Bins:
        return hold_draws(losses[members], row_units and row_units.only(members)).bins()

    overall = question.answer(draws(~searched), budget)
    spots = []
    for rule, members in slices.items():
        where = f" where {' and '.join(map(str, rule))}"
        found = replace(question, where=where).answer(draws(members & ~searched), budget)
        spots.append(
            WeakSpot(
                conditions=rule,
                certificate=found,
                confirmed=found.lower > overall.upper,
                rows=np.flatnonzero(members),
            )
        )
    spots.sort(key=lambda spot: -spot.certificate.lower)
    return WeakSpots(spots=tuple(spots), overall=overall, loss=metric.name, n_searched=rows.size)


def _search(
    columns: Mapping[Hashable, NumberFeature | LabelFeature],
    rows: Indices,
    losses: Floats,
    weights: Floats,
    min_share: float,
    max_depth: int,
) -> list[tuple[Condition, ...]]:
    """Return the leaves whose loss on these rows is above the average, the worst first."""
    total = float(weights.sum())
    if total < 2 * _SMALLEST_SLICE:
        return []
    # A power of two keeps the squares finite, and changes no comparison.
    losses = np.ldexp(losses, -math.frexp(float(np.abs(losses).max()))[1])
    bins = {name: column.bins(rows) for name, column in columns.items()}
    losses -= np.average(losses, weights=weights)
    tree = Tree(bins, losses, weights, max(min_share * total, _SMALLEST_SLICE))
    leaves = sorted(tree.leaves(np.arange(rows.size), max_depth), key=lambda leaf: -leaf.excess)
    return [leaf.conditions for leaf in leaves if leaf.conditions and leaf.excess > 0]
