"""The public function: checks, the choice of solver, and the radius."""

import math
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from riskbound.checks import (
    Floats,
    InputError,
    check_aligned,
    check_choice,
    check_count,
    check_number,
)
from riskbound.geometry.asymptotic import count_replicates, replicate_radius, too_alike, too_few
from riskbound.geometry.finite import manifold_mean_radius
from riskbound.geometry.inputs import count_items, items_of, read_level, take
from riskbound.geometry.observations import weigh_units_equally
from riskbound.geometry.radius import Radius, make_ball, proved
from riskbound.geometry.spaces.base import warn_unconverged
from riskbound.progress import Progress, ProgressBar
from riskbound.results import ConfidenceBall
from riskbound.theory import stability_radius

from .grid import bin_edges, distance, measure, read_grid, read_histograms, squared_diameter
from .line import LineBarycenter
from .sinkhorn import GridBarycenter

_METRICS = {"total-variation": "total variation", "wasserstein": "2-Wasserstein"}
_ON_GRID = "every possible histogram lies on this grid"
_MOST_KERNEL_BINS = 10_000


def entropic_barycenter(
    histograms: ArrayLike,
    grid: Any,
    entropy: float,
    *,
    plan_entropy: float | None = None,
    weights: ArrayLike | None = None,
    units: ArrayLike | None = None,
    metric: Literal["total-variation", "wasserstein"] = "total-variation",
    finite_sample: bool = False,
    confidence_level: float | None = 0.95,
    tol: float = 1e-5,
    max_iter: int = 10_000,
    progress: bool = True,
    random_state: int | np.random.Generator | None = 0,
) -> ConfidenceBall:
    """Average histograms or images by transport, smoothed by the entropy of the result.

    The barycenter is the density φ that minimises the weighted mean of W₂²(φ, histogram)/2, plus
    `entropy`·∫φ log φ. The target is the population's minimiser of the same objective.

    Parameters
    ----------
    histograms : array-like of shape (n, m) or (n, h, w)
        Counts or masses. Each is scaled to a total of one. Bins may be empty.
    grid : array-like of shape (m,), or a pair of shapes (h,) and (w,)
        The increasing centers of the bins.
    entropy : float
        In squared units of the grid. A point mass spreads to a standard deviation of its root.
    plan_entropy : float, optional
        An entropy on the transport plans too, at most `entropy`. By default transport is exact on
        a line, and has ``entropy / 16`` on images. With both equal the result is the usual
        Sinkhorn barycenter for the squared distance and a regularisation of ``2 * entropy``.
    weights : array-like of shape (n,), optional
        Importances, not repeats. Histograms of weight zero are ignored.
    units : array-like of shape (n,), optional
        A label for each histogram, where those with the same label are not independent, such as
        the trials of one subject. Every unit then counts equally, whatever its size.
    metric : {"total-variation", "wasserstein"}, default="total-variation"
        The distance of the radius. "wasserstein" is for exact transport on a line.
    finite_sample : bool, default=False
        Whether to give the finite-sample radius. Its stated bound is the grid, which must then
        have been chosen before seeing the data.
    confidence_level : float or None, default=0.95
        None skips the radius. With a plan entropy, the asymptotic one takes 199 more solves.
    tol : float, default=1e-5
        With a plan entropy, the mean L¹ error allowed in the plans' marginals.
    max_iter : int, default=10_000
    progress : bool, default=True
        Whether a run that lasts more than a few seconds reports to standard error.
    random_state : int, Generator or None, default=0

    Returns
    -------
    ConfidenceBall
        Its center holds the masses on the grid.

    Examples
    --------
    >>> ends = [[1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]
    >>> entropic_barycenter(ends, range(5), 0.25, plan_entropy=0.25).center.round(3)
    array([0.   , 0.106, 0.787, 0.106, 0.   ])
    """
    bound = "finite_sample" if finite_sample else None
    level = read_level(confidence_level, bound)
    entropy = check_number(entropy, "entropy", low=0, open_low=True)
    tol = check_number(tol, "tol", low=0, open_low=True)
    check_choice(metric, "metric", _METRICS)
    max_iter = check_count(max_iter, "max_iter")
    check_aligned(histograms=histograms, weights=weights, units=units)
    sample, kept = weigh_units_equally(count_items(histograms, "histograms"), units, weights, bound)
    masses = read_histograms(
        histograms if kept is None else take(histograms, kept), items_of("histograms", kept)
    )
    axes = read_grid(grid, masses.shape[1:])
    plan_entropy = _read_plan_entropy(plan_entropy, entropy, axes, metric)
    count = count_replicates(level, 199 if plan_entropy else 399) if level and not bound else 0
    edges = bin_edges(axes[0]) if metric == "wasserstein" else None
    shown = ProgressBar() if progress else Progress()
    fit: LineBarycenter | GridBarycenter
    if plan_entropy is None:
        fit = LineBarycenter(masses, axes[0], sample, entropy)
    else:
        with shown.step("Finding the barycenter"):
            fit = GridBarycenter(
                masses,
                axes,
                sample,
                entropy=entropy,
                plan_entropy=plan_entropy,
                tol=tol,
                max_iter=max_iter,
                progress=shown,
            )
        if fit.misfit > tol:
            warn_unconverged(fit.residual, " Raise max_iter, tol or plan_entropy.")
    largest = 1.0 if edges is None else float(np.ptp(edges))
    radius, flat = None, masses.reshape(len(masses), -1)
    if level and finite_sample:
        radius = _finite_radius(fit, axes, entropy, level, edges)
    elif level and not (radius := too_few(sample) or too_alike(sample.means(flat))):
        replicates = fit.replicates(count, np.random.default_rng(random_state))
        with shown.step("Resampling for the radius, which confidence_level=None skips"):
            distances = np.array([distance(fit.center, other, edges) for other in replicates])
        # Histograms are bounded, so only its weight can make one stand out.
        radius = replicate_radius(distances, sample.draw_weights, sample, level)
    return make_ball(
        fit.center,
        radius,
        level=level,
        residual=fit.residual if edges is None else largest * math.sqrt(fit.residual),
        sample=sample,
        metric=_METRICS[metric],
        target="the population's entropic barycenter",
        measure=partial(measure, edges),
        largest=largest,
    )


