"""Finding the names of a text file's columns, and their separator."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import polars as pl

from riskbound.checks import InputError
from riskbound.phrases import quoted

from .numbers import without_missing
from .table import name_key
from .text import LONGEST_ROW

HEADER_WITHIN_LINES = 50
_MOST_COLUMNS = 20_000
_LONGEST_HEADER = 2**21
# A file of one column has no separator, and its commas may be decimal marks.
_NO_SEPARATOR = "\x1f"
_NUMBER, _YEAR = r"^[-+]?[$€£]?[.,]?\d[\d.,]*([eE][-+]?\d+)?%?$", r"^(18|19|20)\d\d$"
_SHAPES = [_NUMBER, r"^\d+[-/]\d+[-/]\d+([T ][\d:.+Z]+)?$", r"(?i)^(true|false|yes|no)$"]


@dataclass(frozen=True)
class Header:
    """Column names, their separator, their lines from 1, and whether they fit the rows below."""

    names: list[str]
    separator: str
    line: int
    last_line: int
    fits: bool = False


def find_header(lines: list[str], wanted: Collection[str]) -> Header:
    """Return the first row that names the most wanted columns, under any separator."""
    keys, candidates = set(map(name_key, wanted)), _candidates(lines)

    def merit(header: Header) -> tuple[int, ...]:
        names = header.names[:_MOST_COLUMNS]
        return (
            len(keys.intersection(map(name_key, names))),
            header.line == 1 or any(map(str.isalpha, "".join(names))),
            not lines[header.line - 1].startswith("# "),
            header.fits,
            header.separator != " ",
            # A title fills one cell, and may happen to be a column's name.
            any(names) + any(names[1:]),
            -header.line,
            len(header.names),
        )

    # A first line that names all that is wanted cannot be bettered, and long rows are slow to rate.
    first = max((header for header in candidates if header.line == 1), key=merit)
    return first if merit(first)[:6] == (len(keys), 1, 1, 1, 1, 2) else max(candidates, key=merit)


def numbered_header(lines: list[str]) -> Header:
    """Name the columns of a file with no header. Its rows start below any comments."""
    n_above = next((at for at, line in enumerate(lines) if not line.startswith("#")), 0)
    first = (header for header in _candidates(lines[n_above:], False) if header.line == 1)
    best = max(first, key=lambda header: (header.fits, header.separator not in " \x1f"))
    names = [f"column_{at + 1}" for at in range(min(len(best.names), _MOST_COLUMNS + 1) or 1)]
    return Header(names, best.separator, n_above + 1, n_above)


def looks_like_data(names: list[str], sample: pl.DataFrame, wanted: Collection[str]) -> bool:
    """Say whether a header has values like those below it, or else only words that recur."""
    # The first column of numbers usually settles it, so the others are not tidied.
    columns = (without_missing(cells.str.strip_chars()).drop_nulls() for cells in sample)
    # pandas numbers the columns of an array from 0, and leaves its index unnamed.
    numbered = list(map(str, range(len(names))))
    if len(names) > 1 and names in (numbered, ["", *numbered[:-1]]):
        return names == ["0", "1"] and all(cells.str.contains(r"^\d+$").all() for cells in columns)
    has_values, recur, keys = False, True, set(map(name_key, wanted))
    for name, cells in zip(without_missing(pl.Series(names)), columns, strict=True):
        shapes = (one for one in _SHAPES if 2 * cells.str.contains(one).sum() > len(cells))
        if name and (shape := next(shapes, None)):
            is_heading = re.match(_YEAR, name) and not cells.str.contains(_YEAR).all()
            if is_heading or not re.match(shape, name):
                return False
            has_values = True
        elif name and name_key(name) in keys and not (cells == name).any():
            return False
        recur = recur and name is not None and (cells == name).sum() > 1
    return has_values or recur


def check_names(source: object, names: list[str], advice: str = "") -> None:
    """Refuse too many columns, or two of one name."""
    if len(names) > _MOST_COLUMNS:
        limit = f"the limit is {_MOST_COLUMNS:,}"
        raise InputError(f"{source} has at least {len(names):,} columns; {limit}.")
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            first, second, *_ = (at for at, other in enumerate(names, start=1) if other == name)
            raise InputError(
                f"The header of {source} has {quoted(name)} twice, as columns {first} and "
                f"{second}. Give each column its own name. {advice}".strip()
            )


def _candidates(lines: list[str], has_names: bool = True) -> list[Header]:
    csv.field_size_limit(LONGEST_ROW)
    head = [line[:_LONGEST_HEADER] for line in lines]
    # The comma comes late, because between other separators it may be a decimal mark.
    return [one for separator in "\t;|, " for one in _rows_as_headers(head, separator, has_names)]


def _rows_as_headers(lines: list[str], separator: str, has_names: bool) -> Iterator[Header]:
    text = map(str.strip, lines) if separator == " " else lines
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    rows = [(cells, reader.line_num) for cells in reader]
    body = [cells for cells, _ in rows if cells][-10:] or [[]]
    width, line = Counter(map(len, reversed(body))).most_common(1)[0][0], 1
    for at, (cells, last_line) in enumerate(rows):
        names = list(map(str.strip, cells))
        if has_names and names[:1] == ["#"] and len(names) == width + 1 and separator == " ":
            del names[0]  # NumPy writes its header as a comment.
        elif has_names and len(names) == width - 1 > 0:
            below = [cells for cells, _ in rows[at + 1 : at + HEADER_WITHIN_LINES] if cells]
            is_quoted = all(one.startswith('"') for one in lines[line - 1 : last_line + 1])
            names = [""] * _has_row_names(below, width, separator, is_quoted) + names
        fits = len(names) == width > 1 and (2 * sum(map(bool, names)) >= width or not has_names)
        yield Header(names, separator if len(names) > 1 else _NO_SEPARATOR, line, last_line, fits)
        line = last_line + 1


def _has_row_names(rows: list[list[str]], width: int, separator: str, is_quoted: bool) -> bool:
    """Recognise R's way of writing: each row starts with its name, for which the header has none.

    A separator at the end of each row, or a decimal comma, also adds a cell.
    """
    if len({cells[0] for cells in rows if len(cells) == width}) < max(len(rows), 2):
        return False
    first, last = ("".join(cells[at] for cells in rows) for at in (0, -1))
    is_numbered = first.isdigit() and not (separator == "," and last.isdigit())
    return bool(last.strip()) and (is_quoted or (width > 2 and (is_numbered or separator == "\t")))
