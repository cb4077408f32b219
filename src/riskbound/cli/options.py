"""The commands' options. Their docstrings are the text of `--help`."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from riskbound.registry import LOSSES, SETS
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
Terms: TypeAlias = Literal["linear", "curves", "pairs"]
Period: TypeAlias = Literal["hour", "day", "week", "month", "quarter", "year"]
FitLoss: TypeAlias = Literal[*LOSSES]  # type: ignore[valid-type]
SetName: TypeAlias = Literal[*SETS]  # type: ignore[valid-type]
Output: TypeAlias = Annotated[Path | None, Parameter(metavar="FILE")]

_TRAINING = Parameter(group=Group("How the models are trained", sort_key=1))
_READING = Parameter(group=Group("Reading the table", sort_key=2))
_METRICS = Parameter(group=Group("Metrics, and how the rows were drawn", sort_key=0))
_NO_MODEL = Parameter(group=Group("Predictions in the table, with no model file", sort_key=1))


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


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ModelOptions:
    """
    Parameters
    ----------
    target
        The column to predict.
    out
        Save the robust model to this JSON file.
    task
        By default text or two values are classified, and other numbers are regressed.
    drop
        Columns not to use as features.
    categories
        Columns to treat as categories, even if they hold numbers or dates.
    numbers
        Columns to treat as numbers, even if they look like identifiers.
    exposure
        A column, such as time at risk, that multiplies the mean of a poisson, gamma or tweedie fit.
    holdout
        The share of rows, or of units, kept from fitting to certify the model.
    holdout_by
        Hold out the latest rows by this column. The losses there are observed, not certified.
    seed
        Seeds the choice of held-out rows.
    """

    target: Column
    out: Output = None
    task: Annotated[Task | None, Parameter(metavar="TASK")] = None
    drop: Columns = ()
    categories: Columns = ()
    numbers: Columns = ()
    exposure: OptionalColumn = None
    holdout: float = 0.2
    holdout_by: OptionalColumn = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TrainingOptions:
    """
    Parameters
    ----------
    terms
        Straight lines and levels (linear), curves, or curves and pairs of columns (pairs). The
        default is pairs, or linear with --alpha, --l1-ratio or --max-norm.
    radius
        How much more weight the hard rows may get; 0 is a plain fit, and 0.1 gives a lighter tail.
        The default is 2.7 / rows, or less where that would raise the mean loss.
    tune
        Choose the radius, and a linear model's penalty, by cross-validation on the training rows.
    mean_budget
        With --tune, how far the mean loss may rise, as a share. The default is 0.05.
    ambiguity
        The row weights to guard against. worst-group takes its groups from --subgroups.
    cvar_share
        With --ambiguity cvar, the worst share of the rows whose mean loss is minimised.
    fit_loss
        The loss to minimise: by default logistic for classes, and squared for a quantity.
    quantile
        The level of --fit-loss quantile. The default is 0.5.
    huber_delta
        The error at which --fit-loss huber turns linear, in the target's units. The default is 1.
    power
        The power of --fit-loss tweedie, between 1 and 2. The default is 1.5.
    no_balance
        Keep the robust intercept, although the predictions may then not sum to the targets.
    alpha
        The penalty's strength, on standardised columns. The default is 1 / rows.
    l1_ratio
        The kind of penalty, from 0 for the ridge, which is the default, to 1 for the lasso.
    max_norm
        A limit on the norm of the coefficients.
    scheduler
        Train on the running Dask cluster at this address, such as tcp://127.0.0.1:8786.
    """

    terms: Annotated[Terms | None, Parameter(metavar="KIND"), _TRAINING] = None
    radius: Annotated[Number, _TRAINING] = None
    tune: Annotated[Flag, _TRAINING] = False
    mean_budget: Annotated[Number, _TRAINING] = None
    ambiguity: Annotated[SetName, Parameter(metavar="SET"), _TRAINING] = "chi-square"
    cvar_share: Annotated[Number, _TRAINING] = None
    fit_loss: Annotated[FitLoss | None, Parameter(metavar="NAME"), _TRAINING] = None
    quantile: Annotated[Number, _TRAINING] = None
    huber_delta: Annotated[Number, _TRAINING] = None
    power: Annotated[Number, _TRAINING] = None
    no_balance: Annotated[Flag, _TRAINING] = False
    alpha: Annotated[Number, _TRAINING] = None
    l1_ratio: Annotated[Number, _TRAINING] = None
    max_norm: Annotated[Number, _TRAINING] = None
    scheduler: Annotated[str | None, Parameter(metavar="ADDRESS"), _TRAINING] = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class FitOptions(TrainingOptions, LossOptions, ModelOptions):
    pass


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CertifyOptions(LossOptions):
    """
    Parameters
    ----------
    no_subgroups
        Leave out the subgroups that the model was fitted with.
    shift
        Also bound the mean loss if these groups came to have these shares, such as poor=0.25.
    shift_by
        The column of those groups, unless it is the only one of the subgroups.
    target
        The column of true labels or values. With a model file, the default is the model's.
    predictions
        The column of predicted labels or values.
    probabilities
        A column of probabilities for each class. With two classes, one column is enough.
    scores
        For two classes, a column of numbers that rise with the chance of the positive one.
    metrics
        Bound these on both sides in place of the loss, such as auc, recall, precision or rmse.
    threshold
        Predict the positive class from this probability or score. Fix it without these rows.
    positive
        The class that metrics are about. Of two, the default is the last in sorted order.
    gaps
        Also bound each metric's largest difference between two subgroups of a column.
    stratified
        The whole table that was split, if these rows were drawn from it class by class.
    class_shares
        The classes' known shares of the population, if these rows were drawn class by class.
    weights
        A column of survey or exposure weights. It needs --max-weight.
    max_weight
        The greatest weight that any row could have, known beforehand.
    target_range
        The range that any true value could take, for r2 and predicted_over_actual.
    classes
        The class of each --probabilities column, if its name does not end with the class.
    task
        Whether numbers in --predictions are classes or a quantity, where that is not plain.
    """

    time = ""  # Only `watch` has such a column.
    no_subgroups: Flag = False
    shift: Annotated[Columns, Parameter(metavar="LABEL=SHARE")] = ()
    shift_by: OptionalColumn = None
    target: OptionalColumn = None
    predictions: Annotated[OptionalColumn, _NO_MODEL] = None
    probabilities: Annotated[Columns, _NO_MODEL] = ()
    scores: Annotated[OptionalColumn, _NO_MODEL] = None
    classes: Annotated[Columns, Parameter(metavar="LABEL"), _NO_MODEL] = ()
    task: Annotated[Task | None, Parameter(metavar="TASK"), _NO_MODEL] = None
    metrics: Annotated[Columns, Parameter(metavar="NAME"), _METRICS] = ()
    threshold: Annotated[Number, _METRICS] = None
    positive: Annotated[str | None, Parameter(metavar="LABEL"), _METRICS] = None
    gaps: Annotated[Flag, _METRICS] = False
    stratified: Annotated[Path | None, Parameter(metavar="FILE"), _METRICS] = None
    class_shares: Annotated[Columns, Parameter(metavar="LABEL=SHARE"), _METRICS] = ()
    weights: Annotated[OptionalColumn, _METRICS] = None
    max_weight: Annotated[Number, _METRICS] = None
    target_range: Annotated[Bounds, _METRICS] = None

    @property
    def wants_metrics(self) -> bool:
        implied = any(one is not None for one in (self.threshold, self.positive, self.target_range))
        return implied or any(
            [self.metrics, self.gaps, self.scores, isinstance(self, CheckOptions)]
        )

    @property
    def is_plain(self) -> bool:
        design = self.stratified, self.class_shares, self.weights, self.max_weight is not None
        return not (self.wants_metrics or any(design))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CheckOptions(CertifyOptions):
    """
    Parameters
    ----------
    require
        Such as "auc >= 0.75", "recall >= 0.6 by region" or "gap(recall) <= 0.1 by sex".
    requirements
        A text file with a requirement on each line, and comments after #.
    """

    require: Annotated[Columns, Parameter(metavar="TEXT")] = ()
    requirements: Annotated[Path | None, Parameter(metavar="FILE")] = None


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WatchOptions(CertifyOptions):
    """
    Parameters
    ----------
    time
        The column of dates, numbers or labels that puts the rows into periods.
    limit
        The worst acceptable mean loss, or value of the one metric in --metrics.
    every
        The length of a period, for dates: hour, day (the default), week, month, quarter or year.
    state
        A JSON file that carries the monitor from run to run. It is made if it does not exist.
    """

    time: Column = field()
    limit: Annotated[float, Parameter(metavar="NUMBER")]
    every: Annotated[Period | None, Parameter(metavar="LENGTH")] = None
    state: Output = None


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
