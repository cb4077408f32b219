"""Fitting a model to a table's training rows, for Python and the command line alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from riskbound import __version__
from riskbound.ambiguity import ChiSquare, check_ambiguity
from riskbound.checks import Floats, InputError
from riskbound.linear.fitting import FitSettings, LinearFit, LinearProblem, build_problem
from riskbound.parts import WHOLE, Parts, run_in_parts
from riskbound.phrases import quoted
from riskbound.progress import Progress
from riskbound.results import Tuning
from riskbound.solver.losses import loss_class
from riskbound.tables.chunks import each

from .bases import Basis, ModelForm, choose_form, unit_codes
from .design import Design
from .fingerprint import take_fingerprint
from .linear import LinearBasis
from .model import TableModel
from .predictor import Predictor
from .split import draw_sample
from .terms.basis import TermBasis
from .training_set import TrainingSet

T = TypeVar("T")
_FOLDS = 5
# In bytes: rows that are fitted as one block, each block of more, and those blocks kept in memory.
_WHOLE, _BLOCK, _BLOCKS_IN_MEMORY = 2**29 + 2**25, 2**24, 2**27
_TUNED = 2**26
_FEWEST_TUNED = 10_000
# Rows of a sample outside its commonest class, below which tuning would follow noise.
_FEWEST_RARE = 10 * _FOLDS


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
    terms: str
    fit: LinearFit
    predictors: dict[str, Predictor]
    tuning: Tuning | None

    @cached_property
    def importances(self) -> Floats:
        """The standard deviation of each of the robust model's terms over the training rows."""
        data = self.data
        sample = list(map(data.some_rows, data.columns))
        shares = np.ones(len(sample[0])) if data.weights is None else data.some_rows(data.weights)
        shares = shares / shares.sum()
        parts = self.predictors["robust"].contributions(sample).values()
        variances = (np.square(part - (part @ shares)[:, None]) @ shares for part in parts)
        return np.sqrt([variance.mean() for variance in variances])

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """The loss, the set and the penalty, as the model file records them."""
        fit, given, ambiguity = self.fit, self.fit.settings, self.fit.ambiguity
        size = (
            {} if fit.radius is None else {str(ambiguity.size_name): ambiguity.size_of(fit.radius)}
        )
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
        return TableModel(
            data.target,
            predictor,
            take_fingerprint(data.standardised, data.y, data.train, units),
            {
                "riskbound": __version__,
                "terms": self.terms,
                **self.settings,
                "tuning": self.tuning and self.tuning.summary,
                "rows": data.sizes,
                "seed": seed,
            },
            roles.units,
            list(roles.subgroups),
            roles.exposure,
            importances=self.importances,
        )


def train(
    data: TrainingSet,
    settings: FitSettings,
    tune: TuneSettings | None = None,
    *,
    with_plain: bool = False,
    client: Any = None,
) -> Trained:
    """Fit the model, perhaps on the `client`'s cluster.

    `with_plain` adds the model at radius 0, unless the robust one is that already.
    """
    _check_target(data, settings)
    check_ambiguity(settings.ambiguity)
    progress, tuning = data.table.progress, None
    with progress.step("Searching for curves and pairs"):
        form = choose_form(data, settings)
    settings = replace(settings, tol=form.tol)
    if tune is not None:
        with progress.step("Tuning"):
            settings, tuning = _tune(data, form, settings, tune)
    elif settings.alpha == "auto":
        settings = replace(settings, alpha=form.alpha)
    fits = _run(data, form.basis, settings, partial(_fit, form, with_plain, progress), client)
    for fit in fits.values():
        for remark in filter(None, [fit.describe_failure(), fit.describe_lowering()]):
            progress.note(remark)
    predictors = {name: form.basis.predictor(fit) for name, fit in fits.items()}
    return Trained(data, form.terms, fits["robust"], predictors, tuning)


def train_references(trained: Trained, client: Any = None) -> dict[str, Predictor]:
    """Fit the constant model and, beside curves, the linear one: plainly, under the same loss."""
    data, features = trained.data, trained.data.encoding.features
    plain = {"ambiguity": ChiSquare(0.0), "alpha": "auto", "l1_ratio": 0.0, "max_norm": None}
    settings = replace(trained.fit.settings, **plain)  # type: ignore[arg-type]
    bases: dict[str, Basis] = {"constant": TermBasis(features)}
    if trained.terms != "linear":
        bases["linear"] = LinearBasis(features)
    return {
        name: basis.predictor(_run(data, basis, settings, LinearProblem.solve, client))
        for name, basis in bases.items()
    }


