"""Certified metrics of one model, and a certified threshold."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from .certificate import Certificate, describe_basis, tabulate
from .formatting import format_number, name_labels, show_limit
from .frames import Row, as_frame, subgroup_rows
from .joint import SubgroupBounds, certificates_in, describe_jointly
from .layout import Block, Paragraph, Result, TextTable

if TYPE_CHECKING:
    import polars as pl


class Curve(Result, dict[float, Certificate]):
    """A dict of the certificate at each point of a curve. They all hold together.

    A ROC band is keyed by the false-positive rate, and calibration bins by their mean forecast.
    """

    def tabulate(self) -> TextTable:
        """Return a row for each point."""
        return tabulate(["at", *map(format_number, self)], list(self.values()))

    def _layout(self) -> list[Block]:
        certificates = list(self.values())
        heading = f"Along the curve, {certificates[0].measure}:"
        return [heading, self.tabulate(), "", *describe_jointly(certificates)]

    def to_dict(self) -> dict[str, Any]:
        """Return the points and their certificates as JSON values."""
        return {"points": list(self), "certificates": [one.to_dict() for one in self.values()]}

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each point."""
        return as_frame([({"at": point}, claim) for point, claim in self.items()])


@dataclass(frozen=True, kw_only=True)
class MetricReport(Result):
    """Two-sided certificates for one model's metrics, which all hold together.

    Attributes
    ----------
    metrics : dict of name to Certificate
        For the whole population.
    metrics_by_subgroup : dict of name to dict of label to Certificate
        Labelled as in `subgroup_bounds`. Empty if no subgroups were given.
    gaps : dict of name to dict of column to Certificate
        For the largest difference between two of a column's subgroups. A lone column without a
        name is under None.
    curves : dict of name to Curve
        For "roc" and "calibration_bins", if they were asked for.
    n_rows : int
    confidence_level : float
    """

    metrics: dict[str, Certificate] = field(default_factory=dict)
    metrics_by_subgroup: dict[str, SubgroupBounds] = field(default_factory=dict)
    gaps: dict[str, dict[str | None, Certificate]] = field(default_factory=dict)
    curves: dict[str, Curve] = field(default_factory=dict)
    n_rows: int
    confidence_level: float

    def _layout(self) -> list[Block]:
        if len(certificates := certificates_in(self)) == 1:
            return certificates[0]._layout()
        blocks: list[Block] = []
        if self.metrics:
            blocks += [tabulate_claims("metric", list(self.metrics.values())), ""]
        for name, groups in self.metrics_by_subgroup.items():
            table = tabulate(["subgroup", *name_labels(groups)], list(groups.values()))
            blocks += [f"In each subgroup, {self.metrics[name].heading}:", table, ""]
        if self.gaps:
            blocks += [self.tabulate_gaps(), ""]
        for name, curve in self.curves.items():
            blocks += [f"Along {name}, {next(iter(curve.values())).measure}:", curve.tabulate(), ""]
        return [*blocks, *describe_jointly(certificates)]

    def tabulate_gaps(self) -> TextTable:
        """Return a row for each metric's gap in each column."""
        names = [
            f"{name} by {column or 'subgroup'}"
            for name, gaps in self.gaps.items()
            for column in gaps
        ]
        table = tabulate(["largest gap between two subgroups", *names], certificates_in(self.gaps))
        return replace(table, shortens=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the report as JSON values. Subgroups are keyed by their printed names."""
        return {
            "n_rows": self.n_rows,
            "confidence_level": self.confidence_level,
            "metrics": as_dicts(self.metrics),
            "metrics_by_subgroup": as_dicts(self.metrics_by_subgroup),
            "gaps": {
                name: {column or "subgroups": one.to_dict() for column, one in gaps.items()}
                for name, gaps in self.gaps.items()
            },
            "curves": as_dicts(self.curves),
        }

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each metric, in all, by subgroup and as a gap."""

        def rows() -> Iterator[Row]:
            for name, claim in self.metrics.items():
                keys = {"metric": name, "subgroup": None, "gap": None}
                yield keys, claim
                yield from subgroup_rows(keys, self.metrics_by_subgroup.get(name, {}))
                for column, one in self.gaps.get(name, {}).items():
                    yield keys | {"gap": column or "subgroups"}, one

        return as_frame(rows())


@dataclass(frozen=True, kw_only=True)
class ThresholdChoice(Result):
    """A threshold, chosen and certified on the same rows.

    Attributes
    ----------
    threshold : float or None
        Predict the positive class where ``score >= threshold``. None if no threshold is certified.
    certificate : Certificate or None
        It states the goal itself, as a tighter limit would not survive the choice.
    goal : str
        What was asked for, such as "recall >= 0.8".
    observed : dict of str to float
        The recall, precision and false-positive rate at the threshold on these rows.
    """

    threshold: float | None
    certificate: Certificate | None
    goal: str
    observed: dict[str, float] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        """The choice as a sentence."""
        if self.threshold is None:
            return (
                f"No threshold is certified to give {self.goal}. The goal may be beyond the model, "
                "or need more rows."
            )
        return (
            f"Predict the positive class where the score is {show_limit(self.threshold)} or more."
        )

    def describe_observed(self) -> str:
        """Give the rates observed at the threshold."""
        rates = (f"{name} {format_number(v, 3, percent=True)}" for name, v in self.observed.items())
        return f"Observed there, and not certified: {', '.join(rates)}." * bool(self.observed)

    def _layout(self) -> list[Block]:
        if (claim := self.certificate) is None:
            return [Paragraph(self.verdict)]
        observed = Paragraph(self.describe_observed())
        return [self.verdict, claim.statement, observed, *describe_basis([claim])]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON values."""
        return vars(self) | {"certificate": self.certificate and self.certificate.to_dict()}


def tabulate_claims(heading: str, claims: list[Certificate]) -> TextTable:
    """Return unlike claims, each under the whole name of what it is about."""
    names = [claim.heading.removeprefix("the ") for claim in claims]
    return replace(tabulate([heading, *names], claims), shortens=False)


def as_dicts(results: Mapping[str, Any]) -> dict[str, Any]:
    """Return named results as JSON values."""
    return {name: result.to_dict() for name, result in results.items()}
