"""The distinct cells of a chunk of text, so that each is interpreted once."""

from dataclasses import dataclass, replace
from typing import Any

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
        return replace(self, frame=self.frame.with_columns(**meanings))

    def by_row(self, meaning: pl.Expr) -> NDArray[Any]:
        """Spread what holds for each distinct cell over the rows."""
        return self.frame.with_columns(found=meaning)["found"].to_numpy().take(self.codes)


def distinct_values(cells: pl.Series) -> DistinctValues:
    """Find the distinct cells. An empty one is ""."""
    # Categories of its own number this chunk's distinct cells from 0, in one pass.
    text = cells.cast(pl.String).fill_null("").cast(pl.Categorical(pl.Categories.random()))
    codes = text.to_physical().to_numpy().astype(np.intp)
    counts = np.bincount(codes)
    examples = np.zeros(len(counts), dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    frame = pl.DataFrame({"cell": text.gather(examples).cast(pl.String), "count": counts})
    return DistinctValues(codes.astype(np.min_scalar_type(len(counts))), frame)


def count_rows(column: Chunked[DistinctValues], **tests: pl.Expr) -> dict[str, int]:
    """Count the rows of the whole column that pass each test."""
    sums = {name: pl.col("count").filter(test).sum() for name, test in tests.items()}
    return pl.concat(forms.frame.select(**sums) for forms in column).sum().row(0, named=True)


def rows_that(column: Chunked[DistinctValues], test: pl.Expr) -> Chunked[Mask]:
    """Mark the rows whose cell passes the test."""
    return each(lambda forms: forms.by_row(test.fill_null(False)), column)
