"""What is asked about a population, checked once and then answered for any number of samples."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self, get_args

from riskbound.checks import InputError, check_choice, check_confidence_level
from riskbound.results import Certificate, Side
from riskbound.results.formatting import OVER_UNITS, show_limit

from .methods.means import METHODS
from .methods.trimming import MAX_EXCLUDED_SHARE, upper_or_trimmed
from .ranges import Range
from .summaries.bins import Bins


@dataclass(frozen=True, kw_only=True)
class Question:
    """The range, level, side and method of a certificate, and the words for it."""

    bounds: tuple[float, float]
    confidence_level: float
    side: Side = "upper"
    method: str = "gaffke"
    kind: Literal["finite-sample", "asymptotic"] = "finite-sample"
    target: str = "the mean"
    excluded_from: str = "the population"
    cap: float | None = None
    is_rate: bool = False
    sampled: Literal["row", "unit"] = "row"
    anytime: bool = False
    assumptions: tuple[str, ...] = ()
    n_claims: int = 1
    # A clause such as " in subgroup north", which follows `target`.
    where: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "confidence_level", check_confidence_level(self.confidence_level))
        check_choice(self.side, "side", get_args(Side))

    @classmethod
    def within(
        cls,
        declared: Range,
        confidence_level: float,
        *,
        side: Side = "upper",
        method: str = "gaffke",
        target: str = "the mean",
    ) -> Self:
        """Ask about values that `declared` has read."""
        return cls(
            bounds=declared.limits,
            confidence_level=confidence_level,
            side=side,
            method=method,
            target=declared.name(target),
            cap=declared.cap,
        )

    def over(self, by_unit: bool) -> Self:
        """Ask about units in place of rows, if there are units."""
        if not by_unit:
            return self
        return replace(
            self, target=self.target + OVER_UNITS, sampled="unit", excluded_from="the units"
        )

    def delta(self, budget: float = 1.0) -> float:
        """Return each end's chance of failure, given the share `budget` of the whole."""
        return (1 - self.confidence_level) * budget / (2 if self.side == "both" else 1)

    def certificate(
        self,
        estimate: float,
        n: int,
        *,
        lower: float = -math.inf,
        upper: float = math.inf,
        excluded_share: float = 0.0,
        trimmed_estimate: float | None = None,
        reach: tuple[float, float] | None = None,
    ) -> Certificate:
        """Put the answer into words. `reach` is the target's range, if not that of a value."""
        low, high = reach or self.bounds
        lower = low if self.side == "upper" else max(float(lower), low)
        upper = high if self.side == "lower" else min(float(upper), high)
        certified = {"lower": [lower], "upper": [upper], "both": [lower, upper]}[self.side]
        return Certificate(
            estimate=float(estimate),
            lower=lower,
            upper=upper,
            confidence_level=self.confidence_level,
            n=n,
            kind=self.kind,
            method=self.method,
            target=self.target + self.where,
            measure=self.target,
            trimmed_estimate=trimmed_estimate,
            assumptions=(*self._sampling_assumptions(), *self.assumptions),
            excluded_share=excluded_share,
            excluded_from=self.excluded_from,
            cap=self.cap,
            vacuous=any(map(math.isinf, certified)) or (lower, upper) == (low, high),
            side=self.side,
            bounds=self.bounds,
            n_claims=self.n_claims,
            sampled=self.sampled,
            is_rate=self.is_rate,
        )

    def _sampling_assumptions(self) -> list[str]:
        design = "their number was set in advance"
        if self.anytime:
            design = "they arrive in random order (you may look, and stop, at any time)"
        assumptions = [
            f"the {self.sampled}s are independent draws from the population, and {design}"
        ]
        limits = [
            f"{relation} {show_limit(limit)}"
            for relation, limit in zip(("at least", "at most"), self.bounds, strict=True)
            if math.isfinite(limit)
        ]
        if limits:
            capped = "" if self.cap is None else ", after capping,"
            assumptions.append(f"every possible value{capped} is {' and '.join(limits)}")
        return assumptions


@dataclass(frozen=True, kw_only=True)
class MeanQuestion(Question):
    """A question about a mean, for a sample of a size fixed in advance."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice(self.method, "method", METHODS)
        low, high = self.bounds
        far_ends = {"upper": [low], "lower": [high], "both": [low, high]}[self.side]
        if METHODS[self.method].needs_range and any(map(math.isinf, far_ends)):
            raise InputError(
                f"method={self.method!r} needs a limit on the other side of each end it certifies; "
                f"got bounds={self.bounds} and side={self.side!r}. Use method='gaffke'."
            )

    def answer(self, sample: Bins, budget: float = 1.0) -> Certificate:
        """Certify the mean, spending the share `budget` of the allowed chance of failure."""
        delta, method = self.delta(budget), METHODS[self.method]
        sample = method.coarsen(sample)
        lower, upper = low, high = self.bounds
        excluded_above = excluded_below = 0.0
        if self.side != "lower":
            upper, excluded_above = self._upper(sample, low, high, delta)
        if self.side != "upper":
            mirrored, excluded_below = self._upper(sample.mirrored(), -high, -low, delta)
            lower = -mirrored
        trimmed = None
        if 0 < max(excluded_above, excluded_below) <= MAX_EXCLUDED_SHARE:
            counts = sample.trimmed_counts(excluded_below, excluded_above)
            mean = (counts / counts.sum() * sample.means).sum()
            trimmed = float(mean.clip(sample.lows[0], sample.highs[-1]))
        worded = self
        if method.assumptions:
            assumptions = (*self.assumptions, *method.assumptions)
            worded = replace(self, kind=method.kind, assumptions=assumptions)
        return worded.certificate(
            sample.mean(),
            sample.size,
            lower=lower,
            upper=upper,
            excluded_share=max(excluded_above, excluded_below),
            trimmed_estimate=trimmed,
        )

    def _upper(self, sample: Bins, low: float, high: float, delta: float) -> tuple[float, float]:
        method = METHODS[self.method]
        if method.kind == "asymptotic":
            return method.upper(low, sample, high, delta), 0.0
        return upper_or_trimmed(partial(method.upper, low), sample, high, delta)
