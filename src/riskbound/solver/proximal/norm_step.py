"""Minimise a quadratic model of one score plus a `NormTerm`."""

import math

import numpy as np

from riskbound.ambiguity.roots import rising_root
from riskbound.checks import Floats
from riskbound.solver.penalty import Penalty

from .active_set import SubspaceHessian
from .norm_limit import ElasticStep


def step_with_norm(
    solve: ElasticStep,
    hessian: SubspaceHessian,
    penalty: Penalty,
    params: Floats,
    gradient: Floats,
) -> Floats:
    """Return the step to the minimum of the model plus the penalty."""
    term = penalty.term
    assert term is not None
    # The step to the best model with no coefficients, and the model's slopes there.
    to_zero, intercept = np.zeros_like(params), np.ones_like(params)
    penalty.coef(to_zero)[...], penalty.coef(intercept)[...] = -penalty.coef(params), 0
    if intercept.any():
        to_zero -= hessian.solve(gradient + hessian.times(to_zero), intercept, 0 * intercept)
    tilt = penalty.coef(gradient + hessian.times(to_zero))
    pull = term.dual_length(np.maximum(np.abs(tilt).ravel() - penalty.lasso, 0))
    if pull <= term.slope(0.0):
        return to_zero
    if term.norm != math.inf:
        return _step_by_price(solve, penalty, params, pull)
    if penalty.coef(params).any():
        return _step_with_ties(hessian, penalty, params, gradient, 0 * params, -np.sign(tilt))
    return _step_with_ties(hessian, penalty, params, gradient, to_zero, -np.sign(tilt))


def _step_by_price(solve: ElasticStep, penalty: Penalty, params: Floats, pull: float) -> Floats:
    """Find the ridge (for ‖w‖₂) or the lasso (for ‖w‖₁) that has the term's slope at its answer."""
    term, step, last = penalty.term, np.zeros_like(params), None
    assert term is not None

    def excess(log_price: float) -> tuple[float, float]:
        nonlocal step, last
        price = math.exp(log_price)
        step = solve(0.0, price, step) if term.norm == 2 else solve(price, 0.0, step)
        length = term.length(penalty.coef(params + step)) + 1e-300
        value = log_price - math.log(term.slope(length) + 1e-300)
        value += math.log(length) if term.norm == 2 else 0
        slope = 1.0 if last is None else (value - last[1]) / (log_price - last[0])
        last = log_price, value
        return value, slope

    length = term.length(penalty.coef(params))
    guess = term.weight / (length or 1) if term.norm == 2 else min(term.slope(length), pull)
    start = math.log(guess or pull / 2)
    rising_root(excess, start, reach=2.0, high=max(start, 0) + 200, tolerance=1e-10)
    return step


def _step_with_ties(
    hessian: SubspaceHessian,
    penalty: Penalty,
    params: Floats,
    gradient: Floats,
    step: Floats,
    signs_from_zero: Floats,
) -> Floats:
    """An active-set method for ‖w‖∞: the coefficients tied for the largest size move as one."""
    term, coef = penalty.term, penalty.coef
    assert term is not None
    point, signs = params + step, np.zeros_like(params)
    most_released, n_moves = params.size, 0
    for _ in range(20 + 4 * params.size if hessian.is_exact else 20):
        slope, level = gradient + hessian.times(point - params), term.length(coef(point))
        if n_moves == 0 or not level:
            tied = np.abs(coef(point)) >= level * (1 - 1e-14)
            coef(signs)[...] = np.sign(coef(point)) * tied if level else signs_from_zero
        n_moves += 1

        # Solve for the free coefficients at the present level, and for how they follow it.
        free, none = 1 - np.abs(signs), 0 * signs
        move = -hessian.solve(slope, free, none)
        pushed = hessian.times(signs)
        along = signs - hessian.solve(pushed, free, none)
        bend = max(
            float(np.vdot(along, hessian.times(along))), 1e-15 * float(np.vdot(signs, pushed))
        )
        bend += (term.power - 1) * 2 * term.weight + 1e-100
        rise = -(float(np.vdot(slope, along)) + term.slope(level)) / bend
        move += rise * along

        outward = np.abs(coef(point + move)) > level + rise
        outward &= coef(free) > 0
        if level + rise >= 0 and not outward.any():
            point += move
            coef(point)[...] = np.where(coef(free), coef(point), (level + rise) * coef(signs))
            gains = (signs * (slope + hessian.times(move))).ravel()
            releasable = np.flatnonzero(gains > 1e-13 * term.slope(level + rise))
            if not releasable.size:
                break
            order = np.argsort(-gains[releasable])[: min(most_released, int((1 - free).sum()) - 1)]
            signs.ravel()[releasable[order]] = 0
            continue

        # Clip all that pass the level. If the model does not fall so, stop where the first does.
        clipped = point + move
        coef(clipped)[...] = coef(clipped).clip(-abs(level + rise), abs(level + rise))
        change = clipped - point
        fall = np.vdot(slope + hessian.times(change) / 2, change)
        if level + rise > 0 and fall + term.change(coef(point), coef(change)) < 0:
            point = clipped
            coef(signs)[outward] = np.sign(coef(point))[outward]
            continue
        sides = np.array([1.0, -1.0])[:, None]
        closing = (sides * coef(move) - rise) * coef(free)
        rooms = np.maximum(level - sides * coef(point), 0)
        reaches = np.where(closing > 0, rooms / np.maximum(closing, 1e-300), np.inf)
        reach = min(float(reaches.min()), level / -rise if rise < 0 else np.inf, 1.0)
        point += reach * move
        coef(signs)[...] += (sides * (reaches <= reach)).sum(axis=0)
        level = level + reach * rise if level + reach * rise > 1e-14 * level else 0.0
        coef(point)[...] = np.where(coef(signs), level * coef(signs), coef(point)).clip(
            -level, level
        )
        most_released = max(most_released // 2, 1)
    return point - params
