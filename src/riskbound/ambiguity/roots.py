"""Newton's method in one unknown, kept safe by a bracket."""

import math
from collections.abc import Callable

_PATIENCE = 20


def rising_root(
    function: Callable[[float], tuple[float, float]],
    start: float,
    *,
    reach: float,
    high: float = math.inf,
    tolerance: float = 1e-12,
) -> float:
    """Find where a rising function crosses zero, or `high` if it has not crossed by then.

    `function` returns its value and slope, and is last called at the root. Until the root is
    bracketed, a step goes no further than `reach`, which grows each time that it binds.
    """
    below, above = -math.inf, math.inf
    x, last_move, n_trials = start, math.inf, 0
    while True:
        n_trials += 1
        value, slope = function(x)
        if abs(value) <= tolerance or (value < 0 and x >= high):
            return x
        below, above = (x, above) if value < 0 else (below, x)
        move = -value / slope if slope > 0 else math.copysign(math.inf, -value)
        if math.isinf(above - below):
            if n_trials > _PATIENCE:
                # Slopes that are too steep would creep towards the root without end.
                move = math.copysign(max(abs(move), 2 * last_move), move)
            if abs(move) > reach:
                move, reach = math.copysign(reach, move), 3 * reach
        elif not below < x + move < above or abs(move) > 0.7 * last_move:
            move = (below + above) / 2 - x
        if not below < x + move < above:
            return x  # No number lies nearer the root.
        x, last_move = min(x + move, high), abs(move)
