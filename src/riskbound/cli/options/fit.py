"""The options of `fit`."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from cyclopts import Group, Parameter

from riskbound.registry import LOSSES, SETS

from .shared import Column, Columns, Flag, LossOptions, Number, OptionalColumn, Output, Task

Terms: TypeAlias = Literal["linear", "curves", "pairs"]
FitLoss: TypeAlias = Literal[*LOSSES]  # type: ignore[valid-type]
SetName: TypeAlias = Literal[*SETS]  # type: ignore[valid-type]
_TRAINING = Parameter(group=Group("How the models are trained", sort_key=1))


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
