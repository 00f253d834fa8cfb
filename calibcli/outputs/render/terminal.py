"""Rich tables that fit the terminal and never cut a number."""

import io
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from calibcli.notes import printable
from calibcli.outputs.views.document import Block, Document, Grid, Heading, Line

_STYLES = {"plain": "", "good": "green", "bad": "red", "quiet": "dim"}
_GAP = 2
_NARROWEST_KEY = 14
_NARROWEST_SCREEN = 44
_ENDLESS = 1_000_000


def render_document(document: Document, stream: TextIO, drawing: Sequence[str] = ()) -> str:
    sections: list[Sequence[Block | Text]] = [
        [*filter(None, [document.verdict]), *document.leading_checks],
        document.findings,
        document.body,
        [Text(line, no_wrap=True) for line in drawing],
        document.other_findings,
        document.other_checks,
        [Line(f"Note: {note}", "quiet") for note in document.notes],
    ]
    return render_sections(sections, stream)


def render_sections(sections: Iterable[Sequence[Block | Text]], stream: TextIO) -> str:
    """Text with the width, colours and characters that suit `stream`."""
    screen = Console(file=stream)
    buffer = io.StringIO()
    console = Console(
        file=buffer,
        force_terminal=screen.is_terminal,
        color_system="standard" if screen.color_system else None,
        width=max(screen.width, _NARROWEST_SCREEN) if screen.is_terminal else _piped_width(),
        height=25,
    )
    for section in filter(None, sections):
        previous = None
        for block in section:
            apart = previous is None or isinstance(block, Grid | Heading) or type(previous) is Grid
            if apart and buffer.tell():
                console.line()
            _print(console, block, unicode=screen.encoding.startswith("utf"))
            previous = block
    return "".join(line.rstrip(" ") + "\n" for line in buffer.getvalue().splitlines())


def _piped_width() -> int:
    """A program that reads lines wants them whole, unless COLUMNS says otherwise."""
    columns = os.environ.get("COLUMNS", "")
    return max(int(columns), _NARROWEST_SCREEN) if columns.isdecimal() else _ENDLESS


def _print(console: Console, block: Block | Text, *, unicode: bool) -> None:
    # Text objects, never strings: rich would read a model named xgb[v2] as markup.
    if isinstance(block, Text):
        console.print(block, no_wrap=True, overflow="crop")
    elif isinstance(block, Heading):
        console.print(Text(printable(block.text), "bold"))
    elif isinstance(block, Line):
        console.print(Text(printable(block.text), _STYLES[block.tone]))
    else:
        if block.title:
            console.print(Text(printable(block.title), "bold"))
        for number, table in enumerate(_tables(block, console, unicode)):
            console.line(min(number, 1))
            console.print(table, crop=False)
        if block.caption:
            console.print(Text(printable(block.caption), "dim"))


def _tables(grid: Grid, console: Console, unicode: bool) -> Iterator[Table]:
    """On a terminal long names fold. Columns that do not fit go to a further table."""
    screen = console.width
    rows = [[printable(cell) for cell in row] for row in [grid.headers, *grid.rows]]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    keys, values = list(range(grid.keys)), list(range(grid.keys, len(widths)))

    def needed(columns: list[int]) -> int:
        return sum(widths[i] + _GAP for i in columns) - _GAP

    while console.is_terminal and needed(keys + values) > screen:
        widest = max(keys, key=widths.__getitem__)
        if widths[widest] <= _NARROWEST_KEY:
            break
        widths[widest] = max(_NARROWEST_KEY, min(widths[widest] - 1, screen))
    while True:
        part = values[:1]
        while len(part) < len(values) and needed([*keys, *values[: len(part) + 1]]) <= screen:
            part = values[: len(part) + 1]
        yield _table(rows, widths, keys, part, needed(keys + part), unicode)
        if not (values := values[len(part) :]):
            return


def _table(
    rows: list[list[str]],
    widths: list[int],
    keys: list[int],
    values: list[int],
    width: int,
    unicode: bool,
) -> Table:
    rule = box.SIMPLE_HEAD if unicode else _ASCII_HEAD
    table = Table(box=rule, show_edge=False, pad_edge=False, padding=0, width=width)
    for i in keys:
        table.add_column(Text(rows[0][i]), width=widths[i] + (i < keys[-1]), overflow="fold")
    for i in values:
        table.add_column(Text(rows[0][i]), width=widths[i] + 1, justify="right", no_wrap=True)
    for row in rows[1:]:
        table.add_row(*(Text(row[i]) for i in keys + values))
    return table


_ASCII_HEAD = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
