"""Several certificates for one model."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from riskbound.phrases import quoted

from .certificate import Certificate, describe_basis, tabulate
from .formatting import finite_or_none, format_number, name_labels
from .frames import as_frame, subgroup_rows
from .joint import describe_jointly
from .layout import Block, Paragraph, Result, TextTable

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, kw_only=True)
class Baseline:
    """The best constant model, beside the one certified. Both figures are only observed.

    Attributes
    ----------
    loss, model_loss : float
        Their mean losses over all the rows, capped alike and not trimmed.
    prediction : str, float or None
        The constant: a class, a number, or None for the classes' shares as probabilities.
    per_exposure : bool
        Whether that number is multiplied by each row's exposure.
    """

    loss: float
    model_loss: float
    prediction: str | float | None
    per_exposure: bool = False

    @property
    def is_beaten(self) -> bool:
        """Whether the model's loss is lower, by more than rounding."""
        return self.model_loss < self.loss and not math.isclose(self.model_loss, self.loss)

    def describe(self, mean: Certificate) -> str:
        """Set the two losses side by side, in the manner of the claim on the `mean`."""
        constant = "the classes' shares"
        if isinstance(self.prediction, str):
            constant = quoted(self.prediction)
        elif self.prediction is not None:
            constant = format_number(self.prediction) + " per unit of exposure" * self.per_exposure
        loss, own = (
            format_number(value, 3 if mean.is_rate else 4, percent=mean.is_rate)
            for value in (self.loss, self.model_loss)
        )
        rows = "all these rows, each counted once" if mean.sampled == "unit" else "all these rows"
        verdict = "" if self.is_beaten else "The model does not beat a constant. "
        return (
            f"{verdict}On {rows}, the best constant (always {constant}) has a loss of {loss}, and "
            f"the model {own}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the fields and `is_beaten` as JSON values."""
        return vars(self) | {"loss": finite_or_none(self.loss), "is_beaten": self.is_beaten}


@dataclass(frozen=True, kw_only=True)
class Report(Result):
    """Certificates for one model, which all hold together at `confidence_level`.

    Attributes
    ----------
    mean : Certificate
        For the mean loss over the whole population.
    subgroups : dict of label to Certificate
        For the mean loss in each subgroup seen. Empty if no subgroups were given.
    tail : Certificate or None
        For the mean loss on the worst share of the rows or units, if a share was given.
    above_cap : Certificate or None
        For the share of losses above the cap, if there was one.
    shifted : Certificate or None
        For the mean loss at the subgroups' new shares, if a shift was named.
    loss : str
        The name of the loss.
    n_rows : int
        The number of rows scored. With units, `mean.n` counts those instead.
    baseline : Baseline or None
        The best constant model on the same rows, if their true values were given.
    advice : str
        Where a class is rare, the metrics that say more than the loss does.
    """

    mean: Certificate
    subgroups: dict[Hashable, Certificate] = field(default_factory=dict)
    tail: Certificate | None = None
    above_cap: Certificate | None = None
    shifted: Certificate | None = None
    loss: str
    n_rows: int
    baseline: Baseline | None = None
    advice: str = ""

    @property
    def confidence_level(self) -> float:
        """The chance, before sampling, that every claim in the report holds."""
        return self.mean.confidence_level

    @property
    def overall(self) -> list[Certificate]:
        """The claims about the whole population."""
        return [c for c in (self.mean, self.shifted, self.tail, self.above_cap) if c is not None]

    def _layout(self) -> list[Block]:
        overall, certificates = self.overall, [*self.overall, *self.subgroups.values()]
        baseline = Paragraph(
            f"{self.baseline.describe(self.mean)} {self.advice}".strip() if self.baseline else ""
        )
        if len(certificates) == 1:
            return [*self.mean._describe(), baseline, *describe_basis(certificates)]
        blocks: list[Block] = []
        for certificate in overall:
            blocks += [self._headline(certificate), Paragraph(certificate.note)]
        blocks.append(baseline)
        if self.subgroups:
            blocks += ["", tabulate_subgroups(self.mean, self.subgroups)]
        else:
            table = tabulate(["", *(c.heading for c in overall)], overall)
            blocks.append(replace(table, printed=False))
        return [*blocks, "", *describe_jointly(certificates)]

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON values. Subgroups are keyed by their printed names."""
        named = zip(name_labels(self.subgroups), self.subgroups.values(), strict=True)
        return {
            "loss": self.loss,
            "n_rows": self.n_rows,
            "confidence_level": self.confidence_level,
            "mean": self.mean.to_dict(),
            "subgroups": {name: certificate.to_dict() for name, certificate in named},
            "tail": self.tail and self.tail.to_dict(),
            "above_cap": self.above_cap and self.above_cap.to_dict(),
            "shifted": self.shifted and self.shifted.to_dict(),
            "baseline": self.baseline and self.baseline.to_dict(),
        }

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each certificate. `claim` names its attribute."""
        overall = [
            ({"claim": name, "subgroup": None}, certificate)
            for name in ("mean", "shifted", "tail", "above_cap")
            if (certificate := getattr(self, name)) is not None
        ]
        return as_frame([*overall, *subgroup_rows({"claim": "subgroups"}, self.subgroups)])

    def _headline(self, certificate: Certificate) -> str:
        if certificate is self.mean and self.subgroups:
            return certificate.statement
        return f"{certificate.statement} {certificate.describe_observed()}"


def tabulate_subgroups(mean: Certificate, subgroups: Mapping[Hashable, Certificate]) -> TextTable:
    """Return the subgroups, under the overall mean."""
    return tabulate(["subgroup", "(all)", *name_labels(subgroups)], [mean, *subgroups.values()])
