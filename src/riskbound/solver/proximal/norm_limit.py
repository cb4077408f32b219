"""Keep a proximal Newton step within a limit on the coefficients' norm.

The limit becomes a price on the norm, and the price is found at which the step just reaches it.
In that norm, ‖w‖₂ is replaced by (‖w‖²/length + length)/2, where `length` is its present value.
That is no smaller, and makes the priced problem an elastic net.
"""

from collections.abc import Callable

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.penalty import Penalty

# Given an L1 weight, a ridge weight and a step to start from, returns the best step.
ElasticStep = Callable[[float, float, Floats], Floats]


def step_within_limit(
    solve: ElasticStep, penalty: Penalty, params: Floats, gradient: Floats, guess: float
) -> tuple[Floats, float]:
    """Return the step and its price. `guess` is the last price."""
    from scipy.optimize import brentq  # Slow to import, and few fits need it.

    l1, l2 = penalty.l1_ratio, 1 - penalty.l1_ratio
    length = float(np.linalg.norm(penalty.coef(params))) or penalty.max_norm
    tried: dict[float, tuple[float, Floats]] = {}

    def excess(price: float) -> float:
        if price not in tried:
            sane = [known for known in tried if tried[known][0] < 1]
            start = tried[min(sane, key=lambda p: abs(p - price))][1] if sane else 0 * params
            step = solve(price * l1, price * l2 / length, start)
            coef = penalty.coef(params + step)
            norm = l1 * np.abs(coef).sum() + l2 * (np.vdot(coef, coef) / length + length) / 2
            tried[price] = float(norm / penalty.max_norm - 1), step
        return tried[price][0]

    scale = float(np.abs(penalty.coef(gradient)).max()) + 1e-150
    # A price of exactly zero could leave the step without an end.
    least = 1e-14 * scale
    low = high = max(guess, least) if guess else scale / 4
    reach = constants.PRICE_FACTORS[0 if guess > 2 * least else 1]
    while excess(high) > 0 and high < 1e150:
        low, high, reach = high, high * reach, min(reach**3, 1e3)
    while excess(low) <= 0:
        if low <= least:
            return tried[low][1], low
        low, high, reach = max(low / reach, least), low, min(reach**3, 1e3)
    price = brentq(excess, low, high, xtol=1e-300, rtol=1e-9, disp=False)

    # A mixture of the nearest steps on each side is within the limit, even if the norm jumps.
    outside, inside = (
        tried[min((p for p in tried if (tried[p][0] > 0) == over), key=lambda p: abs(p - price))]
        for over in (True, False)
    )
    part = inside[0] / (inside[0] - outside[0])
    return inside[1] + part * (outside[1] - inside[1]), float(price)
