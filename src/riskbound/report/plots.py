"""Five plots. Each draws on `ax`, or on a new figure, and returns the axes."""

import itertools
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from riskbound.ambiguity import AmbiguitySet
from riskbound.checks import (
    Floats,
    InputError,
    check_count,
    check_vector,
    check_weights,
    named_columns,
)
from riskbound.results import Certificate, Report, RiskPath, Tuning, name_labels
from riskbound.results.certificate import describe_level
from riskbound.results.formatting import format_number

from .axes import AS_TEXT, add_legend, find_axes, fit_label, label_log_axis

MAX_SUBGROUPS = 25
_MOST_POINTS = 1000
# Shape and dash repeat what colour says, for print and for colour-blind readers.
_MARKERS, _DASHES = "osD^v", ("-", "--", "-.", ":")


def plot_risk_path(path: RiskPath | Tuning, *, ax: Axes | None = None) -> Axes:
    """Plot the tail loss against the mean loss, with a point for each radius.

    Parameters
    ----------
    path : RiskPath or Tuning
        From `risk_path`, or a tuned estimator's `tuning_`. Held-out losses are used if it has them.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from riskbound import RobustRegressor, risk_path
    >>> path = risk_path(RobustRegressor(), [[0], [1], [2], [3]], [0, 1, 1, 5], [0, 1])
    >>> plot_risk_path(path).get_xlabel()
    'mean loss on the training rows'
    """
    if not isinstance(path, RiskPath | Tuning):
        raise TypeError(f"path must be a RiskPath or a Tuning; got {type(path).__name__}.")
    if not path.radii.size:
        raise InputError("path has no models, as every radius collapsed; try smaller radii.")
    rows, mean, tail = "held-out", path.mean, path.tail
    if isinstance(path, RiskPath):
        if path.held_out_mean is None or path.held_out_tail is None:
            rows = "training"
        else:
            mean, tail = path.held_out_mean, path.held_out_tail
    ax = find_axes(ax)
    (line,) = ax.plot(mean, tail, marker="o", markersize=4)
    chosen = [int(path.radii.searchsorted(path.radius))] if isinstance(path, Tuning) else []
    places = np.column_stack([values / (np.ptp(values) or 1) for values in (mean, tail)])
    named: list[int] = []
    for index in [*chosen, *range(mean.size)]:
        # Small radii crowd together, so only points well apart are named.
        if not any((np.abs(places[index] - places[other]) < (0.25, 0.1)).all() for other in named):
            named.append(index)
            point, radius = (mean[index], tail[index]), f"{path.radii[index]:.2g}"
            text, offset, side = f"{'radius ' * (index == 0)}{radius}", (5, 5), "left"
            if index in chosen:
                text, offset = f"radius {radius} (chosen)", (0, -18)
                side = "right" if mean[index] > (mean.min() + mean.max()) / 2 else "left"
            ax.annotate(text, point, offset, textcoords="offset points", ha=side)
    ax.plot(mean[chosen], tail[chosen], "o", markersize=10, fillstyle="none", c=line.get_color())
    ax.margins(0.15)
    ax.locator_params(nbins=5)
    ax.set_xlabel(f"mean loss on the {rows} rows")
    ax.set_ylabel(f"mean loss of the worst {_percent(path.share)}", **AS_TEXT)
    return ax


def plot_loss_tail(
    losses: Mapping[Any, ArrayLike] | ArrayLike, *, loss: str = "loss", ax: Axes | None = None
) -> Axes:
    """Plot each model's observed mean loss on its worst rows, from all rows to the worst one.

    Parameters
    ----------
    losses : array-like, data frame or dict of arrays
        One loss for each row, or those of several models by name.
    loss : str
        What to call the loss.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> ax = plot_loss_tail({"plain": [0, 0, 1, 7], "robust": [1, 1, 2, 5]})
    >>> ax.lines[0].get_ydata().round(2)
    array([7.  , 4.  , 2.67, 2.  ])
    """
    columns = named_columns(losses, "losses")
    if columns is None:
        vectors = [check_vector(losses, "losses")]  # type: ignore[arg-type]
    elif not (vectors := [check_vector(v, f"losses[{k!r}]") for k, v in columns.items()]):
        raise InputError("losses has no models; give at least one.")
    ax = find_axes(ax)
    lines = []
    for vector, dash in zip(vectors, itertools.cycle(_DASHES)):
        counts = np.unique(np.geomspace(1, vector.size, _MOST_POINTS).round().astype(np.intp))
        means = np.sort(vector)[::-1].cumsum()[counts - 1] / counts
        lines += ax.plot(counts / vector.size, means, dash, marker="." * (vector.size == 1))
    ax.set_xscale("log")
    ax.xaxis.set_inverted(True)
    label_log_axis(ax.xaxis, percent=True)
    ax.set_xlabel("worst share of the rows")
    ax.set_ylabel(fit_label(f"mean {loss} on those rows", 40), **AS_TEXT)
    if columns is not None and len(columns) > 1:
        add_legend(ax, lines, name_labels(columns))
    return ax


