"""The folds of a search, and the losses on their held-out rows."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from riskbound.ambiguity import AmbiguitySet, Sample
from riskbound.checks import Floats, Indices, InputError, check_count
from riskbound.solver import Fit, Objective

from .continuation import Continuation, losses_on
from .fitting import LinearProblem

# A fold's rows are a copy. Past this many cells in all, and five folds, it is made for each fit.
_MOST_CELLS_KEPT = 2**25


def deal_rows(
    problem: LinearProblem, cv: int, units: Indices | None, seed: int | np.random.RandomState
) -> list[tuple[Indices, Indices]]:
    """Return the training rows and held-out rows of `cv` shuffled folds, which keep units whole."""
    n_folds, sample = check_count(cv, "cv", low=2), problem.objective.sample
    rows = np.arange(sample.n_rows) if sample.support is None else sample.support
    labels, members = np.unique(rows if units is None else units[rows], return_inverse=True)
    if labels.size < n_folds:
        counted = f"n_samples={rows.size}" if units is None else f"{labels.size} group(s)"
        raise InputError(f"cv={cv} needs {cv} or more rows or groups with weight; got {counted}.")
    random = seed if isinstance(seed, np.random.RandomState) else np.random.RandomState(seed)
    order = random.permutation(labels.size)
    if problem.n_classes:
        # Dealing one class after another spreads each over the folds, however small it is.
        classes = np.empty(labels.size)
        classes[members] = problem.objective.targets[rows]
        order = order[classes[order].argsort(kind="stable")]
    dealt = (order.argsort() % n_folds)[members]
    return [(rows[dealt != fold], rows[dealt == fold]) for fold in range(n_folds)]


class HeldOutLosses(ABC):
    """The losses of one setting on rows that its fits did not see. Its length counts the folds.

    Attributes
    ----------
    sample : Sample
        The weights of the pooled losses.
    n_unscored : int
        How many held-out rows were left out.
    size : float
        How many rows were scored, with their repeats. A row in several folds counts once.
    failure : str or None
        Why a fit did not end at an optimum, if one did not.
    collapse_radius : float or None
        The least radius seen at which a fold's classifier collapses.
    """

    n_unscored = 0
    failure: str | None = None
    collapse_radius: float | None = None

    def __init__(self, objective: Objective, rows: Indices, units: Indices | None) -> None:
        repeats = np.full(objective.data.n_rows, objective.sample.size, dtype=np.float64)
        repeats *= objective.sample.all_shares
        scored = np.flatnonzero(np.bincount(rows))
        self.size = max(float(repeats[scored].sum()), scored.size)
        weighted = objective.sample.shares is not None
        self.sample = Sample.from_weights(repeats[rows] if weighted else None, rows.size)
        # Independent units: the groups or, without any, each repeat of a row.
        labels, self._units = np.unique(rows if units is None else units[rows], return_inverse=True)
        self._copies = repeats[labels] if units is None else np.ones(labels.size)

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def losses(self, alpha: float, ambiguity: AmbiguitySet, position: float) -> Floats | None:
        """Return the held-out losses of this penalty and set, or None if a fit collapses."""

    @abstractmethod
    def branch(self, at: float, position: float) -> None:
        """Turn to another coordinate, in which the setting `at` lies at `position`."""

    def standard_error(self, values: Floats) -> float:
        """Return that of the mean of one value for each pooled loss, summed within units."""
        n_units = max(float(self._copies.sum()), self._copies.size)
        if n_units < 2:
            return math.inf
        deviations = (values - self.sample.mean(values)) * self.sample.all_shares
        sums = np.bincount(self._units, deviations)
        return math.sqrt(float(sums @ (sums / self._copies)) * n_units / (n_units - 1))

    def _solve(self, fits: Continuation, problem: LinearProblem, position: float) -> Fit | None:
        """Return the fit, unless it collapses, and take note of any failure."""
        fit = fits.solve(problem.objective, position)
        if fit.status == "collapsed":
            self.collapse_radius = problem.result(fit).collapse_radius
            return None
        if fit.status != "converged":
            self.failure = problem.result(fit).describe_failure()
        return fit


class Folds(HeldOutLosses):
    """Fits one setting in every fold, and pools the held-out losses.

    A held-out row is not scored if its fold's training rows lack its class, or allow no model.
    """

    def __init__(
        self, problem: LinearProblem, splits: Iterable[tuple[Any, Any]], units: Indices | None
    ) -> None:
        objective = problem.objective
        self._folds: list[_Fold] = []
        n_kept = max(_MOST_CELLS_KEPT / (objective.data.n_rows * (objective.data.row_cells + 4)), 5)
        for split in splits:
            train, test = (_weighted_rows(rows, objective.sample) for rows in split)
            scored = test[_can_score(problem, train, test)]
            self.n_unscored += test.size - scored.size
            if scored.size:
                keep = len(self._folds) < n_kept
                self._folds.append(_Fold(problem, train, scored, keep=keep))
        if not self._folds:
            raise InputError(
                "No fold of cv has both held-out rows and training rows that allow a model, which "
                "takes two classes, or with a log link a positive y. Use more rows or another cv."
            )
        super().__init__(objective, np.concatenate([fold.test for fold in self._folds]), units)

    def __len__(self) -> int:
        return len(self._folds)

    def losses(self, alpha: float, ambiguity: AmbiguitySet, position: float) -> Floats | None:
        pooled = []
        for fold in self._folds:
            training, held_out = fold.rows()
            training = training.with_alpha(alpha).under(ambiguity)
            if (fit := self._solve(fold.fits, training, position)) is None:
                return None
            pooled.append(losses_on(held_out, training.balanced(fit)))
        return np.concatenate(pooled)

    def branch(self, at: float, position: float) -> None:
        for fold in self._folds:
            fold.fits.branch(at, position)


class _Fold:
    def __init__(self, whole: LinearProblem, train: Indices, test: Indices, *, keep: bool) -> None:
        self._whole, self._train, self.test = whole, train, test
        self.fits = continuation_of(whole)
        self._kept = self._copy_rows() if keep else None

    def rows(self) -> tuple[LinearProblem, Objective]:
        """Return the problem on the training rows, and its objective on the held-out ones."""
        return self._kept or self._copy_rows()

    def _copy_rows(self) -> tuple[LinearProblem, Objective]:
        whole = self._whole
        if whole.n_classes > 2:
            # An absent class has no best intercept, so the fold's model does without it.
            classes = np.unique(whole.y[self._train])
            loss, y = whole.objective.loss.for_classes(classes.size), classes.searchsorted(whole.y)
            objective = replace(whole.objective, loss=loss, targets=loss.prepare(y))
            whole = replace(whole, objective=objective, y=y, n_classes=classes.size)
        return whole.on_rows(self._train).merged(), whole.objective.on_rows(self.test)


def continuation_of(problem: LinearProblem) -> Continuation:
    """Return a solver for a run of nearby variants of a problem."""
    tol, max_iter = problem.settings.tol, problem.settings.max_iter
    return Continuation(classify=problem.n_classes > 0, tol=tol, max_iter=max_iter)


def _weighted_rows(chosen: Any, sample: Sample) -> Indices:
    try:
        rows = np.sort(np.arange(sample.n_rows)[chosen])
    except IndexError as error:
        raise InputError(f"cv must give positions of rows, or masks: {error}.") from None
    return rows if sample.shares is None else rows[sample.shares[rows] > 0]


def _can_score(problem: LinearProblem, train: Indices, test: Indices) -> Any:
    y, loss = problem.y, problem.objective.loss
    if problem.n_classes:
        classes = np.unique(y[train])
        return np.isin(y[test], classes) & (classes.size > 1)
    return np.full(test.size, train.size > 0 and math.isfinite(loss.score_of(y[train].mean())))
