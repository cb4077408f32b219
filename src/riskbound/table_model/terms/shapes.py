"""What each column offers the search: its nodes, and prior shapes over them."""

import math
from dataclasses import dataclass

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.table_model.encoding import FEWEST_HOLDERS
from riskbound.table_model.features import Category, Column, Date, Feature

from .knots import choose_knots, choose_spikes, count_holders, count_values
from .rows import NodeRows
from .term import Axis, Knots, Levels, Spikes

MOST_LINEAR_LEVELS = 12
# Outliers are drawn in, but not to fewer standard deviations than this.
CLIP_DEVIATIONS = 3.0


@dataclass(frozen=True, eq=False)
class ColumnShapes:
    """A column's rows among its nodes. Shapes have a line for each node, and a column each.

    Attributes
    ----------
    shares : ndarray
        The share of the rows' weight at each node.
    lines, clipped_lines : ndarray
        Its features in the linear block, and the same with outliers drawn in. A large category
        has none.
    walk : ndarray or None
        For a number, shapes whose independent weights make a random walk along the knots.
    """

    rows: NodeRows
    shares: Floats
    lines: Floats
    clipped_lines: Floats
    walk: Floats | None = None
    spikes: Spikes | None = None

    @property
    def position(self) -> int:
        return self.rows.axes[0].variable

    @property
    def has_outliers(self) -> bool:
        """Whether clipping changes the features of any row."""
        return bool((self.shares @ np.abs(self.lines - self.clipped_lines) > 1e-12).any())

    def curves(self, lines: Floats) -> Floats | None:
        """Return the walk less what `lines` can fit, if anything is left."""
        if self.walk is None or self.walk.shape[1] <= lines.shape[1]:
            return None
        walk, lines = standardise(self.walk, self.shares), center(lines, self.shares)
        weighted = lines.T * self.shares
        gram = weighted @ lines + 1e-12 * np.eye(len(weighted))
        rest: Floats = walk - lines @ np.linalg.solve(gram, weighted @ walk)
        return rest if variance(rest, self.shares) > 1e-6 else None


def linear_width(variable: Feature) -> int:
    """Return the number of a variable's features in the linear block."""
    return variable.width * (variable.width <= MOST_LINEAR_LEVELS)


def column_shapes(
    position: int, variable: Feature, column: Column, weights: Floats | None, units: Indices | None
) -> ColumnShapes | None:
    """Return what the variable at this position offers, or None if it is constant."""
    if isinstance(variable, Category):
        rows, shares = _place(Levels(position, np.arange(variable.width)), column, weights)
        lines = indicators(shares) if linear_width(variable) else np.zeros((shares.size, 0))
        return ColumnShapes(rows, shares, lines, lines) if np.count_nonzero(shares) > 1 else None

    counts, missing = count_values(column, weights, units), np.isnan(column)
    flags = int(missing.any() and count_holders(1 * missing, 2, units).min() >= FEWEST_HOLDERS)
    knots, positions = choose_knots(counts)
    rows, shares = _place(axis := Knots(position, knots), column, weights)
    if np.count_nonzero(shares) < 2:
        return None
    # A missing value counts as the mean of the others, plus its own flag.
    present, rises = shares[:-1] / shares[:-1].sum(), np.diff(positions)
    steps = (np.tri(rises.size + 1, rises.size, -1) * np.sqrt(rises))[:, rises > 0]
    if not steps.size and not flags:
        return None
    lines = np.zeros((axis.n_nodes, 1 + flags))
    walk = np.zeros((axis.n_nodes, steps.shape[1] + flags))
    lines[:-1, :1] = standardise(variable.standardise(knots)[:, None], present)
    walk[:-1, : steps.shape[1]] = center(steps, present)
    if flags:
        lines[-1, -1], walk[-1, -1] = 1.0, 0.5
    # An outlier lies further out than the largest of so many normal values would.
    limit = max(math.sqrt(2 * math.log(counts.weights.sum() + 1)), CLIP_DEVIATIONS)
    clipped = lines.clip(-limit, limit) if steps.shape[1] > 1 else lines
    # A single day's effect would flatter the model on a random holdout, and help no later case.
    common = np.empty(0) if isinstance(variable, Date) else choose_spikes(counts)
    spikes = Spikes(position, common) if common.size else None
    return ColumnShapes(rows, shares, lines, clipped, walk, spikes)


def _place(axis: Axis, column: Column, weights: Floats | None) -> tuple[NodeRows, Floats]:
    rows = NodeRows([axis], [axis.locate(column)])
    totals = rows.at_nodes(np.ones(len(column)) if weights is None else weights)
    return rows, np.maximum(totals, 0) / totals.sum()


def indicators(shares: Floats) -> Floats:
    """Return centered indicators of the nodes that hold rows. Any other node gets the mean."""
    seen = shares > 0
    return np.asarray((np.diag(seen) - np.outer(seen, shares))[:, seen])


def center(shapes: Floats, shares: Floats) -> Floats:
    """Return shapes that average zero over the rows."""
    return shapes - shares @ shapes


def variance(shapes: Floats, shares: Floats) -> float:
    """Return the sum of the shapes' variances over the rows."""
    return float((shares @ np.square(center(shapes, shares))).sum())


def standardise(shapes: Floats, shares: Floats) -> Floats:
    """Return centered shapes whose variances sum to one, unless all are constant."""
    total = variance(shapes, shares)
    return center(shapes, shares) * (total**-0.5 if total > 1e-100 else 0.0)
