"""Distances to a stack of points, and the classifier built on them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import eigvalsh, sqrtm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestCentroid
from sklearn.pipeline import make_pipeline

import riskbound as rb

RNG = np.random.default_rng(0)
Y = np.arange(90) % 3
SIGNALS = RNG.normal(size=(90, 3, 40)) * (1 + np.eye(3)[Y])[:, :, None]
MATRICES = SIGNALS @ SIGNALS.mT / 40
VECTORS = RNG.normal(size=(90, 3)) + 3 * np.eye(3)[Y]
TREE = rb.MetricTree([(3, 0, 1), (3, 1, 1), (3, 2, 1)])
SPACES = [
    ("euclidean", VECTORS),
    ("euclidean", Y + 0.1 * VECTORS[:, 0]),
    ("hyperbolic", VECTORS / 10),
    *((name, MATRICES) for name in ("spd", "bures", "log-euclidean")),
    ("wasserstein-1d", RNG.normal(3 * Y[:, None], size=(90, 5))),
    ("wasserstein-1d", [list(RNG.normal(3 * y, size=3 + i % 4)) for i, y in enumerate(Y)]),
    ("wasserstein-1d", pd.Series([rb.Distribution([y, y + 1], [1, 2]) for y in Y])),
    (TREE, [(3, int(y), 0.5) for y in Y]),
    (TREE, Y.tolist()),
]


def assert_stack_matches(ball, points):
    each = [ball.distance(point) for point in points]
    assert all(type(one) is float for one in each)
    for stack in points, list(points):
        assert ball.distance(stack) == pytest.approx(each, abs=1e-12)
        assert ball.contains(stack).tolist() == [point in ball for point in points]


@pytest.mark.parametrize(("space", "X"), SPACES)
def test_a_stack_gives_each_points_distance(space, X):
    ball = rb.barycenter(X, space, confidence_level=0.9)
    assert_stack_matches(ball, X[:3])
    assert ball.distance(X[:1]).shape == (1,)
    with pytest.raises(rb.InputError, match="takes one point"):
        _ = X[:3] in ball


def test_every_kind_of_ball_takes_a_stack():
    assert_stack_matches(rb.principal_subspace(VECTORS), VECTORS[:4])
    assert_stack_matches(rb.principal_subspace(VECTORS, 2), VECTORS[:8].reshape(4, 2, 3))
    assert_stack_matches(rb.sandwich_radius(VECTORS, np.eye(3)), VECTORS[:3])
    model = LogisticRegression().fit(VECTORS, Y)
    assert_stack_matches(rb.coefficient_radius(model, VECTORS, Y), RNG.normal(size=(2, 3, 4)))
    counts = RNG.poisson(9, size=(20, 6))
    assert_stack_matches(rb.entropic_barycenter(counts, np.arange(6), 0.1), counts[:3])


def test_a_bad_point_of_a_stack_is_named():
    ball = rb.barycenter(MATRICES, "spd")
    with pytest.raises(rb.InputError, match=r"point\[1\] is not positive definite"):
        ball.distance([np.eye(3), -np.eye(3)])
    with pytest.raises(rb.InputError, match=r"point\[0\] must have shape \(3, 3\)"):
        ball.distance([np.eye(2)])


def test_matrix_distances_follow_their_definitions():
    spd, bures = rb.barycenter(MATRICES, "spd"), rb.barycenter(MATRICES, "bures")
    logs = [np.log(eigvalsh(matrix, spd.center)) for matrix in MATRICES]
    assert spd.distance(MATRICES) == pytest.approx(np.linalg.norm(logs, axis=1), rel=1e-12)
    root = sqrtm(bures.center)
    squares = [np.trace(M + bures.center - 2 * sqrtm(root @ M @ root)) for M in MATRICES]
    assert bures.distance(MATRICES) ** 2 == pytest.approx(squares, rel=1e-10)
    near = bures.center * (1 + 1e-9) ** 2
    assert bures.distance([near])[0] == pytest.approx(1e-9 * np.trace(near) ** 0.5, rel=1e-4)


@pytest.mark.parametrize(("space", "X"), SPACES)
def test_classifier_in_every_space(space, X):
    model = pickle.loads(pickle.dumps(rb.NearestBarycenter(space).fit(X, Y)))
    ball = rb.barycenter(X[1::3], space, confidence_level=None)
    assert model.transform(X)[:, 1] == pytest.approx(ball.distance(X), abs=1e-9)
    assert (model.predict_proba(X).argmax(axis=1) == model.predict(X)).all()
    assert cross_val_score(model, X, Y, cv=2, scoring="roc_auc_ovr").min() > 0.95


def test_matches_scikit_learns_centroids():
    labels = np.array(["x", "yy", "z"])[Y]
    ours, theirs = (
        rb.NearestBarycenter().fit(VECTORS, labels),
        NearestCentroid().fit(VECTORS, labels),
    )
    assert np.array(ours.centers_) == pytest.approx(theirs.centroids_)
    assert (ours.predict(3 * VECTORS - 2) == theirs.predict(3 * VECTORS - 2)).all()


def test_weights_units_pipelines_and_certificates():
    weights, units = np.arange(90) % 4, np.sqrt(np.arange(90)).astype(int)
    model = rb.NearestBarycenter("spd").fit(MATRICES, Y, weights, units)
    ball = rb.barycenter(MATRICES[::3], "spd", weights=weights[::3], units=units[::3])
    assert ball.distance(model.centers_[0]) < 1e-9
    assert rb.certify(model, MATRICES, Y).mean.estimate == 1 - model.score(MATRICES, Y)
    steps = make_pipeline(rb.NearestBarycenter("spd"), LogisticRegression())
    assert steps.set_output(transform="pandas").fit(MATRICES, Y).score(MATRICES, Y) > 0.95
    assert cross_val_score(model, MATRICES, Y == 1, cv=2, scoring="roc_auc").min() > 0.95


def test_bad_input():
    model, frame = rb.NearestBarycenter(), pd.DataFrame(VECTORS, columns=list("abc"))
    broken = VECTORS.copy()
    broken[7, 1] = np.nan
    for X, y, message in [
        (broken, Y, r"X\[7\] contains"),
        (VECTORS, VECTORS[:, 0], "continuous"),
        ([[1, 2], [1, 2, 3]], [0, 1], r"X\[1\] has shape"),
        (frame, pd.Series(Y)[::-1], "different orders"),
    ]:
        with pytest.raises(rb.InputError, match=message):
            model.fit(X, y)
    with pytest.raises(rb.InputError, match="zero for all of class 0"):
        model.fit(VECTORS, Y, sample_weight=Y)
    with pytest.raises(rb.InputError, match="same order"):
        model.fit(frame, Y).predict(frame[list("cba")])
    with pytest.raises(rb.InputError, match=r"X\[0\] must have shape"):
        rb.NearestBarycenter("spd").fit(MATRICES, Y).predict(MATRICES[0])
