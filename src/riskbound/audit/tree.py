"""A shallow regression tree on the losses, whose leaves read as conditions.

scikit-learn's trees split categories only once they are encoded, put thresholds at unreadable
midpoints, and send missing values down a branch that does not mention them.
"""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.results import Condition

from .features import BinnedColumn


class Leaf(NamedTuple):
    conditions: tuple[Condition, ...]
    excess: float


class _TreeSplit(NamedTuple):
    gain: float
    n_tried: int
    column: Hashable
    place: int


@dataclass(frozen=True, eq=False)
class Tree:
    """The searched rows, with `losses` centered. Each leaf has `min_weight` or more."""

    columns: Mapping[Hashable, BinnedColumn]
    losses: Floats
    weights: Floats
    min_weight: float

    def leaves(
        self, rows: Indices, depth: int, conditions: tuple[Condition, ...] = ()
    ) -> list[Leaf]:
        """Split `rows` while that explains more than noise would."""
        weights = self.weights[rows]
        mean = float(np.average(self.losses[rows], weights=weights))
        residuals = self.losses[rows] - mean
        if depth and np.ptp(residuals):
            totals = weights * residuals
            splits = [self._best_split(column, rows, weights, totals) for column in self.columns]
            best = max(splits, key=lambda split: split.gain)
            # The largest of k chance gains is about 2·ln k times the noise in one.
            noise = float(totals @ totals / weights.sum())
            if best.gain > 2 * math.log(2 + sum(split.n_tried for split in splits)) * noise:
                leaves = [
                    leaf
                    for condition, members in self._branches(best, rows)
                    for leaf in self.leaves(members, depth - 1, _tighten(conditions, condition))
                ]
                excesses = [leaf.excess for leaf in leaves]
                # Parts that are all about as weak read better, and certify tighter, as one.
                if min(excesses) < max(excesses) / 2:
                    return leaves
        return [Leaf(conditions, mean)]

    def _best_split(
        self, column: Hashable, rows: Indices, weights: Floats, totals: Floats
    ) -> _TreeSplit:
        """Try each threshold, and then each label against all other rows."""
        bins = self.columns[column]
        codes, n_bins = bins.codes[rows], bins.n_ordered + len(bins.labels)
        sums = np.array([np.bincount(codes, terms, n_bins) for terms in (weights, totals)])
        ordered, labelled = sums[:, : bins.n_ordered], sums[:, bins.n_ordered :]
        below = ordered.cumsum(axis=1)[:, :-1]
        left = np.hstack([below, labelled])
        right = np.hstack(
            [ordered.sum(axis=1, keepdims=True) - below, sums.sum(axis=1, keepdims=True) - labelled]
        )
        places = np.flatnonzero(np.minimum(left[0], right[0]) >= self.min_weight)
        if places.size == 0:
            return _TreeSplit(0.0, 0, column, 0)
        (left_weight, left_total), (right_weight, right_total) = left[:, places], right[:, places]
        contrast = left_total / left_weight - right_total / right_weight
        gains = contrast**2 / (1 / left_weight + 1 / right_weight)
        return _TreeSplit(float(gains.max()), places.size, column, int(places[gains.argmax()]))

    def _branches(self, split: _TreeSplit, rows: Indices) -> Iterator[tuple[Condition, Indices]]:
        _, _, column, place = split
        bins = self.columns[column]
        codes = bins.codes[rows]
        if place < len(bins.thresholds):
            threshold = bins.thresholds[place]
            yield Condition(column, "<=", threshold), rows[codes <= place]
            yield (
                Condition(column, ">", threshold),
                rows[(codes > place) & (codes < bins.n_ordered)],
            )
            missing = rows[codes == bins.n_ordered]
            if self.weights[missing].sum() >= self.min_weight:
                yield Condition(column, "=", None), missing
            return
        place -= len(bins.thresholds)
        matches = codes == bins.n_ordered + place
        yield Condition(column, "=", bins.labels[place]), rows[matches]
        others = np.flatnonzero(np.bincount(codes[~matches]))
        if others.size == 1 and not bins.thresholds:
            yield Condition(column, "=", bins.labels[others[0]]), rows[~matches]
        else:
            yield Condition(column, "!=", bins.labels[place]), rows[~matches]


def _tighten(conditions: tuple[Condition, ...], new: Condition) -> tuple[Condition, ...]:
    """Add a condition, and drop those that it implies."""

    def is_implied(old: Condition) -> bool:
        if old.column != new.column:
            return False
        if old.relation == "!=":
            return new.relation != "!="
        return old.relation == new.relation

    return (*(old for old in conditions if not is_implied(old)), new)
