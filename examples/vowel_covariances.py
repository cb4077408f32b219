"""Which speakers' average covariances differ by more than sampling error?

The table has a row for each frame, and the columns utterance, speaker and c1 to c12. Short
utterances have singular covariances, which the Bures distance accepts.
"""

import numpy as np
import polars as pl
from gallery import ORANGE, command_line, panels, public_table

from riskbound import barycenter

SOURCE = 'UCI "Japanese Vowels" (Kudo, Toyama and Shimbo, 1999)'


def main(data):
    path = public_table(data, "japanese_vowels.csv.gz", SOURCE)
    speakers = pl.read_csv(path).sort("speaker").partition_by("speaker")
    # Bonferroni's correction makes all the balls hold together.
    level, balls = 1 - 0.05 / len(speakers), []
    for frames in speakers:
        utterances = frames.partition_by("utterance")
        covariances = [np.cov(rows.select(r"^c\d+$").to_numpy().T) for rows in utterances]
        ball = barycenter(covariances, "bures", confidence_level=level)
        print(f"Speaker {frames['speaker'][0]}: {ball.n} utterances, radius {ball.radius:.3f}")
        balls.append(ball)

    figure, axes = panels(1, 1)
    for place, ball in enumerate(balls, 1):
        others = [ball.distance(other.center) for other in balls if other is not ball]
        bars = axes.bar(place, ball.radius, color="#a3cbe3")
        dots = axes.scatter([place] * len(others), others, color=ORANGE, s=12)
    axes.legend([bars, dots], ["confidence radius", "other speakers' barycenters"], ncols=2)
    axes.set(xlabel="speaker", ylabel="Bures distance from the barycenter")
    axes.set_xticks(range(1, len(balls) + 1))
    axes.margins(y=0.25)
    axes.set_title("Mean covariance of each speaker; the radii hold together at 95%")
    apart = [a.distance(b.center) > a.radius + b.radius for a in balls for b in balls if a is not b]
    print(f"{sum(apart) // 2} of {len(apart) // 2} pairs of speakers have balls that do not meet.")
    return figure, {"apart": sum(apart) // 2, "pairs": len(apart) // 2}


if __name__ == "__main__":
    command_line(main)
