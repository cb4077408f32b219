"""Robust least squares beside CVXPY and plain least squares, and robust constraints."""

from functools import partial

import cvxpy as cp
import numpy as np
from scipy.linalg import convolution_matrix
from scipy.sparse.linalg import lsqr
from sklearn.linear_model import Ridge

from riskbound import uncertain as un

from .cases import Floor, Peer, case, sized
from .inputs import heavy_tails, random, rare_categories, real, single_precision, word_counts

SMALL = sized(heavy_tails, 100, 2_000, d=10, target="number")
TABLES = [SMALL[0], *sized(heavy_tails, 30_000, target="number"), *real("crime", "automobile")]
TABLES += sized(rare_categories, 5_000, target="number")
TABLES += sized(single_precision, 30_000, target="number")


def cone_program(A, b, penalty):
    x = cp.Variable(A.shape[1])
    return cp.Problem(cp.Minimize(cp.norm(A @ x - b) + penalty(x))).solve("CLARABEL")


def semidefinite_program(A, b, dAs, solver, **options):
    p, m, n = dAs.shape
    x, t, s = cp.Variable(n), cp.Variable(), cp.Variable()
    r = cp.reshape(A @ x - b, (m, 1), order="F")
    M = cp.reshape(dAs.reshape(-1, n) @ x, (m, p), order="F")
    diagonal, side = cp.diag(cp.hstack([t - s, s * np.ones(p)])), cp.hstack([r, M])
    matrix = cp.bmat([[diagonal, side.T], [side, t * np.eye(m)]])
    return cp.Problem(cp.Minimize(t), [matrix >> 0]).solve(solver, **options)


def radius(A):
    return 0.1 * np.sqrt(A.shape[0])


def plain(A, b, kind=Floor):
    return kind("numpy.linalg.lstsq", partial(np.linalg.lstsq, A, b))


@case(un.robust_lstsq, un.NormBall, on=TABLES)
def unstructured(A, b):
    yield partial(un.robust_lstsq, A, b, radius(A))
    yield plain(A, b, Peer)


@case(un.robust_lstsq, on=sized(word_counts, 1_000, 20_000))
def sparse(A, b):
    yield partial(un.robust_lstsq, A, b, 3.0)
    damping = np.sqrt(un.robust_lstsq(A, b, 3.0).penalty)
    yield Floor("LSQR, given the penalty", partial(lsqr, A, b, damping, atol=1e-8, btol=1e-8))


@case(un.robust_lstsq_path, on=TABLES)
def a_hundred_radii(A, b):
    yield partial(un.robust_lstsq_path, A, b, radius(A) * np.geomspace(0.01, 10, 100))
    yield Floor("one radius", partial(un.robust_lstsq, A, b, radius(A)))


@case(un.worst_case_residual, on=TABLES[:2])
def of_ones(A, b):
    yield partial(un.worst_case_residual, A, b, np.ones(A.shape[1]), radius(A))
    yield plain(A, b)


@case(un.ls_robustness, on=TABLES[:2])
def of_a_table(A, b):
    yield partial(un.ls_robustness, A, b)
    yield plain(A, b)


@case(un.RobustLeastSquares, on=TABLES)
def with_intercept(X, y):
    yield partial(un.RobustLeastSquares(radius(X)).fit, X, y)
    yield Floor("Ridge", partial(Ridge().fit, X, y))


@case(un.Columnwise, on=[*SMALL, *real("automobile")])
def square_root_lasso(A, b):
    yield partial(un.robust_lstsq, A, b, un.Columnwise(radius(A)))
    yield Peer("CVXPY", partial(cone_program, A, b, lambda x: radius(A) * cp.norm1(x)))


@case(un.Interval, on=SMALL)
def relative_errors(A, b):
    widths = 0.05 * np.abs(A)
    yield partial(un.robust_lstsq, A, b, un.Interval(widths))

    def conic():
        x = cp.Variable(A.shape[1])
        return cp.Problem(cp.Minimize(cp.norm(cp.abs(A @ x - b) + widths @ cp.abs(x)))).solve()

    yield Peer("CVXPY", conic)


@case(un.Affine, on=sized(heavy_tails, 20, 60, d=6, target="number"))
def eight_directions(A, b):
    directions = random().standard_t(3, (8, *A.shape)) / 20
    yield partial(un.robust_lstsq, A, b, un.Affine(directions, None, 1))
    yield Peer("CVXPY, SCS", partial(semidefinite_program, A, b, directions, "SCS", eps=1e-8))


def drifting_record(n):
    rng = random()
    A = convolution_matrix(rng.standard_t(3, n).cumsum() / 10, 8)[:n]
    return A, A @ 0.7 ** np.arange(8) + rng.laplace(size=n)


@case(un.Affine, on=sized(drifting_record, 100, 3_000))
def toeplitz(A, b):
    yield partial(un.robust_lstsq, A, b, un.Affine.toeplitz(*A.shape, radius(A)))
    yield plain(A, b)


@case(un.robust_lstsq_path, on=sized(drifting_record, 100, 1_000))
def toeplitz_path(A, b):
    rhos = np.linspace(0, 2 * radius(A), 30)
    yield partial(un.robust_lstsq_path, A, b, rhos, structure=un.Affine.toeplitz(*A.shape))
    models = [un.Affine.toeplitz(*A.shape, rho) for rho in rhos]
    yield Floor("30 separate fits", lambda: [un.robust_lstsq(A, b, model) for model in models])


