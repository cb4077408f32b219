"""Choose a problem's penalty and radius by cross-validation. It needs no scikit-learn."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from riskbound.ambiguity import CVaR
from riskbound.checks import Indices, check_number
from riskbound.results import Tuning

from . import alpha_search
from .fitting import LinearProblem
from .folds import Folds, HeldOutLosses, deal_rows
from .leave_one_out import LeaveOneOut, suits_leave_one_out
from .radii import check_grid, check_has_radius, describe_radii, position
from .radius_search import choose_radius, search_radius
from .result import LinearFit

# A fold's fit is only ranked, by held-out losses whose own noise is far larger than this.
_FOLD_TOL = 1e-6
_N_FOLDS = 5


class TunedFit(NamedTuple):
    """The chosen model fitted on all rows, the reasons for it, and any fold's failure in words."""

    fit: LinearFit
    tuning: Tuning
    fold_failure: str | None


def tune(
    problem: LinearProblem,
    cv: int | Iterable[tuple[Any, Any]] | None = None,
    *,
    units: Indices | None = None,
    mean_budget: float = 0.05,
    share: float = 0.1,
    alphas: ArrayLike | None = None,
    radii: ArrayLike | None = None,
    random_state: int | np.random.RandomState = 0,
) -> TunedFit:
    """Search as `RobustClassifierCV` describes, on a problem whose rows are held whole.

    `units` numbers the groups of rows that are not independent.
    """
    budget, tail = check_number(mean_budget, "mean_budget", low=0), CVaR(share)
    alpha_grid = None if alphas is None else check_grid(alphas, "alphas")
    radius_grid = None if radii is None else check_grid(radii, "radii")
    kind, settings = check_has_radius(problem.objective.ambiguity), problem.settings
    rough = replace(problem, settings=replace(settings, tol=max(settings.tol, _FOLD_TOL)))
    folds: HeldOutLosses
    if cv is None and suits_leave_one_out(problem, units):
        folds = LeaveOneOut(rough)
    elif isinstance(cv, Iterable):
        folds = Folds(rough, cv, units)
    else:
        splits = deal_rows(problem, _N_FOLDS if cv is None else cv, units, random_state)
        folds = Folds(rough, splits, units)

    alpha, alpha_means = alpha_search.search_alpha(problem.objective, folds, alpha_grid)
    folds.branch(alpha_search.position(alpha), position(0.0))
    if radius_grid is None and alpha_search.is_exact(alpha_means):
        radius_grid = []
    trials = search_radius(
        problem.objective, folds, alpha, radius_grid, mean_budget=budget, tail=tail
    )
    n_folds, n_unscored = len(folds), folds.n_unscored
    failure, collapse_radius = folds.failure, folds.collapse_radius
    del folds

    while True:
        lightest, chosen = choose_radius(trials)
        fit = problem.with_alpha(alpha).under(kind.resized(chosen.radius)).solve()
        if not fit.collapsed:
            break
        # All the rows together can collapse where no fold does.
        collapse_radius = fit.collapse_radius
        trials = [trial for trial in trials if trial.radius < chosen.radius]

    tried, columns = np.array(sorted(alpha_means.items())).T, np.array(trials).T
    tuning = Tuning(
        **describe_radii(kind, columns[0]),
        alpha=alpha,
        radius=chosen.radius,
        lightest_radius=lightest.radius,
        mean_budget=budget,
        share=float(share),
        alphas=tried[0],
        alpha_mean=tried[1],
        mean=columns[1],
        tail=columns[2],
        mean_error=columns[3],
        tail_error=columns[4],
        within_budget=columns[5] > 0,
        collapse_radius=collapse_radius,
        n_folds=n_folds,
        n_unscored=n_unscored,
    )
    return TunedFit(fit, tuning, failure and f"In a fold: {failure}")
