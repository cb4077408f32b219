"""Two classes with one parameter each, and very different complexities.

Claim (the generalisation notebook): the Rademacher complexity of the coin's losses (z − a)² falls
to zero along each run of tosses. The classifiers sign(sin(ax)) fit any labels: theirs is infinite.
"""

import itertools

import numpy as np
from gallery import BLUE, ORANGE, command_line, panels, say

from riskbound import theory

POINTS = 10.0 ** -np.arange(1, 7)
LABELS = [-1, 1, 1, -1]


def main(largest=2000):
    sizes = np.unique(np.geomspace(2, largest, 20).astype(int))
    exact = np.array([theory.coin_rademacher_complexity(n) for n in sizes])
    rng, sampled = np.random.default_rng(0), []
    for p in 0.05, 0.4, 0.9:
        losses = ((rng.random((largest, 1)) < p) - np.linspace(0, 1, 21)) ** 2
        sampled.append([theory.rademacher_complexity(losses[:n]).estimate for n in sizes])

    labellings = list(itertools.product((-1, 1), repeat=len(POINTS)))
    fitted = np.sign(np.sin(np.outer(POINTS, list(map(theory.sine_frequency, labellings)))))
    sines = [theory.rademacher_complexity(fitted[:n]).estimate for n in range(2, len(POINTS) + 1)]

    figure, (left, *zooms) = panels(1, 5, width_ratios=[5, 1, 1, 1, 1])
    left.loglog(range(2, len(POINTS) + 1), sines, "o-", color=ORANGE, label="sines")
    left.plot(sizes, exact, color=BLUE, label="coin: exact")
    left.plot(np.tile(sizes, 3), np.ravel(sampled), "k.", label="coin: from three runs' losses")
    left.set(title="The complexity of a sample", xlabel="n", ylabel="Rademacher complexity")
    left.legend(loc="lower left")
    frequency = theory.sine_frequency(LABELS)
    for zoom, x, label in zip(zooms, POINTS, LABELS, strict=False):
        xs = x + np.linspace(-1.5, 1.5, 400) / frequency
        wave = np.sign(np.sin(frequency * xs))
        zoom.fill_between(xs, wave, color=ORANGE, alpha=0.4)
        zoom.plot([x, x], [0, label], "ko-", markevery=[1], markersize=7, linewidth=0.7)
        zoom.set(xticks=[x], xticklabels=[f"x = {x:g}"], yticks=[], ylim=(-1.15, 1.15))
        zoom.spines["left"].set_visible(False)
    zooms[0].set(yticks=[-1, 0, 1], ylabel="sign(sin(ax)), and the label")
    title = "One classifier, near four labelled points"
    zooms[0].text(0, 1.025, title, size=11, transform=zooms[0].transAxes, in_layout=False)

    slope = np.polyfit(np.log(sizes), np.log(exact), 1)[0]
    fits = np.all(np.equal(fitted.T, labellings), axis=1).sum()
    say(
        f"Measured: the coin's goes as n^{slope:.2f}. It is "
        f"{theory.coin_rademacher_complexity(4):.3f} for 4 tosses, and "
        f"{theory.coin_rademacher_complexity(100):.7f} for 100. The sines fit {fits} of the "
        f"{len(labellings)} labellings of six points."
    )
    say(
        f"Difference: the sines' complexity is {sines[-1]:g}; it is their VC dimension that is "
        "infinite. The coin's is the same for every run, whatever its share of heads."
    )
    return figure, {"slope": slope, "exact": exact, "sampled": np.array(sampled), "sines": sines}


if __name__ == "__main__":
    command_line(main)
