"""The robust risk against the mean plus a standard deviation.

Claim (Duchi and Namkoong, Theorem 1): the χ² robust risk is at most mean + √(2ρs²/n), and at most
2Mρ/n below that. The two are equal until a weight reaches zero. For a fair coin, as printed, they
are equal except with chance exp(−n/44) from n = 176 on, whatever ρ is.
"""

import numpy as np
from gallery import BLUE, GREEN, ORANGE, command_line, panels, say
from scipy.stats import binom

from riskbound import ChiSquare, theory

COIN = {"variance": 0.25, "bounds": (0, 1)}


def chance_unequal(n, rho):
    """Return the chance that equality fails for n fair tosses, by trying each count of heads."""
    heads = np.arange(*binom.interval(1 - 1e-12, n, 0.5))
    robust = [ChiSquare(rho=rho).worst_case([0, 1], [n - k, k]).value for k in heads]
    share = heads / n
    penalised = share + np.sqrt(2 * rho * share * (1 - share) / n)
    return binom.pmf(heads, n, 0.5) @ (penalised - robust > 1e-12)


def main(points=60):
    losses = np.random.default_rng(0).beta(2, 5, 100)
    rhos = np.geomspace(0.1, 1e4, points)
    robust = np.array([ChiSquare(rho=rho).worst_case(losses).value for rho in rhos])
    theorem = [theory.variance_expansion(losses, rho=rho) for rho in rhos]
    lower, upper, exact = np.array([(t.lower, t.upper, t.exact) for t in theorem]).T
    last_equal = len(losses) * losses.var() / (2 * (losses.mean() - losses.min()) ** 2)
    gap = np.abs(upper - robust)[exact == 1].max()

    figure, (left, right) = panels()
    left.axvspan(rhos[0], last_equal, color="0.93", label="no weight is zero")
    left.plot(rhos, robust, color=BLUE, linewidth=3, label="robust risk")
    left.plot(rhos, upper, "--", color=ORANGE, label="mean + √(2ρs²/n)")
    left.plot(rhos, lower, ":", color=ORANGE, label="the theorem's lower end")
    left.set(title="100 skewed losses", xlabel="ρ", xscale="log", ylim=(0.25, 1), ylabel="risk")
    left.legend(loc="upper left")

    sizes = np.linspace(10, 600, points).astype(int)
    for rho, colour in (20, GREEN), (200, BLUE):
        chances = [chance_unequal(n, rho) for n in sizes]
        right.plot(sizes, chances, color=colour, label=f"exact, ρ = {rho}")
    least = theory.expansion_sample_size(rho=1, **COIN)
    covered = np.arange(least, sizes[-1])
    printed = [theory.expansion_tail(n, rho=1, **COIN) for n in covered]
    right.plot(covered, printed, "--", color=ORANGE, label="printed bound")
    right.set(title="A fair coin", xlabel="n", ylabel="chance that the two differ")
    right.legend(loc=(0.17, 0.45))

    failure = chance_unequal(least, 200)
    say(
        f"Measured: on 100 losses the two agree to {gap:.0e} up to ρ = {last_equal:.1f}. Beyond "
        f"it the robust risk is lower, and levels off at the largest loss, {robust[-1]:.3f}."
    )
    say(
        f"Difference: at n = {least} and ρ = 200 equality fails with chance {failure:.7f}, not "
        f"{printed[0]:.3f}. The claim needs n ≥ {theory.expansion_sample_size(rho=200, **COIN):,}."
    )
    return figure, {
        "gap": gap,
        "enclosed": np.all((lower - 1e-12 <= robust) & (robust <= upper + 1e-12)),
        "equal_as_foretold": np.array_equal(upper - robust < 1e-12, rhos <= last_equal),
        "failure": failure,
        "printed": printed[0],
    }


if __name__ == "__main__":
    command_line(main)
