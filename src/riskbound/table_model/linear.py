"""Predictions from stored coefficients, with NumPy alone so that `predict` starts quickly."""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.tables.chunks import Chunked, Mask, any_row, each
from riskbound.tables.table import Table

from .features import Column, Feature, design_matrix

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

    link: str
    coefficients: Floats
    intercepts: Floats

    @property
    def gives_probabilities(self) -> bool:
        return self.link in ("logit", "softmax")

    @property
    def most_rows(self) -> int:
        """The rows of a chunk whose scores take little memory."""
        return 2 * _CELLS_A_BLOCK // len(self.intercepts) + 1

    def predict(
        self, features: Sequence[Feature], columns: Sequence[Chunked[Column]]
    ) -> Chunked[Predictions]:
        """Return the rows' predictions, which may have overflowed."""
        return each(itemgetter(0), predict([self], features, columns))

    def from_scores(self, scores: Floats) -> Predictions:
        if self.gives_probabilities:
            probabilities = _class_probabilities(scores)
            return Predictions(probabilities.argmax(axis=1), probabilities, scores)
        if self.link == "sign":
            return Predictions((scores[:, 0] > 0).astype(np.intp), scores=scores)
        values = np.exp(scores[:, 0]) if self.link == "log" else scores[:, 0]
        return Predictions(values, scores=scores)


def predict(
    predictors: Sequence[Linear], features: Sequence[Feature], columns: Sequence[Chunked[Column]]
) -> Chunked[list[Predictions]]:
    """Return the predictions of several models of one kind, encoding the rows only once."""
    coefficients = np.concatenate([one.coefficients for one in predictors])
    intercepts = np.concatenate([one.intercepts for one in predictors])
    # Encoding a block at a time bounds the memory.
    step = max(_CELLS_A_BLOCK // coefficients.shape[1], 1)

    @np.errstate(over="ignore", invalid="ignore")
    def predict_chunk(*chunk: Column) -> list[Predictions]:
        blocks = [
            design_matrix(features, chunk, slice(start, start + step)) @ coefficients.T
            for start in range(0, len(chunk[0]), step)
        ]
        scores = np.hsplit(np.concatenate(blocks) + intercepts, len(predictors))
        return list(map(Linear.from_scores, predictors, scores))

    return each(predict_chunk, *columns)


def _class_probabilities(scores: Floats) -> Floats:
    """Return the softmax of the scores. A lone score is the second class's log-odds."""
    # With a line for each class, the sums run along memory.
    lines = (
        np.vstack([np.zeros(len(scores)), scores.T]) if scores.shape[1] == 1 else scores.T.copy()
    )
    lines -= lines.max(axis=0)
    odds: Floats = np.exp(lines, out=lines)
    odds /= odds.sum(axis=0)
    return odds.T
