"""Rough running times, in nanoseconds, by which the solver chooses its route."""

from typing import NamedTuple

from riskbound.solver import constants
from riskbound.solver.objective import Objective


class Costs(NamedTuple):
    """The time of a step, a factorisation, and a factorised Hessian of all rows or of a sample.

    The sample is all the rows, unless fewer save much.
    """

    step: float
    factor: float
    full_hessian: float
    sampled_hessian: float
    sample_size: int


def estimate_costs(objective: Objective, *, shared: bool = False) -> Costs:
    """Estimate from the problem's shape. A `shared` Hessian has one matrix for all scores."""
    n_scores, n_columns = objective.shape
    n_rows, (product, gram) = objective.data.n_rows, objective.data.row_times
    loss = constants.LOSS_TIME if n_scores == 1 else constants.SCORE_TIME * n_scores
    # A step makes two passes, which read the rows once for all the scores.
    step = constants.STEP_TIME + n_rows * (loss + 2 * product)
    n_blocks = 1 if shared else n_scores
    size, row = n_blocks * n_columns, n_blocks * (n_blocks + 1) / 2 * (constants.LOSS_TIME + gram)
    drawn_row = row + constants.GATHER_TIMES[0] + constants.GATHER_TIMES[1] * product
    factor = factor_time(size)
    full = factor + n_rows * row

    affordable = (constants.SAMPLE_BUDGET * step + constants.STEP_TIME) / drawn_row
    n_drawn = int(max(affordable, constants.ROWS_PER_PARAMETER * size))
    sampled = factor + constants.DRAW_TIMES[0] + constants.DRAW_TIMES[1] * n_rows
    sampled += max(n_drawn, n_rows / constants.MOST_COPIES) * drawn_row
    if full - sampled < constants.SAMPLE_SAVING * step:
        return Costs(step, factor, full, full, n_rows)
    return Costs(step, factor, full, sampled, n_drawn)


def factor_time(size: int) -> float:
    """Return the time to factorise a matrix of this size."""
    once, squared, cubed = constants.FACTOR_TIMES
    return once + size**2 * (squared + size * cubed)
