"""Empirical Bernstein against Hoeffding.

Claim (Maurer): the sample's variance can stand in for the true one in Bernstein's bound. The
result holds at its stated level, and its width shrinks with the variance, as Hoeffding's does not.
"""

import numpy as np
from gallery import BLUE, GREY, ORANGE, command_line, panels, say
from scipy import stats

from riskbound import mean_bound

LAWS = {"Beta(1, 20)": stats.beta(1, 20), "A fair coin": stats.bernoulli(0.5)}
METHODS = {
    "hoeffding": ("Hoeffding", GREY),
    "empirical_bernstein": ("empirical Bernstein", ORANGE),
    "gaffke": ("mean_bound's default", BLUE),
}


def main(runs=200, sizes=(10, 30, 100, 300, 1000, 3000, 10_000)):
    rng = np.random.default_rng(0)
    figure, axes = panels(sharey=True)
    widths, misses = {}, {}
    for panel, (name, law) in zip(axes, LAWS.items(), strict=True):
        samples = [law.rvs((runs, n), random_state=rng) for n in sizes]
        for method, (label, colour) in METHODS.items():
            bounds = [[mean_bound(x, bounds=(0, 1), method=method) for x in xs] for xs in samples]
            uppers, means = np.array([[(b.upper, b.estimate) for b in row] for row in bounds]).T
            widths[name, method] = (uppers - means).mean(axis=0)
            misses[name, method] = (uppers < law.mean()).mean()
            panel.loglog(sizes, widths[name, method], "o-", color=colour, label=label)
        panel.set(title=f"{name}: variance {law.var():.2g}", xlabel="n")
        hoeffding, bernstein, default = (widths[name, method][-1] for method in METHODS)
        rates = ", ".join(f"{misses[name, method]:.1%}" for method in METHODS)
        say(
            f"Measured, {name}: at n = {sizes[-1]:,} the 95% widths are {hoeffding:.4f} "
            f"(Hoeffding), {bernstein:.4f} (empirical Bernstein) and {default:.4f} (the default). "
            f"Over all n they missed the mean in {rates} of runs."
        )
    axes[0].set_ylabel("95% upper bound − average")
    axes[0].legend()
    wins = np.array(sizes)[
        widths["Beta(1, 20)", "empirical_bernstein"] < widths["Beta(1, 20)", "hoeffding"]
    ]
    say(
        f"Difference: its term in 1/n makes it the wider on small samples, even for Beta(1, 20), "
        f"where it first wins at n = {wins[0]}. At the largest variance it never wins."
    )
    return figure, {"widths": widths, "misses": misses}


if __name__ == "__main__":
    command_line(main)
