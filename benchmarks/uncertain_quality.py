"""Check the certificates of robust least squares on 500 random problems of each model.

The problems are tall, square and wide, of full or low rank, noisy or consistent, in units that
span six orders of magnitude. The perturbations are sampled from each model's definition.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag, convolution_matrix
from scipy.stats import chi
from sklearn.linear_model import RidgeCV

from riskbound.uncertain import (
    LFT,
    Affine,
    Columnwise,
    Interval,
    NormBall,
    robust_lstsq,
    worst_case_residual,
)

SAMPLES = 200


def nominal(rng, rows=25, columns=8):
    m, n = rng.integers(1, rows), rng.integers(1, columns)
    A = rng.normal(size=(m, n))
    if n > 1 and rng.random() < 0.25:
        A[:, -1] = A[:, :-1] @ rng.integers(-1, 2, n - 1)
    b = A @ rng.normal(size=n) + rng.choice([0, 1e-6, 0.1, 1, 1]) * rng.normal(size=m)
    unit = 10 ** rng.uniform(-3, 3)
    return unit * A, unit * b, unit * 10 ** rng.uniform(-3, 1)


def on_sphere(rng, *shape, axis=-1):
    points = rng.normal(size=(SAMPLES, *shape))
    return points / np.linalg.norm(points, axis=axis, keepdims=True)


def orthogonal(rng, m, n):
    """Return the extreme points of the spectral ball: all their singular values are one."""
    U, _, Vt = np.linalg.svd(rng.normal(size=(SAMPLES, m, n)), full_matrices=False)
    return U @ Vt


def norm_ball(rng):
    A, b, rho = nominal(rng)
    weight, exact = rng.choice([0, 0.5, 1, 3]), rng.random(A.shape[1]) < 0.2
    change = rho * orthogonal(rng, len(A), A.shape[1] + 1)
    model = NormBall(rho, weight, np.flatnonzero(exact))
    return A, b, model, change[..., :-1] * ~exact, weight * change[..., -1]


def sparse_norm_ball(rng):
    A, *rest = norm_ball(rng)
    return sparse.csr_array(A), *rest


def columnwise(rng):
    A, b, size = nominal(rng)
    rho = size * rng.random(A.shape[1] + 1) * (rng.random(A.shape[1] + 1) < 0.8)
    change = rho * on_sphere(rng, len(A), len(rho), axis=1)
    return A, b, Columnwise(rho[:-1], rho[-1]), change[..., :-1], change[..., -1]


def interval(rng):
    A, b, size = nominal(rng)
    widths = size * rng.random((len(A), A.shape[1] + 1)) * (rng.random(A.shape[1] + 1) < 0.8) / 4
    change = widths * rng.choice([-1, 1], (SAMPLES, *widths.shape))
    return A, b, Interval(widths[:, :-1], widths[:, -1]), change[..., :-1], change[..., -1]


def affine(rng):
    A, b, rho = nominal(rng)
    p = rng.integers(1, 10)
    dAs, dbs = rng.normal(size=(p, *A.shape)), rng.integers(2) * rng.normal(size=(p, len(A)))
    deltas = rho / 3 * on_sphere(rng, p)
    return A, b, Affine(dAs, dbs, rho / 3), np.tensordot(deltas, dAs, 1), deltas @ dbs


def toeplitz(rng):
    m, n = (
        rng.choice([rng.integers(2, 30), rng.integers(101, 130)], p=[0.9, 0.1]),
        rng.integers(1, 8),
    )
    rho, weight = 10 ** rng.uniform(-2, 1), rng.choice([0, 0.5, 1])
    A = convolution_matrix(rng.normal(size=m), n)[:m]
    b = A @ rng.normal(size=n) + rng.choice([0, 0.1, 1]) * rng.normal(size=m)
    deltas = rho * on_sphere(rng, 2 * m)
    shifts = np.array([np.eye(m, n, -i) for i in range(m)])
    model = Affine.toeplitz(m, n, rho, weight)
    return A, b, model, np.tensordot(deltas[:, :m], shifts, 1), weight * deltas[:, m:]


def fractional(rng, blocks):
    A, b, rho = nominal(rng, 7, 4)
    N = sum(k for _, k in blocks)
    L, R = rng.normal(size=(len(A), N)) * rho / 3, rng.normal(size=(N, A.shape[1] + 1))
    D = rng.normal(size=(N, N))
    D *= rng.choice([0, 0.5, 0.9]) / np.linalg.norm(D, 2)
    scalars = np.clip(rng.uniform(-2, 2, (len(blocks), SAMPLES, 1, 1)), -1, 1)
    parts = [
        orthogonal(rng, k, k) if kind == "full" else scalar * np.eye(k)
        for (kind, k), scalar in zip(blocks, scalars, strict=True)
    ]
    deltas = block_diag(*parts)
    change = L @ deltas @ np.linalg.inv(np.eye(N) - D @ deltas) @ R
    return A, b, LFT(L, R[:, :-1], R[:, -1], D, blocks, 1), change[..., :-1], change[..., -1]


def full_block(rng):
    return fractional(rng, [("full", int(rng.integers(1, 4)))])


def several_blocks(rng):
    kinds = rng.choice(["full", "repeated"], rng.integers(2, 4)).tolist()
    return fractional(rng, [(kind, int(rng.integers(1, 3))) for kind in kinds])


MODELS = {
    "NormBall": norm_ball,
    "NormBall, sparse": sparse_norm_ball,
    "Columnwise": columnwise,
    "Interval": interval,
    "Affine": affine,
    "Affine, Toeplitz": toeplitz,
    "LFT, one full block": full_block,
    "LFT, several blocks": several_blocks,
}


@dataclass
class Outcome:
    """Differences from `value`, relative to it, after allowing 1e-13 of the data's size."""

    sampled_excess: float
    witness_miss: float
    gap: float
    converged: bool


