import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from riskbound import uncertain as u

A, b, x = np.array([[1.0, 2], [2, 1], [3, 4]]), np.array([3.0, 7, 1]), cp.Variable(2)
HOLE = np.where(A == 3, np.nan, A)
BOX, fit = u.Deviation(u.Box(-1, 1)), u.robust_lstsq
LOOP = u.LFT(A, np.eye(2), 0, 0, [("full", 2)], 0.1)

CASES = {
    r"A contains NaN at \[2, 0\]": lambda: fit(HOLE, b, 1),
    r"NaN at \[2, 0\] \(counting": lambda: fit(sparse.csc_array(HOLE), b, 1),
    "operator A returns NaN": lambda: fit(aslinearoperator(HOLE), b, 1),
    "without rmatvec": lambda: fit(LinearOperator((3, 2), matvec=A.dot), b, 1),
    "not the transpose": lambda: fit(LinearOperator((3, 2), A.dot, (2 * A.T).dot), b, 1),
    "x is too large": lambda: u.worst_case_residual(A, b, [1e200, 0], u.Affine([A], None, 1)),
    "only NormBall accepts": lambda: fit(aslinearoperator(A), b, u.Columnwise(1)),
    "real numbers": lambda: fit(1j * A, b, 1),
    "masked": lambda: fit(np.ma.masked_equal(A, 3), b, 1),
    "reshape": lambda: fit(b, b, 1),
    "b has 2 values": lambda: fit(A, b[:2], 1),
    "too large": lambda: fit(1e200 * A, b, 1),
    "too small": lambda: fit(A, 1e-200 * b, 1),
    "uncertainty must be .* at least 0": lambda: fit(A, b, -1),
    "robust_lstsq_path": lambda: fit(A, b, [1, 2]),
    "tol must be": lambda: fit(A, b, 1, tol=0),
    r"rhos is -1 at \[1\]": lambda: u.robust_lstsq_path(A, b, [1, -1]),
    "one coefficient for each column": lambda: u.worst_case_residual(A, b, b, 1),
    "flatnonzero": lambda: u.NormBall(1, exact_columns=[True, False]),
    "columns of A are 0 to 1": lambda: fit(A, b, u.NormBall(1, exact_columns=[2])),
    "one number for each column": lambda: fit(A, b, u.Columnwise(b)),
    "dA is -1": lambda: u.Interval(-1),
    r"dA has shape \(2, 3\)": lambda: fit(A, b, u.Interval(A.T)),
    "dAs must be a stack": lambda: u.Affine(A, b, 1),
    "dbs has shape": lambda: u.Affine([A], [b[:2]], 1),
    "model's directions": lambda: fit(A, b, u.Affine.toeplitz(4, 2, 1)),
    "shorter record": lambda: u.Affine.toeplitz(10**7, 10, 1),
    "add up to 1": lambda: u.LFT(A, np.eye(2), 0, 0, [("full", 1)], 1),
    r"blocks\[0\] must be": lambda: u.LFT(A, np.eye(2), 0, 0, [("rotation", 2)], 1),
    r"D has shape \(\)": lambda: u.LFT(A, np.eye(2), 0, 0.5, [("full", 2)], 1),
    "order 400": lambda: u.s_procedure(*np.zeros((4, 200, 200))),
    "data that were fitted": lambda: fit(A, b, 1).witness.apply(A[:2], b[:2]),
    "Box is empty": lambda: u.Box([0, 2], 1),
    "infinite end": lambda: u.Box(0, np.inf),
    "Polytope is empty": lambda: u.Polytope([[1], [-1]], [0, -1]),
    "no ζ has": lambda: u.Polytope(np.r_[np.eye(2), -np.eye(2)], [1e-9, 1, -2e-9, 1]),
    "not a constraint": lambda: u.globalized(x[0] <= 1, x, BOX),
    "not CVXPY expressions": lambda: u.Between(-x, x),
    "SecondOrderCone target": lambda: u.globalized(
        b, np.ones((len(b), 30)), u.Deviation(u.Budget(5)), target=u.SecondOrderCone()
    ),
    "must be bounded": lambda: u.Polytope([[1, 0], [-1, 0], [0, 1]], [1, 1, 1]),
    "this Polytope is not": lambda: u.Polytope([[1, 0], [-1, 0]], [1, 1]),
    "gamma must be": lambda: u.Budget(-1),
    "P must be a number or a matrix": lambda: u.Ellipsoid(0, [1, 2]),
    "radius must be": lambda: u.Ball(-1),
    "alpha must be a finite": lambda: u.Deviation(u.Box(0, 1), alpha=-1),
    "alpha must be a scalar": lambda: u.Deviation(u.Box(0, 1), alpha=x),
    "norm must be 1, 2": lambda: u.Deviation(u.Box(0, 1), norm=3),
    "cone must be one of": lambda: u.Deviation(u.Box(0, 1), cone="positive"),
    "nominal must be real and affine": lambda: u.globalized(cp.norm(x), x, BOX),
    r"coef\[1\] must be real and affine": lambda: u.globalized(0, [1, x[0] ** 2], BOX),
    "nominal contains NaN": lambda: u.globalized(HOLE @ x, A, BOX),
    "cvxpy.diag": lambda: u.globalized(x, x, BOX),
    "normal range has 3": lambda: u.globalized(0, x, u.Deviation(u.Box(0, b))),
    "one for each deviation": lambda: u.globalized(0, [x], [BOX, BOX]),
    "must be a Deviation": lambda: u.globalized(0, x, u.Box(0, 1)),
    "over Budget": lambda: u.globalized(
        b, np.ones((len(b), 30)), u.Deviation(u.Budget(5)), target=u.Ball(99), approximate=True
    ),
    "ellipsoid were 1.42 times as wide": lambda: u.globalized(
        np.eye(2), [np.eye(2)] * 2, u.Deviation(u.Ellipsoid()), target=u.SemidefiniteCone()
    ),
    "Solve the problem": lambda: u.globalized(0, x, BOX).verify(),
}


