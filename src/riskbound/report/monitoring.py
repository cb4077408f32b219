"""A monitor's plot and page."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from riskbound.bounds import Monitor
from riskbound.checks import InputError, check_choice
from riskbound.files import write_atomically
from riskbound.phrases import printable_line, shortened
from riskbound.results.monitoring import MonitorReport

from .axes import find_axes, label_log_axis
from .figures import embed
from .rendering import render

if TYPE_CHECKING:
    from riskbound.tables.table import Table

_MOST_TICKS, _MOST_MARKED = 6, 60
# Evidence is drawn up to this many times the level that raises the alarm.
_HIGHEST = 1e3


def plot_monitor(
    monitor: Monitor | MonitorReport, *, show: str = "mean", ax: Axes | None = None
) -> Axes:
    """Plot each period's mean beside the limit, or its evidence beside the alarm's level.

    Parameters
    ----------
    monitor : Monitor or MonitorReport
    show : {"mean", "evidence"}, default="mean"
    ax : matplotlib.axes.Axes, optional

    Examples
    --------
    >>> from riskbound import Monitor
    >>> monitor = Monitor(0.5)
    >>> monitor.update([0, 1, 0], "May")
    >>> plot_monitor(monitor, show="evidence").get_yscale()
    'log'
    """
    check_choice(show, "show", ["mean", "evidence"])
    history = (report := _as_report(monitor)).overall
    if not (periods := history.periods):
        raise InputError("The monitor has seen no period, so there is nothing to draw.")
    ax, labels = find_axes(ax), [one.label for one in periods]
    values, level, name = [one.mean for one in periods], report.limit, "limit"
    if show == "evidence":
        level, name = history.threshold, "alarm level"
        values = [min(one.evidence, _HIGHEST * level) for one in periods]
        ax.set_yscale("log")
        label_log_axis(ax.yaxis)
        # Evidence starts at 1, which keeps that label on the scale.
        ax.update_datalim([(0, 1)])
    ax.plot(values, marker="o" if len(values) <= _MOST_MARKED else "", markersize=4)
    ax.axhline(level, color="black", linestyle="--", linewidth=1, label=name)
    if history.alarm_period is not None:
        at = labels.index(history.alarm_period)
        ax.plot([at], [values[at]], "X", color="C3", markersize=10, label="alarm raised")
    ticks = np.arange(0, len(labels), math.ceil(len(labels) / _MOST_TICKS))
    names = [printable_line(shortened(labels[at], 16)) for at in ticks]
    ax.set_xticks(ticks, names, rotation=30, ha="right", parse_math=False, usetex=False)
    ax.set_ylabel("evidence" if show == "evidence" else "observed in the period")
    ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
    return ax


def monitor_page(monitor: Monitor | MonitorReport, path: str | PathLike[str]) -> None:
    """Write a self-contained HTML page with the verdict, each period and the evidence.

    Examples
    --------
    >>> import tempfile
    >>> from riskbound import Monitor
    >>> monitor = Monitor(0.5)
    >>> monitor.update([0, 1, 0], "May")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     monitor_page(monitor, f"{folder}/monitor.html")
    """
    write_atomically({Path(path): _render(_as_report(monitor), {}, [])})


def render_watched(report: MonitorReport, table: "Table") -> bytes:
    """Return the page, which identifies the table that was read last."""
    from .table_page import identify

    facts = {f"Latest table: {fact}": text for fact, text in identify(table).items()}
    return _render(report, facts, table.progress.notes)


def _render(report: MonitorReport, facts: Mapping[str, str], notes: Sequence[str]) -> bytes:
    shown = ("mean", "evidence") if report.overall.periods else ()
    images = {one: embed(partial(plot_monitor, report, show=one), 3.1, 4.0) for one in shown}
    values: dict[str, Any] = {"report": report, "images": images, "fingerprint": facts}
    page = render("monitor.html", title=f"Watching {report.target}", notes=notes, **values)
    return page.encode(errors="replace")


def _as_report(monitor: Monitor | MonitorReport) -> MonitorReport:
    if not isinstance(monitor, Monitor | MonitorReport):
        raise TypeError(f"monitor must be a Monitor or its report; got {type(monitor).__name__}.")
    return monitor.report() if isinstance(monitor, Monitor) else monitor
