"""Splits the first lines of a file into cells, in each of the ways that it may be delimited."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from calibcli.inputs.columns.names import Names
from calibcli.inputs.columns.spellings import is_score
from calibcli.inputs.roles import Column

DELIMITERS = ",;\t|"
# Stands for any run of spaces and tabs, in columns that are lined up.
ALIGNED = "  "
_ROWS_TO_AGREE, _CELLS_COMPARED = 20, 100
# On each side of a row that may be the header.
ROWS_AROUND = 10


def split_record(lines: Sequence[str], delimiter: str) -> tuple[list[str], int]:
    """The cells of the first record in `lines`, and how many lines it takes."""
    if delimiter == ALIGNED:
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines[:1]]
    read = partial(csv.reader, lines, delimiter=delimiter[0], skipinitialspace=delimiter != " ")
    try:
        reader = read()
        cells = next(reader, [])
        if reader.line_num > 1:
            # Or a stray quote in a title would swallow the header under it.
            next(read(strict=True))
        return cells, reader.line_num
    except csv.Error:
        return [], 1


def records(lines: Sequence[str], delimiter: str) -> Iterator[list[str]]:
    while lines:
        cells, length = split_record(lines, delimiter)
        yield cells
        lines = lines[length:]


def rows_agree(width: int, below: Sequence[str], delimiter: str) -> bool:
    """Whether most of the first rows are that wide, or wider by a row name."""
    widths = [len(row) for row in islice(records(below, delimiter), _ROWS_TO_AGREE)]
    return 2 * max(widths.count(width), widths.count(width + 1)) > len(widths)


def spacing(line: str, below: Sequence[str]) -> str:
    """Single spaces, two of which enclose an empty cell; else ALIGNED."""
    width = len(split_record([line], " ")[0])
    is_single = not re.search(r"\s\s\S|\t", line.rstrip("\n")) and all(
        len(row) == width for row in records(below, " ")
    )
    return " " if is_single else ALIGNED


def is_numbering(cells: Sequence[str]) -> bool:
    """pandas numbers the columns that have no name."""
    named = [cell.strip() for cell in cells if cell.strip()]
    return bool(named) and named == [str(number) for number in range(len(named))]


def count_words(cells: Sequence[str]) -> int:
    """A header has more than a row of data, even if it leaves the row names unnamed."""
    return sum(bool(cell.strip()) and not is_score(cell) for cell in cells)


def header_likeness(
    cells: Sequence[str], around: Sequence[Sequence[str]], columns: Sequence[Column]
) -> tuple[int, bool, int, int]:
    """How much a row looks like the header, among the rows `around` it. The highest wins.

    A cell that its column has again, as the y of y and n, is a value and no name. And a row that
    has its numbers in the same places as another row is likely data.
    """
    others = [row for row in around if len(row) == len(cells) and list(row) != list(cells)]
    recurring = {at for row in others for at, cell in enumerate(cells) if cell == row[at]}
    own = ["" if at in recurring else cell for at, cell in enumerate(cells)]
    kinds = _kinds(cells)
    is_like_data = any(kinds) and any(_kinds(row) == kinds for row in others)
    names = Names(own)
    return len(names.present(*columns)), not is_like_data, names.likeness(columns), count_words(own)


def _kinds(cells: Sequence[str]) -> list[bool]:
    """Which of the first cells are whole numbers. A row with fractions is data anyway."""
    return [cell.strip().removeprefix("-").isdecimal() for cell in cells[:_CELLS_COMPARED]]


def is_data(cells: Sequence[str]) -> bool:
    numbers = [cell for cell in cells if is_score(cell)]
    has_fraction = any(re.search(r"[.,]\d|\de-", cell) for cell in numbers)
    return has_fraction or (0 < len(numbers) == len(cells) and not is_numbering(cells))
