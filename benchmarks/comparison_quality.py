"""How often compare_barycenters rejects at 5%, beside two confidence balls that do not overlap."""

from pathlib import Path

import numpy as np
from timing import print_table

from riskbound import barycenter, compare_barycenters

RUNS = 1000


def channels(rng, n, gain=1.0, spread=0.0):
    """Covariances of 50 samples of six channels. `spread` varies the channels' log-amplitudes."""
    signals = rng.normal(size=(n, 6, 50)) * np.exp(spread * rng.normal(size=(n, 6, 1)))
    signals[:, 0] *= gain
    return signals @ signals.mT / 50


def subjects(rng, gain, paired, by_unit=True):
    """Twelve subjects in each sample, with five trials each, and amplitudes of their own."""
    labels = np.repeat(np.arange(12), 5)
    units = labels, labels + 12 * (not paired)
    sizes = np.exp(0.2 * rng.normal(size=(24, 6)))
    scales = sizes[:, :, None] * sizes[:, None, :]
    a, b = (channels(rng, 60, g) * scales[u] for g, u in zip((1, gain), units, strict=True))
    return a, b, "spd", units if by_unit else None


def plain(a, b, space="euclidean"):
    return a, b, space, None


PROBLEMS = {
    "40 and 40 covariances, one population": lambda r: plain(
        channels(r, 40), channels(r, 40), "spd"
    ),
    "20 widely spread covariances, and 100 others": lambda r: plain(
        channels(r, 20, spread=0.5), channels(r, 100), "spd"
    ),
    "20 vectors on a line, and 100 in ten dimensions": lambda r: plain(
        4 * r.normal(size=(20, 1)) * np.eye(10)[0], r.normal(size=(100, 10))
    ),
    "10 and 100 log-normal numbers, one population": lambda r: plain(
        r.lognormal(0, 1.5, 10), r.lognormal(0, 1.5, 100)
    ),
    "20 skewed numbers, and 100 normal ones": lambda r: plain(
        3 * (r.exponential(size=20) - 1), r.normal(size=100)
    ),
    "200 skewed numbers, and 1,000 normal ones": lambda r: plain(
        3 * (r.exponential(size=200) - 1), r.normal(size=1000)
    ),
    "20 skewed numbers, each paired with a normal one": lambda r: (
        3 * (r.exponential(size=20) - 1),
        r.normal(size=20),
        "euclidean",
        (np.arange(20),) * 2,
    ),
    "20 log-normal numbers, and 100 normal ones": lambda r: plain(
        3 * (r.lognormal(size=20) - np.exp(0.5)), r.normal(size=100)
    ),
    "12 and 12 subjects": lambda r: subjects(r, 1, paired=False),
    "The same, without `units`": lambda r: subjects(r, 1, paired=False, by_unit=False),
    "12 subjects in both samples": lambda r: subjects(r, 1, paired=True),
}
CHANGES = {
    f"{n} and {n} covariances": lambda r, n=n: plain(channels(r, n), channels(r, n, 1.15), "spd")
    for n in (20, 30, 40)
} | {"12 subjects in both samples": lambda r: subjects(r, 1.15, paired=True)}


def rejects(a, b, space, units):
    found = compare_barycenters(a, b, space, units=units, n_resamples=199, progress=False)
    labels = units or (None, None)
    radii = [barycenter(x, space, units=u).radius for x, u in zip((a, b), labels, strict=True)]
    return found.p_value <= 0.05, found.distance > sum(radii)


def rows(problems):
    for name, draw in problems.items():
        rng = np.random.default_rng(0)
        shares = np.mean([rejects(*draw(rng)) for _ in range(RUNS)], axis=0)
        yield name, *(f"{share:.1%}" for share in shares)


def run(data: Path | None) -> None:
    header = ["Samples", "p ≤ 0.05", "The balls do not overlap"]
    print_table(f"Equal barycenters, {RUNS:,} runs", header, rows(PROBLEMS))
    print_table(f"One channel of six is 15% stronger, {RUNS:,} runs", header, rows(CHANGES))
