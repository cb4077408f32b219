"""How many draws give a mean to a relative error?

Claim (Maurer names the application): a stopping rule built on empirical Bernstein bounds, EBStop,
needs fewer draws the less the values vary. One built on Hoeffding's bound cannot.
"""

import bisect

import numpy as np
from gallery import BLUE, GREY, ORANGE, command_line, panels, say

from riskbound import estimate_mean, theory

MEAN, MOST, BATCH = 0.5, 10**7, 100
METHODS = {"empirical_bernstein": ("EBStop", ORANGE), "mixture": ("estimate_mean's default", BLUE)}


def hoeffding_draws(relative_error):
    """Return when Hoeffding's interval is narrow enough, spending δ over time as EBStop does."""

    def narrow(n):
        width = theory.hoeffding_width(n, bounds=(0, 1), failure_chance=0.05 / (22 * n**1.1))
        return width <= relative_error * MEAN

    return bisect.bisect_left(range(MOST), True, lo=1, key=narrow)


def stop(rng, deviation, relative_error, method):
    found = estimate_mean(
        lambda: MEAN + deviation * rng.choice([-1, 1], BATCH),
        relative_error=relative_error,
        max_samples=MOST,
        bounds=(0, 1),
        method=method,
    )
    return found.certificate.n, abs(found.value / MEAN - 1) / relative_error


def main(runs=10, relative_error=0.02, deviations=(0.01, 0.02, 0.05, 0.1, 0.2, 0.5)):
    rng = np.random.default_rng(0)
    figure, (left, right) = panels(height=3.7)
    blind, draws, errors = hoeffding_draws(relative_error), {}, {}
    left.axhline(blind, color=GREY, label="with Hoeffding's bound")
    for nudge, (method, (label, colour)) in zip((0.95, 1.05), METHODS.items(), strict=True):
        found = [[stop(rng, s, relative_error, method) for s in deviations] for _ in range(runs)]
        times, errors[method] = np.moveaxis(found, 2, 0)
        draws[method] = times.mean(axis=0)
        left.loglog(deviations, draws[method], "o-", color=colour, label=label)
        right.semilogx(np.multiply(deviations, nudge), errors[method].T, "o", color=colour)
    right.axhline(1, color="black", linestyle=":")
    left.set(title=f"To within {relative_error:.0%} of a mean of {MEAN}", ylabel="draws")
    right.set(title="The error at stopping", ylabel="error ÷ error allowed", ylim=(0, 1.1))
    for panel in left, right:
        panel.set_xlabel("standard deviation of a draw")
    figure.legend(loc="outside lower center", ncols=3)

    classic, default = draws.values()
    worst = np.max(list(errors.values()))
    say(
        f"Measured: EBStop takes {classic[0]:,.0f} draws at a standard deviation of "
        f"{deviations[0]}, against {blind:,} with Hoeffding's bound. The largest error of any run "
        f"was {worst:.0%} of that allowed."
    )
    say(
        f"Difference: at {deviations[-1]} it takes {classic[-1]:,.0f}. The default rule takes "
        f"{min(classic / default):.1f} to {max(classic / default):.1f} times fewer than EBStop."
    )
    return figure, {"hoeffding": blind, "classic": classic, "default": default, "worst": worst}


if __name__ == "__main__":
    command_line(main)
