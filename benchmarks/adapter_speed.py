"""RobustLoss against its peers, and a round of robust boosting against a plain one.

Install the peers with `pip install torch` and `pip install --no-deps dro==0.4.3 sqwash==0.1.0`.
"""

import importlib.util
import runpy
import time
import warnings
from functools import cache, partial
from pathlib import Path

import numpy as np
from tables import simulated
from threadpoolctl import threadpool_limits
from timing import milliseconds, print_table, race

from riskbound import KL, ChiSquare, CVaR, WorstGroup
from riskbound.adapters import boosting

ROUNDS = 40


@cache
def _dro_module():
    # Importing the package would load its vision models too.
    folder = Path(importlib.util.find_spec("dro").origin).parent
    return runpy.run_path(folder / "neural_model" / "fdro_utils.py")


def dro_loss(radius, tol):
    return _dro_module()["RobustLoss"](radius / 2, 0, "chi-square", tol)._compute_robust_loss


def step(reduce, losses):
    losses.grad = None
    reduce(losses).backward()


def loss_rows():
    import sqwash
    import torch

    from riskbound.adapters.torch import RobustLoss

    peers = [
        (ChiSquare(r), f"dro, tol={tol:g}", dro_loss(r, tol))
        for r in (0.1, 1, 4)
        for tol in (1e-2, 1e-4)  # Its default, and a finer one.
    ]
    peers += [(CVaR(s), "sqwash", sqwash.SuperquantileReducer(s)) for s in (0.5, 0.1)]
    torch.set_num_threads(1)
    for n_rows in (256, 10_000, 1_000_000):
        values = np.random.default_rng(0).exponential(size=n_rows).astype(np.float32)
        losses = torch.from_numpy(values).requires_grad_()
        for ambiguity, name, peer in peers:
            both = RobustLoss(ambiguity), peer
            calls = [partial(step, reduce, losses) for reduce in both]
            ours, theirs, sort = race(*calls, partial(np.sort, values.astype(float)), seconds=0.3)
            exact = ambiguity.worst_case(values).value
            errors = " / ".join(f"{abs(f(losses).item() / exact - 1):.0e}" for f in both)
            times = milliseconds(ours), milliseconds(theirs), f"{theirs / ours:.1f}×"
            yield f"{n_rows:,}", repr(ambiguity), name, *times, errors, milliseconds(sort)


def round_times(fits):
    """Return each fit's CPU time for a round, apart from the time to bin the data."""

    def timed(fit, n_rounds):
        start = time.process_time()
        fit(n_rounds)
        return time.process_time() - start

    times = np.min([[[timed(f, n) for n in (1, 1 + ROUNDS)] for f in fits] for _ in range(2)], 0)
    return (times[:, 1] - times[:, 0]) / ROUNDS


def boosting_rows(sets):
    import lightgbm
    import xgboost

    def fit(kind, X, y, n_rounds, **more):
        kind(n_estimators=n_rounds, n_jobs=1).fit(X, y, **more)

    for plain, robust, classify in [
        (partial(lightgbm.LGBMClassifier, verbose=-1), boosting.RobustLGBMClassifier, True),
        (partial(lightgbm.LGBMRegressor, verbose=-1), boosting.RobustLGBMRegressor, False),
        (xgboost.XGBClassifier, boosting.RobustXGBClassifier, True),
        (xgboost.XGBRegressor, boosting.RobustXGBRegressor, False),
    ]:
        X, y = simulated(100_000, 20, classify=classify)
        groups = np.digitize(X[:, 0], [-1, 0, 1])
        fits = [partial(fit, partial(robust, s), X, y, subgroups=groups) for s in sets]
        base, *others = round_times([partial(fit, plain, X, y), *fits])
        yield robust.__name__, milliseconds(base), *(f"{other / base:.2f}×" for other in others)


def installed(*names):
    missing = [name for name in names if importlib.util.find_spec(name) is None]
    if missing:
        print(f"\nSkipped a table that needs {' and '.join(missing)}.")
    return not missing


def run(data):
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Bisection not converge")
        if installed("torch", "sqwash", "dro"):
            header = ["Losses", "Set", "Peer", "riskbound, ms", "Peer, ms", "Ratio"]
            header += ["Relative error, ours / theirs", "numpy.sort in float64, ms"]
            print_table(
                "RobustLoss, forward and backward, float32, one thread", header, loss_rows()
            )
        if installed("lightgbm", "xgboost"):
            sets = [ChiSquare(1), CVaR(0.5), KL(0.1), WorstGroup()]
            title = "A round of boosting at 100,000 × 20 on one thread, against a plain round"
            print_table(title, ["Model", "Plain, ms", *map(repr, sets)], boosting_rows(sets))
