"""A coin: the estimate's bands, and the sample size that each action needs.

Claim (the generalisation notebook): the bands of the estimate close in on the truth. Under the loss
(z − a)², the chance that an action's average loss is off by t falls to zero, at a pace that depends
on the action.
"""

import numpy as np
from gallery import BLUE, GREEN, ORANGE, command_line, panels, say

from riskbound import theory

P, T = 0.4, 0.05
ACTIONS = {0: BLUE, 0.2: ORANGE, 0.35: GREEN}


def main(runs=2000, largest=5000):
    sizes = np.geomspace(10, largest, 40).astype(int)
    tosses = np.random.default_rng(0).random((runs, largest)) < P
    paths = tosses.cumsum(axis=1, dtype=np.int32)[:, sizes - 1] / sizes
    figure, (left, right) = panels()
    for level, shade in (0.99, 0.15), (0.95, 0.3):
        band = np.array([theory.coin_width(n, p=P, confidence_level=level) for n in sizes])
        label = f"exact {level:.0%} band"
        left.fill_between(sizes, P - band, P + band, color=BLUE, alpha=shade, lw=0, label=label)
    left.plot(sizes, paths[:4].T, color="black", linewidth=0.7)
    left.set(title="Bands, and four runs", xlabel="n", xscale="log", ylabel="share of heads")
    left.legend()
    inside = (np.abs(paths - P) <= band + 1e-12).mean()

    needed, counts = {}, np.arange(1, 601)
    for action, colour in ACTIONS.items():
        needed[action] = theory.coin_sample_size(T, p=P, action=action)
        tails = [theory.coin_tail(T, n, p=P, action=action) for n in counts]
        label = f"a = {action}: from n = {needed[action]}"
        right.plot(counts, tails, color=colour, linewidth=0.9, label=label)
        right.vlines(needed[action], 0, 0.5, color=colour, linestyle="--", linewidth=1.2)
    right.axhline(0.05, color="black", linestyle=":", linewidth=1, label="5%")
    right.set(title=f"Average loss off by more than {T}", xlabel="n", ylabel="exact chance")
    right.legend()

    say(
        f"Measured: the 95% band shrinks from ±{band[0]:.3f} to ±{band[-1]:.3f}, and held "
        f"{inside:.1%} of simulated estimates. The chance stays under 5% from "
        + ", ".join(f"n = {n} at a = {action}" for action, n in needed.items())
        + "."
    )
    dip = next(n for n in counts if theory.coin_tail(T, n, p=P) <= 0.05)
    say(f"Difference: it does not fall steadily. At a = 0 it first dips under 5% at n = {dip}.")
    return figure, {"band": band, "inside": inside, "needed": needed, "dip": dip}


if __name__ == "__main__":
    command_line(main)
