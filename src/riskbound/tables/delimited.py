"""Text with separators, into chunks of columns and the line that each row is on."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import counted

from .numbers import PlainNumbers, cast_plainly
from .table import Places, name_key

_SEPARATORS = ",;\t|"
# A file of one column has no separator, and its commas may be decimal marks.
_NO_SEPARATOR = "\x1f"
HEADER_WITHIN_LINES = 50
LONGEST_ROW = 2**26


@dataclass(frozen=True)
class Header:
    """A file's column names, their separator and the line they are on, counting from 1."""

    names: list[str]
    separator: str
    line: int
    last_line: int


def find_header(lines: list[bytes], wanted: Collection[str]) -> Header:
    """Return the first row that names the most wanted columns, under any separator."""
    csv.field_size_limit(LONGEST_ROW)
    keys = set(map(name_key, wanted))
    head = [line.decode() for line in lines]
    candidates = []
    for separator in _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        line = 1
        for cells in reader:
            names = [cell.strip() for cell in cells]
            between = separator if len(names) > 1 else _NO_SEPARATOR
            candidates.append(Header(names, between, line, reader.line_num))
            line = reader.line_num + 1

    def merit(header: Header) -> tuple[int, int, int, int]:
        named = len(keys.intersection(map(name_key, header.names)))
        filled = sum(map(bool, header.names))
        # A title fills one cell, and may happen to be a column's name.
        return named, min(filled, 2), -header.line, len(header.names)

    # A first line that names all that is wanted cannot be bettered, and long rows are slow to rate.
    first = max((header for header in candidates if header.line == 1), key=merit)
    return first if merit(first)[:2] == (len(keys), 2) else max(candidates, key=merit)


@dataclass(frozen=True)
class Rows:
    """Reads the rows below a header. Cells are text, but for the columns of `plain` numbers.

    Columns go by their position. A chunk in which one of those holds anything else has it as text.
    """

    path: Path
    place_word: str
    header: Header
    plain: dict[str, PlainNumbers]

    def read(
        self, blocks: Iterable[bytes], *, is_whole: bool = True
    ) -> Iterator[tuple[pl.DataFrame, Places]]:
        """Return the cells and the lines of each block of whole lines. Blank lines are not rows."""
        line, unfinished = self.header.last_line + 1, b""
        for block in blocks:
            data = unfinished + block
            if (frame := self._read_quickly(data)) is not None:
                yield frame, Places(self.path, self.place_word, range(line, line + frame.height))
                line, unfinished = line + frame.height, b""
                continue
            may_go_on = len(unfinished) < LONGEST_ROW
            checked, lines, line, unfinished = self._check_line_by_line(data, line, may_go_on)
            if lines:
                frame = self._with_numbers(self._parse(checked, {}))
                yield frame, Places(self.path, self.place_word, np.array(lines))
        if is_whole:
            self._check_line_by_line(unfinished, line, may_go_on=False)

    def _read_quickly(self, data: bytes) -> pl.DataFrame | None:
        # polars is quick, but pads short rows and cannot say where a fault is.
        for plain in [self.plain] * bool(self.plain) + [{}]:
            with suppress(pl.exceptions.PolarsError):
                frame = self._parse(data, plain)
                is_sound = _is_one_full_row_a_line(frame, data, self.header.separator)
                return self._with_numbers(frame) if is_sound else None
        return None

    def _parse(self, data: bytes, plain: dict[str, PlainNumbers]) -> pl.DataFrame:
        names = [f"column_{position}" for position in range(len(self.header.names))]
        # Without a line before it, text that starts with "x^" would be taken for a zlib stream.
        return pl.read_csv(
            b"\n" + data,
            skip_lines=1,
            has_header=False,
            separator=self.header.separator,
            schema={name: plain[name].dtype if name in plain else pl.String for name in names},
            null_values={name: one.missing for name, one in plain.items() if one.missing} or None,
        )

    def _with_numbers(self, frame: pl.DataFrame) -> pl.DataFrame:
        text = [cells for cells in frame if cells.name in self.plain and cells.dtype == pl.String]
        cast = (cast_plainly(one.str.strip_chars(), self.plain[one.name].dtype) for one in text)
        return frame.with_columns(one for one in cast if one is not None) if text else frame

    def _check_line_by_line(
        self, data: bytes, first_line: int, may_go_on: bool
    ) -> tuple[bytes, list[int], int, bytes]:
        """Name the first malformed row, or else write the rows again in the strict form.

        Also return their lines, the next line, and the start of a row that ends in a later block.
        """
        header, body = self.header, io.BytesIO(data)
        text = map(bytes.decode, body)
        reader = csv.reader(text, delimiter=header.separator, skipinitialspace=True, strict=True)
        checked = io.StringIO()
        writer = csv.writer(checked, delimiter=header.separator, lineterminator="\n")
        width, line, lines, end = len(header.names), first_line, [], 0
        try:
            for cells in reader:
                if len(cells) == width:
                    writer.writerow(cells)
                    lines.append(line)
                elif width == 1 and not cells:
                    # In a file of one column, a blank line is all that an empty row leaves.
                    checked.write("\n")
                    lines.append(line)
                elif any(map(str.strip, cells)):
                    remedy = (
                        "Put quotes round a cell that contains the separator."
                        if len(cells) > width
                        else "Complete the row or delete it."
                    )
                    raise InputError(
                        f"{self.path}, line {line} has {counted(len(cells), 'cell')}, "
                        f"but the header on line {header.line} has {width:,}. {remedy}"
                    )
                line, end = first_line + reader.line_num, body.tell()
        except csv.Error as error:
            if not may_go_on or body.tell() < len(data):
                raise InputError(
                    f"{self.path}, line {line} has a quotation mark that is not closed at the end "
                    f"of its cell ({error})."
                ) from None
        return checked.getvalue().encode(), lines, line, data[end:]


def _is_one_full_row_a_line(frame: pl.DataFrame, data: bytes, separator: str) -> bool:
    has_quotes = b'"' in data
    if has_quotes and (
        separator.encode() + b' "' in data
        or data.count(b"\n") + (not data.endswith(b"\n")) != frame.height
    ):
        return False
    if frame.width == 1 or not frame[:, -1].has_nulls():
        return True
    expected = frame.height * (frame.width - 1)
    if has_quotes:
        inside_cells = pl.col(pl.String).str.count_matches(separator, literal=True).sum()
        expected += sum(counts.item() for counts in frame.select(inside_cells))
    return data.count(separator.encode()) == expected
