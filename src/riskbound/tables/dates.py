"""Cells as dates and times of day. A date that could mean two things is refused."""

from typing import Literal, TypeAlias

import polars as pl

from riskbound.tables.chunks import Chunked, each

from .distinct import DistinctValues, count_rows, distinct_values, rows_that
from .numbers import AmbiguousCellError, Numbers, without_missing

Order: TypeAlias = Literal["day-first", "month-first"]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]{{0,6}}"
_GAP, _DAY = r"[-/., ]+", r"\d\d?(?:st|nd|rd|th)?"
_DATE = (
    rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?<first>\d{{4}}|{_DAY}|{_MONTH}){_GAP}(?<second>{_DAY}|{_MONTH}){_GAP}(?<third>\d{{1,4}})"
    r"(?:[t, ]+(?<hour>\d\d?):(?<minute>[0-5]\d)(?::(?<seconds>[0-5]\d)(?:[.,]\d+)?)?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?$"
)


def parse_dates(cells: Chunked[pl.Series], order: Order | None) -> Numbers:
    """Read a column as seconds from the start of 1970, by the clock as it is written."""
    column = each(_with_readings, each(distinct_values, cells)).kept()
    by_day, by_month, is_filled = pl.col("by_day"), pl.col("by_month"), pl.col("is_filled")
    differ = by_day.ne_missing(by_month)
    n = count_rows(
        column,
        filled=is_filled,
        by_day=by_day.is_not_null(),
        by_month=by_month.is_not_null(),
        disputed=differ,
    )
    if order is None and n["by_day"] == n["by_month"] and n["disputed"]:
        raise AmbiguousCellError(
            rows_that(column, differ),
            "could have its day or its month first. "
            "Say which this file has: --dates day-first or --dates month-first. "
            "If it is no date, `fit` can take the column in --categories or --drop.",
        )
    is_day_first = order == "day-first" if order else n["by_day"] > n["by_month"]
    reading = "by_day" if is_day_first else "by_month"
    seconds = each(lambda forms: forms.by_row(pl.col(reading)), column).kept()
    is_word = rows_that(column, pl.col(reading).is_null() & is_filled)
    return Numbers(seconds, is_word if n[reading] < n["filled"] else None)


def look_like_dates(cells: pl.Series) -> bool:
    """Say whether nearly all the filled cells are dates, in either order."""
    tidy = _tidied(cells.cast(pl.String)).drop_nulls()
    if 2 * tidy.str.contains(_DATE).sum() <= len(tidy):
        return False
    parts = tidy.str.extract_groups(_DATE).struct.unnest()
    n_dates = _read(parts, "day-first").fill_null(_read(parts, "month-first")).count()
    return 2 * n_dates > len(tidy) and len(tidy) - n_dates <= max(2, len(tidy) / 10)


def _tidied(text: pl.Series) -> pl.Series:
    return without_missing(text.str.strip_chars().str.to_lowercase())


def _with_readings(forms: DistinctValues) -> DistinctValues:
    tidy = _tidied(forms.frame["cell"])
    parts = tidy.str.extract_groups(_DATE).struct.unnest()
    by_day, by_month = _read(parts, "day-first"), _read(parts, "month-first")
    return forms.with_columns(is_filled=tidy.is_not_null(), by_day=by_day, by_month=by_month)


def _read(parts: pl.DataFrame, order: Order) -> pl.Series:
    """Return the seconds, or null for no date. The order counts only where the cell leaves it."""
    first, second, third = pl.col("first"), pl.col("second"), pl.col("third")
    year_first = first.str.contains(r"^\d{4}$")
    month_first = first.str.contains("^[a-z]") | (
        ~year_first & second.str.contains(r"^\d") & (order == "month-first")
    )
    year = pl.when(year_first).then(first).when(third.str.len_bytes() % 2 == 0).then(third)
    # As in POSIX, two digits name a year from 1969 to 2068.
    century = pl.when(year.str.len_bytes() == 4).then(pl.lit("")).when(year >= "69")
    month = pl.when(month_first).then(first).otherwise(second).str.head(3)
    day = pl.when(year_first).then(third).when(month_first).then(second).otherwise(first)
    written = pl.format(
        "{}{}-{}-{}",
        century.then(pl.lit("19")).otherwise(pl.lit("20")),
        year,
        month.replace(_MONTHS, [str(number) for number in range(1, 13)]).str.zfill(2),
        day.str.extract(r"^(\d+)").str.zfill(2),
    )
    days = written.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
    hour, minute, seconds = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "seconds")
    )
    half = pl.col("half")
    hours = pl.when(half.is_not_null()).then(hour % 12 + 12 * (half == "pm")).otherwise(hour)
    total = pl.when(hour <= 24).then(((days * 24 + hours) * 60 + minute) * 60 + seconds)
    return parts.select(total.cast(pl.Float64)).to_series()
