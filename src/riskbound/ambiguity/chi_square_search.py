"""Find, in linear time, which rows keep a positive weight in the χ² worst case.

Those are the rows whose loss is above a threshold. Let a trial set of rows have share π, mean m
and standard deviation s, and let c² = π(1 + radius) − 1. The best weights on that set, signs
aside, are share·(1/π + gain·(loss − m)) with gain = c/(πs), and they vanish at m − s/c.

If the set holds every active row, that point is at most the true threshold, so the rows under it
can be dropped. If the set is all rows from a pivot up, it tells on which side of the pivot the
threshold lies. Dropping usually ends in a few rounds; pivots bound the work when it does not.
Each round needs only moments, which merge across parts.
"""

import math
from itertools import count
from typing import NamedTuple

from riskbound.checks import Floats
from riskbound.parts import Parts
from riskbound.parts.moments import Moments

from .sample import Sample
from .subset import FEW_ROWS, Subset, bracket, draw_pilot, middle_loss

_ROUNDS_BEFORE_BISECTING = 8


class ActiveRows(NamedTuple):
    """The worst case on a set of rows, in the terms above."""

    share: float
    mean: float
    gain: float
    threshold: float
    weighted_mean: float
    slack: float
    clipped: bool


def find_active_rows(
    losses: Floats, sample: Sample, lowest: float, radius: float, max_gain: float
) -> ActiveRows:
    """Solve for losses that run from `lowest` to zero, with the gain at most `max_gain`."""

    def solve(rows: Moments, dropped: float) -> ActiveRows | None:
        c_squared = radius * rows.n - dropped
        if c_squared <= 0:
            return None
        spread = math.sqrt(rows.squares * rows.n)
        gain = math.sqrt(c_squared) / spread if spread else math.inf
        slack = 0.0
        if gain > max_gain:
            gain = max_gain
            slack = max(c_squared / (rows.n * gain) - gain * rows.squares, 0.0) / 2
        threshold = rows.mean - 1 / (rows.n * gain)
        lift = gain * rows.squares if spread else 0.0
        clipped = threshold > lowest
        return ActiveRows(rows.n, rows.mean, gain, threshold, rows.mean + lift, slack, clipped)

    parts, shares = sample.parts, sample.all_shares
    everything = parts.reduce(lambda: Subset(losses, shares).moments(), Moments.merge)
    best = solve(Moments(1.0, everything.mean, everything.squares), 0.0)
    assert best is not None
    if not best.clipped:
        return best

    undecided = parts.each(lambda: Subset(losses, shares))
    kept, dropped = Moments(), 0.0

    def narrow(low: float, high: float) -> bool:
        """Keep as undecided only the rows from `low` to `high`, if the threshold is among them."""
        nonlocal undecided, kept, dropped, best
        middle, (under, inside, upper) = _split(parts, undecided, low, high)
        upper = kept.merge(upper)
        trial = solve(upper, dropped + under + inside.n)
        if trial is not None and trial.threshold >= high:
            return False
        trial = solve(upper.merge(inside), dropped + under)
        if trial is None or trial.threshold < low:
            return False
        undecided, kept, dropped, best = middle, upper, dropped + under, trial
        return True

    if sample.n_rows > FEW_ROWS:
        low, high = _bracket(draw_pilot(parts, undecided, sample.n_rows), radius, max_gain)
        narrow(max(low, best.threshold), high)
    for n_rounds in count():
        pivot = middle_loss(parts, undecided) if n_rounds >= _ROUNDS_BEFORE_BISECTING else None
        if pivot is not None and not narrow(pivot, math.inf):
            narrow(-math.inf, pivot)
        if not (left := _drop_under(parts, undecided, best.threshold)):
            break
        undecided, moments, dropped = left[0], left[1], dropped + left[2]
        trial = solve(kept.merge(moments), dropped)
        if trial is None:
            # Only rounding gets here, and then the rows just dropped had no weight anyway.
            break
        best = trial
    return best._replace(clipped=True)


def _drop_under(
    parts: Parts, rows: Subset, threshold: float
) -> tuple[Subset, Moments, float] | None:
    """Return the rows that are left, their moments and the share dropped, if any is."""
    under = parts.each(lambda: rows.losses < threshold)
    if not (share := parts.total(lambda: rows.share_of(under))):
        return None
    left = parts.each(lambda: rows.where(~under))
    return left, parts.reduce(lambda: left.moments(), Moments.merge), share


class _Split(NamedTuple):
    under: float
    inside: Moments
    upper: Moments

    def merge(self, other: "_Split") -> "_Split":
        inside, upper = self.inside.merge(other.inside), self.upper.merge(other.upper)
        return _Split(self.under + other.under, inside, upper)


def _split(parts: Parts, rows: Subset, low: float, high: float) -> tuple[Subset, _Split]:
    """Return the rows from `low` to `high`, with the share under them and both sides' moments."""
    middle = parts.each(lambda: rows.where((rows.losses >= low) & (rows.losses < high)))

    def measure() -> _Split:
        under, upper = 0.0, Moments()
        for block in rows.blocks():
            under += block.share_of(block.losses < low)
            upper = upper.merge(block.where(block.losses >= high).moments())
        return _Split(under, middle.moments(), upper)

    return middle, parts.reduce(measure, _Split.merge)


def _bracket(pilot: Subset, radius: float, max_gain: float) -> tuple[float, float]:
    size, top = pilot.losses.size, float(pilot.losses.max())
    shares = None if isinstance(pilot.shares, float) else pilot.shares / pilot.shares.sum()
    below = pilot.losses - top
    guess = find_active_rows(
        below, Sample(size, size, shares), float(below.min()), radius, max_gain
    )
    return bracket(pilot, guess.threshold + top)
