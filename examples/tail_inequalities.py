"""Markov, Chebyshev and Chernoff against true tails.

Claim (the generalisation notebook): all bound the tail, and controlling higher moments gives weakly
tighter bounds.
"""

import numpy as np
from gallery import BLUE, GREY, ORANGE, command_line, panels, say
from scipy import stats

from riskbound import theory

# Each law, the thresholds to try, and its centered cumulant function.
LAWS = {
    "Heads in 100 fair tosses": (
        stats.binom(100, 0.5),
        np.arange(51, 76),
        {"log_mgf": lambda tilt: 100 * (np.logaddexp(tilt / 2, -tilt / 2) - np.log(2))},
    ),
    "An exponential of mean 1": (
        stats.expon(),
        np.linspace(1.25, 15, 56),
        {"log_mgf": lambda tilt: -np.log1p(-tilt) - tilt, "max_tilt": 1},
    ),
}
COLOURS = {"Markov": GREY, "Chebyshev": ORANGE, "Chernoff": BLUE, "truth": "black"}


def main():
    figure, axes = panels(sharey=True)
    found = {}
    for panel, (name, (law, ts, cumulants)) in zip(axes, LAWS.items(), strict=True):
        mean, variance = law.mean(), law.var()
        found[name] = tails = {
            "Markov": np.array([theory.markov_tail(t, mean=mean) for t in ts]),
            "Chebyshev": np.array([theory.moment_tail(t - mean, moment=variance) for t in ts]),
            "Chernoff": np.array([theory.chernoff_tail(t - mean, **cumulants) for t in ts]),
            "truth": law.sf(ts - 1e-9),
        }
        for label, chances in tails.items():
            panel.semilogy(ts, chances, color=COLOURS[label], label=label)
        panel.set(title=name, xlabel="t")
        at = np.argmax(tails["truth"] < 0.001)
        values = ", ".join(f"{label} {chances[at]:.2g}" for label, chances in tails.items())
        say(f"Measured, {name.lower()}: the chance of {ts[at]:g} or more: {values}.")
    axes[0].set_ylabel("chance of t or more")
    axes[0].legend()
    second = ts[tails["Chebyshev"] > tails["Markov"]]
    every = ts[tails["Chernoff"] > tails["Chebyshev"]]
    say(
        f"Difference: a higher moment need not help. For the exponential, Chebyshev is looser than "
        f"Markov up to t = {second.max():g}, and Chernoff than Chebyshev from "
        f"{every.min():g} to {every.max():g}."
    )
    return figure, found


if __name__ == "__main__":
    command_line(main)
