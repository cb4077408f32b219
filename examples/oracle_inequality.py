"""The sharp oracle inequality: its worked example, and the lasso.

Claim (the note on curvature): with R(θ) = 10 + θ²/2 and Rₙ(θ) = R(θ) − 0.1θ on [−1, 1], the fit's
risk is at most 10.02 at ρ = ½, and is in truth 10.005. The baseline of 10 is not inflated.
"""

import numpy as np
from gallery import BLUE, GREEN, ORANGE, command_line, panels, say
from scipy.optimize import minimize_scalar
from sklearn.linear_model import Lasso

from riskbound import theory

TRUTH = np.array([1, -0.5, 0.25, 0, 0, 0, 0, 0])


def risk(theta):
    return 10 + theta**2 / 2


def lasso(rng, n, runs):
    """Return the 95% quantile of the excess risk for a fixed design, and the bound on it."""
    X, alpha = rng.normal(size=(n, len(TRUTH))), n**-0.5
    Y = (X @ TRUTH)[:, None] + rng.normal(size=(n, runs))
    errors = Lasso(alpha, fit_intercept=False, precompute=True).fit(X, Y).coef_ - TRUTH
    excess = ((errors @ X.T) ** 2).mean(axis=1) / 2
    penalty = alpha * np.abs(TRUTH).sum()
    bound = theory.fixed_design_oracle(n, rank=len(TRUTH), sigma=1, comparator_penalty=penalty)
    return np.quantile(excess, 0.95), bound.excess_risk


def main(runs=300, sizes=(30, 100, 300, 1000, 3000, 10_000)):
    fit = minimize_scalar(lambda theta: risk(theta) - 0.1 * theta, bounds=(-1, 1)).x
    example = {"deviation": 0.1, "curvature": 1}
    best, rhos = theory.oracle_inequality(**example), np.linspace(0.05, 0.95, 91)
    bounds = [risk(0) + theory.oracle_inequality(**example, absorbed=r).excess_risk for r in rhos]
    figure, (left, right) = panels()
    left.plot(rhos, bounds, color=ORANGE, label="the bound")
    left.plot(
        best.absorbed, risk(0) + best.excess_risk, "o", color=BLUE, markersize=7, label="best ρ"
    )
    left.axhline(risk(fit), color="black", label="the fit's risk")
    left.axhline(risk(0), color=GREEN, linestyle=":", label="the least risk")
    left.set(title="The worked example", xlabel="ρ", ylabel="risk", ylim=(9.993, 10.1))
    left.ticklabel_format(useOffset=False)
    left.legend(loc="upper center")

    rng = np.random.default_rng(0)
    seen, promised = np.array([lasso(rng, n, runs) for n in sizes]).T
    right.loglog(sizes, promised, color=ORANGE, label="95% bound")
    right.loglog(sizes, seen, "ko-", label="95% quantile")
    right.set(title="The lasso, with a penalty of 1/√n", xlabel="n", ylabel="excess risk")
    right.legend()

    say(
        f"Measured: the fit is {fit:.3f} and its risk {risk(fit):.3f}. The bound is "
        f"{min(bounds):.3f} at its best, ρ = {best.absorbed:g}."
    )
    say(
        f"Difference: none in the example. For the lasso the bound is {promised[0] / seen[0]:.0f} "
        f"times the truth at n = {sizes[0]} and {promised[-1] / seen[-1]:.0f} times at "
        f"{sizes[-1]:,}, because it pays the comparator's whole penalty."
    )
    return figure, {"risk": risk(fit), "bound": min(bounds), "seen": seen, "promised": promised}


if __name__ == "__main__":
    command_line(main)
