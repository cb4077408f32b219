"""Arrays as the command line holds them, and back."""

import math

import numpy as np

from riskbound.cli.chunks import Chunked
from riskbound.cli.chunks.sampling import draw
from riskbound.parts.shelf import Shelf


def chunked(values, size=10**9):
    pieces = [values[start : start + size] for start in range(0, len(values), size)]
    return Chunked(pieces.__getitem__, len(pieces), Shelf(math.inf))


def joined(column):
    return np.concatenate([np.asarray(chunk) for chunk in column])


def held_out(size):
    """Mark the rows, or the units, that `fit` holds out by default."""
    return joined(draw(size, round(0.2 * size), 0))
