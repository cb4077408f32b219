"""Fitting a model to a table's training rows, for Python and the command line alike."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from riskbound import __version__
from riskbound.ambiguity import ChiSquare, check_ambiguity
from riskbound.checks import InputError
from riskbound.linear.fitting import FitSettings, LinearFit, LinearProblem, build_problem
from riskbound.parts import WHOLE, Parts, run_in_parts
from riskbound.phrases import quoted
from riskbound.progress import Progress
from riskbound.results import Tuning
from riskbound.solver.losses import loss_class
from riskbound.tables.chunks import each
from riskbound.tables.chunks.statistics import evenly_spaced

from .design import Design
from .fingerprint import take_fingerprint
from .model import TableModel
from .predictor import Linear
from .split import draw_sample
from .training_set import TrainingSet

_FOLDS = 5
# In bytes: rows that are fitted as one block, each block of more, and those blocks kept in memory.
_WHOLE, _BLOCK, _BLOCKS_IN_MEMORY = 2**29 + 2**25, 2**24, 2**27
_TUNED = 2**26
_FEWEST_TUNED = 10_000
# Rows of a sample outside its commonest class, below which tuning would follow noise.
_FEWEST_RARE = 10 * _FOLDS
_ROWS_FOR_IMPORTANCE = 5_000


@dataclass(frozen=True)
class TuneSettings:
    """The options of the search by cross-validation."""

    mean_budget: float = 0.05
    share: float = 0.1
    seed: int = 0


@dataclass(frozen=True)
class Trained:
    """The robust model's `fit`, the `predictors` "robust" and perhaps "plain", and any `tuning`."""

    data: TrainingSet
    fit: LinearFit
    predictors: dict[str, Linear]
    tuning: Tuning | None

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """The loss, the set and the penalty, as the model file records them."""
        fit, given, ambiguity = self.fit, self.fit.settings, self.fit.ambiguity
        size = {} if fit.radius is None else {ambiguity.size_name: ambiguity.size_of(fit.radius)}
        balance = {"balance": True} if given.balance and fit.loss.predicts_mean else {}
        return {
            "loss": {"kind": given.loss, **given.loss_options, **balance},
            "ambiguity": {"kind": getattr(ambiguity, "name", type(ambiguity).__name__), **size},
            "penalty": {"alpha": fit.alpha, "l1_ratio": given.l1_ratio, "max_norm": given.max_norm},
        }

    def as_model(self, seed: int) -> TableModel:
        """Return the robust model, with what recognises its training rows."""
        data, predictor, roles = self.data, self.predictors["robust"], self.data.roles
        units = None if roles.units is None else data.table.flat(roles.units)
        sample = [
            np.concatenate(evenly_spaced(column, data.train.rows, _ROWS_FOR_IMPORTANCE))
            for column in data.columns
        ]
        return TableModel(
            data.target,
            predictor,
            take_fingerprint(data.columns, data.y, data.train, units),
            {
                "riskbound": __version__,
                **self.settings,
                "tuning": self.tuning and self.tuning.summary,
                "rows": data.sizes,
                "seed": seed,
            },
            roles.units,
            list(roles.subgroups),
            roles.exposure,
            importances=np.array([p.var(0).mean() ** 0.5 for p in predictor.contributions(sample)]),
        )


def train(
    data: TrainingSet,
    settings: FitSettings,
    tune: TuneSettings | None = None,
    *,
    with_plain: bool = False,
    client: Any = None,
) -> Trained:
    """Fit the model, perhaps on the `client`'s cluster. A plain one differs only in its set."""
    _check_target(data, settings)
    progress, n_rows, tuning = data.table.progress, len(data.train), None
    if tune is not None:
        with progress.step("Tuning the penalty and the radius"):
            settings, tuning = _tune(data, settings, tune)
    needs_subgroups = check_ambiguity(settings.ambiguity).needs_subgroups
    design = Design(data, data.train, with_subgroups=needs_subgroups)
    job = partial(_fit, settings, len(data.target.classes or ()), with_plain, progress)
    with progress.step(f"Encoding {n_rows:,} training rows"):
        if client is None and n_rows * design.row_bytes <= _WHOLE:
            fits = job(WHOLE, *design.blocks(math.inf)[0]())
        else:
            fits = run_in_parts(job, design.blocks(_BLOCK), client=client, memory=_BLOCKS_IN_MEMORY)
    for fit in fits.values():
        for remark in filter(None, [fit.describe_failure(), fit.describe_lowering()]):
            progress.note(remark)
    features = data.encoding.features
    predictors = {name: Linear(features, f.link, f.coef, f.intercept) for name, f in fits.items()}
    return Trained(data, fits["robust"], predictors, tuning)


