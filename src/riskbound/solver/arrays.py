"""Small operations on arrays, for which `einsum` would take longer to start than to work."""

import numpy as np

from riskbound.checks import Floats


def diagonal_of(matrix: Floats) -> Floats:
    """Return a square matrix's diagonal, as a view that can be written to."""
    diagonal = matrix.diagonal()
    diagonal.flags.writeable = True
    return diagonal


def row_dots(first: Floats, second: Floats) -> Floats:
    """Return each row's inner product over the scores, of two arrays with a line for each score."""
    dots: Floats = first[0] * second[0] if len(first) == 1 else np.einsum("ki,ki->i", first, second)
    return dots
