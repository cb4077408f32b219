"""The folds of a search, and the losses on their held-out rows."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils import check_random_state

from riskbound.ambiguity import Sample
from riskbound.checks import Floats, Indices, InputError, check_count
from riskbound.solver import Fit, Objective
from riskbound.solver.losses import Poisson, Softmax

from .continuation import Continuation, losses_on
from .problem import Problem

# A fold's rows are a copy. Past this many cells in all, and five folds, it is made for each fit.
_MOST_CELLS_KEPT = 2**25


def split_rows(
    cv: Any, problem: Problem, X: Any, y: Any, groups: Any, units: Indices | None, random_state: Any
) -> Iterable[tuple[Any, Any]]:
    """Return each fold's training rows and held-out rows."""
    if not isinstance(cv, Integral):
        splitter = check_cv(cv, y, classifier=problem.classes is not None)
        return list(splitter.split(X, y, groups))
    n_folds, sample = check_count(cv, "cv", low=2), problem.objective.sample
    rows = np.arange(sample.n_rows) if sample.support is None else sample.support
    labels, members = np.unique(rows if units is None else units[rows], return_inverse=True)
    if labels.size < n_folds:
        counted = f"n_samples={rows.size}" if units is None else f"{labels.size} group(s)"
        raise InputError(f"cv={cv} needs {cv} or more rows or groups with weight; got {counted}.")
    order = check_random_state(random_state).permutation(labels.size)
    if problem.classes is not None:
        # Dealing one class after another spreads each over the folds, however small it is.
        classes = np.empty(labels.size)
        classes[members] = problem.objective.targets[rows]
        order = order[classes[order].argsort(kind="stable")]
    dealt = (order.argsort() % n_folds)[members]
    return [(rows[dealt != fold], rows[dealt == fold]) for fold in range(n_folds)]


class Folds:
    """Fits one setting in every fold, and pools the held-out losses.

    A held-out row is not scored if its fold's training rows lack its class, or allow no model.

    Attributes
    ----------
    sample : Sample
        The weights of the pooled losses.
    n_unscored : int
        How many held-out rows were left out.
    size : float
        How many rows were scored, with their repeats. A row in several folds counts once.
    failure : Fit or None
        A fit that did not converge.
    collapse_radius : float or None
        The least radius seen at which a fold's classifier collapses.
    """

    def __init__(
        self,
        problem: Problem,
        splits: Iterable[tuple[Any, Any]],
        units: Indices | None,
        *,
        tol: float,
        max_iter: int,
    ) -> None:
        objective, classify = problem.objective, problem.classes is not None
        self._folds: list[_Fold] = []
        self.n_unscored = 0
        self.failure: Fit | None = None
        self.collapse_radius: float | None = None
        n_kept = max(_MOST_CELLS_KEPT / (objective.data.n_rows * (objective.data.row_cells + 4)), 5)
        for split in splits:
            train, test = (_weighted_rows(rows, objective.sample) for rows in split)
            scored = test[_can_score(objective, train, test, classify)]
            self.n_unscored += test.size - scored.size
            if scored.size:
                fits = Continuation(classify=classify, tol=tol, max_iter=max_iter)
                keep = len(self._folds) < n_kept
                self._folds.append(_Fold(objective, train, scored, fits, keep=keep))
        if not self._folds:
            raise InputError(
                "No fold of cv has both held-out rows and training rows that allow a model, which "
                "takes two classes, or a positive Poisson target. Use more rows or another cv."
            )
        rows = np.concatenate([fold.test for fold in self._folds])
        repeats = np.full(objective.data.n_rows, objective.sample.size, dtype=np.float64)
        repeats *= objective.sample.all_shares
        scored = np.flatnonzero(np.bincount(rows))
        self.size = max(float(repeats[scored].sum()), scored.size)
        weighted = objective.sample.shares is not None
        self.sample = Sample.from_weights(repeats[rows] if weighted else None, rows.size)
        # Independent units: the groups or, without any, each repeat of a row.
        labels, self._units = np.unique(rows if units is None else units[rows], return_inverse=True)
        self._copies = repeats[labels] if units is None else np.ones(labels.size)

    def __len__(self) -> int:
        return len(self._folds)

    def losses(self, vary: Callable[[Objective], Objective], position: float) -> Floats | None:
        """Return the held-out losses of the setting that `vary` makes, or None if it collapses."""
        pooled = []
        for fold in self._folds:
            training, held_out = fold.objectives()
            fit = fold.fits.solve(vary(training), position)
            if fit.status == "collapsed":
                self.collapse_radius = fit.collapse_radius
                return None
            if fit.status != "converged":
                self.failure = fit
            pooled.append(losses_on(held_out, fit))
        return np.concatenate(pooled)

    def branch(self, at: float, position: float) -> None:
        """Turn to another coordinate, in which the setting `at` lies at `position`."""
        for fold in self._folds:
            fold.fits.branch(at, position)

    def standard_error(self, values: Floats) -> float:
        """Return that of the mean of one value for each pooled loss, summed within units."""
        n_units = max(float(self._copies.sum()), self._copies.size)
        if n_units < 2:
            return math.inf
        deviations = (values - self.sample.mean(values)) * self.sample.all_shares
        sums = np.bincount(self._units, deviations)
        return math.sqrt(float(sums @ (sums / self._copies)) * n_units / (n_units - 1))


class _Fold:
    def __init__(
        self, whole: Objective, train: Indices, test: Indices, fits: Continuation, *, keep: bool
    ) -> None:
        self._whole, self._train, self.test, self.fits = whole, train, test, fits
        self._kept = self._copy_rows() if keep else None

    def objectives(self) -> tuple[Objective, Objective]:
        """Return the problem on the training rows, and on the held-out ones."""
        return self._kept or self._copy_rows()

    def _copy_rows(self) -> tuple[Objective, Objective]:
        whole = self._whole
        if isinstance(whole.loss, Softmax):
            # An absent class has no best intercept, so the fold's model does without it.
            classes = np.unique(whole.targets[self._train])
            loss = Softmax(classes.size, reduced=whole.loss.reduced)
            whole = replace(whole, loss=loss, targets=classes.searchsorted(whole.targets))
        return whole.on_rows(self._train), whole.on_rows(self.test)


def _weighted_rows(chosen: Any, sample: Sample) -> Indices:
    try:
        rows = np.sort(np.arange(sample.n_rows)[chosen])
    except IndexError as error:
        raise InputError(f"cv must give positions of rows, or masks: {error}.") from None
    return rows if sample.shares is None else rows[sample.shares[rows] > 0]


def _can_score(objective: Objective, train: Indices, test: Indices, classify: bool) -> Any:
    targets = objective.targets
    if classify:
        classes = np.unique(targets[train])
        return np.isin(targets[test], classes) & (classes.size > 1)
    has_model = targets[0, train].any() if isinstance(objective.loss, Poisson) else train.size > 0
    return np.full(test.size, has_model)
