"""The options of `certify`, and of `check` and `watch`, which extend them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from .shared import Bounds, Column, Columns, Flag, LossOptions, Number, OptionalColumn, Output, Task

Period: TypeAlias = Literal["hour", "day", "week", "month", "quarter", "year"]
_METRICS = Parameter(group=Group("Metrics, and how the rows were drawn", sort_key=0))
_NO_MODEL = Parameter(group=Group("Predictions in the table, with no model file", sort_key=1))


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