def plot_subgroups(
    results: Report | Mapping[Any, Report] | Mapping[Hashable, Certificate],
    *,
    max_subgroups: int = MAX_SUBGROUPS,
    ax: Axes | None = None,
) -> Axes:
    """Plot each subgroup's observed loss as a dot, with a bar to each certified limit.

    A side with no limit, or one that says no more than the range, runs off as a dotted line.

    Parameters
    ----------
    results : Report, dict of name to Report, or the result of `subgroup_bounds`
    max_subgroups : int
        If there are more, those with the highest observed loss are drawn, and the plot says so.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from riskbound import subgroup_bounds
    >>> ax = plot_subgroups(subgroup_bounds([True, False, False] * 20, ["north", "south"] * 30))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['north', 'south']
    """
    max_subgroups = check_count(max_subgroups, "max_subgroups")
    models = _read_subgroups(results)
    highest: dict[Hashable, float] = {}
    for label, found in (item for groups in models.values() for item in groups.items()):
        highest[label] = max(found.observed, highest.get(label, -math.inf))
    kept = set(sorted(highest, key=lambda label: -highest[label])[:max_subgroups])
    labels = [label for label in highest if label in kept]
    ax = find_axes(ax, subgroups_height(len(labels), len(models)))
    dots, loose = [], []
    for number, groups in enumerate(models.values()):
        shift = 0.6 * ((number + 0.5) / len(models) - 0.5)
        shown = {row + shift: groups[label] for row, label in enumerate(labels) if label in groups}
        estimates = [found.observed for found in shown.values()]
        dots += ax.plot(estimates, list(shown), _MARKERS[number % len(_MARKERS)], markersize=5)
        color = dots[-1].get_color()
        for (row, found), (place, end) in itertools.product(shown.items(), _ENDS):
            if found.side not in (end, "both"):
                continue
            if (limit := getattr(found, end)) == found.bounds[place]:
                loose.append((found.observed, place, row, color))
            else:
                ax.plot([found.observed, limit], [row, row], c=color, marker="|", markevery=[1])
    edges = ax.set_xlim(ax.get_xlim())
    for estimate, place, row, color in loose:
        ax.plot([estimate, edges[place]], [row, row], ":", c=color)
    ax.set_yticks(range(len(labels)), [fit_label(n, 22) for n in name_labels(labels)], **AS_TEXT)
    ax.set_ylim(len(labels) - 0.5, -0.5)
    ax.locator_params("x", nbins=5)
    first = next(found for groups in models.values() for found in groups.values())
    if first.is_rate:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    caption = [fit_label(first.measure or first.target, 40)]
    caption.append(f"observed, and {describe_level(first)} bounds")
    if first.excluded_share:
        caption.append("(trimmed: both leave out the extremes)")
    if len(labels) < len(highest):
        caption.append(f"the highest {len(labels):,} of {len(highest):,} subgroups")
    ax.set_xlabel("\n".join(caption), **AS_TEXT)
    if len(models) > 1:
        add_legend(ax, dots, name_labels(models))
    return ax


