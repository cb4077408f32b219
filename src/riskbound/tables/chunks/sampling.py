"""Plain random samples of rows, or of whole units. They never look at the cells."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from .base import Chunked, Mask, each

_DRAWN_AT_ONCE = 2**20


def draw(size: int, n_drawn: int, seed: int) -> Iterator[Mask]:
    """Mark `n_drawn` of `size` places, a stretch at a time. Every choice is equally likely."""
    random = np.random.default_rng(seed)
    stretches = np.diff([*range(0, size, _DRAWN_AT_ONCE), size])
    quotas = random.multivariate_hypergeometric(stretches, n_drawn)
    for stretch, quota in zip(stretches, quotas, strict=True):
        yield random.permutation(stretch) < quota


def among_rows(rows: Chunked[Mask], marks: Iterable[Mask]) -> Chunked[Mask]:
    """Give each of `rows` the next of the marks, however those are cut."""
    marks, waiting = iter(marks), np.empty(0, dtype=bool)

    def marked(mask: Mask) -> Mask:
        nonlocal waiting
        size, chosen = np.count_nonzero(mask), np.zeros_like(mask)
        while len(waiting) < size:
            waiting = np.concatenate([waiting, next(marks)])
        chosen[mask], waiting = waiting[:size], waiting[size:]
        return chosen

    return rows.hold(map(marked, rows))


def among_units(
    units: Chunked[NDArray[np.int32]], eligible: Mask, marks: Iterable[Mask]
) -> Chunked[Mask]:
    """Give each `eligible` unit the next of the marks, and return those of the rows."""
    chosen = np.zeros_like(eligible)
    chosen[eligible] = np.concatenate(list(marks))
    return each(lambda codes: chosen[codes], units).kept()
