"""Escande's bounds and the oracle inequality, against problems with known answers."""

import itertools
import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from sklearn.linear_model import Lasso

from riskbound import theory as th

GAUSSIAN_NORM = math.sqrt(8 / 3)


def coin_errors(n, p):
    heads = np.arange(n + 1)
    return np.abs(heads / n - p), stats.binom.pmf(heads, n, p)


def assert_bounds_hold(bounds, errors, chances):
    assert chances[errors > bounds.radius].sum() <= bounds.failure_chance
    assert chances @ errors**2 <= bounds.mean_square


@pytest.mark.parametrize("n", [1, 30, 1000])
@pytest.mark.parametrize("delta", [0.3, 1e-12])
def test_mcdiarmid_on_a_sum_of_exponentials(n, delta):
    # The difference of two standard exponentials has ‖·‖ₚ = (p!)^(1/p), at most p.
    width = th.mcdiarmid_width(total_norm=math.sqrt(n), largest_norm=1, failure_chance=delta)
    assert stats.gamma.sf(n + width, n) <= delta
    assert th.good_set_mcdiarmid_width(n, difference_norm=1, failure_chance=delta) == pytest.approx(
        width
    )


def test_bad_samples_count_against_the_confidence():
    # f is the sum of 50 exponentials, but infinite whenever one of them passes 7.
    bad = 1 - stats.expon.cdf(7) ** 50
    width = th.good_set_mcdiarmid_width(50, difference_norm=1, bad_chance=bad)
    assert bad + stats.gamma.sf(50 * stats.truncexpon.mean(7) + width, 50) <= 0.05
    assert (
        th.good_set_mcdiarmid_width(50, difference_norm=1, bad_chance=bad, failure_chance=0.04)
        == math.inf
    )
    for radius in th.minimizer_radius, th.quadratic_minimizer_radius:
        assert radius(50, condition=1, bad_chance=0.06) == math.inf
    assert th.minimizer_moment(50, condition=1, bad_chance=0.76) == math.inf


@given(st.lists(st.tuples(st.floats(-5, 5), st.floats(-5, 5)), min_size=1))
def test_stability_of_a_mean(pairs):
    # For the squared distance, τ = 1 and a(x, y) = 2|x − y|.
    x, y = np.transpose(pairs)
    gap = abs(x.mean() - y.mean())
    assert 4 * gap <= th.stability_distance(2 * np.abs(x - y).mean(), growth=1) + 1e-12
    assert 2 * gap <= th.minimizer_distance(2 * np.abs(x[:, None] - y).mean(), growth=1) + 1e-12


@given(
    st.floats(0.2, 3), st.floats(0.3, 1.9), st.floats(0.1, 5), st.floats(0, 0.04), st.floats(0, 3)
)
def test_general_bounds_match_their_printed_form(alpha, gamma, L, p, diameter):
    beta, n = max(alpha + gamma, 1), 5000
    gamma = beta - alpha
    c1, c2 = (4 * beta / gamma) ** (beta / gamma), 2 * max(4 * alpha / gamma, 1) ** (alpha / gamma)
    k = 2 ** (max(0, alpha - 1) + 2) * (L ** (-alpha / gamma) * diameter**alpha + c2)
    q, Q = min(gamma, 1), max(gamma, 1)
    rate = -math.log(0.05 - p) / n ** min(1, 2 / gamma - 1)
    power = c1 ** (q / beta) * n ** (-alpha / (beta * Q)) + 2 ** (1 / Q) * math.e * (
        2 * rate**0.5 + rate
    )
    power += (k ** (q / beta) + 2 ** (2 + 1 / Q) * n ** (1 - 1 / Q)) * p ** (q / (2 * beta))
    setting = {"condition": L, "bad_chance": p, "diameter": diameter}
    exponents = {"growth_exponent": beta, "smoothness_exponent": alpha}
    moment = L ** (beta / gamma) * (c1 * n ** (-alpha / gamma) + k * p**0.5)
    assert th.minimizer_moment(n, **setting, **exponents) == pytest.approx(moment, rel=1e-9, abs=0)
    assert th.minimizer_radius(n, **setting, **exponents) == pytest.approx(
        (L ** (1 / Q) * power) ** (1 / q), rel=1e-9, abs=0
    )
    assert th.minimizer_radius(n, **setting) <= th.quadratic_minimizer_radius(n, **setting)


def test_close_exponents_neither_overflow_nor_give_nan():
    close = {"smoothness_exponent": 1.999}
    assert th.minimizer_radius(10, condition=1, bad_chance=0.01, **close) == math.inf
    assert th.minimizer_moment(10**9, condition=1, **close) == 0
    assert th.minimizer_radius(10, condition=0) == 0


