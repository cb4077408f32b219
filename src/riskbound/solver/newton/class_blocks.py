"""A preconditioner with one block of the Hessian for each of a model's scores."""

import numpy as np

from riskbound.checks import Floats, Indices
from riskbound.solver import constants
from riskbound.solver.arrays import diagonal_of, row_dots
from riskbound.solver.conjugate_gradients import Operator
from riskbound.solver.objective import Objective, Point

from .hessian import row_stiffness
from .inverse_hessian import Cholesky
from .sampling import draw_rows


class ClassBlocks:
    """Inverts the Hessian within each of a model's scores, from about `n_rows` rows for each.

    A class's curvature lies on the rows near its own boundary, which one shared matrix would miss.
    A row on the worst case's kink adds stiffness·g gᵀ for its gradient g, which spans every block.
    Such tied rows are kept out of the blocks, and are inverted exactly at each point.
    """

    def __init__(self, objective: Objective, point: Point, n_rows: int, *, precise: bool) -> None:
        data, loss, parts = objective.data, objective.loss, objective.parts
        self._objective, self._roots = objective, np.empty(0)
        curvatures = parts.each(
            lambda: (
                point.loss.model_curvatures(point.scores, objective.targets) * point.loss_weights
            )
        )
        self._usual = parts.total(lambda: float(curvatures.sum())) / data.n_rows
        stiffness = row_stiffness(objective, point)
        if stiffness is not None:
            tied = self._tied_rows(point)

            def with_stiffness() -> Floats:
                squares = np.square(loss.model_scores(point.slopes))
                squares *= stiffness
                squares[:, tied] = 0
                return np.add(curvatures, squares, out=squares)

            curvatures = parts.each(with_stiffness)

        def inverse_of(place: int) -> Cholesky:
            own = parts.each(lambda: curvatures[place])
            drawn = draw_rows(data, own, n_rows, uneven=objective.is_near_kinks(point))
            gram = parts.total(lambda: data.gram(drawn.curvatures, drawn.rows, precise=precise)[0])
            objective.penalty.coef(diagonal_of(gram)[None])[...] += objective.penalty.ridge
            return Cholesky(gram, noise=1e-13 if precise else 1e-6)

        # At zero, one block serves for every class.
        self._shared = inverse_of(0) if loss.n_scores == 1 or not point.params.any() else None
        if self._shared is None:
            self._roots = np.array([inverse_of(k).root() for k in range(loss.basis.shape[1])])

    def inverse(self, point: Point) -> Operator:
        """Return the preconditioner for `point`, which need not be where the blocks were formed."""
        if self._shared is not None:
            return self._shared
        tied = self._tied_rows(point)
        return self._with_tied_rows(point, tied) if tied.size else self._apply

    def _apply(self, gradient: Floats) -> Floats:
        loss = self._objective.loss
        whitened = self._roots @ loss.model_scores(gradient)[:, :, None]
        return np.asarray(loss.basis @ (whitened.transpose(0, 2, 1) @ self._roots)[:, 0])

    def _tied_rows(self, point: Point) -> Indices:
        objective = self._objective
        may_tie = point.worst.slack and objective.loss.n_scores > 1 and objective.parts.is_whole
        stiffness = row_stiffness(objective, point) if may_tie and point.params.any() else None
        if stiffness is None:
            return np.empty(0, np.intp)
        sizes = stiffness * row_dots(point.slopes, point.slopes)
        rows = np.flatnonzero(sizes > constants.TIED_STIFFNESS * self._usual)
        return np.sort(rows[np.argsort(-sizes[rows])[: constants.LARGEST_MATRIX]])

    def _with_tied_rows(self, point: Point, rows: Indices) -> Operator:
        """Add them by Woodbury's identity, with a matrix that has one line for each."""
        objective, stiffness = self._objective, row_stiffness(self._objective, point)
        assert stiffness is not None
        data, width = objective.data.take(rows), objective.data.n_columns
        lengths = np.sqrt(stiffness[rows])
        pulls = point.slopes[:, rows] * lengths
        # The weights keep their sum, so only the other rows resist a common rise of these losses.
        others = max(np.delete(stiffness, rows).sum(), 1e-9 * stiffness.sum())
        kernel = np.eye(rows.size) + np.outer(lengths, lengths / others)
        by_class = objective.loss.model_scores(pulls)
        count = max(constants.LARGEST_MATRIX // width, 1)
        for start in range(0, len(by_class), count):
            some = slice(start, start + count)
            whitened = data.scores(self._roots[some].reshape(-1, width))
            whitened *= by_class[some].repeat(width, axis=0)
            kernel += whitened.T @ whitened
        solve = Cholesky(kernel)

        def apply(gradient: Floats) -> Floats:
            rises = row_dots(pulls, data.scores(self._apply(gradient)))
            return self._apply(gradient - data.sum_rows(pulls * solve(rises)))

        return apply
