"""Certificates that may be looked at after every batch."""

import math
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import Floats, InputError, as_array, check_aligned, check_choice
from riskbound.progress import warn_caller
from riskbound.results import Certificate, Comparison, Side
from riskbound.results.decisions import name_winner
from riskbound.results.layout import Block, Result

from .comparison import ask_about_difference, check_paired
from .question import Question
from .ranges import Range
from .trackers import BernsteinTracker, MixtureTracker

_BOOLEANS = (bool, np.bool_)
_NUMBERS = (float, int, np.floating, np.integer, np.bool_)
# A certificate is withdrawn once the mean observed is this many standard errors outside it.
_MOST_ERRORS_OUTSIDE = 1.0
_CROSSED = (
    "The sequence has crossed its own earlier limits, so it certifies nothing. Most likely the "
    "population has drifted, or the rows are not in random order. Start a new sequence, and "
    "shuffle a stored file first."
)
_OUTSIDE = (
    "The mean observed lies just outside these limits. Chance can do that, but so can drift: if it "
    "moves further out, the certificate is withdrawn."
)


class Stream:
    """The answer to a question about a mean, kept up to date as checked values arrive."""

    def __init__(self, question: Question, budget: float = 1.0) -> None:
        check_choice(question.method, "method", ("mixture", "empirical_bernstein"))
        self._question = replace(question, anytime=True)
        self._low, self._high = question.bounds
        self._width = self._high - self._low
        self._tracker: MixtureTracker | BernsteinTracker = (
            MixtureTracker(question.delta(budget))
            if question.method == "mixture"
            else BernsteinTracker((1 - question.confidence_level) * budget)
        )
        self.n = 0
        self.crossed = False
        self._total = 0.0

    def add(self, values: Floats | float) -> None:
        places = (values - self._low) / self._width
        self._tracker.add(places)
        if isinstance(places, float):
            self.n, self._total = self.n + 1, self._total + places
        else:
            self.n, self._total = self.n + places.size, self._total + float(places.sum())
        lower, upper = self._tracker.interval
        if not (self.crossed or lower <= self._total / self.n <= upper) and self._is_contradicted():
            self.crossed = True
            warn_caller(_CROSSED)

    def _is_contradicted(self) -> bool:
        """Under drift the ends close in on each other long before they cross, so do not wait.

        Withdrawing only widens the limits to the whole range, so it cannot make a claim false.
        """
        lower, upper = self._tracker.interval
        mean, side = self._total / self.n, self._question.side
        outside = max(
            lower - mean if side != "upper" else 0, mean - upper if side != "lower" else 0
        )
        error = math.sqrt(self._tracker.variance() / self.n)
        return lower > upper or outside > _MOST_ERRORS_OUTSIDE * error

    @property
    def interval(self) -> tuple[float, float]:
        lower, upper = (0.0, 1.0) if self.crossed else self._tracker.interval
        if lower > 0 and self._question.side != "upper":
            lower = math.nextafter(self._low + self._width * lower, -math.inf)
        else:
            lower = self._low
        if upper < 1 and self._question.side != "lower":
            upper = math.nextafter(self._low + self._width * upper, math.inf)
        else:
            upper = self._high
        return max(lower, self._low), min(upper, self._high)

    def certificate(self) -> Certificate:
        if not self.n:
            raise InputError("There are no values yet; call update first.")
        lower, upper = self.interval
        mean = min(self._low + self._width * self._total / self.n, self._high)
        found = self._question.certificate(mean, self.n, lower=lower, upper=upper)
        if self.crossed:
            return replace(found, note=_CROSSED)
        return found if lower <= mean <= upper else replace(found, note=_OUTSIDE)


def read_batch(declared: Range, values: ArrayLike, name: str) -> Floats | float:
    """Check one value or several. One is returned as a float, which a stream takes faster."""
    only: Any = values
    if (type(only) is list and len(only) == 1) or (type(only) is np.ndarray and only.shape == (1,)):
        only = only[0]
    if isinstance(only, _NUMBERS if declared.declared else _BOOLEANS):
        low, high = declared.limits
        if low <= float(only) <= high:
            return float(only)
    is_single = np.isscalar(values) or getattr(values, "ndim", None) == 0
    vector = declared.read(as_array(values).reshape(1) if is_single else values, name)
    return float(vector[0]) if vector.size == 1 else vector


