"""The worst-case residual of plain, total and robust least squares.

Claim (El Ghaoui and Lebret): when [A b] may be off by a matrix of norm ρ, the robust solution has
the least worst-case residual.
"""

import numpy as np
from gallery import BLUE, GREY, ORANGE, command_line, panels, say

from riskbound.uncertain import robust_lstsq_path, worst_case_residual

COLOURS = {"total": ORANGE, "plain": GREY, "robust": BLUE}


def total_least_squares(A, b):
    """Return the x that is exact after the least change to [A b]."""
    direction = np.linalg.svd(np.column_stack([A, b])).Vh[-1]
    return -direction[:-1] / direction[-1]


def typical_residual(rng, A, b, x, rho):
    """Return the mean residual under random errors of Frobenius norm ρ."""
    errors = rng.normal(size=(500, len(b), len(x) + 1))
    errors *= rho / np.linalg.norm(errors, axis=(1, 2), keepdims=True)
    return np.linalg.norm((np.column_stack([A, b]) + errors) @ np.append(x, -1), axis=1).mean()


def main(points=31):
    rng = np.random.default_rng(0)
    t = np.linspace(0, 1, 20)
    noisy = np.vander(t, 4) + 0.02 * rng.normal(size=(20, 4))
    problems = {
        "A line through four points": (np.c_[[1.0, 2, 3, 4]], np.array([3.0, 7, 1, 3]), 6),
        "A cubic, from noisy columns": (noisy, np.sin(3 * t) + 0.1 * rng.normal(size=20), 1),
    }
    figure, axes = panels(height=3.7)
    found = {}
    for panel, (name, (A, b, largest)) in zip(axes, problems.items(), strict=True):
        rhos = np.linspace(0, largest, points)
        fits = {
            "total": [total_least_squares(A, b)] * points,
            "plain": [np.linalg.lstsq(A, b)[0]] * points,
            "robust": [fit.x for fit in robust_lstsq_path(A, b, rhos)],
        }
        for label, xs in fits.items():
            pairs = list(zip(xs, rhos, strict=True))
            worst = np.array([worst_case_residual(A, b, x, rho).value for x, rho in pairs])
            typical = np.array(
                [typical_residual(np.random.default_rng(1), A, b, *p) for p in pairs]
            )
            found[name, label] = worst, typical
            panel.plot(rhos, worst, color=COLOURS[label], label=f"{label}: worst case")
            panel.plot(rhos, typical, ":", color=COLOURS[label], label=f"{label}: random errors")
        panel.set(
            title=name, xlabel="ρ", ylabel="residual", ylim=(0, 1.5 * found[name, "plain"][0][-1])
        )
        last = ", ".join(f"{found[name, label][0][-1]:.2f} {label}" for label in fits)
        say(f"Measured, {name.lower()}: at ρ = {largest} the worst case is {last}.")
        ahead = rhos[found[name, "plain"][1] < found[name, "robust"][1]].max(initial=0)
        say(f"Difference: under random errors the plain fit is the better up to ρ = {ahead:.1f}.")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure, found


if __name__ == "__main__":
    command_line(main)
