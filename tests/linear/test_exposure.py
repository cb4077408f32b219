import numpy as np
import pytest
import sklearn
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline

from riskbound import ChiSquare, InputError, RobustRegressor, RobustRegressorCV, risk_path

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
YEARS = np.exp(RNG.normal(size=300) + X[:, 1])
COUNTS = RNG.poisson(YEARS * np.exp(X[:, 0] / 2)).astype(float)


def poisson(**options):
    return RobustRegressor(ChiSquare(0.1), loss="poisson", **options)


def test_counts_with_exposure_are_rates_with_weights():
    model = RobustRegressor(ChiSquare(0), loss="poisson", alpha=0, tol=1e-13)
    peer = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)
    rates = peer.fit(X, COUNTS / YEARS, YEARS).predict(X)
    np.testing.assert_allclose(model.fit(X, COUNTS, exposure=YEARS).predict(X), rates, rtol=1e-6)
    np.testing.assert_allclose(model.predict(X, YEARS), rates * YEARS, rtol=1e-6)
    assert model.score(X, COUNTS, exposure=YEARS) == pytest.approx(r2_score(COUNTS, rates * YEARS))
    assert model.losses(X, COUNTS, YEARS).mean() == pytest.approx(model.objective_)


@pytest.mark.parametrize(("loss", "family"), [("gamma", "gamma"), ("tweedie", "tweedie (1.5)")])
def test_exposure_is_the_offset_of_glum(loss, family):
    glum = pytest.importorskip("glum")
    y = COUNTS + (loss == "gamma")
    model = RobustRegressor(ChiSquare(0), loss=loss, alpha=0.05, l1_ratio=0.5, tol=1e-13)
    peer = glum.GeneralizedLinearRegressor(
        family=family, alpha=0.05, l1_ratio=0.5, gradient_tol=1e-10
    )
    expected = peer.fit(X, y, offset=np.log(YEARS)).predict(X, offset=np.log(YEARS))
    np.testing.assert_allclose(model.fit(X, y, exposure=YEARS).predict(X, YEARS), expected, 1e-5)


def test_a_search_and_a_path_take_exposure():
    tuned = RobustRegressorCV(loss="poisson").fit(X, COUNTS, exposure=YEARS)
    assert tuned.predict(X, YEARS).sum() == pytest.approx(COUNTS.sum())
    np.testing.assert_allclose(tuned.coef_, [0.5, 0, 0], atol=0.1)
    # Half the deviance of a true Poisson model is about a half.
    assert tuned.tuning_.mean[0] == pytest.approx(0.5, abs=0.07)

    model = poisson(balance=True).fit(X[100:], COUNTS[100:], exposure=YEARS[100:])
    held_out = X[:100], COUNTS[:100], None, YEARS[:100]
    path = risk_path(
        model, X[100:], COUNTS[100:], [0, 0.1], exposure=YEARS[100:], held_out=held_out
    )
    losses = model.losses(X, COUNTS, YEARS)
    expected = [model.intercept_, losses[100:].mean(), losses[:100].mean()]
    np.testing.assert_allclose(
        [path.intercept[1], path.mean[1], path.held_out_mean[1]], expected, 0, 1e-4
    )
    with pytest.raises(InputError, match="held_out: exposure is missing"):
        risk_path(model, X, COUNTS, exposure=YEARS, held_out=held_out[:2])


def test_exposure_on_dask():
    da = pytest.importorskip("dask.array")
    rows, years = da.from_array(X, chunks=(110, 3)), da.from_array(YEARS, chunks=110)
    whole = poisson(balance=True).fit(X, COUNTS, exposure=YEARS)
    model = poisson(balance=True).fit(rows, COUNTS, exposure=years)
    np.testing.assert_allclose(model.predict(rows, years), whole.predict(X, YEARS), rtol=1e-6)
    losses = model.losses(rows, exposure=years, y=COUNTS)
    np.testing.assert_allclose(losses, model.losses(X, COUNTS, YEARS))
    assert model.score(rows, COUNTS, None, years) == pytest.approx(
        whole.score(X, COUNTS, None, YEARS)
    )


def test_exposure_is_routed():
    with sklearn.config_context(enable_metadata_routing=True):
        model = poisson().set_fit_request(exposure=True).set_predict_request(exposure=True)
        model.set_score_request(exposure=True)
        scores = cross_validate(model, X, COUNTS, params={"exposure": YEARS}, cv=3)["test_score"]
        pipeline = make_pipeline("passthrough", model).fit(
            X[100:], COUNTS[100:], exposure=YEARS[100:]
        )
        predicted = pipeline.predict(X[:100], exposure=YEARS[:100])
    assert scores[0] == pytest.approx(r2_score(COUNTS[:100], predicted))


def test_bad_or_forgotten_exposure_is_refused():
    with pytest.raises(InputError, match="needs a loss with a log link"):
        RobustRegressor().fit(X, COUNTS, exposure=YEARS)
    with pytest.raises(InputError, match="needs a loss with a log link"):
        RobustRegressor().fit(X, COUNTS).predict(X, YEARS)
    with pytest.raises(InputError, match="exposure is 0 at row 4"):
        poisson().fit(X, COUNTS, exposure=YEARS * (np.arange(300) != 4))
    model = poisson().fit(X, COUNTS, exposure=YEARS)
    assert model.predict(X[:1], [0]).tolist() == [0]
    for method in (model.losses, model.score):
        with pytest.raises(InputError, match="was fitted with exposure"):
            method(X, COUNTS)
