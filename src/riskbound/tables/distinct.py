"""The distinct cells of a chunk of text, so that each is interpreted once."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from riskbound.tables.chunks import Chunked, Mask, each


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
    codes = _small_codes(cells)
    if codes is None:
        # Categories of its own number this chunk's distinct cells from 0, in one pass.
        cells = _as_text(cells).cast(pl.Categorical(pl.Categories.random()))
        codes = cells.to_physical().to_numpy().astype(np.intp)
    counts = np.bincount(codes)
    examples = np.zeros(len(counts), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    if not (is_used := counts > 0).all():
        codes, counts, examples = (is_used.cumsum() - 1)[codes], counts[is_used], examples[is_used]
    frame = pl.DataFrame({"cell": _as_text(cells[examples]), "count": counts})
    return DistinctValues(codes.astype(np.min_scalar_type(len(counts))), frame)


def _small_codes(cells: pl.Series) -> NDArray[np.intp] | None:
    """Number the cells without writing them out, if they are stored as small whole numbers."""
    if not (cells.dtype.is_integer() or cells.dtype in (pl.Enum, pl.Categorical)):
        return None
    stored = cells.to_physical()
    low, high = cast(int, stored.min() or 0), cast(int, stored.max() or 0)
    if max(-low, high) > len(cells) + 2**16:
        return None
    if stored.has_nulls():
        stored = stored.cast(pl.Int64).fill_null(high + 1)
    return stored.to_numpy().astype(np.intp) - low


def _as_text(cells: pl.Series) -> pl.Series:
    text = cells.cast(pl.String)
    return text.fill_null("") if text.has_nulls() else text


def count_rows(column: Chunked[DistinctValues], **tests: pl.Expr) -> dict[str, int]:
    """Count the rows of the whole column that pass each test."""
    sums = {name: pl.col("count").filter(test).sum() for name, test in tests.items()}
    return pl.concat(forms.frame.select(**sums) for forms in column).sum().row(0, named=True)


def rows_that(column: Chunked[DistinctValues], test: pl.Expr) -> Chunked[Mask]:
    """Mark the rows whose cell passes the test."""
    return each(lambda forms: forms.by_row(test.fill_null(False)), column)
