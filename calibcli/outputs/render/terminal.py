"""Text and rich's tables for a terminal or a pipe. No number is cut or folded."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TextIO

from rich.box import Box
from rich.cells import cell_len
from rich.console import Console
from rich.measure import Measurement
from rich.segment import Segment, Segments
from rich.table import Table
from rich.text import Text

from calibcli.base.text import counted, printable
from calibcli.outputs.views.document import Block, Grid, Heading, Line

_STYLES = {"plain": "", "good": "green", "bad": "red", "quiet": "dim"}
_GAP = 2
# A threshold may name a row, and takes up to 16 characters.
_NARROWEST_KEY = 16
_NARROWEST_SCREEN = 30
_ENDLESS = 1_000_000
# Where names fold, rich takes about a millisecond for a row.
_MOST_ROWS_OF_A_TABLE = 1000
_MOST_ROWS_IN_ALL = 5000


def render_sections(sections: Iterable[Sequence[Block]], stream: TextIO) -> str:
    """The sections as text, with the width, colours and characters that suit `stream`."""
    text = io.StringIO()
    console = _console(text, stream)
    rule = "─" if (stream.encoding or "utf").lower().startswith("utf") else "-"
    for section in sections:
        previous = None
        for block in _shortened(section):
            apart = previous is None or isinstance(block, Grid | Heading) or type(previous) is Grid
            if apart and text.tell():
                console.line()
            if isinstance(block, Grid):
                _print_grid(console, block, rule)
            elif isinstance(block, Heading):
                _print_text(console, block.text, "bold")
                _print_text(console, block.detail, "")
            elif block.tone == "drawn":
                console.out(_cropped(block.text, console.width))
            else:
                _print_text(console, block.text, _STYLES[block.tone])
            previous = block
    return "".join(line.rstrip(" ") + "\n" for line in text.getvalue().splitlines())


def _console(file: TextIO, stream: TextIO) -> Console:
    """A console that writes to `file` what suits `stream`.

    rich would fit a pipe to the terminal of stdin, but a program that reads lines wants them whole.
    """
    width, columns = _ENDLESS, os.environ.get("COLUMNS", "")
    if columns.isdecimal():
        width = int(columns)
    elif stream.isatty():
        width = os.get_terminal_size(stream.fileno()).columns or 80
    is_terminal = stream.isatty() or bool(os.environ.get("FORCE_COLOR"))
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return Console(
        file=file,
        width=max(width, _NARROWEST_SCREEN),
        height=_ENDLESS,
        force_terminal=is_terminal,
        force_jupyter=False,
        legacy_windows=False,
        color_system="standard" if is_terminal and not is_plain else None,
        highlight=False,
    )


def _print_text(console: Console, text: str, style: str) -> None:
    if text:
        console.print(Text(printable(text), style))


def _cropped(line: str, width: int) -> str:
    """A line of a drawing, cut at the edge of the screen or before a number that crosses it."""
    return line if len(line) <= width else line[:width].rstrip("0123456789.,%e-")


def _shortened(section: Sequence[Block]) -> Iterator[Block]:
    """The blocks, less the rows and tables that are too many to print. Urgent rows all stay."""
    room, tables_left_out = _MOST_ROWS_IN_ALL, 0
    for block in section:
        if not isinstance(block, Grid):
            yield block
        elif room <= 0 and not block.urgent:
            tables_left_out += 1
        else:
            rows = [
                row
                for number, row in enumerate(block.rows)
                if number < _MOST_ROWS_OF_A_TABLE or number in block.urgent
            ]
            room -= len(rows)
            caption = block.caption
            if left_out := len(block.rows) - len(rows):
                more = f"{counted(left_out, 'row')} left out; --format csv or --json has all."
                caption = f"{more} {caption}".rstrip()
            yield block._replace(rows=rows, caption=caption)
    if tables_left_out:
        yield Line(f"{counted(tables_left_out, 'table')} left out; --json has all.", "quiet")


def _print_grid(console: Console, grid: Grid, rule: str) -> None:
    """Print a grid. Columns that do not fit go to a further table, with the names again."""
    headers, *rows = ([printable(cell) for cell in row] for row in [grid.headers, *grid.rows])
    widths = [max(map(cell_len, column)) for column in zip(headers, *rows, strict=True)]
    keys, values = list(range(grid.keys)), list(range(grid.keys, len(widths)))
    unfolded = list(widths)
    if console.is_terminal:
        # Here long names may fold.
        widths[: grid.keys] = [min(widths[i], _NARROWEST_KEY) for i in keys]

    def needed(columns: list[int]) -> int:
        return sum(widths[i] + _GAP for i in columns) - _GAP

    _print_text(console, grid.title, "bold")
    while values:
        columns = [*keys, values.pop(0)]
        while values and needed([*columns, values[0]]) <= console.width:
            columns.append(values.pop(0))
        table = _empty_table(rule)
        for i in columns:
            if i < grid.keys:
                table.add_column(Text(headers[i]), overflow="fold")
            else:
                table.add_column(Text(headers[i]), justify="right", no_wrap=True, width=widths[i])
        if sum(unfolded[i] + _GAP for i in columns) <= console.width:
            # Where no name folds, a column can be one cell, which rich lays out many times as fast.
            cells = ([row[i] for row in rows] for i in columns)
            sizes = ((unfolded[i], i >= grid.keys) for i in columns)
            table.add_row(*(_Lines(own, *size) for own, size in zip(cells, sizes, strict=True)))
        else:
            for row in rows:
                table.add_row(*(Text(row[i]) for i in columns))
        # rich cuts numbers to fit, so a table that cannot fit is given the room to overflow.
        room = console.options.update_width(max(console.width, needed(columns)))
        console.print(Segments(console.render(table, room)), crop=False)
        if values:
            console.line()
    _print_text(console, grid.caption, "dim")


class _Lines(NamedTuple):
    """The cells of one column, each on a line of its own."""

    cells: Sequence[str]
    width: int
    is_number: bool

    def __rich_measure__(self, *_: object) -> Measurement:
        return Measurement(self.width, self.width)

    def __rich_console__(self, *_: object) -> Iterator[Segment]:
        for cell in self.cells:
            yield Segment(
                f"{' ' * (self.width - cell_len(cell)) if self.is_number else ''}{cell}\n"
            )


def _empty_table(rule: str) -> Table:
    """A table with a rule under its header and no other lines."""
    box = Box("    \n" * 2 + f" {rule}{rule} \n" + "    \n" * 5)
    return Table(box=box, show_edge=False, padding=(0, _GAP - 1, 0, 0), pad_edge=False)
