"""What must hold of every model of uncertainty, whatever the data."""

import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from riskbound import uncertain as un

seeds = st.integers(0, 10**6)
few = settings(max_examples=8)
awkward = arrays(
    float,
    st.tuples(st.integers(1, 6), st.just(4)),
    elements=st.sampled_from([0.0, 1.0, -1.0, 1e-6, 1e6]) | st.integers(-9, 9).map(float),
)
# Each takes a radius, and an array with a row for each of A's, which moves with it.
MODELS = {
    "NormBall": lambda rho, W: un.NormBall(rho, exact_columns=[0]),
    "Columnwise": lambda rho, W: un.Columnwise(rho * np.arange(3), rho),
    "Interval": lambda rho, W: un.Interval(rho * np.abs(W), rho),
    "Affine": lambda rho, W: un.Affine([W, W**2], W.T[:2], rho),
    "LFT": lambda rho, W: un.LFT(rho * W[:, :2], np.eye(2, 3), 0, np.eye(2) / 3, [("full", 2)], 1),
}
models = pytest.mark.parametrize("make", MODELS.values(), ids=MODELS)


def problem(seed):
    rng = np.random.default_rng(seed)
    m = rng.integers(2, 15)
    return rng.standard_t(3, (m, 3)), rng.normal(size=m), rng.normal(size=(m, 3))


@models
@few
@given(seeds, st.integers(-12, 12))
def test_row_order_and_units_change_nothing(make, seed, exponent):
    A, b, W = problem(seed)
    order, scale = np.random.default_rng(seed).permutation(len(b)), 10.0**exponent
    fit = un.robust_lstsq(A, b, make(0.2, W))
    other = un.robust_lstsq(scale * A[order], scale * b[order], make(0.2 * scale, W[order]))
    assert fit.converged
    assert other.converged
    assert other.value / scale == pytest.approx(fit.value, rel=3e-8)


@models
@few
@given(seeds, st.floats(0, 2), st.floats(1, 3))
def test_the_value_grows_with_the_radius_and_no_x_beats_it(make, seed, rho, factor):
    A, b, W = problem(seed)
    fit, wider = (un.robust_lstsq(A, b, make(size, W)) for size in (rho, rho * factor))
    assert fit.lower <= wider.value + 1e-12
    assert fit.lower <= un.worst_case_residual(A, b, wider.x, make(rho, W)).value + 1e-12


@models
@settings(max_examples=25)
@given(awkward, st.sampled_from([0, 1e-8, 1, 1e8]))
def test_finite_input_gives_ordered_finite_bounds(make, data, rho):
    A, b = data[:, :3], data[:, 3]
    fit = un.robust_lstsq(A, b, make(rho, np.ones_like(A)))
    assert np.isfinite(fit.x).all()
    assert 0 <= fit.lower <= fit.value < np.inf
    assert fit.attained <= fit.value


@given(seeds, st.integers(-12, 12))
def test_a_path_is_its_single_fits_in_any_order(seed, exponent):
    A, b, _ = problem(seed)
    scale, rhos = 10.0**exponent, np.random.default_rng(seed).permutation([0, 0.01, 0.3, 2, 50])
    path = un.robust_lstsq_path(scale * A, scale * b, scale * rhos)
    singles = [un.robust_lstsq(A, b, float(rho)).value for rho in rhos]
    assert [fit.value / scale for fit in path] == pytest.approx(singles, rel=1e-7, abs=1e-11)
    robustness = un.ls_robustness(scale * A[::-1], scale * b[::-1]) / scale
    assert robustness == pytest.approx(un.ls_robustness(A, b), rel=1e-6)


@pytest.mark.parametrize("uncertainty", ["norm", "columnwise"])
@few
@given(seeds)
def test_the_regressors_weights_are_repeats(uncertainty, seed):
    A, b, _ = problem(seed)
    counts = np.random.default_rng(seed).integers(4, size=len(b)) + (np.arange(len(b)) < 2)
    model = un.RobustLeastSquares(0.5, uncertainty=uncertainty)
    weighted = model.fit(A, b, counts).objective_
    repeated = model.fit(A.repeat(counts, axis=0), b.repeat(counts)).objective_
    assert weighted == pytest.approx(repeated, rel=1e-7)


@few
@given(seeds, st.sampled_from([1, 2, np.inf]), st.integers(-12, 12))
def test_psi_follows_the_units_and_ignores_row_order(seed, norm, exponent):
    M, scale = problem(seed)[0], 10.0**exponent
    found, other = (un.psi(N, cone="nonneg", norm=norm) for N in (M, scale * M[::-1]))
    assert [other.lower / scale, other.upper / scale] == pytest.approx([found.lower, found.upper])


