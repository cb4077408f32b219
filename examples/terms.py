"""What the default table model looks like.

Claim: from a raw table, with nothing to set, the model recovers a curve and a pair that a linear
model misses.

The table is simulated. Its risk is highest for the young and the old, and debt matters four times
as much in the south.
"""

import numpy as np
import polars as pl
from gallery import command_line, say
from matplotlib import pyplot

from riskbound import TableClassifier
from riskbound.report import plot_terms


def main():
    rng = np.random.default_rng(0)
    age, debt = rng.integers(18, 80, 5000), rng.normal(20, 5, 5000).round(1)
    region = rng.choice(["north", "south"], 5000)
    risk = ((age - 48) / 20) ** 2 + (debt - 20) * np.where(region == "south", 0.4, 0.1) - 2
    late = np.where(risk + rng.logistic(size=5000) > 0, "yes", "no")
    loans = pl.DataFrame({"age": age, "debt": debt, "region": region, "late": late})
    loans = loans.sample(fraction=1, shuffle=True, seed=0)
    train, held = loans.head(4000), loans.tail(1000)
    models = {kind: TableClassifier(terms=kind).fit(train, "late") for kind in ("linear", "pairs")}
    losses = {kind: model.losses(held, "late").mean() for kind, model in models.items()}
    say("Held-out log-loss: {linear:.3f} if linear, and {pairs:.3f} by default.".format(**losses))
    pyplot.close(figure := plot_terms(models["pairs"], 3))
    return figure, {"losses": losses, "terms": [ax.get_title("left") for ax in figure.axes]}


if __name__ == "__main__":
    command_line(main)
