"""Jacobians by finite differences, for functions that may have kinks."""

from collections.abc import Callable

import numpy as np

from riskbound.checks import Floats

_STEP = 1e-6
# A kink is suspected where the slopes on the two sides differ by this share of their size.
_BEND = 1e-4
_MOST_TURNS, _SHORTER = 3, 300

_Function = Callable[[Floats], Floats]


def differences(function: _Function, x: Floats, clip: _Function) -> Floats:
    """Return a Jacobian by central differences, at points that `clip` keeps within the bounds.

    Differences across a kink mix the slopes of its sides, in a different way for each variable,
    which gives no subgradient. Such a row is taken again just beside `x`, with shorter steps.
    """
    steps = _STEP * np.maximum(np.abs(x), 0.01 * (np.abs(x).max() or 1))
    slopes, bends = _central(function, x, steps, clip)
    sizes = np.abs(slopes) @ steps
    for turn in range(1, _MOST_TURNS + 1):
        if not (suspect := bends > _BEND * np.maximum(sizes, sizes.mean())).any():
            break
        beside = clip(x + 0.1 * steps * np.sin(turn * np.arange(1, x.size + 1)))
        others, left = _central(function, beside, steps / _SHORTER, clip)
        # The shorter steps may meet a kink too, or be lost in rounding.
        mended = suspect & (_SHORTER * left < 0.1 * bends)
        slopes[mended], bends[mended] = others[mended], _SHORTER * left[mended]
    return slopes


def _central(
    function: _Function, x: Floats, steps: Floats, clip: _Function
) -> tuple[Floats, Floats]:
    """Return the Jacobian, and the size of each row's second differences."""
    ends, middle = (clip(x - steps), clip(x + steps)), function(x)
    slopes, bends = np.empty((x.size, middle.size)), np.zeros(middle.size)
    for place in range(x.size):
        below, above = x.copy(), x.copy()
        below[place], above[place] = ends[0][place], ends[1][place]
        lower, upper = function(below), function(above)
        slopes[place] = (upper - lower) / (above[place] - below[place] or 1)
        bends += np.abs(upper - middle - slopes[place] * (above[place] - x[place]))
    return slopes.T, bends