RANGES = {
    "Box": lambda size: un.Box(-size, size),
    "Ellipsoid": lambda size: un.Ellipsoid(0, size),
    "Budget": un.Budget,
    "Polytope": lambda size: un.Polytope(np.r_[-np.eye(3), np.ones((1, 3))], np.full(4, size)),
    "Vertices": lambda size: un.Vertices(size * np.r_[np.eye(3), -np.eye(3)]),
}


@pytest.mark.parametrize("normal", RANGES.values(), ids=RANGES)
@settings(max_examples=4)
@given(seeds)
def test_a_wider_range_or_a_smaller_alpha_costs_more(normal, seed):
    A, _, W = problem(seed)

    def optimum(size, alpha, rows=slice(None), scale=1.0):
        x = cp.Variable(3, nonneg=True)
        coef = cp.multiply(scale * W[rows], x[None])
        deviation = un.Deviation(normal(size), alpha=alpha * scale)
        robust = un.globalized(scale * (np.abs(A[rows]) @ x - 1), coef, deviation)
        value = cp.Problem(cp.Maximize(cp.sum(x)), robust.constraints).solve("CLARABEL")
        assert robust.verify()
        return value

    value = optimum(0.5, 1)
    for scale in 100, 1e-12:
        assert optimum(0.5, 1, slice(None, None, -1), scale) == pytest.approx(value, rel=1e-6)
    assert max(optimum(1, 1), optimum(0.5, 0.1)) <= value + 1e-6


def test_a_row_in_tiny_units_holds_beside_one_in_ordinary_units():
    x, units = cp.Variable(2, nonneg=True), np.array([1, 1e-10])
    coef = cp.diag(cp.multiply(units / 4, x))
    rows = un.globalized(cp.multiply(units, x - 10), coef, un.Deviation(un.Box(-1, 1)))
    cp.Problem(cp.Maximize(cp.sum(x)), rows.constraints).solve("CLARABEL")
    assert x.value == pytest.approx([8, 8])


@pytest.mark.parametrize("scale", [1, 1e-6, 1e-12])
@pytest.mark.parametrize("is_cone", [False, True])
def test_a_conic_constraint_holds_in_any_units(scale, is_cone):
    x, moves = cp.Variable(2), scale * np.eye(3, 2, -1) / 10
    parts = (scale * cp.hstack([1, x[0], x[1]]), moves) if is_cone else (scale * x, moves[1:])
    target = un.SecondOrderCone() if is_cone else un.Ball(scale)
    disc = un.globalized(*parts, un.Deviation(un.Ellipsoid()), target=target)
    best = cp.Problem(cp.Maximize(cp.sum(x)), disc.constraints).solve("CLARABEL")
    assert best == pytest.approx(0.9 * 2**0.5)


@few
@given(seeds, st.integers(-6, 6))
def test_the_s_procedures_margin_follows_the_units(seed, exponent):
    T2, T3, T4 = np.random.default_rng(seed).uniform(-0.4, 0.4, (3, 2, 2))
    scale, blocks = 10.0**exponent, [("repeated", 1)] * 2
    margin = un.s_procedure(np.eye(2), T2, T3, T4, blocks).margin
    scaled = un.s_procedure(scale * np.eye(2), scale * T2, T3, T4, blocks).margin
    assert scaled / scale == pytest.approx(margin, abs=1e-6)
    assert un.s_procedure(np.eye(2), T2, T3, T4).margin <= margin + 1e-6


A, b, _ = problem(0)
FITTED = un.RobustLeastSquares().fit(A, b)
READERS = [
    lambda wrap: un.robust_lstsq(wrap(A), b, 1),
    lambda wrap: un.robust_lstsq_path(A, wrap(b), [1]),
    lambda wrap: un.Interval(wrap(np.abs(A))),
    lambda wrap: un.psi(wrap(A)),
    lambda wrap: un.globalized(b, wrap(A), un.Deviation(un.Budget(1))),
    lambda wrap: un.RobustLeastSquares().fit(wrap(A), b),
    lambda wrap: un.RobustLeastSquares().fit(A, wrap(b)),
    lambda wrap: FITTED.predict(wrap(A)),
]


@pytest.mark.parametrize("read", READERS)
def test_dask_collections_and_masked_values_are_refused(read):
    with pytest.raises(TypeError, match="is a Dask collection"):
        read(da.from_array)
    with pytest.raises(ValueError, match="is masked at row"):
        read(lambda values: np.ma.masked_equal(values, values.max()))
