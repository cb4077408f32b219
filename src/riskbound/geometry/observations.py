"""The weight of each observation, and the units within which observations are not independent."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from riskbound.checks import EPSILON, Floats, Indices, InputError, check_labels, check_vector


class Observations:
    """Positive `weights` that sum to one, and the number of each observation's unit, if any.

    A *draw* is what is independent: a unit, or else an observation. `size` is the number of
    equally weighted draws that would give the same variance.
    """

    def __init__(self, weights: Floats, units: Indices | None = None) -> None:
        self.weights, self.units = weights, units
        self.draw_weights = self.totals(weights)
        self.n_draws, self.size = len(self.draw_weights), effective_size(self.draw_weights)
        self.noun = "observations" if units is None else "units"

    def totals(self, rows: Floats) -> Floats:
        """Add up the rows of each draw."""
        if self.units is None:
            return rows
        places = np.arange(len(rows))
        return np.asarray(csr_array((np.ones(len(rows)), (self.units, places))) @ rows)

    def means(self, rows: Floats) -> Floats:
        """Return the weighted mean of the rows of each draw."""
        if self.units is None:
            return rows
        return self.totals(rows * (self.weights / self.draw_weights[self.units])[:, None])

    def resample(self, rng: np.random.Generator) -> Floats:
        """Return the weights in a bootstrap sample of the draws."""
        repeats = np.bincount(rng.integers(self.n_draws, size=self.n_draws), minlength=self.n_draws)
        drawn = (repeats if self.units is None else repeats[self.units]) * self.weights
        return np.asarray(drawn / drawn.sum())


def effective_size(shares: Floats) -> float:
    """Return how many equal parts of one would have the same sum of squares."""
    return round(1 / float(shares @ shares), 6)


def weigh_rows_equally(n: int, units: object) -> Observations:
    """Give every row the same weight, whatever the size of its unit."""
    return Observations(np.full(n, 1 / n), _read_units(units, n))


def weigh_units_equally(
    n: int, units: object, weights: ArrayLike | None = None, bound: str | None = None
) -> tuple[Observations, Indices | None]:
    """Divide each weight by the size of its unit, so that a large unit counts as a small one.

    Observations of weight zero are left out, and the places of the others are then returned too.
    `bound` names a stated bound, which needs equal weights.
    """
    shares, kept, codes = np.full(n, 1 / n), None, _read_units(units, n)
    if weights is not None:
        shares = _read_weights(weights, n)
        if not shares.all():
            kept = np.flatnonzero(shares)
            shares = shares[kept]
            codes = None if codes is None else np.unique(codes[kept], return_inverse=True)[1]
        if bound and np.ptp(shares) > 8 * EPSILON * shares[0]:
            raise InputError(
                f"{bound} asks for a finite-sample radius, which is proved only for equal weights. "
                f"Leave out weights, or leave out {bound} for the asymptotic radius."
            )
    if codes is not None:
        shares = shares / np.bincount(codes)[codes]
        shares /= shares.sum()
    return Observations(shares, codes), kept


def refuse_units(units: object, bound: str) -> None:
    """Refuse units where the proof of a finite-sample radius does not cover them."""
    if units is not None:
        raise InputError(
            f"{bound} asks for a finite-sample radius, which here is not proved for units. Use one "
            f"random observation of each unit, or leave out {bound} for the asymptotic radius."
        )


def _read_units(units: object, n: int) -> Indices | None:
    return None if units is None else check_labels(units, "units", n_rows=n)[1]


def _read_weights(weights: ArrayLike, n: int) -> Floats:
    values = check_vector(weights, "weights", n_rows=n)
    if values.min() < 0:
        first = int((values < 0).argmax())
        raise InputError(f"weights[{first}] is {values[first]:g}; weights must be zero or more.")
    if not values.any():
        raise InputError("weights are all zero; at least one must be positive.")
    values = values / values.max()
    return np.asarray(values / values.sum())
