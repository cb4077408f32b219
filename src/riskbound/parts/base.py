"""How code asks for work on rows, wherever they are."""

import operator
from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Parts:
    """Runs a function of no arguments on every part of the rows. This class has just one part.

    Where there are several, a value with an entry for each row is only a handle. Inside a
    function that is passed to these methods, each handle that it closes over is the part's own
    share of that value, which may have no rows, and each `Parts` is `WHOLE`. The function may
    overwrite a value that nothing else goes on to use, and has no other effect.

    Examples
    --------
    >>> import numpy as np
    >>> def variance(parts, values):
    ...     n, total = parts.total(lambda: (values.size, values.sum()))
    ...     errors = parts.each(lambda: values - total / n)
    ...     return float(parts.total(lambda: errors @ errors) / n)
    >>> variance(WHOLE, np.arange(4.0))
    1.25
    >>> from riskbound.parts import run_in_parts
    >>> run_in_parts(variance, [lambda: (np.arange(3.0),), lambda: (np.array([3.0]),)])
    1.25
    """

    is_whole = True

    def each(self, work: Callable[[], T]) -> T:
        """Return the result, which stays with each part."""
        return work()

    def several(self, count: int, work: Callable[[], T]) -> T:
        """Like `each`, for a tuple of `count` results that are used apart."""
        return work()

    def reduce(self, work: Callable[[], T], merge: Callable[[T, T], T]) -> T:
        """Return the parts' results, merged in any order."""
        return work()

    def total(self, work: Callable[[], T]) -> T:
        """Return the sum of the parts' results. Tuples are added item by item."""
        return work() if self.is_whole else self.reduce(work, _add)

    def gather(self, work: Callable[[], T]) -> list[T]:
        """Return each part's result, in any order."""
        return [work()] if self.is_whole else self.reduce(lambda: [work()], operator.add)

    def __reduce__(self) -> str:
        return "WHOLE"


WHOLE = Parts()


def _add(first: Any, second: Any) -> Any:
    if isinstance(first, tuple):
        return tuple(map(_add, first, second))
    return None if first is None else first + second
