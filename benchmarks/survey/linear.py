"""Robust fits beside the peers' plain ones, each at the loosest tolerance that reaches 1e-6."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from peers import dro_module, fastest_at_accuracy, fitting, plain_logistic, plain_ridge
from sklearn.base import clone
from sklearn.linear_model import (
    HuberRegressor,
    Lasso,
    LogisticRegression,
    LogisticRegressionCV,
    PoissonRegressor,
    RidgeCV,
)
from sklearn.svm import LinearSVC

import riskbound as rb

from .cases import Floor, Peer, case, sized
from .inputs import (
    heavy_tails,
    hundreds_of_classes,
    many_classes,
    rare_categories,
    rare_labels,
    rare_positives,
    real,
    single_precision,
    sorted_rows,
    wide,
    wide_sparse,
    word_counts,
)

ROBUST, PLAIN = rb.ChiSquare(0.1), rb.ChiSquare(0)
KINDS = heavy_tails, rare_categories, sorted_rows, single_precision
CLASSES = sized(heavy_tails, 1_000, 10_000)
NUMBERS = [*sized(heavy_tails, 1_000, 10_000, target="number"), *real("abalone")]


def at_accuracy(model, X, y, makers):
    """Return the fastest maker to reach the optimum of `model`'s own objective at radius 0."""
    plain = clone(model).set_params(ambiguity=PLAIN).fit(X, y)
    optimum, shape = plain.objective_, plain.coef_.shape
    alpha = 1 / len(y) if model.alpha == "auto" else model.alpha

    def objective(peer):
        plain.coef_ = w = np.reshape(peer.coef_, shape)
        plain.intercept_ = np.zeros_like(plain.intercept_) + peer.intercept_
        penalty = model.l1_ratio * np.abs(w).sum() + (1 - model.l1_ratio) * np.sum(w**2) / 2
        return plain.losses(X, y).mean() + alpha * penalty

    return Peer(*fastest_at_accuracy(makers, objective, optimum))


@case(
    rb.RobustClassifier,
    on=[
        *(source for kind in (*KINDS, rare_positives) for source in sized(kind, 1_000, 30_000)),
        *sized(many_classes, 1_000, 5_000),
        *real("breast cancer", "horse colic", "glass"),
    ],
)
def logistic(X, y):
    yield partial(rb.RobustClassifier().fit, X, y)
    yield Peer(*plain_logistic(X, y))


@case(
    rb.RobustRegressor,
    on=[
        *(source for kind in KINDS for source in sized(kind, 1_000, 30_000, target="number")),
        *real("crime", "abalone", "automobile", "forest fires"),
    ],
)
def squared(X, y):
    yield partial(rb.RobustRegressor().fit, X, y)
    yield Peer(*plain_ridge(X, y))


@case(
    rb.RobustClassifier,
    on=[*sized(word_counts, 5_000), *real("SMS")],
    label="sparse L1",
    l1_ratio=1,
)
@case(rb.RobustClassifier, on=sized(word_counts, 1_000, 5_000), label="sparse L2", l1_ratio=0)
def sparse(X, y, l1_ratio):
    yield partial(rb.RobustClassifier(l1_ratio=l1_ratio).fit, X, y)

    def objective(model):
        losses = np.logaddexp(0, (1 - 2 * y) * model.decision_function(X))
        penalty = np.abs(model.coef_).sum() if l1_ratio else np.sum(model.coef_**2) / 2
        return (losses.sum() + penalty) / len(y)

    # liblinear penalises the intercept, which a large intercept_scaling all but undoes.
    make = partial(fitting, LogisticRegression, X, y, l1_ratio=l1_ratio, random_state=0)
    makers = {
        f"liblinear, scaling {scaling}": make(solver="liblinear", intercept_scaling=scaling)
        for scaling in (10, 100)
    }
    # The stochastic solvers take seconds to lose.
    makers |= {} if l1_ratio else {solver: make(solver=solver) for solver in ("newton-cg", "lbfgs")}
    optimum = rb.RobustClassifier(PLAIN, l1_ratio=l1_ratio).fit(X, y).objective_
    yield Peer(*fastest_at_accuracy(makers, objective, optimum))


