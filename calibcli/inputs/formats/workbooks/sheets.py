"""The sheets of a workbook, with only the cells that hold something.

openpyxl's public rows are padded to the last formatted column, and cannot show both that a cell
is a formula and what it saved. So for xlsx this drives the parser beneath them. calamine, which
reads the others and Strict xlsx, gives neither formulas nor #DIV/0!.
"""

import io
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

import openpyxl
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from calibcli.base.errors import InputError, Place

# What a formula's cell holds. A "placeholder" is a 0 in a workbook that asks to be calculated.
Saved = Literal["nothing", "placeholder", "result"]

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


class DateText(str):
    """The text of a cell that the sheet holds as a date. It has the year first."""


class SheetRow(NamedTuple):
    """`cells` and `formulas` go by column, from 0."""

    number: int
    cells: Mapping[int, str]
    formulas: Mapping[int, Saved] = {}

    def spelt_out(self) -> list[str]:
        return [self.cells.get(i, "") for i in range(max(self.cells, default=-1) + 1)]


class Merge(NamedTuple):
    """Cells that are merged downwards, from row number `top` to `bottom`."""

    column: int
    top: int
    bottom: int


class Sheet(NamedTuple):
    """`merges` is filled in once all the rows have been read."""

    title: str
    hidden: bool
    rows: Iterator[SheetRow]
    merges: list[Merge]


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


def _filled_cells(values: Iterable[tuple[int, object]]) -> dict[int, str]:
    """From (column, value), as the text that a CSV would hold."""
    texts = ((column, _text(value)) for column, value in values if value is not None)
    return {column: text for column, text in texts if text.strip()}


def _text(value: object) -> str:
    if isinstance(value, date):
        return DateText(value)
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _xlsx_sheets(content: bytes) -> list[Sheet]:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    uncalculated = _asks_to_be_calculated(ZipFile(io.BytesIO(content)))
    sheets = []
    for sheet in book.worksheets:
        merges: list[Merge] = []
        rows = _rows(book, sheet, uncalculated, merges)
        sheets.append(Sheet(sheet.title, sheet.sheet_state != "visible", rows, merges))
    return sheets


def _asks_to_be_calculated(archive: ZipFile) -> bool:
    """Set by libraries that cannot calculate. openpyxl reports it as set even when it is absent."""
    parts = (name for name in archive.namelist() if name.endswith("/workbook.xml"))
    return any(re.search(rb"fullCalcOnLoad=.(1|true)", archive.read(name)) for name in parts)


def _rows(book: Any, sheet: Any, uncalculated: bool, merges: list[Merge]) -> Iterator[SheetRow]:
    with sheet._get_source() as xml:
        parser = _Parser(
            xml,
            sheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        for number, parsed in parser.parse():
            cells = [cell for cell in parsed if cell is not None]
            texts = _filled_cells((cell["column"] - 1, cell["value"]) for cell in cells)
            formulas = {
                cell["column"] - 1: _saved(cell, uncalculated) for cell in cells if cell["formula"]
            }
            if texts or "nothing" in formulas.values():
                yield SheetRow(number, texts, formulas)
    ranges = parser.merged_cells.mergeCell if parser.merged_cells else ()
    merges += [Merge(one.min_col - 1, one.min_row, one.max_row) for one in ranges]


class _Parser(WorkSheetParser):  # type: ignore[misc]
    def parse_cell(self, element: Any) -> dict[str, Any] | None:
        """None for a cell that has only a format."""
        if not len(element) and element.get("r"):
            return None
        cell: dict[str, Any] = super().parse_cell(element)
        cell["formula"] = element.find(FORMULA_TAG) is not None
        if cell["formula"] and element.get("t") == "str" and element.findtext(VALUE_TAG) == "":
            cell["value"] = ""
        return cell


def _saved(cell: dict[str, Any], uncalculated: bool) -> Saved:
    if cell["value"] is None:
        return "nothing"
    return "placeholder" if uncalculated and cell["value"] == 0 else "result"


def _other_sheets(content: bytes, source: str) -> list[Sheet]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        problem = "is an encrypted workbook. Save it without a password."
        raise InputError("unsupported_format", problem, Place(source)) from None
    sheets = []
    for sheet in (one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet):
        merges: list[Merge] = []
        rows = _values(book, sheet.name, content, merges)
        sheets.append(Sheet(sheet.name, sheet.visible != SheetVisibleEnum.Visible, rows, merges))
    return sheets


def _values(
    book: CalamineWorkbook, title: str, content: bytes, merges: list[Merge]
) -> Iterator[SheetRow]:
    sheet = book.get_sheet_by_name(title)
    ranges = sheet.merged_cell_ranges or ()
    merges += [Merge(left, top + 1, bottom + 1) for (top, left), (bottom, _) in ranges]
    if b"opendocument.spreadsheet" in content[:100]:
        merges += _ods_merges(ZipFile(io.BytesIO(content)).read("content.xml"), title)
    rows = sheet.to_python(skip_empty_area=False)
    for number, values in enumerate(rows, start=1):
        if cells := _filled_cells(enumerate(values)):
            yield SheetRow(number, cells)


def _ods_merges(xml: bytes, title: str) -> Iterator[Merge]:
    """calamine gives none for this format."""
    tables = ElementTree.fromstring(xml).iter(f"{_ODS}table") if b"rows-spanned" in xml else ()
    for table in (one for one in tables if one.get(f"{_ODS}name") == title):
        number = 1
        for row in table.iter(f"{_ODS}table-row"):
            column = 0
            for cell in row:
                height = int(cell.get(f"{_ODS}number-rows-spanned", 1))
                yield Merge(column, number, number + height - 1)
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            number += int(row.get(f"{_ODS}number-rows-repeated", 1))


def unmerged(rows: list[SheetRow], merges: Iterable[Merge]) -> list[SheetRow]:
    """With the value of a merged cell on each of its rows, as pandas means by merging an index."""
    numbers, cells = [row.number for row in rows], [dict(row.cells) for row in rows]
    for column, top, bottom in merges:
        first, stop = bisect_left(numbers, top), bisect_left(numbers, bottom + 1)
        if stop > first + 1 and numbers[first] == top and column in cells[first]:
            for own in cells[first + 1 : stop]:
                own[column] = cells[first][column]
    return [row._replace(cells=own) for row, own in zip(rows, cells, strict=True)]
