"""Axes, legends and labels for every plot, in which a user's text stays text."""

import textwrap
from collections.abc import Iterable
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import NullLocator

from riskbound.phrases import printable_line
from riskbound.results.formatting import format_number

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}


def find_axes(ax: Axes | None, height: float = 4.0) -> Axes:
    if ax is None:
        # The page draws on its own figures, and must not start a window system.
        from matplotlib import pyplot

        return pyplot.subplots(figsize=(6, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def add_legend(ax: Axes, handles: Iterable[Artist], names: list[str]) -> None:
    # Names go in afterwards, as a legend drops those that start with an underscore.
    legend = ax.legend(
        handles,
        [" "] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2 if max(map(len, names)) <= 14 else 1,
        frameon=False,
        borderaxespad=0,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=fit_label(name, 30), **AS_TEXT)


def label_log_axis(axis: Axis, *, percent: bool = False) -> None:
    """Label the powers of ten as plain numbers, which also spares the slow parser of formulas."""
    axis.set_major_formatter(lambda value, _: format_number(float(value), percent=percent))
    axis.set_minor_locator(NullLocator())


def fit_label(text: str, width: int) -> str:
    """Fit text on two lines, keeping both of its ends, with no character that SVG forbids."""
    text = "".join(c if c.isprintable() else " " for c in printable_line(text))
    column, sign, label = text.partition("=")
    if len(text) > width and sign and max(len(column) + 1, len(label)) <= width:
        return f"{column}=\n{label}"
    lines = textwrap.wrap(text, width)
    return "\n".join(lines if len(lines) <= 2 else [lines[0], f"…{text[1 - width :]}"])