@case(rb.RobustClassifier, on=[*sized(wide_sparse, 300, 1_000), *real("SMS")])
def wide_hinge(X, y):
    model = rb.RobustClassifier(loss="hinge", fit_intercept=False)
    yield partial(model.fit, X, y)
    make = fitting(LinearSVC, X, y, loss="hinge", fit_intercept=False, random_state=0)
    yield at_accuracy(model, X, y, {"LinearSVC": make})


@case(rb.RobustClassifier, on=sized(wide_sparse, 300, 1_000))
def wide_cvar(X, y):
    yield partial(rb.RobustClassifier(rb.CVaR(0.9)).fit, X, y)
    yield Floor("one plain fit", partial(LogisticRegression(solver="liblinear").fit, X, y))


@case(rb.RobustClassifier, on=sized(hundreds_of_classes, 500, 100, grows=False))
def wide_softmax(X, y):
    yield partial(rb.RobustClassifier().fit, X, y)
    peer = LogisticRegression(max_iter=1000)
    yield Peer("lbfgs, at its default tol", partial(peer.fit, X, y))


@case(rb.RobustClassifier, on=sized(hundreds_of_classes, 60, grows=False))
def wide_softmax_cvar(X, y):
    yield partial(rb.RobustClassifier(rb.CVaR(0.9)).fit, X, y)
    yield Floor("one plain fit", partial(LogisticRegression(max_iter=1000).fit, X, y))


@case(rb.RobustRegressor, on=sized(wide, 20_000), label="wide ridge, KL", ambiguity=rb.KL(0.1))
@case(rb.RobustRegressor, on=sized(wide, 20_000), label="wide ridge, absolute", loss="absolute")
@case(rb.RobustRegressor, on=sized(wide, 20_000))
def wide_ridge(X, y, **options):
    yield partial(rb.RobustRegressor(**options).fit, X, y)
    yield Peer(*plain_ridge(X, y))


@case(rb.RobustRegressor, on=sized(wide, 20_000))
def wide_lasso(X, y):
    yield partial(rb.RobustRegressor(l1_ratio=1).fit, X, y)
    yield Peer("Lasso, at its default tol", partial(Lasso(1 / len(y)).fit, X, y))


@case(rb.RobustClassifier, on=sized(heavy_tails, 1_000, grows=False))
def no_penalty(X, y):
    yield partial(rb.RobustClassifier(ROBUST, alpha=0).fit, X, y)
    kind = dro_module("linear_model.chi2_dro").Chi2DRO
    peer = kind(input_dim=X.shape[1], model_type="logistic", solver="CLARABEL")
    peer.update({"eps": 0.1})
    yield Peer("dro, which fits the same robust model", partial(peer.fit, X, 2.0 * y - 1))


@case(rb.RobustClassifier, on=sized(heavy_tails, 1_000, 4_000), label="hinge", loss="hinge")
@case(rb.RobustClassifier, on=CLASSES, label="squared hinge", loss="squared_hinge")
def margins(X, y, loss):
    # LinearSVC would penalise an intercept.
    model = rb.RobustClassifier(ROBUST, loss=loss, fit_intercept=False)
    yield partial(model.fit, X, y)
    make = fitting(LinearSVC, X, y, loss=loss, fit_intercept=False, random_state=0)
    yield at_accuracy(model, X, y, {"LinearSVC": make})


@case(rb.RobustRegressor, on=NUMBERS)
def quantile(X, y):
    model = rb.RobustRegressor(ROBUST, loss="quantile", quantile=0.9, alpha=0)
    yield partial(model.fit, X, y)
    from statsmodels.regression.quantile_regression import QuantReg

    padded = np.column_stack([X, np.ones(len(y))])

    def fit(tol):
        found = QuantReg(y, padded).fit(0.9, p_tol=tol).params
        return SimpleNamespace(coef_=found[:-1], intercept_=found[-1])

    yield at_accuracy(model, X, y, {"QuantReg": lambda tol: partial(fit, tol)})


