"""Which of two models is better, from their losses on the same rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike

from riskbound.checks import InputError, check_number
from riskbound.results import Comparison
from riskbound.results.decisions import DIFFERENCE, name_difference, name_mean_difference

from .question import MeanQuestion
from .ranges import Range
from .summaries.summary import Summary, refuse_settled, summarise_blocks
from .summaries.units import read_units

MOST_MODELS = 50
_FIXED_MODELS = "these rows played no part in fitting, tuning or choosing either model"


@dataclass(frozen=True, eq=False)
class PairSummary:
    """Summaries of two models' losses on the same rows, and of a minus b."""

    a: Summary
    b: Summary
    difference: Summary

    def merge(self, other: Self) -> "PairSummary":
        """Return the summary of the rows of both."""
        difference = self.difference.merge(other.difference)
        return PairSummary(self.a.merge(other.a), self.b.merge(other.b), difference)

    def coarsened(self) -> "PairSummary":
        """Return the summary in memory that does not grow with the rows."""
        return PairSummary(self.a.coarsened(), self.b.coarsened(), self.difference.coarsened())


def compare(
    losses_a: ArrayLike | PairSummary,
    losses_b: ArrayLike | None = None,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    units: object = None,
    confidence_level: float = 0.95,
    method: str = "gaffke",
    higher_is_better: bool = False,
) -> Comparison:
    """Bound the difference between two models' mean losses, and name the better if it is clear.

    Pairing the rows cancels the noise that the models share. Either may win, so each side gets
    half of the chance of failure. To look again as rows arrive, use `SequentialComparison`.

    Parameters
    ----------
    losses_a, losses_b : array-like of shape (n_rows,)
        The two models' losses on the same held-out rows, matched by position. They may be Dask
        collections or memory maps. The result of `summarise_pair` stands for both.
    bounds : (low, high)
        The range of one model's loss. Only booleans may omit it. It must be finite, unless
        `cap` limits it.
    cap : float, optional
        Compare the losses capped at this value, chosen without looking at them.
    units, confidence_level, method
        As in `mean_bound`.
    higher_is_better : bool, default=False
        Set it if the values are scores, such as whether each answer was right.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from riskbound import compare
    >>> old = [True] * 30 + [False] * 170
    >>> new = [True] * 18 + [False] * 182
    >>> compare(old, new).winner
    'b'
    """
    target = name_mean_difference(higher_is_better)
    if isinstance(losses_a, PairSummary):
        refuse_settled(losses_b=losses_b, bounds=bounds, cap=cap, units=units)
        pair = losses_a
        question = ask_about_difference(pair.a.declared, confidence_level, method, target)
    else:
        declared = Range.for_deciding(bounds, cap)
        question = ask_about_difference(declared, confidence_level, method, target)
        pair = _read_pair(losses_a, losses_b, declared, None, units)
    return replace(answer_comparison(question, pair), higher_is_better=higher_is_better)


def answer_comparison(question: MeanQuestion, pair: PairSummary) -> Comparison:
    """Answer a question about the difference, and give both means beside it."""
    return Comparison(
        difference=question.over(pair.a.by_unit).answer(pair.difference.bins()),
        mean_a=pair.a.bins().mean(),
        mean_b=pair.b.bins().mean(),
    )


def summarise_pair(
    losses_a: ArrayLike,
    losses_b: ArrayLike,
    *,
    bounds: tuple[float, float] | None = None,
    cap: float | None = None,
    subgroups: object = None,
    units: object = None,
) -> PairSummary:
    """Reduce a block of two models' losses to a summary that merges, for `compare`.

    Parameters
    ----------
    losses_a, losses_b, bounds, cap
        As in `compare`.
    subgroups, units
        As in `summarise`.

    Examples
    --------
    >>> from riskbound import compare, summarise_pair
    >>> first = summarise_pair([True] * 30, [True] * 18 + [False] * 12)
    >>> compare(first.merge(summarise_pair([False] * 170, [False] * 170))).winner
    'b'
    """
    declared = Range.for_deciding(bounds, cap)
    return _read_pair(losses_a, losses_b, declared, subgroups, units).coarsened()


def check_comparison(n_models: int, margin: float, option: str = "margin") -> None:
    """Refuse too few or too many models, or a margin that is not one."""
    if not 2 <= n_models <= MOST_MODELS:
        raise InputError(f"A comparison takes from 2 to {MOST_MODELS} models; got {n_models:,}.")
    check_number(margin, option, low=0)


def check_paired(size_a: int, size_b: int) -> None:
    """Require as many losses from one model as from the other."""
    if size_a != size_b:
        raise InputError(
            f"losses_a has {size_a:,} values and losses_b has {size_b:,}; give both models' losses "
            "on the same rows, in the same order."
        )


def _difference_range(declared: Range) -> tuple[float, float]:
    """Return the range of one loss minus another."""
    low, high = declared.limits
    return low - high, high - low


def ask_about_difference(
    declared: Range, confidence_level: float, method: str, target: str = DIFFERENCE
) -> MeanQuestion:
    """Return the question about the mean loss of a minus that of b."""
    return replace(
        MeanQuestion.within(declared, confidence_level, side="both", method=method),
        bounds=_difference_range(declared),
        target=name_difference(target, declared.cap),
        assumptions=(_FIXED_MODELS,),
    )


def _read_pair(a: Any, b: Any, declared: Range, subgroups: object, units: object) -> PairSummary:
    if b is None:
        raise TypeError("losses_b must be given, with the second model's loss on each row.")
    columns = {"losses_a": a, "losses_b": b, "subgroups": subgroups, "units": units}
    return summarise_blocks(partial(_summarise_block, declared), columns)


def _summarise_block(
    declared: Range, losses_a: ArrayLike, losses_b: ArrayLike, subgroups: object, units: object
) -> PairSummary:
    a, b = declared.read(losses_a, "losses_a"), declared.read(losses_b, "losses_b")
    check_paired(a.size, b.size)
    row_units = read_units(units, a.size)
    return PairSummary(
        Summary.of(a, declared, None, row_units),
        Summary.of(b, declared, None, row_units),
        Summary.of(a - b, Range(_difference_range(declared), None), subgroups, row_units),
    )
