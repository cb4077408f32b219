"""How much do four sensor spikes move the average covariance of an EEG recording?

The table has 14 channels, and 128 rows a second. Windows of one recording are not independent, so
no radius is given. A move is measured against a typical window's distance from the mean.
"""

import numpy as np
import polars as pl
from gallery import command_line, panels, public_table

from riskbound import barycenter

SOURCE = 'UCI "EEG Eye State" (Roesler, 2013)'
WINDOW = 128
SPIKE = 1000


def main(data):
    path = public_table(data, "eeg_eye_state.csv.gz", SOURCE)
    signals = pl.read_csv(path, infer_schema_length=None).drop("eye_closed").to_numpy()
    windows = signals[: len(signals) // WINDOW * WINDOW].reshape(-1, WINDOW, signals.shape[1])
    covariances = np.array([np.cov(window.T) for window in windows])
    is_clean = np.ptp(windows, axis=1).max(axis=1) < SPIKE
    print(f"{len(windows)} windows, {np.sum(~is_clean)} with a spike")

    figure, row = panels(1, 4, height=2.8)
    shifts = {}
    for axes, space in zip(row, ["euclidean", "bures", "log-euclidean", "spd"], strict=True):
        clean = barycenter(covariances[is_clean], space, confidence_level=None)
        mean = barycenter(covariances, space, confidence_level=None).center
        typical = np.median([clean.distance(window) for window in covariances[is_clean]])
        shifts[space] = shift = clean.distance(mean) / typical
        print(f"{space}: the spikes move the mean {shift:,.2f} times the typical distance")
        scales = np.sqrt(np.diag(mean))
        image = axes.imshow(mean / np.outer(scales, scales), vmin=-1, vmax=1, cmap="RdBu_r")
        axes.set(title=space, xlabel=f"moved {shift:,.2f} ×", xticks=[], yticks=[])
    figure.colorbar(image, ax=row, shrink=0.7, label="correlation")
    figure.suptitle(
        "Mean covariances with the spikes. A move of 1 × is a typical window's distance"
    )
    return figure, {"spikes": np.sum(~is_clean), "shifts": shifts}


if __name__ == "__main__":
    command_line(main)
