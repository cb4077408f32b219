"""Choose the components, and their prior variances, by updating each in turn."""

import copy
import math
from collections.abc import Iterator, Sequence

import numpy as np

from riskbound.checks import Floats

from .basis import TermColumns
from .components import Component, LinearBlock, pooled_prior
from .pairs import PairScreen, pair_component, pair_factor
from .residuals import Residuals
from .rows import NodeRows, SpikeRows
from .shapes import ColumnShapes, variance
from .term import Columns

FIRST_SWEEPS = 2
MOST_LINEAR_STEPS = 12
# Clipping outliers must save this share of the loss of lines that explain over half of a quantity.
CLIPPING_GAIN = 0.1
# For other lines, it may cost this share.
CLIPPING_COST = 0.05
LEAST_SPIKE_EVIDENCE = 3.0
MOST_PAIRED_COLUMNS = 30
PAIR_ROUNDS = 3
PAIRS_TRIED = 20
PAIRS_ADMITTED = 10
# A pair's log evidence must pass this times the logarithm of the odds against it, and the floor.
PAIR_CAUTION = 2.0
LEAST_PAIR_EVIDENCE = 0.5


class Backfitting:
    """A linear block, and families of curves, large categories, spikes and pairs."""

    def __init__(self, columns: Sequence[ColumnShapes], state: Residuals) -> None:
        self._columns = columns
        self._fit_lines(state)
        self._curves: dict[ColumnShapes, Component] = {}
        self._levels: dict[ColumnShapes, Component] = {}
        self._spikes: dict[ColumnShapes, Component] = {}
        self._pairs: dict[tuple[int, int], Component] = {}
        for column, lines in zip(columns, self._lines, strict=True):
            if not lines.size:
                self._levels[column] = Component(column.rows, None, self.state)
            elif (curves := column.curves(lines)) is not None:
                self._curves[column] = Component(column.rows, curves, self.state)
        # Curves share a prior, and so do large categories, so few rows can still judge them.
        self._priors: list[Floats | float] = [0.0, 0.0]
        for _ in range(FIRST_SWEEPS):
            self._linear.rescale()
            self._sweep()

    @property
    def edf(self) -> float:
        """The effective number of parameters, for each score."""
        families = self._curves, self._levels, self._spikes, self._pairs
        return self._linear.edf + sum(part.edf for family in families for part in family.values())

    def add_spikes(self, values: Columns) -> None:
        """Give a number's common values effects of their own, where the evidence is strong."""
        for column in self._columns:
            if column.spikes is not None:
                places = column.spikes.locate(values[column.position])
                component = Component(SpikeRows([column.spikes], [places]), None, self.state)
                if component.propose() > LEAST_SPIKE_EVIDENCE:
                    component.accept()
                    self._spikes[column] = component

    def add_pairs(self) -> None:
        """Admit pairs of the columns whose effects vary most, in rounds of the most promising."""
        effects = sorted(self._effects(), key=lambda item: -variance(item[1], item[0].shares))
        chosen = sorted(effects[:MOST_PAIRED_COLUMNS], key=lambda item: item[0].position)
        factors = [pair_factor(*item) for item in chosen]
        factors = [factor for factor in factors if factor.variances.size]
        if len(factors) < 2:
            return
        screen, untried = PairScreen(factors, self.state), np.ones((len(factors),) * 2)
        for _ in range(PAIR_ROUNDS):
            (scores, signals), before = screen.scores(), len(self._pairs)
            scores *= untried
            for place in np.argsort(-scores, axis=None, kind="stable")[:PAIRS_TRIED]:
                first, second = (factors[at] for at in divmod(place, len(factors)))
                odds = math.comb(len(factors), 2) / (1 + len(self._pairs))
                # The more that the columns explain, the likelier they are to interact.
                least = PAIR_CAUTION * self.state.unexplained * math.log(odds)
                least = max(least, LEAST_PAIR_EVIDENCE)
                if scores.flat[place] <= least or len(self._pairs) == before + PAIRS_ADMITTED:
                    break
                untried.flat[place] = 0
                component = pair_component(first, second, signals.flat[place], self.state)
                if component.propose() > least:
                    component.accept()
                    self._pairs[first.axis.variable, second.axis.variable] = component
                    self.state.refresh(self.edf)
            if len(self._pairs) == before:
                break
            self._sweep()

    def term_columns(self) -> list[TermColumns]:
        """Return the terms that hold any direction worth fitting."""
        found: list[tuple[object, Floats, Floats]] = []
        parts = zip(self._columns, self._lines, self._linear.by_column(), strict=True)
        for column, lines, (coef, scales) in parts:
            shapes, weights = lines * scales, coef / scales[:, None]
            if column in self._curves:
                curves, more = self._curves[column].scaled()
                shapes, weights = np.hstack([shapes, curves]), np.vstack([weights, more])
            elif column in self._levels:
                shapes, weights = self._levels[column].scaled()
            found.append((column.rows, shapes, weights))
            if spikes := self._spikes.get(column):
                shapes, weights = spikes.scaled()
                found.append((spikes.rows, shapes[:-1], weights[:-1]))
        found += [(pair.rows, *pair.scaled()) for pair in self._pairs.values()]

        state, scale = self.state, 1.0
        if state.loss.task == "classify":
            # The evidence underrates the signal in classes that are nearly separable.
            explained = 1 - state.total_loss / state.constant_loss
            scale = min(10.0, (len(state.scores) + 1) ** (explained / 2))
        return [
            TermColumns(
                rows.axes,
                scale * shapes,
                (weights @ state.loss.basis).T / scale,
                rows.nearest_shares(state.weights, state.units),
                rows.at_nodes(state.weights) / state.size,
            )
            for rows, shapes, weights in found
            if isinstance(rows, NodeRows) and shapes.size
        ]

    def _fit_lines(self, constant: Residuals) -> None:
        """Fit the linear block with outliers clipped and without, and keep one.

        Lines that explain much of a quantity are trusted far out, unless the outliers clearly lie
        off them. Others are clipped, unless that clearly fits worse.
        """
        self._lines = [column.lines for column in self._columns]
        self.state, self._linear = self._fit_block(self._lines, constant)
        if any(column.has_outliers for column in self._columns):
            lines = [column.clipped_lines for column in self._columns]
            state, linear = self._fit_block(lines, constant)
            is_strong = state.loss.task == "regress" and self.state.unexplained < 0.5
            margin = CLIPPING_GAIN if is_strong else -CLIPPING_COST
            if state.total_loss * (1 + margin) < self.state.total_loss:
                self.state, self._linear, self._lines = state, linear, lines

    def _fit_block(self, lines: list[Floats], constant: Residuals) -> tuple[Residuals, LinearBlock]:
        features = [c.rows.at_rows(own) for c, own in zip(self._columns, lines, strict=True)]
        linear = LinearBlock(features, state := copy.copy(constant))
        for _ in range(MOST_LINEAR_STEPS):
            before = state.total_loss
            linear.update()
            state.refresh(linear.edf)
            if state.total_loss >= 0.99 * before:
                break
        return state, linear

    def _sweep(self) -> None:
        self._linear.update()
        for place, family in enumerate([self._curves, self._levels]):
            for component in family.values():
                component.update(self._priors[place])
            if family:
                lowest = min(0.0, self._linear.log_signal)
                self._priors[place] = pooled_prior(list(family.values()), lowest)
        for component in (*self._spikes.values(), *self._pairs.values()):
            component.update()
        self.state.refresh(self.edf)

    def _effects(self) -> Iterator[tuple[ColumnShapes, Floats]]:
        parts = zip(self._columns, self._lines, self._linear.by_column(), strict=True)
        for column, lines, (coef, _) in parts:
            rest = self._curves.get(column) or self._levels.get(column)
            yield column, lines @ coef + (0 if rest is None else rest.node_values())
