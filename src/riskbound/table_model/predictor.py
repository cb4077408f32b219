"""Predictions from stored coefficients, with NumPy alone so that `predict` starts quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.linear.links import LINKS, probabilities
from riskbound.tables.chunks import Chunked, Mask, any_row, each
from riskbound.tables.table import Table

from .features import Category, Column, Feature, design_matrix

_CELLS_A_BLOCK = 1_000_000


@dataclass(frozen=True)
class Predictions:
    """Each row's quantity or position among the classes, and any probabilities of the classes."""

    values: Column
    probabilities: Floats | None = None
    scores: Floats | None = None

    def __getitem__(self, rows: Mask | NDArray[np.intp]) -> "Predictions":
        others = (None if one is None else one[rows] for one in (self.probabilities, self.scores))
        return Predictions(self.values[rows], *others)

    @classmethod
    def joined(cls, chunks: Sequence["Predictions"]) -> "Predictions":
        fields = zip(*(vars(chunk).values() for chunk in chunks), strict=True)
        return cls(*(None if one[0] is None else np.concatenate(one) for one in fields))  # type: ignore[arg-type]

    @property
    def overflowed(self) -> Mask:
        is_finite = np.isfinite(self.values)
        if self.scores is not None:
            is_finite &= np.isfinite(self.scores).all(axis=1)
        return ~is_finite


def refuse_overflow(table: Table, overflowed: Chunked[Mask]) -> None:
    """Name the first row whose prediction is not a finite number."""
    if any_row(overflowed):
        raise InputError(
            f"{table.first_place(overflowed, with_file=True)} is so far outside the training data "
            "that its prediction overflows. Check its numbers."
        )


@dataclass(frozen=True)
class Linear:
    """One row of coefficients, or one for each class where `link` is "softmax"."""

    features: list[Feature]
    link: str
    coefficients: Floats
    intercepts: Floats

    @property
    def most_rows(self) -> int:
        """The rows of a chunk whose scores take little memory."""
        return 2 * _CELLS_A_BLOCK // len(self.intercepts) + 1

    @cached_property
    def by_feature(self) -> list[Floats]:
        """Each feature's coefficients, with a row for each of its columns."""
        ends = np.cumsum([feature.width for feature in self.features])
        return np.split(self.coefficients.T.copy(), ends[:-1])

    def predict(
        self, columns: Sequence[Chunked[Column]], exposure: Chunked[Floats] | None = None
    ) -> Chunked[Predictions]:
        """Return the rows' predictions, which may have overflowed."""
        exposures = exposure or columns[0].alike(lambda index: None)
        return each(lambda some, *chunk: self.predict_chunk(chunk, some), exposures, *columns)

    @np.errstate(over="ignore", invalid="ignore")
    def predict_chunk(self, columns: Sequence[Column], exposure: Floats | None) -> Predictions:
        scores, link = np.tile(self.intercepts, (len(columns[0]), 1)), LINKS[self.link]
        for at, effects in self._levels.items():
            scores += effects.take(columns[at], axis=0)
        places, features, coefficients = self._numbers
        # Encoding a block at a time bounds the memory.
        step = max(_CELLS_A_BLOCK // max(len(coefficients), 1), 1)
        for start in range(0, len(scores) if places else 0, step):
            rows = slice(start, start + step)
            matrix = design_matrix(features, [columns[at] for at in places], rows)
            scores[rows] += matrix @ coefficients
        chances = probabilities(scores) if link.gives_probabilities else None
        return Predictions(link.predict(scores, exposure), chances, scores)

    def contributions(self, columns: Sequence[Column]) -> list[Floats]:
        """Return what each feature adds to the rows' scores."""
        return [
            self._levels[at].take(column, axis=0)
            if at in self._levels
            else design_matrix([feature], [column], slice(None)) @ self.by_feature[at]
            for at, (feature, column) in enumerate(zip(self.features, columns, strict=True))
        ]

    @cached_property
    def _levels(self) -> dict[int, Floats]:
        """Each category's effects, ending with the zero that position -1 picks."""
        return {
            at: np.pad(self.by_feature[at], [(0, 1), (0, 0)])
            for at, feature in enumerate(self.features)
            if isinstance(feature, Category)
        }

    @cached_property
    def _numbers(self) -> tuple[list[int], list[Feature], Floats]:
        places = [at for at in range(len(self.features)) if at not in self._levels]
        coefficients = np.vstack([self.coefficients.T[:0], *(self.by_feature[at] for at in places)])
        return places, [self.features[at] for at in places], coefficients
