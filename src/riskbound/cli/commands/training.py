"""Fitting the plain and the robust model to the training rows."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

import riskbound
from riskbound.ambiguity import AmbiguitySet, CVaR
from riskbound.checks import InputError
from riskbound.cli.options import FitOptions
from riskbound.cli.wording import Progress, note
from riskbound.parts import WHOLE, run_in_parts
from riskbound.results import Tuning
from riskbound.solver import TOL, Penalty, describe_failure
from riskbound.solver.losses import Criterion
from riskbound.table_model.linear import Linear

from . import recipe
from .design import Design
from .holdout import draw_sample
from .problem import Problem
from .solving import as_predictor, choose_criterion, fit_both, loss_parameters

_FOLDS = 5
# In bytes: rows that are fitted as one block, each block of more, and those blocks kept in memory.
_WHOLE, _BLOCK, _BLOCKS_IN_MEMORY = 2**29 + 2**25, 2**24, 2**27
_TUNED = 2**26
_FEWEST_TUNED = 10_000
# Rows of a sample outside its commonest class, below which tuning would follow noise.
_FEWEST_RARE = 10 * _FOLDS


@dataclass(frozen=True)
class Trained:
    """The models "plain" and "robust", and how they were made. WorstGroup has no `radius`."""

    predictors: dict[str, Linear]
    criterion: Criterion
    radius: float | None
    settings: dict[str, dict[str, Any]]
    tuning: Tuning | None


def train(problem: Problem, options: FitOptions, progress: Progress, client: Any) -> Trained:
    """Fit both models, with the same loss and penalty, here or on the `client`'s cluster."""
    target, n_rows = problem.held_out.target, len(problem.train)
    criterion = choose_criterion(options, target, problem.train.of(problem.held_out.y))
    ambiguity, tuning = recipe.ambiguity_set(options), None
    alpha = 1 / n_rows if options.alpha is None else options.alpha
    if options.tune:
        with progress.step("Tuning the penalty and the radius"):
            alpha, ambiguity, tuning = _tune(problem, options, criterion)
    design = Design(problem, problem.train, with_subgroups=ambiguity.needs_subgroups)
    penalty = Penalty.elastic(design.width, alpha, options.l1_ratio, options.max_norm)

    job = partial(fit_both, progress, criterion, penalty, ambiguity)
    with progress.step(f"Encoding {n_rows:,} training rows"):
        if client is None and n_rows * design.row_bytes <= _WHOLE:
            fits = job(WHOLE, *design.blocks(math.inf)[0]())
        else:
            fits = run_in_parts(job, design.blocks(_BLOCK), client=client, memory=_BLOCKS_IN_MEMORY)
    radius = ambiguity.radius_at(n_rows)
    if fits["robust"].status == "collapsed":
        raise InputError(_describe_collapse(radius, fits["robust"].collapse_radius, options))
    for fit in fits.values():
        fault = describe_failure(fit, loss=criterion.name, tol=TOL, alpha="--alpha", max_iter=None)
        if fault is not None:
            note(f"{fault} The certificate still holds.")

    size = {"share": ambiguity.share} if isinstance(ambiguity, CVaR) else {"radius": radius}
    settings: dict[str, dict[str, Any]] = {
        "loss": {"kind": criterion.name, **loss_parameters(options, criterion.name)},
        "ambiguity": {"kind": options.ambiguity, **({} if radius is None else size)},
        "penalty": {"alpha": alpha, "l1_ratio": options.l1_ratio, "max_norm": options.max_norm},
    }
    predictors = {name: as_predictor(fit, criterion, options, target) for name, fit in fits.items()}
    return Trained(predictors, criterion, radius, settings, tuning)


def _tune(
    problem: Problem, options: FitOptions, criterion: Criterion
) -> tuple[float, AmbiguitySet, Tuning]:
    """Return the penalty's strength, the set and the reasons, from a sample if rows are many."""
    held_out, train, by_unit = problem.held_out, problem.train, problem.held_out.groups.units
    most = max(_TUNED // Design(problem, train).row_bytes, _FEWEST_TUNED)
    # Folds keep units apart in any sample, so its units need not be whole.
    rows = draw_sample(train, by_unit, most) or draw_sample(train, None, most)
    assert rows is not None
    X, y, _ = Design(problem, rows).blocks(math.inf)[0]()
    if rows is not train and criterion.n_classes and len(y) - np.bincount(y).max() < _FEWEST_RARE:
        raise InputError(
            f"--tune works on a random {len(rows):,} of so many rows, and nearly all of those are "
            "of one class. Give --radius or --cvar-share instead."
        )
    units = None if by_unit is None else rows.gather(by_unit.codes)
    size = len(y) if units is None else len(np.unique(units))
    given: dict[str, Any] = {
        "mean_budget": options.mean_budget,
        "share": options.share,
        **loss_parameters(options, criterion.name),
    }
    regress = held_out.target.classes is None
    search: Any = (riskbound.RobustRegressorCV if regress else riskbound.RobustClassifierCV)(
        recipe.ambiguity_set(options),
        cv=min(_FOLDS, size),
        alphas=None if options.alpha is None else [options.alpha],
        random_state=options.seed,
        **{name: value for name, value in given.items() if value is not None},
        loss=criterion.name,
        l1_ratio=options.l1_ratio,
        max_norm=options.max_norm,
    )
    search.fit(X, y, groups=units)
    # The penalty stands for a fixed amount of prior knowledge, so it shrinks as rows are added.
    alpha = search.alpha_ * (len(rows) / len(train)) if options.alpha is None else options.alpha
    if rows is not train:
        scaled = f", and scaled alpha to {alpha:.4g} for them all" * (options.alpha is None)
        note(f"Tuned on a random {len(rows):,} of the {len(train):,} training rows{scaled}.")
    return alpha, search.best_estimator_.ambiguity, search.tuning_


def _describe_collapse(radius: float | None, limit: float | None, options: FitOptions) -> str:
    if radius is None or limit is None:
        setting = "Under --ambiguity worst-group"
        advice = "No model beats chance on all of these subgroups at once; use larger ones."
    elif options.ambiguity == "cvar":
        setting = f"At --cvar-share {1 / (1 + radius):.4g}"
        advice = (
            f"The smallest useful share for these rows is {1 / (1 + limit):.4g}; "
            "choose a --cvar-share well above that, or use --tune."
        )
    else:
        setting = f"At radius {radius:.4g}"
        advice = (
            f"The largest useful radius for these rows is {limit:.4g}; "
            "choose a --radius well below that, or use --tune."
        )
    if options.l1_ratio:
        # The lasso can zero every coefficient by itself, and narrows the useful sets long before.
        otherwise = f" Otherwise: {advice[0].lower()}{advice[1:]}" * (limit != 0)
        advice = f"Lower --alpha.{otherwise}"
    return (
        f"{setting} the model collapses: it would ignore every column and always predict the "
        f"commonest class, so nothing was saved. {advice}"
    )
