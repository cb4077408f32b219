"""Independent answers, from conic programmes and bisection."""

import warnings

import cvxpy as cp
import numpy as np
from scipy.optimize import brentq
from scipy.special import xlogy

from riskbound import KL, ChiSquare, CVaR


def solve(problem):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")
        try:
            problem.solve(solver="CLARABEL", tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        except cp.SolverError:
            problem.solve(solver="CLARABEL", max_step_fraction=0.8, warm_start=False)
    return problem.value


def shares_of(weights, n_rows):
    return np.full(n_rows, 1 / n_rows) if weights is None else weights / np.sum(weights)


def chi_square_by_bisection(losses, radius, weights=None):
    """Minimise the dual, η + √((1 + radius)·E(loss − η)₊²), by finding its slope's root."""
    shares = shares_of(weights, len(losses))
    losses, shares = np.asarray(losses, float)[shares > 0], shares[shares > 0]
    if radius == 0:
        return shares @ losses
    top, width = losses.max(), np.ptp(losses)
    if shares[losses == top].sum() * (1 + radius) >= 1 - 1e-13:
        return top
    below = (losses - top) / width

    def norm(eta):
        return np.sqrt((1 + radius) * (shares @ np.maximum(below - eta, 0) ** 2))

    def slope(eta):
        return norm(eta) - (1 + radius) * (shares @ np.maximum(below - eta, 0))

    second = below[below < 0].max()
    eta = brentq(slope, -2 - 1 / np.sqrt(radius), second, xtol=1e-300, maxiter=2000)
    return top + width * (eta + norm(eta))


# One line a loss, as a CVXPY expression of the scores f, the targets y and the estimator.
LOSSES = {
    "logistic": lambda f, y, m: cp.logistic(-cp.multiply(y, f)),
    "hinge": lambda f, y, m: cp.pos(1 - cp.multiply(y, f)),
    "squared_hinge": lambda f, y, m: cp.square(cp.pos(1 - cp.multiply(y, f))),
    "squared": lambda f, y, m: cp.square(y - f) / 2,
    "absolute": lambda f, y, m: cp.abs(y - f),
    "quantile": lambda f, y, m: cp.maximum(m.quantile * (y - f), (m.quantile - 1) * (y - f)),
    "huber": lambda f, y, m: cp.huber(y - f, m.huber_delta) / 2,
    "poisson": lambda f, y, m: cp.exp(f) - y + xlogy(y, y) - cp.multiply(y, f),
    "gamma": lambda f, y, m: cp.exp(np.log(y) - f) - 1 + f - np.log(y),
    "tweedie": lambda f, y, m: _tweedie(f, y, m.power),
}


def _tweedie(f, y, p):
    constant = y ** (2 - p) / ((1 - p) * (2 - p))
    return constant + cp.multiply(y, cp.exp((1 - p) * f)) / (p - 1) + cp.exp((2 - p) * f) / (2 - p)


def row_losses(model, scores, y):
    if not hasattr(model, "class_weight"):
        return LOSSES[model.loss](scores[:, 0], y, model)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) == 2:
        return LOSSES[model.loss](scores[:, 0], 2 * codes - 1, model)
    own = cp.sum(cp.multiply(np.eye(len(classes))[codes], scores), axis=1)
    return cp.log_sum_exp(scores, axis=1) - own


def conic_risk(ambiguity, losses, shares, size, groups):
    """Return the dual form of the worst case, and its constraints."""
    eta, excess = cp.Variable(), cp.Variable(len(shares))
    if ambiguity.radius_at(size) == 0:
        return shares @ losses, []
    if isinstance(ambiguity, ChiSquare):
        norm = cp.norm(cp.multiply(np.sqrt(shares), excess))
        risk = eta + np.sqrt(1 + ambiguity.radius_at(size)) * norm
        return risk, [excess >= losses - eta, excess >= 0]
    if isinstance(ambiguity, CVaR):
        return eta + shares @ cp.pos(losses - eta) / ambiguity.share, []
    if isinstance(ambiguity, KL):
        tau, tilted = cp.Variable(nonneg=True), cp.Variable(len(shares))
        cone = cp.ExpCone(excess, tau * np.ones(len(shares)), tilted)
        return eta + ambiguity.radius * tau, [excess >= losses - eta, cone, shares @ tilted <= tau]
    within = [shares * (groups == label) for label in np.unique(groups)]
    return cp.max(np.array([row / row.sum() for row in within]) @ losses), []


def conic_problem(model, X, y, weights=None, groups=None):
    """Return the estimator's problem, and expressions for its coefficients and intercepts."""
    size = len(X) if weights is None else max(weights.sum(), np.count_nonzero(weights))
    shares = shares_of(weights, len(X))
    X, y, groups, shares = (a if a is None else a[shares > 0] for a in (X, y, groups, shares))
    # In standard units, without which the conic solver is the less accurate of the two.
    center = X.mean(axis=0) * model.fit_intercept
    scale = np.sqrt(np.mean((X - center) ** 2, axis=0))
    scale[np.ptp(X, axis=0) == 0] = np.abs(X[0, np.ptp(X, axis=0) == 0]) + 1
    n_classes = len(np.unique(y)) if hasattr(model, "class_weight") else 1
    n_scores = n_classes if n_classes > 2 else 1
    w, b = cp.Variable((X.shape[1], n_scores)), cp.Variable((1, n_scores))
    scores = ((X - center) / scale) @ w + np.full((len(X), 1), float(model.fit_intercept)) @ b
    coef = cp.multiply(1 / scale[:, None], w)
    losses = row_losses(model, scores, y)
    risk, constraints = conic_risk(model.ambiguity or ChiSquare(), losses, shares, size, groups)
    if model.max_norm is not None:
        constraints.append(_norm(model, coef) <= model.max_norm)
    problem = cp.Problem(cp.Minimize(risk + _penalty(model, coef, size)), constraints)
    return problem, coef.T, b[0] * float(model.fit_intercept) - center @ coef


# Some versions of CVXPY find a shape by summing uninitialised memory.
@np.errstate(invalid="ignore", over="ignore")
def conic_objective(model, X, y, weights=None, groups=None):
    """Return the objective at the conic solver's answer, which is at least the optimum."""
    problem, coef, intercept = conic_problem(model, X, y, weights, groups)
    solve(problem)
    coef, intercept = coef.value, intercept.value
    if model.max_norm is not None:
        coef = coef / max(_norm(model, coef).value / model.max_norm, 1)
    return objective(model, X, y, coef, intercept, weights, groups)


def objective(model, X, y, coef, intercept, weights=None, groups=None):
    """Evaluate the objective with none of the solver's code."""
    coef = np.atleast_2d(coef)
    size = len(X) if weights is None else max(weights.sum(), np.count_nonzero(weights))
    kept = shares_of(weights, len(X)) > 0
    losses = np.zeros(len(X))
    scores = cp.Constant(np.asarray(X, float)[kept] @ coef.T + intercept)
    losses[kept] = row_losses(model, scores, y[kept]).value
    risk = (model.ambiguity or ChiSquare()).worst_case(losses, weights, groups).value
    return risk + float(_penalty(model, coef, size).value)


def _penalty(model, coef, size):
    alpha = 1 / size if model.alpha == "auto" else model.alpha
    penalty = alpha * (1 - model.l1_ratio) * cp.sum_squares(coef) / 2
    return penalty + alpha * model.l1_ratio * cp.sum(cp.abs(coef)) if model.l1_ratio else penalty


def _norm(model, coef):
    return model.l1_ratio * cp.sum(cp.abs(coef)) + (1 - model.l1_ratio) * cp.norm(coef, "fro")