def loop(A, blocks):
    rng = random()
    L, R, D = (rng.normal(size=shape) for shape in [(len(A), 3), (3, A.shape[1]), (3, 3)])
    return un.LFT(L, R, 0, D / np.linalg.norm(D, 2), blocks, 0.3)


def one_cone_program(A, b):
    return Floor("one cone program", partial(cone_program, A[:50], b[:50], cp.norm))


@case(un.LFT, on=SMALL, label="one full block", blocks=[("full", 3)])
@case(un.LFT, on=SMALL, label="several blocks", blocks=[("full", 2), ("repeated", 1)])
def fractional(A, b, blocks):
    yield partial(un.robust_lstsq, A, b, loop(A, blocks))
    yield one_cone_program(A, b)


@case(un.lft_matrix, un.s_procedure_matrix, un.scaling_faults, on=sized(drifting_record, 20, 200))
def checking_scalings(A, b):
    model, x, S, G = loop(A, [("repeated", 3)]), np.ones(8), np.eye(3), np.zeros((3, 3))
    matrix = partial(un.lft_matrix, A, b, x, model, bound=1, S=S, G=G)
    yield lambda: (matrix(), un.scaling_faults(S, G, [S]))
    yield Floor("the matrix's eigenvalues", partial(np.linalg.eigvalsh, matrix()))


@case(un.s_procedure, on=sized(drifting_record, 8, 20, grows=False))
def two_blocks(A, b):
    blocks = [("full", 2), ("repeated", 2)]
    yield partial(un.s_procedure, np.diag(b), A[:, :4], A[:, 4:].T, np.eye(4) / 3, blocks)
    yield one_cone_program(A, b)


def linear_program(n):
    rng = random()
    return rng.lognormal(size=(n, 30)), rng.uniform(5, 10, n), rng.uniform(1, 2, 30)


PROGRAMS = sized(linear_program, 3, 30)
GAMMA, SHARE = 5, 0.1


def build_riskbound(A, b, c):
    x = cp.Variable(len(c))
    rows = un.globalized(A @ x - b, cp.multiply(SHARE * A, x[None]), un.Deviation(un.Budget(GAMMA)))
    problem = cp.Problem(cp.Maximize(c @ x), [x >= 0, *rows])
    problem.get_problem_data("CLARABEL")


def build_rsome(model, A, b, c):
    x, z = model.dvar(len(c)), model.rvar(len(c))
    model.max(c @ x)
    model.st(x >= 0)
    budget = abs(z) <= 1, z.norm(1) <= GAMMA
    for row, limit in zip(A, b, strict=True):
        model.st(((row + SHARE * row * z) @ x <= limit).forall(budget))
    model.do_math()


@case(un.globalized, un.Deviation, un.Budget, on=PROGRAMS)
def building(A, b, c):
    yield partial(build_riskbound, A, b, c)
    from rsome import ro

    yield Peer("RSOME", lambda: build_rsome(ro.Model(), A, b, c))


def solve_and_verify(A, b, c, normal, target):
    x = cp.Variable(len(c))
    deviation = un.Deviation(normal, alpha=1e3)
    rows = un.globalized(
        A @ x - b, cp.multiply(A[:, :3] / 10, x[None, :3]), deviation, target=target
    )
    cp.Problem(cp.Maximize(c @ x), [x >= 0, x <= 1, *rows]).solve("CLARABEL")
    return rows.verify()


def nominal_program(A, b, c):
    def solve():
        x = cp.Variable(len(c))
        return cp.Problem(cp.Maximize(c @ x), [x >= 0, x <= 1, A @ x <= b]).solve("CLARABEL")

    return Floor("the nominal program", solve)


CORNERS = un.Vertices(random().normal(size=(6, 3)))
CUT_CUBE = un.Polytope(np.vstack([np.eye(3), -np.eye(3), np.ones(3)]), np.ones(7))


@case(un.Box, un.NonPositive, on=PROGRAMS, normal=un.Box(-1, 1))
@case(un.Ellipsoid, on=PROGRAMS, normal=un.Ellipsoid())
@case(un.Polytope, on=PROGRAMS, normal=CUT_CUBE)
@case(un.Vertices, on=PROGRAMS, normal=CORNERS)
@case(un.Between, on=PROGRAMS, normal=CORNERS, target=un.Between(-100, 0))
@case(un.Ball, on=PROGRAMS, normal=CORNERS, target=un.Ball(100))
def solved_and_verified(A, b, c, normal, target="nonpos"):
    yield partial(solve_and_verify, A, b, c, normal, target)
    yield nominal_program(A, b, c)


def sensitivities(n):
    return (random().standard_t(3, (n, 4)),)


def one_small_program(M):
    return Floor("one cone program", partial(cone_program, M, M[:, 0] ** 2, cp.norm))


RISING = np.eye(4) - np.eye(4, k=-1)


@case(un.psi, un.NonNegative, on=sized(sensitivities, 4, 1_000), cone=un.NonNegative())
@case(un.Zero, on=sized(sensitivities, 4, 1_000), target_cone=un.Zero(), norm=2)
@case(un.PolyhedralCone, on=sized(sensitivities, 4, 20), cone=un.PolyhedralCone(RISING))
@case(un.SecondOrderCone, on=sized(sensitivities, 4, 20), target_cone=un.SecondOrderCone())
@case(
    un.SemidefiniteCone, on=sized(sensitivities, 9, grows=False), target_cone=un.SemidefiniteCone()
)
def sensitivity(M, **options):
    yield partial(un.psi, M, **options)
    yield one_small_program(M)
