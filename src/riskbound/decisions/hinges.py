"""An exact finish for CVaR where the losses and the constraints are linear.

Near the optimum, most scenarios are plainly inside the tail or outside it. The rest make a small
linear programme, as in Portnoy and Koenker's method for quantile regression.
"""

from collections.abc import Iterator
from math import isqrt

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from riskbound.checks import Floats

from .feasible import as_dense
from .quadratic import solve_quadratic
from .risk import Evaluation, Risk

_SCENARIOS_PER_VARIABLE = 15
_MOST_ROUNDS, _MOST_STEPS = 3, 30
_MOST_CELLS = 2**21


def exact_steps(risk: Risk, point: Evaluation, prices: Floats, share: float) -> Iterator[Floats]:
    """Minimise over the scenarios near the tail's edge. Give the multipliers of each answer."""
    feasible, size, jacobian = risk.feasible, point.x.size, risk.jacobian(point.x)
    caps = np.full(point.losses.size, risk.sample.all_shares / share)
    count = max(_SCENARIOS_PER_VARIABLE * (size + 1), isqrt(caps.size * (size + 1)))
    if (count := min(count, int(np.count_nonzero(caps)))) * size > _MOST_CELLS:
        return
    rows, room = feasible.linearise(point.x, with_bounds=True)
    lengths = np.linalg.norm(rows, axis=1) + 1e-300
    excess = point.losses - point.worst.threshold
    near = np.argpartition(np.where(caps > 0, np.abs(excess), np.inf), count - 1)[:count]
    for _ in range(_MOST_ROUNDS):
        weights, slopes = caps * (excess > 0), as_dense(jacobian[near])
        weights[near] = 0
        # A constraint is a hinge too, whose slope is well above any price that it may need.
        steepness = float(np.linalg.norm(slopes, axis=1).mean())
        matrix = np.zeros((near.size + room.size, size + 1))
        matrix[:, :-1], matrix[: near.size, -1] = np.vstack([slopes, rows]), -1
        found = _minimise_hinges(
            np.append(weights @ jacobian, 1 - weights.sum()),
            matrix,
            np.append(excess[near], -room),
            np.append(caps[near], 2 * prices + steepness / lengths),
            risk.allowed_gap / 10,
        )
        if found is None:
            return
        step, (weights[near], found_prices) = found[0], np.split(found[1], [near.size])
        # A push against the limits that bind puts the answer exactly on them.
        push = found_prices @ rows * (1e-3 * risk.reach / (steepness or 1))
        onto = solve_quadratic(np.eye(size), -step[:-1] - push, rows, room)
        trial = onto and risk.at(feasible.clip(point.x + onto.step))
        if not trial:
            return
        weights /= weights.sum()
        hidden = trial.worst.value - float(weights @ trial.losses)
        risk.gradient(trial._replace(worst=trial.worst._replace(weights=weights, slack=hidden)))
        if hidden <= risk.allowed_gap:
            yield found_prices
        crossed = (trial.losses > point.worst.threshold + step[-1]) != (excess > 0)
        before, near = near.size, np.union1d(near, np.flatnonzero(crossed & (caps > 0)))
        if not before < near.size <= 2 * count:
            return


def _minimise_hinges(
    cost: Floats, matrix: Floats, offsets: Floats, caps: Floats, gap: float
) -> tuple[Floats, Floats] | None:
    """Minimise cost·y + caps·(matrix·y + offsets)₊ by Mehrotra's interior-point method.

    Return y and each hinge's slope there, which lies between zero and its cap.
    """
    matrix, offsets, y = matrix * caps[:, None], offsets * caps, np.zeros(cost.size)
    # The two lines are the slope's distances from its ends, and the prices of those ends.
    sides = np.array([[1.0], [-1.0]])
    prices = np.maximum(-sides * offsets, 0) + np.median(np.abs(offsets)) + gap
    slacks = prices[::-1] / prices.sum(axis=0)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS):
            total, left = np.vdot(slacks, prices), cost + slacks[0] @ matrix
            if total <= gap and abs(left[-1]) <= 1e-11:
                return y, slacks[0] * caps
            ratios = prices / slacks
            gains = 1 / (ratios[0] + ratios[1])
            weighted = matrix.T * gains
            factor, failed = dpotrf(weighted @ matrix)
            if failed:
                return None
            pull = -prices
            for is_predictor in (True, False):
                rise = pull[0] - pull[1]
                step = -dpotrs(factor, left + weighted @ rise)[0]
                moves = sides * (gains * (rise + matrix @ step))
                changes = pull - ratios * moves
                first = 0.9995 / max(-(moves / slacks).min(), 0.9995)
                second = 0.9995 / max(-(changes / prices).min(), 0.9995)
                ahead = slacks + first * moves, prices + second * changes
                if is_predictor:
                    target = (np.vdot(*ahead) / total) ** 3 * total / slacks.size
                    pull = (target - moves * changes) / slacks - prices
            (slacks, prices), y = ahead, y + second * step
    return None
