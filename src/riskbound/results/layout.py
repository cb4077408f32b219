"""A result describes itself once, as blocks, and shows as plain text or as HTML.

Either way, any control code in a user's text is spelled out.
"""

import html
import textwrap
from dataclasses import dataclass
from typing import TypeAlias

from riskbound.phrases import printable_line, shortened

from .formatting import format_number

_WIDTH = 96


@dataclass(frozen=True)
class Paragraph:
    """Text that is wrapped when printed. Empty text shows nothing."""

    text: str

    def lines(self) -> list[str]:
        return _wrap(self.text)

    def to_html(self) -> str:
        return _element("p", self.text) if self.text else ""


@dataclass(frozen=True)
class Items:
    """A list, with bullets or numbers."""

    items: list[str]
    numbered: bool = False

    def lines(self) -> list[str]:
        return [
            line
            for number, item in enumerate(self.items, 1)
            for line in _wrap(item, f"  {number}. " if self.numbered else "  - ")
        ]

    def to_html(self) -> str:
        tag = "ol" if self.numbered else "ul"
        return f"<{tag}>{''.join(_element('li', item) for item in self.items)}</{tag}>"


@dataclass(frozen=True)
class TextTable:
    """Columns that each start with their heading. The first names the rows, and is set left.

    One that is not `printed` repeats the sentences beside it, and shows in HTML alone. Long cells
    are cut in print if it `shortens`.
    """

    columns: list[list[str]]
    printed: bool = True
    shortens: bool = True

    @classmethod
    def of_rows(cls, rows: list[list[str]]) -> "TextTable":
        """Return the table with these rows, of which the first holds the headings."""
        return cls([list(column) for column in zip(*rows, strict=True)])

    def lines(self) -> list[str]:
        if not self.printed:
            return []
        cut = shortened if self.shortens else str
        names, *others = ([printable_line(cut(cell)) for cell in one] for one in self.columns)
        padded = [_padded(names, left=True), *map(_padded, others)]
        return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]

    def to_html(self) -> str:
        headings, *rows = zip(*self.columns, strict=True)
        head = "".join(_element("th", heading, ' scope="col"') for heading in headings)
        body = "".join(
            f"<tr>{_element('th', name, _ROW_NAME)}{''.join(_element('td', c) for c in cells)}</tr>"
            for name, *cells in rows
        )
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


Block: TypeAlias = str | Paragraph | Items | TextTable
"""A plain string is one printed line, however long; an empty one is a gap."""

_ROW_NAME = ' scope="row" style="text-align:left"'


def render_text(blocks: list[Block]) -> str:
    """Return blocks as they print."""
    groups = ([printable_line(b)] if isinstance(b, str) else b.lines() for b in blocks)
    return "\n".join(line for lines in groups for line in lines)


class Result:
    """Prints as sentences and tables, and displays as the same in a notebook."""

    def _layout(self) -> list[Block]:
        raise NotImplementedError

    def __str__(self) -> str:
        return render_text(self._layout())

    def _repr_html_(self) -> str:
        blocks = (Paragraph(b) if isinstance(b, str) else b for b in self._layout())
        # These classes keep MathJax from reading a label's dollar signs as a formula.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}{''.join(block.to_html() for block in blocks)}</div>"


class Summarised(Result):
    """Prints as one sentence, under which a notebook lists the fields that are single values."""

    def _summary(self) -> str:
        raise NotImplementedError

    def _layout(self) -> list[Block]:
        cells = {
            name: format_number(float(value), 6) if isinstance(value, float) else str(value)
            for name, value in vars(self).items()
            if isinstance(value, int | float | str) and value != ""
        }
        return [
            self._summary(),
            TextTable([["", *cells], ["value", *cells.values()]], printed=False),
        ]


def _element(tag: str, text: str, attributes: str = "") -> str:
    return f"<{tag}{attributes}>{html.escape(printable_line(text))}</{tag}>"


def _padded(cells: list[str], left: bool = False) -> list[str]:
    """Make cells equally wide on a terminal, where a character may take two places or none."""
    widths = list(map(len, cells))
    if not all(map(str.isascii, cells)):
        from rich.cells import cell_len

        widths = list(map(cell_len, cells))
    widest = max(widths)
    gaps = (" " * (widest - width) for width in widths)
    return [cell + gap if left else gap + cell for cell, gap in zip(cells, gaps, strict=True)]


def _wrap(text: str, bullet: str = "") -> list[str]:
    return textwrap.wrap(
        printable_line(text),
        _WIDTH,
        initial_indent=bullet,
        subsequent_indent=" " * len(bullet),
        break_on_hyphens=False,
    )
