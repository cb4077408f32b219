"""Fits pickled by release 0.1.0 still open. Running this file with that release stores them."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import riskbound as rb
import riskbound.uncertain as u

STORED = Path(__file__).with_name("results-0.1.0.pickle")
A, b = np.array([[1.0, 0], [2, 1], [3, 2]]), np.array([4.0, 5, 7])


def results():
    models = [
        u.Affine([A, A**2], None, 0.1),
        u.Affine.toeplitz(3, 2, 0.3),
        u.Interval(0.1),
        u.LFT(A, np.eye(2), 0, 0, [("full", 2)], 0.1),
    ]
    fits = [(model, rb.robust_lstsq(A, b, model)) for model in models]
    return fits, rb.barycenter(A, "wasserstein-1d")


def test_stored_fits_open_and_their_models_refit():
    fits, ball = pickle.loads(STORED.read_bytes())
    for model, fit in fits:
        worst_A, worst_b = fit.witness.apply(A, b)
        assert np.linalg.norm(worst_A @ fit.x - worst_b) == pytest.approx(fit.attained)
        assert rb.robust_lstsq(A, b, model).value == pytest.approx(fit.value, rel=1e-7)
    assert ball.distance([[1, 2], [2, 3]]) == pytest.approx([0, 1])


if __name__ == "__main__":
    STORED.write_bytes(pickle.dumps(results()))
