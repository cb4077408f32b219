"""The kinds of option, and the options that several commands share."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from riskbound.tables.options import ReadOptions

Column: TypeAlias = Annotated[str, Parameter(metavar="COL")]
Columns: TypeAlias = Annotated[
    tuple[str, ...], Parameter(consume_multiple=1, metavar="COL", show_default=False)
]
Bounds: TypeAlias = Annotated[
    tuple[float, float] | None, Parameter(allow_leading_hyphen=True, metavar="LOW HIGH")
]
Flag: TypeAlias = Annotated[bool, Parameter(show_default=False)]
OptionalColumn: TypeAlias = Annotated[str | None, Parameter(metavar="COL")]
Number: TypeAlias = Annotated[float | None, Parameter(metavar="NUMBER")]
Task: TypeAlias = Literal["classify", "regress"]
Output: TypeAlias = Annotated[Path | None, Parameter(metavar="FILE")]

_READING = Parameter(group=Group("Reading the table", sort_key=2))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableOptions:
    """
    Parameters
    ----------
    decimal
        The file's decimal mark, where a cell such as 1,234 could be read two ways.
    dates
        The file's order of day and month, where a date such as 01/02/2024 could be read two ways.
    sheet
        The sheet of a workbook. The default is the first that has the columns needed.
    encoding
        The text encoding, such as cp1250, where the one detected is wrong.
    no_header
        The first row is data. The columns are then named column_1, column_2 and so on.
    missing
        The words that mean a missing cell, in place of the usual ones such as NA.
    labels
        Whether labels such as c and C, or 3.1 and 3.10, differ (exact) or are one (loose).
    """

    decimal: Annotated[Literal["point", "comma"] | None, Parameter(metavar="MARK"), _READING] = None
    dates: Annotated[
        Literal["day-first", "month-first"] | None, Parameter(metavar="ORDER"), _READING
    ] = None
    sheet: Annotated[str | None, Parameter(metavar="NAME"), _READING] = None
    encoding: Annotated[str | None, Parameter(metavar="NAME"), _READING] = None
    no_header: Annotated[Flag, _READING] = False
    missing: Annotated[Columns, Parameter(metavar="WORD"), _READING] = ()
    labels: Annotated[Literal["exact", "loose"] | None, Parameter(metavar="RULE"), _READING] = None

    @property
    def reading(self) -> ReadOptions:
        return ReadOptions(**{one.name: getattr(self, one.name) for one in fields(ReadOptions)})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClaimOptions(TableOptions):
    """
    Parameters
    ----------
    subgroups
        Columns whose groups each get their own bound. All the bounds hold together.
    units
        A column that labels rows which are not independent, such as a patient's visits.
    bounds
        The range that any row's value or loss could take, known beforehand. An end may be inf.
    cap
        Certify the values or losses capped at this limit, chosen beforehand.
    share
        Also bound the mean on this worst share of the rows, or units: 0.1 is the worst tenth.
    confidence_level
        The chance that all the bounds shown hold together.
    report
        Also write a self-contained HTML page for a reviewer.
    json
        Print the result as JSON.
    """

    subgroups: Columns = ()
    units: OptionalColumn = None
    bounds: Bounds = None
    cap: Number = None
    share: Number = None
    confidence_level: float = 0.95
    report: Annotated[Path | None, Parameter(metavar="PAGE.html")] = None
    json: Flag = False


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LossOptions(ClaimOptions):
    """
    Parameters
    ----------
    loss
        The loss to certify, such as log_loss, brier, squared_error or poisson_deviance. The default
        is error for classes, and absolute_error for a quantity.
    no_units
        State that the rows are independent, even if many are equal or the model has --units.
    """

    loss: Annotated[str | None, Parameter(metavar="NAME")] = None
    no_units: Flag = False
