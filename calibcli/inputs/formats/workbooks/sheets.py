"""The sheets of a workbook, with only the cells that hold something.

openpyxl's public rows are padded to the last formatted column, and cannot show both that a cell
is a formula and what it saved. So for xlsx this drives the parser beneath them. calamine, which
reads the other formats, allocates the whole rectangle around the values and drops #DIV/0!.
"""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple
from zipfile import ZipFile

import openpyxl
from openpyxl.worksheet._reader import FORMULA_TAG, VALUE_TAG, WorkSheetParser
from python_calamine import CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from calibcli.errors import InputError, Place

# What a formula's cell holds. A "placeholder" is a 0 in a workbook that asks to be calculated.
Saved = Literal["nothing", "placeholder", "result"]


class SheetRow(NamedTuple):
    """`cells` and `formulas` go by column, from 0."""

    number: int
    cells: Mapping[int, str]
    formulas: Mapping[int, Saved] = {}

    def spelt_out(self) -> list[str]:
        return [self.cells.get(i, "") for i in range(max(self.cells, default=-1) + 1)]


class Sheet(NamedTuple):
    title: str
    hidden: bool
    rows: Iterator[SheetRow]


def filled_cells(values: Iterable[tuple[int, object]]) -> dict[int, str]:
    """From (column, value), as the text that a CSV would hold."""
    texts = ((column, _text(value)) for column, value in values if value is not None)
    return {column: text for column, text in texts if text.strip()}


def _text(value: object) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def xlsx_sheets(content: bytes) -> list[Sheet]:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
    uncalculated = _asks_to_be_calculated(ZipFile(io.BytesIO(content)))
    return [
        Sheet(sheet.title, sheet.sheet_state != "visible", _rows(book, sheet, uncalculated))
        for sheet in book.worksheets
    ]


def _asks_to_be_calculated(archive: ZipFile) -> bool:
    """Set by libraries that cannot calculate. openpyxl reports it as set even when it is absent."""
    parts = (name for name in archive.namelist() if name.endswith("/workbook.xml"))
    return any(re.search(rb"fullCalcOnLoad=.(1|true)", archive.read(name)) for name in parts)


def _rows(book: Any, sheet: Any, uncalculated: bool) -> Iterator[SheetRow]:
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
            texts = filled_cells((cell["column"] - 1, cell["value"]) for cell in cells)
            formulas = {
                cell["column"] - 1: _saved(cell, uncalculated) for cell in cells if cell["formula"]
            }
            if texts or "nothing" in formulas.values():
                yield SheetRow(number, texts, formulas)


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


def other_sheets(content: bytes, source: str) -> list[Sheet]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except PasswordError:
        problem = "is an encrypted workbook. Save it without a password."
        raise InputError("unsupported_format", problem, Place(source)) from None
    return [
        Sheet(sheet.name, sheet.visible != SheetVisibleEnum.Visible, _values(book, sheet.name))
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet
    ]


def _values(book: CalamineWorkbook, title: str) -> Iterator[SheetRow]:
    rows = book.get_sheet_by_name(title).to_python(skip_empty_area=False)
    for number, values in enumerate(rows, start=1):
        if cells := filled_cells(enumerate(values)):
            yield SheetRow(number, cells)
