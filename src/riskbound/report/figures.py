"""The page's plots, as images that need no other file."""

import base64
import io
import warnings
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Any

from matplotlib import style
from matplotlib.figure import Figure

from riskbound.checks import Floats
from riskbound.results import Certificate, MetricReport, Report, RiskPath, Tuning

from . import curves, plots
from .terms import PANEL, TermPanel

# Text stays text, so that the browser's fonts draw any script; a salt makes the bytes repeatable.
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "riskbound",
    "font.size": 10.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "#e8eaed",
}
_WIDTH, _SQUARE = 4.8, 3.9


def loss_tail(losses: Mapping[str, Floats], loss: str) -> str:
    """Return the address of `plot_loss_tail`'s image."""
    return embed(partial(plots.plot_loss_tail, losses, loss=loss))


def subgroups(reports: Mapping[str, Report]) -> str:
    """Return the address of `plot_subgroups`'s image."""
    count = len({label for report in reports.values() for label in report.subgroups})
    height = plots.subgroups_height(min(count, plots.MAX_SUBGROUPS), len(reports))
    return embed(partial(plots.plot_subgroups, reports), height)


def subgroup_bounds(certificates: Mapping[Hashable, Certificate]) -> str:
    """Return the same for subgroups that belong to no model."""
    height = plots.subgroups_height(min(len(certificates), plots.MAX_SUBGROUPS), 1)
    return embed(partial(plots.plot_subgroups, certificates), height)


def risk_path(path: RiskPath | Tuning) -> str:
    """Return the address of `plot_risk_path`'s image."""
    return embed(partial(plots.plot_risk_path, path))


def roc(report: MetricReport) -> str:
    """Return the address of `plot_roc`'s image."""
    return embed(partial(curves.plot_roc, report), _SQUARE, _SQUARE)


def reliability(report: MetricReport) -> str:
    """Return the address of `plot_reliability`'s image."""
    return embed(partial(curves.plot_reliability, report), _SQUARE, _SQUARE)


def term(panel: TermPanel) -> str:
    """Return the address of one of `plot_terms`'s panels."""
    return embed(panel.draw, PANEL[1], PANEL[0])


def embed(draw: Callable[..., Any], height: float = 3.3, width: float = _WIDTH) -> str:
    """Return the address of an image that `draw` makes on new axes."""
    image = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(figsize=(width, height), layout="constrained")
        draw(ax=figure.add_subplot())
        figure.savefig(image, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(image.getvalue()).decode()}"
