"""The column that labels rows which are not independent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from riskbound.tables.chunks import Chunked, Mask, RowSelection

from .labels import label_keys
from .table import Table


@dataclass(frozen=True)
class Units:
    """Each row's unit, as a number below `count`."""

    codes: Chunked[NDArray[np.int32]]
    count: int

    def only(self, rows: RowSelection) -> "Units":
        """Return the units of just these rows, under the same numbers."""
        return Units(rows.of(self.codes), self.count)

    def seen_in(self, rows: RowSelection) -> Mask:
        """Mark the units that have some of these rows."""
        seen = np.zeros(self.count, dtype=bool)
        for codes in rows.of(self.codes):
            seen[codes] = True
        return seen


def read_units(table: Table, name: str) -> Units:
    """Number the units in the order of their labels, which must match exactly."""
    labels = table.exact_labels(name)
    problem = f"names no unit. With {table.option('units')}, every row needs one."
    table.refuse(name, labels.missing, problem)
    keys = labels.every_key()
    # The order decides which units a seed holds out, so it does not depend on letter case.
    keys = keys.to_frame().sort(label_keys(keys), maintain_order=True).to_series()
    return Units(labels.positions_in(keys).kept(), len(keys))
