"""Set up a peer so that it reaches a given accuracy, and works no harder than that."""

import importlib.util
import sys
import time
import warnings
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

from riskbound import ChiSquare, RobustClassifier

ACCURACY = 1e-6
_PATIENCE = 10.0


def fastest_at_accuracy(makers, objective, optimum):
    """Return the name and the call of the fastest peer to come within `ACCURACY` of `optimum`.

    Each of `makers` takes a tolerance and returns a call that fits a model. It gets the loosest
    tolerance that is enough. A peer that cannot get there is used only if none can, and is then
    named with the gap that it reached.
    """
    best = (True, np.inf, None, None)
    for name, make in makers.items():
        for tol in 10.0 ** -np.arange(1, 12.5, 0.5):
            call = _quietly(make(tol))
            start = time.perf_counter()
            model = call()
            taken = time.perf_counter() - start
            gap = objective(model) / optimum - 1
            if gap <= ACCURACY or taken > (_PATIENCE if best[0] else 2 * best[1]):
                break
        if gap <= ACCURACY and taken < 0.5:
            taken = min(_seconds(call) for _ in range(3))
        short = gap > ACCURACY
        if (short, gap if short else taken) < best[:2]:
            best = short, gap if short else taken, f"{name}, gap {gap:.0e}" if short else name, call
    return best[2:]


def fitting(kind, X, y, **options):
    """Return a maker for a scikit-learn estimator."""
    return lambda tol: partial(kind(tol=tol, max_iter=100_000, **options).fit, X, y)


def plain_logistic(X, y):
    def objective(model):
        return log_loss(y, model.predict_proba(X)) + np.sum(model.coef_**2) / (2 * len(y))

    optimum = RobustClassifier(ChiSquare(0), tol=1e-10).fit(X, y).objective_
    solvers = ("newton-cholesky", "lbfgs")
    makers = {solver: fitting(LogisticRegression, X, y, solver=solver) for solver in solvers}
    return fastest_at_accuracy(makers, objective, optimum)


def plain_ridge(X, y):
    return "Ridge", partial(Ridge().fit, X, y)


def dro_module(name):
    """Import one module of the `dro` package, without the vision models that it would load."""
    for package in ("dro", f"dro.{name.partition('.')[0]}"):
        if package not in sys.modules:
            if (spec := importlib.util.find_spec(package)) is None:
                raise ModuleNotFoundError(name=package)
            sys.modules[package] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"dro.{name}")


def _seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def _quietly(call):
    def quiet():
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return call()

    return quiet
