"""What does a typical day of bike rentals look like, and how well is it known?

The table has a row for each day, and the columns workingday and h00 to h23. Neighbouring days are
alike, so the radii here are optimistic.
"""

import numpy as np
import polars as pl
from gallery import command_line, panels, public_table

from riskbound import entropic_barycenter

SOURCE = 'UCI "Bike Sharing" (Fanaee-T and Gama, 2013)'


def main(data):
    days = pl.read_csv(public_table(data, "bike_daily_histograms.csv", SOURCE))
    hours, radii = np.arange(24), []
    figure, both = panels(sharey=True)
    for axes, working, title in zip(both, [1, 0], ["Working days", "Other days"], strict=True):
        counts = days.filter(workingday=working).select(r"^h\d\d$").to_numpy()
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.plot(hours, shares[::10].T, color="0.85", linewidth=0.6)
        for entropy in 0.01, 1:
            ball = entropic_barycenter(counts, hours, entropy)
            print(f"{title} ({ball.n}), entropy {entropy}: radius {ball.radius:.1%}")
            radii.append(ball.radius)
            axes.plot(hours, ball.center, label=f"entropy {entropy}: radius {ball.radius:.1%}")
        axes.set(title=f"{title} ({len(counts)})", xlabel="hour", ylim=(0, 0.23))
        axes.legend(loc="upper left")
    both[0].set_ylabel("share of the day's rentals")
    return figure, {"radii": radii}


if __name__ == "__main__":
    command_line(main)
