"""From `fit`'s options to the library's settings. One that would have no effect is refused."""

from riskbound.ambiguity import AmbiguitySet
from riskbound.ambiguity.options import set_class
from riskbound.checks import InputError, check_number
from riskbound.linear.fitting import FitSettings
from riskbound.linear.links import LINKS
from riskbound.registry import LOSSES, SETS
from riskbound.solver.losses import loss_class, loss_names
from riskbound.table_model.holdout.fitting import HoldoutSettings
from riskbound.table_model.training import TuneSettings

from .claims import FRACTION
from .options.fit import FitOptions

# The option that gives each parameter of a set. --share is the certificate's.
_SIZE_OPTIONS = {"radius": "radius", "share": "cvar_share"}


def fit_settings(options: FitOptions) -> FitSettings:
    """Return the loss, the set and the penalty. With no --fit-loss, the loss is a regression's."""
    loss = loss_class(options.fit_loss or loss_names("regress")[0])
    if options.fit_loss and options.task not in (None, loss.task):
        raise InputError(f"--fit-loss {options.fit_loss} does not suit --task {options.task}.")
    for name in LOSSES:
        for option in loss_class(name).options.keys() - loss.options.keys():
            _refuse(options, option, f"applies only with --fit-loss {name}")
    if not LINKS[loss.link].takes_exposure:
        names = [name for name in LOSSES if LINKS[loss_class(name).link].takes_exposure]
        _refuse(options, "exposure", f"applies only with --fit-loss {' or '.join(names)}")
    flags = {name: _flag(name) for name in vars(options)}
    return FitSettings(
        loss=loss.name,
        loss_options=vars(options),
        ambiguity=_ambiguity(options),
        alpha="auto" if options.alpha is None else options.alpha,
        l1_ratio=options.l1_ratio or 0.0,
        max_norm=options.max_norm,
        balance=not options.no_balance,
        option_names=flags | {"loss": "--fit-loss", "share": "--cvar-share", "max_iter": ""},
    )


def terms_of(options: FitOptions) -> str:
    """Return the kind of terms. The options of a penalty suggest a linear model."""
    has_penalty = (options.alpha, options.l1_ratio, options.max_norm) != (None, None, None)
    return options.terms or ("linear" if has_penalty else "pairs")


def tune_settings(options: FitOptions) -> TuneSettings | None:
    """Return the options of the search, if one was asked for."""
    if not options.tune:
        _refuse(options, "mean_budget", "applies only with --tune")
        return None
    if options.mean_budget is not None:
        check_number(options.mean_budget, "--mean-budget", low=0)
    given = {"mean_budget": options.mean_budget, "share": options.share}
    return TuneSettings(seed=options.seed, **{k: v for k, v in given.items() if v is not None})


def holdout_settings(options: FitOptions) -> HoldoutSettings:
    """Return how rows are held out."""
    check_number(options.holdout, "--holdout", **FRACTION)
    check_number(options.seed, "--seed", low=0, high=2**32 - 1)
    if options.holdout_by is not None:
        for name in ("report", "bounds"):
            _refuse(options, name, "is for certificates, and --holdout-by gives none")
    return HoldoutSettings(
        share=options.holdout,
        seed=options.seed,
        by=options.holdout_by,
        rows_are_independent=options.no_units,
    )


def _ambiguity(options: FitOptions) -> AmbiguitySet | None:
    kind, asked = set_class(options.ambiguity), f"--ambiguity {options.ambiguity}"
    for parameter, option in _SIZE_OPTIONS.items():
        if parameter != kind.size_name:
            takers = [name for name in SETS if set_class(name).size_name == parameter]
            _refuse(options, option, f"applies only with --ambiguity {' or '.join(takers)}")
    if kind.needs_subgroups and not options.subgroups:
        raise InputError(f"{asked} needs --subgroups.")
    if kind.size_name is None:
        if options.tune:
            raise InputError(f"{asked} has no size to --tune.")
        return kind()
    size, flag = getattr(options, option := _SIZE_OPTIONS[kind.size_name]), _flag(option)
    if options.tune:
        _refuse(options, option, "sets the size that --tune chooses; give one, not both")
        return kind.with_radius(0.0)
    if size is None and options.ambiguity != FitOptions.ambiguity:
        raise InputError(f"{asked} needs {flag} or --tune.")
    if size is None:
        return None
    check_number(size, flag, **FRACTION if kind.size_name == "share" else {"low": 0})
    return kind(**{kind.size_name: size})


def _refuse(options: FitOptions, name: str, reason: str) -> None:
    if getattr(options, name) is not None:
        raise InputError(f"{_flag(name)} {reason}.")


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
