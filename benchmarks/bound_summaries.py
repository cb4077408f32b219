"""What certifying a mean from merged summaries costs in width, on simulated values."""

from functools import reduce

import numpy as np
from scipy.optimize import brentq
from scipy.stats import norm
from timing import print_table

import riskbound as rb

N_VALUES = 1_000_000
# All lie between 0 and 1.
LAWS = {
    "uniform": lambda rng, n: rng.random(n),
    "exponential": lambda rng, n: np.minimum(rng.standard_exponential(n) / 20, 1),
    "log-normal, σ = 2": lambda rng, n: np.minimum(rng.lognormal(0, 2, n) / 1e4, 1),
    "Pareto, index 3": lambda rng, n: np.minimum(rng.pareto(3, n) / 100, 1),
    "piled at the limit": lambda rng, n: 1 - rng.random(n) ** 3,
}


def unbinned_bound(values):
    """Return Gaffke's 95% bound, from the saddlepoint formula of Lugannani and Rice.

    It is the t at which Σ Eᵢ(xᵢ − t) is positive with chance 5%, for standard exponential Eᵢ, and
    with the upper limit as one more value.
    """
    points, mean = np.append(values, 1.0), values.mean()
    error = points.std() / np.sqrt(points.size)

    def chance(t):
        gaps = points - t
        s = brentq(lambda s: np.sum(gaps / (1 - s * gaps)), 0, (1 - 1e-9) / gaps.max(), xtol=1e-14)
        w = np.sqrt(2 * np.log1p(-s * gaps).sum())
        u = s * np.linalg.norm(gaps / (1 - s * gaps))
        return norm.sf(w) + norm.pdf(w) * (1 / u - 1 / w)

    return brentq(lambda t: chance(t) - 0.05, mean + error, mean + 4 * error, xtol=1e-6 * error)


def rows():
    for name, draw in LAWS.items():
        values = draw(np.random.default_rng(0), N_VALUES)
        summaries = (rb.summarise(block, bounds=(0, 1)) for block in np.array_split(values, 10))
        found = rb.mean_bound(reduce(lambda a, b: a.merge(b), summaries))
        width = unbinned_bound(values) - values.mean()
        yield name, f"{width:.3g}", f"{(found.upper - values.mean()) / width - 1:+.2%}"


def run(data):
    header = ["Values", "Width with no bins", "Added by the bins"]
    print_table("The mean of a million values, summarised in ten blocks", header, rows())
