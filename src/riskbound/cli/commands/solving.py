"""Linear models straight from the solver. Importing scikit-learn takes longer than most fits."""

from typing import Any

from riskbound.ambiguity import AmbiguitySet, ChiSquare
from riskbound.cli.options import FitOptions
from riskbound.parts import Parts
from riskbound.progress import Progress
from riskbound.solver import Fit, Objective, Penalty, fit_linear
from riskbound.solver.design import as_design
from riskbound.solver.losses import LOSS_OPTIONS, Criterion
from riskbound.table_model.features import Column
from riskbound.table_model.linear import Linear
from riskbound.table_model.target import Target
from riskbound.tables.chunks import Chunked
from riskbound.tables.chunks.statistics import moments

from . import recipe


def choose_criterion(options: FitOptions, target: Target, y: Chunked[Column]) -> Criterion:
    """Return the loss that the options ask for."""
    if target.classes is not None:
        name, n_classes = options.fit_loss or "logistic", len(target.classes)
        return Criterion.for_classes(
            name,
            n_classes,
            alpha=options.alpha,
            l1_ratio=options.l1_ratio,
            max_norm=options.max_norm,
        )
    name = options.fit_loss or "squared"
    return Criterion.for_values(name, loss_parameters(options, name), moments(y).center)


def loss_parameters(options: FitOptions, name: str) -> dict[str, float]:
    """Return the option that the loss called `name` is made from, if it has one."""
    values = {"quantile": options.quantile or 0.5, "huber_delta": options.huber_delta or 1.0}
    return {option: value for option, value in values.items() if option == LOSS_OPTIONS.get(name)}


def fit_both(
    progress: Progress,
    criterion: Criterion,
    penalty: Penalty,
    ambiguity: AmbiguitySet,
    parts: Parts,
    X: Any,
    y: Column,
    subgroups: object,
) -> dict[str, Fit]:
    """Return the fits "plain" and "robust", of rows that may be in parts."""
    data, targets = (
        as_design(X, intercept=True, parts=parts),
        parts.each(lambda: criterion.targets(y)),
    )

    def fit(ambiguity: AmbiguitySet, name: str) -> Fit:
        def report(step: int, *figures: float) -> None:
            progress.advance(None, f"Fitting the {name} model, step {step + 1}")

        report(0)
        sample = ambiguity.read_sample(data.n_rows, None, subgroups, parts=parts)
        objective = Objective(data, targets, sample, criterion.loss, ambiguity, penalty)
        return fit_linear(objective, classify=criterion.n_classes > 0, report=report)

    robust = fit(ambiguity, "robust")
    is_enough = robust.status == "collapsed" or ambiguity.radius_at(data.n_rows) == 0
    return {"plain": robust if is_enough else fit(ChiSquare(0.0), "plain"), "robust": robust}


def as_predictor(fit: Fit, criterion: Criterion, options: FitOptions, target: Target) -> Linear:
    """Return the model in the target's own coordinates."""
    basis, link = criterion.basis, recipe.link(options, target)
    return Linear(link, basis.T @ fit.coef, basis.T @ fit.intercept + criterion.offset)
