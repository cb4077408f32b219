"""Plain against robust on the same rows: observed losses, and whether they differ beyond noise."""

import math
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import stdtrit

from riskbound.bounds.summaries.bins import Bins
from riskbound.checks import Floats
from riskbound.tables.chunks import Chunked, each, joined
from riskbound.tables.chunks.statistics import moments
from riskbound.tables.units import Units

TAIL_SHARE = 0.1
# With fewer rows or units, the worst tenth is too small for its standard error to mean much.
_FEWEST = 50


@dataclass(frozen=True)
class Difference:
    """One measure of both models. `margin` is the noise in robust minus plain, if it is known."""

    plain: float
    robust: float
    margin: float | None

    @property
    def within_noise(self) -> bool:
        gap = abs(self.robust - self.plain)
        # Equal models still differ in the digits that the solver's tolerance leaves open.
        return self.margin is None or gap <= max(self.margin, 1e-4 * abs(self.plain))


def gather_bins(losses: Chunked[Floats]) -> Bins:
    """Return the losses' distribution, in bounded memory."""
    return reduce(Bins.merge, map(Bins.of, *joined(losses)))


def compare_losses(
    plain: Chunked[Floats], robust: Chunked[Floats], units: Units | None, confidence_level: float
) -> dict[str, Difference]:
    """Compare the mean loss and the loss on the worst tenth, by paired t-tests."""
    terms = {"mean": (plain, robust), "worst_tenth": (_tail_terms(plain), _tail_terms(robust))}
    return {
        measure: Difference(
            moments(of_plain).center,
            moments(of_robust).center,
            _margin(each(np.subtract, of_robust, of_plain), units, confidence_level),
        )
        for measure, (of_plain, of_robust) in terms.items()
    }


def measure_losses(losses: Chunked[Floats]) -> dict[str, float]:
    """Return the measures of `compare_losses` for one model."""
    return {"mean": moments(losses).center, "worst_tenth": moments(_tail_terms(losses)).center}


def _tail_terms(losses: Chunked[Floats]) -> Chunked[Floats]:
    """Return a term for each row, whose mean is the mean loss on the worst tenth."""
    cells = gather_bins(losses)
    threshold, _ = cells.at_rank(math.ceil((1 - TAIL_SHARE) * cells.size) - 1)
    return each(lambda some: threshold + np.maximum(some - threshold, 0) / TAIL_SHARE, losses)


def _margin(
    differences: Chunked[Floats], units: Units | None, confidence_level: float
) -> float | None:
    of_sums = of_rows = moments(differences)
    if units is not None:
        sums, is_seen = np.zeros(units.count), np.zeros(units.count, dtype=bool)
        for some, codes in zip(differences, units.codes, strict=True):
            np.add.at(sums, codes, some - of_rows.center)
            is_seen[codes] = True
        of_sums = moments([sums[is_seen]])
    if (n := of_sums.n_filled) < _FEWEST:
        return None
    deviation = of_sums.scale if of_sums.spread else 0.0
    standard_error = deviation * n / math.sqrt(n - 1) / of_rows.n_filled
    return float(stdtrit(n - 1, (1 + confidence_level) / 2) * standard_error)
