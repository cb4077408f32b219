"""How the eigenvalues of a Gram matrix concentrate.

Claim (Maurer): for independent rows in the unit ball, every eigenvalue has tails on the scale of
the root of the largest one's mean, and the largest singular value on a scale of 1.

The rows here lie near the axes, which makes the eigenvalues vary almost as counts do.
"""

from functools import partial

import numpy as np
from gallery import BLUE, ORANGE, command_line, panels, say
from scipy.optimize import brentq

from riskbound import theory

ROWS, CHANCES = 200, [0.35, 0.2, 0.15, 0.1, 0.1, 0.1]


def eigenvalues(runs):
    rng, d = np.random.default_rng(0), len(CHANCES)
    X = np.eye(d)[rng.choice(d, (runs, ROWS), p=CHANCES)] + 0.03 * rng.normal(size=(runs, ROWS, d))
    X /= np.linalg.norm(X, axis=2, keepdims=True)
    return np.linalg.eigvalsh(X.mT @ X).T[::-1]


def main(runs=5000):
    top, second, *_ = eigenvalues(runs)
    ball = {"expected_top": top.mean(), "norm_bound": 1}
    cases = {
        "Largest eigenvalue": (top, partial(theory.top_eigenvalue_tail, **ball)),
        "Second eigenvalue": (second, partial(theory.eigenvalue_tail, **ball)),
        "Largest singular value": (
            np.sqrt(top),
            lambda t, side: theory.top_singular_value_tail(t, norm_bound=1),
        ),
    }
    figure, axes = panels(1, 3, sharey=True)
    looseness, held = {}, True
    for panel, (name, (values, tail)) in zip(axes, cases.items(), strict=True):
        for side, sign, dashes in ("lower", -1, "--"), ("upper", 1, "-"):
            deviations = sign * (values - values.mean())
            width = brentq(lambda t, side=side, tail=tail: tail(t, side=side) - 0.05, 0, ROWS)
            ts = np.linspace(0, 1.5 * width, 300)
            seen, bound = (deviations > ts[:, None]).mean(axis=1), [tail(t, side=side) for t in ts]
            panel.plot(ts, bound, dashes, color=ORANGE, label=f"bound, {side} tail")
            panel.plot(ts[seen > 0], seen[seen > 0], dashes, color=BLUE, label=f"measured, {side}")
            held &= np.all(seen <= bound)
            looseness[name, side] = width / np.quantile(deviations, 0.95)
        panel.set(title=name, xlabel="distance t from its mean", yscale="log", ylim=(1e-3, 1.2))
    axes[0].set_ylabel("chance of passing t")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    say(f"Measured: in {runs:,} samples of {ROWS} rows, {'no' if held else 'a'} bound was broken.")
    ratios = "; ".join(f"{name.lower()} {looseness[name, 'upper']:.1f}" for name in cases)
    say(f"Difference: at 95% the upper tail's bound is wider than the truth by: {ratios}.")
    return figure, {"held": held, "looseness": looseness}


if __name__ == "__main__":
    command_line(main)
