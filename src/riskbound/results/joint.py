"""Certificates that hold together."""

from collections.abc import Hashable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .certificate import Certificate, describe_basis, describe_level, tabulate
from .formatting import name_labels
from .frames import as_frame, subgroup_rows
from .layout import Block, Result

if TYPE_CHECKING:
    import polars as pl

_R = TypeVar("_R")


class SubgroupBounds(Result, dict[Hashable, Certificate]):
    """A dict of each subgroup's certificate, which shows as a table. They all hold together."""

    def _layout(self) -> list[Block]:
        certificates = list(self.values())
        table = tabulate(["subgroup", *name_labels(self)], certificates)
        return [
            f"In each subgroup, {certificates[0].heading}:",
            table,
            "",
            *describe_jointly(certificates),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the certificates as JSON values, keyed by their subgroups' printed names."""
        return {n: c.to_dict() for n, c in zip(name_labels(self), self.values(), strict=True)}

    def to_frame(self) -> "pl.DataFrame":
        """Return a polars frame with a row for each subgroup."""
        return as_frame(subgroup_rows({}, self))


def describe_jointly(certificates: list[Certificate]) -> list[Block]:
    """Give the level at which the claims hold together, what trimming hides, and their basis."""
    caveats = dict.fromkeys(c.caveat for c in certificates if c.caveat)
    if len(certificates) == 1:
        return [*caveats, *describe_basis(certificates)]
    level = describe_level(certificates[0])
    together = f"All {len(certificates):,} bounds hold together with {level} confidence."
    return [together, *caveats, *describe_basis(certificates)]


def certificates_in(results: object) -> list[Certificate]:
    """List the certificates in a result, or in any dict, list or tuple of results."""
    if isinstance(results, Certificate):
        return [results]
    if is_dataclass(results):
        results = vars(results)
    if isinstance(results, dict):
        results = list(results.values())
    parts = results if isinstance(results, list | tuple) else []
    return [certificate for part in parts for certificate in certificates_in(part)]


def state_jointly(results: _R, confidence_level: float, assumptions: Sequence[str] = ()) -> _R:
    """Restate results at the level at which they all hold, and add any assumptions to each.

    The caller must have divided that level's chance of failure among them.
    """
    n_claims, added = len(certificates_in(results)), tuple(assumptions)

    def restate(part: Any) -> Any:
        if isinstance(part, Certificate):
            if (part.confidence_level, part.n_claims) == (confidence_level, n_claims) and not added:
                return part
            return replace(
                part,
                confidence_level=confidence_level,
                n_claims=n_claims,
                assumptions=part.assumptions + added,
            )
        if isinstance(part, Result) and is_dataclass(part):
            return replace(part, **{f.name: restate(getattr(part, f.name)) for f in fields(part)})
        if isinstance(part, dict):
            return type(part)({key: restate(value) for key, value in part.items()})
        return type(part)(map(restate, part)) if isinstance(part, list | tuple) else part

    return cast(_R, restate(results))
