import gc

import numpy as np
import pytest
from scipy.sparse import coo_matrix, csc_array, csr_array

from riskbound.grids import Places, accumulate, interpolate
from riskbound.solver import constants
from riskbound.solver.design import N_HASHES, as_design
from riskbound.solver.design.codes import CodedRows, Coding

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
@pytest.mark.parametrize("limits", [(0, 0), (0, 2**21), (2**21, 2**21)])
def test_sums_match_plain_arithmetic(store, offset, density, limits, monkeypatch):
    monkeypatch.setattr(constants, "MOST_CELLS_BY_COLUMN", limits[0])
    monkeypatch.setattr(constants, "MOST_CELLS_COPIED", limits[1])
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 9, (9000, 40)) * (rng.random((9000, 40)) < density) * 1.0
    X[:, 0] += offset
    check_sums(store(X), X, rng)


@pytest.mark.parametrize("n_dense", [0, 2, 6])
@pytest.mark.parametrize("form", [lambda X: X, CodedRows.joined, CodedRows.expanded])
def test_coded_rows_stand_for_their_columns(n_dense, form):
    rng, n = np.random.default_rng(0), 35_000
    places = [Places(size, rng.integers(0, size, n).astype("u1")) for size in (3, 5, 4, 40)]
    places += [Places(size, rng.integers(0, size - 1, n), rng.random(n)) for size in (6, 3)]
    hats = [np.eye(one.n_nodes)[one.codes] for one in places[:4]] + [
        np.maximum(1 - abs(np.arange(one.n_nodes) - (one.codes + one.fractions)[:, None]), 0)
        for one in places[4:]
    ]
    shapes = {(4,): (6, 2), (4, 5): (18, 3), (5, 0): (9, 2), (0,): 2, (1,): (5, 3), (2,): 4}
    codings = [Coding(axes, rng.normal(size=shape)) for axes, shape in shapes.items()]
    codings.append(Coding((3,), rng.normal(size=39)))
    columns = [dense := rng.normal(size=(n, n_dense))]
    for (first, *others), values in codings:
        grid = hats[first]
        for other in others:
            grid = (grid[:, :, None] * hats[other][:, None]).reshape(n, -1)
        columns.append(grid @ values if values.ndim == 2 else grid[:, : len(values)] * values)
    check_sums(form(CodedRows(dense, places, codings[:3], codings[3:])), np.hstack(columns), rng)


def test_passes_over_coded_rows_leave_no_garbage():
    """Arrays in a cycle would pile up over the parts of a long table."""
    grid = [Places(3, np.zeros(9, "u1"), np.ones(9))] * 2
    gc.collect()
    accumulate(interpolate(np.ones((1, 9)), grid), grid)
    assert gc.collect() == 0


def check_sums(stored, X, rng):
    (n, width), data = X.shape, as_design(stored, intercept=True)
    design = np.column_stack([X - data.center, np.ones(n)])
    params, weights = rng.normal(size=(2, width + 1)), rng.random((3, n))
    np.testing.assert_allclose(data.sum_rows(csr_array(weights)), weights @ design, 1e-9, 1e-7)

    for rows in (None, np.arange(0, n, 3)):
        chosen = slice(None) if rows is None else rows
        part, lines = design[chosen], weights[:, chosen]
        np.testing.assert_allclose(data.scores(params, rows), params @ part.T, 1e-9, 1e-9)
        np.testing.assert_allclose(data.sum_rows(lines, rows), lines @ part, 1e-9, 1e-7)
        for count in (1, 2):
            expected = np.stack([part.T * line @ part for line in lines[:count]])

            def weigh(_, block, count=count):
                return weights[:count, block], weights[count:, block]

            grams, sums = data.second_moments(weigh, rows, n_grams=count)
            np.testing.assert_allclose(grams, expected, 1e-9, 1e-6)
            np.testing.assert_allclose(sums, lines @ part, 1e-9, 1e-7)
            diagonals = data.second_moments(weigh, rows, diagonal=True)[0]
            np.testing.assert_allclose(diagonals, np.einsum("kii->ki", expected), 1e-9)

    kept = np.array([0, 7, 14, 20, width - 1])
    some = data.take(np.arange(50)).take_features(kept)
    np.testing.assert_allclose(some.scores(np.eye(6)), design[:50, [*kept, width]].T, atol=1e-9)
    features, scales = design[:50, kept], np.arange(1.0, 6)
    np.testing.assert_allclose(some.row_products(scales), features * scales @ features.T, atol=1e-9)
    np.testing.assert_allclose(some.row_squares(scales), features**2 @ scales, atol=1e-9)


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
