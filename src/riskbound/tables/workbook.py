"""A sheet of an Excel workbook as CSV text, so that it is read by the same rules."""

from collections.abc import Collection
from pathlib import Path

import polars as pl

from riskbound.checks import InputError
from riskbound.extras import import_extra
from riskbound.phrases import listed, quoted
from riskbound.progress import Progress

from .delimited import HEADER_WITHIN_LINES
from .table import name_key


def sheet_as_csv(
    path: Path, data: bytes, sheet: str | None, wanted: Collection[str], progress: Progress
) -> bytes:
    """Return a line for each row of the named sheet, or of the first with most of `wanted`."""
    fastexcel = import_extra("fastexcel", extra="excel", feature=f"Reading the workbook {path}")
    try:
        book = fastexcel.read_excel(data)
        names = [name for name in book.sheet_names if name_key(name) == name_key(sheet or name)]
        if not names:
            raise InputError(f"{path} has no such --sheet. It has {listed(book.sheet_names)}.")
        keys, best = set(map(name_key, wanted)), (-1, "", pl.DataFrame())
        for name in names:
            cells = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if cells.height and (sheet or cells.visible == "visible"):
                text = cells.to_polars()
                top = pl.concat(text.head(HEADER_WITHIN_LINES).get_columns()).drop_nulls()
                found = len(keys.intersection(map(name_key, top))), name, text
                best = max(best, found, key=lambda candidate: candidate[0])
            if best[0] == len(keys):
                break
        _, name, text = best
        if not name:
            raise InputError(f"{path} is empty." if sheet is None else f"--sheet {sheet} is empty.")
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except fastexcel.FastExcelError as error:
        reason = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is a damaged workbook, or another kind of archive ({reason}). "
            "Save the table as CSV or xlsx."
        ) from None
    if len(names) > 1:
        progress.note(
            f"Read the sheet {quoted(name)}, of {listed(names)}; --sheet chooses another."
        )
    frame = pl.DataFrame(list(map(_with_all_digits, text, numbers)))
    return frame.write_csv(include_header=False).encode()


def _with_all_digits(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo fastexcel's rounding of numbers to nine decimals, and keep each cell on one line."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).str.replace_all(r"[\r\n]", " ")
