"""Several models compared on the same rows."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from itertools import permutations
from typing import TYPE_CHECKING, Any, TypeAlias

from riskbound.phrases import listed, quoted

from .certificate import Certificate, tabulate
from .formatting import finite_or_none, name_labels, show_limit
from .frames import as_frame, subgroup_rows
from .joint import SubgroupBounds, certificates_in, describe_jointly
from .layout import Block, Paragraph, Result, TextTable

if TYPE_CHECKING:
    import polars as pl

Pair: TypeAlias = tuple[Hashable, Hashable]


@dataclass(frozen=True, kw_only=True)
class ModelComparison(Result):
    """Every two models' difference in one metric. All the bounds hold together.

    Attributes
    ----------
    measure : str
        The metric, in words.
    higher_is_better : bool or None
        None if neither direction is better, so that there is no winner.
    margin : float
        How much worse a model may be, and still count as no worse.
    observed : dict of name to float
        Each model's figure on these rows.
    pairs, subgroup_pairs : dict
        The claims of `differences` and `differences_by_subgroup`, with each pair in one order.
    n_rows : int
    """

    measure: str
    higher_is_better: bool | None
    margin: float = 0.0
    observed: dict[Hashable, float]
    pairs: dict[Pair, Certificate]
    subgroup_pairs: dict[Pair, SubgroupBounds] = field(default_factory=dict)
    n_rows: int

    @property
    def differences(self) -> dict[Pair, Certificate]:
        """For ``[a, b]``, in either order, the certificate for a's figure minus b's."""
        return self.pairs | {(b, a): self._turned(one, b, a) for (a, b), one in self.pairs.items()}

    @property
    def differences_by_subgroup(self) -> dict[Pair, SubgroupBounds]:
        """The same, with a certificate for each subgroup."""
        return self.subgroup_pairs | {
            (b, a): SubgroupBounds({key: self._turned(one, b, a) for key, one in groups.items()})
            for (a, b), groups in self.subgroup_pairs.items()
        }

    @property
    def winner(self) -> Hashable | None:
        """The model that is certified better than every other, if any is."""
        return next(iter(self._leaders("better")), None)

    @property
    def no_worse(self) -> list[Hashable]:
        """The models that are certified no worse than any other, by more than `margin`."""
        return self._leaders("better", "no worse", "within the margin")

    @property
    def verdict(self) -> str:
        """The outcome in words."""
        others = "the other" if len(self.observed) == 2 else "every other"
        lead = "No model" if self.winner is None else quoted(str(self.winner))
        verdict = f"{lead} is certified better than {others} in {self.measure}."
        if self.margin:
            names = listed([quoted(str(name)) for name in self.no_worse]) or "none"
            margin = show_limit(self.margin)
            verdict += f" Certified no worse than {others}, within a margin of {margin}: {names}."
        return verdict

    def judge(self, difference: Certificate) -> str:
        """Say what a difference shows of its first model."""
        if self.higher_is_better is None or difference.vacuous:
            return "unsure"
        sign = 1 if self.higher_is_better else -1
        worst, best = sorted([sign * difference.lower, sign * difference.upper])
        if worst > 0:
            return "better"
        if worst >= -self.margin:
            return "within the margin" if best < 0 else "no worse"
        return "worse" if best < 0 else "unsure"

    def tabulate_models(self) -> TextTable:
        """Return each model's observed figure."""
        claim = replace(next(iter(self.pairs.values())), lower=-1e300, upper=1e300)
        figures = (replace(claim, estimate=v).format("estimate") for v in self.observed.values())
        return TextTable([["model", *name_labels(self.observed)], ["observed", *figures]])

    def tabulate(self) -> TextTable:
        """Return each pair's difference, with those in its subgroups under it."""
        names, claims = [], []
        for (a, b), claim in self.pairs.items():
            groups: Mapping[Hashable, Certificate] = self.subgroup_pairs.get((a, b), {})
            names += [f"{a} minus {b}", *(f"  in {label}" for label in name_labels(groups))]
            claims += [claim, *groups.values()]
        table = tabulate(["difference", *names], claims, ["the first is", *map(self.judge, claims)])
        return replace(table, shortens=False)

    def _layout(self) -> list[Block]:
        tables: list[Block] = ["", self.tabulate_models(), "", self.tabulate(), ""]
        return [Paragraph(self.verdict), *tables, *describe_jointly(certificates_in(self))]

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as JSON values. Models go by their printed names."""
        names = dict(zip(self.observed, name_labels(self.observed), strict=True))
        return {
            "measure": self.measure,
            "higher_is_better": self.higher_is_better,
            "margin": self.margin,
            "n_rows": self.n_rows,
            "winner": None if self.winner is None else names[self.winner],
            "no_worse": [names[name] for name in self.no_worse],
            "observed": {names[name]: finite_or_none(one) for name, one in self.observed.items()},
            "differences": [
                {
                    "a": names[a],
                    "b": names[b],
                    "a_is": self.judge(claim),
                    "difference": claim.to_dict(),
                    "subgroups": self.subgroup_pairs.get((a, b), SubgroupBounds()).to_dict(),
                }
                for (a, b), claim in self.pairs.items()
            ],
        }

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each difference, a minus b."""
        rows = []
        for (a, b), claim in self.pairs.items():
            keys = {"a": str(a), "b": str(b), "subgroup": None}
            rows += [(keys, claim), *subgroup_rows(keys, self.subgroup_pairs.get((a, b), {}))]
        return as_frame((keys | {"a_is": self.judge(one)}, one) for keys, one in rows)

    def _leaders(self, *outcomes: str) -> list[Hashable]:
        differences = self.differences
        pairs = permutations(self.observed, 2)
        behind = {a for a, b in pairs if self.judge(differences[a, b]) not in outcomes}
        return [name for name in self.observed if name not in behind]

    def _turned(self, claim: Certificate, a: Hashable, b: Hashable) -> Certificate:
        turned = replace(claim, estimate=-claim.estimate, lower=-claim.upper, upper=-claim.lower)
        return name_pair(turned, self.measure, a, b)


def name_pair(claim: Certificate, measure: str, a: Hashable, b: Hashable) -> Certificate:
    """Word a claim as one model's figure minus another's. It keeps the name of its subgroup."""
    difference = f"the difference {quoted(str(a))} minus {quoted(str(b))} in {measure}"
    return replace(
        claim, measure=difference, target=difference + claim.target[len(claim.measure) :]
    )
