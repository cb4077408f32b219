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
from .table import Places
from .text import LONGEST_ROW

_QUOTED_WORD = f'"({MISSING_WORD})"'
_WAS_QUOTED = "\x1e"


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
        line, unfinished, blocks = self.header.last_line + 1, b"", iter(blocks)
        while (block := next(blocks, b"")) or (unfinished and is_whole):
            may_go_on = bool(block) and len(unfinished) < LONGEST_ROW
            data = unfinished + _with_quoted_words_marked(block)
            is_typed = _WAS_QUOTED.encode() in data
            if (frame := self._read_quickly(data)) is not None:
                lines, unfinished = range(line, line + frame.height), b""
                line += frame.height
            else:
                data, lines, line, unfinished = self._check_line_by_line(data, line, may_go_on)
                if not len(lines):
                    continue
                frame = self._parse(data, {})
            if is_typed:
                text = pl.col(pl.String)
                filled = pl.when(~text.str.contains(rf"^ *{MISSING_WORD} *$")).then(text)
                frame = frame.with_columns(filled.str.replace_all(_WAS_QUOTED, ""))
            yield self._with_numbers(frame), Places(self.path, self.place_word, lines, is_typed)

    def _read_quickly(self, data: bytes) -> pl.DataFrame | None:
        # polars is quick, but pads short rows and cannot say where a fault is.
        for plain in [self.plain] * bool(self.plain) + [{}]:
            with suppress(pl.exceptions.PolarsError):
                frame = self._parse(data, plain)
                is_sound = _is_one_full_row_a_line(frame, data, self.header.separator)
                return frame if is_sound else None
        return None

    def _parse(self, data: bytes, plain: dict[str, PlainNumbers]) -> pl.DataFrame:
        names = [f"column_{position}" for position in range(len(self.header.names))]
        # Without a line before it, text that starts with "x^" would be taken for a zlib stream.
        return pl.read_csv(
            b"\n" + data,
            skip_lines=1,
            has_header=False,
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
    ) -> tuple[bytes, Any, int, bytes]:
        """Name the first malformed row, or else write the rows again in the strict form.

        Also return their lines, the next line, and the start of a row that ends in a later block.
        """
        separator, width = self.header.separator, len(self.header.names)
        text = io.StringIO(data.decode(), newline="\n").readlines()
        text = [line.strip() + "\n" for line in text] if separator == " " else text
        # If so, the quotation marks that would join two lines are probably inches, or speech.
        is_row_a_line = all(one.count(separator) == width - 1 > 0 for one in text if one != "\n")
        checked, lines, at = io.StringIO(), [], 0
        writer = csv.writer(checked, delimiter=separator, lineterminator="\n")
        while at < len(text):
            rest = map(text.__getitem__, range(at, len(text)))
            reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                cells, size = next(reader), reader.line_num
                is_prose = f"{separator} " in "".join(text[at : at + size])
                if size > 1 and is_row_a_line and (separator == "\t" or not is_prose):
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
        return checked.getvalue().encode(), np.array(lines), first_line + at, unfinished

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


def _with_quoted_words_marked(block: bytes) -> bytes:
    """Keep "NA", which is a label, apart from a bare NA. Parsers forget the difference."""
    if b'"' in block and (text := pl.Series([block.decode()])).str.contains(_QUOTED_WORD).item():
        return str(text.str.replace_all(_QUOTED_WORD, f'"${{1}}{_WAS_QUOTED}"').item()).encode()
    return block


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
