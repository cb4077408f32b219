"""Certificates for a fitted model."""

from functools import partial

from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeRegressor

import riskbound as rb
from riskbound.audit import certify_losses, row_losses, weak_spots_in_losses

from .ambiguity import LOSSES
from .bounds import one_mean
from .cases import Floor, Peer, case, sized
from .inputs import heavy_tails, many_classes, rare_categories, rare_labels, real, single_precision

TABLES = [*sized(heavy_tails, 1_000, 50_000), *real("horse colic")]
UNSCALED = sized(single_precision, 1_000, 50_000)
WITH_CLASSES = [*TABLES, *sized(many_classes, 20_000)]


def fitted(X, y):
    return LogisticRegression().fit(X, y)


def its_log_loss(model, X, y):
    return lambda: log_loss(y, model.predict_proba(X))


@case(row_losses, on=WITH_CLASSES)
def log_losses(X, y):
    model = fitted(X, y)
    yield partial(row_losses, model, X, y, loss="log_loss")
    yield Peer("sklearn.metrics.log_loss", its_log_loss(model, X, y))


@case(rb.certify, on=WITH_CLASSES)
def subgroups_and_tail(X, y):
    model, labels = fitted(X, y), rare_labels(len(y))
    yield partial(rb.certify, model, X, y, loss="log_loss", subgroups=labels, share=0.1)
    yield Floor("sklearn.metrics.log_loss", its_log_loss(model, X, y))


@case(certify_losses, on=LOSSES)
def tail(losses):
    yield partial(certify_losses, losses, loss="absolute_error", bounds=(0, 1), share=0.1)
    yield one_mean(losses)


@case(rb.certify_in_sample, on=UNSCALED, label="rounded", method="rounded")
@case(rb.certify_in_sample, on=UNSCALED, label="PAC-Bayes", method="pac_bayes")
@case(rb.certify_in_sample, on=UNSCALED, label="covering", method="covering")
@case(rb.certify_in_sample, on=UNSCALED, label="leave one out", method="leave_one_out")
def in_sample(X, y, method):
    yield partial(rb.certify_in_sample, fitted(X, y), X, y, method=method)
    yield Floor("one plain fit", partial(fitted, X, y))


def one_tree(X, losses):
    tree = DecisionTreeRegressor(max_depth=3, min_samples_leaf=0.02)
    return Floor("a tree of depth 3 on half the rows", partial(tree.fit, X[::2], losses[::2]))


@case(rb.weak_spots, on=TABLES)
def of_a_model(X, y):
    model = fitted(X, y)
    yield partial(rb.weak_spots, model, X, y)
    yield one_tree(X, row_losses(model, X, y))


@case(weak_spots_in_losses, on=sized(rare_categories, 1_000, 30_000))
def of_errors(X, y):
    yield partial(weak_spots_in_losses, y, X, loss="error")
    yield one_tree(X, y)
