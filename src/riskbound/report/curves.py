"""Plots of certified curves, with their bands."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from riskbound.checks import Floats, InputError
from riskbound.results import MetricReport
from riskbound.results.certificate import describe_level

from .axes import add_legend, find_axes


def plot_roc(report: MetricReport, *, ax: Axes | None = None) -> Axes:
    """Plot the observed ROC curve inside the band that holds the population's.

    Parameters
    ----------
    report : MetricReport
        With "roc" among its metrics.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from riskbound import certify_predictions
    >>> report = certify_predictions([0, 1] * 50, scores=range(100), metrics="roc")
    >>> plot_roc(report).get_xlabel()
    'false-positive rate'
    """
    rates, observed, lower, upper, level = _read(report, "roc")
    ax, rates = _square(ax, "false-positive rate", "recall"), np.r_[0, rates, 1]
    (line,) = ax.plot(rates[1:], np.append(observed, 1))
    # Between two rates, only the lower limit on the left and the upper on the right are certified.
    steps = np.r_[0, lower, lower[-1]], np.r_[upper, 1, 1]
    band = ax.fill_between(rates, *steps, step="post", color=line.get_color(), alpha=0.25, lw=0)
    add_legend(ax, [line, band], ["observed", f"{level} band"])
    return ax


def plot_reliability(report: MetricReport, *, ax: Axes | None = None) -> Axes:
    """Plot each bin's rate of the event against its mean forecast.

    A bar shows the limits on the rate's distance from the diagonal, where a calibrated model lies.

    Parameters
    ----------
    report : MetricReport
        With "calibration_bins" among its metrics.
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from riskbound import certify_predictions
    >>> y, forecasts = [0, 1, 1, 1] * 25, [0.3, 0.3, 0.8, 0.8] * 25
    >>> report = certify_predictions(y, probabilities=forecasts, metrics="calibration_bins")
    >>> plot_reliability(report).get_xlabel()
    'mean forecast'
    """
    forecasts, observed, lower, upper, level = _read(report, "calibration_bins")
    ax = _square(ax, "mean forecast", "rate of the event")
    (dots,) = ax.plot(forecasts, forecasts + observed, "o", markersize=4)
    ends = (forecasts + lower).clip(0, 1), (forecasts + upper).clip(0, 1)
    bars = ax.vlines(forecasts, *ends, color=dots.get_color(), alpha=0.35, lw=5)
    add_legend(ax, [dots, bars], ["observed", f"{level} limits"])
    return ax


def _read(report: Any, name: str) -> tuple[Floats, Floats, Floats, Floats, str]:
    if not isinstance(report, MetricReport):
        raise TypeError(f"report must be a MetricReport; got {type(report).__name__}.")
    if name not in report.curves:
        raise InputError(f"report has no such curve; certify with {name!r} among the metrics.")
    claims = report.curves[name]
    at, observed, lower, upper = np.array(
        [(point, one.estimate, one.lower, one.upper) for point, one in claims.items()]
    ).T
    return at, observed, lower, upper, describe_level(next(iter(claims.values())))


def _square(ax: Axes | None, across: str, up: str) -> Axes:
    ax = find_axes(ax, 6)
    ax.axline((0, 0), slope=1, color="grey", linewidth=0.8, linestyle=":")
    ax.set(xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    return ax
