"""Order statistics that bracket a quantile of the population."""

from bisect import bisect_right

from scipy.special import betainc

from riskbound.bounds.summaries.bins import Bins


def bracket_quantile(
    sample: Bins, level: float, bounds: tuple[float, float], delta: float
) -> tuple[float, float]:
    """Return a lower and an upper limit on a quantile, each failing with chance at most `delta`."""
    below = safe_rank(sample.size, level, delta)
    above = safe_rank(sample.size, 1 - level, delta)
    return (
        sample.at_rank(below - 1)[0] if below else bounds[0],
        sample.at_rank(sample.size - above)[1] if above else bounds[1],
    )


def safe_rank(n: int, level: float, delta: float) -> int:
    """Count the ranks k at which the k-th smallest of n uniform draws seldom passes `level`."""
    return bisect_right(
        range(1, n + 1), delta, key=lambda k: float(betainc(n - k + 1, k, 1 - level))
    )