def _run(
    data: TrainingSet,
    basis: Basis,
    settings: FitSettings,
    work: Callable[[LinearProblem], T],
    client: Any,
) -> T:
    """Pose the problem on the training rows, wherever they fit, and do some `work` on it."""

    def job(*rows: Any) -> T:
        return work(_build(settings, len(data.target.classes or ()), *rows))

    needs_subgroups = check_ambiguity(settings.ambiguity).needs_subgroups
    design = Design(data, data.train, basis, with_subgroups=needs_subgroups)
    with data.table.progress.step(f"Fitting {design.n_rows:,} training rows"):
        if client is None and design.n_rows * design.row_bytes <= _WHOLE:
            return job(WHOLE, *design.blocks(math.inf)[0]())
        return run_in_parts(job, design.blocks(_BLOCK), client=client, memory=_BLOCKS_IN_MEMORY)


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
    form: ModelForm, with_plain: bool, progress: Progress, problem: LinearProblem
) -> dict[str, LinearFit]:
    def solve(radius: float | None, name: str, near: LinearFit | None = None) -> LinearFit:
        def report(step: int, *figures: float) -> None:
            progress.advance(None, f"Fitting the {name} model, step {step + 1}")

        report(0)
        posed = problem if radius is None else problem.under(ChiSquare(radius))
        fit = posed.solve(
            start=form.start if near is None else (near.coef, near.intercept), report=report
        )
        return replace(solve(0.0, name), lowered_from=radius) if fit.collapsed and radius else fit

    is_default = problem.settings.ambiguity is None
    robust = solve(form.radius if is_default else None, "robust")
    if is_default and form.check_radius and robust.radius and not robust.collapsed:
        radius = form.check_radius(robust)
        if radius < (1 - 1e-9) * robust.radius:
            robust = replace(solve(radius, "robust", robust), lowered_from=robust.lowered_from)
    if not with_plain or robust.collapsed or robust.radius == 0:
        return {"robust": robust}
    return {"plain": solve(0.0, "plain", robust), "robust": robust}


def _tune(
    data: TrainingSet, form: ModelForm, settings: FitSettings, options: TuneSettings
) -> tuple[FitSettings, Tuning]:
    """Choose the set, and a linear model's penalty, from a sample if the rows are many."""
    from riskbound.linear.search import tune

    train, by_unit, table = data.train, data.groups.units, data.table
    most = max(_TUNED // Design(data, train, form.basis).row_bytes, _FEWEST_TUNED)
    # Folds keep units apart in any sample, so its units need not be whole.
    rows = draw_sample(train, by_unit, most) or draw_sample(train, None, most)
    assert rows is not None
    block = Design(data, rows, form.basis).blocks(math.inf)[0]()
    n_classes = len(data.target.classes or ())
    if rows is not train and n_classes and len(rows) - np.bincount(block[1]).max() < _FEWEST_RARE:
        raise InputError(
            f"{table.option('tune')} works on a random {len(rows):,} of so many rows, and nearly "
            "all of those are of one class. Choose the radius yourself."
        )
    units = unit_codes(data, rows)
    # The penalty stands for a fixed amount of prior knowledge, so it shrinks as rows are added.
    is_chosen, share = settings.alpha == "auto", len(rows) / len(train)
    # Curves were shaped by these rows, so folds of them would favour too weak a penalty.
    given = None if isinstance(form.alpha, str) else [form.alpha / share]
    fit, tuning, failure = tune(
        _build(settings, n_classes, WHOLE, *block),
        min(_FOLDS, len(rows) if units is None else int(units.max()) + 1),
        units=units,
        mean_budget=options.mean_budget,
        share=options.share,
        alphas=given if is_chosen else [settings.alpha],
        random_state=options.seed,
    )
    if failure:
        table.progress.note(failure)
    alpha = fit.alpha * share if is_chosen else fit.alpha
    if rows is not train:
        scaled = f", and scaled alpha to {alpha:.4g} for them all" * is_chosen
        table.progress.note(
            f"Tuned on a random {len(rows):,} of the {len(train):,} training rows{scaled}."
        )
    return replace(settings, alpha=alpha, ambiguity=fit.ambiguity), tuning
