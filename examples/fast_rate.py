"""A problem on which the robust fit learns as 1/n, and the plain fit as 1/√n.

Claim (Duchi and Namkoong, Theorem 3): if the best model's loss has no variance, the robust
minimiser's excess risk is of order ρ/n, a rate that the plain minimiser does not reach in general.

The loss is |θ − x| − |x| for θ in [−1, 1]. x is 0 with chance g, and otherwise ±1, so the risk is
g|θ|. Each n is measured at its own worst g.
"""

import bisect

import numpy as np
from gallery import BLUE, GREEN, GREY, ORANGE, command_line, panels, say
from scipy.stats import binom

from riskbound import ChiSquare, theory


def excess_risk(n, rho, gaps):
    """Return the exact expected excess risk of the minimiser, at each g in `gaps`.

    The objective is linear on each side of 0, so the fit is −1, 0 or 1. At θ = 1 the loss is −1
    where x = 1, and 1 elsewhere; it beats θ = 0 once enough rows have x = 1. θ = −1 is the same.
    """
    ball = ChiSquare(rho=rho)
    enough = bisect.bisect_left(
        range(n + 1), True, key=lambda ones: ball.worst_case([-1, 1], [ones, n - ones]).value < 0
    )
    return 2 * gaps * binom.sf(enough - 1, n, (1 - gaps) / 2)


def main(points=11):
    sizes = np.geomspace(100, 10**7, points).astype(int) | 1  # An odd n leaves no ties.
    rules = {
        "plain": (np.zeros(points), GREY),
        "robust, ρ = 1.35": (np.full(points, 1.35), GREEN),
        "robust, ρ = ½ ln n": (np.log(sizes) / 2, BLUE),
    }
    figure, (left, right) = panels()
    slopes, worst = {}, {}
    for name, (rhos, colour) in rules.items():
        gaps = np.linspace(0, 3, 301)
        curves = [excess_risk(n, rho, gaps / n**0.5) for n, rho in zip(sizes, rhos, strict=True)]
        worst[name] = np.max(curves, axis=1)
        slopes[name] = np.polyfit(np.log(sizes), np.log(worst[name]), 1)[0]
        left.plot(gaps / sizes[0] ** 0.5, curves[0], color=colour, label=name)
        right.loglog(sizes, worst[name], "o-", color=colour, label=f"slope {slopes[name]:.2f}")

    # At δ = 1/n, the samples that the theorem leaves out add at most 1/n to the expectation.
    bound = []
    for n in sizes:
        models = {"log_covering_number": np.log(3), "failure_chance": 1 / n}
        best = {"variance": 0, "bounds": (-1, 1), "resolution": 0}
        rho = theory.covering_rho(**models)
        bound.append(theory.covering_oracle_bound(0, n, rho=rho, **best, **models) + 1 / n)
    right.loglog(sizes, bound, "--", color=ORANGE, label="Theorem 3, at its own ρ")
    left.set(title=f"At n = {sizes[0]}", xlabel="g", ylabel="expected excess risk")
    right.set(title="At the worst g for each n", xlabel="n", ylabel="expected excess risk")
    left.legend()
    right.legend(loc="lower left")
    right.set_ylim(bottom=1e-11)

    plain, fixed, growing = slopes.values()
    gain = (worst["plain"] / worst["robust, ρ = 1.35"])[-1]
    say(f"Measured: excess risk goes as n^{plain:.2f} plain, and n^{growing:.2f} at ρ = ½ ln n.")
    say(
        f"Difference: in expectation ρ must grow with n. At ρ = 1.35 the excess is {gain:.0f} "
        f"times smaller than the plain fit's, but still goes as n^{fixed:.2f}."
    )
    return figure, {"plain": plain, "fixed": fixed, "growing": growing}


if __name__ == "__main__":
    command_line(main)
