"""Columns in very different units, and a conic solver that stops early."""

import contextlib

import cvxpy as cp
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator

from riskbound import InputError, theory
from riskbound.uncertain import (
    Columnwise,
    Interval,
    PolyhedralCone,
    RobustLeastSquares,
    psi,
    robust_lstsq,
    robust_lstsq_path,
)


def timestamps(m, start=1.7e12, step=6e4):
    """Return a design of ones and times, and the same with the times counted from zero."""
    counted = np.column_stack([np.ones(m), np.arange(m)])
    return counted @ [[1, start], [0, step]], counted


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array, lambda A: A[:, [1, 0, 1]]])
@pytest.mark.parametrize("times", [(2,), (50,), (1000, 1.7e18, 8.64e13)])
@pytest.mark.parametrize("noise", [0, 1])
def test_timestamps_beside_a_column_of_ones(times, store, noise):
    A, counted = timestamps(*times)
    b = counted @ [3, 0.5] + noise * np.random.default_rng(0).normal(size=len(A))
    least = np.linalg.norm(counted @ np.linalg.lstsq(counted, b)[0] - b)
    fits = [robust_lstsq(store(A), b, model) for model in (0, Columnwise(0), Interval(0))]
    for fit in *fits, robust_lstsq_path(store(A), b, [0, 1])[0]:
        assert fit.value == pytest.approx(least, abs=1e-6)
    assert fits[0].converged or fits[0].x.size == 3  # A repeated column may defeat the proof.


def test_an_operator_that_loses_a_small_column_is_not_called_optimal():
    A, counted = timestamps(50)
    fit = robust_lstsq(aslinearoperator(A), counted @ [3, 0.5], 0)
    assert fit.lower < 1e-3
    assert fit.value < 1e-3 or not fit.converged


def test_a_rough_conic_solution_is_never_reported(monkeypatch):
    solve, answers = cp.Problem.solve, []
    for steps in range(1, 12):
        monkeypatch.setattr(cp.Problem, "solve", lambda p, n=steps, **o: solve(p, max_iter=n, **o))
        with contextlib.suppress(RuntimeError):
            answers.append(psi([[3, 1]], cone=PolyhedralCone([[1, 0], [-1, 1]])).upper)
    assert 0 < len(answers) < 11
    assert answers == pytest.approx([2] * len(answers), abs=1e-7)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_times_is_refused_by_name(frame):
    numbers = frame({"x": [1.0, 3.0, 2.0], "when": [1.0, 2.0, 3.0]})
    table = frame({"x": [1.0, 3.0, 2.0], "when": np.arange(3).astype("datetime64[ms]")})
    model, y = RobustLeastSquares().fit(numbers, [1, 2, 3]), [1, 2, 3]
    for call in model.predict, lambda X: model.fit(X, y), lambda A: robust_lstsq(A, y, 1):
        with pytest.raises(InputError, match="column 'when' holds dates"):
            call(table)


def test_indexes_in_different_orders_are_refused():
    table, limits = pd.DataFrame(np.eye(3)), {"x_bound": 1, "y_bound": 1, "coefficient_bound": 1}
    with pytest.raises(InputError, match="different orders"):
        theory.random_design_oracle(table, table[0][::-1], comparator_penalty=0, **limits)
    with pytest.raises(InputError, match="different orders"):
        robust_lstsq(table, table[0][::-1], 1)
    with pytest.raises(InputError, match="different orders"):
        RobustLeastSquares().fit(table, table[0], sample_weight=table[1][::-1])
