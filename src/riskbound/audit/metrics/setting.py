"""What every metric is told: the classes and the sampling design, and each block's outcomes."""

from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from riskbound.audit.claims import HELD_OUT, NOT_STRATIFIED
from riskbound.bounds.methods.strata import Strata
from riskbound.bounds.summaries.units import UnitCodes
from riskbound.checks import Floats, Indices, InputError, check_bounds, check_number
from riskbound.phrases import listed, quoted
from riskbound.results.formatting import show_limit


class ClassShares(NamedTuple):
    """Each class's share of the population, or of a plain random sample of `n_labels` rows."""

    shares: tuple[float, ...]
    n_labels: int | None = None


class Counted(NamedTuple):
    """The rows of each class in one subgroup, or in all, and the strata if there are any."""

    counts: Floats
    strata: Strata | None


@dataclass(frozen=True)
class Outcomes:
    """Some rows' true values and what a model said of them.

    A class is its position in `Setting.classes`, or −1. `scores` are the positive class's, or have
    a column for each class. `rival` is another model on the same rows.
    """

    truth: NDArray[Any]
    predicted: Any = None
    probabilities: Any = None
    scores: Any = None
    weights: Floats | None = None
    units: UnitCodes | None = None
    rival: "Outcomes | None" = None

    def __getitem__(self, rows: Indices) -> "Outcomes":
        columns = {one.name: getattr(self, one.name) for one in fields(self) if one.name != "units"}
        taken: Any = {name: None if one is None else one[rows] for name, one in columns.items()}
        return Outcomes(**taken, units=self.units and self.units.only(rows))

    def scores_of(self, position: int) -> Floats:
        """Return the scores of one class, which are its probabilities if there are no others."""
        given: Floats = self.probabilities if self.scores is None else self.scores
        return given if given.ndim == 1 else given[:, position]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The options of `certify` that say what a metric means. It has no `classes` for a quantity.

    With no `positive` class, metrics average over the classes.
    """

    classes: tuple[str, ...] | None = None
    positive: int | None = None
    threshold: float | None = None
    stratified: ClassShares | None = None
    max_weight: float | None = None
    by_unit: bool = False
    bounds: tuple[float, float] | None = None
    cap: float | None = None
    target_range: tuple[float, float] | None = None
    in_shell: bool = False

    def __post_init__(self) -> None:
        if self.threshold is not None:
            check_number(self.threshold, self.option("threshold"))
            if self.n_classes != 2:
                raise InputError(f"{self.option('threshold')} needs a target with two classes.")
        if self.max_weight is not None:
            check_number(self.max_weight, self.option("max_weight"), low=0, open_low=True)
        if self.target_range is not None:
            if self.classes is not None:
                raise InputError(f"{self.option('target_range')} is for a quantity, not classes.")
            for end in check_bounds(self.target_range):
                check_number(end, f"Each end of {self.option('target_range')}")
        if self.stratified is not None and self.by_unit:
            raise InputError(
                f"No bound is proved for a sample with both {self.option('stratified')} and "
                f"{self.option('units')}. Hold out whole units at random instead."
            )

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 0 for a quantity."""
        return len(self.classes or ())

    @property
    def judged(self) -> list[int]:
        """The classes that a metric is about."""
        return list(range(self.n_classes)) if self.positive is None else [self.positive]

    @property
    def counts_rows(self) -> bool:
        """Whether every row is one independent draw, and counts as much as any other."""
        return self.max_weight is None and not self.by_unit

    def option(self, name: str) -> str:
        """Spell an option for a message."""
        if not self.in_shell:
            return f"{name}="
        return "--weights" if name == "sample_weight" else f"--{name.replace('_', '-')}"

    def predicting(self, rows: Outcomes) -> Any:
        """Return the predicted classes: by the threshold, as given, or the likeliest."""
        if self.threshold is not None:
            assert self.positive is not None
            is_flagged = rows.scores_of(self.positive) >= self.threshold
            return np.where(is_flagged, self.positive, 1 - self.positive)
        if rows.predicted is None and rows.probabilities is not None:
            return rows.probabilities.argmax(axis=1)
        return rows.predicted

    def name_classes(self) -> str:
        """Name the class that a metric is about, or say that it averages over them."""
        if self.positive is None:
            return f"averaged over the {self.n_classes:,} classes"
        return f"for class {quoted((self.classes or ())[self.positive])}"

    def name_rule(self) -> str:
        """Say how the predicted classes came about."""
        if self.threshold is None:
            return "at the model's own threshold" * (self.n_classes == 2)
        return f"at threshold {show_limit(self.threshold)}"

    def assumptions(self) -> list[str]:
        """Return what every claim assumes of the sample."""
        sampled = "units" if self.by_unit else "rows"
        drawn = f"the {sampled} are independent draws from the population, and their number"
        design = NOT_STRATIFIED
        if self.stratified is not None:
            drawn = "each class's rows are independent draws from that class, and their number"
            pairs = zip(self.classes or (), self.stratified.shares, strict=True)
            shares = listed([f"{quoted(name)} {share:.6g}" for name, share in pairs], 4)
            design = f"the classes' shares of the population are {shares}"
            if (n := self.stratified.n_labels) is not None:
                design = (
                    f"the table of {n:,} rows that was split is a plain random sample of the "
                    "population, and lacks none of its classes"
                )
        weighted = []
        if self.max_weight is not None:
            weighted = [f"every possible weight is at most {show_limit(self.max_weight)}"]
        return [f"{drawn} was set in advance", HELD_OUT, design, *weighted]

    def strata(self, sizes: Floats) -> Strata | None:
        """Return the strata of a sample that has these rows of each class."""
        if self.stratified is None:
            return None
        shares, n_labels = np.array(self.stratified.shares), self.stratified.n_labels
        if n_labels is not None and (is_short := sizes > np.round(shares * n_labels)).any():
            name = quoted((self.classes or ())[int(is_short.argmax())])
            raise InputError(
                f"{self.option('stratified')} has fewer rows of class {name} than were held out. "
                "Give the labels of the whole table that was split, held-out rows included."
            )
        return Strata(sizes, shares, n_labels)
