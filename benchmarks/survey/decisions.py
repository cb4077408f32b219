"""A user's own loss beside CVXPY with Clarabel, and Wasserstein fits beside dro."""

from functools import partial

import numpy as np
from peers import dro_module
from scipy.optimize import LinearConstraint

import riskbound as rb

from .cases import Floor, Peer, case, sized


def portfolio(n, assets):
    """Return losses with three common factors and heavy tails, and ten groups of scenarios."""
    rng = np.random.default_rng(0)
    means = rng.uniform(0, 0.01, assets)
    common = 0.02 * rng.standard_t(5, (n, 3)) @ rng.normal(0.5, 0.5, (3, assets))
    own = rng.uniform(0.01, 0.05, assets) * rng.standard_t(5, (n, assets))
    return -(means + common + own), rng.integers(10, size=n)


def linear_signal(n, columns):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, columns)) + rng.normal(size=(n, 1)) / 2
    return X, X @ rng.normal(size=columns) / 4 + rng.logistic(size=n)


PORTFOLIOS = [
    *sized(portfolio, 2_000, assets=20, grows=False),
    *sized(portfolio, 10_000, assets=50),
]
SIGNALS = sized(linear_signal, 10_000, columns=50)


def invest(losses, ambiguity, groups=None):
    ones = np.ones(losses.shape[1])
    limits = {"bounds": (0, None), "constraints": LinearConstraint(ones, 1, 1)}
    return rb.minimize_risk(
        losses.dot, ones / ones.size, ambiguity, jac=lambda x: losses, subgroups=groups, **limits
    )


@case(rb.minimize_risk, on=PORTFOLIOS, label="ChiSquare", ambiguity=rb.ChiSquare(0.1))
@case(rb.minimize_risk, on=PORTFOLIOS, label="KL", ambiguity=rb.KL(0.1))
@case(rb.minimize_risk, on=PORTFOLIOS, label="CVaR", ambiguity=rb.CVaR(0.1))
@case(rb.minimize_risk, on=PORTFOLIOS, label="WorstGroup", ambiguity=rb.WorstGroup())
def long_only(losses, groups, ambiguity):
    yield partial(invest, losses, ambiguity, groups)
    import cvxpy as cp

    def conic(**options):
        x = cp.Variable(losses.shape[1], nonneg=True)
        risk = ambiguity.expression(losses @ x, subgroups=groups)
        return cp.Problem(cp.Minimize(risk), [cp.sum(x) == 1]).solve(solver="CLARABEL", **options)

    # Clarabel's default steps often fail on many exponential cones.
    options = {"max_step_fraction": 0.8} if ambiguity.name == "kl" else {}
    ours, theirs = invest(losses, ambiguity, groups).value, conic(**options)
    assert ours <= theirs + 1e-6 * abs(theirs)
    yield Peer("CVXPY with Clarabel", partial(conic, **options))


@case(rb.optimal_value_bound, on=sized(portfolio, 2_000, 20_000, assets=5))
def around_a_free_solver(losses, groups):
    losses = losses.clip(-0.5, 0.5)

    def best_asset(some):
        return some.mean(axis=0).argmin()

    yield partial(
        rb.optimal_value_bound, best_asset, lambda x, some: some[:, x], losses, bounds=(-0.5, 0.5)
    )
    yield Floor("one bound on a mean", partial(rb.mean_bound, losses[:, 0], bounds=(-0.5, 0.5)))


@case(rb.Wasserstein, on=SIGNALS, label="logistic", loss="logistic", theirs="logistic")
@case(rb.Wasserstein, on=SIGNALS, label="hinge", loss="hinge", theirs="svm")
@case(rb.Wasserstein, on=SIGNALS, label="absolute", loss="absolute", theirs="lad")
@case(rb.Wasserstein, on=SIGNALS, label="squared", loss="squared", theirs="ols")
def moved_features(X, y, loss, theirs):
    classify, radius = theirs in ("logistic", "svm"), 0.05
    kind, y = (rb.RobustClassifier, np.sign(y)) if classify else (rb.RobustRegressor, y)
    yield partial(kind(rb.Wasserstein(radius), loss=loss, alpha=0).fit, X, y)
    peer = dro_module("linear_model.wasserstein_dro").WassersteinDRO(X.shape[1], theirs)
    peer.update({"eps": radius**2 if loss == "squared" else radius, "p": 2})
    yield Peer("dro", partial(peer.fit, X, y))
