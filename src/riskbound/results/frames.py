"""Results as polars frames. polars is imported on use, so that commands start quickly."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from .certificate import Certificate
from .formatting import name_labels

if TYPE_CHECKING:
    import polars as pl

# A certificate, with the cells that say what it is about.
Row: TypeAlias = tuple[dict[str, Any], Certificate]

_FIELDS = ("n", "estimate", "lower", "upper", "target", "excluded_share", "trimmed_estimate")


def as_frame(rows: Iterable[Row]) -> "pl.DataFrame":
    """Return some keys of each certificate beside its numbers."""
    import polars as pl

    records = [keys | {name: getattr(claim, name) for name in _FIELDS} for keys, claim in rows]
    types = {"trimmed_estimate": pl.Float64}
    frame = pl.DataFrame(records, schema_overrides=types, infer_schema_length=None)
    return frame.cast({pl.Null: pl.String})


def subgroup_rows(keys: dict[str, Any], subgroups: Mapping[Hashable, Certificate]) -> list[Row]:
    """Return a row for each subgroup, with its printed name beside these keys."""
    named = zip(name_labels(subgroups), subgroups.values(), strict=True)
    return [(keys | {"subgroup": name}, claim) for name, claim in named]


def columns_as_frame(columns: dict[str, Any]) -> "pl.DataFrame":
    """Return arrays of one length, without those that are None."""
    import polars as pl

    return pl.DataFrame({name: values for name, values in columns.items() if values is not None})
