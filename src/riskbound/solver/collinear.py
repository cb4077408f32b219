"""One answer among the many that collinear columns allow when there is no penalty."""

import numpy as np

from . import constants
from .minimise import Outcome
from .objective import Objective
from .stopping import StoppingRule


def shortest_optimum(objective: Objective, outcome: Outcome, rule: StoppingRule) -> Outcome:
    """Among equally good coefficients, take the shortest in standard deviations of the columns."""
    if objective.data.n_columns > constants.LARGEST_MATRIX:
        return outcome
    data, shares = objective.data, objective.sample.all_shares
    gram = objective.parts.total(lambda: data.gram(shares)[0])
    means = None
    if objective.data.center is not None:
        means = gram[-1, :-1]
        gram = gram[:-1, :-1] - np.outer(means, means)
    scale = np.sqrt(gram.diagonal().clip(0))
    scale[scale == 0] = 1
    spreads, axes = np.linalg.eigh(gram / scale / scale[:, None])
    flat = axes[:, spreads <= 1e-14 * spreads[-1]]
    if not flat.size:
        return outcome
    change = (outcome.point.params[:, : scale.size] * scale) @ flat @ flat.T / scale
    if means is not None:
        change = np.column_stack([change, -change @ means])
    shorter = objective.at(outcome.point.params - change)
    # Columns that are only nearly collinear may be in real use.
    rise = shorter.value - outcome.point.value
    if rise > rule.rounding(shorter.value) + 0.1 * rule.allowed_gap(shorter.value):
        return outcome
    return outcome._replace(point=shorter, gap=outcome.gap + max(rise, 0))
