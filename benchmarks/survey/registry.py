"""Gather the cases, visit them, and name what is public and has none."""

import dataclasses
import importlib
import inspect
import logging
import sys
import traceback
import warnings

from threadpoolctl import threadpool_limits

# Importing a module declares its cases.
from . import (  # noqa: F401
    adapters,
    after_holdout,
    ambiguity,
    audit,
    bounds,
    cli,
    decisions,
    geometry,
    linear,
    metrics,
    report,
    table_model,
    theory,
    uncertain,
)
from .cases import CASES

PUBLIC = ["", ".audit", ".geometry", ".uncertain", ".report", ".adapters.boosting"]
# These, and most of `riskbound.theory`, are formulas whose time does not depend on any data.
FORMULAS = {"recessive_cone", "dual_cone", "Preimage"}
SECONDS = 0.4


def names_without_a_case():
    """Return each public callable that does work and is not timed."""
    names = set()
    for suffix in PUBLIC:
        module = importlib.import_module(f"riskbound{suffix}")
        names |= {name for name in module.__all__ if _does_work(getattr(module, name))}
    return names - FORMULAS - {name for case in CASES for name in case.covers}


def visit(measure, data, plan, *, growing=False):
    """Call `measure` on each chosen case, source and arguments. Return a message if any failed."""
    trials = [
        (case, source)
        for case in CASES
        for source in [s for s in case.sources if s.enlarge or not growing][
            : 1 if plan.quick else None
        ]
        if plan.wants(f"{case.name}; {source.label}")
    ]
    if not trials:
        return f"No case has {' or '.join(map(repr, plan.only))} in its name."
    failed = []
    # Peers that are held to our accuracy say that they were cut short.
    logging.disable(logging.WARNING)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for case, source in trials:
            name = f"{case.name}; {source.label}"
            print(name, file=sys.stderr, flush=True)
            try:
                if (arguments := source.load(data)) is not None:
                    measure(case, source, arguments)
            except ModuleNotFoundError as error:
                print(f"  skipped, without {error.name}", file=sys.stderr)
            except Exception:  # One case must not cost the others their times.
                traceback.print_exc()
                failed.append(name)
    logging.disable(logging.NOTSET)
    return "\n  ".join(["These failed:", *failed]) if failed else None


def _does_work(public):
    """Leave out modules, results, errors and the bases for users' own classes."""
    if not inspect.isclass(public):
        return callable(public)
    is_result = dataclasses.is_dataclass(public) or issubclass(public, tuple | Exception)
    is_result |= public.__module__.startswith("riskbound.results")
    return not (is_result or inspect.isabstract(public))
