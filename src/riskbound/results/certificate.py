"""One statement about a population."""

import math
from dataclasses import asdict, dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
from typing import Any, Literal, TypeAlias

from riskbound.phrases import counted

from .formatting import finite_or_none, format_level, format_number, show_limit
from .layout import Block, Items, Paragraph, Result, TextTable

Side: TypeAlias = Literal["upper", "lower", "both"]


@dataclass(frozen=True, kw_only=True)
class Certificate(Result):
    """A statement about a population, at a stated confidence.

    It prints as a sentence, followed by what that rests on. Printed bounds are rounded outward.

    Attributes
    ----------
    estimate : float
        The value observed in the sample. It promises nothing, and is NaN if undefined.
    trimmed_estimate : float or None
        The same without the `excluded_share`, if a bound leaves one out. It is the figure to set
        beside that bound.
    lower, upper : float
        The certified limits. A side that was not asked for is the end of `bounds`.
    confidence_level : float
        The chance, before sampling, that this claim and all those made with it hold together.
    n : int
        The number of independent rows, or of units.
    kind : {"finite-sample", "asymptotic", "plug-in"}
        Valid at this `n`; valid as `n` grows; or a description of the sample. No function in
        riskbound returns the last.
    method : str
        The inequality used.
    target : str
        The quantity bounded, before any trimming.
    measure : str
        The same, without the subgroup or slice that it is about.
    assumptions : tuple of str
        What must be true for the claim to hold.
    excluded_share : float
        The share of the population left out at each certified end that has no limit: its
        highest values for `upper`, its lowest for `lower`. Zero if nothing is left out.
    excluded_from : str
        What that is a share of: the population, or the subgroup that the claim is about.
    cap : float or None
        The limit to which higher values were lowered, if any. `target` names it.
    vacuous : bool
        Whether a certified end is infinite, or nothing is certified beyond `bounds`.
    side : {"upper", "lower", "both"}
        The ends certified.
    bounds : tuple of float
        The declared range of a value.
    n_claims : int
        The number of certificates, this one included, that share `confidence_level`.
    sampled : {"row", "unit"}
        What `n` counts.
    is_rate : bool
        Whether the numbers print as percentages.
    note : str
        What else a reader must know to use the claim.
    metric, positive, threshold : str, str and float, or None
        For a claim about a metric: its name, the positive class, and the least score that is
        predicted positive. `target` names those that apply.
    """

    estimate: float
    lower: float
    upper: float
    confidence_level: float
    n: int
    kind: Literal["finite-sample", "asymptotic", "plug-in"]
    method: str
    target: str
    assumptions: tuple[str, ...]
    excluded_share: float = 0.0
    excluded_from: str = "the population"
    cap: float | None = None
    vacuous: bool = False
    side: Side = "upper"
    bounds: tuple[float, float] = (-math.inf, math.inf)
    n_claims: int = 1
    sampled: Literal["row", "unit"] = "row"
    is_rate: bool = False
    note: str = ""
    trimmed_estimate: float | None = None
    measure: str = ""
    metric: str | None = None
    positive: str | None = None
    threshold: float | None = None

    @property
    def observed(self) -> float:
        """The estimate, trimmed as the bound is."""
        return self.estimate if self.trimmed_estimate is None else self.trimmed_estimate

    @property
    def heading(self) -> str:
        """The measure, as it stands over a table or an axis: it says if the bound is trimmed."""
        trimming = f", trimmed of the {self._trimmed_ends()} values" * bool(self.excluded_share)
        return (self.measure or self.target) + trimming

    @property
    def caveat(self) -> str:
        """What a trimmed bound does not say, or nothing if the bound is not trimmed."""
        if self.trimmed_estimate is None:
            return ""
        way = {"highest": "higher", "lowest": "lower"}.get(self._trimmed_ends(), "higher or lower")
        return (
            f"The whole mean may be {way} than a trimmed bound, as what is left out has no limit."
        )

    @property
    def statement(self) -> str:
        """The claim as a sentence, without its assumptions."""
        ends = [end for end in ("lower", "upper") if self.side in (end, "both")]
        finite = [end for end in ends if math.isfinite(getattr(self, end))]
        sentences = []
        if finite:
            reached = self.vacuous and finite == ends
            note = ", which is vacuous: the range alone says as much" if reached else ""
            sentences.append(f"With {describe_level(self)} confidence {self._claim(finite)}{note}.")
        if open_ends := [end for end in ends if end not in finite]:
            obstacle = "the sample does not limit it"
            if self.excluded_share:
                obstacle = (
                    f"a bound would leave out {self.format_excluded()} of {self.excluded_from}"
                )
            sentences.append(
                f"The {' and the '.join(open_ends)} bound on {self.target} "
                f"{'is' if len(open_ends) == 1 else 'are'} vacuous: with only {self._sample()} and "
                f"no limit on the values, {obstacle}. Declare finite bounds, or use more "
                f"{self.sampled}s."
            )
        return " ".join(sentences)

    def format(self, name: str) -> str:
        """Return `estimate`, `observed`, `lower` or `upper` as printed. Bounds round outward."""
        rounding = {"lower": ROUND_FLOOR, "upper": ROUND_CEILING}.get(name, ROUND_HALF_EVEN)
        if math.isnan(value := getattr(self, name)):
            return "undefined"
        digits = 3 if self.is_rate else 4
        margin = min(
            self.upper - self.observed if self.side != "lower" else math.inf,
            self.observed - self.lower if self.side != "upper" else math.inf,
        )
        if 0 < margin < abs(value) < math.inf:
            # Show two digits of the margin, however large the offset.
            shared = math.floor(math.log10(abs(value))) - math.floor(math.log10(margin))
            digits = max(digits, min(shared + 2, 17))
        return format_number(value, digits, rounding, percent=self.is_rate)

    def describe_observed(self, *, with_size: bool = False) -> str:
        """Give the figure observed, trimmed as the bound is and then whole."""
        size = f" on {self._sample()}" * with_size
        if self.trimmed_estimate is None:
            return f"Observed: {self.format('estimate')}{size}."
        return (
            f"Observed: {self.format('observed')} trimmed alike, and {self.format('estimate')} "
            f"whole{',' * with_size}{size}."
        )

    def _layout(self) -> list[Block]:
        return [*self._describe(), *describe_basis([self])]

    def _describe(self) -> list[Block]:
        observed = self.describe_observed(with_size=True)
        if self.n_claims > 1:
            observed += f" One of {self.n_claims:,} claims that hold together at this level."
        table = replace(tabulate(["", self.target], [self]), printed=False)
        return [self.statement, Paragraph(self.note), table, observed, Paragraph(self.caveat)]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, `statement` and `caveat` as JSON values. An infinite end is None."""
        return asdict(self) | {
            "estimate": finite_or_none(self.estimate),
            "lower": finite_or_none(self.lower),
            "upper": finite_or_none(self.upper),
            "bounds": [finite_or_none(end) for end in self.bounds],
            "assumptions": list(self.assumptions),
            "statement": self.statement,
            "caveat": self.caveat,
        }

    def format_excluded(self) -> str:
        """Return `excluded_share` as printed."""
        # Leaving out more only moves the target away from the bound, so round up.
        return format_number(self.excluded_share, 3, ROUND_CEILING, percent=True)

    def _claim(self, ends: list[str]) -> str:
        if len(ends) == 2 and not self.excluded_share:
            return f"{self.target} is between {self.format('lower')} and {self.format('upper')}"
        clauses = []
        for end in ends:
            limit, relation, tail = {
                "lower": (self.bounds[0], "at least", "lowest"),
                "upper": (self.bounds[1], "at most", "highest"),
            }[end]
            target = self.target
            if self.excluded_share and math.isinf(limit):
                target += (
                    f", leaving out the {tail} {self.format_excluded()} of {self.excluded_from},"
                )
            clauses.append(f"{target} is {relation} {self.format(end)}")
        return ", and ".join(clauses)

    def _sample(self) -> str:
        return counted(self.n, self.sampled)

    def _trimmed_ends(self) -> str:
        above = self.side != "lower" and math.isinf(self.bounds[1])
        below = self.side != "upper" and math.isinf(self.bounds[0])
        return "extreme" if above and below else "lowest" if below else "highest"


def describe_level(certificate: Certificate) -> str:
    """Return the confidence level, hedged unless it is proved at this sample size."""
    level = format_level(certificate.confidence_level)
    return level if certificate.kind == "finite-sample" else f"about {level}"


def describe_cap(certificate: Certificate, values: str) -> str:
    """Return the clause that a verdict needs if it is about capped values."""
    cap = certificate.cap
    return "" if cap is None else f", with {values} capped at {show_limit(cap)}"


def describe_basis(certificates: list[Certificate]) -> list[Block]:
    """Give the kind of some certificates, and all that they assume."""
    methods: dict[str, dict[str, None]] = {}
    for certificate in certificates:
        methods.setdefault(certificate.kind, {})[certificate.method] = None
    kinds = (f"{kind} ({', '.join(names)})" for kind, names in methods.items())
    assumptions = dict.fromkeys(text for c in certificates for text in c.assumptions)
    return [f"Kind: {', '.join(kinds)}. It assumes that:", Items(list(assumptions))]


def tabulate(names: list[str], certificates: list[Certificate], *extra: list[str]) -> TextTable:
    """Return a table of like certificates. `names` and each `extra` column start with a heading."""
    first = certificates[0]
    observed = (c.format("observed") for c in certificates)
    if trimmed := next((c for c in certificates if c.excluded_share), None):
        # A vacuous bound has no trimmed figure to stand beside it.
        observed = (
            "" if c.excluded_share and c.trimmed_estimate is None else c.format("observed")
            for c in certificates
        )
    columns = [
        [f"{first.sampled}s", *(f"{c.n:,}" for c in certificates)],
        ["observed, trimmed" if trimmed else "observed", *observed],
    ]
    for end, heading, place in [("lower", "at least", 0), ("upper", "at most", 1)]:
        if first.side in (end, "both"):
            cells = (
                "vacuous" if c.vacuous and getattr(c, end) == c.bounds[place] else c.format(end)
                for c in certificates
            )
            columns.append([heading, *cells])
    if trimmed:
        shares = (c.format_excluded() for c in certificates)
        columns.append([f"leaving out the {trimmed._trimmed_ends()}", *shares])
        columns.append(["observed, whole", *(c.format("estimate") for c in certificates)])
    return TextTable([names, *columns, *extra])
