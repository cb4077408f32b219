"""Arrays as the command line holds them, and back."""

import math

import numpy as np
import pytest

from riskbound.parts.spill import SpillStore
from riskbound.tables.chunks import Chunked
from riskbound.tables.chunks.sampling import draw


def chunked(values, size=10**9):
    pieces = [values[start : start + size] for start in range(0, len(values), size)]
    return Chunked(pieces.__getitem__, len(pieces), SpillStore(math.inf))


def joined(column):
    return np.concatenate([np.asarray(chunk) for chunk in column])


def held_out(size):
    """Mark the rows, or the units, that `fit` holds out by default."""
    return joined(draw(size, round(0.2 * size), 0))


def assert_close(found, expected, rel=1e-6):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for key in expected:
            assert_close(found[key], expected[key], rel)
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_close(one, other, rel)
    else:
        assert found == (pytest.approx(expected, rel=rel) if type(expected) is float else expected)
