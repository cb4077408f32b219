"""What riskbound is for, in one picture.

Claim: a robust fit gives up a little mean loss for a lighter tail, and a certificate bounds the
error rate more tightly than the textbook inequalities do.

The task is to tell the eights from the other digits in scikit-learn's copy of the UCI digits.
"""

import numpy as np
from gallery import BLUE, command_line, panels, say
from sklearn.datasets import load_digits
from sklearn.model_selection import ShuffleSplit

from riskbound import ChiSquare, CVaR, RobustClassifier, mean_bound

SHARES = {"all rows": 1, "worst 10%": 0.1, "worst 5%": 0.05, "worst 1%": 0.01}
FITS = {"plain fit": (0, "0.7"), "robust fit": (0.3, BLUE)}
BOUNDS = {
    "hoeffding": "Hoeffding",
    "empirical_bernstein": "empirical\nBernstein",
    "gaffke": "riskbound",
}


def main(n_splits=30):
    X, digits = load_digits(return_X_y=True)
    X, y = X / 16, digits == 8
    splits = list(ShuffleSplit(n_splits, test_size=0.3, random_state=0).split(X))
    figure, (left, right) = panels(height=3.6)
    tails = {}
    for shift, (name, (radius, colour)) in zip((-0.2, 0.2), FITS.items(), strict=True):
        found = []
        for train, test in splits:
            model = RobustClassifier(ChiSquare(radius)).fit(X[train], y[train])
            losses = model.losses(X[test], y[test])
            found.append([CVaR(share).worst_case(losses).value for share in SHARES.values()])
        tails[name] = np.mean(found, axis=0)
        bars = left.bar(np.arange(4) + shift, tails[name], 0.4, color=colour, label=name)
        left.bar_label(bars, fmt="%.2f", padding=2)
    left.set_title("Fit: a lighter tail, for a little mean loss", weight="bold")
    left.set(xticks=range(4), xticklabels=SHARES, ylabel="mean log-loss on held-out rows")
    left.margins(y=0.1)
    left.legend(loc="upper left", fontsize=10)

    # The robust model of the last split, on its own held-out rows.
    wrong = model.predict(X[test]) != y[test]
    uppers = {method: mean_bound(wrong, method=method).upper for method in BOUNDS}
    bars = right.bar(BOUNDS.values(), uppers.values(), 0.6, color=["0.7", "0.7", BLUE])
    right.bar_label(bars, fmt="{:.1%}", padding=2)
    seen = f"error on {len(test)} held-out rows: {wrong.mean():.1%}"
    right.axhline(wrong.mean(), color="black", linestyle="--", linewidth=1.2, label=seen)
    right.set_title("Certify: a tighter 95% bound", weight="bold")
    right.set(ylabel="upper bound on the error rate", ylim=(0, 1.3 * max(uppers.values())))
    right.yaxis.set_major_formatter("{x:.0%}")
    right.legend(loc="upper right", fontsize=10)

    caption = f"Handwritten digits, 8 against the rest. Left: the mean of {n_splits} splits."
    figure.supxlabel(f"{caption} Right: the robust fit on one of them.", size=9, color="0.35")

    changes = tails["robust fit"] / tails["plain fit"] - 1
    listed = ", ".join(
        f"{change:+.0%} on {name}" for name, change in zip(SHARES, changes, strict=True)
    )
    say(f"Measured over {n_splits} splits: ChiSquare(0.3) changes the held-out loss by {listed}.")
    say(
        f"An error of {wrong.mean():.1%} is certified under {uppers['gaffke']:.1%}, against "
        f"{uppers['hoeffding']:.1%} by Hoeffding's inequality."
    )
    return figure, {"changes": changes, "uppers": uppers, "error": wrong.mean()}


if __name__ == "__main__":
    command_line(main)
