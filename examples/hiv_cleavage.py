"""HIV-1 protease cleavage with all 50,960 features, and a control.

Claim (Duchi and Namkoong's experiment): under a limit on the coefficients' norm, a larger ρ lowers
the error on the rare class, cleaved octamers, at little cost to the common one.

The control loosens the limit instead.
"""

import itertools

import numpy as np
import polars as pl
from gallery import BLUE, ORANGE, command_line, panels, public_table, say
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.preprocessing import OneHotEncoder

from riskbound import ChiSquare, RobustClassifier

SOURCE = 'UCI "HIV-1 protease cleavage" (Rögnvaldsson, You and Garwicz, 2015)'
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
LIMITS = {100: ORANGE, 300: BLUE}
MEASURES = ["Error on the rare class, %", "Error on the common class, %", "Mean log-loss"]


def read(data):
    """Return an indicator for each run of one, two or three amino acids at each position."""
    names = [f"hiv1_{part}.csv" for part in ("746", "1625", "impens", "schilling")]
    table = pl.concat(pl.read_csv(public_table(data, name, SOURCE)) for name in names)
    spans = [(start, size) for size in (1, 2, 3) for start in range(9 - size)]
    runs = [
        [octamer[start : start + size] for start, size in spans] for octamer in table["octamer"]
    ]
    possible = [list(map("".join, itertools.product(AMINO_ACIDS, repeat=k))) for _, k in spans]
    return OneHotEncoder(categories=possible).fit_transform(runs), table["cleaved"].to_numpy()


def held_out(X, y, train, test, limit, rhos):
    """Fit at each ρ, starting from the last fit, and measure on the test rows."""
    model = RobustClassifier(
        alpha=0, l1_ratio=1, max_norm=limit, fit_intercept=False, tol=1e-4, warm_start=True
    )
    for rho in rhos:
        model.set_params(ambiguity=ChiSquare(rho=rho)).fit(X[train], y[train])
        wrong, rare = 100 * (model.predict(X[test]) != y[test]), y[test] == 1
        yield wrong[rare].mean(), wrong[~rare].mean(), model.losses(X[test], y[test]).mean()


def main(data, n_splits=20, rhos=(0, 100, 1000, 10_000)):
    X, y = read(data)
    splits = list(StratifiedShuffleSplit(n_splits, test_size=0.1, random_state=0).split(X, y))
    print(f"Measured on {X.shape[0]:,} × {X.shape[1]:,}, over {n_splits} splits of 90% and 10%:")
    print("L1 limit       ρ  rare %  common %  log-loss  rare change (s.e.)")
    figure, axes = panels(1, 3)
    means = {}
    for limit, colour in LIMITS.items():
        found = np.stack([list(held_out(X, y, *split, limit, rhos)) for split in splits], axis=1)
        means[limit], changes = found.mean(axis=1), found[:, :, 0] - found[0, :, 0]
        for rho, (rare, common, loss), change in zip(rhos, means[limit], changes, strict=True):
            moved = f"{change.mean():+.1f} ({change.std(ddof=1) / n_splits**0.5:.1f})"
            print(f"{limit:8} {rho:7,} {rare:7.1f} {common:9.1f} {loss:9.3f}  {moved}")
        for panel, title, values in zip(axes, MEASURES, means[limit].T, strict=True):
            labels = [f"{rho:,}" for rho in rhos]
            panel.plot(labels, values, "o-", color=colour, label=f"‖w‖₁ ≤ {limit}")
            panel.set(title=title, xlabel="ρ (0 is the plain fit)")
    for panel in axes:
        panel.set_ylim(0, 1.2 * panel.get_ylim()[1])
    axes[0].legend()

    robust, control = means[100][-1], means[300][0]
    say(
        f"Difference: a plain fit with the looser limit misses {control[0]:.1f}% of the rare class "
        f"at a log-loss of {control[2]:.3f}. The most robust fit with the tight limit misses "
        f"{robust[0]:.1f}%, at {robust[2]:.3f}."
    )
    return figure, {"shape": X.shape, "tight": means[100], "loose": means[300]}


if __name__ == "__main__":
    command_line(main)
