import numpy as np
import pytest
from scipy.sparse import coo_matrix, csc_array, csr_array

from riskbound.solver.design import N_HASHES, as_design

STORAGE = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "float32": lambda X: X.astype("f4"),
    "strided": lambda X: X.repeat(2, axis=1)[:, ::2],
    "CSR": csr_array,
    "CSC": csc_array,
    "COO": coo_matrix,
}


@pytest.mark.parametrize("store", STORAGE.values(), ids=STORAGE)
@pytest.mark.parametrize("offset", [0, 10, 1e5])
@pytest.mark.parametrize("density", [0.03, 1])
def test_sums_match_plain_arithmetic(store, offset, density):
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 9, (9000, 40)) * (rng.random((9000, 40)) < density) * 1.0
    X[:, 0] += offset
    data = as_design(store(X), intercept=True)
    design = np.column_stack([X - data.center, np.ones(9000)])
    params, weights = rng.normal(size=(2, 41)), rng.random((3, 9000))

    for rows in (None, np.arange(0, 9000, 3)):
        chosen = slice(None) if rows is None else rows
        part, lines = design[chosen], weights[:, chosen]
        np.testing.assert_allclose(data.scores(params, rows), params @ part.T, 1e-9, 1e-9)
        np.testing.assert_allclose(data.sum_rows(lines, rows), lines @ part, 1e-9, 1e-7)
        for count in (1, 2):
            expected = np.stack([part.T * line @ part for line in lines[:count]])

            def weigh(_, block, count=count):
                return weights[:count, block], weights[count:, block]

            grams, sums = data.second_moments(weigh, rows)
            np.testing.assert_allclose(grams, expected, 1e-9, 1e-6)
            np.testing.assert_allclose(sums, lines @ part, 1e-9, 1e-7)
            diagonals = data.second_moments(weigh, rows, diagonal=True)[0]
            np.testing.assert_allclose(diagonals, np.einsum("kii->ki", expected), 1e-9)

    some = data.take(np.arange(50)).take_features(np.array([0, 7]))
    np.testing.assert_allclose(some.scores(np.eye(3)), design[:50, [0, 7, 40]].T, atol=1e-9)
    features = design[:50, [0, 7]]
    np.testing.assert_allclose(
        some.row_products(np.array([1.0, 2])), features * [1, 2] @ features.T, atol=1e-9
    )


def test_hashes_follow_the_rows_and_spread_evenly():
    hours = np.arange(24_000)
    X = np.column_stack([hours % 24, hours // 24]).astype(float)
    order = np.random.default_rng(0).permutation(len(X))
    hashes = as_design(X, intercept=True).row_hashes
    assert np.array_equal(as_design(X[order], intercept=True).row_hashes, hashes[order])
    drawn = np.bincount(hours[hashes < N_HASHES / 8] % 24, minlength=24)
    assert 85 < drawn.min() <= drawn.max() < 165


def test_outliers_are_found_and_follow_a_sample():
    X = np.random.default_rng(0).normal(size=(5000, 4))
    X[[7, 4000], 2] = 300, -300
    data = as_design(X, intercept=True)
    assert data.outlier_rows.tolist() == [7, 4000]
    assert data.take(np.arange(0, 5000, 2)).outlier_rows.tolist() == [2000]
