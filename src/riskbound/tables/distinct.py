"""The distinct cells of a chunk of text, so that each is interpreted once."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.tables.chunks import Chunked, Mask, each

_EMPTY, _SMALL_NUMBER = pl.Series([""]), 2_500
_TRUTH_VALUES = pl.Series(["false", "true", ""])


@dataclass(frozen=True)
class DistinctValues:
    """Each row's position in `frame`, which has a `cell`, its `count` and what it may mean."""

    codes: NDArray[np.unsignedinteger[Any]]
    frame: pl.DataFrame

    def with_columns(self, **meanings: pl.Series) -> "DistinctValues":
        return replace(self, frame=pl.DataFrame(self.frame.to_dict() | meanings))

    def by_row(self, meaning: pl.Expr) -> NDArray[Any]:
        """Spread what holds for each distinct cell over the rows."""
        return self.frame.with_columns(found=meaning)["found"].to_numpy().take(self.codes)


def distinct_values(cells: pl.Series) -> DistinctValues:
    """Find the distinct cells. An empty one is ""."""
    codes, distinct = _coded(cells)
    counts = np.bincount(codes, minlength=len(distinct))
    if not (is_used := counts > 0).all():
        codes, counts = (is_used.cumsum() - 1)[codes], counts[is_used]
        distinct = distinct[np.flatnonzero(is_used)]
    frame = pl.DataFrame({"cell": distinct, "count": counts})
    return DistinctValues(codes.astype(np.min_scalar_type(len(counts)), copy=False), frame)


def _coded(cells: pl.Series) -> tuple[NDArray[Any], pl.Series]:
    """Return a code for each cell, and the text for each code. Some codes may be unused."""
    if isinstance(cells.dtype, pl.Enum) and len(levels := cells.dtype.categories) <= len(cells):
        codes = cells.to_physical()
        if codes.has_nulls():
            codes, levels = codes.cast(pl.Int64).fill_null(len(levels)), pl.concat([levels, _EMPTY])
        return codes.to_numpy(), levels
    if cells.dtype == pl.Boolean:
        return cells.cast(pl.UInt8).fill_null(2).to_numpy(), _TRUTH_VALUES
    if cells.dtype.is_integer() and not cells.has_nulls() and len(cells):
        low, high = cast(int, cells.min()), cast(int, cells.max())
        if max(-low, high) < _SMALL_NUMBER:
            levels = pl.Series(np.arange(low, high + 1)).cast(pl.String)
            return np.subtract(cells.to_numpy(), low, dtype=np.int16, casting="unsafe"), levels
    # Categories of its own number this chunk's distinct cells from 0, in one pass.
    text = cells.cast(pl.String)
    text = text.fill_null("") if text.has_nulls() else text
    numbers = text.cast(pl.Categorical(pl.Categories.random())).to_physical().to_numpy()
    examples = np.zeros(int(numbers.max(initial=0)) + bool(len(cells)), dtype=np.intp)
    examples[numbers] = np.arange(len(numbers))
    return numbers, text[examples]


def count_rows(column: Chunked[DistinctValues], **tests: pl.Expr) -> dict[str, int]:
    """Count the rows of the whole column that pass each test."""
    sums = {name: pl.col("count").filter(test).sum() for name, test in tests.items()}
    return pl.concat(forms.frame.select(**sums) for forms in column).sum().row(0, named=True)


def rows_that(column: Chunked[DistinctValues], test: pl.Expr) -> Chunked[Mask]:
    """Mark the rows whose cell passes the test."""
    return each(lambda forms: forms.by_row(test.fill_null(False)), column)