def check(make, seed):
    """Solve one random problem, and test its certificate on the expanded data."""
    A, b, model, dAs, dbs = make(np.random.default_rng(seed))
    fit = robust_lstsq(A, b, model)
    worst_A, worst_b = fit.witness.apply(A, b)
    witnessed = np.linalg.norm(worst_A @ fit.x - worst_b)
    sampled = np.linalg.norm(A @ fit.x - b + dAs @ fit.x - dbs, axis=1).max()
    rounding = 1e-13 * np.linalg.norm(abs(A) @ np.abs(fit.x) + np.abs(b))
    misses = sampled - fit.value, abs(witnessed - fit.value), fit.value - fit.lower
    return Outcome(*(max(miss - rounding, 0) / (fit.value or 1) for miss in misses), fit.converged)


def rows(count):
    for name, make in MODELS.items():
        outcomes = [check(make, seed) for seed in range(count)]
        misses = [outcome.witness_miss for outcome in outcomes]
        yield (
            name,
            sum(outcome.sampled_excess > 0 for outcome in outcomes),
            sum(miss <= 1e-8 for miss in misses),
            f"{max(misses):.0e}",
            sum(outcome.converged for outcome in outcomes),
            f"{max(outcome.gap for outcome in outcomes):.0e}",
        )


def identify(rng, signal, noise):
    """Return the relative errors of three estimates of ten taps, and the robust one's gain."""
    m, taps = len(signal), 0.7 ** np.arange(10)
    measured = np.pad(signal + noise * rng.normal(size=m), (9, 0))
    A = np.lib.stride_tricks.sliding_window_view(measured, 10)[:, ::-1]
    b = np.convolve(signal, taps)[:m] + noise * rng.normal(size=m)
    errors = Affine.toeplitz(m, 10, noise * chi.ppf(0.95, 2 * m))
    plain, robust = np.linalg.lstsq(A, b)[0], robust_lstsq(A, b, errors)
    ridge = RidgeCV(np.logspace(-3, 3, 13), fit_intercept=False).fit(A, b).coef_
    misses = [np.linalg.norm(x - taps) / np.linalg.norm(taps) for x in (plain, ridge, robust.x)]
    return *misses, robust.value / worst_case_residual(A, b, plain, errors).value


def identification_rows(runs):
    for kind, m, noise in (
        ("slow", 12, 0.1),
        ("white", 200, 0.3),
        ("white", 20_000, 0.3),
        ("white", 20_000, 0.03),
    ):
        rng = np.random.default_rng(0)
        signal = np.sin(np.arange(m) / 4) if kind == "slow" else rng.normal(size=m)
        medians = np.median([identify(rng, signal, noise) for _ in range(runs)], axis=0)
        yield kind, f"{m:,}", noise, *(f"{value:.1%}" for value in medians)


def run(data: Path | None) -> None:
    """Print the counts. The theory is exact for every model but the last."""
    from timing import print_table  # The tests load this file without its folder.

    header = ["Model", "A sample exceeds `value`", "Witness within 1e-8", "Largest miss"]
    header += ["Proved optimal", "Largest gap"]
    print_table("Robust least squares: 500 random problems of each model", header, rows(500))
    header = ["Input", "Samples", "σ", "Plain", "Ridge", "Robust", "Worst residual, robust ÷ plain"]
    print_table("Error of a filter's taps: medians of 40 records", header, identification_rows(40))
