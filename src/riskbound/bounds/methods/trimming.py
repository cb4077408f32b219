"""Upper bounds for values with no upper limit.

No sample can bound such a mean, since an unseen rare value may be as large as it likes. But given
the largest of n values, the others are independent draws from the population below it, with the
largest as their limit. So any bound for limited values certifies the population without its top
share, and that share is small unless all n draws missed it.
"""

import math
from collections.abc import Callable
from typing import TypeAlias

from riskbound.bounds.summaries.bins import Bins

UpperBound: TypeAlias = Callable[[Bins, float, float], float]
"""Maps a sample, its finite upper limit and a failure chance to an upper bound."""

MAX_EXCLUDED_SHARE = 0.1
_TRIMMING_SHARE = 0.1


def upper_or_trimmed(
    upper_bound: UpperBound,
    sample: Bins,
    high: float,
    delta: float,
    max_excluded: float = MAX_EXCLUDED_SHARE,
) -> tuple[float, float]:
    """Return an upper bound, and the top share of the population that it leaves out."""
    if math.isfinite(high):
        return upper_bound(sample, high, delta), 0.0
    excluded_share = -math.expm1(math.log(delta * _TRIMMING_SHARE) / sample.size)
    if excluded_share > max_excluded:
        return math.inf, excluded_share
    largest = float(sample.highs[-1])
    bound = upper_bound(sample.without_highest(), largest, delta * (1 - _TRIMMING_SHARE))
    return bound, excluded_share