def _read_plan_entropy(
    plan_entropy: object, entropy: float, axes: list[Floats], metric: str
) -> float | None:
    """Return the plans' entropy, or None for exact transport."""
    extent = squared_diameter(axes)
    check_number(entropy, "entropy, on this grid,", low=1e-12 * extent, high=1e6 * extent)
    if plan_entropy is None and len(axes) == 1:
        return None
    if metric == "wasserstein":
        raise InputError("metric='wasserstein' needs histograms on a line, and no plan_entropy.")
    if (bins := max(map(len, axes))) > _MOST_KERNEL_BINS:
        raise InputError(
            f"With a plan entropy an axis may have at most {_MOST_KERNEL_BINS:,} bins; got "
            f"{bins:,}. On a line, leave out plan_entropy."
        )
    if plan_entropy is None:
        return entropy / 16
    return check_number(plan_entropy, "plan_entropy", low=1e-14 * extent, high=entropy)


def _finite_radius(
    fit: LineBarycenter | GridBarycenter,
    axes: list[Floats],
    entropy: float,
    level: float,
    edges: Floats | None,
) -> Radius:
    n = fit.sample.n_draws
    if isinstance(fit, GridBarycenter):
        # The objective grows as 2·entropy·TV², and two inputs' potentials differ by at most D².
        extent = squared_diameter(axes)
        value = stability_radius(n, smoothness=extent, growth=2 * entropy, confidence_level=level)
        return proved(value + fit.misfit * extent / (8 * entropy), "stability", _ON_GRID)
    # The barycenter's quantiles are a 1-Lipschitz function of the mean quantiles.
    rms, offset = fit.scatter()
    moved = fit.span * manifold_mean_radius(rms, 0.5, offset, n, 1 - level)
    if edges is not None:
        # Spreading each bin's mass evenly moves the fit, and the target, by at most width/√3.
        moved += 2 * float(np.diff(edges).max()) / math.sqrt(3)
        return proved(moved + fit.span * math.sqrt(fit.residual), "empirical Bernstein", _ON_GRID)
    radius = proved(
        moved / (2 * math.sqrt(entropy)) + fit.residual, "empirical Bernstein", _ON_GRID
    )
    levels = f"{len(fit.target):,} quantiles stand for each density (the proof is for all of them)"
    return radius._replace(assumptions=(*radius.assumptions, levels))
