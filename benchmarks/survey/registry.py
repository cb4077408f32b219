"""Gather the cases, refuse to run if a public name has none, and visit them."""

import dataclasses
import importlib
import inspect
import logging
import sys
import warnings

from threadpoolctl import threadpool_limits

from riskbound.cli.app import app

# Importing a module declares its cases.
from . import adapters, ambiguity, audit, bounds, cli, geometry, linear, report, theory, uncertain  # noqa: F401
from .cases import CASES

PUBLIC = ["", ".audit", ".geometry", ".uncertain", ".report", ".theory"]
PUBLIC += [".adapters.boosting", ".adapters.torch"]


def public_names():
    """Return the commands, and every public callable that does work."""
    names = {f"riskbound {command}" for command in app if not command.startswith("-")}
    for suffix in PUBLIC:
        module = importlib.import_module(f"riskbound{suffix}")
        names |= {name for name in module.__all__ if _does_work(getattr(module, name))}
    return names


def each_trial(data, only, *, growing=False):
    """Yield the cases whose name contains `only`, each with every source and its arguments."""
    if missing := public_names() - {name for case in CASES for name in case.covers}:
        sys.exit(f"The survey has no case for {', '.join(sorted(missing))}.")
    chosen = [case for case in CASES if only.lower() in case.name.lower()]
    if not chosen:
        sys.exit(f"No case has {only!r} in its name.")
    # Peers that are held to our accuracy say that they were cut short.
    logging.disable(logging.WARNING)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for case in chosen:
            for source in case.sources:
                if (source.enlarge or not growing) and (arguments := source.load(data)) is not None:
                    print(f"{case.name}; {source.label}", file=sys.stderr, flush=True)
                    yield case, source, arguments
    logging.disable(logging.NOTSET)


def _does_work(public):
    """Leave out modules, results, warnings and the bases for users' own classes."""
    if not inspect.isclass(public):
        return callable(public)
    is_result = dataclasses.is_dataclass(public) or issubclass(public, tuple | Warning)
    is_result |= public.__module__.startswith("riskbound.results")
    return not (is_result or inspect.isabstract(public))
