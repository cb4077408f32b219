import pickle

import numpy as np
import pytest
import sklearn
from sklearn.datasets import load_iris, make_regression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from riskbound import ChiSquare, RobustClassifier, RobustRegressor, WorstGroup

SIX_DIGITS = {
    f"check_sample_weight_equivalence_on_{kind}_data": "on a kink, scores agree to 1e-5, not 1e-7"
    for kind in ("dense", "sparse")
}


# The checks fit noise, which collapses.
@pytest.mark.filterwarnings("ignore::riskbound.CollapseWarning")
@parametrize_with_checks(
    [
        RobustClassifier(),
        RobustClassifier(ChiSquare(0.05)),
        RobustClassifier(loss="squared_hinge"),
        RobustClassifier(loss="hinge"),
        RobustRegressor(loss="quantile", quantile=0.6),
        RobustRegressor(),
        RobustRegressor(ChiSquare(0.1), l1_ratio=0.5),
        RobustRegressor(loss="huber"),
        RobustRegressor(loss="poisson"),
        RobustRegressor(loss="gamma", balance=True),
    ],
    expected_failed_checks=lambda model: SIX_DIGITS if model.loss in ("hinge", "quantile") else {},
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ambiguity", [None, ChiSquare(rho=1)])
def test_grid_search_in_a_pipeline_then_pickle(ambiguity):
    X, y = load_iris(return_X_y=True)
    pipeline = make_pipeline(StandardScaler(), RobustClassifier(ambiguity))
    grid = {"robustclassifier__ambiguity__radius": [0.0, 0.5]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss").fit(X, y)
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    assert [search.best_estimator_[-1].radius_] == list(search.best_params_.values())
    assert repr(ambiguity) in ("None", "ChiSquare(rho=1)")
    loaded = pickle.loads(pickle.dumps(search))
    assert np.array_equal(loaded.predict_proba(X), search.predict_proba(X))


def test_subgroups_are_routed():
    X, y = make_regression(90, 3, noise=5, random_state=0)
    groups = np.arange(90) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        model = RobustRegressor(WorstGroup()).set_fit_request(subgroups=True)
        pipeline = make_pipeline("passthrough", model)
        folds = cross_validate(
            pipeline, X, y, params={"subgroups": groups}, cv=3, return_estimator=True
        )
    direct = RobustRegressor(WorstGroup()).fit(X[30:], y[30:], subgroups=groups[30:])
    np.testing.assert_allclose(folds["estimator"][0][-1].coef_, direct.coef_)
