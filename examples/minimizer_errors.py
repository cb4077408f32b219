"""The error against n in each of Escande's applications, beside the paper's radius and ours.

Claim (Escande): barycenters, the leading eigenvector, the lasso and entropic barycenters all lie
within a radius of order 1/√n of the population's.

Each population is a finite set of points, so its minimiser and the paper's constants are known.
An application returns those points, a fit, and the paper's bounds as a function of n.
"""

from functools import partial

import numpy as np
from gallery import BLUE, GREEN, ORANGE, command_line, panels, say
from scipy.spatial.distance import cdist
from sklearn.linear_model import Lasso

import riskbound as rb
from riskbound import theory

POPULATION = 500


def psi1(distances):
    """Return the largest ‖Z‖ₚ/p, the smaller of the two ψ₁ norms that the paper's proofs allow."""
    return max(np.mean(distances**p) ** (1 / p) / p for p in np.linspace(1, 6, 21))


def psi2(X):
    """Return the largest ψ₂ norm of a projection of points in the plane."""
    angles = np.linspace(0, np.pi, 90)
    return max(theory.orlicz_norm(X @ [np.cos(a), np.sin(a)], order=2) for a in angles)


def euclidean(rng):
    points = rng.uniform(-1, 1, (POPULATION, 5))

    def fit(sample, finite):
        return rb.barycenter(sample, support=(np.zeros(5), 5**0.5) if finite else None)

    norm = psi1(cdist(points, points))
    return points, fit, partial(theory.hadamard_barycenter_error, distance_norm=norm)


def hyperbolic(rng):
    points = rng.uniform(-0.4, 0.6, (POPULATION, 2))
    support = np.zeros(2), 2 * np.arctanh(0.6 * 2**0.5)

    def fit(sample, finite):
        return rb.barycenter(sample, "hyperbolic", support=support if finite else None)

    room = 1 - (points**2).sum(axis=1)
    norm = psi1(np.arccosh(1 + 2 * cdist(points, points, "sqeuclidean") / np.outer(room, room)))
    return points, fit, partial(theory.hadamard_barycenter_error, distance_norm=norm)


def eigenvector(rng):
    points = rng.uniform(-1, 1, (POPULATION, 2)) * [2, 1]

    def fit(sample, finite):
        return rb.principal_subspace(sample, center=False, norm_bound=5**0.5 if finite else None)

    gap = np.ptp(np.linalg.eigvalsh(points.T @ points / POPULATION))
    paper = partial(theory.eigenvector_error, dimension=2, gap=gap, subgaussian_norm=psi2(points))
    return points, fit, paper


def lasso(rng):
    X = rng.uniform(-1, 1, (POPULATION, 2))
    y = 0.6 * X[:, 0] + rng.uniform(-0.4, 0.4, POPULATION)

    def fit(sample, finite):
        X, y = sample[:, :2], sample[:, 2]
        model = Lasso(0.05, fit_intercept=False, tol=1e-10).fit(X, y)
        limits = {"x_bound": 2**0.5, "y_bound": 1} if finite else {}
        return rb.coefficient_radius(model, X, y, **limits)

    paper = partial(
        theory.lasso_error,
        feature_moments=X.T @ X / POPULATION,
        target_moment=np.mean(y**2),
        feature_subgaussian_norm=psi2(X),
        target_subgaussian_norm=theory.orlicz_norm(y, order=2),
        penalty=0.05,
    )
    return np.column_stack([X, y]), fit, paper


def wasserstein(rng):
    # Shifts and stretches of one shape, so each transport map has its stretch as its slope.
    shifts, stretches = rng.uniform([0.3, 0.2], [0.7, 0.3], (POPULATION, 2)).T
    points = shifts[:, None] + np.outer(stretches, np.linspace(-1, 1, 10))

    def fit(sample, finite):
        return rb.barycenter(sample, "wasserstein-1d", support=([0.5], 0.5) if finite else None)

    slopes = stretches / stretches.mean()
    maps = {"convexity": slopes.min(), "smoothness": slopes.max()}
    variance = points.var(axis=0).mean()
    return points, fit, partial(theory.wasserstein_barycenter_error, variance=variance, **maps)


def entropic(rng):
    grid = (np.arange(12) + 0.5) / 12
    points = np.exp(-(((grid - rng.uniform(0.2, 0.8, (POPULATION, 1))) / 0.15) ** 2))

    def fit(sample, finite):
        return rb.entropic_barycenter(sample, grid, 0.01, finite_sample=finite)

    return points, fit, partial(theory.entropic_barycenter_error, diameter=1, entropy=0.01)


APPLICATIONS = {
    "Euclidean mean": euclidean,
    "Hyperbolic barycenter": hyperbolic,
    "Leading eigenvector": eigenvector,
    "lasso": lasso,
    "Wasserstein barycenter": wasserstein,
    "Entropic barycenter": entropic,
}


def measure(rng, points, fit, paper, n, runs):
    """Return the 95% error, our two radii, the paper's with and without its bad samples' part, and
    the share of asymptotic balls that held the truth."""
    truth = fit(points, False).center
    balls = [fit(points[rng.integers(POPULATION, size=n)], False) for _ in range(runs)]
    errors = np.array([ball.distance(truth) for ball in balls])
    radii = np.array([ball.radius for ball in balls])
    finite = np.median(
        [fit(points[rng.integers(POPULATION, size=n)], True).radius for _ in range(3)]
    )
    bounds = paper(n)
    hopeful = bounds.radius
    if bounds.bad_chance:
        hopeful = theory.quadratic_minimizer_radius(n, condition=bounds.condition)
    covered = np.mean(errors <= radii)
    return np.quantile(errors, 0.95), np.median(radii), finite, bounds.radius, hopeful, covered


def main(runs=150, sizes=(100, 300, 1000, 3000, 10_000)):
    rng = np.random.default_rng(0)
    figure, axes = panels(2, 3, height=6, sharex=True)
    print(f"Measured: each 95% radius over the 95% quantile of the error, at n = {sizes[-1]:,}.")
    print(f"{'':23} slope  coverage  asymptotic  finite      paper  without bad samples")
    found = {}
    for panel, (name, application) in zip(axes.flat, APPLICATIONS.items(), strict=True):
        problem = application(rng)
        found[name] = np.array([measure(rng, *problem, n, runs) for n in sizes]).T
        error, asymptotic, finite, paper, hopeful, covered = found[name]
        panel.plot(sizes, hopeful, ":", color=ORANGE, label="the paper's, ignoring bad samples")
        panel.plot(sizes, paper, color=ORANGE, label="the paper's radius")
        panel.plot(sizes, finite, color=BLUE, label="our finite-sample radius")
        panel.plot(sizes, asymptotic, color=GREEN, label="our asymptotic radius")
        panel.plot(sizes, error, "ko", label="95% quantile of the error")
        panel.set(title=name, xscale="log", yscale="log")
        slope = np.polyfit(np.log(sizes), np.log(error), 1)[0]
        ratios = "{:11.2f} {:7.1f} {:10.3g} {:10.3g}".format(*found[name][1:5, -1] / error[-1])
        print(f"{name:23} {slope:5.2f} {covered.mean():9.1%} {ratios}")
    for panel in axes[-1]:
        panel.set_xlabel("n")
    for panel in axes[:, 0]:
        panel.set_ylabel("distance from the truth")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    say(
        "Difference: the paper's radius is infinite while its hypotheses may fail with chance 5% "
        "or more. The coverage is that of our asymptotic radius, over all n."
    )
    return figure, found


if __name__ == "__main__":
    command_line(main)
