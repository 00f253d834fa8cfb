"""Tables that fit the terminal and never cut a number."""

import os
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple, TextIO

import click
from rich.cells import cell_len, chop_cells

from calibcli.base.text import printable
from calibcli.outputs.views.document import Block, Grid, Heading, Line

_STYLES: dict[str, dict[str, str | bool]] = {
    "good": {"fg": "green"},
    "bad": {"fg": "red"},
    "quiet": {"dim": True},
    "title": {"bold": True},
}
_GAP = 2
_NARROWEST_KEY = 14
_NARROWEST_SCREEN = 44
_ENDLESS = 1_000_000


class _Screen(NamedTuple):
    width: int
    is_terminal: bool
    has_styles: bool
    rule: str

    @classmethod
    def of(cls, stream: TextIO) -> "_Screen":
        """A program that reads lines wants them whole, unless COLUMNS says otherwise."""
        width, columns = _ENDLESS, os.environ.get("COLUMNS", "")
        if columns.isdecimal():
            width = int(columns)
        elif stream.isatty():
            width = os.get_terminal_size(stream.fileno()).columns or 80
        is_terminal = stream.isatty() or bool(os.environ.get("FORCE_COLOR"))
        is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
        rule = "─" if (stream.encoding or "utf").lower().startswith("utf") else "-"
        return cls(max(width, _NARROWEST_SCREEN), is_terminal, is_terminal and not is_plain, rule)

    def styled(self, line: str, style: str) -> str:
        look = _STYLES.get(style) if self.has_styles else None
        return click.style(line, **look) if look else line  # type: ignore[arg-type]

    def paragraph(self, text: str, style: str) -> list[str]:
        return [self.styled(line, style) for line in _folded(printable(text), self.width)]


def render_sections(sections: Iterable[Sequence[Block]], stream: TextIO) -> str:
    """With the width, colours and characters that suit `stream`."""
    screen, lines = _Screen.of(stream), list[str]()
    for section in sections:
        previous = None
        for block in section:
            apart = previous is None or isinstance(block, Grid | Heading) or type(previous) is Grid
            if apart and lines:
                lines.append("")
            lines += _lines(block, screen)
            previous = block
    return "".join(line.rstrip(" ") + "\n" for line in lines)


def _lines(block: Block, screen: _Screen) -> Iterator[str]:
    if isinstance(block, Line) and block.tone == "drawn":
        yield block.text[: screen.width]
    elif isinstance(block, Grid):
        yield from screen.paragraph(block.title, "title")
        yield from _tables(block, screen)
        yield from screen.paragraph(block.caption, "quiet")
    else:
        yield from screen.paragraph(block.text, block.tone if isinstance(block, Line) else "title")


def _folded(text: str, width: int) -> list[str]:
    if text and cell_len(text) <= width:
        return [text]
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    # textwrap takes a wide character for a narrow one.
    return [part for line in lines for part in chop_cells(line, width)]


def _tables(grid: Grid, screen: _Screen) -> Iterator[str]:
    """On a terminal long names fold. Columns that do not fit go to a further table."""
    rows = [[printable(cell) for cell in row] for row in [grid.headers, *grid.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    keys, values = list(range(grid.keys)), list(range(grid.keys, len(widths)))

    def needed(columns: list[int]) -> int:
        return sum(widths[i] + _GAP for i in columns) - _GAP

    def lines_of(row: list[str], columns: list[int]) -> Iterator[str]:
        for cells in zip_longest(*(_folded(row[i], widths[i]) for i in columns), fillvalue=""):
            padded = []
            for i, cell in zip(columns, cells, strict=True):
                room = " " * (widths[i] - cell_len(cell))
                padded.append(cell + room if i < grid.keys else room + cell)
            yield (" " * _GAP).join(padded).rstrip()

    while screen.is_terminal and needed(keys + values) > screen.width:
        widest = max(keys, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_KEY:
            break
        widths[widest] = min(widths[widest] - 1, screen.width)
    while values:
        columns = [*keys, values.pop(0)]
        while values and needed([*columns, values[0]]) <= screen.width:
            columns.append(values.pop(0))
        yield from (screen.styled(line, "title") for line in lines_of(rows[0], columns))
        yield screen.rule * needed(columns)
        yield from (line for row in rows[1:] for line in lines_of(row, columns))
        if values:
            yield ""
