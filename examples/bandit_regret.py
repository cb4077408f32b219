"""The regret of a bandit that watches the variance.

Claim (Maurer names the application): an empirical Bernstein bound drops a steadily poor arm sooner
than Hoeffding's does. The rules compared are the standard ones, UCB-V and UCB1.
"""

import numpy as np
from gallery import BLUE, GREY, command_line, panels, say

from riskbound import VarianceBandit

MEANS = np.array([0.6, 0.5, 0.4])
REWARDS = {
    "Steady rewards: mean ± 0.05": lambda rng, shape: MEANS + rng.uniform(-0.05, 0.05, shape),
    "Erratic rewards: 0 or 1": lambda rng, shape: 1.0 * (rng.random(shape) < MEANS),
}


def ucb_v(rewards):
    bandit = VarianceBandit(len(MEANS), bounds=(0, 1))
    for row in rewards:
        arm = bandit.choose()
        bandit.update(arm, row[arm])
        yield arm


def ucb1(rewards):
    plays, totals = np.zeros((2, len(MEANS)))
    for t, row in enumerate(rewards):
        arm = t if t < len(MEANS) else np.argmax(totals / plays + np.sqrt(2 * np.log(t) / plays))
        plays[arm] += 1
        totals[arm] += row[arm]
        yield arm


def main(runs=5, rounds=20_000):
    rng = np.random.default_rng(0)
    figure, axes = panels(sharey=True)
    final = []
    for panel, (name, draw) in zip(axes, REWARDS.items(), strict=True):
        tables = draw(rng, (runs, rounds, len(MEANS)))
        for label, rule, colour in ("UCB1", ucb1, GREY), ("VarianceBandit (UCB-V)", ucb_v, BLUE):
            regret = (MEANS.max() - MEANS[[list(rule(table)) for table in tables]]).cumsum(axis=1)
            band = regret.min(axis=0), regret.max(axis=0)
            panel.fill_between(range(rounds), *band, color=colour, alpha=0.2, linewidth=0)
            panel.plot(regret.mean(axis=0), color=colour, label=label)
            final.append(regret[:, -1].mean())
        panel.set(title=name, xlabel="round")
        panel.locator_params("x", nbins=5)
    axes[0].set_ylabel(f"regret (mean and range of {runs} runs)")
    axes[0].legend(loc="upper left")
    say(
        f"Measured: after {rounds:,} rounds of steady rewards the regret is {final[1]:.0f} for "
        f"UCB-V and {final[0]:.0f} for UCB1."
    )
    say(f"Difference: with rewards of 0 or 1 it is {final[3]:.0f} against {final[2]:.0f}.")
    return figure, {"steady": final[1] / final[0], "erratic": final[3] / final[2]}


if __name__ == "__main__":
    command_line(main)
