"""Invert the Hessian of a wide table near kinks, through a system with one unknown for each row.

The rows on a kink are stiffer than the ridge by a factor that grows as the smoothing narrows, and
conjugate gradients on the coefficients slow down with it. Woodbury's identity moves the work to
I + AAᵀ/ridge, where A holds the rows times the roots of their curvatures. Scaled by its diagonal,
that is no harder to solve however stiff the rows become.

A column that dwarfs all the others, such as a timestamp beside words, would leave that system no
digits. It gets a stronger ridge here, which is still nothing beside its own curvature.
"""

import numpy as np

from riskbound.checks import Floats
from riskbound.solver import constants
from riskbound.solver.conjugate_gradients import Operator, conjugate_gradients
from riskbound.solver.design import DesignMatrix
from riskbound.solver.objective import Objective

from .inverse_hessian import Cholesky
from .preconditioners import Diagonal


class RowSystem:
    """The inverse of the rows' Gram matrix plus the ridge, which here covers the intercept too.

    Attributes
    ----------
    failed : bool
        Whether a solve ran out of products, as it does if the stiff rows are nearly dependent.
    """

    def __init__(self, objective: Objective, curvatures: Floats, last: "RowSystem | None") -> None:
        data, self._ridge, self.failed = objective.data, objective.penalty.ridge, False
        stiffness = curvatures / self._ridge
        self._scales: Floats = last._scales if last else _outsize_scales(data)
        of_features = self._scales[: data.n_features]
        sizes = stiffness * (data.row_squares(of_features) + 1)
        rows = np.flatnonzero(sizes >= min(constants.LEAST_STIFFNESS, sizes.max()))
        self._data = data if rows.size == data.n_rows else data.take(rows)
        self._roots = np.sqrt(stiffness[rows])
        # The identity subtracts nearly equal terms, and loses as many digits as the rows are stiff.
        self._accuracy = max(constants.STEP_ACCURACY**2 / (1 + sizes.max()), 1e-16)
        spreads = Diagonal(objective, np.minimum(sizes, 1) * stiffness / (sizes + 1e-300)).spreads
        self._precondition = _common_columns(self._data, self._roots, spreads, of_features)

    def __call__(self, gradient: Floats) -> Floats:
        data, roots, scales = self._data, self._roots, self._scales
        solved = conjugate_gradients(
            lambda line: line + roots * data.scores(scales * data.sum_rows(roots * line)),
            roots * data.scores(scales * gradient),
            self._accuracy,
            precondition=self._precondition,
        )
        self.failed |= solved.n_products >= constants.MOST_PRODUCTS
        return (gradient - data.sum_rows(roots * solved.x)) * (scales / self._ridge)


def _outsize_scales(data: DesignMatrix) -> Floats:
    """Return one for each column, or what brings its squares down to those of all ordinary ones."""
    squares = data.gram(1.0, diagonal=True)[0]
    squares[data.n_features :] = 0
    ordered = np.sort(squares[squares > 0])
    below = ordered.cumsum()[:-1]
    # Most columns are ordinary, so the jump is sought among the larger half.
    jumps = np.flatnonzero(ordered[1:] > constants.OUTSIZE_COLUMN * below)
    jumps = jumps[jumps >= ordered.size // 2]
    return 1 / np.maximum(squares / below[jumps[0]], 1) if jumps.size else np.ones(squares.size)


def _common_columns(
    data: DesignMatrix, roots: Floats, spreads: Floats, weights: Floats
) -> Operator:
    """Invert exactly the columns that many rows share, such as common words, and scale the rest."""
    count = min(constants.MOST_COMMON_COLUMNS, data.n_features - 1)
    common = np.sort(np.argpartition(-spreads, count)[:count])
    common = common[spreads[common] > constants.LEAST_COMMON_SPREAD]
    others = weights.copy()
    others[common] = 0
    scales = 1 / (1 + np.square(roots) * data.row_squares(others))
    if not common.size:
        return lambda line: line * scales
    few, scaled = data.take_features(common), roots * scales
    gram = few.gram(roots * scaled)[0]
    ridges = np.ones(len(gram))
    ridges[: common.size] /= weights[common]
    inverse = Cholesky(gram + np.diag(ridges), noise=1e-10)
    return lambda line: line * scales - scaled * few.scores(inverse(few.sum_rows(scaled * line)))
