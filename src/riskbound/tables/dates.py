"""Cells as dates and times of day. A date that could mean two things is refused."""

import polars as pl

from riskbound.tables.chunks import Chunked, each

from .distinct import DistinctValues, count_rows, distinct_values, rows_that
from .numbers import Numbers, Refuse, as_floats, without_missing
from .options import ReadOptions

_FORMATS = ["%Y-%m-%d", "%Y-%b-%d", "%d-%b-%Y", "%b-%d-%Y"]
_FORMAT_BY_ORDER = {"day-first": "%d-%m-%Y", "month-first": "%m-%d-%Y"}
_DATE_AND_TIME = (
    r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<date>(?:[a-z\d]+[-/., ]+){2}\d{1,4})"
    r"(?:[t, ]+(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)(?::(?<second>[0-5]\d)(?:[.,]\d+)?)?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt|[+-]\d\d(?::?\d\d)?)?)?$"
)
# These bring a date to one of the formats. As in POSIX, two digits name a year from 1969 to 2068.
_REWRITINGS = {
    r"(\d)(?:st|nd|rd|th)|([a-z]{3})[a-z]{1,6}": "${1}${2}",
    r"[-/., ]+": "-",
    r"^(\w{1,3}-\w+)-(69|[7-9]\d)$": "${1}-19${2}",
    r"^(\w{1,3}-\w+)-(\d\d)$": "${1}-20${2}",
}


def parse_dates(cells: Chunked[pl.Series], options: ReadOptions, refuse: Refuse) -> Numbers:
    """Read a column as seconds from the start of 1970, by the clock as it is written."""
    if (dtype := cells[0].dtype) in (pl.Date, pl.Datetime):
        clock = cells if dtype == pl.Date else each(lambda c: c.dt.replace_time_zone(None), cells)
        return Numbers(each(lambda some: as_floats(some.dt.epoch("s")), clock))
    column = each(_with_readings, each(distinct_values, cells)).kept()
    readings, is_filled = {order: pl.col(order) for order in _FORMAT_BY_ORDER}, pl.col("is_filled")
    differ = readings["day-first"].ne_missing(readings["month-first"])
    are_read = {order: seconds.is_not_null() for order, seconds in readings.items()}
    n = count_rows(column, filled=is_filled, disputed=differ, **are_read)
    if options.dates is None and n["day-first"] == n["month-first"] and n["disputed"]:
        choices = " or ".join(options.option("dates", order) for order in readings)
        refuse(
            rows_that(column, differ),
            f"could have its day or its month first. Say which this file has: {choices}. If it is "
            f"no date, name the column in {options.option('categories')} or "
            f"{options.option('drop')} when fitting.",
        )
    likelier = max(readings, key=n.__getitem__)
    order = options.dates or likelier
    seconds = each(lambda forms: forms.by_row(readings[order]), column).kept()
    is_word = rows_that(column, ~are_read[order] & is_filled)
    return Numbers(seconds, is_word if n[order] < n["filled"] else None)


def look_like_dates(cells: pl.Series, *, strays: bool = True) -> bool:
    """Say whether the filled cells, but for a few `strays`, are dates in either order."""
    text = cells.cast(pl.String)
    # Every date has two numbers, and most other text is ruled out by that at once.
    if not text.str.contains(r"\d\D+\d").any():
        return False
    tidy = _tidied(text).drop_nulls()
    if 2 * tidy.str.contains(_DATE_AND_TIME).sum() <= len(tidy):
        return False
    n_dates = _read(tidy).select(pl.coalesce(pl.all())).to_series().count()
    return 2 * n_dates > len(tidy) and len(tidy) - n_dates <= strays * max(2, len(tidy) / 10)


def _tidied(text: pl.Series) -> pl.Series:
    return without_missing(text.str.strip_chars().str.to_lowercase())


def _with_readings(forms: DistinctValues) -> DistinctValues:
    tidy = _tidied(forms.frame["cell"])
    return forms.with_columns(is_filled=tidy.is_not_null(), **_read(tidy).to_dict())


def _read(text: pl.Series) -> pl.DataFrame:
    """Return the seconds under each order of day and month, or null for no date."""
    parts = text.str.extract_groups(_DATE_AND_TIME).struct.unnest()
    dates = distinct_values(parts["date"])
    date = dates.frame["cell"]
    for pattern, replacement in _REWRITINGS.items():
        date = date.str.replace_all(pattern, replacement)
    date = date.set(~date.str.contains(r"^\d{4}-|-\d{4}$"), None)
    hour, minute, second = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second")
    )
    hour = (hour % 12 + 12 * (pl.col("half") == "pm")).fill_null(hour)

    def seconds(last_format: str) -> pl.Expr:
        days = pl.coalesce(date.str.to_date(one, strict=False) for one in [*_FORMATS, last_format])
        return ((days.cast(pl.Int64).gather(dates.codes) * 24 + hour) * 60 + minute) * 60 + second

    return parts.select(**{order: seconds(one) for order, one in _FORMAT_BY_ORDER.items()})
