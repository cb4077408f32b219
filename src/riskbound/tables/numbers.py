"""Cells as numbers, however a spreadsheet formatted them. What could mean two things is refused."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, TypeAlias

import numpy as np
import polars as pl

from riskbound.checks import Floats
from riskbound.tables.chunks import Chunked, Mask, each

from .distinct import DistinctValues, count_rows, distinct_values, rows_that
from .labels import MISSING_SPELLINGS
from .options import ReadOptions

Decimal: TypeAlias = Literal["point", "comma"]
# Raises an error that names the first marked cell, if there is one, and states the problem.
Refuse: TypeAlias = Callable[[Chunked[Mask], str], None]
# How a CSV parser can read a column by itself: its type, and its spelling of missing.
PlainNumbers: TypeAlias = tuple[type[pl.DataType], str | None]

_NO_NUMBER = [*MISSING_SPELLINGS, "-", "--", "–", "—", "none", "nil", "missing", "unknown", "nat"]
_IS_NO_NUMBER = (
    pl.col("cell").str.to_lowercase().str.strip_suffix(".").is_in(_NO_NUMBER, nulls_equal=True)
)
_DECIMAL_AND_THOUSANDS: dict[Decimal, tuple[str, str]] = {"point": (".", ","), "comma": (",", ".")}
_CURRENCY = r"(\p{Sc})"
_OTHER_FORMS = dict(zip("−－．，０１２３４５６７８９", "--.,0123456789", strict=True))
YEARS_1_TO_9999 = -62_135_596_800, 253_402_300_799
ROWS_FOR_DECIMAL_MARK = 500
TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


@dataclass(frozen=True)
class Numbers:
    """A column's values, which are NaN where a cell is missing or is a word, if any is."""

    values: Chunked[Floats]
    is_word: Chunked[Mask] | None = None

    @property
    def missing(self) -> Chunked[Mask]:
        no_value = each(np.isnan, self.values)
        return no_value if self.is_word is None else no_value & ~self.is_word