class ConfidenceSequence(Result):
    """Limits on a mean that hold after every update at once, in constant memory.

    You may look as often as you like, and stop when you like. The limits never widen. The price
    is wider limits than those of `mean_bound`. Values must arrive in random order: shuffle a stored
    file, and give one mean for each unit whose rows are not independent. If the mean observed
    drifts well outside the limits, they are withdrawn: see `crossed`.

    Parameters
    ----------
    bounds, cap
        As in `compare`.
    confidence_level : float, default=0.95
        The chance that the limits hold for ever.
    side : {"both", "upper", "lower"}, default="both"
    method : {"mixture", "empirical_bernstein"}, default="mixture"
        A mixture of bets, or the wider intervals of empirical Bernstein stopping.

    Examples
    --------
    >>> from riskbound import ConfidenceSequence
    >>> sequence = ConfidenceSequence(bounds=(0, 1))
    >>> sequence.update([0.1, 0.3] * 100)
    >>> sequence.update(0.2)
    >>> print(sequence.certificate.statement)
    With 95% confidence the mean is between 0.1765 and 0.2305.
    """

    def __init__(
        self,
        *,
        bounds: tuple[float, float] | None = None,
        cap: float | None = None,
        confidence_level: float = 0.95,
        side: Side = "both",
        method: str = "mixture",
    ) -> None:
        self._declared = Range.for_deciding(bounds, cap)
        question = Question.within(self._declared, confidence_level, side=side, method=method)
        self._stream = Stream(question)

    def update(self, values: ArrayLike) -> None:
        """Add one value or a batch. A refused batch changes nothing."""
        self._stream.add(read_batch(self._declared, values, "values"))

    @property
    def lower(self) -> float:
        """The mean is at least this."""
        return self._stream.interval[0]

    @property
    def upper(self) -> float:
        """The mean is at most this."""
        return self._stream.interval[1]

    @property
    def n(self) -> int:
        """The number of values so far."""
        return self._stream.n

    @property
    def crossed(self) -> bool:
        """Whether later values have contradicted the limits, which are then just the range."""
        return self._stream.crossed

    @property
    def certificate(self) -> Certificate:
        """The claim as it now stands."""
        return self._stream.certificate()

    def _layout(self) -> list[Block]:
        return self.certificate._layout() if self.n else ["No values yet."]

    def to_dict(self) -> dict[str, Any]:
        """Return `certificate` as JSON values."""
        return self.certificate.to_dict()


class SequentialComparison(Result):
    """A paired comparison of two models that may be looked at after every row.

    The chance that it ever names the worse model, or either of two equal ones, is at most one
    minus `confidence_level`. Rows must arrive in random order, as for `ConfidenceSequence`.

    Parameters
    ----------
    bounds, cap, confidence_level
        As in `compare`.

    Examples
    --------
    >>> from riskbound import SequentialComparison
    >>> race = SequentialComparison(bounds=(0, 1))
    >>> while race.winner is None:
    ...     race.update(0.2, 0.3)
    >>> race.winner, race.n
    ('a', 68)
    """

    def __init__(
        self,
        *,
        bounds: tuple[float, float] | None = None,
        cap: float | None = None,
        confidence_level: float = 0.95,
    ) -> None:
        self._declared = Range.for_deciding(bounds, cap)
        self._stream = Stream(ask_about_difference(self._declared, confidence_level, "mixture"))
        self._total_a = self._total_b = 0.0

    def update(self, losses_a: ArrayLike, losses_b: ArrayLike) -> None:
        """Add both models' losses on one row or a batch. A refused batch changes nothing."""
        a = read_batch(self._declared, losses_a, "losses_a")
        b = read_batch(self._declared, losses_b, "losses_b")
        if isinstance(a, float) and isinstance(b, float):
            total_a, total_b = a, b
        else:
            check_paired(np.size(a), np.size(b))
            check_aligned(losses_a=losses_a, losses_b=losses_b)
            total_a, total_b = float(np.sum(a)), float(np.sum(b))
        self._total_a += total_a
        self._total_b += total_b
        self._stream.add(a - b)

    @property
    def winner(self) -> Literal["a", "b"] | None:
        """The model certified to have the lower mean loss, if either is yet."""
        return name_winner(*self._stream.interval)

    @property
    def n(self) -> int:
        """The number of rows so far."""
        return self._stream.n

    @property
    def crossed(self) -> bool:
        """Whether later rows have contradicted the limits. There is then no winner."""
        return self._stream.crossed

    @property
    def difference(self) -> Certificate:
        """The claim about the mean loss of a minus that of b, as it now stands."""
        return self._stream.certificate()

    @property
    def comparison(self) -> Comparison:
        """The result as it now stands."""
        difference = self.difference
        return Comparison(
            difference=difference, mean_a=self._total_a / self.n, mean_b=self._total_b / self.n
        )

    def _layout(self) -> list[Block]:
        return self.comparison._layout() if self.n else ["No rows yet."]

    def to_dict(self) -> dict[str, Any]:
        """Return `comparison` as JSON values."""
        return self.comparison.to_dict()
