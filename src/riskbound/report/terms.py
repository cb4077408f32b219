"""Plots of a table model's terms, each over the density of the training rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from riskbound.checks import Floats, Indices, InputError, check_count
from riskbound.phrases import listed, printable_line, quoted, shortened
from riskbound.table_model.features import Category, Date, Feature
from riskbound.table_model.labels import MISSING, label_nodes
from riskbound.table_model.model import TableModel
from riskbound.table_model.terms.term import Axis, Term

from .axes import AS_TEXT

PANEL = 4.2, 3.0
_MOST_LEVELS, _MOST_TICKS, _LONGEST_LABEL = 12, 5, 20
# Where the middle half of the knots takes less of the axis, they are spaced evenly instead.
_LEAST_MIDDLE = 0.15
_EFFECT = "#1f5f96"
_DENSITY: dict[str, Any] = {"color": "#cfd4db", "zorder": 0}


def plot_terms(
    model: Any, terms: int | str | Sequence[str] = 12, *, label: object = None
) -> Figure:
    """Plot what each term of a table model adds to the score, with the most important first.

    Grey bars behind a curve or beside levels show where the training rows lie. In a pair's map,
    red raises the score and blue lowers it. Dots show the rows, and cells with none are faded.

    Parameters
    ----------
    model : TableClassifier or TableRegressor
        Fitted, or from `load_model`.
    terms : int, str or list of str
        How many terms to draw, or their names in ``model.summary()``.
    label : optional
        With over two classes, the class whose score is drawn. By default each panel shows the
        class that its term moves most.

    Examples
    --------
    >>> from riskbound import TableRegressor
    >>> days = {"heat": [5, 10, 20, 30, 35] * 40, "power": [9, 6, 3, 5, 8] * 40}
    >>> plot_terms(TableRegressor().fit(days, "power")).axes[0].get_title()
    'heat'
    """
    from matplotlib import pyplot

    panels = {panel.name: panel for panel in term_panels(fitted_model(model), label)}
    if isinstance(terms, str | Sequence):
        names = [terms] if isinstance(terms, str) else list(terms)
    else:
        names = list(panels)[: check_count(terms, "terms")]
    if unknown := [name for name in names if name not in panels]:
        known = listed([quoted(name) for name in panels])
        raise InputError(f"The model has no term {unknown[0]!r}. Its terms are {known}.")
    if not names:
        raise InputError("There are no terms to draw.")
    n_rows, n_columns = math.ceil(len(names) / 3), min(len(names), 3)
    figure = pyplot.figure(figsize=np.multiply(PANEL, (n_columns, n_rows)), layout="constrained")
    for number, name in enumerate(names, 1):
        panels[name].draw(figure.add_subplot(n_rows, n_columns, number))
    return figure


def fitted_model(model: Any) -> TableModel:
    """Return the model that a table estimator has fitted."""
    if not isinstance(fitted := getattr(model, "model_", model), TableModel):
        raise TypeError("The model must be a fitted TableClassifier or TableRegressor.")
    return fitted


@dataclass(frozen=True)
class TermPanel:
    """One term, and the score of it that is drawn."""

    name: str
    title: str
    importance: float | None
    term: Term
    variables: list[Feature]
    score: int

    def draw(self, ax: Axes) -> None:
        ax.set_title(printable_line(shortened(self.title)), fontsize="medium", **AS_TEXT)
        if len(self.variables) > 1:
            self._draw_pair(ax)
        elif isinstance(self.variables[0], Category):
            self._draw_levels(ax)
        else:
            self._draw_curve(ax)

    def _draw_curve(self, ax: Axes) -> None:
        (axis,), (variable,), shares = self.term.axes, self.variables, self.term.shares
        values, nodes = self.term.values[self.score], _seen_knots(axis, shares)
        knots = x = axis.points[nodes]
        quartiles = np.quantile(knots, [0.25, 0.75])
        if np.ptp(quartiles) < _LEAST_MIDDLE * np.ptp(knots):
            x = np.arange(nodes.size, dtype=float)
            labels = [label_nodes(variable, axis)[at] for at in nodes]
            _set_ticks(ax.xaxis, labels, 3 if max(map(len, labels)) > 5 else _MOST_TICKS)
            ax.set_xlabel("uneven scale", fontsize="small")
        elif isinstance(variable, Date):
            ticks = replace(axis, points=np.linspace(knots[0], knots[-1], 3))
            ax.set_xticks(ticks.points, label_nodes(variable, ticks)[:-1], fontsize="small")
        elif nodes.size <= _MOST_TICKS and shares is not None:
            ax.set_xticks(x)
        ax.plot(x, values[nodes], color=_EFFECT, marker="o" * (nodes.size <= _MOST_TICKS))
        if (spikes := self.term.spikes) is not None:
            points, extra = spikes.axes[0].points, spikes.values[self.score, :-1]
            heights = np.interp(points, axis.points, values[:-1]) + extra
            ax.plot(np.interp(points, knots, x), heights, ".", color=_EFFECT, markersize=3)
        if shares[-1] if shares is not None else getattr(variable, "flags_missing", False):
            ax.axhline(values[-1], color="#a86400", linestyle="--", linewidth=1, label=MISSING)
            ax.legend(fontsize="small", frameon=False)
        if shares is not None and nodes.size > 1 and shares[nodes].any():
            edges = np.concatenate([x[:1], (x[1:] + x[:-1]) / 2, x[-1:]])
            heights = shares[nodes] / np.gradient(x)
            limits = ax.get_ylim()
            ax.stairs(
                0.3 * heights / heights.max(),
                edges,
                fill=True,
                transform=ax.get_xaxis_transform(),
                **_DENSITY,
            )
            ax.set_ylim(limits)
        ax.set_ylabel("effect on the score")

    def _draw_levels(self, ax: Axes) -> None:
        values, shares = self.term.values[self.score], self.term.shares
        labels = label_nodes(self.variables[0], self.term.axes[0])
        nodes = np.arange(len(labels) - (shares is None or not shares[-1]))
        if (n_levels := nodes.size) > _MOST_LEVELS:
            sizes = np.abs(values[nodes]) * (1 if shares is None else np.sqrt(shares[nodes]))
            nodes = np.argsort(-sizes, kind="stable")[:_MOST_LEVELS]
        nodes, y = nodes[np.argsort(values[nodes], kind="stable")], np.arange(nodes.size)
        ax.plot(values[nodes], y, "o", color=_EFFECT)
        ax.axvline(0, color="#566170", linewidth=0.6)
        _set_ticks(ax.yaxis, [labels[at] for at in nodes], _MOST_LEVELS)
        if shares is not None and shares[nodes].any():
            limits = ax.get_xlim()
            ax.barh(
                y,
                0.3 * shares[nodes] / shares[nodes].max(),
                transform=ax.get_yaxis_transform(),
                **_DENSITY,
            )
            ax.set_xlim(limits)
        ax.set_ylim(-0.5, nodes.size - 0.5)
        some = f" ({nodes.size} of {n_levels:,} levels)" * (n_levels > nodes.size)
        ax.set_xlabel(f"effect on the score{some}")

    def _draw_pair(self, ax: Axes) -> None:
        assert self.term.shares is not None
        shares = self.term.shares.reshape([axis.n_nodes for axis in self.term.axes])
        # Levels go up the side, where their names have room.
        order = (1, 0) if isinstance(self.variables[0], Category) else (0, 1)
        nodes = {}
        for side, at in zip((ax.xaxis, ax.yaxis), order, strict=True):
            axis, variable, totals = self.term.axes[at], self.variables[at], shares.sum(1 - at)
            if is_category := isinstance(variable, Category):
                nodes[at] = np.sort(np.argsort(-totals, kind="stable")[:_MOST_LEVELS])
                nodes[at] = nodes[at][(totals[nodes[at]] > 0) | ~totals.any()]
            else:
                nodes[at] = np.append(_seen_knots(axis, totals), [-1][: int(totals[-1] > 0)])
                nodes[at] = nodes[at].astype(np.intp)
            labels = label_nodes(variable, axis)
            most = _MOST_LEVELS if is_category else _MOST_TICKS
            _set_ticks(side, [labels[node] for node in nodes[at]], most)
            side.set_label_text(printable_line(shortened(variable.name)), **AS_TEXT)
            if side is ax.xaxis and max(map(len, labels[:-1])) > 5:
                ax.tick_params(axis="x", labelrotation=45, labelrotation_mode="xtick")
        cells = np.ix_(nodes[0], nodes[1])
        values = self.term.values[self.score].reshape(shares.shape)[cells].transpose(order[::-1])
        shares = shares[cells].transpose(order[::-1])
        limit = np.abs(values[shares > 0] if shares.any() else values).max() or 1.0
        style: dict[str, Any] = {"origin": "lower", "aspect": "auto", "interpolation": "none"}
        faded = np.where((shares > 0) | ~shares.any(), 1.0, 0.3)
        image = ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, alpha=faded, **style)
        ax.figure.colorbar(image, ax=ax, aspect=30)
        if shares.any():
            # Three sizes of dot keep the drawing small.
            classes = np.ceil(3 * np.sqrt(shares / shares.max()))
            for size in (1, 2, 3):
                y, x = np.nonzero(classes == size)
                ax.plot(x, y, "o", color="#1c2430", alpha=0.5, markersize=size, markeredgewidth=0)
        ax.grid(False)


def term_panels(model: TableModel, label: object = None) -> list[TermPanel]:
    """Return a panel for each term, from the most important."""
    predictor, classes, panels = model.predictor, model.target.classes or (), []
    has_many = len(predictor.intercepts) > 1
    if label is not None and not (has_many and str(label) in classes):
        choices = f"one of {listed(classes)}" if has_many else "None, as the model has one score"
        raise InputError(f"label must be {choices}; got {label!r}.")
    for at, (name, term) in enumerate(zip(predictor.term_names, predictor.terms, strict=True)):
        sizes = np.square(term.values) * (1 if term.shares is None else term.shares)
        score = int(sizes.sum(axis=1).argmax()) if label is None else classes.index(str(label))
        panels.append(
            TermPanel(
                name,
                f"{name}, for {classes[score]}" if has_many else name,
                None if model.importances is None else float(model.importances[at]),
                term,
                [predictor.variables[axis.variable] for axis in term.axes],
                score,
            )
        )
    return sorted(panels, key=lambda panel: -(panel.importance or 0))


def _seen_knots(axis: Axis, shares: Floats | None) -> Indices:
    """Return the knots from the first that has rows to the last."""
    seen = np.flatnonzero(() if shares is None else shares[:-1])
    return np.arange(seen[0], seen[-1] + 1) if len(seen) > 1 else np.arange(axis.points.size)


def _set_ticks(side: Any, labels: list[str], most: int) -> None:
    ticks = np.unique(np.linspace(0, len(labels) - 1, min(len(labels), most)).round().astype(int))
    texts = [printable_line(shortened(labels[at], _LONGEST_LABEL)) for at in ticks]
    side.set_ticks(ticks, texts, fontsize="small", **AS_TEXT)
