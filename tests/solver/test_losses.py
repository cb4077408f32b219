import numpy as np
import pytest
from problems import allowed_targets

from riskbound import registry
from riskbound.linear.settings import FitSettings
from riskbound.solver import losses
from riskbound.solver.collapse import _AlongSlopes, _Exponential
from riskbound.solver.pairs import pair_indices

RNG = np.random.default_rng(0)
N = 40


def registered(name, **options):
    """Return a loss of the registry, and targets for it that include zeros if it allows them."""
    loss = FitSettings(loss=name, loss_options=options).make_loss()
    y = RNG.integers(2, size=N)
    if loss.task == "regress":
        y = allowed_targets(name, y * RNG.normal(size=N))
    return loss, loss.prepare(y)


LOSSES = {name: registered(name, quantile=0.8, huber_delta=0.7) for name in registry.LOSSES} | {
    "tweedie, nearly Poisson": registered("tweedie", power=1.01),
    "tweedie, nearly gamma": registered("tweedie", power=1.99),
    "softmax": (losses.Softmax(4), RNG.integers(4, size=N)),
    "softmax, not reduced": (losses.Softmax(3, reduced=False), RNG.integers(3, size=N)),
    "collapse under CVaR": (_AlongSlopes(losses.Hinge(), np.eye(2)), RNG.normal(size=(2, N))),
    "collapse under KL": (_AlongSlopes(_Exponential(), np.eye(2)), RNG.normal(size=(2, N))),
}
every_loss = pytest.mark.parametrize(("loss", "targets"), LOSSES.values(), ids=LOSSES)


def draw_scores(loss, seed):
    return np.random.default_rng(seed).normal(size=(loss.n_scores, N)) * 1.5


@every_loss
def test_derivatives_match_finite_differences(loss, targets):
    loss = loss.smoothed(0.4)
    scores, change = draw_scores(loss, 1), draw_scores(loss, 2)
    slopes = loss.evaluate(scores, targets)[1]
    up, down = (loss.evaluate(scores + h * change, targets) for h in (1e-6, -1e-6))
    np.testing.assert_allclose((up[0] - down[0]) / 2e-6, (slopes * change).sum(0), 1e-6, 1e-8)
    product = loss.curvature_product(scores, targets)(change)
    np.testing.assert_allclose((up[1] - down[1]) / 2e-6, product, 1e-6, 1e-7)

    hessians = np.empty((loss.n_scores, loss.n_scores, N))
    first, second = pair_indices(loss.n_scores)
    hessians[first, second] = hessians[second, first] = loss.curvature_pairs(scores, targets)
    np.testing.assert_allclose(np.einsum("kli,li->ki", hessians, change), product, atol=1e-10)
    np.testing.assert_allclose(np.trace(hessians) / loss.n_scores, loss.curvature(scores, targets))


@every_loss
def test_tangents_touch_the_loss_and_lie_under_it(loss, targets):
    scores = draw_scores(loss, 1)
    values, slopes = loss.evaluate(scores, targets)
    np.testing.assert_allclose(loss.minorant(scores, targets, slopes), values, 1e-10, 1e-12)
    np.testing.assert_allclose(loss.allowed_slopes(slopes, targets), slopes, atol=1e-13)
    for seed in range(2, 12):
        others = loss.allowed_slopes(3 * draw_scores(loss, seed), targets)
        assert (loss.minorant(scores, targets, others) <= values + 1e-12).all()


@every_loss
def test_no_slope_is_longer_than_the_lipschitz_constant(loss, targets):
    longest = np.linalg.norm(loss.evaluate(30 * draw_scores(loss, 1), targets)[1], axis=0).max()
    assert longest == pytest.approx(loss.lipschitz) if loss.lipschitz < np.inf else longest > 2


@every_loss
def test_smoothing_only_raises_the_loss(loss, targets):
    scores = draw_scores(loss, 1)
    rise = loss.smoothed(0.4).evaluate(scores, targets)[0] - loss.evaluate(scores, targets)[0]
    assert -1e-15 <= rise.min() <= rise.max() <= 0.4


def test_extreme_scores_keep_their_digits():
    scores = np.array([[1e4, -1e4, -40.0]])
    values, slopes = losses.Logistic().evaluate(scores, np.ones(3))
    np.testing.assert_allclose(values, [1e4, 0, np.exp(-40)], rtol=1e-14)
    np.testing.assert_allclose(slopes[0], [1, 0, np.exp(-40)], rtol=1e-14)
    logits = np.array([[0.0, 0.0], [-40.0, 1e4], [-1e4, 0.0]])
    values = losses.Softmax(3, reduced=False).evaluate(logits, np.zeros(2, int))[0]
    np.testing.assert_allclose(values, [np.exp(-40), 1e4], rtol=1e-14)
    value = losses.Poisson().evaluate(np.array([[-40.0]]), losses.Poisson.prepare(np.zeros(1)))[0]
    assert value == pytest.approx(np.exp(-40), rel=1e-14, abs=0)
    counts = losses.Poisson.prepare(np.array([1e12]))
    value = losses.Poisson().evaluate(np.log([[1e12]]) + 2.0**-20, counts)[0]
    assert value == pytest.approx(1e12 * 2.0**-41, rel=1e-6)


@pytest.mark.parametrize("reduced", [True, False])
@pytest.mark.parametrize("n_classes", [3, 40])
def test_class_scores_are_a_product_with_the_basis(n_classes, reduced):
    loss = losses.Softmax(n_classes, reduced=reduced)
    scores = draw_scores(loss, 1)
    np.testing.assert_allclose(loss.model_scores(scores), loss.basis.T @ scores, atol=1e-13)
