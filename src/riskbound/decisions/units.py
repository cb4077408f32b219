"""Units for the variables, in which a step of one matters about equally in each."""

import numpy as np

from riskbound.checks import Floats

from .risk import Risk, column_sizes

# The variables' own units will do while their lengths are within this factor of each other.
_EVEN = 1e3
_MOST_PROBES = 20


def find_units(risk: Risk, *, has_matrix: bool) -> Floats | None:
    """Return a power of two for each variable, or None if the units as given will do.

    Tolerances and the search for a gap take one length for all the variables. One whose scale is
    far from the others' would be taken for settled, or would blur the rest.
    """
    x, size, (low, high) = risk.best.x, risk.size(), risk.feasible.box
    if has_matrix:
        slopes = column_sizes(risk.jacobian(x))
    else:
        slopes = np.abs(risk.weighted_gradient(x, risk.best.worst.weights))
    with np.errstate(all="ignore"):
        lengths = np.minimum(size / slopes, high - low)
    known = (lengths > 0) & (lengths < np.inf)
    if not known.any() or _are_even(lengths[known], risk.reach):
        return None

    # A slope is also small near a variable's own optimum. A long step then shows a steep rise.
    for place in np.flatnonzero(known).tolist():
        step = np.eye(1, x.size, place)[0] * (1 if x[place] < high[place] else -1)
        for _ in range(_MOST_PROBES):
            moved = risk.at(risk.feasible.clip(x + lengths[place] * step))
            if moved and risk.sample.mean(np.abs(moved.losses - risk.best.losses)) <= 10 * size:
                break
            lengths[place] /= 8
    if _are_even(lengths[known], risk.reach):
        return None
    return np.asarray(2 ** np.log2(np.where(known, lengths, np.median(lengths[known]))).round())


def _are_even(lengths: Floats, reach: float) -> bool:
    return bool(lengths.max() <= _EVEN * min(lengths.min(), reach))
