"""A column of values or losses, within the range that the user declared."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import InputError
from riskbound.phrases import quoted
from riskbound.tables.chunks import Chunked, each
from riskbound.tables.chunks.statistics import outside
from riskbound.tables.table import Table

_IS_MISSING = (
    "is missing. Fill it in, or delete the row. Only true values beside --proxy may have gaps."
)


def read_values(
    table: Table, name: str, bounds: tuple[float, float] | None, *, has_gaps: bool = False
) -> Chunked[NDArray[Any]]:
    """Return numbers, or booleans for true and false, which alone need no `bounds`."""
    values: Chunked[NDArray[Any]]
    first = next((cell for cells in table.flat(name) for cell in cells.drop_nulls().head(1)), "")
    if str(first).strip().lower() in ("true", "false"):
        truth = table.labels(name).positions_in(["false", "true", ""]).kept()
        table.refuse(name, each(lambda at: at < 0, truth), "is neither true nor false.")
        table.refuse(name, each(lambda at: (at == 2) & (not has_gaps), truth), _IS_MISSING)
        values = each(np.array([0, 1, np.nan] if has_gaps else [False, True]).take, truth)
    elif bounds is None:
        raise InputError(
            f"Give --bounds LOW HIGH: the range that any value of {quoted(name)} could take, known "
            "without looking at these rows. Use inf for an end with no limit."
        )
    else:
        values = table.numbers(name, "Correct the cell.")
    # Whether a value is missing may depend on the value, so dropping it could falsify the bound.
    if not has_gaps:
        table.refuse(name, each(np.isnan, values), _IS_MISSING)
    if bounds is not None:
        limits = f"--bounds {bounds[0]:g} {bounds[1]:g}"
        problem = f"is outside {limits}, which must hold every possible value."
        table.refuse(name, outside(values, bounds), problem)
    return values
