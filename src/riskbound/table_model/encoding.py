"""Deciding from the training rows alone what each column is, and how to encode it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from riskbound.checks import Floats
from riskbound.phrases import listed, quoted
from riskbound.tables.chunks import Chunked, Mask, RowSelection, any_row, count, each
from riskbound.tables.chunks.statistics import (
    ColumnStatistics,
    evenly_spaced,
    few_distinct,
    moments,
)
from riskbound.tables.chunks.tally import mix_into, tally
from riskbound.tables.dates import look_like_dates
from riskbound.tables.labels import Labels
from riskbound.tables.numbers import TEXT_TYPES, without_missing
from riskbound.tables.table import Table
from riskbound.tables.units import Units

from .features import CYCLES, Category, Date, Feature, Number, place_in_cycle

FEWEST_HOLDERS = 5
# Terms shrink each category by its own evidence, so they can use more levels than a linear model.
_MOST_LEVELS, _MOST_LINEAR_LEVELS = 10_000, 500
# Up to this many distinct values, a column may be a set of codes.
FEW_VALUES = 20
_ROWS_FOR_KIND = 2_000
_IDENTIFIER_NAMES = re.compile(
    r"\b(id|uuid|key|no|nr|number)$|^(id|unnamed)\b|^index$|^row ?(index|id|names?|num)$"
)
# Row numbers are still known in a sample of one row in so many, if measurements spread as thinly
# would be expected to repeat so often. The chance that none then does is under one in a million.
_THINNEST_SAMPLE, _EXPECTED_REPEATS = 10, 15
_TIME_NAMES = re.compile(
    r"\b(t|ts|yr|age|(year|quarter|month|week|day|hour|minute|second|date|time|timestamp|"
    r"datetime|period|decade|season|wave)s?)\b"
)
_YEAR_NAMES = re.compile(r"\b(yr|year)\b")
# Years, and dates written as 202401 or 20240131.
_LAST_YEAR = 2200
_CALENDAR_RANGES = [(1500, _LAST_YEAR), (190001, 220012), (19000101, 22001231)]
_DAYS_IN_CYCLE = {"month": 364, "weekday": 7, "hour": 1}
_LETTER_OF_NO_NUMBER = r"[\p{L}--[eE]]"
# Text with no digit, or with one run of them and a letter that no number has.
_WORDS = re.compile(r"\D*|(?=.*[a-df-zA-DF-Z])\D*\d+\D*")
_IDENTIFIER, _FREE_TEXT = "an identifier", "an identifier or free text"
_CONSTANT = "constant or almost empty"


@dataclass(frozen=True)
class Encoding:
    """The features, and the reason why each other column is left out."""

    features: list[Feature]
    left_out: dict[str, str]


def learn_encoding(
    table: Table,
    train: RowSelection,
    *,
    left_out: dict[str, str],
    target: str,
    units: Units | None,
    numbers: Collection[str],
    categories: Collection[str],
    typed: Collection[str],
    is_linear: bool,
) -> Encoding:
    """Encode every column but the target and those already `left_out`.

    `numbers` and `categories` name the columns whose kind the user has stated, and `typed`
    those whose type says that they are no numbers.
    """
    learner = _Learner(table, train, units, is_linear)
    features, reasons = [], dict(left_out)
    for number, name in enumerate(table.names):
        table.progress.advance(number / len(table.names))
        if name == target or name in left_out:
            continue
        if name in numbers:
            outcome = learner.number(name, stated=True)
        elif name in categories:
            outcome = learner.category(name, stated=True)
        else:
            outcome = learner.guess(name, is_typed=name in typed)
        if isinstance(outcome, str):
            reasons[name] = outcome
        else:
            features.append(outcome)
    for reason, option in [(_IDENTIFIER, "numbers"), (_FREE_TEXT, "categories")]:
        if names := [quoted(name) for name in reasons if reasons[name] == reason]:
            table.progress.note(
                f"Left out {listed(names)} as {reason}. "
                f"To use such a column, name it in {table.option(option)}."
            )
    return Encoding(features, reasons)


def holds_numbers(table: Table, name: str, rows: Chunked[Mask]) -> bool:
    """Say whether a column is one of numbers, perhaps spoilt by stray words."""
    raw = table.columns[name]
    if raw.dtype not in TEXT_TYPES:
        return raw.dtype.is_numeric()
    # Reading all of a text column as numbers is slow, and a few rows show that it is text.
    sample = sample_cells(raw.cells, rows).cast(pl.String)
    texts = sample.filter(sample.str.contains(_LETTER_OF_NO_NUMBER))
    if len(texts) == len(sample) or without_missing(texts).count() > 0.75 * len(sample):
        return False
    column = table.numbers_and_words(name)
    has_value = ~each(np.isnan, column.values) & rows
    if column.is_word is None:
        return any_row(has_value)
    is_word = column.is_word & rows
    n_numbers, n_words = count(has_value), count(is_word)
    if n_words >= n_numbers:
        return False
    if n_words <= max(2, n_numbers / 100):
        return True
    # Words this common are levels (0, 1, 2, "3+") or codes, unless they sit among measurements.
    words = each(lambda cells: cells.unique().to_numpy(), raw.cells.where(is_word))
    return few_distinct(column.values.where(has_value), FEW_VALUES - 1) is None and (
        n_words <= n_numbers / 10 or few_distinct(words, FEW_VALUES // 2) is not None
    )


def sample_cells(cells: Chunked[pl.Series], rows: Chunked[Mask]) -> pl.Series:
    """Return filled cells from all over these rows."""

    def is_filled(chunk: pl.Series, mask: Mask) -> Mask:
        return mask & chunk.is_not_null().to_numpy() if chunk.has_nulls() else mask

    filled = each(is_filled, cells, rows).kept()
    pieces: list[pl.Series] = evenly_spaced(cells, filled, _ROWS_FOR_KIND)
    return pl.concat(pieces)


class _Learner:
    """Returns a column's feature, or the reason for leaving the column out."""

    def __init__(
        self, table: Table, train: RowSelection, units: Units | None, is_linear: bool
    ) -> None:
        self.table, self.train, self.units, self.is_linear = table, train, units, is_linear
        either = f"{table.option('categories')} or {table.option('drop')}"
        self.remedy = f"Correct or empty the cell, or name the column in {either}."
        independent = len(train) if units is None else np.count_nonzero(units.seen_in(train))
        # A rarer value teaches little, and storing it would put one person's cell in the model.
        self.fewest, self.most_levels = FEWEST_HOLDERS, _MOST_LEVELS
        if is_linear:
            self.fewest = min(max(int(independent) // 50, 2), FEWEST_HOLDERS)
            self.most_levels = _MOST_LINEAR_LEVELS

    def guess(self, name: str, *, is_typed: bool) -> Feature | str:
        column = self.table.columns[name]
        if not column.is_flat:
            return "neither numbers nor text"
        if _has_only_words(column.dtype):
            return self.category(name, stated=is_typed)
        if not is_typed and holds_numbers(self.table, name, self.train.rows):
            return self.number(name)
        if look_like_dates(sample_cells(column.cells, self.train.rows)):
            return self.date(name)
        return self.category(name, stated=is_typed)

    def date(self, name: str) -> Feature | str:
        seconds = self.train.of(self.table.dates(name, self.remedy))
        found = moments(seconds)
        if found.n_filled < self.fewest or not found.spread or self._few_differ(seconds, found):
            return _CONSTANT
        # Within one turn, a cycle would only repeat the trend.
        cycles = tuple(
            cycle
            for cycle, days in _DAYS_IN_CYCLE.items()
            if found.spread >= days * 86_400
            and found.n_filled >= 10 * len(CYCLES[cycle])
            and not few_distinct((place_in_cycle(one, cycle) for one in _filled(seconds)), 1)
        )
        return Date(name, found.center, found.scale, found.n_missing > 0, cycles)

    def number(self, name: str, *, stated: bool = False) -> Feature | str:
        values = self.train.of(self.table.numbers(name, self.remedy))
        found = moments(values)
        if found.n_filled < self.fewest or not (found.n_missing or found.spread):
            return _CONSTANT
        if not stated and _is_identifier(name, _filled(values), found):
            return _IDENTIFIER
        if not stated and (found.low, found.high) != (0, 1) and self._few_differ(values, found):
            return self.category(name, stated=True)
        return Number(name, found.center, found.scale, flags_missing=found.n_missing > 0)

    def _few_differ(self, values: Chunked[Floats], found: ColumnStatistics) -> bool:
        """Say whether all but a few rows share a value, so that the mean would give theirs."""
        if self.is_linear or not found.spread or found.n_filled < 2 * self.fewest:
            return False
        filled = (cell for some in values for cell in some if cell == cell)
        first = sorted(islice(filled, 2 * self.fewest - 1))
        if first.count(usual := first[self.fewest - 1]) < self.fewest:
            return False
        differs = each(lambda some: (some < usual) | (some > usual), values)
        return count(differs) < self.fewest

    def category(self, name: str, *, stated: bool = False) -> Feature | str:
        labels = self.table.labels(name)
        counted = labels.common(self.train.rows)
        keys, counts = counted["key"], counted["count"].to_numpy()
        common = np.flatnonzero(counts >= self.fewest)
        if self.units is not None:
            common = common[self._in_enough_units(labels, keys[common], self.units)]
        kept = np.sort(common[np.argsort(-counts[common], kind="stable")[: self.most_levels]])
        is_filled = (keys != "").to_numpy()
        n_filled = len(self.train) - counts[~is_filled].sum()
        n_kept = counts[kept] @ is_filled[kept]
        # Rows whose labels were too rare to be counted are each taken for a label of its own.
        n_uncounted = len(self.train) - counts.sum()
        if not stated and is_filled.sum() + n_uncounted > FEW_VALUES and 2 * n_kept < n_filled:
            return _FREE_TEXT
        if len(keys) + n_uncounted < 2:
            return _CONSTANT
        if not n_kept:
            return f"no value is shared by {self.fewest} {'units' if self.units else 'rows'}"
        levels = tuple(keys[kept].to_list())
        spellings = labels.commonest_spellings(levels, self.train.rows)
        return Category(name, levels, None if spellings == levels else spellings)

    def _in_enough_units(self, labels: Labels, keys: pl.Series, units: Units) -> Mask:
        pairs = pl.DataFrame(schema={"level": pl.Int32, "unit": pl.Int32})
        is_enough = np.append(np.zeros(len(keys), dtype=bool), True)
        columns = (self.train.of(one) for one in (labels.positions_in(keys), units.codes))
        for levels, codes in zip(*columns, strict=True):
            rows = ~is_enough[levels]
            pairs = pairs.vstack(
                pl.DataFrame({"level": levels[rows], "unit": codes[rows]})
            ).unique()
            is_enough |= np.bincount(pairs["level"], minlength=len(is_enough)) >= self.fewest
            pairs = pairs.filter(~is_enough[pairs["level"].to_numpy()])
            if is_enough.all():
                break
        return is_enough[:-1]


def _has_only_words(dtype: pl.DataType) -> bool:
    """Say whether a type lists its few values, and none could be a number or a date."""
    if not isinstance(dtype, pl.Enum) or len(dtype.categories) > _ROWS_FOR_KIND:
        return False
    return all(map(_WORDS.fullmatch, dtype.categories.to_list()))


def _filled(column: Chunked[Floats]) -> Chunked[Floats]:
    return each(lambda values: values[~np.isnan(values)], column)


def is_named_like_a_year(name: str) -> bool:
    """Say whether a column of numbers is, by its name, one of years."""
    return bool(_YEAR_NAMES.search(_words(name)))


def _words(name: str) -> str:
    """Spell "customerId" and "Customer_ID" as "customer id"."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _is_identifier(name: str, values: Chunked[Floats], found: ColumnStatistics) -> bool:
    """Recognise whole numbers that count or order the rows, or that vary as their name suggests."""
    n, is_named = found.n_filled, _IDENTIFIER_NAMES.search(_words(name))
    is_calendar = any(low <= found.low and found.high <= high for low, high in _CALENDAR_RANGES)
    if n <= FEW_VALUES or _TIME_NAMES.search(_words(name)):
        return False
    # A holdout and missing targets leave gaps between row numbers. Values that are spread evenly
    # repeat least: in about n² / (2 spread) pairs.
    widest = n * min(max(n / (2 * _EXPECTED_REPEATS), 2), _THINNEST_SAMPLE)
    is_dense, is_ordered = n - 1 <= found.spread < widest, _is_strictly_ordered(values)
    if not (is_named or is_dense or is_ordered):
        return False
    if any((some != np.rint(some)).any() for some in values):
        return False
    if is_calendar and not is_named:
        # Years in order rise by steps that are mostly equal, and row numbers with gaps do not.
        return is_ordered and found.high < _LAST_YEAR and _has_uneven_steps(values)
    if is_ordered:
        return True
    seen = tally(mix_into(np.zeros(len(some), np.uint64), some.view(np.int64)) for some in values)
    if is_named and seen.n_distinct > n / 2:
        return True
    # Measurements that filled their range so densely would repeat.
    return is_dense and bool((seen.counts == 1).all()) and seen.n_distinct > 0.98 * n


def _has_uneven_steps(values: Chunked[Floats]) -> bool:
    steps = np.diff(values.whole())
    return bool(np.unique(steps, return_counts=True)[1].max() < 0.6 * len(steps))


def _is_strictly_ordered(values: Chunked[Floats]) -> bool:
    """Say whether the values rise with every row, or fall with every row."""
    last, directions = np.empty(0), set()
    for some in values:
        # A few rows are enough to rule out most columns.
        for piece in (some[:FEW_VALUES], some[FEW_VALUES:]):
            steps = np.diff(last := np.concatenate([last[-1:], piece]))
            directions |= set(np.sign([steps.min(), steps.max()])) if steps.size else set()
            if len(directions) > 1 or 0 in directions:
                return False
    return True
