"""Several models, each with a bound on its own mean, in order."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .certificate import Certificate, tabulate
from .formatting import name_labels
from .layout import TextTable
from .models import ModelComparison


@dataclass(frozen=True, kw_only=True)
class ModelRanking(ModelComparison):
    """A `ModelComparison` that also bounds each model's own mean. All the bounds hold together.

    Attributes
    ----------
    means : dict of name to Certificate
        From the best estimate to the worst. Each `n` counts the labelled rows or units.
    """

    means: dict[Hashable, Certificate]

    @property
    def ranks(self) -> dict[Hashable, tuple[int, int]]:
        """The best and the worst place that each model could have, counting from 1."""
        better = [pair for pair, one in self.differences.items() if self.judge(one) == "better"]
        return {
            name: (
                1 + sum(b == name for _, b in better),
                len(self.means) - sum(a == name for a, _ in better),
            )
            for name in self.means
        }

    def tabulate_models(self) -> TextTable:
        """Return each model's estimate, bounds and rank."""
        ranks = (str(a) if a == b else f"{a} to {b}" for a, b in self.ranks.values())
        names = ["model", *name_labels(self.means)]
        table = tabulate(names, list(self.means.values()), ["rank", *ranks])
        table.columns[1][0], table.columns[2][0] = f"labelled {table.columns[1][0]}", "estimate"
        return table

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison, `means` and `ranks` as JSON values."""
        names = name_labels(self.means)
        return super().to_dict() | {
            "means": {k: one.to_dict() for k, one in zip(names, self.means.values(), strict=True)},
            "ranks": {k: list(one) for k, one in zip(names, self.ranks.values(), strict=True)},
        }
