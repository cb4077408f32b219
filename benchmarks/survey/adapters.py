"""RobustLoss beside its peers, and whole boosted fits beside plain ones."""

import importlib
from functools import partial

import numpy as np
from peers import dro_module

import riskbound as rb
from riskbound.adapters import boosting

from .cases import Floor, Peer, case, sized
from .inputs import heavy_tails, many_classes, pareto_losses, rare_categories, real, sorted_losses

BATCHES = [*sized(pareto_losses, 64, 100_000), *sized(sorted_losses, 4_096)]
CLASSES = [*sized(heavy_tails, 1_000, 20_000), *sized(many_classes, 2_000, k=10)]
NUMBERS = [*sized(rare_categories, 20_000, target="number"), *real("abalone")]


def backward(reduce, values):
    import torch

    torch.set_num_threads(1)
    losses = torch.tensor(values, dtype=torch.float32, requires_grad=True)

    def step():
        losses.grad = None
        reduce(losses).backward()

    return step


def robust_loss(ambiguity):
    from riskbound.adapters.torch import RobustLoss

    return RobustLoss(ambiguity)


@case("RobustLoss", on=BATCHES)
def chi_square(losses):
    yield backward(robust_loss(rb.ChiSquare(2)), losses)
    theirs = dro_module("neural_model.fdro_utils").RobustLoss(1, 0, "chi-square", 1e-4)
    yield Peer("dro, tol=0.0001", backward(theirs._compute_robust_loss, losses))


@case("RobustLoss", on=BATCHES)
def cvar(losses):
    yield backward(robust_loss(rb.CVaR(0.25)), losses)
    from sqwash import SuperquantileReducer

    yield Peer("sqwash", backward(SuperquantileReducer(0.25), losses))


def module_rows(n):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, 20)).astype(np.float32), rng.integers(4, size=n)


@case("certify_module", on=sized(module_rows, 2_000, 200_000))
def batches_of_256(X, y):
    import torch

    from riskbound.adapters.torch import certify_module

    torch.set_num_threads(1)
    nn = torch.nn
    module = nn.Sequential(nn.Linear(20, 64), nn.ReLU(), nn.Linear(64, 4))
    loader = list(zip(torch.from_numpy(X).split(256), torch.from_numpy(y).split(256), strict=True))
    yield partial(certify_module, module, loader, metrics=["accuracy", "recall"])
    yield Floor("the forward pass", torch.no_grad()(lambda: [module(X) for X, _ in loader]))


def booster(robust, library, sources, **options):
    @case(robust, on=sources)
    def twenty_rounds(X, y):
        yield partial(robust(rb.ChiSquare(0.5), n_estimators=20, n_jobs=1).fit, X, y)
        plain = getattr(importlib.import_module(library), robust.__name__.removeprefix("Robust"))
        yield Floor(
            "the plain booster", partial(plain(n_estimators=20, n_jobs=1, **options).fit, X, y)
        )


booster(boosting.RobustLGBMClassifier, "lightgbm", CLASSES, verbose=-1)
booster(boosting.RobustLGBMRegressor, "lightgbm", NUMBERS, verbose=-1)
booster(boosting.RobustXGBClassifier, "xgboost", CLASSES)
booster(boosting.RobustXGBRegressor, "xgboost", NUMBERS)