def marks_in_use(columns: Iterable[pl.Series]) -> set[Decimal]:
    """Return the decimal marks that some cell of text shows beyond doubt."""
    texts = [cells.cast(pl.String) for cells in columns if cells.dtype in TEXT_TYPES]
    if not texts or not (text := pl.concat(texts)).str.contains(r"\d[.,]\d").any():
        return set()
    text = text.str.strip_chars()
    decided = text.filter(~text.str.contains(r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"))
    return {
        decimal
        for decimal, (mark, _) in _DECIMAL_AND_THOUSANDS.items()
        if decided.str.contains(rf"^[+-]?\d+[{mark}]\d+$").any()
    }


def plain_numbers(sample: pl.Series, marks: set[Decimal]) -> PlainNumbers | None:
    """Say how to parse a column that starts with `sample`, if no cell so parsed can mislead."""
    dtype = pl.Float64 if marks == {"point"} else pl.Int64
    values = sample.cast(dtype, strict=False)
    if not values.count():
        return None
    if values.count() == sample.count():
        return dtype, None
    others = sample.filter(values.is_null()).drop_nulls().unique()
    return None if len(others) > 1 or without_missing(others).count() else (dtype, others[0])


def cast_plainly(text: pl.Series, dtype: type[pl.DataType]) -> pl.Series | None:
    """Return the numbers, unless some cell is neither missing nor in the plainest form."""
    values = text.cast(dtype, strict=False)
    if values.null_count() == text.null_count():
        return values
    return None if _tidied(text.filter(values.is_null()).unique()).count() else values


def parse_numbers(
    cells: Chunked[pl.Series], options: ReadOptions, marks: set[Decimal], refuse: Refuse
) -> Numbers:
    """Read a column as numbers, given the user's decimal mark or else those seen in the file."""
    has_point = ({options.decimal} if options.decimal else marks) == {"point"}

    def plainly(chunk: pl.Series) -> pl.Series | None:
        text = chunk.cast(pl.String)
        is_plain = has_point or not text.str.contains(".", literal=True).any()
        return cast_plainly(text, pl.Float64) if is_plain else None

    # Most columns are plain numbers, for which the cast is all the work.
    cast = takewhile(lambda values: values is not None, map(plainly, cells))
    plain = cells.hold(map(np.asarray, cast))
    if len(plain) == len(cells):
        return Numbers(plain)

    column = each(_with_readings, each(distinct_values, cells)).kept()
    signs = {sign for forms in column for sign in forms.frame["sign"].drop_nulls().unique()}
    # Amounts in two currencies cannot be added up.
    is_valid = pl.col("sign").is_null() | (len(signs) == 1)
    readings = {mark: pl.when(is_valid).then(mark) for mark in _DECIMAL_AND_THOUSANDS}
    tidy, differ = pl.col("tidy"), readings["point"] != readings["comma"]
    n = count_rows(
        column,
        filled=tidy.is_not_null(),
        point=readings["point"].is_not_null(),
        comma=readings["comma"].is_not_null(),
        either=pl.coalesce(*readings.values()).is_not_null(),
        disputed=differ,
        disputed_commas=differ & tidy.str.contains(",", literal=True),
        short=tidy.str.contains(r"^\d{2,3}$"),
        percent=tidy.str.ends_with("%"),
    )
    decimal = options.decimal or _likelier_mark(n, marks)
    if decimal is None:
        choices = " or ".join(options.option("decimal", mark) for mark in readings)
        problem = "could have a decimal mark or a thousands separator. Say how this file marks "
        refuse(rows_that(column, differ), f"{problem}decimals: {choices}.")
    assert decimal
    value, has_words = readings[decimal], n[decimal] < n["filled"]
    is_word = rows_that(column, value.is_null() & tidy.is_not_null())
    if has_words and n["filled"] in (n["point"], n["comma"]):
        # Otherwise a whole column of numbers would pass for categories.
        option = options.option("decimal", decimal)
        refuse(is_word, f"is a number only without {option}. Use one mark in the whole file.")
    if n["either"] - n[decimal] > max(1, n["filled"] - n["either"]):
        # These are more than stray words, so the column would pass for free text.
        other_mark = value.is_null() & pl.coalesce(*readings.values()).is_not_null()
        problem = f"is not a number with a decimal {decimal}, as others of its column are. "
        refuse(rows_that(column, other_mark), problem + "Write them all one way.")
    if n["percent"] and not has_words:
        bare = rows_that(column, ~tidy.str.ends_with("%") & (value.abs() > 1))
        refuse(bare, "has no % sign, though other cells of its column do. Write them all one way.")
    values = each(lambda forms: forms.by_row(value), column).kept()
    return Numbers(values, is_word.kept() if has_words else None)


def without_missing(text: pl.Series) -> pl.Series:
    """Make null the cells that stand for a missing number or date."""
    return text.set(text.to_frame("cell").select_seq(_IS_NO_NUMBER).to_series(), None)


def as_floats(stored: pl.Series | Floats) -> Floats:
    """Return stored numbers as an array, with NaN for a missing one."""
    return stored.cast(pl.Float64).to_numpy() if isinstance(stored, pl.Series) else stored


def as_stated(cells: pl.Series, missing: Sequence[str]) -> pl.Series:
    """Make null the `missing` cells and impossible dates, and make durations seconds."""
    if cells.dtype == pl.Duration:
        cells = cells.dt.total_seconds(fractional=True)
    elif cells.dtype in (pl.Date, pl.Datetime):
        # Databases store "infinity" as a date that no calendar can write.
        is_real = cells.dt.epoch("s").is_between(*YEARS_1_TO_9999).fill_null(False)
        return cells.zip_with(is_real, cells.clear(1))
    if not missing or not (cells.dtype.is_numeric() or cells.dtype in TEXT_TYPES):
        return cells
    words, text = pl.Series(missing).str.strip_chars(), cells.cast(pl.String).str.strip_chars()
    numbers, values = (one.cast(pl.Float64, strict=False) for one in (words, text))
    is_missing = text.is_in(words.implode()) | values.is_in(numbers.implode())
    return cells.zip_with(~is_missing.fill_null(False), cells.clear(1))


def _with_readings(forms: DistinctValues) -> DistinctValues:
    """Add each cell's currency sign, its tidy text and its value under each decimal mark."""
    cells = forms.frame["cell"]
    tidy, signs = _tidied(cells), cells.str.extract(_CURRENCY)
    readings = {mark: _read(tidy, mark) for mark in _DECIMAL_AND_THOUSANDS}
    return forms.with_columns(sign=signs, tidy=tidy, **readings)


def _tidied(text: pl.Series) -> pl.Series:
    """Strip spaces and a currency sign, and make missing cells null."""
    text = text.str.strip_chars().str.replace_many(_OTHER_FORMS)
    if text.str.contains(_CURRENCY).any():
        text = text.str.replace(
            rf"^(-?){_CURRENCY}\s*(.*\d)$|^(.*\d)\s*{_CURRENCY}$", "${1}${3}${4}"
        )
    return without_missing(text)


def _read(text: pl.Series, decimal: Decimal) -> pl.Series:
    """Return the numbers that `text` spells with this decimal mark, and null for the rest."""
    mark, thousands = _DECIMAL_AND_THOUSANDS[decimal]
    separator = rf"[{thousands}\s'’]"
    cell = pl.col("cell")
    # The exponent keeps 7% exactly equal to 0.07, as a division would not.
    digits = cell.str.replace(r"(\d)\s*%$", "${1}e-2")
    plain = (
        pl.when(cell.str.contains(rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{mark}]\d*)?%?$"))
        .then(digits.str.replace_all(separator, ""))
        .when(~cell.str.contains(thousands, literal=True))
        .then(digits)
    )
    number = plain.str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    return text.to_frame("cell").select(number).to_series()


def _likelier_mark(n: dict[str, int], marks: set[Decimal]) -> Decimal | None:
    """Return the mark that reads more of the column, or None if that leaves two answers."""
    if n["point"] != n["comma"]:
        return "point" if n["point"] > n["comma"] else "comma"
    if not n["disputed"]:
        return "point"
    if not n["disputed_commas"]:
        # 850 beside 1.169, with no plain decimal anywhere, suggests thousands.
        return None if "comma" in marks or (not marks and n["short"]) else "point"
    return next(iter(marks)) if len(marks) == 1 else None
