"""The function that is minimised: the worst case of the row losses, plus a penalty."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from riskbound.ambiguity import AmbiguitySet, ChiSquare, Maximiser, Sample
from riskbound.checks import Floats, Indices
from riskbound.parts import Parts

from . import constants
from .design import DesignMatrix, copied_if_small
from .fused_gradient import FusedGradient, ThresholdEstimate
from .losses import Loss, Targets
from .penalty import Penalty
from .pool import map_runs

_PLAIN = ChiSquare(0)


class Smoothing(NamedTuple):
    """The widths, in units of loss, over which kinks are rounded off."""

    of_loss: float
    of_set: float


EXACT = Smoothing(0.0, 0.0)


class Point(NamedTuple):
    """Parameters, with all that is known about the objective there.

    `loss` and `worst` have their kinks rounded off by `smoothing`. In the Hessian,
    a row's own curvature counts `loss_weights` times: as a rule, its worst-case weight.
    """

    params: Floats
    scores: Floats
    slopes: Floats
    worst: Maximiser
    value: float
    loss: Loss
    smoothing: Smoothing
    loss_weights: Floats
    fused: FusedGradient | None = None


@dataclass(frozen=True, eq=False)
class Objective:
    """Loss × ambiguity set × penalty, over blocks of rows.

    Whatever has an entry for each row, here and in a `Point`, is reached through `parts`.
    """

    data: DesignMatrix
    targets: Targets
    sample: Sample
    loss: Loss
    ambiguity: AmbiguitySet
    penalty: Penalty

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the parameters."""
        return self.loss.n_scores, self.data.n_columns

    @property
    def parts(self) -> Parts:
        """Where the rows are."""
        return self.data.parts

    def scores(self, params: Floats) -> Floats:
        """Return every row's scores, in one pass over the data."""
        data = self.data
        return data.parts.each(lambda: data.scores(params))

    def at(
        self,
        params: Floats,
        scores: Floats | None = None,
        smoothing: Smoothing = EXACT,
        estimate: ThresholdEstimate | None = None,
    ) -> Point:
        """Evaluate at `params`. Given their `scores`, this needs no pass over the data.

        With an `estimate`, the gradient is prepared in the same pass as the scores.
        """
        if scores is None:
            scores = self.scores(params)
        parts, data, sample, targets = self.parts, self.data, self.sample, self.targets
        loss, fused = self.loss.smoothed(smoothing.of_loss), None
        losses, slopes = parts.several(2, lambda: _evaluate(loss, scores, targets))
        if estimate is not None:
            fused = parts.each(
                lambda: FusedGradient.prepare(data, sample, losses, slopes, estimate)
            )
        worst = self.ambiguity.maximise(losses, sample, smoothing.of_set)
        if worst.slack or worst.gain == math.inf:
            fused = None
        value = worst.value + self.penalty.value(params)
        return Point(params, scores, slopes, worst, value, loss, smoothing, worst.weights, fused)

    def threshold_near(self, point: Point) -> ThresholdEstimate | None:
        """Return the estimate for `at` near `point`, if it would save a slow pass."""
        if self.parts.is_whole or not self.ambiguity.has_linear_weights:
            return None
        return None if self.is_near_kinks(point) else ThresholdEstimate.like(point.worst)

    def at_zero(self, smoothing: Smoothing = EXACT) -> Point:
        """Evaluate the all-zero model."""
        n_scores, targets = self.loss.n_scores, self.targets
        scores = self.parts.each(lambda: np.zeros((n_scores, targets.shape[-1])))
        return self.at(np.zeros(self.shape), scores, smoothing)

    def with_smoothing(self, point: Point, smoothing: Smoothing) -> Point:
        """Return the same point at another smoothing, evaluated again only if that matters."""
        unchanged = point.loss is self.loss.smoothed(smoothing.of_loss) and not point.worst.slack
        if unchanged and point.worst.gain < self.ambiguity.largest_gain(smoothing.of_set):
            return point._replace(smoothing=smoothing)
        return self.at(point.params, point.scores, smoothing)

    def is_near_kinks(self, point: Point) -> bool:
        """Say whether the smoothing has any effect at `point`."""
        return bool(point.worst.slack) or point.loss is not self.loss

    def slack(self, point: Point) -> float:
        """Return how far smoothing lifts the value above the tangent that the gradient gives."""
        if point.loss is self.loss:
            return point.worst.slack
        return point.worst.value - self.parts.total(
            lambda: self.tangent_height(
                point.scores, self.targets, point.worst.weights, point.slopes
            )
        )

    def tangent_height(
        self, scores: Floats, targets: Targets, weights: Floats, slopes: Floats
    ) -> float:
        """Return the height at `scores` of one part's weighted tangents with these slopes."""
        return float(weights @ self.loss.minorant(scores, targets, slopes))

    def gradient(self, point: Point) -> Floats:
        """Return the gradient of all but the L1 term, in one pass over the data at most."""
        gradient = self.parts.total(lambda: self._risk_gradient(point))
        gradient += self.penalty.ridge_gradient(point.params)
        return gradient

    def first_order_change(self, params: Floats, gradient: Floats, step: Floats) -> float:
        """Return the change that `gradient` predicts for `step`, plus that of the L1 term."""
        return float(np.vdot(gradient, step)) + self.penalty.nonsmooth_change(params, step)

    def slope(self, point: Point, step: Floats, step_scores: Floats) -> float:
        """Return the gradient times `step`, whose scores are given."""
        slopes, weights = point.slopes, point.worst.weights
        of_risk = self.parts.total(lambda: np.vdot(slopes * weights, step_scores))
        return float(of_risk + np.vdot(self.penalty.ridge_gradient(point.params), step))

    def plain(self) -> Self:
        """Return the same problem with the mean loss in place of the worst case."""
        sample = self.sample if self.sample.groups is None else replace(self.sample, groups=None)
        return replace(self, ambiguity=_PLAIN, sample=sample)

    def on_rows(self, rows: Indices) -> Self:
        """Return the same problem on a copy of some rows."""
        targets = self.parts.each(lambda: self.targets[..., rows])
        data = copied_if_small(self.data.take(rows))
        return replace(self, data=data, targets=targets, sample=self.sample.take(rows))

    def on_features(self, features: Indices) -> Self:
        """Return the same problem on a copy of some features, with the others held at zero."""
        penalty = replace(self.penalty, n_features=features.size)
        return replace(self, data=self.data.take_features(features), penalty=penalty)

    def _risk_gradient(self, point: Point) -> Floats:
        if point.fused is not None:
            gradient = point.fused.gradient(
                self.data, self.sample, point.loss, self.targets, point.scores, point.worst
            )
            if gradient is not None:
                return gradient
        return self.data.sum_rows(point.slopes * point.worst.weights)


def _evaluate(loss: Loss, scores: Floats, targets: Targets) -> tuple[Floats, Floats]:
    """Evaluate a long table's losses in runs, which stay in the cache and which threads share."""
    n_rows, size = scores.shape[1], 2 * constants.FEWEST_ROWS_IN_RUN
    if n_rows < constants.FEWEST_ROWS_THREADED:
        return loss.evaluate(scores, targets)
    losses, slopes = np.empty(n_rows), np.empty(scores.shape)

    def fill(run: slice) -> None:
        losses[run], slopes[:, run] = loss.evaluate(scores[:, run], targets[..., run])

    map_runs(fill, [slice(start, start + size) for start in range(0, n_rows, size)])
    return losses, slopes