@case(rb.RobustRegressor, on=NUMBERS)
def huber(X, y):
    yield partial(rb.RobustRegressor(ROBUST, loss="huber").fit, X, y)
    yield Peer("HuberRegressor, at its default tol", partial(HuberRegressor().fit, X, y))


@case(rb.RobustRegressor, on=[*sized(sorted_rows, 1_000, 30_000, target="count"), *real("abalone")])
def poisson(X, y):
    model = rb.RobustRegressor(ROBUST, loss="poisson")
    yield partial(model.fit, X, y)
    make = partial(fitting, PoissonRegressor, X, y, alpha=1 / len(y))
    yield at_accuracy(model, X, y, {s: make(solver=s) for s in ("newton-cholesky", "lbfgs")})


@case(rb.RobustRegressor, on=[*NUMBERS[:2], *real("crime")])
def lasso(X, y):
    model = rb.RobustRegressor(l1_ratio=1, alpha=0.01 * y.std())
    yield partial(model.fit, X, y)
    make = partial(fitting, Lasso, X, y, alpha=model.alpha)
    yield at_accuracy(model, X, y, {"Lasso": make(), "Lasso, Gram": make(precompute=True)})


@case(rb.RobustClassifier, on=CLASSES, label="KL", ambiguity=rb.KL(0.02))
@case(rb.RobustClassifier, on=CLASSES, label="CVaR", ambiguity=rb.CVaR(0.8))
@case(rb.RobustClassifier, on=CLASSES, label="WorstGroup", ambiguity=rb.WorstGroup())
@case(rb.RobustClassifier, on=CLASSES, label="max_norm", max_norm=1)
def other_sets(X, y, **options):
    yield partial(rb.RobustClassifier(**options).fit, X, y, subgroups=rare_labels(len(y)))
    yield Floor("one plain fit", plain_logistic(X, y)[1])


@case(
    rb.RobustClassifier, on=[*sized(single_precision, 100, 100_000), *sized(many_classes, 20_000)]
)
def predict_proba(X, y):
    yield partial(rb.RobustClassifier().fit(X, y).predict_proba, X)
    yield Peer("LogisticRegression", partial(LogisticRegression().fit(X, y).predict_proba, X))


@case(rb.RobustClassifierCV, on=[*CLASSES, *real("breast cancer")])
def tuned_classifier(X, y):
    yield partial(rb.RobustClassifierCV().fit, X, y)
    options = {"scoring": "neg_log_loss", "max_iter": 1000, "use_legacy_attributes": False}
    peer = LogisticRegressionCV(l1_ratios=[0], **options)
    yield Peer("LogisticRegressionCV, penalty only", partial(peer.fit, X, y))


@case(rb.RobustRegressorCV, on=[*NUMBERS[:2], *real("crime")])
def tuned_regressor(X, y):
    yield partial(rb.RobustRegressorCV().fit, X, y)
    yield Peer("RidgeCV, penalty only", partial(RidgeCV(np.logspace(-4, 4, 10), cv=5).fit, X, y))


@case(
    rb.risk_path,
    on=sized(heavy_tails, 10_000, grows=False),
    label="twenty radii, hinge",
    loss="hinge",
)
@case(
    rb.risk_path,
    on=sized(heavy_tails, 10_000, grows=False),
    label="twenty radii, lasso",
    l1_ratio=1,
    alpha=1e-3,
)
@case(rb.risk_path, on=sized(heavy_tails, 10_000, grows=False))
def twenty_radii(X, y, **options):
    radii = np.geomspace(0.001, 0.3, 20)
    yield partial(rb.risk_path, rb.RobustClassifier(**options), X, y, radii)
    models = [rb.RobustClassifier(rb.ChiSquare(radius), **options) for radius in radii]
    yield Floor("a fit from scratch at each", lambda: [model.fit(X, y) for model in models])


@case(rb.risk_path, on=[*CLASSES, *real("glass")])
def default_radii(X, y):
    yield partial(rb.risk_path, rb.RobustClassifier(), X, y)
    yield Floor("one robust fit", partial(rb.RobustClassifier(ROBUST).fit, X, y))