@pytest.mark.parametrize("beta", [1.5, 2, 2.5])
@pytest.mark.parametrize("n", [5, 10_000])
def test_general_bounds_for_a_power_objective(beta, n):
    # The loss |θ|^β/β − θx, with x = ±1, has τ = 1/β and a ≤ 2. The fit is average^(1/(β − 1)).
    halves, chances = coin_errors(n, 0.5)
    errors = (2 * halves) ** (1 / (beta - 1))
    setting = {"condition": 2 * beta, "growth_exponent": beta}
    assert chances[errors > th.minimizer_radius(n, **setting)].sum() <= 0.05
    assert chances @ errors**beta <= th.minimizer_moment(n, **setting)


@pytest.mark.parametrize(("n", "p"), [(1, 0.5), (50, 0.02), (5000, 0.5)])
def test_barycenters_of_two_points(n, p):
    errors, chances = coin_errors(n, p)
    assert_bounds_hold(th.hadamard_barycenter_error(n, distance_norm=1), errors, chances)
    assert chances[errors > th.stability_radius(n, smoothness=2, growth=1)].sum() <= 0.05
    shifts = th.wasserstein_barycenter_error(n, variance=p * (1 - p), convexity=1, smoothness=1)
    assert_bounds_hold(shifts, errors, chances)


