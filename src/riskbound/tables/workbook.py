"""A sheet of an Excel workbook as CSV text, so that it is read by the same rules."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

import polars as pl

from riskbound.checks import InputError
from riskbound.extras import import_extra
from riskbound.phrases import listed, quoted
from riskbound.progress import Progress

from .header import HEADER_WITHIN_LINES
from .options import ReadOptions
from .table import name_key

# Times and durations are stored as dates just after the workbook's epoch, in 1900 or 1904.
_NEAR_EPOCH, _LONGEST_SECONDS = r"^(189|190)\d-\d\d-\d\d ", 1_000 * 86_400


def sheet_as_csv(
    path: Path, data: bytes, options: ReadOptions, wanted: Collection[str], progress: Progress
) -> bytes:
    """Return a line for each row of the named sheet, or of the first with most of `wanted`."""
    fastexcel = import_extra("fastexcel", extra="excel", feature=f"Reading the workbook {path}")
    sheet, option = options.sheet, options.option("sheet")

    def load(name: str, kind: str) -> Any:
        return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)

    try:
        book = fastexcel.read_excel(data)
        names = [name for name in book.sheet_names if name_key(name) == name_key(sheet or name)]
        if not names:
            raise InputError(f"{path} has no such {option}. It has {listed(book.sheet_names)}.")
        keys, best = set(map(name_key, wanted)), (-1, "", pl.DataFrame())
        for name in names:
            cells = load(name, "string")
            if cells.height and (sheet or cells.visible == "visible"):
                text = cells.to_polars()
                top = pl.concat(text.head(HEADER_WITHIN_LINES).get_columns()).drop_nulls()
                found = len(keys.intersection(map(name_key, top))), name, text
                best = max(best, found, key=lambda candidate: candidate[0])
            if best[0] == len(keys):
                break
        _, name, text = best
        if not name:
            raise InputError(f"{path} is empty." if sheet is None else f"Sheet {sheet} is empty.")
        columns = list(map(_with_all_digits, text, load(name, "float").to_polars()))
        if any(cells.str.contains(_NEAR_EPOCH).any() for cells in columns):
            columns = list(map(_with_seconds, columns, load(name, "duration").to_polars()))
    except (fastexcel.FastExcelError, pl.exceptions.PanicException) as error:
        reason = str(error).partition("\n")[0]
        raise InputError(f"{path} is a damaged workbook ({reason}). Save it as CSV.") from None
    if len(names) > 1:
        progress.note(f"Read the sheet {quoted(name)}, of {listed(names)}; {option} picks another.")
    return pl.DataFrame(columns).write_csv(include_header=False).encode()


def _with_seconds(text: pl.Series, durations: pl.Series) -> pl.Series:
    seconds = durations.dt.total_seconds(fractional=True)
    if 2 * (seconds < _LONGEST_SECONDS).sum() <= seconds.count():
        return text
    return seconds.cast(pl.String).str.strip_suffix(".0").fill_null(text)


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo fastexcel's rounding of numbers to nine decimals, and keep each cell on one line."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).str.replace_all(r"[\r\n]", " ")