def _check_target(data: TrainingSet, settings: FitSettings) -> None:
    """Refuse a target that the loss has no meaning for."""
    loss, target = loss_class(settings.loss), data.target
    asked = data.table.option(settings.name_of("loss").lstrip("-"), settings.loss)
    if target.classes is None:
        problem = f"is not allowed: {asked} needs {loss.valid_targets}. Use squared or huber."
        data.table.refuse(target.name, ~each(loss.allows, data.y), problem)
    elif len(target.classes) > 2 and not loss.takes_many_classes:
        raise InputError(
            f"{asked} takes two classes, and {quoted(target.name)} has {len(target.classes):,}. "
            "Use logistic."
        )


def _build(settings: FitSettings, n_classes: int, parts: Parts, *block: Any) -> LinearProblem:
    X, y, subgroups, weights, exposure = block
    rows = {"weights": weights, "subgroups": subgroups, "exposure": exposure}
    return build_problem(settings, X, y, n_classes=n_classes, parts=parts, **rows)


def _fit(
    settings: FitSettings, n_classes: int, with_plain: bool, progress: Progress, *rows: Any
) -> dict[str, LinearFit]:
    def solve(problem: LinearProblem, name: str) -> LinearFit:
        def report(step: int, *figures: float) -> None:
            progress.advance(None, f"Fitting the {name} model, step {step + 1}")

        report(0)
        return problem.solve(report=report)

    problem = _build(settings, n_classes, *rows)
    robust = solve(problem, "robust")
    if not with_plain or robust.collapsed:
        return {"robust": robust}
    plain = robust if robust.radius == 0 else solve(problem.under(ChiSquare(0.0)), "plain")
    return {"plain": plain, "robust": robust}


def _tune(
    data: TrainingSet, settings: FitSettings, options: TuneSettings
) -> tuple[FitSettings, Tuning]:
    """Choose the penalty's strength and the set, from a sample if the rows are many."""
    from riskbound.linear.search import tune

    train, by_unit, table = data.train, data.groups.units, data.table
    most = max(_TUNED // Design(data, train).row_bytes, _FEWEST_TUNED)
    # Folds keep units apart in any sample, so its units need not be whole.
    rows = draw_sample(train, by_unit, most) or draw_sample(train, None, most)
    assert rows is not None
    block, n_classes = Design(data, rows).blocks(math.inf)[0](), len(data.target.classes or ())
    if rows is not train and n_classes and len(rows) - np.bincount(block[1]).max() < _FEWEST_RARE:
        raise InputError(
            f"{table.option('tune')} works on a random {len(rows):,} of so many rows, and nearly "
            "all of those are of one class. Choose the radius yourself."
        )
    units = by_unit and np.unique(rows.gather(by_unit.codes), return_inverse=True)[1]
    is_chosen = settings.alpha == "auto"
    fit, tuning, failure = tune(
        _build(settings, n_classes, WHOLE, *block),
        min(_FOLDS, len(rows) if units is None else int(units.max()) + 1),
        units=units,
        mean_budget=options.mean_budget,
        share=options.share,
        alphas=None if is_chosen else [settings.alpha],
        random_state=options.seed,
    )
    if failure:
        table.progress.note(failure)
    # The penalty stands for a fixed amount of prior knowledge, so it shrinks as rows are added.
    alpha = fit.alpha * (len(rows) / len(train)) if is_chosen else fit.alpha
    if rows is not train:
        scaled = f", and scaled alpha to {alpha:.4g} for them all" * is_chosen
        table.progress.note(
            f"Tuned on a random {len(rows):,} of the {len(train):,} training rows{scaled}."
        )
    return replace(settings, alpha=alpha, ambiguity=fit.ambiguity), tuning
