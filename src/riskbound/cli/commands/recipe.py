"""From `fit`'s training options to the library's: the loss, the ambiguity set and the penalty."""

import math
from typing import Any

from riskbound.ambiguity import KL, AmbiguitySet, ChiSquare, CVaR, WorstGroup
from riskbound.checks import InputError, check_number
from riskbound.cli.options import FitOptions, Task
from riskbound.phrases import quoted
from riskbound.table_model.target import Target
from riskbound.tables.chunks.statistics import outside
from riskbound.tables.table import Table

_HINGES = ("hinge", "squared_hinge")
_FRACTION: dict[str, Any] = {"low": 0, "high": 1, "open_low": True, "open_high": True}
_RANGES: dict[str, dict[str, Any]] = {
    "holdout": _FRACTION,
    "seed": {"low": 0, "high": 2**32 - 1},
    "radius": {"low": 0},
    "mean_budget": {"low": 0},
    "cvar_share": _FRACTION,
    "quantile": _FRACTION,
    "huber_delta": {"low": 0, "open_low": True},
    "alpha": {"low": 0},
    "l1_ratio": {"low": 0, "high": 1},
    "max_norm": {"low": 0, "open_low": True},
}


def check_recipe(options: FitOptions) -> None:
    """Refuse, before any file is read, an option that is out of range or would have no effect."""
    kind, tune = options.ambiguity, options.tune
    for name, limits in _RANGES.items():
        if getattr(options, name) is not None:
            check_number(getattr(options, name), _flag(name), **limits)
    for name, applies, needed in [
        ("radius", kind in ("chi-square", "kl"), "--ambiguity chi-square or kl"),
        ("cvar_share", kind == "cvar", "--ambiguity cvar"),
        ("mean_budget", tune, "--tune"),
        ("quantile", options.fit_loss == "quantile", "--fit-loss quantile"),
        ("huber_delta", options.fit_loss == "huber", "--fit-loss huber"),
    ]:
        if getattr(options, name) is not None and not applies:
            raise InputError(f"{_flag(name)} applies only with {needed}.")
    if kind == "worst-group":
        if tune or not options.subgroups:
            raise InputError(
                "--ambiguity worst-group needs --subgroups, and has no size to --tune."
            )
    else:
        size = "cvar_share" if kind == "cvar" else "radius"
        if tune and getattr(options, size) is not None:
            raise InputError(f"--tune chooses the set's size; give it or {_flag(size)}, not both.")
        if kind != "chi-square" and not tune and getattr(options, size) is None:
            raise InputError(f"--ambiguity {kind} needs {_flag(size)} or --tune.")
    if options.task not in (None, task(options)):
        raise InputError(f"--fit-loss {options.fit_loss} does not suit --task {options.task}.")


def task(options: FitOptions) -> Task | None:
    """Return the task that the options state or imply."""
    if options.fit_loss is None:
        return options.task
    return "classify" if options.fit_loss in ("logistic", *_HINGES) else "regress"


def check_target(table: Table, target: Target, options: FitOptions) -> None:
    """Refuse a target that the loss has no meaning for."""
    if options.fit_loss in _HINGES and len(target.class_keys) > 2:
        raise InputError(
            f"--fit-loss {options.fit_loss} takes two classes, and {quoted(target.name)} has "
            f"{len(target.class_keys):,}. Use --fit-loss logistic."
        )
    if options.fit_loss == "poisson":
        problem = "is negative, which --fit-loss poisson does not allow. Use squared or huber."
        table.refuse(target.name, outside(target.read(table), (0, math.inf)), problem)


def link(options: FitOptions, target: Target) -> str:
    """Name the map from the model's scores to its predictions."""
    if target.classes is None:
        return "log" if options.fit_loss == "poisson" else "identity"
    if options.fit_loss in _HINGES:
        return "sign"
    return "logit" if len(target.classes) == 2 else "softmax"


def ambiguity_set(options: FitOptions) -> AmbiguitySet:
    """Return the set. Under --tune its size is a placeholder."""
    if options.ambiguity == "worst-group":
        return WorstGroup()
    if options.ambiguity == "cvar":
        return CVaR(options.cvar_share or 1.0)
    return KL(options.radius or 0.0) if options.ambiguity == "kl" else ChiSquare(options.radius)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
