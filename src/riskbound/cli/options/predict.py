"""The options of `predict`."""

from dataclasses import dataclass

from cyclopts import Parameter

from .shared import Columns, Flag, Number, Output, TableOptions


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PredictOptions(TableOptions):
    """
    Parameters
    ----------
    out
        Write to this .csv, .csv.gz or .parquet file instead of standard output.
    keep
        Columns to copy beside the predictions, such as an identifier.
    coverage
        Add intervals, or sets of classes, that hold the true value for this share of rows: 0.9.
    explain
        Add a column for what the intercept and each term contribute to the row's score.
    """

    out: Output = None
    keep: Columns = ()
    coverage: Number = None
    explain: Flag = False
