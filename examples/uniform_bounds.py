"""Bounds for all actions at once, against the bound for each.

Claim (the generalisation notebook): the expected Rademacher complexity bounds every action's error
at once (*). The sample's own complexity does too (**), more loosely, but whatever the coin is.
"""

import numpy as np
from gallery import BLUE, GREEN, ORANGE, PURPLE, command_line, panels, say

from riskbound import theory

P, N = 0.4, 100


def draw(panel, places, settings):
    """Draw the 95% widths for each (n, p). Action 0 has the largest error of all."""
    means = [(n, theory.coin_rademacher_complexity(n)) for n, _ in settings]
    widths = {
        label: [
            theory.rademacher_width(n, complexity=mean, bounds=(0, 1), empirical=empirical)
            for n, mean in means
        ]
        for label, empirical in (("uniform (**)", True), ("uniform (*)", False))
    }
    for action in 0, 0.25, 0.4:
        widths[f"exact, a = {action}"] = [
            theory.coin_width(n, p=p, action=action) for n, p in settings
        ]
    styles = [(ORANGE, "--"), (ORANGE, "-"), (BLUE, "-"), (GREEN, "-"), (PURPLE, "-")]
    for (label, values), (colour, dashes) in zip(widths.items(), styles, strict=True):
        panel.plot(places, values, dashes, color=colour, label=label)
    return np.array(list(widths.values()))


def main(points=13):
    figure, (left, right) = panels(height=3.7)
    sizes, coins = (
        np.geomspace(10, 3000, points).astype(int),
        np.linspace(0.02, 0.98, 2 * points - 1),
    )
    by_size = draw(left, sizes, [(n, P) for n in sizes])
    by_coin = draw(right, coins, [(N, p) for p in coins])
    left.set(title=f"A coin with p = {P}", xlabel="n", xscale="log", yscale="log")
    left.set_ylabel("95% bound on the error")
    right.set(title=f"Any coin, at n = {N}", xlabel="p", ylim=(0, None))
    figure.legend(*left.get_legend_handles_labels(), loc="outside lower center", ncols=5)

    sampled, expected, exact = by_size[:3, -1]
    say(
        f"Measured: at n = {sizes[-1]:,} the largest error of any action is within {exact:.4f}. "
        f"(*) gives {expected / exact:.1f} times that, and (**) {sampled / exact:.1f} times."
    )
    # One function, ±0.999 on a fair coin. Its complexity is the mean size of an average of signs.
    threshold = 2 * 0.999 * theory.coin_rademacher_complexity(N) + 0.3
    true, printed = theory.coin_tail(threshold / 1.998, N, p=0.5), 2 * np.exp(-2 * N * 0.3**2)
    say(
        f"Difference: these use corrected constants. For functions of either sign the printed (*) "
        f"is false: in one case it claims a chance of {printed:.3g}, where the truth is {true:.3g}."
    )
    return figure, {"widths": np.hstack([by_size, by_coin]), "true": true, "printed": printed}


if __name__ == "__main__":
    command_line(main)
