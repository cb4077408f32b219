"""The options of `bound` and `compare`."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from .shared import ClaimOptions, Column, Columns, Flag, Number, OptionalColumn


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BoundOptions(ClaimOptions):
    """
    Parameters
    ----------
    column
        The column whose mean to bound. Only true and false values may omit --bounds.
    proxy
        A cheap stand-in, such as a judge's score. --column is then filled on a random few rows.
    side
        The ends to certify.
    """

    column: Column
    proxy: OptionalColumn = None
    side: Annotated[Literal["upper", "lower", "both"], Parameter(metavar="SIDE")] = "upper"


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareOptions(ClaimOptions):
    """
    Parameters
    ----------
    columns
        Two or more models' losses on the same rows. Only true and false may omit --bounds.
    column
        In a long table, the losses. It needs --by, and --units to name each case or question.
    by
        In a long table, the column that names the model.
    proxy
        A cheap stand-in for --column, or each of --columns, which are filled on a random few rows.
    higher_is_better
        The values are scores, not losses.
    margin
        Also say which models are no worse than the others by more than this.
    """

    columns: Columns = ()
    column: OptionalColumn = None
    by: OptionalColumn = None
    proxy: Columns = ()
    higher_is_better: Flag = False
    margin: Number = None
