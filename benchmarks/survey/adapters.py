"""RobustLoss beside its peers, and whole boosted fits beside plain ones."""

from functools import partial

import lightgbm
import torch
import xgboost
from adapter_speed import dro_loss, step
from sqwash import SuperquantileReducer

import riskbound as rb
from riskbound.adapters import boosting
from riskbound.adapters.torch import RobustLoss

from .cases import Floor, Peer, case, sized
from .inputs import heavy_tails, many_classes, pareto_losses, rare_categories, real, sorted_losses

BATCHES = [*sized(pareto_losses, 64, 100_000), *sized(sorted_losses, 4_096)]
CLASSES = [*sized(heavy_tails, 1_000, 20_000), *sized(many_classes, 2_000, k=10)]
NUMBERS = [*sized(rare_categories, 20_000, target="number"), *real("abalone")]


def backward(reduce, losses):
    torch.set_num_threads(1)
    return partial(step, reduce, torch.tensor(losses, dtype=torch.float32, requires_grad=True))


@case(RobustLoss, on=BATCHES)
def chi_square(losses):
    yield backward(RobustLoss(rb.ChiSquare(2)), losses)
    yield Peer("dro, tol=0.0001", backward(dro_loss(2, 1e-4), losses))


@case(RobustLoss, on=BATCHES)
def cvar(losses):
    yield backward(RobustLoss(rb.CVaR(0.25)), losses)
    yield Peer("sqwash", backward(SuperquantileReducer(0.25), losses))


def booster(robust, plain, sources):
    @case(robust, on=sources)
    def twenty_rounds(X, y):
        yield partial(robust(rb.ChiSquare(0.5), n_estimators=20, n_jobs=1).fit, X, y)
        yield Floor("the plain booster", partial(plain(n_estimators=20, n_jobs=1).fit, X, y))


booster(boosting.RobustLGBMClassifier, partial(lightgbm.LGBMClassifier, verbose=-1), CLASSES)
booster(boosting.RobustLGBMRegressor, partial(lightgbm.LGBMRegressor, verbose=-1), NUMBERS)
booster(boosting.RobustXGBClassifier, xgboost.XGBClassifier, CLASSES)
booster(boosting.RobustXGBRegressor, xgboost.XGBRegressor, NUMBERS)
