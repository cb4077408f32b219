"""Rough running times, in nanoseconds. They affect the route to the optimum, not the optimum."""

from typing import NamedTuple

from .objective import Objective
from .sampling import MOST_COPIES


class Costs(NamedTuple):
    """The time of one step, and of a Hessian: `factor` once, and so much for each row."""

    n_rows: int
    step: float
    factor: float
    hessian_row: float
    gather_row: float

    def hessian(self, n_rows: int) -> float:
        """Return the time of a Hessian from so many rows."""
        if n_rows >= self.n_rows:
            return self.factor + self.n_rows * self.hessian_row
        drawn = max(1.2 * n_rows, self.n_rows / MOST_COPIES)
        return self.factor + 2e4 + 8 * self.n_rows + drawn * (self.hessian_row + self.gather_row)

    def rows_to_draw(self, at_least: int) -> int:
        """Return how many rows a Hessian should use: a sample if that saves much, or all."""
        affordable = (0.4 * self.step + 5e4) / (self.hessian_row + self.gather_row)
        wanted = int(max(affordable, at_least))
        saving = self.hessian(self.n_rows) - self.hessian(wanted)
        return wanted if saving > 0.15 * self.step else self.n_rows


def estimate_costs(objective: Objective, *, shared: bool = False) -> Costs:
    """Estimate from the problem's shape. A `shared` Hessian has one matrix for all scores."""
    n_scores, n_columns = objective.shape
    n_rows = objective.data.n_rows
    product, gram = objective.data.row_times
    row = (6 if n_scores == 1 else 14 * n_scores) + product * (1.7 + 0.3 * n_scores)
    size = n_columns if shared else n_scores * n_columns
    if size > n_columns:
        gram += 6 * n_scores**2 + max(gram - 12 - 1.5 * product, 0) * n_scores * (n_scores + 1)
    return Costs(
        n_rows,
        step=5e4 + 10 * n_scores * n_columns + n_rows * row,
        factor=8e4 + size**2 * (4 + size / 100),
        hessian_row=6 + gram,
        gather_row=20 + 3.5 * product,
    )
