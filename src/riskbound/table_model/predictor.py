"""From scores to predictions, with NumPy alone so that `predict` starts quickly."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from riskbound.checks import Floats, InputError
from riskbound.linear.links import LINKS, probabilities
from riskbound.tables.chunks import Chunked, Mask, any_row, each
from riskbound.tables.table import Table

from .features import Column, Feature, unused_name, variable_columns, variables_of
from .terms.term import Term

INTERCEPT = "(intercept)"
_SCORES_A_CHUNK = 2_000_000
_ROWS_IN_CACHE = 16_384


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


@dataclass(frozen=True, eq=False)
class Predictor(ABC):
    """A score for each intercept: one, or one for each class where `link` is "softmax"."""

    features: list[Feature]
    link: str
    intercepts: Floats

    @property
    @abstractmethod
    def terms(self) -> Sequence[Term]:
        """The terms as values at nodes, to be drawn."""

    @cached_property
    def variables(self) -> list[Feature]:
        return variables_of(self.features)

    @cached_property
    def term_names(self) -> list[str]:
        names = ([self.variables[axis.variable].name for axis in t.axes] for t in self.terms)
        taken = {INTERCEPT}
        return [unused_name(" × ".join(some), taken) for some in names]

    @property
    def most_rows(self) -> int:
        """The rows of a chunk whose scores take little memory."""
        return _SCORES_A_CHUNK // len(self.intercepts) + 1

    def predict(
        self, columns: Sequence[Chunked[Column]], exposure: Chunked[Floats] | None = None
    ) -> Chunked[Predictions]:
        """Return the rows' predictions, which may have overflowed."""
        exposures = columns[0].alike(lambda index: None) if exposure is None else exposure
        return each(lambda some, *chunk: self.predict_chunk(chunk, some), exposures, *columns)

    @np.errstate(over="ignore", invalid="ignore")
    def predict_chunk(self, columns: Sequence[Column], exposure: Floats | None) -> Predictions:
        scores, link = np.tile(self.intercepts, (len(columns[0]), 1)), LINKS[self.link]
        step = max(_ROWS_IN_CACHE // len(self.intercepts), 1024)
        every_term = range(len(self.terms))
        for start in range(0, len(scores), step):
            some = (column[start : start + step] for column in columns)
            [total] = self._sums(list(variable_columns(self.features, some)), [every_term])
            scores[start : start + step] += np.transpose(total)
        chances = probabilities(scores) if link.gives_probabilities else None
        return Predictions(link.predict(scores, exposure), chances, scores)

    @np.errstate(over="ignore", invalid="ignore")
    def contributions(self, columns: Sequence[Column]) -> dict[str, Floats]:
        """Return what each term adds to the rows' scores, in the shape (n_scores, n_rows)."""
        each_term = [[at] for at in range(len(self.terms))]
        found = self._sums(list(variable_columns(self.features, columns)), each_term)
        return dict(zip(self.term_names, found, strict=True))

    @abstractmethod
    def _sums(self, columns: Sequence[Column], groups: Iterable[Sequence[int]]) -> Iterator[Floats]:
        """Yield what each group of terms adds to the scores, given the variables' columns."""


@dataclass(frozen=True, eq=False)
class Additive(Predictor):
    """Curves and pairs, each of which averages zero over the training rows."""

    fitted_terms: Sequence[Term]

    @property
    def terms(self) -> Sequence[Term]:
        return self.fitted_terms

    def _sums(self, columns: Sequence[Column], groups: Iterable[Sequence[int]]) -> Iterator[Floats]:
        locate = cache(lambda axis: axis.locate(columns[axis.variable]))
        for group in groups:
            yield sum((self.terms[at].score(locate) for at in group), np.zeros(()))
