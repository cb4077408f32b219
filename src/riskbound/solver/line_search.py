"""Search along a step, on stored scores, so that no trial needs a pass over the data."""

import math
from typing import NamedTuple

from riskbound.checks import Floats

from . import constants
from .fused_gradient import ThresholdEstimate
from .objective import Objective, Point, Smoothing


class Line(NamedTuple):
    """A point and a step from it, each with its scores, and the objective's slope there."""

    params: Floats
    scores: Floats
    value: float
    smoothing: Smoothing
    step: Floats
    step_scores: Floats
    slope: float
    estimate: ThresholdEstimate | None

    @classmethod
    def through(cls, objective: Objective, point: Point, step: Floats, slope: float) -> "Line":
        """Set out from `point`, with one pass over the data."""
        start = point.params, point.scores, point.value, point.smoothing
        return cls(*start, step, objective.scores(step), slope, objective.threshold_near(point))


def search_line(
    objective: Objective, line: Line, *, flat: float, rounding: float = 0.0, length: float = 1.0
) -> tuple[Point, float] | None:
    """Find a lower point whose slope is at most `flat` times the first. Return it and its length.

    Returns None if there is none. The objective is convex, so the sign of the slope brackets
    the minimum, even after differences in value are lost in `rounding`.
    """
    if line.slope >= 0:
        return None
    # The L1 term is replaced by its chord, which lies above it only up to the full step. Going
    # further could also pass a limit on the norm.
    chord = objective.penalty.nonsmooth_change(line.params, line.step)
    longest = math.inf if objective.penalty.is_smooth else 1.0

    def move(length: float) -> Point:
        scores = objective.parts.each(lambda: _moved(line.scores, line.step_scores, length))
        # The full step is tried in the pass that finds its scores, and is usually taken.
        estimate = line.estimate if length == 1 else None
        return objective.at(line.params + length * line.step, scores, line.smoothing, estimate)

    short, long = _Trial(0.0, line.value, line.slope), None
    length = min(length, longest)
    for _ in range(constants.MOST_TRIALS):
        point = move(length)
        if _fell_like_a_parabola(objective, line, point, length, flat, rounding):
            return point, length
        slope = objective.slope(point, line.step, line.step_scores) + chord
        lower = point.value <= line.value + rounding
        if lower and (abs(slope) <= -flat * line.slope or (length == longest and slope < 0)):
            return point, length
        trial = _Trial(length, point.value, slope)
        del point
        if lower and slope < 0:
            reach = (length - short.length) * slope / min(short.slope - slope, 1e-9 * line.slope)
            short = trial
            length += min(constants.OVERSHOOT * reach, constants.MOST_GROWTH * length)
        else:
            long = trial
        if long is not None:
            least, after_rise, after_fall = constants.BRACKET_SHARES
            part = max(_interpolate(short, long, rounding), least)
            part = min(part, after_fall if lower else after_rise)
            length = short.length + (long.length - short.length) * part
    return (move(short.length), short.length) if short.length else None


def _fell_like_a_parabola(
    objective: Objective, line: Line, point: Point, length: float, flat: float, rounding: float
) -> bool:
    """Say whether the value alone shows, on a smooth line, that the slope is flat enough."""
    expected = length * line.slope / 2
    if -expected < 100 * rounding or objective.is_near_kinks(point):
        return False
    return abs(point.value - line.value - expected) < -0.5 * flat * expected


def _moved(scores: Floats, step_scores: Floats, length: float) -> Floats:
    if length == 1:
        return scores + step_scores
    moved = step_scores * length
    moved += scores
    return moved


class _Trial(NamedTuple):
    length: float
    value: float
    slope: float


def _interpolate(short: _Trial, long: _Trial, rounding: float) -> float:
    """Guess how far from `short` to `long` the minimum lies, as a share of the way."""
    if not 0 < long.slope < math.inf:
        return 0.1
    span, bend = long.length - short.length, long.slope - short.slope
    secant = -short.slope / bend
    if span * bend < 100 * rounding:
        return secant
    # The two tangents meet half-way on a parabola, where the secant is right, and on a kink
    # they meet at the minimum itself. This passes from one answer to the other.
    meeting = min(max((long.slope - (long.value - short.value) / span) / bend, 0.0), 1.0)
    if meeting <= 0.5:
        return float(meeting * (2 * secant) ** (2 * meeting))
    return float(1 - (1 - meeting) * (2 - 2 * secant) ** (2 - 2 * meeting))
