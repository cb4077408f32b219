"""A mean and a variance that can be merged across parts, chunks or batches."""

from dataclasses import dataclass

import numpy as np

from riskbound.checks import Floats


@dataclass
class Moments:
    """The number of values (or their total weight), their mean, and `n` times their variance.

    Examples
    --------
    >>> Moments.of(np.array([1.0, 3.0])).merge(Moments().add(5.0))
    Moments(n=3, mean=3.0, squares=8.0)
    """

    n: float = 0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Floats) -> "Moments":
        """Describe an array of at least one value."""
        mean = float(values.sum()) / values.size
        deviations = values - mean
        return cls(values.size, mean, float(np.square(deviations, out=deviations).sum()))

    def add(self, values: Floats | float) -> "Moments":
        """Return these moments with one more value, or an array of them."""
        if not isinstance(values, float):
            return self.merge(Moments.of(values))
        n, step = self.n + 1, values - self.mean
        return Moments(n, self.mean + step / n, self.squares + step * step * self.n / n)

    def merge(self, other: "Moments") -> "Moments":
        """Return the moments of both sets of values together."""
        if not (self.n and other.n):
            return self if self.n else other
        n, step = self.n + other.n, other.mean - self.mean
        between = step * step * self.n * (other.n / n)
        # A weighted average stays accurate when a far value has almost no weight.
        mean = (self.n * self.mean + other.n * other.mean) / n
        return Moments(n, mean, self.squares + other.squares + between)
