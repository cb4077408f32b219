"""Text with separators, into chunks of columns and the line that each row is on."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import counted

from .header import Header
from .labels import MISSING_WORD
from .numbers import PlainNumbers, cast_plainly
from .table import RowPlaces
from .text import LONGEST_ROW

_IS_MISSING_WORD = pl.col(pl.String).str.contains(f"^ *{MISSING_WORD} *$")
_QUOTED_WORD = re.compile(f'"({MISSING_WORD})"'.encode())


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
    ) -> Iterator[tuple[pl.DataFrame, RowPlaces]]:
        """Return the cells and the lines of each block of whole lines. Blank lines are not rows."""
        line, unfinished, blocks = self.header.last_line + 1, b"", iter(blocks)
        while (block := next(blocks, b"")) or (unfinished and is_whole):
            may_go_on = bool(block) and len(unfinished) < LONGEST_ROW
            data, is_typed = unfinished + block, False
            frame, lines, next_line, unfinished = self._read_block(data, line, may_go_on)
            # A quoted "NA" is a label, and parsers forget the quotes, so such cells get a mark.
            if b'"' in data and any(map(pl.Series.any, frame.select(_IS_MISSING_WORD))):
                marked, n_marked = _QUOTED_WORD.subn(rb'"\1\036"', data)
                if is_typed := n_marked > 0:
                    filled = pl.when(~_IS_MISSING_WORD).then(pl.col(pl.String))
                    frame = self._read_block(marked, line, may_go_on)[0]
                    frame = frame.with_columns(filled.str.replace_all("\036", ""))
            line = next_line
            if len(lines):
                yield (
                    self._with_numbers(frame),
                    RowPlaces(self.path, self.place_word, lines, is_typed),
                )

    def _read_block(
        self, data: bytes, line: int, may_go_on: bool
    ) -> tuple[pl.DataFrame, Any, int, bytes]:
        """Return the cells, their lines, the next line, and the start of an unfinished row."""
        # polars is quick, but pads short rows and cannot say where a fault is.
        for plain in [self.plain] * bool(self.plain) + [{}]:
            with suppress(pl.exceptions.PolarsError):
                frame = self._parse(data, plain)
                if _is_one_full_row_a_line(frame, data, self.header.separator):
                    return frame, range(line, line + frame.height), line + frame.height, b""
                break
        checked, lines, line, unfinished = self._check_line_by_line(data, line, may_go_on)
        frame = self._parse(checked, {}) if lines else pl.DataFrame()
        return frame, np.array(lines), line, unfinished

    def _parse(self, data: bytes, plain: dict[str, PlainNumbers]) -> pl.DataFrame:
        names = [f"column_{position}" for position in range(len(self.header.names))]
        # Without a header, text that starts with "x^" would be taken for a zlib stream.
        return pl.read_csv(
            self.header.separator.join(names).encode() + b"\n" + data,
            separator=self.header.separator,
            schema={name: plain[name][0] if name in plain else pl.String for name in names},
            null_values={name: word for name, (_, word) in plain.items() if word} or None,
        )

    def _with_numbers(self, frame: pl.DataFrame) -> pl.DataFrame:
        text = [cells for cells in frame if cells.name in self.plain and cells.dtype == pl.String]
        cast = (cast_plainly(one.str.strip_chars(), self.plain[one.name][0]) for one in text)
        return frame.with_columns(one for one in cast if one is not None) if text else frame

    def _check_line_by_line(
        self, data: bytes, first_line: int, may_go_on: bool
    ) -> tuple[bytes, list[int], int, bytes]:
        """Name the first malformed row, or else write the rows again in the strict form."""
        separator, width = self.header.separator, len(self.header.names)
        text = io.StringIO(data.decode(), newline="\n").readlines()
        text = [line.strip() + "\n" for line in text] if separator == " " else text
        # Quotation marks that would join whole rows are probably inches, or speech.
        is_row = [one == "\n" or one.count(separator) == width - 1 > 0 for one in text]
        is_row_a_line = all(is_row)
        checked, lines, at = io.StringIO(), [], 0
        writer = csv.writer(checked, delimiter=separator, lineterminator="\n")
        while at < len(text):
            rest = map(text.__getitem__, range(at, len(text)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                cells, size = next(reader), reader.line_num
                is_prose = f"{separator} " in "".join(text[at : at + size])
                joins_rows = is_row_a_line and not is_prose
                if size > 1 and (all(is_row[at : at + size]) if separator == "\t" else joins_rows):
                    cells, size = self._split_plainly(text[at], first_line + at), 1
            except csv.Error as error:
                if may_go_on and "end of data" in str(error):
                    break
                cells, size = self._split_plainly(text[at], first_line + at), 1
            # In a file of one column, a blank line is an empty cell.
            if len(cells) == width or (width == 1 and not cells):
                writer.writerow(cells)
                lines.append(first_line + at)
            elif any(map(str.strip, cells)):
                remedy = "Put quotes round a cell that contains the separator."
                raise InputError(
                    f"{self.path}, line {first_line + at} has {counted(len(cells), 'cell')}, but "
                    f"the header on line {self.header.line} has {width:,}. "
                    + (remedy if len(cells) > width else "Complete the row or delete it.")
                )
            at += size
        unfinished = "".join(text[at:]).encode()
        return checked.getvalue().encode(), lines, first_line + at, unfinished

    def _split_plainly(self, text: str, line: int) -> list[str]:
        """Split a line whose quotation marks are part of its cells, as is usual between tabs."""
        cells = text.removesuffix("\n").split(self.header.separator)
        is_open = self.header.separator != "\t" and any(cell.count('"') % 2 for cell in cells)
        if is_open or len(cells) != len(self.header.names):
            raise InputError(
                f"{self.path}, line {line} has a quotation mark that is not closed at the end of "
                'its cell. Put quotes round the cell, and write each mark inside it as "".'
            )
        return [re.sub(r'^ *"([^"]*)" *$', r"\1", cell) for cell in cells]


def _has_inner_quote(data: bytes) -> bool:
    """Find a mark in mid-cell, which polars would drop if the cell starts with one."""
    codes = np.frombuffer(data, np.uint8)
    is_mark = codes == ord('"')
    is_text = (codes > ord("\n")) ^ is_mark
    return bool((is_text[:-2] & is_mark[1:-1] & is_text[2:]).any())


def _is_one_full_row_a_line(frame: pl.DataFrame, data: bytes, separator: str) -> bool:
    has_quotes = b'"' in data
    if has_quotes and (
        separator.encode() + b' "' in data
        or (separator == "\t" and _has_inner_quote(data))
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