def test_matrix_bernstein_on_diagonal_signs():
    # Each of the 50 diagonal entries is its own sum of 100 signs.
    for t in range(2, 100, 6):
        exact = 1 - stats.binom.cdf((100 + t) // 2 - 1, 100, 0.5) ** 50
        assert exact <= th.matrix_bernstein_tail(t, dimension=50, variance=100, scale=1 / 3) + 1e-15


@pytest.mark.parametrize("n", [10, 10**4, 10**9])
def test_covariance_and_eigenvector_bounds_on_gaussians(n):
    truth = np.diag([1, 0.5, 0.1])
    samples = stats.wishart.rvs(n, truth / n, size=500, random_state=0)
    setting = {"dimension": 3, "subgaussian_norm": GAUSSIAN_NORM}
    width = th.covariance_width(n, **setting)
    assert th.covariance_tail(width, n, **setting) == pytest.approx(0.05)
    assert (np.linalg.norm(samples - truth, 2, axis=(1, 2)) > width).mean() <= 0.05
    angles = np.arccos(np.abs(np.linalg.eigh(samples).eigenvectors[:, 0, -1]).clip(0, 1))
    assert_bounds_hold(th.eigenvector_error(n, gap=0.5, **setting), angles, np.full(500, 1 / 500))
    assert (angles > th.davis_kahan_angle(n, gap=0.5, **setting)).mean() <= 0.05


@pytest.mark.parametrize(
    "A", [np.eye(2), [[1, 2]], [[1, 1], [2, 2], [0, 0]], [[0.3, -1], [0.2, 0.1]]]
)
def test_hoffman_constant_against_every_subset(A):
    signs = [(*row, -1) for row in itertools.product((1, -1), repeat=2)]
    rows = np.array([*signs, (0, 0, 1), *((*row, 0) for row in A), (0, 0, 0.4)])
    subsets = (
        rows[list(chosen)]
        for size in (1, 2, 3)
        for chosen in itertools.combinations(range(len(rows)), size)
    )
    least = min(
        np.linalg.svdvals(each)[-1] for each in subsets if np.linalg.matrix_rank(each) == len(each)
    )
    assert th.lasso_hoffman_constant(A, penalty=0.4) == pytest.approx(1 / least)


@pytest.mark.parametrize("seed", range(4))
def test_lasso_growth_holds_over_its_ball(seed):
    rng = np.random.default_rng(seed)
    A, b, penalty = rng.normal(size=(4, 3)), rng.normal(size=4), 0.5
    best = Lasso(alpha=penalty / 4, fit_intercept=False, tol=1e-12, max_iter=10**6).fit(A, b).coef_
    radius = 2 * b @ b
    points = np.vstack(
        [best, radius * rng.dirichlet(np.ones(4), 2000)[:, :3] * rng.choice([-1, 1], (2000, 3))]
    )
    objective = ((points @ A.T - b) ** 2).sum(axis=1) / 2 + penalty * np.abs(points).sum(axis=1)
    growth = th.lasso_growth(
        A, penalty=penalty, target_norm=np.linalg.norm(b), coefficient_bound=radius
    )
    assert (objective - objective[0] >= growth * ((points - best) ** 2).sum(axis=1)).all()


@pytest.mark.parametrize("n", [10, 10**5])
def test_lasso_error_for_one_sign_feature(n):
    # x and y are signs that agree 90% of the time. The fit is the average of xy, less λ.
    _, chances = coin_errors(n, 0.9)
    products = 2 * np.arange(n + 1) / n - 1
    fits = np.sign(products) * np.maximum(np.abs(products) - 0.5, 0)
    norm = th.orlicz_norm([-1, 1], order=2)
    norms = {"feature_subgaussian_norm": norm, "target_subgaussian_norm": norm}
    bounds = th.lasso_error(n, feature_moments=[[1]], target_moment=1, penalty=0.5, **norms)
    assert_bounds_hold(bounds, np.abs(fits - 0.3), chances)
    assert "gap" in str(bounds)


POSITIVE = st.floats(0.01, 10)


@given(POSITIVE, POSITIVE, POSITIVE, POSITIVE)
def test_best_rho_beats_a_search(Z, curvature, G, P):
    setting = {"deviation": Z, "curvature": curvature, "gradient_norm": G, "comparator_penalty": P}
    best = th.oracle_inequality(**setting)
    search = optimize.minimize_scalar(
        lambda rho: th.oracle_inequality(absorbed=rho, **setting).excess_risk,
        bounds=(1e-9, 1 - 1e-9),
        options={"xatol": 1e-12},
    )
    assert best.excess_risk == pytest.approx(search.fun)
    assert best.absorbed == pytest.approx(search.x, rel=1e-3)


def test_oracle_inequality_leaves_a_large_baseline_alone():
    # R(θ) = 10 + θ²/2 and Rₙ(θ) = R(θ) − θ/10, so the fit is 0.1 and its risk 10.005.
    bound = th.oracle_inequality(deviation=0.1, curvature=1, absorbed=0.5)
    assert 10.005 <= 10 + bound.excess_risk == pytest.approx(10.02)


def test_oracle_inequality_without_noise():
    assert th.oracle_inequality(deviation=0, curvature=2, comparator_penalty=1) == th.OracleBound(
        1, 1, 0
    )
    assert th.oracle_inequality(deviation=0, curvature=2) == th.OracleBound(0, 0, 0)


@pytest.mark.parametrize("seed", range(5))
def test_oracle_inequality_holds_against_every_comparator(seed):
    rng = np.random.default_rng(seed)
    scales, center, noise = rng.uniform(0.5, 3, 3), rng.normal(size=3), rng.normal(size=3) / 3
    theta = cp.Variable(3)
    objective = scales @ cp.square(theta - center) / 2 - noise @ theta + 0.2 * cp.norm1(theta)
    cp.Problem(cp.Minimize(objective), [cp.abs(theta) <= 1]).solve("CLARABEL")
    for other in (center + rng.normal(size=(100, 3)) / 4).clip(-1, 1):
        bound = th.oracle_inequality(
            deviation=np.linalg.norm(noise),
            curvature=scales.min(),
            gradient_norm=np.linalg.norm(scales * (other - center)),
            comparator_penalty=0.2 * np.abs(other).sum(),
        )
        assert (
            scales @ ((theta.value - center) ** 2 - (other - center) ** 2) / 2 <= bound.excess_risk
        )
        assert np.linalg.norm(theta.value - other) <= bound.distance


@pytest.mark.parametrize("penalty", [0.001, 0.1])
def test_fixed_design_oracle_covers_the_lasso(penalty):
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(200, 8)), np.array([1, -0.5, 0, 0, 0, 0, 0, 0])
    targets = (X @ truth)[:, None] + 2 * rng.normal(size=(200, 300))
    fits = Lasso(alpha=penalty, fit_intercept=False).fit(X, targets).coef_
    excess = ((X @ (fits - truth).T) ** 2).mean(axis=0) / 2
    bound = th.fixed_design_oracle(200, rank=8, sigma=2, comparator_penalty=1.5 * penalty)
    assert (excess > bound.excess_risk).mean() <= 0.05
    assert bound.excess_risk <= 12 * np.quantile(excess, 0.95)


def test_random_design_oracle_covers_the_lasso():
    rng, truth = np.random.default_rng(0), np.array([0.3, 0.0])
    limits = {"x_bound": math.sqrt(8), "y_bound": 1.6, "coefficient_bound": 0.5}
    for _ in range(20):
        X = rng.choice([-2.0, 2.0], (3000, 2))
        y = X @ truth + rng.choice([-1, 1], 3000)
        error = Lasso(alpha=0.01, fit_intercept=False).fit(X, y).coef_ - truth
        bound = th.random_design_oracle(X, y, comparator_penalty=0.003, **limits)
        assert 2 * error @ error <= bound.excess_risk
        assert np.linalg.norm(error) <= bound.distance
    # The same problem in other units of x.
    limits |= {"x_bound": 10 * math.sqrt(8), "coefficient_bound": 0.05}
    scaled = th.random_design_oracle(10 * X, y, comparator_penalty=0.003, **limits)
    assert (scaled.excess_risk, scaled.distance) == pytest.approx(
        (bound.excess_risk, bound.distance / 10)
    )