@pytest.mark.parametrize("message", CASES)
def test_bad_input_says_what_is_wrong(message):
    with pytest.raises((TypeError, ValueError), match=message):
        CASES[message]()


@pytest.mark.parametrize(
    "model",
    [u.NormBall(1, 1, [0]), u.Columnwise([0, 1]), u.Interval(0.1), u.Affine([A], None, 0.1), LOOP],
    ids=type,
)
@pytest.mark.parametrize("order", "CF")
def test_inputs_are_not_modified(model, order):
    given_A, given_b = A.copy(order), b.copy()
    fit(given_A, given_b, model).witness.apply(given_A, given_b)
    assert (given_A == A).all()
    assert (given_b == b).all()


@pytest.mark.parametrize(
    "problem", [([[1, 2]], [3], u.Interval(0.1)), (A, b, LOOP)], ids=["Interval", "LFT"]
)
def test_a_failed_solve_is_an_error(problem, monkeypatch):
    def fail(*args, **options):
        raise cp.SolverError

    monkeypatch.setattr(cp.Problem, "solve", fail)
    with pytest.raises(RuntimeError, match="Clarabel failed"):
        fit(*problem)


def test_only_some_models_need_the_conic_extra():
    script = """
import sys
sys.modules["cvxpy"] = None
import riskbound
u = riskbound.uncertain
A, b = [[1, 0], [2, 1], [3, 2]], [4, 5, 7]
for model in 1, u.Columnwise(1), u.Interval(0.1), u.Affine.toeplitz(3, 2, 1):
    assert riskbound.robust_lstsq(A, b, model).converged
assert u.psi(A).upper == 3 and "sklearn" not in sys.modules
for call in (
    lambda: u.robust_lstsq([[1, 2]], [3], u.Interval(0.1)),
    lambda: u.globalized(0, [1], u.Deviation(u.Box(0, 1))),
):
    try:
        call()
    except ImportError as error:
        print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.count('pip install ".[conic]"') == 2, done.stderr