def plot_worst_case(
    losses: ArrayLike,
    ambiguity: AmbiguitySet,
    *,
    sample_weight: ArrayLike | None = None,
    subgroups: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Plot how many times its usual weight the worst case puts on each row, against its loss.

    Of many rows, a thousand are drawn, spread over all losses.

    Parameters
    ----------
    losses, sample_weight, subgroups
        As in the set's `worst_case`.
    ambiguity : AmbiguitySet
    ax : matplotlib.axes.Axes, optional
        Draw on the same one again to compare sets.

    Examples
    --------
    >>> from riskbound import CVaR
    >>> plot_worst_case([3, 1, 2, 4], CVaR(0.5)).lines[0].get_ydata()
    array([0., 0., 2., 2.])
    """
    if not isinstance(ambiguity, AmbiguitySet):
        raise TypeError(f"ambiguity must be a set such as CVaR(0.1) or KL(0.1); got {ambiguity!r}.")
    values = check_vector(losses, "losses")
    usual = check_weights(sample_weight, values.size)
    worst = ambiguity.worst_case(values, sample_weight=usual, subgroups=subgroups)
    usual = np.ones(values.size) if usual is None else usual
    rows = np.flatnonzero(usual)
    rows = rows[values[rows].argsort(kind="stable")]
    rows = rows[_spread(values[rows])]
    ax = find_axes(ax)
    ratios = worst.weights[rows] / (usual[rows] / usual.sum())
    ax.plot(values[rows], ratios, ".", markersize=4, label=repr(ambiguity))
    ax.axhline(1, color="grey", linewidth=0.8, linestyle=":")
    ax.set(xlabel="loss", ylabel="weight ÷ usual weight")
    handles, names = ax.get_legend_handles_labels()
    add_legend(ax, handles, names)
    return ax


def plot_sequence(history: Iterable[Certificate], *, ax: Axes | None = None) -> Axes:
    """Plot a confidence sequence's limits and running mean as its values arrived.

    Parameters
    ----------
    history : iterable of Certificate
        A `ConfidenceSequence`'s `certificate`, or a `SequentialComparison`'s `difference`, saved
        at each look. The sequences keep no history themselves.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from riskbound import ConfidenceSequence
    >>> sequence, history = ConfidenceSequence(bounds=(0, 1)), []
    >>> for _ in range(3):
    ...     sequence.update([0.1, 0.3] * 50)
    ...     history.append(sequence.certificate)
    >>> plot_sequence(history).lines[0].get_xdata()
    array([100, 200, 300])
    """
    looks = list(history) if isinstance(history, Iterable) else []
    if not looks or not all(isinstance(look, Certificate) for look in looks):
        raise TypeError(
            "history must be a list of certificates; append sequence.certificate to one after "
            "each update."
        )
    n, estimate, lower, upper = (
        np.array([getattr(look, name) for look in looks])
        for name in ("n", "estimate", "lower", "upper")
    )
    if (np.diff(n) < 0).any():
        raise InputError("history must come from one sequence, with the earliest look first.")
    ax, last = find_axes(ax), looks[-1]
    (line,) = ax.plot(n, estimate, marker="." * (n.size < 30))
    # Limits stand until the next look; a slope would claim what was not yet known.
    band = ax.fill_between(n, lower, upper, step="post", color=line.get_color(), alpha=0.2, lw=0)
    ax.vlines(n[-1], lower[-1], upper[-1], color=line.get_color())
    if last.bounds[0] < 0 < last.bounds[1]:
        ax.axhline(0, color="grey", linewidth=0.8, linestyle=":")
    if n[-1] >= 100 * n[0]:
        ax.set_xscale("log")
        label_log_axis(ax.xaxis)
    ax.set_xlabel(f"{last.sampled}s so far")
    ax.set_ylabel(fit_label(last.target, 40), **AS_TEXT)
    add_legend(ax, [line, band], ["observed", f"{describe_level(last)} limits"])
    return ax


def subgroups_height(n_subgroups: int, n_models: int) -> float:
    """Return a figure's height in inches that gives each subgroup room."""
    return 1.2 + 0.3 * n_models + n_subgroups * max(0.4, 0.16 * n_models)


_ENDS = ((0, "lower"), (1, "upper"))


def _read_subgroups(results: Any) -> dict[Any, Mapping[Hashable, Certificate]]:
    members = list(results.values()) if isinstance(results, Mapping) else [None]
    if isinstance(results, Report):
        models = {"": results.subgroups}
    elif all(isinstance(member, Report) for member in members):
        models = {name: report.subgroups for name, report in results.items()}
    elif all(isinstance(member, Certificate) for member in members):
        models = {"": results}
    else:
        raise TypeError(
            "results must be a Report, a dict of them by name, or the result of subgroup_bounds; "
            f"got {type(results).__name__}."
        )
    if not any(models.values()):
        raise InputError("results has no subgroups; certify with subgroups=.")
    return dict(models)


def _spread(ordered: Floats) -> Any:
    """Choose positions evenly in rank and evenly in value, so that a sparse tail is all there."""
    ranks = np.linspace(0, ordered.size - 1, _MOST_POINTS // 2).round().astype(np.intp)
    if ordered.size <= _MOST_POINTS:
        return np.arange(ordered.size)
    levels = np.linspace(ordered[0], ordered[-1], _MOST_POINTS // 2)
    return np.union1d(ranks, ordered.searchsorted(levels))


def _percent(share: float) -> str:
    return format_number(float(share), percent=True)
