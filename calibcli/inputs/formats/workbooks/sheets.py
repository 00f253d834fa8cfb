"""The sheets of a workbook, with only the cells that hold something.

openpyxl reads xlsx, since calamine turns #DIV/0! into an empty cell and rounds long whole numbers.
calamine reads the other formats, and Strict xlsx.
"""

import io
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date
from functools import lru_cache, partial
from itertools import islice
from typing import Any, NamedTuple
from zipfile import ZipFile

import openpyxl
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from calibcli.base.errors import InputError, Place
from calibcli.inputs.formats.workbooks.markup import Markup, Merge, ods_merges, xlsx_markup


class DateText(str):
    """The text of a cell that the sheet holds as a date. It has the year first."""


class SheetRow(NamedTuple):
    """A row's number in its sheet, and the text of its filled cells by column, from 0."""

    number: int
    cells: Mapping[int, str]

    def spelt_out(self) -> list[str]:
        return [self.cells.get(i, "") for i in range(max(self.cells, default=-1) + 1)]


class Sheet(NamedTuple):
    """One sheet of a workbook. Its rows and markup are read only on demand."""

    title: str
    hidden: bool
    rows: Iterator[SheetRow]
    markup: Callable[[], Markup]


def sheets_in(content: bytes, source: str) -> list[Sheet]:
    if content.startswith(b"PK"):
        members = ZipFile(io.BytesIO(content)).namelist()
        if "[Content_Types].xml" in members and "xl/workbook.bin" not in members:
            # openpyxl finds no sheets in a Strict workbook.
            return _xlsx_sheets(content) or _other_sheets(content, source)
        if not {"xl/workbook.bin", "content.xml"}.intersection(members):
            problem = "is a zip archive, not a workbook. Unpack it, or use `unzip -p FILE |`."
            raise InputError("unsupported_format", problem, Place(source))
    return _other_sheets(content, source)


def _filled_rows(rows: Iterable[Sequence[object]]) -> Iterator[SheetRow]:
    """The rows that hold something, as the text that a CSV would hold."""
    for number, values in enumerate(rows, start=1):
        # A row is padded to its last formatted cell, which may be in column 16,384.
        filled = len(values) - values.count(None)
        texts = ((at, _text(value)) for at, value in enumerate(values) if value is not None)
        if cells := {at: text for at, text in islice(texts, filled) if text.strip()}:
            yield SheetRow(number, cells)


def _text(value: object) -> str:
    if isinstance(value, date):
        return DateText(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _xlsx_sheets(content: bytes) -> list[Sheet]:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    return [
        Sheet(
            sheet.title,
            sheet.sheet_state != "visible",
            _xlsx_rows(sheet),
            partial(xlsx_markup, content, sheet.title),
        )
        for sheet in book.worksheets
    ]


def _xlsx_rows(sheet: Any) -> Iterator[SheetRow]:
    # Some writers state too small a size, and openpyxl would stop there.
    sheet.reset_dimensions()
    return _filled_rows(sheet.iter_rows(values_only=True))


def _other_sheets(content: bytes, source: str) -> list[Sheet]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        problem = "is an encrypted workbook. Save it without a password."
        raise InputError("unsupported_format", problem, Place(source)) from None
    # calamine would parse a sheet again for its merges.
    sheet_named = lru_cache(maxsize=1)(book.get_sheet_by_name)
    return [
        Sheet(
            sheet.name,
            sheet.visible != SheetVisibleEnum.Visible,
            _other_rows(sheet_named, sheet.name),
            partial(_other_markup, sheet_named, content, sheet.name),
        )
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _other_rows(sheet_named: Callable[[str], CalamineSheet], title: str) -> Iterator[SheetRow]:
    yield from _filled_rows(sheet_named(title).to_python(skip_empty_area=False))


def _other_markup(
    sheet_named: Callable[[str], CalamineSheet], content: bytes, title: str
) -> Markup:
    if b"opendocument.spreadsheet" in content[:100]:
        return Markup(list(ods_merges(content, title)))
    ranges = sheet_named(title).merged_cell_ranges or ()
    return Markup([Merge(left, top + 1, bottom + 1) for (top, left), (bottom, _) in ranges])


def unmerged(rows: list[SheetRow], merges: Iterable[Merge]) -> list[SheetRow]:
    """Repeats a merged cell's value on each of its rows, as pandas means by merging an index."""
    numbers, cells = [row.number for row in rows], [dict(row.cells) for row in rows]
    for column, top, bottom in merges:
        first, stop = bisect_left(numbers, top), bisect_left(numbers, bottom + 1)
        if stop > first + 1 and numbers[first] == top and column in cells[first]:
            for own in cells[first + 1 : stop]:
                own[column] = cells[first][column]
    return [row._replace(cells=own) for row, own in zip(rows, cells, strict=True)]
